"""The multi-step lookahead agent, and the value of the optimal policy."""

import math
from typing import Unpack, cast

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.climbing import local_peaks
from gp_bandit_agents.rules.ei import EI, ei
from gp_bandit_agents.rules.horizon_ei import horizon_ei, is_finishing
from gp_bandit_envs import Belief, Problem, checks
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.game import departure_of
from gp_bandit_envs.gp import induction
from gp_bandit_envs.gp.function_belief import FunctionBelief
from gp_bandit_envs.gp.induction import FEWEST_PANELS, MOST_WORK, Tree
from gp_bandit_envs.gp.mean_plans import MeanPlan
from gp_bandit_envs.gp.points import MAX_JOINT_CANDIDATES
from gp_bandit_envs.gp.search import spread

_QUICK = 2.5e6  # of `Tree.work`, for one decision
_WIDTH = 8
_LEADS, _NEIGHBOURS = 6, 12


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


def _shortlist(belief: FunctionBelief, scores: Floats, size: int) -> Ints:
    """The rows of good points that lie apart."""
    if size == len(scores):
        return np.arange(size)
    if not belief.seen:  # with every point alike, ties must not crowd them into a corner
        scores = scores - 1e-6 * ((belief.watched - 0.5) ** 2).sum(axis=1)
    apart = belief.search_unit * (0.15 if belief.problem.dim == 1 else 0.3)
    return spread(scores[None].copy(), belief.watched, apart, size, math.inf)[1]


def _leads(belief: FunctionBelief, proposed: Floats, log_ei: Floats) -> tuple[Ints, Ints]:
    """The best first plays, and the points that each of them would most likely lead to."""
    rounded = proposed.clip(-1e9).round(6)  # so that mirror images tie in a batch of any size
    leads = spread(rounded[None], belief.watched, belief.search_unit / 2, _LEADS, 0.7)[1]
    told = belief.joint_prior().squared_correlation[leads]
    promise = log_ei.clip(-1e9) + np.log(np.maximum(told * (1 - told), 1e-300))
    return leads, np.argsort(-promise.round(6), kind="stable")[:, :_NEIGHBOURS].ravel()


