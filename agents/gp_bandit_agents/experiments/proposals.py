"""Where to run next: a space-filling start, and then the highest expected gain."""

import math

import numpy as np

from gp_bandit_agents.experiments.aims import Aims
from gp_bandit_agents.experiments.front import log_expected_gain, on_front, open_boxes
from gp_bandit_agents.experiments.outlook import Outlook, Working
from gp_bandit_agents.experiments.runs import Runs, design_size, mean_results, suffice
from gp_bandit_agents.experiments.space import MOST_ENUMERATED, Space
from gp_bandit_agents.rules.horizon_ei import raised_level, rounds_to_finish
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.gp.search import climb, spread
from gp_bandit_envs.numerics.streams import Role, episode_keys, normals

_SCORED = 1024
_STARTS, _NEARBY = 4, 128
# A run is a repeat if its real settings are within this share of their ranges.
_SAME_AS_FINISHED, SAME_AS_PENDING = 2e-4, 1e-2
_NOISE_THAT_MATTERS = 0.05  # of the results' sd
# Gain × chance peaks where about half the runs miss a requirement. So once a run has passed and
# this share of the budget is spent, all but one run in ten need a good chance of passing.
_BOLD_SHARE, _ASSUMED_BUDGET, _BOLD_EVERY, _GOOD_CHANCE, _WALL = 0.4, 40, 10, 0.97, 1e4


