"""Files, settings as text, and environments by id."""
