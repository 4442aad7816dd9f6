"""Which alternative a rule measures next, and how a batch is split."""

import math

import numpy as np

from gp_bandit_agents.core.player import Round
from gp_bandit_agents.experiments.posterior import Posterior
from gp_bandit_agents.rules.gittins import gittins
from gp_bandit_agents.rules.okg import okg_star, online_score
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.numerics.streams import Draws, Role, episode_keys

RULES = ("kg", "okg", "okg-star", "gittins", "thompson")
MOST_IN_A_SPLIT = 300
_PARTS = 100  # in which a rule gives out a batch


def scores(rule: str, posterior: Posterior, remaining: int) -> Floats:
    """For any rule but Thompson's, with the next measurement among those `remaining`."""
    if rule == "kg":
        if posterior.beta is not None and posterior.log_kg.max() == -math.inf:
            # No one trial can change the lead. Under a normal belief, one still comes nearest.
            return restore_ties(posterior.marginals().log_knowledge_gradient()[:, 0], 1.0)
        return restore_ties(posterior.log_kg, 1.0)
    keys = np.zeros(1, np.uint64)
    round = Round(0, remaining - 1, remaining, 0, Draws(keys), keys)
    with np.errstate(divide="ignore", invalid="ignore"):  # as in an agent, at known alternatives
        if rule == "okg":
            found = online_score(posterior.mean, np.exp(posterior.log_kg), round.left)
        elif rule == "okg-star":
            found = okg_star(posterior.marginals(), round, weight=1.0)[:, 0]
        else:
            belief = posterior.beta or posterior.marginals()
            found = gittins(belief, round, width=1.0, discount=1.0)[:, 0]
    return restore_ties(found, float(posterior.sd.max()))


def drawn_by_chance(chances: Floats, order: Ints, measured: int) -> int:
    """Thompson sampling plays each alternative with its chance of being best.

    The draw goes by the number measured, so that it is the same for one table and new for the next.
    """
    uniform = Draws(episode_keys(0, np.array([measured]), Role.AGENT)).uniform(1).item()
    totals = np.cumsum(chances[order])
    return int(order[np.searchsorted(totals, uniform * totals[-1])])


def split_by_rule(rule: str, posterior: Posterior, remaining: int, batch: int, order: Ints) -> Ints:
    """The rule's choices, if each returned its mean. What they teach pays only after the batch."""
    counts = np.zeros(len(order), np.int64)
    for part in np.diff(np.linspace(0, batch, min(batch, _PARTS) + 1).round().astype(np.int64)):
        now = posterior.pretending(counts.astype(np.float64)) if counts.any() else posterior
        counts[order[scores(rule, now, max(remaining - batch, 0) + 1)[order].argmax()]] += part
    return counts


def split_to_choose(posterior: Posterior, chances: Floats, batch: int, order: Ints) -> Ints:
    """The split that most raises the value of the final choice.

    That is taken as Σ s f(−gap/s) over the leader's rivals, where s is the sd of the change
    that the batch makes to a gap. Each share grows by its slope, until the slopes are level.
    """
    rows = order[np.argsort(-chances[order].round(9), kind="stable")][:MOST_IN_A_SPLIT]
    mean, noise = posterior.mean[rows], posterior.noise[rows]
    cov = (
        np.diag(posterior.sd[rows] ** 2)
        if posterior.cov is None
        else posterior.cov[np.ix_(rows, rows)]
    )
    leader, shares = int(mean.argmax()), np.zeros(len(order))
    with_gaps = (cov[leader] - cov).T  # of each alternative with each gap
    own = np.full(len(rows), 1 / len(rows))
    if not noise.all():  # one exact measurement says all, so they go to as many as possible
        own = (
            np.isin(
                np.arange(len(rows)), np.argsort(-posterior.log_kg[rows], kind="stable")[:batch]
            )
            * 1.0
        )
    for _ in range(300 if noise.all() and with_gaps.any() else 0):
        gains = np.linalg.solve(cov + np.diag(noise**2 / (batch * own)), with_gaps)
        s = np.sqrt((gains * with_gaps).sum(axis=0).clip(1e-200))
        logs = np.where(s > 1e-99, -(((mean[leader] - mean) / s) ** 2) / 2 - np.log(s), -1e300)
        slopes = (gains * (noise / own)[:, None]) ** 2 @ np.exp(logs - logs.max())
        own = np.maximum(own * (slopes / (own @ slopes or 1.0)) ** 0.25, 1e-12)
        own /= own.sum()
    shares[rows] = own
    return in_whole_numbers(shares, batch, order)


def in_whole_numbers(shares: Floats, batch: int, order: Ints) -> Ints:
    """By the largest remainders."""
    exact = shares / shares.sum() * batch
    counts: Ints = np.floor(exact).astype(np.int64)
    by_remainder = order[np.argsort((counts - exact)[order].round(6), kind="stable")]
    counts[by_remainder[: batch - counts.sum()]] += 1
    return counts
