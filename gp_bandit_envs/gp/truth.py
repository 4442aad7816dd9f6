"""The function behind a GP episode: a draw from the prior, or a fixed objective."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints, Keys
from gp_bandit_envs.core.plausibility import NoiseWatch
from gp_bandit_envs.core.tasks import Drawn, Tasks
from gp_bandit_envs.core.truth import Episodes, Truth
from gp_bandit_envs.gp.history import History
from gp_bandit_envs.gp.kernel import Kernel
from gp_bandit_envs.gp.kernels import Matern12
from gp_bandit_envs.gp.objectives import Objective
from gp_bandit_envs.gp.paths import Paths, Sources
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.samplers.base import ExactSampler
from gp_bandit_envs.gp.samplers.line import FourierLine
from gp_bandit_envs.gp.search import Functions
from gp_bandit_envs.gp.supremum import estimate_peaks, on_common_points
from gp_bandit_envs.gp.user_functions import evaluate
from gp_bandit_envs.numerics.streams import Role, normals_at
from gp_bandit_envs.rendering.scene import Scene

Peaks = tuple[Actions, Floats]  # each episode's best action, and its value
_REMEMBERED = 2000  # episodes: an agent plays up to five batches before the next takes its turn
_AHEAD = 64
_all_rows = functools.lru_cache(maxsize=8)(np.arange)


class GPTruth(Truth):
    problem: Process
    batch_size = 250

    def __init__(self, problem: Process, tasks: Tasks, track_regret: bool) -> None:
        self.problem, self.tasks, self.tracks_regret = problem, tasks, track_regret
        real = Tasks(tasks.vary | tasks.hidden)
        self.scale = math.sqrt(real.largest("variance", problem.kernel.variance))
        self.is_noiseless = not problem.noise_sd and not real.largest("noise_sd", 0)
        # Otherwise what looks best is the best true value, which the goal keeps.
        self.keeps_history = problem.goal != "best" or not self.is_noiseless
        judged = problem.horizon * bool(problem.noise_sd) + (problem.n_actions or 0) + problem.dim
        self.floats_per_episode = 3 * problem.horizon * judged * self.keeps_history

    def start(self, drawn: Drawn) -> "GPEpisodes":
        return GPEpisodes(self, drawn)

    @abstractmethod
    def draw(self, drawn: Drawn) -> Any:
        """The data that fix the functions of these episodes."""

    @abstractmethod
    def evaluate(self, draws: Any, rows: Ints, points: Floats) -> Floats: ...

    @abstractmethod
    def peaks(self, draws: Any, drawn: Drawn) -> Peaks: ...

    def optimum(self, draws: Any, drawn: Drawn) -> Floats:
        return self.peaks(draws, drawn)[1].copy()

    def play(self, draws: Any, rows: Ints, actions: Actions) -> Floats:
        return self.evaluate(draws, rows, self.problem.coordinates(actions))

    def with_noise(
        self, actions: Actions, true_values: Floats, noise_sd: Floats, keys: Keys, rounds: Ints
    ) -> Floats:
        return true_values + noise_sd * normals_at(keys, rounds)

    def _search(self, functions: Functions, count: int, kernel: Kernel) -> Peaks:
        """The best candidates, or an estimate of the peaks on the cube."""
        if self.problem.candidates is None:
            return estimate_peaks(functions, count, kernel.scales(self.problem.dim))
        values = on_common_points(functions, count, self.problem.candidates)
        return values.argmax(axis=1), values.max(axis=1)


class DrawnFunctions(GPTruth):
    """Each episode's function is a draw from a Gaussian process with one of these kernels."""

    def __init__(
        self, problem: Process, tasks: Tasks, track_regret: bool, kernels: Sequence[Kernel]
    ) -> None:
        super().__init__(problem, tasks, track_regret)
        scales = (tasks.vary | tasks.hidden).get("lengthscale")
        self._sources = Sources(kernels, scales, problem.dim)
        self._recent: tuple[dict[Hashable, Peaks], dict[Hashable, Peaks]] = ({}, {})
        self._n_recent = 0
        samplers = [source.sampler for source in self._sources.all]
        self.optimum_is_estimate = problem.candidates is None and not all(
            map(self._is_exact, samplers)
        )
        # On a line, a search for many peaks costs little more than one for a lone episode's.
        is_line = isinstance(samplers[0], FourierLine) and self._is_exact(samplers[0])
        self._searches_ahead = is_line and problem.candidates is None
        scanned = problem.n_actions or (4096 if self.optimum_is_estimate else 0)
        self.floats_per_episode += scanned * (problem.dim + 3)
        self.floats_per_episode += max(sampler.floats_per_draw for sampler in samplers)
        if track_regret:
            self._require_searchable()

    def _is_exact(self, sampler: object) -> bool:
        return isinstance(sampler, ExactSampler) and not callable(self.problem.mean)

    def _require_searchable(self) -> None:
        for kernel, sampler in self._sources.all if self.problem.candidates is None else ():
            if isinstance(kernel, Matern12) and not isinstance(sampler, ExactSampler):
                raise ValueError(
                    f"kernel='matern12' at dim={self.problem.dim} and lengthscale="
                    f"{kernel.scales(self.problem.dim).tolist()} is too rough for its supremum to "
                    "be found: pass track_regret=False, or candidates. Regret is available at "
                    "dim=1, and at dim=2 for similar length scales of 0.016 or more."
                )

    def draw(self, drawn: Drawn) -> Paths:
        return self._sources.draw(drawn.draws(Role.PROBLEM).keys(), drawn.real)

    def evaluate(self, draws: Paths, rows: Ints, points: Floats) -> Floats:
        values, mean = draws.evaluate(rows, points), self.problem.mean
        if callable(mean):
            return values + self.problem.mean_at(points)
        return values + mean if mean else values

    def peaks(self, draws: Paths, drawn: Drawn) -> Peaks:
        # Agents in a comparison play the same episodes in turn, and one search serves them all.
        real = tuple((name, values.tobytes()) for name, values in drawn.real.items())
        key, (newer, older) = (drawn.seed, drawn.numbers.tobytes(), real), self._recent
        if (found := newer.get(key) or older.get(key)) is not None:
            return found
        if self._searches_ahead and len(drawn.numbers) == 1 and drawn.numbers[0] and not real:
            ahead = replace(drawn, numbers=drawn.numbers + np.arange(_AHEAD))
            points, values = self._find_peaks(self.draw(ahead))
            for number, *own in zip(ahead.numbers, points[:, None], values[:, None], strict=True):
                newer[drawn.seed, number.tobytes(), real] = cast(Peaks, tuple(own))
            self._n_recent += _AHEAD
        else:
            newer[key] = self._find_peaks(draws)
            self._n_recent += len(drawn.numbers)
        if self._n_recent >= _REMEMBERED:
            self._recent, self._n_recent = ({}, newer), 0
        return newer[key]

    def _find_peaks(self, draws: Paths) -> Peaks:
        self._require_searchable()
        problem, count = self.problem, len(draws.which)
        if problem.candidates is not None:
            return self._search(functools.partial(self.evaluate, draws), count, problem.kernel)
        points, values = np.empty((count, problem.dim)), np.empty(count)
        for (kernel, sampler), rows in draws.groups():
            if self._is_exact(sampler):
                points[rows], values[rows] = draws.exact_peaks(rows)
                values[rows] += cast(float, problem.mean)
            else:
                own = functools.partial(self._evaluate_among, draws, rows)
                points[rows], values[rows] = self._search(own, len(rows), kernel)
        return points, values

    def _evaluate_among(self, draws: Paths, among: Ints, rows: Ints, points: Floats) -> Floats:
        return self.evaluate(draws, among[rows], points)