class Lookahead(EI):
    """the expected best value after `depth` optimal plays

    It never looks beyond the horizon, and depth 1 is EI. On a small set of candidates it tries
    every play, so that `depth=horizon` is the optimal policy. Otherwise it plans over a shortlist,
    and beyond one dimension `horizon-ei` proposes the first plays. With noise or `goal="total"` it
    plans for the highest posterior mean, as the knowledge gradient does for one play.
    """

    name, needs, sizes = "lookahead", ("incumbent", "joint"), ()

    def __init__(self, *, depth: int = 2, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.integer("depth", depth, 1)
        if options.get("fit"):
            raise ValueError("lookahead takes no fit: pass doubt= instead.")
        self.depth = depth

    def require(self, problem: Problem, belief: Belief) -> None:
        super().require(problem, belief)

        def work(depth: int) -> float:
            size, tree = self._plan(cast(FunctionBelief, belief), depth)
            each = 4 * size if belief.repeats_pay else 1  # a knowledge gradient costs this many EIs
            return (problem.horizon - depth + 1) * tree.work(size, depth) * each

        if work(depth := min(self.depth, problem.horizon)) > MOST_WORK:
            fits = max(d for d in range(1, min(depth, 9)) if work(d) <= MOST_WORK)
            raise ValueError(
                f"depth={self.depth} would take minutes or more for each episode of this "
                f"game, and hours for a comparison. What fits here: depth={fits}."
            )

    def _plan(self, belief: FunctionBelief, depth: int) -> tuple[int, Tree]:
        """How many points to plan over, and the tree."""
        size, problem = len(belief.watched), belief.problem
        most = min(size, 48 if problem.dim == 1 else 96)
        if belief.repeats_pay:
            return most, Tree(4, _WIDTH)
        allowed = MOST_WORK if self.depth >= problem.horizon and size <= 512 else _QUICK
        if problem.candidates is not None and Tree(FEWEST_PANELS).work(size, depth) <= allowed:
            return size, induction.full_tree(size, depth, _QUICK)
        return most, Tree(8) if depth <= 2 else Tree(4, _WIDTH)

    def _depth_in(self, round: Round) -> int:
        return min(self.depth, int(round.left) + 1)

    def _is_ei(self, belief: Belief, round: Round) -> bool:
        is_for_best = not belief.repeats_pay or cast(FunctionBelief, belief).problem.goal == "best"
        return is_for_best and self._depth_in(round) == 1

    def opening_row(self, belief: Belief, round: Round) -> int | None:
        return belief.opening_row() if self._is_ei(belief, round) else None

    def _options(self, belief: FunctionBelief, round: Round) -> tuple[Floats, Floats]:
        """Scores for the watched points and then any peaks of EI on the cube, and those peaks."""
        depth, count, (n_watched, dim) = (
            self._depth_in(round),
            len(belief.best),
            belief.watched.shape,
        )
        size, tree = self._plan(belief, depth)
        log_ei = belief.mask_scores(ei(belief, round), 1.0)
        rows, peaks, proposed = np.empty(0, np.int64), np.empty((0, dim)), None
        is_sparse = dim > 1 and size < n_watched <= MAX_JOINT_CANDIDATES
        if belief.seen and is_sparse and not is_finishing(belief, round):
            proposed = belief.mask_scores(horizon_ei(belief, round), 1.0)
        elif belief.seen and belief.can_climb:
            rows, peaks, _ = local_peaks(belief, round, log_ei, super().formula)
        most = int(np.bincount(rows).max()) if len(rows) else 0
        scores, extra = np.full((n_watched + most, count), -math.inf), np.zeros((most, count, dim))
        for e in range(count):
            listed, first = _shortlist(belief, log_ei[:, e], size), None
            if proposed is not None:
                leads, near = _leads(belief, proposed[:, e], log_ei[:, e])
                first = np.isin(listed := np.unique([*listed, *leads, *near]), leads)
            own = peaks[rows == e]
            points = np.concatenate([belief.watched[listed], own])
            if not belief.seen:
                gains = induction.opening_gains(belief.problem, points.tobytes(), tree, depth)
                scores[listed] = gains[:, None]
                break
            where = np.concatenate([listed, n_watched + np.arange(len(own))])
            scores[where, e] = induction.gains(belief, e, points, tree, depth, first)
            extra[: len(own), e] = own
        return scores, extra

    def _planned_means(self, belief: FunctionBelief, round: Round) -> Floats:
        depth, scores = self._depth_in(round), np.full(belief.mean.shape, -math.inf)
        size, tree = self._plan(belief, depth)
        pay = (1, int(round.left) + 1 - depth) if belief.problem.goal == "total" else (0, 1)
        for e, noise_sd in enumerate(np.broadcast_to(belief.noise_sd, len(belief.best))):
            hopeful = (belief.mean[:, e] + 2 * belief.sd[:, e]) / belief.scale
            listed = np.union1d(
                _shortlist(belief, hopeful.round(9), size), belief.mean[:, e].argmax()
            )
            mean, cov = belief.joint(e, belief.watched[listed])
            plan = MeanPlan(tree, noise_sd, *pay, 1e-9 * belief.scale**2)
            scores[listed, e] = plan.values(mean[None], cov, depth)[0]
        return scores

    def formula(self, belief: Belief, round: Round) -> Floats:
        if self._is_ei(belief, round):
            return super().formula(belief, round)
        if belief.repeats_pay:
            return self._planned_means(cast(FunctionBelief, belief), round)
        return self._options(cast(FunctionBelief, belief), round)[0][: len(belief.mean)]

    def choose(self, belief: Belief, round: Round) -> Actions:
        belief = cast(FunctionBelief, belief)
        if self._is_ei(belief, round):
            return EI().choose(belief, round)
        if belief.repeats_pay or not belief.can_climb:
            return IndexAgent.choose(self, belief, round)
        (scores, extra), watched, count = (
            self._options(belief, round),
            belief.watched,
            len(belief.best),
        )
        scores[: len(watched)] = belief.mask_scores(scores[: len(watched)])
        points = np.concatenate([np.repeat(watched[:, None], count, axis=1), extra])
        return points[round.argmax(scores), np.arange(count)]
