"""Measures of how an agent fails on arms, after Krishnamurthy and others (2024)."""

import numpy as np

from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.numerics.jit import compiled_in_place


class Failures:
    """Follows one batch. A game without arms has no such measures."""

    def __init__(self, score: Goal) -> None:
        self._episodes, count = score.episodes, len(score.total_reward)
        self._ends = np.full(count, score.ends)
        self._found, self._from = np.zeros(count, np.bool_), int(self._ends.min()) // 2

    def chose(self, t: int, actions: Actions) -> None:
        """After t rounds, and before the actions are played."""
        if t >= self._from and (means := self._episodes.means) is not None:
            _note_best(t, self._ends, actions, means, self._episodes.optimum, self._found)

    def measures(self, rows: slice) -> dict[str, Floats]:
        means, pulls = self._episodes.means, self._episodes.pulls
        if means is None or pulls is None:
            return {}
        least = np.where(means[rows] > -np.inf, pulls[rows], np.inf).min(axis=1)
        return {"suffix_failure": 1.0 - self._found[rows], "least_share": least / self._ends[rows]}


@compiled_in_place
def _note_best(t: int, ends: Ints, arms: Ints, means: Floats, best: Floats, found: Bools) -> None:
    for e in range(len(arms)):
        if not found[e] and t >= ends[e] // 2:
            found[e] = means[e, arms[e]] == best[e]
