"""The function behind a GP episode: a draw from the prior, or a fixed objective."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.plausibility import NoiseWatch
from gp_bandit_envs.core.truth import Episodes, Truth
from gp_bandit_envs.gp.kernels import Matern12
from gp_bandit_envs.gp.objectives import Objective
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.samplers.base import ExactSampler, Sampler
from gp_bandit_envs.gp.supremum import estimate_supremum, on_common_points
from gp_bandit_envs.gp.user_functions import evaluate
from gp_bandit_envs.numerics.streams import Role, episode_keys

_REMEMBERED_BATCHES = 8  # an agent plays up to five batches before the next takes its turn


class GPTruth(Truth):
    problem: Process
    batch_size = 250

    def __init__(self, problem: Process, track_regret: bool) -> None:
        self.problem, self.tracks_regret = problem, track_regret
        self.scale = math.sqrt(problem.kernel.variance)

    def start(self, seed: int, first: int, count: int) -> "GPEpisodes":
        return GPEpisodes(self, seed, first, count)

    @abstractmethod
    def draw(self, seed: int, first: int, count: int) -> Any:
        """The data that fix the functions of these episodes."""

    @abstractmethod
    def evaluate(self, draws: Any, rows: Ints, points: Floats) -> Floats: ...

    @abstractmethod
    def optimum(self, draws: Any, seed: int, first: int, count: int) -> Floats: ...

    def play(self, draws: Any, rows: Ints, actions: Actions) -> Floats:
        return self.evaluate(draws, rows, self.problem.points(actions))

    def _search(self, draws: Any, count: int) -> Floats:
        """The best candidate's value, or an estimate of the supremum on the cube."""
        problem = self.problem
        functions = functools.partial(self.evaluate, draws)
        if problem.candidates is not None:
            return np.asarray(on_common_points(functions, count, problem.candidates).max(axis=1))
        return estimate_supremum(functions, count, problem.kernel.scales(problem.dim))


class DrawnFunctions(GPTruth):
    """Each episode's function is a draw from the prior."""

    def __init__(self, problem: Process, track_regret: bool, sampler: Sampler) -> None:
        super().__init__(problem, track_regret)
        self._sampler = sampler
        self._recent_optima: dict[tuple[int, int, int], Floats] = {}
        on_cube, exact = problem.candidates is None, isinstance(self._sampler, ExactSampler)
        self.optimum_is_estimate = on_cube and (not exact or callable(problem.mean))
        scanned = problem.n_actions or (4096 if self.optimum_is_estimate else 0)
        self.floats_per_episode = sampler.floats_per_draw + scanned * (problem.dim + 3)
        self._searchable = exact or not on_cube or not isinstance(problem.kernel, Matern12)
        if track_regret:
            self._require_searchable()

    def _require_searchable(self) -> None:
        if not self._searchable:
            raise ValueError(
                f"kernel='matern12' at dim={self.problem.dim} and lengthscale="
                f"{self.problem.kernel.scales(self.problem.dim).tolist()} is too rough for its "
                "supremum to be found: pass track_regret=False, or candidates. Regret is available "
                "at dim=1, and at dim=2 for similar length scales of 0.016 or more."
            )

    def draw(self, seed: int, first: int, count: int) -> Any:
        return self._sampler.draw(episode_keys(seed, first, count, Role.PROBLEM))

    def evaluate(self, draws: Any, rows: Ints, points: Floats) -> Floats:
        return self._sampler.evaluate(draws, rows, points) + self.problem.mean_at(points)

    def optimum(self, draws: Any, seed: int, first: int, count: int) -> Floats:
        self._require_searchable()
        # Agents in a comparison play the same episodes in turn, and one search serves them all.
        optimum = self._recent_optima.get((seed, first, count))
        if optimum is None:
            sampler, mean = self._sampler, self.problem.mean
            on_cube = self.problem.candidates is None
            if on_cube and isinstance(sampler, ExactSampler) and not callable(mean):
                optimum = sampler.supremum(draws) + mean
            else:
                optimum = self._search(draws, count)
            kept = list(self._recent_optima.items())[1 - _REMEMBERED_BATCHES :]
            self._recent_optima = dict([*kept, ((seed, first, count), optimum)])
        return optimum


class FixedObjective(GPTruth):
    """Every episode has the same function, and the prior is only what the agents believe."""

    def __init__(
        self,
        problem: Process,
        track_regret: bool,
        function: Callable[[Floats], Any],
        optimum: float | None,
    ) -> None:
        super().__init__(problem, track_regret)
        self.floats_per_episode = problem.dim
        self._function = function
        self._shift, self._scale = 0.0, 1.0
        if isinstance(function, Objective):
            self._shift = 0.0 if callable(problem.mean) else problem.mean
            self._scale = self.scale
            optimum = self._shift + self._scale * function.supremum()
        self._optimum = optimum if problem.candidates is None else None
        self.optimum_is_estimate = optimum is None and problem.candidates is None
        self._noise = NoiseWatch(self.scale)
        # Where a search will call the function many times, one call more costs nothing.
        self._asks_twice = track_regret and self._optimum is None

    def draw(self, seed: int, first: int, count: int) -> None:
        return None

    def evaluate(self, draws: None, rows: Ints, points: Floats) -> Floats:
        return self._shift + self._scale * evaluate("function", self._function, points)

    def play(self, draws: None, rows: Ints, actions: Actions) -> Floats:
        points = self.problem.points(actions)
        values = self.evaluate(draws, rows, points)
        if not isinstance(self._function, Objective):
            self.problem._warn_if_implausible(actions, values)
            self._noise.check(points, values)
            if self._asks_twice:
                self._asks_twice = False
                self._noise.check(points[:1], self.evaluate(draws, rows[:1], points[:1]))
        return values

    def optimum(self, draws: None, seed: int, first: int, count: int) -> Floats:
        if self._optimum is None:
            self._optimum = float(self._search(draws, 1)[0])
        return np.full(count, self._optimum)


class GPEpisodes(Episodes):
    def __init__(self, truth: GPTruth, seed: int, first: int, count: int) -> None:
        self._truth, self._batch = truth, (seed, first, count)
        self._draws, self._rows = truth.draw(seed, first, count), np.arange(count)

    def function(self, points: Floats) -> Floats:
        """The first episode's function on an (n, dim) array."""
        return self._truth.evaluate(self._draws, np.zeros(len(points), np.int64), points)

    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        values = self._truth.play(self._draws, self._rows, actions)
        return values, values

    @functools.cached_property
    def optimum(self) -> Floats:  # type: ignore[override]
        return self._truth.optimum(self._draws, *self._batch)
