"""The multi-step lookahead agent, and the value of the optimal policy."""

import math
from typing import Unpack, cast

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.climbing import local_peaks
from gp_bandit_agents.rules.ei import EI, ei
from gp_bandit_envs import Belief, CannotPlay, Problem, checks
from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.game import departure_of
from gp_bandit_envs.gp import induction
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.induction import FEWEST_PANELS, MOST_WORK, Tree
from gp_bandit_envs.gp.search import spread

_QUICK = 2.5e6  # of `Tree.work`, for one decision
_WIDTH = 8


def optimal_value(problem: Problem) -> float:
    """The optimal policy's expected total reward in a small game.

    It has Bernoulli arms, or is the GP's with candidates, where that reward is the best value.
    """
    if not isinstance(problem, Problem):
        raise TypeError(
            f"problem={checks.brief(problem)} is not allowed: pass env.unwrapped.problem."
        )
    if departure := departure_of(problem):
        raise ValueError(f"optimal_value needs a game that follows its prior, and not {departure}.")
    problem.require_one_game("optimal_value")
    return problem.optimal_value()


class Lookahead(EI):
    """the expected best value after `depth` optimal plays

    It never looks beyond the horizon, and depth 1 is EI. On a small set of candidates it tries
    every play, so that `depth=horizon` is the optimal policy. Otherwise it plans over a shortlist
    of the points with the highest EI, and below depth 2 each state tries only eight of them.
    """

    name, needs, sizes = "lookahead", ("incumbent", "joint"), ()

    def __init__(self, *, depth: int = 2, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.integer("depth", depth, 1)
        if options.get("noise_sd") or options.get("fit"):
            raise ValueError("lookahead plans for exact values, and takes no noise_sd and no fit.")
        self.depth = depth

    def require(self, problem: Problem, belief: Belief) -> None:
        super().require(problem, belief)
        if belief.repeats_pay:
            raise CannotPlay("it is not made for noise or goal='total'")

        def work(depth: int) -> float:
            size, tree = self._plan(cast(GPBelief, belief), depth)
            return (problem.horizon - depth + 1) * tree.work(size, depth)

        if work(depth := min(self.depth, problem.horizon)) > MOST_WORK:
            fits = max(d for d in range(1, min(depth, 9)) if work(d) <= MOST_WORK)
            raise ValueError(
                f"depth={self.depth} would take minutes or more for each episode of this "
                f"game, and hours for a comparison. What fits here: depth={fits}."
            )

    def _plan(self, belief: GPBelief, depth: int) -> tuple[int, Tree]:
        """How many points to plan over, and the tree."""
        size, problem = len(belief.watched), belief.problem
        allowed = MOST_WORK if self.depth >= problem.horizon and size <= 512 else _QUICK
        if problem.candidates is not None and Tree(FEWEST_PANELS).work(size, depth) <= allowed:
            return size, induction.full_tree(size, depth, _QUICK)
        return min(size, 48 if problem.dim == 1 else 96), Tree(8) if depth <= 2 else Tree(4, _WIDTH)

    def _depth_in(self, round: Round) -> int:
        return min(self.depth, int(round.left) + 1)

    def opening_row(self, belief: Belief, round: Round) -> int | None:
        return belief.opening_row() if self._depth_in(round) == 1 else None

    def _options(self, belief: GPBelief, round: Round) -> tuple[Floats, Floats]:
        """Scores for the watched points and then any peaks of EI on the cube, and those peaks."""
        depth, count, (n_watched, dim) = (
            self._depth_in(round),
            len(belief.best),
            belief.watched.shape,
        )
        size, tree = self._plan(belief, depth)
        log_ei = belief.mask_scores(ei(belief, round), 1.0)
        rows, peaks = np.empty(0, np.int64), np.empty((0, dim))
        if belief.can_climb and belief.seen:
            rows, peaks, _ = local_peaks(belief, round, log_ei, super().formula)
        most = int(np.bincount(rows).max()) if len(rows) else 0
        scores, extra = np.full((n_watched + most, count), -math.inf), np.zeros((most, count, dim))
        if not belief.seen:
            # With every point alike, ties must not crowd the shortlist into a corner.
            log_ei = log_ei - 1e-6 * ((belief.watched - 0.5) ** 2).sum(axis=1)[:, None]
        apart = belief.search_unit * (0.15 if dim == 1 else 0.3)
        for e in range(count):
            listed = np.arange(n_watched)
            if size < n_watched:
                listed = spread(log_ei[None, :, e].copy(), belief.watched, apart, size, math.inf)[1]
            own = peaks[rows == e]
            points = np.concatenate([belief.watched[listed], own])
            if not belief.seen:
                gains = induction.opening_gains(belief.problem, points.tobytes(), tree, depth)
                scores[listed] = gains[:, None]
                break
            where = np.concatenate([listed, n_watched + np.arange(len(own))])
            scores[where, e] = induction.gains(belief, e, points, tree, depth)
            extra[: len(own), e] = own
        return scores, extra

    def formula(self, belief: Belief, round: Round) -> Floats:
        if self._depth_in(round) == 1:
            return super().formula(belief, round)
        return self._options(cast(GPBelief, belief), round)[0][: len(belief.mean)]

    def choose(self, belief: Belief, round: Round) -> Actions:
        belief = cast(GPBelief, belief)
        if self._depth_in(round) == 1 or not belief.can_climb:
            return super().choose(belief, round)
        (scores, extra), watched, count = (
            self._options(belief, round),
            belief.watched,
            len(belief.best),
        )
        scores[: len(watched)] = belief.mask_scores(scores[: len(watched)])
        points = np.concatenate([np.repeat(watched[:, None], count, axis=1), extra])
        return points[round.argmax(scores), np.arange(count)]
