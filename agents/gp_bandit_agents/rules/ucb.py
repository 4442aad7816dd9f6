"""Rules built on the sample mean m and its standard error σε/√n."""

import math
from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.rule_agent import ConfidenceAgent
from gp_bandit_envs.arrays import Floats, Keys
from gp_bandit_envs.beliefs import IndependentGaussian
from gp_bandit_envs.bounds.published import bernoulli_kl
from gp_bandit_envs.core.problem import BernoulliProblem
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import uniforms


def gumbels(keys: Keys, n_actions: int) -> Floats:
    """Standard Gumbel draws, as (actions, episodes)."""
    return -np.log(-np.log(uniforms(keys, n_actions).T.copy()))


@dataclass(eq=False, kw_only=True)
class UCB(ConfidenceAgent):
    """m + σε √(2 ln t / n)

    UCB1 of Auer, Cesa-Bianchi and Fischer (2002), scaled by the noise. `noise_sd=1` is theirs.
    """

    name = "ucb"

    def _index(self, belief: IndependentGaussian) -> Floats:
        return belief.mean + math.sqrt(2 * self._log_t) * belief.sd


@dataclass(eq=False, kw_only=True)
class BoltzmannGumbel(ConfidenceAgent):
    """m + (σε/√n) × a Gumbel draw

    Cesa-Bianchi, Gentile, Lugosi and Neu (2017). `noise_sd` is their constant C.
    """

    name = "boltzmann-gumbel"

    def _index(self, belief: IndependentGaussian) -> Floats:
        return belief.mean + belief.sd * gumbels(self._round_keys, len(belief.mean))


@dataclass(eq=False, kw_only=True)
class _DivergenceAgent(ConfidenceAgent):
    """KL is that of the reward family. Stating `noise_sd` makes it the Gaussian one anywhere."""

    @property
    def _bernoulli(self) -> bool:
        return isinstance(self._problem, BernoulliProblem) and self.noise_sd is None


@dataclass(eq=False, kw_only=True)
class KLUCB(_DivergenceAgent):
    """the largest q with n KL(m, q) ≤ ln t + 3 ln ln t

    Garivier and Cappé (2011). The ln ln t term counts once it is positive.
    """

    name = "kl-ucb"

    def _index(self, belief: IndependentGaussian) -> Floats:
        budget = self._log_t + 3 * math.log(max(self._log_t, 1))
        if self._bernoulli:
            return _bernoulli_upper_bounds(belief.mean, belief.pulls, budget)
        return belief.mean + math.sqrt(2 * budget) * belief.sd


@dataclass(eq=False, kw_only=True)
class IMED(_DivergenceAgent):
    """−(n KL(m, best m) + ln n)

    Honda and Takemura (2015).
    """

    name = "imed"

    def _index(self, belief: IndependentGaussian) -> Floats:
        m, best = belief.mean, belief.mean.max(axis=0)
        if self._bernoulli:
            evidence = belief.pulls * bernoulli_kl(m, best)
        else:
            evidence = np.where(m < best, ((best - m) / belief.sd) ** 2 / 2, 0.0)
        return np.asarray(-(evidence + np.log(belief.pulls)))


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
