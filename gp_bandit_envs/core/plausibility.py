"""Warnings for values that contradict the model which the agents are given."""

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import caveats
from gp_bandit_envs.arrays import Floats

# The named objectives reach eight standard deviations, and a draw from the prior hardly six.
_FAR = 10
_CHECKED_PER_STEP, _REMEMBERED_POINTS = 16, 1000


class ModelWarning(UserWarning):
    """The data contradict the model. Workers pass these on to the caller."""


def warn_if_far(what: str, values: ArrayLike, mean: ArrayLike, sd: ArrayLike, cure: str) -> None:
    """The text is the same each time, so Python shows it once."""
    spread = np.asarray(sd)
    if ((np.abs(np.subtract(values, mean)) > _FAR * spread) & (spread > 0)).any():
        caveats.warn(
            f"{what} more than {_FAR} prior standard deviations from the prior mean, which "
            f"misleads every rule that relies on the prior: {cure}.",
            ModelWarning,
            stacklevel=1,
        )


class NoiseWatch:
    """Notices when a user's objective gives one point two values."""

    def __init__(self, prior_sd: float) -> None:
        self._prior_sd = prior_sd
        self._seen: dict[bytes, float] = {}

    def check(self, points: Floats, values: Floats) -> None:
        for point, value in zip(points[:_CHECKED_PER_STEP], values.tolist(), strict=False):
            earlier = self._seen.get(point.tobytes(), value)
            if len(self._seen) < _REMEMBERED_POINTS:
                self._seen[point.tobytes()] = earlier
            float32_rounding = 1e-5 * (self._prior_sd + abs(value))
            if abs(value - earlier) > float32_rounding:
                caveats.warn(
                    "The function returned different values for the same point. Regret takes its "
                    "values as the truth, and so rewards luck: seed or average the function, and "
                    "let the game add the noise with noise_sd=.",
                    ModelWarning,
                    stacklevel=1,
                )
                return
