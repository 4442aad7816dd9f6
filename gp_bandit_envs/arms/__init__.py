"""Bandits with finitely many arms and cumulative regret."""
