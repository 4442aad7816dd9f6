"""Online regularized knowledge gradient: Algorithm 1 of Lee and Powell (2022)."""

import math
from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.agent import GAUSSIAN_AND_GP
from gp_bandit_agents.core.rule_agent import PosteriorAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.beliefs import NormalBelief


@dataclass(eq=False, kw_only=True)
class ORKG(PosteriorAgent[NormalBelief]):
    """μ + ρ σ max(κ_R, ν/σ)

    The floor `kappa_r` keeps a bonus on every uncertain arm, so that it cannot lock on a wrong
    one as online KG can. The regret bound holds with probability 1 − `delta`.
    """

    kappa_r: float = 0.01
    delta: float = 0.01
    name = "orkg"
    _problems = GAUSSIAN_AND_GP
    _needs_joint_prior = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("kappa_r", self.kappa_r, 0, strict=True)
        checks.number("delta", self.delta, 0, 1, strict=True)

    def _index(self, belief: NormalBelief) -> Floats:
        mu, sigma, nu = belief.mean, belief.uncertain_sd(), belief.knowledge_gradient()
        n_arms = len(mu)

        min_kappa = np.fmin.reduce(nu / sigma)  # κ = ν/σ; fmin passes over a known arm's 0/0
        pi_t = 6 / (math.pi * (self._t + 1)) ** 2
        width = math.sqrt(2 * math.log(2 * n_arms / (self.delta * pi_t)))
        rho = width / np.fmax(self.kappa_r, min_kappa)

        # In place, because new arrays would cost more than this arithmetic.
        score: Floats = np.maximum(self.kappa_r * sigma, nu, out=nu)  # ν_R = σ max(κ_R, κ)
        score *= rho
        score += mu
        return score
