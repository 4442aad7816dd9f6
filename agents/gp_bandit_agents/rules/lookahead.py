"""The multi-step lookahead agent, and the value of the optimal policy."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.ei import EI, ClimbingPlayer
from gp_bandit_agents.rules.lookahead_induction import Search, Tree
from gp_bandit_envs import BernoulliProblem, GPProblem, Problem, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations
from gp_bandit_envs.bounds.optimum import optimal_reward
from gp_bandit_envs.core.game import departure_of
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.search import spread

# Work is counted in expected improvements: a core computes a few hundred million a second.
_QUICK, _PATIENT, _LIMIT = 2e7, 5e8, 3e10
_FEWEST_PANELS = 8
_WIDTH = 8


def _full_tree(size: int, depth: int, budget: float) -> Tree:
    """The finest quadrature within the budget, for a search that tries every point."""
    fitting = (Tree(n) for n in (100, 40, 24, 16, 12) if Tree(n).work(size, depth) <= budget)
    return next(fitting, Tree(_FEWEST_PANELS))


def _gains(belief: GPBelief, episode: int, points: Floats, tree: Tree, depth: int) -> Floats:
    """The expected best value after `depth` plays, by first play."""
    mean, cov = belief.joint(episode, points)
    # Before the first play, a level that every outcome beats serves as the best value seen.
    best = belief.best[episode] if belief.seen else mean.min() - 10 * belief.scale
    unit = np.minimum(belief.problem.kernel.scales(belief.problem.dim), 0.5)
    search = Search(tree, points, 0.35 * unit, 1e-9 * belief.scale**2)
    return np.asarray(best + search.gains(mean[None], np.array([best]), cov, depth)[0])


@functools.lru_cache(maxsize=8)
def _opening_gains(problem: GPProblem, points: bytes, tree: Tree, depth: int) -> Floats:
    """The first decision is the dearest, and is the same in every episode."""
    watched = np.frombuffer(points).reshape(-1, problem.dim).copy()
    return _gains(GPBelief(problem, 1, watched), 0, watched, tree, depth)


def optimal_value(problem: Problem) -> float:
    """The optimal policy's expected total reward in a small game.

    It has Bernoulli arms, or is the GP's with candidates, where that reward is the best value.
    """
    if departure := isinstance(problem, Problem) and departure_of(problem):
        raise ValueError(f"optimal_value needs a game that follows its prior, and not {departure}.")
    if isinstance(problem, BernoulliProblem) and problem.goal == "total":
        problem._require_one_game("optimal_value")
        return optimal_reward(problem.n_arms, problem.horizon)
    if not isinstance(problem, GPProblem) or problem.candidates is None:
        raise ValueError(
            "optimal_value needs a GP game with candidates, such as candidates=21, or Bernoulli "
            "arms with goal='total'."
        )
    problem._require_one_game("optimal_value")
    if problem._repeats_pay or problem.n_initial:
        raise ValueError("optimal_value is for the best value, without noise or initial rounds.")
    size = len(problem.candidates)
    depth = min(problem.horizon, size)
    if depth == 1:
        return float(problem.mean_at(problem.candidates).max())
    coarsest = Tree(_FEWEST_PANELS)
    if coarsest.work(size, depth) > _LIMIT or size > 4096:
        horizon = max(d for d in range(1, min(depth, 9)) if coarsest.work(size, d) <= _LIMIT)
        raise ValueError(
            f"optimal_value with {size} candidates and horizon={problem.horizon} is too much work "
            f"to finish. What fits: horizon={horizon} with these candidates, or horizon=4 with 30."
        )
    tree = _full_tree(size, depth, _PATIENT)
    best = _opening_gains(problem, problem.candidates.tobytes(), tree, depth).max()
    return float(max(best, problem.mean_at(problem.candidates).max()))


class _LookaheadPlayer(ClimbingPlayer):
    def __init__(self, agent: "Lookahead", problem: GPProblem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        self._one_step, self.rule = self.rule, self._scores_ahead
        self._shortlist = 48 if problem.dim == 1 else 96
        depth = min(self.agent.depth, problem.horizon)
        if self._episode_work(depth) > _LIMIT:
            fits = max(d for d in range(1, min(depth, 9)) if self._episode_work(d) <= _LIMIT)
            raise ValueError(
                f"depth={self.agent.depth} would take minutes or more for each episode of this "
                f"game, and hours for a comparison. What fits here: depth={fits}."
            )

    def _episode_work(self, depth: int) -> float:
        size, tree = self._plan(depth)
        return float(self.problem.horizon - depth + 1) * tree.work(size, depth)

    def _plan(self, depth: int) -> tuple[int, Tree]:
        """How many points to plan over, and the tree."""
        size = len(self.belief.watched)
        allowed = _LIMIT if self.agent.depth >= self.problem.horizon and size <= 512 else _QUICK / 8
        if self.problem.n_actions is not None and Tree(_FEWEST_PANELS).work(size, depth) <= allowed:
            return size, _full_tree(size, depth, _QUICK / 8)
        return min(size, self._shortlist), Tree(8) if depth <= 2 else Tree(4, _WIDTH)

    @property
    def _depth_now(self) -> int:
        return int(min(self.agent.depth, self.round.left + 1))

    def opening(self) -> int | None:
        return super().opening() if self._depth_now == 1 else None

    def _options(self) -> tuple[Floats, Floats]:
        """Scores for the watched points and then any peaks of EI on the cube, and those peaks."""
        belief, depth = self.belief, self._depth_now
        size, tree = self._plan(depth)
        log_ei = belief._overrule(self._one_step(belief, self.round), 1.0)
        n_watched, dim = belief.watched.shape
        rows, peaks = np.empty(0, np.int64), np.empty((0, dim))
        if self._climbs and belief.seen:
            rows, peaks, _ = self._peaks(log_ei, self._one_step)
        most = int(np.bincount(rows).max()) if len(rows) else 0
        scores = np.full((n_watched + most, self.count), -math.inf)
        extra = np.zeros((most, self.count, dim))
        if not belief.seen:
            # With every point alike, ties must not crowd the shortlist into a corner.
            log_ei = log_ei - 1e-6 * ((belief.watched - 0.5) ** 2).sum(axis=1)[:, None]
        apart = self._unit * (0.15 if dim == 1 else 0.3)
        for e in range(self.count):
            listed = np.arange(n_watched)
            if size < n_watched:
                listed = spread(log_ei[None, :, e].copy(), belief.watched, apart, size, math.inf)[1]
            own = peaks[rows == e]
            points = np.concatenate([belief.watched[listed], own])
            if not belief.seen:
                scores[listed] = _opening_gains(belief.problem, points.tobytes(), tree, depth)[
                    :, None
                ]
                break
            where = np.concatenate([listed, n_watched + np.arange(len(own))])
            scores[where, e] = _gains(belief, e, points, tree, depth)
            extra[: len(own), e] = own
        return scores, extra

    def _scores_ahead(self, belief: GPBelief, round: Round) -> Floats:
        if self._depth_now == 1:
            return self._one_step(belief, round)
        return self._options()[0][: len(belief.watched)]

    def choose(self, observations: Observations | None) -> Actions:
        if self._depth_now == 1 or not self._climbs:
            return super().choose(observations)
        scores, extra = self._options()
        watched = self.belief.watched
        scores[: len(watched)] = self.belief._overrule(scores[: len(watched)])
        points = np.concatenate([np.repeat(watched[:, None], self.count, axis=1), extra])
        return points[self.argmax(scores), np.arange(self.count)]


@dataclass(eq=False, kw_only=True)
class Lookahead(EI):
    """the expected best value after `depth` optimal plays

    It never looks beyond the horizon, and depth 1 is EI. On a small set of candidates it tries
    every play, so that `depth=horizon` is the optimal policy. Otherwise it plans over a shortlist
    of the points with the highest EI, and below depth 2 each state tries only eight of them.
    """

    depth: int = 2
    name, _player = "lookahead", _LookaheadPlayer

    def __post_init__(self) -> None:
        checks.integer("depth", self.depth, 1)
        if self.noise_sd or self.fit:
            raise ValueError("lookahead plans for exact values, and takes no noise_sd and no fit.")

    @classmethod
    def _plays(cls, problem: Any) -> bool:
        return super()._plays(problem) and not problem._repeats_pay

    def _unplayable(self, problem: Problem) -> str:
        detail = " with noise or goal='total'" if super()._plays(problem) else ""
        return super()._unplayable(problem) + detail
