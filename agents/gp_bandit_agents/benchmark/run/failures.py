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
            self._at_half[rows] = self._best_counts(rows)
        if self._episodes.changes:
            self._best_plays += means[np.arange(len(means)), actions] == self._episodes.optimum

    def _best_counts(self, rows: slice) -> Floats:
        """The plays of a best arm so far."""
        own = self._episodes
        if own.changes:
            return self._best_plays[rows]
        assert own.means is not None
        assert own.pulls is not None
        is_best = own.means[rows] == own.optimum[rows, None]
        return np.asarray(np.einsum("ea,ea->e", own.pulls[rows], is_best))

    def measures(self, end: int) -> dict[str, Floats]:
        own, rows = self._episodes, self._endings[end]
        if own.means is None or own.pulls is None:
            return {}
        real = np.where(own.means[rows] > -math.inf, own.pulls[rows], end)  # spare arms have none
        return {
            "suffix_failure": 1.0 * (self._best_counts(rows) == self._at_half[rows]),
            "least_share": real.T.copy().min(axis=0) / end,  # long rows are faster
        }
