"""Measures of how an agent fails on arms, after Krishnamurthy and others (2024)."""

import math

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.numerics.jit import compiled


class Failures:
    """Follows one batch, given the rows that end after each round. It needs arms."""

    def __init__(self, score: Goal, endings: dict[int, slice]) -> None:
        self._episodes, self._endings = score.episodes, endings
        self._best_plays, self._at_half = np.zeros((2, len(score.total_reward)))
        self._before_half = sorted(endings, reverse=True)

    def chose(self, t: int, actions: Actions) -> None:
        """After t rounds, and before the actions are played."""
        if (means := self._episodes.means) is None:
            return
        while self._before_half and self._before_half[-1] // 2 <= t:
            rows = self._endings[self._before_half.pop()]
            self._at_half[rows] = self._counts(rows)[0]
        if self._episodes.changes:
            self._best_plays += means[np.arange(len(means)), actions] == self._episodes.optimum

    def _counts(self, rows: slice) -> tuple[Floats, Floats]:
        """The plays of a best arm so far, and those of the least-played arm."""
        own = self._episodes
        assert own.means is not None
        assert own.pulls is not None
        best, least = _best_and_least(own.means[rows], own.optimum[rows], own.pulls[rows])
        return self._best_plays[rows] if own.changes else best, least

    def measures(self, end: int) -> dict[str, Floats]:
        if self._episodes.means is None:
            return {}
        best, least = self._counts(rows := self._endings[end])
        return {"suffix_failure": 1.0 * (best == self._at_half[rows]), "least_share": least / end}


@compiled
def _best_and_least(means: Floats, optimum: Floats, pulls: Ints) -> tuple[Floats, Floats]:
    best, least = np.empty(len(means)), np.empty(len(means))
    for e in range(len(means)):
        count, fewest = 0, 2**62
        for arm in range(means.shape[1]):
            count += pulls[e, arm] * (means[e, arm] == optimum[e])
            fewest = min(fewest, pulls[e, arm] + 2**61 * (means[e, arm] == -math.inf))  # a spare
        best[e], least[e] = count, fewest
    return best, least
