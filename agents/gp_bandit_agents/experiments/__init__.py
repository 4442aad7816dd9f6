"""What to measure next, from a user's own measurements."""
