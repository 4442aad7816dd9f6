"""One-step rules that are a formula in a point's mean and sd, so they can search the whole cube."""

import math
from typing import ClassVar, Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.climbing import ClimbingAgent
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.mixture import weighted
from gp_bandit_envs.gp.function_belief import FunctionBelief
from gp_bandit_envs.numerics.normal import improvements, log_improvements


def ei(belief: FunctionBelief, round: Round) -> Floats:
    scores = log_ei_over(belief.incumbent, belief)
    # The only play of a game is worth its mean.
    return scores if round.seen else np.where(round.left == 0, belief.mean, scores)


def log_ei_over(level: Floats, belief: Belief) -> Floats:
    if (models := getattr(belief, "models", None)) is not None:
        weights, means, sds = models  # the tails matter, so one normal cannot stand in for them
        gains = improvements((means - level).ravel(), sds.ravel()).reshape(means.shape)
        return np.log(weighted(weights, gains))
    leads = belief.mean - level
    return log_improvements(leads.ravel(), belief.sd.ravel()).reshape(leads.shape)


def gp_ucb(belief: Belief, round: Round, *, beta: float | None, delta: float) -> Floats:
    if beta is None:
        n_points = len(getattr(belief, "watched", belief.mean))
        beta = 2 * math.log(n_points * ((round.t + 1) * math.pi) ** 2 / (6 * delta))
    return np.asarray(belief.mean + math.sqrt(beta) * belief.sd)


class EI(ClimbingAgent):
    """log E max(f(x) − best seen, 0), the expected improvement

    It is the optimal rule for the last round of this game. Before anything is seen, the highest
    prior mean stands in for the best value. With noise, the highest posterior mean of a played
    point does.
    """

    name, rule, score_unit = "ei", staticmethod(ei), 1.0
    needs: ClassVar[tuple[str, ...]] = ("incumbent",)


class GPUCB(ClimbingAgent):
    """μ + √β σ

    By default β is 2 ln(K t² π² / (6δ)) in round t over K points: Theorem 1 of Srinivas, Krause,
    Kakade and Seeger (2010). A fixed `beta=4`, which is μ + 2σ, does better in short games.
    """

    name, rule = "gp-ucb", staticmethod(gp_ucb)
    sizes = ("horizon",)

    def __init__(
        self, *, beta: float | None = None, delta: float = 0.1, **options: Unpack[BeliefOptions]
    ) -> None:
        super().__init__(**options)
        checks.number("delta", delta, 0, 1, strict=True)
        if beta is not None:
            checks.number("beta", beta, 0)
        self.beta, self.delta = beta, delta
