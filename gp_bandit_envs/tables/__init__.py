"""Games whose truth is a table of real measurements."""