class FixedObjective(GPTruth):
    """Every episode has the same function, and the prior is only what the agents believe."""

    def __init__(
        self,
        problem: Process,
        tasks: Tasks,
        track_regret: bool,
        function: Callable[[Floats], ArrayLike],
        optimum: float | None,
    ) -> None:
        super().__init__(problem, tasks, track_regret)
        self.floats_per_episode += problem.dim
        self._function = function
        self._shift, self._scale = 0.0, 1.0
        self._peak: Peaks | None = None
        if isinstance(function, Objective):
            self._shift = 0.0 if callable(problem.mean) else problem.mean
            self._scale = self.scale
            if problem.candidates is None:
                point, value = function.peak()
                optimum = self._shift + self._scale * value.item()
                self._peak = point, np.array([optimum])
        self._optimum = optimum if problem.candidates is None else None
        self.optimum_is_estimate = optimum is None and problem.candidates is None
        self._noise = NoiseWatch(self.scale)
        # Where a search will call the function many times, one call more costs nothing.
        self._asks_twice = track_regret and self._optimum is None

    def departure_from_prior(self) -> str:
        return "a fixed function"

    def draw(self, drawn: Drawn) -> None:
        return None

    def evaluate(self, draws: None, rows: Ints, points: Floats) -> Floats:
        return self._shift + self._scale * evaluate("function", self._function, points)

    def play(self, draws: None, rows: Ints, actions: Actions) -> Floats:
        points = self.problem.coordinates(actions)
        values = self.evaluate(draws, rows, points)
        if not isinstance(self._function, Objective):
            self.problem.warn_if_implausible(actions, values)
            self._noise.check(points, values)
            if self._asks_twice:
                self._asks_twice = False
                self._noise.check(points[:1], self.evaluate(draws, rows[:1], points[:1]))
        return values

    def peaks(self, draws: None, drawn: Drawn) -> Peaks:
        if self._peak is None:
            function = functools.partial(self.evaluate, draws)
            self._peak = self._search(function, 1, self.problem.kernel)
        actions, values = (np.repeat(x, len(drawn.numbers), axis=0) for x in self._peak)
        return actions, values

    def optimum(self, draws: None, drawn: Drawn) -> Floats:
        if self._optimum is None:
            return super().optimum(draws, drawn)
        return np.full(len(drawn.numbers), self._optimum)


