"""What one picture of an episode shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Record


@dataclass(frozen=True)
class Scene:
    """A belief with its 95% band for each arm or point. `points` is None for arms."""

    title: str
    mean: Floats
    low: Floats
    high: Floats
    truth: Floats | None = None
    pulls: Ints | None = None
    points: Floats | None = None
    played: Floats = field(default_factory=lambda: np.empty((0, 0)))
    values: Floats = field(default_factory=lambda: np.empty(0))
    leader: int | None = None  # the play that looks best
    context: Floats | None = None  # one row for all arms, or one for each
    # In a table's own words: its column of values, and for each axis its name and labelled places.
    value_name: str | None = None
    axes: Sequence[tuple[str, Mapping[float, str]]] = ()
    lower_is_better: bool = False

    def context_of(self, row: int) -> str:
        assert self.context is not None
        more = self.context.shape[1] > 8
        return " ".join([*(f"{x:+.2f}" for x in self.context[row, :8]), *["..."] * more])

    @property
    def heading(self) -> str:
        has_one = self.context is not None and len(self.context) == 1
        return f"{self.title}\ncontext {self.context_of(0)}" if has_one else self.title

    def negated(self) -> "Scene":
        """With values as they were before their sign was changed to make higher better."""
        truth = None if self.truth is None else -self.truth
        bands: Record = {"mean": -self.mean, "low": -self.high, "high": -self.low}
        return replace(self, **bands, truth=truth, values=-self.values, lower_is_better=True)
