"""`Optimizer`: the next settings of a real experiment, by ask and tell."""

from __future__ import annotations

import functools
import math
import numbers
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gp_bandit_agents.experiments.averaged import Averaged
from gp_bandit_agents.experiments.noise import contradiction
from gp_bandit_agents.experiments.proposals import Proposer, design
from gp_bandit_agents.experiments.runs import Runs, wild
from gp_bandit_agents.experiments.settings import plain
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Record
from gp_bandit_envs.core.plausibility import ModelWarning
from gp_bandit_envs.numerics.covariance import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DESIGNS, MAX_RUNS = 1000, 100_000
_SHUFFLED = 512
_ROUNDED_BY = 0.05  # of a setting's range
_AS_GOOD = 0.5  # sds, within which the model cannot tell a run from its favourite


@dataclass(frozen=True)
class Best:
    """The finished run that the model rates highest.

    `mean` and `sd` describe its true value, which is what many repeats of it would average.
    """

    settings: Record
    mean: float
    sd: float


class _Run(NamedTuple):
    point: Floats
    settings: Record
    value: float = math.nan


class Optimizer:
    """Suggests runs by expected improvement on a Gaussian process that is fitted to the results.

    Its answers follow from the seed and from which runs are finished, pending and failed, in
    whatever order it learned of them. It takes up to 20 settings and 1,000 distinct designs.

    Args:
        settings: For each name, `(low, high)`, `(low, high, "log")`, `(low, high, "int")`,
            `(low, high, "log", "int")` or a list of categories.
        budget: The number of runs in all. The search is bolder while many are left, and `ask`
            returns none beyond it.
        noise_sd: The sd of a result between repeats of one run. By default it is learned,
            as it is if the repeats contradict this one.
        constraints: Linear ones, such as `["oil + wax + water = 100", "a + 2*b <= 5"]`.
    """

    def __init__(
        self,
        settings: Mapping[str, object],
        *,
        minimize: bool = False,
        budget: int | None = None,
        seed: int = 0,
        noise_sd: float | None = None,
        constraints: Sequence[str] = (),
    ) -> None:
        self.space = Space(settings, constraints)
        self.sign = -1.0 if checks.flag("minimize", minimize) else 1.0
        self.budget = None if budget is None else checks.integer("budget", budget, 1, MAX_RUNS)
        self._seed = checks.integer("seed", seed, 0)
        self.noise_sd = None if noise_sd is None else checks.number("noise_sd", noise_sd, 0)
        self.finished: list[_Run] = []
        self._failed: list[_Run] = []
        self._pending: list[_Run] = []
        self._tried: Counter[bytes] = Counter()  # the runs at each design
        self._fitted: Averaged | None = None

    @property
    def pending(self) -> list[Record]:
        """The runs that were asked for or begun, and not yet told."""
        return [dict(run.settings) for run in self._pending]

    def ask(self, count: int = 1) -> list[Record]:
        """The next `count` runs, or as many as the budget has left. They are pending until told."""
        count = checks.integer("count", count, 1)
        if self.budget is not None:
            count = min(count, self.budget - self._count)
        if count <= 0:
            return []
        self._require_room(count, min(len(self._tried) + count, self.space.size))
        checks.integer("the number of pending runs", len(self._pending) + count, 1, MAX_DESIGNS)
        with one_blas_thread():
            runs = self.runs()
            proposer = Proposer(
                self.space, self._design, runs, self._noise(runs), self._seed, self.budget
            )
            asked = self.space.values(proposer.propose(count))
        for settings in asked:
            self.begin(settings)
        return asked

    def begin(self, settings: Mapping[str, object]) -> None:
        """Count a run of your own choice as pending, so that `ask` looks elsewhere."""
        checks.integer("the number of pending runs", len(self._pending) + 1, 1, MAX_DESIGNS)
        self._add(self._run(settings), self._pending)

    def tell(self, settings: Mapping[str, object], value: float | None) -> None:
        """Record a result, or with None or NaN a run that failed. It need not have been asked for.

        It settles the nearest pending run whose real settings are within 5% of their ranges.
        A run outside the ranges or the constraints informs the fit too.
        """
        run, value = self._run(settings), plain(value)
        has_failed = value is None or (isinstance(value, numbers.Real) and math.isnan(value))
        if not has_failed:
            run = run._replace(value=checks.number("value", value))
        self._settle(run)
        self._add(run, self._failed if has_failed else self.finished)
        self._fitted = None

    def withdraw(self, settings: Mapping[str, object]) -> None:
        """Drop a pending run that you will not make, so that the budget has room for another."""
        if not self._settle(self._run(settings)):
            raise ValueError(f"No pending run has the settings {checks.brief(settings)}.")

    def _settle(self, run: _Run) -> bool:
        """Drop the pending run that this one stands for, if there is one."""
        waiting = self._points(self._pending)
        near = np.flatnonzero(self.space.matches(run.point[None], waiting, _ROUNDED_BY))
        if len(near):
            gone = self._pending.pop(near[np.abs(waiting[near] - run.point).sum(axis=1).argmin()])
            self._tried -= Counter([gone.point.tobytes()])
        return bool(len(near))

    def best(self) -> Best:
        """The best run so far. The model judges it, so that one lucky result does not decide.

        It passes over runs that break the ranges or constraints, or that have mostly failed.
        """
        model = self.reported_fit()
        point = self._best_point(model)
        run = self._finished_at(point)
        mean, sd = (float(x[0]) * model.spread for x in model.predict(point[None]))
        return Best(dict(run.settings), self.sign * (model.centre + mean), sd)

    def best_measured(self) -> tuple[Record, float]:
        """The settings and the value of the best single result, whatever the model makes of it."""
        self._require_result()
        runs = self.runs()
        run = self._finished_at(runs.finished[runs.values.argmax()])
        return dict(run.settings), self.sign * float(runs.values.max())

    def _finished_at(self, point: Floats) -> _Run:
        return self.finished[int((self._points(self.finished) == point).all(axis=1).argmax())]

    def _best_point(self, model: Averaged) -> Floats:
        points, measured, counts, _ = (runs := self.runs()).designs()
        failures = Counter(point.tobytes() for point in runs.failed)
        works = counts >= [failures[point.tobytes()] for point in points]
        admitted = self.space.admits(points)
        rank = 2 * admitted + works
        means, sds = model.predict(points)
        favourite = np.where(rank == rank.max(), means, -math.inf).argmax()
        as_good = (rank == rank.max()) & (means >= means[favourite] - _AS_GOOD * sds[favourite])
        return np.asarray(points[np.where(as_good, measured, -math.inf).argmax()])

    def importance(self) -> dict[str, float]:
        """Each setting's share of the fit's variation, with its interactions. Highest first.

        A setting that was never varied has none.
        """
        model, space = self.reported_fit(), self.space
        tried, points = model.designs.points, self._design[:_SHUFFLED]
        is_varied = np.ptp(tried, axis=0) > 0

        def predicted(points: Floats) -> Floats:
            points = np.where(is_varied, points, tried[0])
            return model.means(space.projected(points, np.flatnonzero(is_varied).tolist()))

        others, before = np.random.default_rng(0).permutation(points), predicted(points)
        changes = [
            np.square(
                predicted(np.where(np.arange(space.dim) == i, others, points)) - before
            ).mean()
            for i in range(space.dim)
        ]
        shares = zip(space.names, np.divide(changes, sum(changes) or 1).tolist(), strict=True)
        return dict(sorted(shares, key=lambda share: -share[1]))

    def plot(self, value: str = "result") -> Figure:
        """The fit along each setting, with the others held at the best run. `value` is a label."""
        from gp_bandit_agents.experiments.slices import plot_slices

        if not self.finished:
            return plot_slices(self.space, self.runs(), None, self.sign, {}, value)
        fit = self.reported_fit(), self._best_point(self.reported_fit())
        return plot_slices(self.space, self.runs(), fit, self.sign, self.importance(), value)

    @property
    def _count(self) -> int:
        return len(self.finished) + len(self._pending) + len(self._failed)

    def _require_room(self, more: int, designs: float) -> None:
        for count, most, noun in [
            (designs, MAX_DESIGNS, "distinct designs"),
            (self._count + more, MAX_RUNS, "runs"),
        ]:
            if count > most:
                raise ValueError(f"That makes {count:,} {noun}, and the limit is {most:,}.")

    def _add(self, run: _Run, runs: list[_Run]) -> None:
        design = run.point.tobytes()
        self._require_room(1, len(self._tried) + (design not in self._tried))
        self._tried[design] += 1
        runs.append(run)

    def _run(self, settings: Mapping[str, object]) -> _Run:
        point = self.space.point(settings)
        return _Run(point, {name: plain(settings[name]) for name in self.space.names})

    def _points(self, runs: list[_Run]) -> Floats:
        return np.reshape([run.point for run in runs], (-1, self.space.dim))

    def runs(self) -> Runs:
        """Wild results count as failures."""
        finished, pending, failed = (
            sorted(runs, key=lambda run: (*run.point.tolist(), self.sign * run.value))
            for runs in (self.finished, self._pending, self._failed)
        )
        points, values = self._points(finished), self.sign * np.array([x.value for x in finished])
        is_wild = wild(points, values)
        failures = np.vstack([self._points(failed), points[is_wild]])
        return Runs(points[~is_wild], values[~is_wild], self._points(pending), failures)

    def noise_doubt(self, runs: Runs) -> str | None:
        """Why the stated noise cannot be used, if it cannot."""
        if self.noise_sd is None:
            return None
        designs = runs.designs()
        return contradiction(self.noise_sd, designs.squares, designs.counts.astype(np.float64) - 1)

    def _noise(self, runs: Runs) -> float | None:
        if doubt := self.noise_doubt(runs):
            warnings.warn(doubt, ModelWarning, stacklevel=3)
        return None if doubt else self.noise_sd

    @functools.cached_property
    def _design(self) -> Floats:
        return design(self.space, self._seed)

    def _require_result(self) -> None:
        if not self.finished:
            raise ValueError("No run has a result yet: call tell(settings, value) first.")

    def reported_fit(self) -> Averaged:
        """The fit that is reported. It has the finished runs alone."""
        self._require_result()
        if self._fitted is None:
            runs = self.runs()
            with one_blas_thread():
                self._fitted = Averaged(self.space, runs.finished, runs.values, self._noise(runs))
        return self._fitted
