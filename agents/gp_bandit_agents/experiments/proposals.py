"""Where to run next: a space-filling start, and then the highest expected improvement."""

import math

import numpy as np
from scipy.special import log_ndtr

from gp_bandit_agents.experiments.runs import Runs
from gp_bandit_agents.experiments.space import Space
from gp_bandit_agents.experiments.surrogate import Surrogate
from gp_bandit_agents.rules.horizon_ei import raised_level, rounds_to_finish
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.gp.search import climb, spread
from gp_bandit_envs.numerics.normal import log_improvements
from gp_bandit_envs.numerics.streams import Role, episode_keys, normals

_SCORED = 1024
_STARTS, _NEARBY = 4, 128
# A run is a repeat if its real settings are within this share of their ranges.
_SAME_AS_FINISHED, SAME_AS_PENDING = 2e-4, 1e-2
_NOISE_THAT_MATTERS = 0.05  # of the results' sd
_CHANCE_FAILURES = 0.5  # the noise in working or failing, as a share of its sd


def design(space: Space, seed: int) -> Floats:
    """Sobol points, in which each category has its turn before any has another."""
    from scipy.stats import qmc

    rng = np.random.default_rng(seed)
    points = space.drawn(qmc.Sobol(space.dim, rng=rng).random(_SCORED))
    for axis in space.categorical:
        turns = np.tile(
            space.settings[axis].levels(0), (math.ceil(_SCORED / space.settings[axis].size), 1)
        )
        points[:, axis] = rng.permuted(turns, axis=1).ravel()[:_SCORED]
    if space.region is None:
        return points
    # Projection alone would pile the points on the edges, so each goes part of the way back in.
    edge = space.projected(points, space.ordered)
    moved = (np.abs(edge - points) > 1e-9).any(axis=1, keepdims=True)
    share = rng.random((_SCORED, 1)) ** (1 / len(space.region.axes))
    inward = moved & np.isin(np.arange(space.dim), space.region.axes)
    points = space.allowed(edge + inward * (1 - share) * (edge.mean(axis=0) - edge))
    return np.vstack([points, space.examples])[:_SCORED]


