"""Saying early how long a slow agent will take.

A progress bar cannot: it hears from a worker only when a block ends, and it takes every round to
cost the same, although a round of a GP rule costs more with each observation.
"""

import logging
import time

import numpy as np

from gp_bandit_envs.arrays import Floats

_PATIENCE = 20.0  # seconds into a batch; the progress bar follows one that is shorter
_WORTH_SAYING = 600.0
_WARM_UP = 3  # rounds, in which an agent compiles or loads what it needs only once
_LEAST_READINGS = 8


class Forecast:
    """Times the rounds of one batch, to foresee those of all the episodes."""

    def __init__(self, label: str, horizon: int, batch: int, episodes: int) -> None:
        self._label, self._horizon, self._batch, self._episodes = label, horizon, batch, episodes
        self._rounds, self._times = list[int](), list[float]()
        self._due, self._said = _PATIENCE, 0.0

    def reached(self, step: int) -> None:
        if step < _WARM_UP:
            return
        self._rounds.append(step)
        self._times.append(time.monotonic())
        elapsed = self._times[-1] - self._times[0]
        if elapsed < self._due or len(self._rounds) < _LEAST_READINGS:
            return
        self._due = 2 * elapsed
        whole = _whole_time(np.array(self._rounds) / self._horizon, np.array(self._times))
        total, said = whole * self._episodes / self._batch, self._said
        if max(total, said) >= _WORTH_SAYING and not said / 1.5 < total < said * 1.5:
            logging.getLogger(__name__).warning(
                f"{self._label} needs about {_in_words(total)} on one core for "
                f"{self._episodes:,} × {self._horizon:,} rounds, judging by its first {step:,}."
            )
            self._said = total


def _whole_time(shares: Floats, times: Floats) -> float:
    """The time from share 0 of the rounds to share 1, if the pace at x is a + bx + cx²."""
    from scipy.optimize import nnls

    lengths, powers = np.diff(shares), np.arange(3)
    weights, paces = np.sqrt(lengths), np.diff(times) / lengths
    design = (shares[1:] - lengths / 2)[:, None] ** powers * weights[:, None]
    level, level_misfit = nnls(design[:, :1], paces * weights)
    terms, misfit = nnls(design, paces * weights)
    # Growth is carried far ahead, so it must explain most of the changes of pace to be believed.
    return float(terms @ (1 / (powers + 1)) if misfit**2 < level_misfit**2 / 2 else level[0])


def _in_words(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    unit, length = next((u for u in units.items() if seconds >= 2 * u[1]), ("seconds", 1))
    return f"{float(f'{seconds / length:.2g}'):,.10g} {unit}"