def design(space: Space, seed: int) -> Floats:
    """Sobol points, in which each category has its turn before any has another."""
    from scipy.stats import qmc

    rng = np.random.default_rng(seed)
    points = space.drawn(qmc.Sobol(space.dim, rng=rng).random(_SCORED))
    for axis in space.categorical:
        levels = space.settings[axis].levels(0)
        turns = np.tile(levels, (math.ceil(_SCORED / len(levels)), 1))
        points[:, axis] = rng.permuted(turns, axis=1).ravel()[:_SCORED]
    if space.region is None:
        return space.allowed(points)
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
        aims: Aims,
        design: Floats,
        results: list[Runs],
        noises: list[float | None],
        seed: int,
        budget: int | None,
    ) -> None:
        self._space, self._aims, self._design, self._seed = space, aims, design, seed
        self._budget, self._pool = budget, space.every_point
        self._count = sum(map(len, (results[0].finished, results[0].pending, results[0].failed)))
        self._tried = np.unique(np.vstack([runs.finished for runs in results]), axis=0)
        self._failures = np.unique(np.vstack([runs.failed for runs in results]), axis=0)
        self._pending = max((runs.pending for runs in results), key=len)
        self._working = [Working(space, x) for x in results if len(x.failed) and len(x.finished)]
        self._outlooks: list[Outlook] = []
        self._may_repeat = False
        if suffice(results, design_size(space, aims.objectives)):
            self._fit(results, noises)

    def _fit(self, results: list[Runs], noises: list[float | None]) -> None:
        aims, measured = self._aims, mean_results(self._tried, results)
        good = measured[aims.are_met(measured), 0]
        for i, (runs, noise_sd) in enumerate(zip(results, noises, strict=True)):
            if i >= aims.objectives:
                focus = aims.limits[i, np.isfinite(aims.limits[i])]
            else:  # a front has no one level that matters, and a warp hides its other parts
                focus = np.array([max(good, default=runs.values.max())] * (aims.objectives == 1))
            self._outlooks.append(Outlook(self._space, runs, noise_sd, focus, aims.limits[i]))
            model = self._outlooks[i].model
            # Without repeats that differ, what a fit calls noise may be a rough function.
            is_noisy = bool(model.designs.squares.any()) if noise_sd is None else noise_sd > 0
            self._may_repeat |= is_noisy and model.fit.noise_sd >= _NOISE_THAT_MATTERS
            if len(runs.failed) and i < aims.objectives:
                # No hope where runs have failed: from the best result, if the failure looks like
                # chance, down to the average one, 0.
                failures, best = np.unique(runs.failed, axis=0), model.belief.best[0]
                chances = np.exp(self._log_chance_of_working(failures))
                for point, chance in zip(failures, chances, strict=True):
                    model.pretend(point, best * chance)
            for point in runs.pending:
                model.pretend(point)
        self._unit = np.min([x.model.belief.search_unit for x in self._outlooks], axis=0)

    def _log_chance_of_working(self, points: Floats) -> Floats:
        chances = [np.zeros(len(points)), *(fit.log_chance(points) for fit in self._working)]
        return np.asarray(np.min(chances, axis=0))

    def propose(self, count: int) -> Floats:
        for number in range(count):
            for outlook in self._outlooks if number else []:
                outlook.model.pretend(self._pending[-1])
            point = self._most_promising() if self._outlooks else self._space_filling()
            self._pending, self._count = np.vstack([self._pending, point]), self._count + 1
        return self._pending[-count:]

    def _repeats(self, points: Floats) -> Ints:
        """How many runs each point would repeat to no purpose. A failed run counts for many."""
        space = self._space
        count = 1000 * space.matches(points, self._failures, SAME_AS_PENDING).sum(axis=1)
        if not self._may_repeat:
            count += 100 * space.matches(points, self._pending, SAME_AS_PENDING).sum(axis=1)
            count += space.matches(points, self._tried, _SAME_AS_FINISHED).any(axis=1)
        return np.asarray(count)

    def _first_new(self, ranked: Floats) -> Floats:
        """The first point that repeats nothing, or else the least."""
        if not (few := self._repeats(ranked[:8])).all():
            return np.asarray(ranked[few.argmin()])
        return np.asarray(ranked[self._repeats(ranked).argmin()])

    def _space_filling(self) -> Floats:
        ranked = np.roll(self._design, -self._count, axis=0)
        if self._pool is not None:
            ranked = np.concatenate([ranked, self._pool[:MOST_ENUMERATED]])
        chances = np.exp(self._log_chance_of_working(ranked))
        return self._first_new(ranked[np.argsort(chances < chances.max() / 2, kind="stable")])

    def _set_standard(self) -> Floats:
        """Set what a run must beat, and return the runs on that front.

        One that could not be made today, or that misses a requirement, sets no standard.
        """
        aims, points = self._aims, np.vstack([self._tried, self._pending])
        counts, means = self._space.admits(points), np.empty((len(points), len(aims.names)))
        for i, outlook in enumerate(self._outlooks):
            means[:, i] = outlook.model.predict(points)[0]
            counts &= means[:, i].clip(*outlook.limits) == means[:, i]
        means = means[:, : aims.objectives]
        leaders = np.flatnonzero(counts)[on_front(means[counts])]
        worst = means.min(axis=0) - 0.1 * np.ptp(means, axis=0)
        reference = (worst + means[leaders].min(axis=0)) / 2 if len(leaders) else worst
        self._boxes = open_boxes(means[leaders], reference)
        is_late = aims.texts and self._count >= _BOLD_SHARE * (self._budget or _ASSUMED_BUDGET)
        self._is_cautious = bool(is_late and len(leaders) and self._count % _BOLD_EVERY)
        return points[leaders] if len(leaders) else points

    def _scores(self, points: Floats) -> Floats:
        """The log of the expected gain, times the chances that the run works and passes."""
        aims, passes = self._aims, np.zeros(len(points))
        predicted = [x.model.predict(points) for x in self._outlooks[: aims.objectives]]
        scores = log_expected_gain(self._boxes, predicted)
        for outlook in (x for x in self._outlooks if np.isfinite(x.limits).any()):
            passes += outlook.log_chance_of_passing(points, trusting=not self._is_cautious)
        scores += passes + self._log_chance_of_working(points)
        if not self._is_cautious:
            return scores
        # A wall that is smooth enough to climb along, and that no tail of the gain outweighs.
        shortfall = np.minimum(passes - math.log(_GOOD_CHANCE), 0)
        return np.asarray(np.arcsinh(scores) - _WALL * shortfall**2)

    def _most_promising(self) -> Floats:
        space, leaders, points = self._space, self._set_standard(), self._pool
        if points is None:
            points = np.concatenate([self._design, self._near(leaders)])
        scores = self._scores(points)
        if self._pool is not None and len(points) > MOST_ENUMERATED:
            # Pending runs lower scores, so the rest of a batch needs only the best and a spread.
            self._pool = points = np.vstack([points[np.argsort(-scores)[:_SCORED]], self._design])
            scores = self._scores(points)
        left = 0 if self._budget is None else self._budget - self._count - 1
        is_plain = self._aims.objectives == 1 and not self._aims.texts
        if is_plain and left >= rounds_to_finish(space.dim, bool(space.real)):
            self._boxes = raised_level(self._boxes[0], scores, left), self._boxes[1]
            scores = self._scores(points)
        if self._pool is None:
            peaks = self._peaks(points, scores)
            points, scores = np.vstack([peaks, points]), np.append(self._scores(peaks), scores)
        return self._first_new(points[np.argsort(-scores.round(9), kind="stable")])

    def _near(self, leaders: Floats) -> Floats:
        """Late in a search the highest peak is a narrow one beside a run on the front."""
        space, centres = self._space, leaders[(self._count + np.arange(_NEARBY)) % len(leaders)]
        keys = episode_keys(self._seed, self._count * _NEARBY + np.arange(_NEARBY), Role.AGENT)
        steps = normals(keys, space.dim) * np.geomspace(0.005, 0.5, _NEARBY)[:, None] * self._unit
        steps[:, space.categorical] = 0.0
        discrete = [axis for axis in range(space.dim) if axis not in space.real]
        points = np.vstack([centres + steps, space.along(centres[0].clip(0, 1), discrete, 30)])
        return space.allowed(points.clip(0, 1))

    def _peaks(self, points: Floats, scores: Floats) -> Floats:
        """Climbs from the best points that lie apart, and the alternatives to the highest."""
        space, apart = self._space, self._unit / 2
        apart[list(space.categorical)] = 0.0
        peaks = points[spread(scores[None], points, apart, _STARTS, math.inf)[1]]
        peaks = self._climbed(peaks, space.sliding)
        if space.sliding != space.real:  # values were free to lie between their steps
            peaks = self._climbed(space.allowed(peaks), space.real)
        if not len(peaks := space.allowed(peaks)):
            peaks = points[:1]
        return np.vstack([peaks, space.alternatives(peaks[self._scores(peaks).argmax()])])

    def _climbed(self, starts: Floats, axes: list[int]) -> Floats:
        def placed(rows: Ints, coordinates: Floats) -> Floats:
            points = starts[rows]
            points[:, axes] = coordinates
            return self._space.projected(points, axes)

        if not axes or not len(starts):
            return starts
        rows = np.arange(len(starts))
        found, _ = climb(
            lambda rows, x: self._scores(placed(rows, x)),
            rows, starts[:, axes].copy(), self._unit[axes], tolerance=2e-3, rounds=12,
        )  # fmt: skip
        return placed(rows, found)
