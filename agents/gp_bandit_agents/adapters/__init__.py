"""Agents that put a language model or an outside optimiser behind the three methods."""
