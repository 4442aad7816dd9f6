"""One-step rules that are a formula in a point's mean and sd, so they can search the whole cube."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.index_agent import IndexAgent, Rule, RulePlayer
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import GPProblem, checks
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys, Observations
from gp_bandit_envs.gp.search import Functions, best_per_row, climb, spread
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.normal import log_improvement


def ei(belief: Any, round: Round) -> Floats:
    if not round.seen and not round.left:
        return np.array(belief.mean)  # the only play of a game is worth its mean
    return log_ei_over(belief.incumbent, belief)


def log_ei_over(level: Floats, belief: Any) -> Floats:
    leads = belief.mean - level
    return log_improvements(leads.ravel(), belief.sd.ravel()).reshape(leads.shape)


def gp_ucb(belief: Any, round: Round, *, beta: float | None, delta: float) -> Floats:
    if beta is None:
        beta = 2 * math.log(len(belief.watched) * ((round.t + 1) * math.pi) ** 2 / (6 * delta))
    return np.asarray(belief.mean + math.sqrt(beta) * belief.sd)


class _BeliefAtPoints(NamedTuple):
    """As much of a belief as these rules read, at any points of the cube."""

    mean: Floats
    sd: Floats
    incumbent: Floats
    watched: Floats


class ClimbingPlayer(RulePlayer):
    """Climbs from the best of the scored points to any point of the cube."""

    def __init__(self, agent: IndexAgent, problem: GPProblem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        kernel, self._may_repeat = self.belief.problem.kernel, self.belief.problem._repeats_pay
        self._unit = np.minimum(kernel.scales(problem.dim), 0.5)
        self._climbs = problem.candidates is None and kernel.peaks(problem.dim) is None

    def choose(self, observations: Observations | None) -> Actions:
        if not self._climbs or self.opening() is not None:
            return super().choose(observations)
        scores = self.scores()
        rows, points, values = self._peaks(scores, self.rule)
        chosen = points[best_per_row(rows, values)]
        repeats = (self.belief.points == chosen[:, None]).all(axis=2).any(axis=1)
        if repeats.any() and not self._may_repeat:
            unplayed = self.belief.watched[self.argmax(scores)]
            chosen[repeats] = unplayed[repeats]
        return chosen

    def _peaks(self, scores: Floats, rule: Rule) -> tuple[Ints, Floats, Floats]:
        """Local maxima on the cube, as (episode, point, value), sorted by episode."""
        belief, unit, best = self.belief, self._unit, self.belief.incumbent

        def acquisition(rows: Ints, points: Floats) -> Floats:
            mean, sd = belief.predict(rows, points)
            values = rule(_BeliefAtPoints(mean, sd, best[rows], belief.watched), self.round)
            return self._without_repeats(values, mean, sd, rows)

        dim = len(unit)
        rows, numbers = spread(scores.T.copy(), belief.watched, unit / 2, 3 + dim, math.inf)
        starts = belief.watched[numbers]
        if belief.seen:
            nearby = self._beside_best(acquisition)
            rows = np.concatenate([rows, np.arange(self.count)])
            order = np.argsort(rows, kind="stable")
            rows, starts = rows[order], np.concatenate([starts, nearby])[order]
        return rows, *climb(acquisition, rows, starts, unit, tolerance=4e-3, rounds=8 + 2 * dim)

    def _without_repeats(self, values: Floats, mean: Floats, sd: Floats, rows: Ints) -> Floats:
        """Nothing is left to learn or to gain where only the jitter makes a point look better."""
        if not self._may_repeat:
            level = self.belief.incumbent[rows] + 1e-7 * self.belief.scale
            values[(sd == 0) & (mean < level)] = -math.inf
        return values

    def _beside_best(self, acquisition: Functions) -> Floats:
        """A start for each episode: late in a game the highest peak is a narrow one there."""
        offsets = np.concatenate([size * np.diag(self._unit) for size in (-0.2, -0.02, 0.02, 0.2)])
        near = np.clip(self.belief.best_point[:, None] + offsets, 0, 1)
        episodes = np.arange(self.count)
        found = acquisition(np.repeat(episodes, len(offsets)), near.reshape(-1, len(self._unit)))
        return np.asarray(near[episodes, found.reshape(self.count, -1).argmax(axis=1)])


@dataclass(eq=False, kw_only=True)
class _ClimbingAgent(IndexAgent):
    candidates: ArrayLike | None = None
    kernel: Any = None
    lengthscale: ArrayLike | None = None
    noise_sd: float | None = None
    fit: bool = False
    _player: ClassVar[Any] = ClimbingPlayer
    _families = ("gp",)


@dataclass(eq=False, kw_only=True)
class EI(_ClimbingAgent):
    """log E max(f(x) − best seen, 0), the expected improvement

    It is the optimal rule for the last round of this game. Before anything is seen, the highest
    prior mean stands in for the best value. With noise, the highest posterior mean of a played
    point does.
    """

    name, _rule, _score_unit = "ei", ei, 1.0


@dataclass(eq=False, kw_only=True)
class GPUCB(_ClimbingAgent):
    """μ + √β σ

    By default β is 2 ln(K t² π² / (6δ)) in round t over K points: Theorem 1 of Srinivas, Krause,
    Kakade and Seeger (2010). A fixed `beta=4`, which is μ + 2σ, does better in short games.
    """

    beta: float | None = None
    delta: float = 0.1
    name, _rule = "gp-ucb", gp_ucb

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("delta", self.delta, 0, 1, strict=True)
        if self.beta is not None:
            checks.number("beta", self.beta, 0)


@compiled
def log_improvements(leads: Floats, sds: Floats) -> Floats:
    values = np.empty(len(leads))
    for i in range(len(leads)):
        values[i] = log_improvement(leads[i], sds[i])
    return values
