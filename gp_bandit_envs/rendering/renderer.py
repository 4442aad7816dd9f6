"""Gymnasium's three render modes."""

from collections.abc import Callable
from typing import Any

from gp_bandit_envs.rendering.scene import Scene
from gp_bandit_envs.rendering.text import as_text

FPS = 4


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._window: str | None = None

    def render(self, scene: Scene) -> Any:
        if self._mode == "rgb_array":
            from gp_bandit_envs.rendering.drawing import draw, pixels

            return pixels(draw(scene))
        return as_text(scene) if self._mode == "ansi" else None

    def refresh(self, scene: Callable[[], Scene]) -> None:
        """In the `human` mode, Gymnasium expects each reset and step to draw by itself."""
        if self._mode != "human":
            return
        from matplotlib import pyplot

        from gp_bandit_envs.rendering.drawing import HEIGHT, WIDTH, draw

        if self._window is None:
            self._window = f"gp-bandit {id(self):x}"
        if pyplot.fignum_exists(self._window):
            figure = pyplot.figure(self._window, clear=True)
        else:
            figure = pyplot.figure(self._window, figsize=(WIDTH, HEIGHT), layout="constrained")
        draw(scene(), figure=figure)
        if figure.canvas.required_interactive_framework:  # None where there is no display
            pyplot.pause(1 / FPS)

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None
