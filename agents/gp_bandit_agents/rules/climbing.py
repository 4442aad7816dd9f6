"""Searching the whole cube with a rule that is a formula in a point's mean and sd."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.gittins import Rounds, normal_bonus
from gp_bandit_envs.gp.function_belief import FunctionBelief, Models
from gp_bandit_envs.gp.search import Functions, best_per_row, climb, spread


class _BeliefAtPoints(NamedTuple):
    """As much of a belief as these rules read, at any points of the cube."""

    mean: Floats
    sd: Floats
    models: Models | None
    incumbent: Floats
    watched: Floats
    noise_sd: Floats

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        return np.asarray(normal_bonus(self.sd[None], self.noise_sd, rounds, discount)[0])


def without_repeats(
    belief: FunctionBelief, values: Floats, mean: Floats, sd: Floats, rows: Ints
) -> Floats:
    """Nothing is left to learn or to gain where only the jitter makes a point look better."""
    if not belief.repeats_pay:
        values[(sd == 0) & (mean < belief.incumbent[rows] + 1e-7 * belief.scale)] = -math.inf
    return values


def beside_best(belief: FunctionBelief, acquisition: Functions) -> Floats:
    """A start for each episode: late in a game the highest peak is a narrow one there."""
    unit, count = belief.search_unit, len(belief.best)
    dim, episodes = belief.problem.dim, np.arange(count)
    offsets = np.concatenate([size * np.eye(dim) for size in (-0.2, -0.02, 0.02, 0.2)])
    near = np.clip(belief.best_point[:, None] + offsets * unit[..., None, :], 0, 1)
    found = acquisition(np.repeat(episodes, len(offsets)), near.reshape(-1, dim))
    return np.asarray(near[episodes, found.reshape(count, -1).argmax(axis=1)])


@np.errstate(divide="ignore")  # a logarithm of no gain, or of no noise
def local_peaks(
    belief: FunctionBelief, round: Round, scores: Floats, rule: Callable[[Belief, Round], Floats]
) -> tuple[Ints, Floats, Floats]:
    """Local maxima near the best scored points, as (episode, point, value), sorted by episode."""
    unit, best = belief.search_unit, belief.incumbent
    noises = np.broadcast_to(belief.noise_sd, len(best))

    def acquisition(rows: Ints, points: Floats) -> Floats:
        mean, sd, models = belief.at(rows, points)
        there = cast(
            Belief, _BeliefAtPoints(mean, sd, models, best[rows], belief.watched, noises[rows])
        )
        values = rule(there, round if isinstance(round.left, int) else round.of(rows))
        return without_repeats(belief, values, mean, sd, rows)

    dim = belief.problem.dim
    rows, numbers = spread(scores.T.copy(), belief.watched, unit / 2, 3 + dim, math.inf)
    starts = belief.watched[numbers]
    if belief.seen:
        rows = np.concatenate([rows, np.arange(len(best))])
        order = np.argsort(rows, kind="stable")
        rows, starts = (
            rows[order],
            np.concatenate([starts, beside_best(belief, acquisition)])[order],
        )
    return rows, *climb(acquisition, rows, starts, unit, tolerance=4e-3, rounds=8 + 2 * dim)


class ClimbingAgent(IndexAgent):
    """Where its belief can predict between the scored points, it climbs to any point."""

    def choose(self, belief: Belief, round: Round) -> Actions:
        if not getattr(belief, "can_climb", False):
            return super().choose(belief, round)
        belief, scores = cast(FunctionBelief, belief), self.masked_scores(belief, round)
        rows, points, values = local_peaks(belief, round, scores, self.formula)
        chosen = points[best_per_row(rows, values)]
        repeats = (belief.points == chosen[:, None]).all(axis=2).any(axis=1)
        if repeats.any() and not belief.repeats_pay:
            chosen[repeats] = belief.watched[round.argmax(scores)][repeats]
        return chosen
