"""The max-reward game: what is drawn, what a play pays, and what regret is measured against."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.game import Episodes, Game
from gp_bandit_envs.core.plausibility import NoiseWatch, warn_if_far_from_gp
from gp_bandit_envs.core.problem import GPProblem
from gp_bandit_envs.gp.kernels import Matern12
from gp_bandit_envs.gp.objectives import Objective
from gp_bandit_envs.gp.samplers import ExactSampler, sampler_for
from gp_bandit_envs.gp.supremum import estimate_supremum, on_common_points
from gp_bandit_envs.gp.user_functions import evaluate
from gp_bandit_envs.numerics.streams import Role, episode_keys

_REMEMBERED_BATCHES = 8  # an agent plays up to five batches before the next takes its turn


class GPGame(Game):
    problem: GPProblem

    def __init__(self, problem: GPProblem, terminal_reward: bool, track_regret: bool) -> None:
        self.problem = problem
        self.terminal_reward = terminal_reward
        self.tracks_regret = track_regret

    def start(self, seed: int, first: int, count: int) -> "GPEpisodes":
        return GPEpisodes(self, seed, first, count)

    @abstractmethod
    def draw(self, seed: int, first: int, count: int) -> Any:
        """The data that fix the functions of these episodes."""

    @abstractmethod
    def evaluate(self, draws: Any, rows: Ints, points: Floats) -> Floats: ...

    @abstractmethod
    def optimum(self, draws: Any, seed: int, first: int, count: int) -> Floats: ...

    def play(self, draws: Any, rows: Ints, points: Floats) -> Floats:
        return self.evaluate(draws, rows, points)

    def _search(self, draws: Any, count: int) -> Floats:
        """The best candidate's value, or an estimate of the supremum on the cube."""
        problem = self.problem
        functions = functools.partial(self.evaluate, draws)
        if problem.candidates is not None:
            return np.asarray(on_common_points(functions, count, problem.candidates).max(axis=1))
        return estimate_supremum(functions, count, problem.kernel.scales(problem.dim))


class DrawnGame(GPGame):
    """Each episode's function is a draw from the prior."""

    def __init__(self, problem: GPProblem, terminal_reward: bool, track_regret: bool) -> None:
        super().__init__(problem, terminal_reward, track_regret)
        self._sampler = sampler_for(problem.kernel, problem.dim)
        self._recent_optima: dict[tuple[int, int, int], Floats] = {}
        on_cube, exact = problem.candidates is None, isinstance(self._sampler, ExactSampler)
        self.optimum_is_estimate = on_cube and (not exact or callable(problem.mean))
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

    @property
    def floats_per_episode(self) -> int:
        scanned = self.problem.n_actions or (4096 if self.optimum_is_estimate else 0)
        return self._sampler.floats_per_draw + scanned * (self.problem.dim + 3)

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


class ObjectiveGame(GPGame):
    """Every episode has the same function, and the prior is only what the agents believe."""

    def __init__(
        self,
        problem: GPProblem,
        terminal_reward: bool,
        track_regret: bool,
        function: Callable[[Floats], Any],
        optimum: float | None,
    ) -> None:
        super().__init__(problem, terminal_reward, track_regret)
        self._function = function
        self._shift, self._scale = 0.0, 1.0
        if isinstance(function, Objective):
            self._shift = 0.0 if callable(problem.mean) else problem.mean
            self._scale = math.sqrt(problem.kernel.variance)
            optimum = self._shift + self._scale * function.supremum()
        self._optimum = optimum if problem.candidates is None else None
        self.optimum_is_estimate = optimum is None and problem.candidates is None
        self._noise = NoiseWatch(math.sqrt(problem.kernel.variance))
        # Where a search will call the function many times, one call more costs nothing.
        self._asks_twice = track_regret and self._optimum is None

    @property
    def floats_per_episode(self) -> int:
        return self.problem.dim

    def draw(self, seed: int, first: int, count: int) -> None:
        return None

    def evaluate(self, draws: None, rows: Ints, points: Floats) -> Floats:
        return self._shift + self._scale * evaluate("function", self._function, points)

    def play(self, draws: None, rows: Ints, points: Floats) -> Floats:
        values = self.evaluate(draws, rows, points)
        if not isinstance(self._function, Objective):
            warn_if_far_from_gp(self.problem, points, values)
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
    def __init__(self, game: GPGame, seed: int, first: int, count: int) -> None:
        self._game = game
        self._batch = (seed, first, count)
        self._draws = game.draw(seed, first, count)
        self._rows = np.arange(count)
        self.best = np.full(count, -math.inf)
        self.total_reward = np.zeros(count)
        self.t = 0

    def function(self, points: Floats) -> Floats:
        """The first episode's function on an (n, dim) array."""
        return self._game.evaluate(self._draws, np.zeros(len(points), np.int64), points)

    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        game = self._game
        values = game.play(self._draws, self._rows, game.problem.points(actions))
        self.best = np.maximum(self.best, values)
        self.t += 1
        paid = self.total_reward
        if not game.terminal_reward or self.t == game.problem.horizon:
            self.total_reward = self.best
        return values, self.total_reward - paid

    def info(self) -> dict[str, Any]:
        game = self._game
        if self.t < game.problem.horizon or not game.tracks_regret:
            return {}
        regret = self.regret()
        return {
            "regret": regret,
            "optimum_is_estimate": np.full(len(regret), game.optimum_is_estimate),
            "optimum_beaten": regret < 0,
        }

    @functools.cached_property
    def optimum(self) -> Floats:
        return self._game.optimum(self._draws, *self._batch)

    def regret(self) -> Floats:
        regret = self.optimum - self.best
        # Playing the maximiser itself may beat it by rounding. Any real excess stays visible.
        rounding = 1e-11 * math.sqrt(self._game.problem.kernel.variance) + 1e-15 * np.abs(self.best)
        return np.where((regret < 0) & (regret > -rounding), 0.0, regret)

    def opportunity_cost(self) -> Floats:
        return self.regret()
