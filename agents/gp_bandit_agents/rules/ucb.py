"""Rules built on the sample mean m and its standard error σε/√n."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.index_agent import Rule, SampleMeanAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Problem
from gp_bandit_envs.arms.bernoulli import bernoulli_kl
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled


def gumbels(round: Round, n_actions: int) -> Floats:
    """Standard Gumbel draws, as (actions, episodes)."""
    return -np.log(-np.log(round.draws.uniform(n_actions).T.copy()))


def ucb(belief: IndependentGaussian, round: Round) -> Floats:
    return belief.mean + math.sqrt(2 * math.log(max(round.seen, 1))) * belief.sd


def boltzmann_gumbel(belief: IndependentGaussian, round: Round) -> Floats:
    return belief.mean + belief.sd * gumbels(round, len(belief.mean))


def _kl_budget(round: Round) -> float:
    log_t = math.log(max(round.seen, 1))
    return log_t + 3 * math.log(max(log_t, 1))


def kl_ucb(belief: IndependentGaussian, round: Round) -> Floats:
    return belief.mean + math.sqrt(2 * _kl_budget(round)) * belief.sd


def bernoulli_kl_ucb(belief: IndependentGaussian, round: Round) -> Floats:
    return _bernoulli_upper_bounds(belief.mean, belief.pulls, _kl_budget(round))


def imed(belief: IndependentGaussian, round: Round) -> Floats:
    m, best = belief.mean, belief.mean.max(axis=0)
    evidence = np.where(m < best, ((best - m) / belief.sd) ** 2 / 2, 0.0)
    return np.asarray(-(evidence + np.log(belief.pulls)))


def bernoulli_imed(belief: IndependentGaussian, round: Round) -> Floats:
    evidence = belief.pulls * bernoulli_kl(belief.mean, belief.mean.max(axis=0))
    return np.asarray(-(evidence + np.log(belief.pulls)))


@dataclass(eq=False, kw_only=True)
class _ConfidenceAgent(SampleMeanAgent):
    """`noise_sd` overrides the noise, and makes a divergence the Gaussian one on any arms."""

    noise_sd: ArrayLike | None = None
    _by_family: ClassVar[dict[str, Rule]] = {}

    def _rule_for(self, problem: Problem) -> Rule:
        own = self._by_family.get(problem.family) if self.noise_sd is None else None
        return own or super()._rule_for(problem)


@dataclass(eq=False, kw_only=True)
class UCB(_ConfidenceAgent):
    """m + σε √(2 ln t / n)

    UCB1 of Auer, Cesa-Bianchi and Fischer (2002), scaled by the noise. `noise_sd=1` is theirs.
    """

    name, _rule = "ucb", ucb


@dataclass(eq=False, kw_only=True)
class BoltzmannGumbel(_ConfidenceAgent):
    """m + (σε/√n) × a Gumbel draw

    Cesa-Bianchi, Gentile, Lugosi and Neu (2017). `noise_sd` is their constant C.
    """

    name, _rule = "boltzmann-gumbel", boltzmann_gumbel


@dataclass(eq=False, kw_only=True)
class KLUCB(_ConfidenceAgent):
    """the largest q with n KL(m, q) ≤ ln t + 3 ln ln t

    Garivier and Cappé (2011). The ln ln t term counts once it is positive.
    """

    name, _rule, _by_family = "kl-ucb", kl_ucb, {"bernoulli": bernoulli_kl_ucb}


@dataclass(eq=False, kw_only=True)
class IMED(_ConfidenceAgent):
    """−(n KL(m, best m) + ln n)

    Honda and Takemura (2015).
    """

    name, _rule, _by_family = "imed", imed, {"bernoulli": bernoulli_imed}


@compiled
def _bernoulli_upper_bounds(means: Floats, pulls: Floats, budget: float) -> Floats:
    bounds = np.ones(means.shape)
    for arm in range(len(means)):
        for e in range(means.shape[1]):
            m, allowed = means[arm, e], budget / pulls[arm, e]
            if pulls[arm, e] == 0 or m >= 1:
                continue
            if m == 0 or allowed == 0:
                bounds[arm, e] = m - math.expm1(-allowed)
                continue
            # KL is convex in y = −ln(1 − q), so Newton's method descends from a start above.
            target = allowed - m * math.log(m) - (1 - m) * math.log1p(-m)
            y = target / (1 - m)
            for _ in range(60):
                q = -math.expm1(-y)
                step = ((1 - m) * y - m * math.log(q) - target) / (1 - m / q)
                y -= step
                if step < 1e-7 * y:
                    break
            bounds[arm, e] = -math.expm1(-y)
    return bounds
