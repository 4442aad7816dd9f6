"""Following an environment's episode in order to show it."""

from typing import Any

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.beliefs import Belief, GPBelief, arms_belief
from gp_bandit_envs.core.game import Episodes
from gp_bandit_envs.core.problem import GPProblem, Problem
from gp_bandit_envs.gp.points import even_grid
from gp_bandit_envs.rendering.scene import Scene, scene_of
from gp_bandit_envs.rendering.text import as_text

FPS = 4


def display_belief(problem: Problem) -> Belief:
    if not isinstance(problem, GPProblem):
        return arms_belief(problem, 1)
    points = problem.candidates
    if points is None:
        points = even_grid({1: 401, 2: 51}.get(problem.dim, 1), problem.dim)
    return GPBelief(problem, 1, points)


class Renderer:
    def __init__(self, problem: Problem, mode: str) -> None:
        self._problem, self._mode = problem, mode
        self._window: str | None = None

    def reset(self, episodes: Episodes) -> None:
        self._episodes, self._belief = episodes, display_belief(self._problem)
        self._refresh()

    def update(self, actions: Actions, values: Floats) -> None:
        self._belief.update(actions, values)
        self._refresh()

    def _scene(self) -> Scene:
        return scene_of(self._problem, self._belief, self._episodes.t, self._episodes)

    def render(self) -> Any:
        if self._mode == "rgb_array":
            from gp_bandit_envs.rendering.drawing import draw, pixels

            return pixels(draw(self._scene()))
        return as_text(self._scene()) if self._mode == "ansi" else None

    def _refresh(self) -> None:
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
        draw(self._scene(), figure=figure)
        if figure.canvas.required_interactive_framework:  # None where there is no display
            pyplot.pause(1 / FPS)

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None
