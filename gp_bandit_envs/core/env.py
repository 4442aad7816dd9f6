"""The Gymnasium face of a game: one episode at a time."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Observations
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.observers import observation_space
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.slots import Slots
from gp_bandit_envs.rendering.renderer import FPS, Renderer
from gp_bandit_envs.rendering.scene import Scene

RENDER_MODES = ["rgb_array", "human", "ansi"]


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else checks.integer("seed", seed, 0)


class BanditEnv(gym.Env[Observations, Any]):
    """The base class of every environment here.

    `reset(seed=s)` starts episode 0 of that seed, and each plain `reset()` the next one.
    `reset(seed=s, options={"episode": i})` goes straight to episode i.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": FPS}  # noqa: RUF012
    _row = 0  # a vector environment answers for its slot j with a copy whose row is j

    def __init__(self, game: Game, observation: str, render_mode: str | None) -> None:
        self.observation_space = observation_space(game.problem, observation)
        self.action_space = game.problem.action_space
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        self._game = game
        self._observation = observation
        self._slots = Slots(game, observation)
        self._renderer = Renderer(self.render_mode)

    def _refuse(self, unknown: dict[str, Any]) -> None:
        if unknown:
            allowed = checks.argument_names(type(self))
            checks.known_names(type(self).__name__, unknown, allowed, "argument")

    def _contents(self) -> dict[str, str]:
        """For each argument that only names its data, such as a path, a hash of the data."""
        return {}

    def _current(self) -> Goal:
        return self._slots.current().score

    def _scene(self) -> Scene:
        score = self._current()
        return self.problem._scene(self._shown, score.t, score)

    @property
    def problem(self) -> Problem:
        """What a player may know. It is frozen, and only `vary` makes it differ between episodes.

        Under `vary`, it is the largest game's until the first `reset`.
        """
        batch = self._slots.batch
        return self._game.problem if batch is None else batch.problem._episode(self._row)

    @property
    def optimum(self) -> float:
        """The best mean, or the supremum, of the current episode."""
        return float(self._current().episodes.optimum[self._row])

    @property
    def best_action(self) -> Any:
        """The arm, candidate or point at which the current episode has its optimum."""
        action = self._current().episodes.best_actions()[self._row]
        return action.copy() if action.ndim else action.item()

    def action_masks(self) -> Bools:
        """True for each action that this episode has, and False for a spare arm."""
        return np.asarray(self.problem._masks(1)[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        seed = checked_seed(seed)
        self._slots.reset(self, seed, options)
        super().reset(seed=seed)
        initial = self._slots.current().initial(0)
        if self.render_mode is not None:
            self._shown = self.problem._shown_belief()
            for action, value in initial:
                self._shown.update(np.array([action]), np.array([value]))
            self._renderer.refresh(self._scene)
        return self._slots.observations()[0], {"initial": initial} if initial else {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        batch = self._slots.batch
        if batch is None or batch.score.is_over:
            when = "before reset()" if batch is None else "after the episode ended"
            raise gym.error.ResetNeeded(f"step() was called {when}: call reset() first.")
        actions, score = batch.problem.checked_action(action), batch.score
        values, rewards = batch.step(actions)
        if self.render_mode is not None:
            self._shown.update(actions, values)
            self._renderer.refresh(self._scene)
        info, is_over = {"value": values.item()}, score.is_over
        for name, each in (score.info() | score.final_info() if is_over else score.info()).items():
            info[name] = each.item()
        return self._slots.observations()[0], rewards.item(), is_over, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() needs a mode: pass render_mode="rgb_array" to gym.make.')
            return None
        return self._renderer.render(self._scene())

    def close(self) -> None:
        self._renderer.close()
