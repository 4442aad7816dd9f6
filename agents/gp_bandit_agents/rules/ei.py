"""One-step rules that are a formula in a point's mean and sd, so they can search the whole cube."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.agent import GP
from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_agents.core.rule_agent import GPAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Ints, Observations
from gp_bandit_envs.beliefs import GPBelief
from gp_bandit_envs.gp.kernels import Bumps
from gp_bandit_envs.gp.search import best_per_row, climb, spread
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.normal import log_improvement


@dataclass(eq=False, kw_only=True)
class AcquisitionAgent(GPAgent[GPBelief]):
    _problems = GP

    @abstractmethod
    def _acquisition(self, mean: Floats, sd: Floats, best: Floats) -> Floats:
        """The rule, elementwise. `best` is the best value seen, or the highest prior mean."""

    def _prepare(self) -> None:
        super()._prepare()
        problem = self._belief.problem
        self._unit = np.minimum(problem.kernel.scales(problem.dim), 0.5)
        # A bump's best point is its centre, which the search set already holds.
        self._climbs = problem.candidates is None and not isinstance(problem.kernel, Bumps)

    def _incumbent(self) -> Floats:
        belief = self._belief
        return belief.best if belief.seen else belief.mean.max(axis=0)

    def _index(self, belief: GPBelief) -> Floats:
        return self._acquisition(belief.mean, belief.sd, self._incumbent())

    def _choose(self, observations: Observations | None) -> Actions:
        if not self._climbs or self._opening() is not None:
            return super()._choose(observations)
        scores = self._scores()
        rows, points, values = self._peaks(scores)
        chosen = points[best_per_row(rows, values)]
        repeats = (self._belief.points == chosen[:, None]).all(axis=2).any(axis=1)
        if repeats.any():
            unplayed = self._belief.watched[random_argmax(scores, self._tie_keys, self._t)]
            chosen[repeats] = unplayed[repeats]
        return chosen

    def _peaks(self, scores: Floats) -> tuple[Ints, Floats, Floats]:
        """Local maxima on the cube, as (episode, point, value), sorted by episode."""
        belief, unit, best = self._belief, self._unit, self._incumbent()

        def acquisition(rows: Ints, points: Floats) -> Floats:
            mean, sd = belief.predict(rows, points)
            values = self._acquisition(mean, sd, best[rows])
            # Nothing is left to learn or to gain where only the jitter makes a point look better.
            values[(sd == 0) & (mean < best[rows] + 1e-7 * belief.scale)] = -math.inf
            return values

        dim = len(unit)
        rows, numbers = spread(scores.T.copy(), belief.watched, unit / 2, 3 + dim, math.inf)
        starts = belief.watched[numbers]
        if belief.seen:
            # Late in a game the highest peak is a narrow one beside the best point seen.
            offsets = np.concatenate([size * np.diag(unit) for size in (-0.2, -0.02, 0.02, 0.2)])
            near = np.clip(belief.best_point[:, None] + offsets, 0, 1)
            episodes = np.arange(self._count)
            found = acquisition(np.repeat(episodes, len(offsets)), near.reshape(-1, dim))
            nearby = near[episodes, found.reshape(self._count, -1).argmax(axis=1)]
            rows = np.concatenate([rows, episodes])
            order = np.argsort(rows, kind="stable")
            rows, starts = rows[order], np.concatenate([starts, nearby])[order]
        return rows, *climb(acquisition, rows, starts, unit, tolerance=4e-3, rounds=8 + 2 * dim)


@dataclass(eq=False, kw_only=True)
class EI(AcquisitionAgent):
    """log E max(f(x) − best seen, 0), the expected improvement

    It is the optimal rule for the last round of this game. Before anything is seen, the highest
    prior mean stands in for the best value.
    """

    name = "ei"
    _score_unit = 1.0

    def _acquisition(self, mean: Floats, sd: Floats, best: Floats) -> Floats:
        if not self._belief.seen and not self._rounds_after_this:
            return mean.copy()  # the only play of a game is worth its mean
        return log_improvements((mean - best).ravel(), sd.ravel()).reshape(mean.shape)


@dataclass(eq=False, kw_only=True)
class GPUCB(AcquisitionAgent):
    """μ + √β σ

    By default β is 2 ln(K t² π² / (6δ)) in round t over K points: Theorem 1 of Srinivas, Krause,
    Kakade and Seeger (2010). A fixed `beta=4`, which is μ + 2σ, does better in short games.
    """

    beta: float | None = None
    delta: float = 0.1
    name = "gp-ucb"

    def __post_init__(self) -> None:
        checks.number("delta", self.delta, 0, 1, strict=True)
        if self.beta is not None:
            checks.number("beta", self.beta, 0)

    def _acquisition(self, mean: Floats, sd: Floats, best: Floats) -> Floats:
        beta, size = self.beta, len(self._belief.watched)
        if beta is None:
            beta = 2 * math.log(size * ((self._t + 1) * math.pi) ** 2 / (6 * self.delta))
        return mean + math.sqrt(beta) * sd


@compiled
def log_improvements(leads: Floats, sds: Floats) -> Floats:
    values = np.empty(len(leads))
    for i in range(len(leads)):
        values[i] = log_improvement(leads[i], sds[i])
    return values
