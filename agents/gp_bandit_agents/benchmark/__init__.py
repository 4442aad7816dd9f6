"""Comparing agents on the same episodes, and storing and showing the results."""
