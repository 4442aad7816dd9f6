"""Agents for the GP game only."""
