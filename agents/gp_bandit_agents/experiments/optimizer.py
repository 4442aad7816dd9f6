"""`Optimizer`: the next settings of a real experiment, by ask and tell."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gp_bandit_agents.experiments.averaged import Averaged
from gp_bandit_agents.experiments.proposals import Proposer, Runs, design
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.covariance import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RUNS = 1000
_SHUFFLED = 512
_ROUNDED_BY = 0.05  # of a setting's range


@dataclass(frozen=True)
class Best:
    """The finished run that the model rates highest.

    `mean` and `sd` describe its true value, which is what many repeats of it would average.
    """

    settings: dict[str, Any]
    mean: float
    sd: float


class _Run(NamedTuple):
    point: Floats
    settings: dict[str, Any]
    value: float = math.nan


class Optimizer:
    """Suggests runs by expected improvement on a Gaussian process that is fitted to the results.

    Its answers follow from the seed and from which runs are finished, pending and failed, in
    whatever order it learned of them. It takes up to 20 settings and 1,000 runs.

    Args:
        settings: For each name, `(low, high)`, `(low, high, "log")`, `(low, high, "int")`,
            `(low, high, "log", "int")` or a list of categories.
        budget: The number of runs in all. The search is bolder while many are left, and `ask`
            returns none beyond it.
        noise_sd: The sd of a result between repeats of one run. By default it is learned.
    """

    def __init__(
        self,
        settings: Mapping[str, Any],
        *,
        minimize: bool = False,
        budget: int | None = None,
        seed: int = 0,
        noise_sd: float | None = None,
    ) -> None:
        self._space = Space(settings)
        self._sign = -1.0 if checks.flag("minimize", minimize) else 1.0
        self._budget = None if budget is None else checks.integer("budget", budget, 1, MAX_RUNS)
        self._seed = checks.integer("seed", seed, 0)
        self._noise_sd = None if noise_sd is None else checks.number("noise_sd", noise_sd, 0)
        self._finished: list[_Run] = []
        self._failed: list[_Run] = []
        self._pending: list[_Run] = []
        self._fitted: Averaged | None = None

    @property
    def pending(self) -> list[dict[str, Any]]:
        """The runs that were asked for or begun, and not yet told."""
        return [dict(run.settings) for run in self._pending]

    def ask(self, count: int = 1) -> list[dict[str, Any]]:
        """The next `count` runs, or as many as the budget has left. They are pending until told."""
        count = checks.integer("count", count, 1)
        if self._budget is not None:
            count = min(count, self._budget - self._count)
        if count <= 0:
            return []
        self._require_room(count)
        with one_blas_thread():
            proposer = Proposer(
                self._space, self._design, self._runs(), self._noise_sd, self._seed, self._budget
            )
            points = proposer.propose(count)
        asked = self._space.values(points)
        self._pending += map(self._run, asked)
        return asked

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Count a run of your own choice as pending, so that `ask` looks elsewhere."""
        run = self._run(settings)
        self._require_room(1)
        self._pending.append(run)

    def tell(self, settings: Mapping[str, Any], value: float | None) -> None:
        """Record a result, or with None or NaN a run that failed. It need not have been asked for.

        It settles the nearest pending run whose real settings are within 5% of their ranges.
        """
        run = self._run(settings)
        has_failed = value is None or (isinstance(value, numbers.Real) and math.isnan(value))
        if not has_failed:
            run = run._replace(value=checks.number("value", value))
        self._settle(run)
        self._require_room(1)
        (self._failed if has_failed else self._finished).append(run)
        self._fitted = None

    def withdraw(self, settings: Mapping[str, Any]) -> None:
        """Drop a pending run that you will not make, so that the budget has room for another."""
        if not self._settle(self._run(settings)):
            raise ValueError(f"No pending run has the settings {checks.brief(settings)}.")

    def _settle(self, run: _Run) -> bool:
        """Drop the pending run that this one stands for, if there is one."""
        waiting = self._points(self._pending)
        near = np.flatnonzero(self._space.matches(run.point[None], waiting, _ROUNDED_BY))
        if len(near):
            del self._pending[near[np.abs(waiting[near] - run.point).sum(axis=1).argmin()]]
        return bool(len(near))

    def best(self) -> Best:
        """The best run so far. The model judges it, so that one lucky result does not decide."""
        model = self._model()
        point = model.belief.best_point
        run = next(run for run in self._finished if (run.point == point).all())
        mean, sd = (float(x[0]) * model.spread for x in model.predict(point))
        return Best(dict(run.settings), self._sign * (model.centre + mean), sd)

    def importance(self) -> dict[str, float]:
        """Each setting's share of the fit's variation, with its interactions. Highest first."""
        model, points, changes = self._model(), self._design[:_SHUFFLED], []
        others, before = np.random.default_rng(0).permutation(points), model.predict(points)[0]
        for axis in range(self._space.dim):
            moved = np.where(np.arange(self._space.dim) == axis, others, points)
            changes.append(float(np.square(model.predict(moved)[0] - before).mean()))
        shares = zip(self._space.names, np.divide(changes, sum(changes) or 1).tolist(), strict=True)
        return dict(sorted(shares, key=lambda share: -share[1]))

    def plot(self, value: str = "result") -> Figure:
        """The fit along each setting, with the others held at the best run. `value` is a label."""
        from gp_bandit_agents.experiments.slices import plot_slices

        shares = self.importance() if self._finished else {}
        return plot_slices(
            self._space, self._runs(), self._model() if shares else None, self._sign, shares, value
        )

    @property
    def _count(self) -> int:
        return len(self._finished) + len(self._pending) + len(self._failed)

    def _require_room(self, more: int) -> None:
        if self._count + more > MAX_RUNS:
            raise ValueError(
                f"That makes {self._count + more:,} runs, and the limit is {MAX_RUNS:,}."
            )

    def _run(self, settings: Mapping[str, Any]) -> _Run:
        return _Run(
            self._space.point(settings), {name: settings[name] for name in self._space.names}
        )

    def _points(self, runs: list[_Run]) -> Floats:
        return np.reshape([run.point for run in runs], (-1, self._space.dim))

    def _runs(self) -> Runs:
        finished, pending, failed = (
            sorted(runs, key=lambda run: (*run.point.tolist(), self._sign * run.value))
            for runs in (self._finished, self._pending, self._failed)
        )
        values = self._sign * np.array([run.value for run in finished])
        return Runs(self._points(finished), values, self._points(pending), self._points(failed))

    @functools.cached_property
    def _design(self) -> Floats:
        return design(self._space, self._seed)

    def _model(self) -> Averaged:
        """The fit that is reported. It has the finished runs alone."""
        if not self._finished:
            raise ValueError("No run has a result yet: call tell(settings, value) first.")
        if self._fitted is None:
            runs = self._runs()
            with one_blas_thread():
                self._fitted = Averaged(self._space, runs.finished, runs.values, self._noise_sd)
        return self._fitted
