"""What repeated measurements say of the noise."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import chdtrc, chdtri, digamma, polygamma

from gp_bandit_agents.experiments.tally import Tally
from gp_bandit_envs.arrays import Floats

_LEAST_FREEDOM = 3  # with less, Student's t has no sd
_ROWS_PER_SQUARED_SKEW = 25  # Cochran's rule, for when a sample's own sd can be trusted


def contradiction(stated: float, squares: Floats, freedom: Floats) -> str | None:
    """Why a stated noise sd is set aside, if all groups of repeats or any one vary far more."""
    squares, freedom = (np.append(x[freedom > 0].sum(), x[freedom > 0]) for x in (squares, freedom))
    if not squares[0]:
        return None
    sds = np.sqrt(squares / freedom)
    chances = chdtrc(freedom, squares / stated**2) if stated**2 else np.zeros(len(sds))
    chances[1:] *= len(chances) - 1
    # A stated sd is rounded, and enough repeats would tell any rounding from the truth.
    for sd in sds[(chances < 1e-3) & (sds > 1.25 * stated)]:
        return (
            f"The stated noise sd of {stated:g} is not used, because repeats differ with an sd of "
            f"{sd:.3g}. The noise is learned from the results."
        )
    return None


def pooled_noise(data: Tally) -> float:
    if not data.squares.any() or not data.freedom.any():
        why = "no alternative is measured twice"
        if (data.counts > 1).any():
            why = (
                "all repeats agree exactly" if data.freedom.any() else "the blocks leave no repeats"
            )
        raise ValueError(
            f"The noise cannot be estimated, because {why}: "
            "pass --noise-sd (noise_sd= in Python), the sd of one measurement."
        )
    return math.sqrt(data.squares.sum() / data.freedom.sum())


def own_noises(data: Tally) -> tuple[Floats, Floats]:
    """Each alternative's noise sd, and the degrees of freedom of that estimate."""
    # Equal repeats come of rounding or of rare events, and do not show that there is no noise.
    own = np.where(data.squares > 0, data.freedom, 0.0)
    spare = own.sum() - own
    others = (data.squares.sum() - data.squares).clip(0) / np.where(spare > 0, spare, 1)

    def borrowing(wanted: Floats) -> tuple[Floats, Floats]:
        borrowed = np.clip(wanted, 0, spare)
        return (data.squares + borrowed * others) / (own + borrowed), own + borrowed

    least = np.maximum(_LEAST_FREEDOM - own, _shared_freedom(data.squares[own > 0], own[own > 0]))
    variances, freedom = borrowing(least)
    for_skew = borrowing(np.maximum(_ROWS_PER_SQUARED_SKEW * data.skew**2 - own, least))[0]
    # What is borrowed may raise an alternative's noise, and never lowers it.
    variances = np.max([variances, for_skew, data.squares / np.where(own > 0, own, 1)], axis=0)
    return np.sqrt(variances), np.maximum(freedom, 1)


def _shared_freedom(squares: Floats, freedom: Floats) -> float:
    """The least that the others are worth, given how alike many alternatives' noises prove.

    Without it, the best of thousands would be whichever had the least certain noise. It is the
    prior of Smyth's moderated t (2004), at the cautious end of a 95% interval.
    """
    if len(freedom) < 3:
        return 0.0
    logs = np.log(squares) - digamma(freedom / 2)
    spread = (len(logs) * logs.var() + 1) / chdtri(len(logs) - 1, 0.95)
    return math.floor(2 / max(spread - polygamma(1, freedom / 2).mean(), 0.02))
