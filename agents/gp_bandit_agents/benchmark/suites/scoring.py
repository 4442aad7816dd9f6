"""The score: 100 × the geometric mean over tasks of the reference's regret ÷ the agent's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gp_bandit_agents.benchmark.show.intervals import half_width
from gp_bandit_envs.arrays import Floats


class Pair(NamedTuple):
    """The regrets of an agent and the reference in one task, as (seeds, episodes)."""

    own: Floats
    reference: Floats

    @classmethod
    def of(cls, own: Floats, reference: Floats) -> "Pair":
        shared = min(own.shape[1], reference.shape[1])
        return cls(own[:, :shared], reference[:, :shared])

    @property
    def has_ratio(self) -> bool:
        return bool(self.own.mean() > 0 and self.reference.mean() > 0)

    def capped(self, cap: tuple[float, float] | None) -> "Pair":
        """Each seed's regrets, scaled if need be so that its ratio lies within the cap.

        They keep their noise, since the true ratio may lie inside.
        """
        if cap is None or (reference := self.reference.mean()) <= 0:
            return self
        means = self.own.mean(axis=1, keepdims=True)
        counted = means.clip(reference / cap[1], reference / cap[0])
        if (counted == means).all():
            return self
        shapes = np.where(means > 0, self.own, self.reference)
        return Pair(shapes * counted / shapes.mean(axis=1, keepdims=True), self.reference)

    def ratios(self, parts: int) -> Floats:
        """The reference's regret ÷ each seed's, in each of so many parts of the episodes.

        A part's logarithm is taken to first order, and all are scaled to average to the whole's.
        """
        if np.array_equal(*self):
            return np.ones(len(self.own) * parts)
        own, reference = (
            np.column_stack([part.mean(axis=1) for part in np.array_split(regrets, parts, axis=1)])
            for regrets in self
        )
        moves = np.exp(reference / reference.mean() - own / own.mean(axis=1, keepdims=True))
        wholes = self.reference.mean() / self.own.mean(axis=1, keepdims=True)
        return np.asarray(wholes * moves / moves.mean(axis=1, keepdims=True)).ravel()


class Score(NamedTuple):
    score: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan


def score(pairs: Sequence[Pair]) -> Score:
    """With a 95% interval by the delta method, which makes the log score a mean of episodes.

    Tasks share a seed, so episode i is one draw across all of them. So is training seed k.
    """
    differing = [pair for pair in pairs if not np.array_equal(*pair)]
    if not all(pair.has_ratio for pair in differing):
        return Score()
    counts = [pair.own.shape[1] for pair in pairs]
    log_score, by_seeds = 0.0, {1: np.zeros((1, max(counts)))}
    for own, reference in differing:
        for sign, regrets in ((1, reference), (-1, own)):
            (seeds, episodes), weight = regrets.shape, sign / len(pairs)
            log_score += weight * math.log(regrets.mean())
            table = by_seeds.setdefault(seeds, np.zeros((seeds, max(counts))))
            table[:, :episodes] += weight * (regrets / regrets.mean() - 1) * max(counts) / episodes
    half = half_width(list(by_seeds.values())) if min(counts) > 1 else math.nan
    return Score(*(100 * math.exp(log_score + shift) for shift in (0, -half, half)))
