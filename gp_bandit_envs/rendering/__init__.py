"""Showing an episode: as an image, in a window, or as text."""

from gp_bandit_envs.rendering.renderer import Renderer

__all__ = ["Renderer"]
