"""`Optimizer`: the next settings of a real experiment, by ask and tell."""

from __future__ import annotations

import functools
import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gp_bandit_agents.experiments.aims import Aims
from gp_bandit_agents.experiments.averaged import Averaged
from gp_bandit_agents.experiments.front import on_front
from gp_bandit_agents.experiments.noise import contradiction
from gp_bandit_agents.experiments.proposals import Proposer, design
from gp_bandit_agents.experiments.runs import CODES, MAX_DESIGNS, MAX_RUNS, Runs, mean_results, wild
from gp_bandit_agents.experiments.settings import plain, settings_from
from gp_bandit_agents.experiments.space import Candidates, Space
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats, Ints, Record
from gp_bandit_envs.core.plausibility import ModelWarning
from gp_bandit_envs.numerics.covariance import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


class Tradeoff(NamedTuple):
    """A run on the front, with the mean of each result that was measured at its settings."""

    settings: Record
    results: dict[str, float]


class _Run(NamedTuple):
    point: Floats
    settings: Record
    values: Floats  # signed, and NaN for a result that it lacks


class Optimizer:
    """Suggests runs by expected improvement on a Gaussian process that is fitted to the results.

    Its answers follow from the seed and from which runs are finished, pending and failed, in
    whatever order it learned of them. It takes up to 20 settings and 1,000 distinct designs.

    Args:
        settings: For each name, `(low, high)` or a list of categories. A step, "log" or "int" may
            follow the range, as in `(20, 100, 5)` and `(1, 512, "log", "int")`.
        budget: The number of runs in all. The search is bolder while many are left, and `ask`
            returns none beyond it.
        noise_sd: The sd of a result between repeats of one run. By default it is learned,
            as it is if the repeats contradict this one. A dict gives it for each result.
        constraints: Linear ones, such as `["oil + wax + water = 100", "a + 2*b <= 5"]`.
        candidates: The runs that can be made, as a DataFrame, a file or a list of dicts. Its
            settings are the columns that `settings` names, or if that names none, all of them.
        objective: The name of the result to optimise, or up to three, each with "max" or "min".
        require: Limits on results, such as `["purity >= 95", "6 <= pH <= 8"]`.
    """

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        *,
        minimize: bool = False,
        budget: int | None = None,
        seed: int = 0,
        noise_sd: float | Mapping[str, float] | None = None,
        constraints: Sequence[str] = (),
        candidates: object = None,
        objective: str | Mapping[str, str] | None = None,
        require: Sequence[str] = (),
    ) -> None:
        self.aims = Aims(objective, checks.flag("minimize", minimize), require)
        given = settings_from(settings)
        if candidates is not None and not isinstance(candidates, Candidates):
            from gp_bandit_agents.experiments.candidates import CandidateTable

            candidates = CandidateTable(candidates, given, self.aims.names).read()
        self.space = Space(candidates or given, constraints)
        for name in {*self.space.names} & {*self.aims.names} if objective else ():
            raise ValueError(f"{name} is a setting, and no result. A constraint can limit it.")
        self.budget = None if budget is None else checks.integer("budget", budget, 1, MAX_RUNS)
        self._seed = checks.integer("seed", seed, 0)
        self.noises = self.aims.noises(noise_sd)
        self.finished: list[_Run] = []
        self._failed: list[_Run] = []
        self._pending: list[_Run] = []
        self._tried: Counter[bytes] = Counter()  # the runs at each design
        self._sorted: dict[int, Runs] = {}  # this and the fits last until a run changes
        self._fitted: dict[int, Averaged] = {}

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
            results = self.results()
            noises = [self._noise(i, runs) for i, runs in enumerate(results)]
            proposer = Proposer(
                self.space, self.aims, self._design, results, noises, self._seed, self.budget
            )
            asked = self.space.values(proposer.propose(count))
        for settings in asked:
            self.begin(settings)
        return asked

    def begin(self, settings: Mapping[str, object], known: object = None) -> None:
        """Count a run of your own choice as pending, so that `ask` looks elsewhere.

        `known` is as in `tell`, with None for the results that are still to come.
        """
        checks.integer("the number of pending runs", len(self._pending) + 1, 1, MAX_DESIGNS)
        self._add(self._run(settings, known), self._pending)

    def tell(self, settings: Mapping[str, object], value: object) -> None:
        """Record a result, or with None or NaN a run that failed. It need not have been asked for.

        With several results, `value` is a dict of them, and any may have failed.
        It settles the nearest pending run whose real settings are within 5% of their ranges.
        A run outside the ranges or the constraints informs the fit too.
        """
        self._settle(run := self._run(settings, value))
        self._add(run, self._failed if np.isnan(run.values).any() else self.finished)

    def withdraw(self, settings: Mapping[str, object]) -> None:
        """Drop a pending run that you will not make, so that the budget has room for another."""
        if not self._settle(self._run(settings)):
            raise ValueError(f"No pending run has the settings {checks.brief(settings)}.")

    def _settle(self, run: _Run) -> bool:
        """Drop the pending run that this one stands for, if there is one."""
        waiting = self._points(self._pending)
        is_near = self.space.matches(waiting, run.point[None], _ROUNDED_BY)[:, 0]
        near = np.flatnonzero(is_near | (waiting == run.point).all(axis=1))
        if len(near):
            gone = self._pending.pop(near[np.abs(waiting[near] - run.point).sum(axis=1).argmin()])
            self._tried -= Counter([gone.point.tobytes()])
            self._sorted, self._fitted = {}, {}
        return bool(len(near))

    def best(self) -> Best:
        """The best run so far. The model judges it, so that one lucky result does not decide.

        It meets the requirements as measured. It passes over runs that break the ranges or
        constraints, or that have mostly failed.
        """
        self._require_best()
        model = self.reported_fit()
        point = self._best_point(model)
        mean, sd = (float(x[0]) * model.spread for x in model.predict(point[None]))
        return Best(self._settings_at(point), float(self.aims.signs[0]) * (model.centre + mean), sd)

    def best_measured(self) -> tuple[Record, float]:
        """The settings and the value of the best single result, among settings that pass."""
        self._require_best()
        runs = self.runs()
        best = np.where(self.passes(runs.finished), runs.values, -math.inf).argmax()
        return self._settings_at(runs.finished[best]), float(self.aims.signs[0] * runs.values[best])

    def front(self) -> list[Tradeoff]:
        """The runs that meet the requirements, and that no other such run beats in every objective.

        The best in the first objective comes first. It passes over the same runs as `best`.
        """
        aims, points = self.aims, self.runs().designs().points
        points = points[self.passes(points)]
        points = points[(ranks := self._ranks(points)) == ranks.max(initial=0)]
        means = mean_results(points, self.results())
        kept = np.flatnonzero(on_front(means[:, : aims.objectives]))
        kept = kept[np.argsort(-means[kept, 0], kind="stable")]
        unsigned = (aims.signs * means[kept] + 0.0).tolist()
        results = (dict(zip(aims.names, x, strict=True)) for x in unsigned)
        return [*map(Tradeoff, map(self._settings_at, points[kept]), results)]

    def passes(self, points: Floats) -> Bools:
        """Where the means of all results have been measured, and meet the requirements."""
        return self.aims.are_met(mean_results(points, self.results()))

    def _settings_at(self, point: Floats) -> Record:
        runs = self.finished + self._failed + self._pending
        return dict(runs[int((self._points(runs) == point).all(axis=1).argmax())].settings)

    def _ranks(self, points: Floats) -> Ints:
        """Of designs: only those of the highest rank are recommended."""
        works = np.ones(len(points), np.bool_)
        for runs in self.results():
            worked, failed = (Counter(map(bytes, x)) for x in (runs.finished, runs.failed))
            works &= np.array([worked[x] >= failed[x] for x in map(bytes, points)], np.bool_)
        return np.asarray(4 * self.passes(points) + 2 * self.space.admits(points) + works)

    def _best_point(self, model: Averaged) -> Floats:
        points, measured, _, _ = self.runs().designs()
        rank, (means, sds) = self._ranks(points), model.predict(points)
        favourite = np.where(rank == rank.max(), means, -math.inf).argmax()
        as_good = (rank == rank.max()) & (means >= means[favourite] - _AS_GOOD * sds[favourite])
        return np.asarray(points[np.where(as_good, measured, -math.inf).argmax()])

    def importance(self, result: str | None = None) -> dict[str, float]:
        """Each setting's share of the fit's variation, with its interactions. Highest first.

        It is of the first objective, or the named result. A setting that was never varied has none.
        """
        names, space = self.aims.names, self.space
        model = self.reported_fit(names.index(checks.one_of("result", result or names[0], names)))
        tried, points = model.designs.points, self._design[:_SHUFFLED]
        is_varied = np.ptp(tried, axis=0) > 0

        def predicted(points: Floats) -> Floats:
            points = np.where(is_varied, points, tried[0])
            return model.means(space.projected(points, np.flatnonzero(is_varied).tolist()))

        others, before = np.random.default_rng(0).permutation(points), predicted(points)
        redrawn = (np.where(only, others, points) for only in np.eye(space.dim))
        changes = [np.square(predicted(x) - before).mean() for x in redrawn]
        shares = zip(space.names, np.divide(changes, sum(changes) or 1).tolist(), strict=True)
        return dict(sorted(shares, key=lambda share: -share[1]))

    def plot(self, value: str | None = None) -> Figure:
        """The fit along each setting, through the best run, or the front of several objectives.

        `value` is a label for a single objective.
        """
        from gp_bandit_agents.experiments.front_plot import plot_front
        from gp_bandit_agents.experiments.slices import plot_slices

        aims, runs = self.aims, self.runs()
        if aims.objectives > 1:
            means = mean_results(runs.designs().points, self.results())
            return plot_front(aims, means, [run.results for run in self.front()])
        shown = self.space, runs, self.passes(runs.finished), aims.signs[0], value or aims.names[0]
        if not len(runs.finished):
            return plot_slices(*shown, None, {})
        fit = self.reported_fit(), self._best_point(self.reported_fit())
        return plot_slices(*shown, fit, self.importance())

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
        self._sorted, self._fitted = {}, {}

    def _run(self, settings: Mapping[str, object], told: object = None) -> _Run:
        point, values = self.space.point(settings), self.aims.signed(told)
        return _Run(point, {name: plain(settings[name]) for name in self.space.names}, values)

    def _points(self, runs: list[_Run]) -> Floats:
        return np.reshape([run.point for run in runs], (-1, self.space.dim))

    def results(self) -> list[Runs]:
        return [self.runs(result) for result in range(len(self.aims.names))]

    def runs(self, result: int = 0) -> Runs:
        if result not in self._sorted:
            self._sorted[result] = self._sort(result)
        return self._sorted[result]

    def _sort(self, result: int) -> Runs:
        """Wild results count as failures."""
        runs = self._pending + self._failed + self.finished
        points, values = self._points(runs), np.array([run.values[result] for run in runs])
        order = np.lexsort((values, *points.T[::-1]))
        points, values, is_pending = points[order], values[order], order < len(self._pending)
        lacks = np.isnan(values)
        pending, failed = points[lacks & is_pending], points[lacks & ~is_pending]
        points, values = points[~lacks], values[~lacks]
        is_wild = wild(points, values)
        if len(self.aims.names) > 1:  # a run that is far behind in one may lead in another
            is_wild &= np.isin(np.abs(values), CODES)
        return Runs(points[~is_wild], values[~is_wild], pending, np.r_[failed, points[is_wild]])

    def noise_doubt(self, result: int, runs: Runs) -> str | None:
        """Why the stated noise cannot be used, if it cannot."""
        if (stated := self.noises[result]) is None:
            return None
        designs = runs.designs()
        return contradiction(stated, designs.squares, designs.counts.astype(np.float64) - 1)

    def _noise(self, result: int, runs: Runs) -> float | None:
        if doubt := self.noise_doubt(result, runs):
            warnings.warn(doubt, ModelWarning, stacklevel=3)
        return None if doubt else self.noises[result]

    @functools.cached_property
    def _design(self) -> Floats:
        return design(self.space, self._seed)

    def _require_best(self) -> None:
        if self.aims.objectives > 1:
            raise ValueError("With several objectives no one run is best: call front().")
        if not self.passes(self._measured(0).finished).any():
            raise ValueError(f"No run meets {' and '.join(self.aims.texts)} yet.")

    def _measured(self, result: int) -> Runs:
        if not len((runs := self.runs(result)).finished):
            raise ValueError("No run has a result yet: call tell(settings, value) first.")
        return runs

    def reported_fit(self, result: int = 0) -> Averaged:
        """The fit that is reported. It has the measured results alone."""
        if result not in self._fitted:
            runs = self._measured(result)
            with one_blas_thread():
                noise_sd = self._noise(result, runs)
                self._fitted[result] = Averaged(self.space, runs.finished, runs.values, noise_sd)
        return self._fitted[result]
