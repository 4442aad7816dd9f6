"""Gymnasium's three render modes."""

import secrets
import sys
import time
from collections.abc import Callable
from typing import Any

from gp_bandit_envs.rendering.scene import Scene
from gp_bandit_envs.rendering.text import as_text

FPS = 4


class Renderer:
    _cell: int | None = None  # the notebook's cell that shows the picture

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
        shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        if hasattr(shell, "kernel"):
            self._draw_in_notebook(scene(), shell)
        else:
            self._draw_in_window(scene())

    def _draw_in_notebook(self, scene: Scene, shell: Any) -> None:
        """One picture for each cell, which every later frame replaces."""
        from gp_bandit_envs.rendering.drawing import draw

        display, is_new = (
            sys.modules["IPython"].display.display,
            self._cell != shell.execution_count,
        )
        if is_new:
            self._cell, self._picture = shell.execution_count, secrets.token_hex(8)
        display(draw(scene), display_id=self._picture, update=not is_new)
        time.sleep(1 / FPS)

    def _draw_in_window(self, scene: Scene) -> None:
        from matplotlib import pyplot

        from gp_bandit_envs.rendering.drawing import HEIGHT, WIDTH, draw

        if self._window is None:
            self._window = f"gp-bandit {id(self):x}"
        if pyplot.fignum_exists(self._window):
            figure = pyplot.figure(self._window, clear=True)
        else:
            figure = pyplot.figure(self._window, figsize=(WIDTH, HEIGHT), layout="constrained")
        draw(scene, figure=figure)
        if figure.canvas.required_interactive_framework:  # None where there is no display
            pyplot.pause(1 / FPS)

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None
