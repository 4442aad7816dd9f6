"""The Gymnasium face of a game: one episode at a time."""

from __future__ import annotations

from typing import Any

import gymnasium as gym

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.core.game import Episodes, Game
from gp_bandit_envs.core.observers import observation_space, observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.streams import LAST_EPISODE

RENDER_MODES = ["rgb_array", "human", "ansi"]


class Table:
    """Seats `count` players at a game, and deals them one batch of episodes after another."""

    def __init__(self, game: Game, observation: str, count: int) -> None:
        self._game = game
        self._observation = observation
        self._count = count
        self._seed: int | None = None
        self._next_episode = 0
        self.episodes: Episodes | None = None

    @property
    def finished(self) -> bool:
        return self.episodes is not None and self.episodes.t == self._game.problem.horizon

    def reset(
        self, owner: Any, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> Observations:
        """Deal the next episodes. With no seed yet, `owner` supplies its `np_random_seed`."""
        checks.known_names("reset", options or {}, ["episode"], "option")
        first = (options or {}).get("episode", self._next_episode if seed is None else 0)
        first = checks.integer("episode", first, 0, LAST_EPISODE)
        if seed is not None:
            self._seed = seed
        elif self._seed is None:
            # Gymnasium reports −1 for a generator that the user has put in place.
            own = owner.np_random_seed
            self._seed = int(own if own >= 0 else owner.np_random.integers(2**62))
        self.episodes = self._game.start(self._seed, first, self._count)
        self._next_episode = first + self._count
        self._observer = observer_for(self._game.problem, self._observation, self._count)
        return self._observer.read()

    def step(self, actions: Actions) -> tuple[Observations, Floats, dict[str, Any]]:
        episodes = self.episodes
        if episodes is None or self.finished:
            when = "before reset()" if episodes is None else "after the episode ended"
            raise gym.error.ResetNeeded(f"step() was called {when}: call reset() first.")
        values, rewards = episodes.step(actions)
        self._observer.update(actions, values)
        return self._observer.read(), rewards, {"value": values, **episodes.info()}


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else checks.integer("seed", seed, 0)


class BanditEnv(gym.Env[Observations, Any]):
    """The base class of every environment here.

    `reset(seed=s)` starts episode 0 of that seed, and each plain `reset()` the next one.
    `reset(seed=s, options={"episode": i})` goes straight to episode i.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(self, game: Game, observation: str, render_mode: str | None) -> None:
        self.observation_space = observation_space(game.problem, observation)
        self.action_space = game.problem.action_space
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        self._game = game
        self._observation = observation
        self._table = Table(game, observation, 1)
        self._renderer: Any = None

    def _refuse(self, unknown: dict[str, Any]) -> None:
        if unknown:
            allowed = checks.argument_names(type(self))
            checks.known_names(type(self).__name__, unknown, allowed, "argument")

    def _current(self) -> Episodes:
        if self._table.episodes is None:
            raise gym.error.ResetNeeded("There is no episode yet: call reset() first.")
        return self._table.episodes

    @property
    def problem(self) -> Problem:
        """What a player may know. It is frozen, and the same in every episode."""
        return self._game.problem

    @property
    def optimum(self) -> float:
        """The best mean, or the supremum, of the current episode."""
        return float(self._current().optimum[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        seed = checked_seed(seed)
        observations = self._table.reset(self, seed, options)
        super().reset(seed=seed)
        if self.render_mode is not None:
            from gp_bandit_envs.rendering import Renderer

            self._renderer = self._renderer or Renderer(self.problem, self.render_mode)
            self._renderer.reset(self._current())
        return observations[0], {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        actions = self._game.problem.checked_action(action)
        observations, rewards, info = self._table.step(actions)
        if self._renderer is not None:
            self._renderer.update(actions, info["value"])
        info = {name: values.item() for name, values in info.items()}
        return observations[0], rewards.item(), self._table.finished, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() needs a mode: pass render_mode="rgb_array" to gym.make.')
            return None
        self._current()
        return self._renderer.render()

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
