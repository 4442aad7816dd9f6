"""The outcome of consecutive episodes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.goals import ALL_MEASURES
from gp_bandit_envs.text.dialogue import Message

BUILT_IN = (*ALL_MEASURES, "suffix_failure", "least_share", "invalid")


class Played(NamedTuple):
    """What is kept of an episode that an agent played by itself."""

    actions: Actions
    transcript: list[Message]


@dataclasses.dataclass(frozen=True)
class Block:
    """`measures` has a value for each episode under each name, and `played` goes by episode.

    The regret curve is kept only as its mean and its sum of squared deviations at each checkpoint,
    so that its memory does not grow with episodes × steps.
    """

    first: int
    measures: dict[str, Floats]
    curve_mean: Floats
    curve_squares: Floats
    played: dict[int, Played] = dataclasses.field(default_factory=dict)

    @property
    def count(self) -> int:
        return len(self.measures["regret"])

    def measure(self, name: str) -> Floats:
        """NaN where it was not measured."""
        return self.measures[name] if name in self.measures else np.full(self.count, np.nan)

    @classmethod
    def join(cls, blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        counts = np.array([[block.count] for block in blocks])
        means = np.array([block.curve_mean for block in blocks])
        mean = (counts * means).sum(axis=0) / counts.sum()
        within = np.sum([block.curve_squares for block in blocks], axis=0)
        between = (counts * (means - mean) ** 2).sum(axis=0)
        names = dict.fromkeys(name for block in blocks for name in block.measures)
        measures = {x: np.concatenate([block.measure(x) for block in blocks]) for x in names}
        played = {number: own for block in blocks for number, own in block.played.items()}
        return cls(blocks[0].first, measures, mean, within + between, played)
