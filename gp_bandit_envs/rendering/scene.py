"""What one picture of an episode shows."""

from dataclasses import dataclass, field

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints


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
