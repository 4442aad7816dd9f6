"""The Gymnasium face of a game: one episode at a time."""

from __future__ import annotations

from typing import Any

import gymnasium as gym

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.observers import observation_space, observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.streams import LAST_EPISODE
from gp_bandit_envs.rendering.renderer import FPS, Renderer
from gp_bandit_envs.rendering.scene import Scene

RENDER_MODES = ["rgb_array", "human", "ansi"]


class Slots:
    """`count` places that play one batch of a game's episodes after another."""

    def __init__(self, game: Game, observation: str, count: int) -> None:
        self._game, self._observation, self._count = game, observation, count
        self._seed: int | None = None
        self._next_episode = 0
        self.score: Goal | None = None

    @property
    def finished(self) -> bool:
        return self.score is not None and self.score.is_over

    def reset(
        self, owner: Any, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> Observations:
        """Begin the next episodes. With no seed yet, `owner` supplies its `np_random_seed`."""
        checks.known_names("reset", options or {}, ["episode"], "option")
        first = (options or {}).get("episode", self._next_episode if seed is None else 0)
        first = checks.integer("episode", first, 0, LAST_EPISODE)
        if seed is not None:
            self._seed = seed
        elif self._seed is None:
            # Gymnasium reports −1 for a generator that the user has put in place.
            own = owner.np_random_seed
            self._seed = int(own if own >= 0 else owner.np_random.integers(2**62))
        self.score = self._game.start(self._seed, first, self._count)
        self._next_episode = first + self._count
        self._observer = observer_for(self._game.problem, self._observation, self._count)
        return self._observer.read()

    def step(self, actions: Actions) -> tuple[Observations, Floats, dict[str, Any]]:
        score = self.score
        if score is None or score.is_over:
            when = "before reset()" if score is None else "after the episode ended"
            raise gym.error.ResetNeeded(f"step() was called {when}: call reset() first.")
        values, rewards = score.step(actions)
        self._observer.update(actions, values)
        return self._observer.read(), rewards, {"value": values, **score.info()}


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else checks.integer("seed", seed, 0)


class BanditEnv(gym.Env[Observations, Any]):
    """The base class of every environment here.

    `reset(seed=s)` starts episode 0 of that seed, and each plain `reset()` the next one.
    `reset(seed=s, options={"episode": i})` goes straight to episode i.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": FPS}  # noqa: RUF012

    def __init__(self, game: Game, observation: str, render_mode: str | None) -> None:
        self.observation_space = observation_space(game.problem, observation)
        self.action_space = game.problem.action_space
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        self._game = game
        self._observation = observation
        self._slots = Slots(game, observation, 1)
        self._renderer = Renderer(self.render_mode)

    def _refuse(self, unknown: dict[str, Any]) -> None:
        if unknown:
            allowed = checks.argument_names(type(self))
            checks.known_names(type(self).__name__, unknown, allowed, "argument")

    def _current(self) -> Goal:
        if self._slots.score is None:
            raise gym.error.ResetNeeded("There is no episode yet: call reset() first.")
        return self._slots.score

    def _scene(self) -> Scene:
        score = self._current()
        return self.problem._scene(self._shown, score.t, score)

    @property
    def problem(self) -> Problem:
        """What a player may know. It is frozen, and the same in every episode."""
        return self._game.problem

    @property
    def optimum(self) -> float:
        """The best mean, or the supremum, of the current episode."""
        return float(self._current().episodes.optimum[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        seed = checked_seed(seed)
        observations = self._slots.reset(self, seed, options)
        super().reset(seed=seed)
        if self.render_mode is not None:
            self._shown = self.problem._shown_belief()
            self._renderer.refresh(self._scene)
        return observations[0], {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        actions = self._game.problem.checked_action(action)
        observations, rewards, info = self._slots.step(actions)
        if self.render_mode is not None:
            self._shown.update(actions, info["value"])
            self._renderer.refresh(self._scene)
        info = {name: values.item() for name, values in info.items()}
        return observations[0], rewards.item(), self._slots.finished, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() needs a mode: pass render_mode="rgb_array" to gym.make.')
            return None
        return self._renderer.render(self._scene())

    def close(self) -> None:
        self._renderer.close()
