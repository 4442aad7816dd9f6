"""Measures of how an agent fails on arms, after Krishnamurthy and others (2024)."""

import math

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.goals import Goal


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
        means, pulls = own.means[rows].T.copy(), own.pulls[rows].T.copy()  # long rows are faster
        best = (pulls * (means == own.optimum[rows])).sum(axis=0)
        least = np.where(means > -math.inf, pulls, math.inf).min(axis=0)  # of all but spare arms
        return self._best_plays[rows] if own.changes else best, least

    def measures(self, end: int) -> dict[str, Floats]:
        if self._episodes.means is None:
            return {}
        best, least = self._counts(rows := self._endings[end])
        return {"suffix_failure": 1.0 * (best == self._at_half[rows]), "least_share": least / end}
