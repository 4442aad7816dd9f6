"""95% intervals for a mean over episodes, and over training seeds where there are several.

All seeds meet the same episodes, so a table of (seeds, episodes) is a crossed random-effects
design. The variance of its mean is that of the seeds' means, plus the part that the episodes give
to all seeds alike.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from gp_bandit_envs.arrays import Floats


def never_varies(values: Floats) -> bool:
    """Whether only rounding tells the episodes apart, so that they are no sample of anything."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def combined(of_episodes: Any, episodes: int, of_seeds: Sequence[tuple[Any, int]]) -> Any:
    """Half of an interval, from the variances of a mean that episodes and (variance, seeds) cause.

    Satterthwaite's rule would square the seeds' share of the variance. With three seeds it then
    covers as little as 91%, because that share is itself so uncertain.
    """
    if episodes < 2:
        return of_episodes * math.nan
    freedom: Any = episodes - 1
    seeds = sum(variance for variance, _ in of_seeds)
    if of_seeds:
        pooled = sum(variance**2 / (count - 1) for variance, count in of_seeds)
        with np.errstate(divide="ignore", invalid="ignore"):
            mixed = (seeds + of_episodes) / (pooled / seeds + of_episodes / freedom)
        freedom = np.where(seeds > 0, mixed, freedom)
    return stdtrit(freedom, 0.975) * np.sqrt(of_episodes + seeds)


def half_width(tables: Sequence[Floats]) -> float:
    """For the sum of the means of (seeds, episodes) tables that share their episodes."""
    episodes = tables[0].shape[1]
    if episodes < 2:
        return math.nan
    shared = np.sum([table.mean(axis=0) for table in tables], axis=0).var(ddof=1) / episodes
    of_seeds = []
    for table in (table for table in tables if len(table) > 1):
        seeds, means = len(table), table.mean(axis=1, keepdims=True)
        of_seeds.append((means.var(ddof=1) / seeds, seeds))
        # What is particular to a seed and an episode is already in the spread of those means.
        residuals = table - means - table.mean(axis=0) + means.mean()
        shared -= (residuals**2).sum() / ((seeds - 1) * (episodes - 1) * seeds * episodes)
    return float(combined(max(shared, 0.0), episodes, of_seeds))
