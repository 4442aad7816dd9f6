"""What every family shares: a game is a problem, a truth and a goal."""
