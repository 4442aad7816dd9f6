"""Showing an episode: as an image, in a window, or as text."""
