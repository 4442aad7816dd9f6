"""The results folder, and what in it may be reused."""
