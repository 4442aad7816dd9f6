"""The Gymnasium face of a game: one episode at a time."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Observations, Record
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.observers import observation_space
from gp_bandit_envs.core.onlooker import Onlooker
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
    row = 0  # a vector environment answers for its slot j with a copy whose row is j

    def __init__(self, game: Game, observation: str, render_mode: str | None) -> None:
        self.observation_space = observation_space(game.problem, observation)
        self.action_space = game.problem.action_space
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        self.game = game
        self.observation_kind = observation
        self.slots = Slots(game, observation)
        self._renderer = Renderer(self.render_mode)

    def refuse_unknown(self, unknown: Record) -> None:
        if unknown:
            allowed = checks.argument_names(type(self))
            checks.known_names(type(self).__name__, unknown, allowed, "argument")

    def content_hashes(self) -> dict[str, str]:
        """For each argument that only names its data, such as a path, a hash of the data."""
        return {}

    def score(self) -> Goal:
        """The score of the current episode, which holds its truth."""
        return self.slots.current().score

    def _scene(self) -> Scene:
        return self.scene(self._onlooker.belief)

    def scene(self, belief: Belief) -> Scene:
        """A picture of this belief beside the truth of the current episode."""
        return self.revealed(self.problem.scene(belief, int(self.score().t)))

    def revealed(self, scene: Scene) -> Scene:
        score = self.score()
        regret = float(score.regret()[0]) if score.truth.tracks_regret else None
        return score.episodes.revealed(scene, regret)

    @property
    def problem(self) -> Problem:
        """What a player may know. It is frozen, and only `vary` makes it differ between episodes.

        Under `vary`, it is the largest game's until the first `reset`.
        """
        return self.slots.problem_at(self.row)

    @property
    def optimum(self) -> float:
        """The best mean, or the supremum, of the current episode."""
        return float(self.score().episodes.optimum[self.row])

    @property
    def best_action(self) -> Any:
        """The arm, candidate or point at which the current episode has its optimum."""
        action = self.score().episodes.best_actions()[self.row]
        return action.copy() if action.ndim else action.item()

    def action_masks(self) -> Bools:
        """True for each action that this episode has, and False for a spare arm."""
        return np.asarray(self.problem.actions.masks(1)[0])

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observations, Record]:
        seed = checked_seed(seed)
        self.slots.reset(self, seed, options)
        super().reset(seed=seed)
        initial = self.slots.current().initial(0)
        if self.render_mode is not None:
            self._onlooker = Onlooker(self.problem, self.score())
            for action, value in initial:
                self._onlooker.see(action, value)
            self._renderer.refresh(self._scene)
        return self.slots.observations()[0], {"initial": initial} if initial else {}

    def step(self, action: object) -> tuple[Observations, float, bool, bool, Record]:
        batch = self.slots.batch
        if batch is None or batch.score.is_over:
            when = "before reset()" if batch is None else "after the episode ended"
            raise gym.error.ResetNeeded(f"step() was called {when}: call reset() first.")
        actions, score = batch.problem.actions.checked(action), batch.score
        values, rewards = batch.step(actions)
        if self.render_mode is not None:
            self._onlooker.see(action, values.item())
            self._renderer.refresh(self._scene)
        info, is_over = {"value": values.item()}, score.is_over
        for name, each in (score.info() | score.final_info() if is_over else score.info()).items():
            info[name] = each.item()
        return batch.observations()[0], rewards.item(), bool(is_over), False, info

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() needs a mode: pass render_mode="rgb_array" to gym.make.')
            return None
        return self._renderer.render(self._scene())

    def close(self) -> None:
        self._renderer.close()
