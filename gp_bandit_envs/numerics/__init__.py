"""Random streams, compiled loops and linear algebra. Nothing here knows about bandits."""
