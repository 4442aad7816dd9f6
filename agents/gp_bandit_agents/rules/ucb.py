"""Rules built on the sample mean m and its standard error σε/√n.

`noise_sd` overrides the noise, and makes a divergence the Gaussian one on any arms.
"""

import math
from typing import Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import SampleMeanOptions
from gp_bandit_agents.core.index_agent import SampleMeanAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arms.sample_means import SampleMeans
from gp_bandit_envs.arrays import Floats


def ucb(belief: Belief, round: Round) -> Floats:
    return belief.mean + math.sqrt(2 * math.log(max(round.seen, 1))) * belief.sd


def boltzmann_gumbel(belief: Belief, round: Round) -> Floats:
    return belief.mean + belief.sd * round.gumbels(len(belief.mean))


def kl_ucb(belief: SampleMeans, round: Round, *, c: float) -> Floats:
    log_t = math.log(max(round.seen, 1))
    return belief.kl_upper_bound(log_t + c * math.log(max(log_t, 1)))


def imed(belief: SampleMeans, round: Round) -> Floats:
    return np.asarray(-(belief.kl_from_best() + np.log(belief.pulls)))


class UCB(SampleMeanAgent):
    """m + σε √(2 ln t / n)

    UCB1 of Auer, Cesa-Bianchi and Fischer (2002), scaled by the noise. `noise_sd=1` is theirs.
    """

    name, rule = "ucb", staticmethod(ucb)


class BoltzmannGumbel(SampleMeanAgent):
    """m + (σε/√n) × a Gumbel draw

    Cesa-Bianchi, Gentile, Lugosi and Neu (2017). `noise_sd` is their constant C.
    """

    name, rule = "boltzmann-gumbel", staticmethod(boltzmann_gumbel)


class KLUCB(SampleMeanAgent):
    """the largest q with n KL(m, q) ≤ ln t + c ln ln t

    Garivier and Cappé (2011), whose proof needs c = 3, though `c=0` is usual in experiments. The
    ln ln t term counts once it is positive.
    """

    name, rule, needs = "kl-ucb", staticmethod(kl_ucb), ("kl_upper_bound",)

    def __init__(self, *, c: float = 3.0, **options: Unpack[SampleMeanOptions]) -> None:
        super().__init__(**options)
        checks.number("c", c, 0)
        self.c = c


class IMED(SampleMeanAgent):
    """−(n KL(m, best m) + ln n)

    Honda and Takemura (2015).
    """

    name, rule, needs = "imed", staticmethod(imed), ("kl_from_best", "pulls")