class Proposer:
    """Proposes one batch, point by point. Each counts as pending for those after it.

    `design` has evenly spread points. The first of them are the start.
    """

    def __init__(
        self,
        space: Space,
        design: Floats,
        runs: Runs,
        noise_sd: float | None,
        seed: int,
        budget: int | None,
    ) -> None:
        self._space, self._design, self._runs, self._seed = space, design, runs, seed
        self._budget = budget
        self._designs, self._failures = runs.designs(), np.unique(runs.failed, axis=0)
        self._model: Surrogate | None = None
        self._works: Surrogate | None = None
        self._level = 0.0
        self._may_repeat = False
        if len(runs.failed) and len(runs.finished):  # a second fit says where runs work
            worked = np.repeat([1.0, -1.0], [len(runs.finished), len(runs.failed)])
            tried = np.concatenate([runs.finished, runs.failed])
            self._works = Surrogate(space, tried, worked, _CHANCE_FAILURES * worked.std())
        if runs.suffice(space):
            self._model = model = Surrogate(space, runs.finished, runs.values, noise_sd)
            # Without repeats that differ, what a fit calls noise may be a rough function.
            is_noisy = bool(self._designs.squares.any()) if noise_sd is None else noise_sd > 0
            self._may_repeat = is_noisy and model.fit.noise_sd >= _NOISE_THAT_MATTERS
            if len(runs.failed):
                self._allow_for_failures(model)
            for point in runs.pending:
                model.pretend(point)

    @property
    def _count(self) -> int:
        return len(self._runs.finished) + len(self._runs.pending) + len(self._runs.failed)

    def _allow_for_failures(self, model: Surrogate) -> None:
        """Stop the model from hoping where runs have failed."""
        # From the best result, if the failure looks like chance, down to the average one, 0.
        ceilings = self._best(model)[1] * np.exp(self._log_chance_of_working(self._failures))
        for point, ceiling in zip(self._failures, ceilings, strict=True):
            model.pretend(point, ceiling)

    def _best(self, model: Surrogate) -> tuple[Floats, float]:
        """The run to beat and its mean. One that could not be made today sets no standard."""
        points = model.belief.points[0]
        means, admitted = model.predict(points)[0], self._space.admits(points)
        best = np.where(admitted, means, -math.inf).argmax() if admitted.any() else means.argmin()
        return points[best], float(means[best])

    def _log_chance_of_working(self, points: Floats) -> Floats:
        if (works := self._works) is None:
            return np.zeros(len(points))
        mean, sd = works.predict(points)
        return log_ndtr((mean + works.centre / works.spread) / np.hypot(sd, works.fit.noise_sd))

    def propose(self, count: int) -> Floats:
        for number in range(count):
            if number and self._model is not None:
                self._model.pretend(self._runs.pending[-1])
            point = (
                self._space_filling() if self._model is None else self._most_promising(self._model)
            )
            self._runs = self._runs._replace(pending=np.vstack([self._runs.pending, point]))
        return self._runs.pending[-count:]

    def _repeats(self, points: Floats) -> Ints:
        """How many runs each point would repeat to no purpose. A failed run counts for many."""
        space, runs = self._space, self._runs
        count = 1000 * space.matches(points, self._failures, SAME_AS_PENDING).sum(axis=1)
        if not self._may_repeat:
            count += 100 * space.matches(points, runs.pending, SAME_AS_PENDING).sum(axis=1)
            count += space.matches(points, self._designs.points, _SAME_AS_FINISHED).any(axis=1)
        return np.asarray(count)

    def _first_new(self, ranked: Floats) -> Floats:
        """The first point that repeats nothing, or else the least."""
        if not (few := self._repeats(ranked[:8])).all():
            return np.asarray(ranked[few.argmin()])
        return np.asarray(ranked[self._repeats(ranked).argmin()])

    def _space_filling(self) -> Floats:
        ranked = np.roll(self._design, -self._count, axis=0)
        if self._space.every_point is not None:
            ranked = np.concatenate([ranked, self._space.every_point])
        chances = np.exp(self._log_chance_of_working(ranked))
        return self._first_new(ranked[np.argsort(chances < chances.max() / 2, kind="stable")])

    def _scores(self, model: Surrogate, points: Floats) -> Floats:
        """The log of the expected improvement, times the chance that the run works."""
        mean, sd = model.predict(points)
        return log_improvements(mean - self._level, sd) + self._log_chance_of_working(points)

    def _most_promising(self, model: Surrogate) -> Floats:
        space, (best, self._level) = self._space, self._best(model)
        if space.every_point is not None:
            points = space.every_point
        else:
            points = np.concatenate([self._design, self._near(model, best)])
        scores = self._scores(model, points)
        left = 0 if self._budget is None else self._budget - self._count - 1
        if left >= rounds_to_finish(space.dim, bool(space.real)):
            self._level = float(raised_level(self._level, scores, left))
            scores = self._scores(model, points)
        if space.every_point is None:
            peaks = self._peaks(model, points, scores)
            points, scores = (
                np.vstack([peaks, points]),
                np.append(self._scores(model, peaks), scores),
            )
        return self._first_new(points[np.argsort(-scores.round(9), kind="stable")])

    def _near(self, model: Surrogate, best: Floats) -> Floats:
        """Late in a search the highest peak is a narrow one beside the best run."""
        space = self._space
        keys = episode_keys(self._seed, self._count * _NEARBY + np.arange(_NEARBY), Role.AGENT)
        steps = (
            normals(keys, space.dim)
            * np.geomspace(0.005, 0.5, _NEARBY)[:, None]
            * model.belief.search_unit
        )
        steps[:, space.categorical] = 0.0
        discrete = [axis for axis in range(space.dim) if axis not in space.real]
        points = np.vstack([best + steps, space.along(best.clip(0, 1), discrete, 30)])
        return space.allowed(points.clip(0, 1))

    def _peaks(self, model: Surrogate, points: Floats, scores: Floats) -> Floats:
        """Climbs from the best points that lie apart, and the other categories at the highest."""
        space, apart = self._space, model.belief.search_unit / 2
        apart[list(space.categorical)] = 0.0
        peaks = points[spread(scores[None], points, apart, _STARTS, math.inf)[1]]
        peaks = self._climbed(model, peaks, space.ordered)
        if space.ordered != space.real:  # whole numbers were free to be fractions
            peaks = self._climbed(model, space.allowed(peaks), space.real)
        if not len(peaks := space.allowed(peaks)):
            peaks = points[:1]
        highest = peaks[self._scores(model, peaks).argmax()]
        return np.vstack([peaks, space.along(highest, space.categorical, 0)])

    def _climbed(self, model: Surrogate, starts: Floats, axes: list[int]) -> Floats:
        def placed(rows: Ints, coordinates: Floats) -> Floats:
            points = starts[rows]
            points[:, axes] = coordinates
            return self._space.projected(points, axes)

        if not axes or not len(starts):
            return starts
        rows = np.arange(len(starts))
        found, _ = climb(
            lambda rows, x: self._scores(model, placed(rows, x)),
            rows, starts[:, axes].copy(), model.belief.search_unit[axes], tolerance=2e-3, rounds=12,
        )  # fmt: skip
        return placed(rows, found)
