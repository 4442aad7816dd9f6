"""Online regularized knowledge gradient: Algorithm 1 of Lee and Powell (2022)."""

import math
from typing import Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.kg import KnowledgeGradientAgent
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arrays import Bools, Floats


def orkg(belief: Belief, round: Round, *, kappa_r: float, delta: float) -> Floats:
    mu, sigma, nu = belief.mean, belief.uncertain_sd(), belief.knowledge_gradient()
    n_arms = len(mu) if round.spare is None else len(mu) - round.spare.sum(axis=0)

    kappa = nu / sigma  # κ, the standardised knowledge gradient
    nu_r = np.maximum(kappa_r * sigma, nu)  # ν_R = σ max(κ_R, κ), in a form that holds at σ = 0
    pi_t = 6 / (math.pi * (round.t + 1)) ** 2
    min_kappa_r = np.fmax(kappa_r, np.fmin.reduce(kappa))  # fmin passes over a known arm's 0/0
    rho = np.sqrt(2 * np.log(2 * n_arms / (delta * pi_t))) / min_kappa_r  # ρ

    scores: Floats = mu + rho * nu_r
    return scores


class ORKG(KnowledgeGradientAgent):
    """μ + ρ σ max(κ_R, ν/σ)

    The floor `kappa_r` keeps a bonus on every uncertain arm, so that it cannot lock on a wrong
    one as online KG can. The regret bound holds with probability 1 − `delta`.
    """

    name, rule = "orkg", staticmethod(orkg)

    def __init__(
        self, *, kappa_r: float = 0.01, delta: float = 0.01, **options: Unpack[BeliefOptions]
    ) -> None:
        super().__init__(**options)
        checks.number("kappa_r", kappa_r, 0, strict=True)
        checks.number("delta", delta, 0, 1, strict=True)
        self.kappa_r, self.delta = kappa_r, delta

    def needs_exact(self, belief: Belief, floors: Floats, ceilings: Floats) -> Bools:
        """ρ depends on the least κ, unless that is surely below κ_R."""
        sigma = belief.uncertain_sd()
        kappa = np.divide(ceilings, sigma, out=np.full(sigma.shape, math.inf), where=sigma > 0)
        least = kappa.min(axis=0)
        return np.asarray((least > self.kappa_r) & (floors <= np.nan_to_num(least) * sigma))
