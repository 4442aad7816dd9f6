"""Playing a game yourself, in a terminal or a notebook, with the truth hidden until the end."""