class GPEpisodes(Episodes):
    _history: History | None = None
    _noise: tuple[Floats, Keys, Ints] | None = None  # its sds, its keys and the rounds played

    def __init__(self, truth: GPTruth, drawn: Drawn) -> None:
        self._truth, self._drawn, count = truth, drawn, len(drawn.numbers)
        self._draws = truth.draw(drawn)
        if truth.keeps_history:
            self._history = History(drawn)
        if not truth.is_noiseless:
            sds = np.full(count, drawn.real.get("noise_sd", truth.problem.noise_sd))
            self._noise = sds, drawn.draws(Role.NOISE).keys(), np.zeros(count, np.int64)

    def function(self, points: Floats, row: int = 0) -> Floats:
        """One episode's function on an (n, dim) array."""
        return self._truth.evaluate(self._draws, np.full(len(points), row), points)

    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        values = true_values = self._truth.play(self._draws, _all_rows(len(actions)), actions)
        if self._noise is not None:  # it belongs to the round, so every agent meets the same
            values = self._truth.with_noise(actions, true_values, *self._noise)
            self._noise[2][:] += 1
        if self._history is not None:
            self._history.add(self._truth.problem.coordinates(actions), values, true_values)
        return values, true_values

    @functools.cached_property
    def optimum(self) -> Floats:  # type: ignore[override]
        return self._truth.optimum(self._draws, self._drawn)

    def best_actions(self) -> Actions:
        return self._truth.peaks(self._draws, self._drawn)[0]

    def chosen(self, rows: Index = ALL) -> Floats:
        assert self._history is not None
        return self._history.chosen(rows, functools.partial(self._truth.evaluate, self._draws))

    def shortfall(self, true_values: Floats, rows: Index = ALL) -> Floats:
        gaps = self.optimum[rows] - true_values
        if not np.count_nonzero(gaps < 0):
            return gaps
        # Playing the maximiser itself may beat it by rounding. Any real excess stays visible.
        rounding = 1e-11 * self._truth.scale + 1e-15 * np.abs(true_values)
        return np.where((gaps < 0) & (gaps > -rounding), 0.0, gaps)

    def revealed(self, scene: Scene, regret: float | None) -> Scene:
        problem = self._truth.problem
        if problem.goal == "total" and regret is not None:
            scene = replace(scene, title=f"{scene.title}, regret {regret:.3g}")
        assert scene.points is not None
        return replace(scene, truth=self.function(scene.points)) if problem.dim <= 2 else scene
