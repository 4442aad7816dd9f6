"""Saying early how long a slow agent will take.

A progress bar cannot: it hears from a worker only when a block ends, and it takes every round to
cost the same, although a round of a GP rule costs more with each observation.
"""

import logging
import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gp_bandit_envs.arrays import Floats

_PATIENCE = 20.0  # seconds into a batch; the progress bar follows one that is shorter
_WORTH_SAYING = 600.0
_LEAST_READINGS = 10


class Forecast:
    """Times the rounds of one batch, to foresee those of all the episodes."""

    def __init__(self, label: str, horizon: int, batch: int, episodes: int) -> None:
        self._label, self._horizon, self._batch, self._episodes = label, horizon, batch, episodes
        self._rounds, self._times = [0], [time.monotonic()]
        self._due, self._said = _PATIENCE, 0.0

    def reached(self, step: int) -> None:
        self._rounds.append(step)
        self._times.append(time.monotonic())
        elapsed = self._times[-1] - self._times[0]
        if elapsed < self._due or len(self._rounds) <= _LEAST_READINGS:
            return
        self._due = 2 * elapsed
        rest = _time_left(np.array(self._rounds, float), np.array(self._times), self._horizon)
        each = (elapsed + rest) / self._batch
        total = each * self._episodes
        if total >= _WORTH_SAYING and not self._said / 1.5 < total < self._said * 1.5:
            logging.getLogger(__name__).warning(
                f"{self._label} will take about {_in_words(total)} of one core: "
                f"{self._episodes:,} × {_in_words(each)} an episode, "
                f"judging by {step:,} of {self._horizon:,} rounds."
            )
            self._said = total


def _time_left(rounds: Floats, times: Floats, horizon: int) -> float:
    """Round t is taken to cost a + bt + ct², with no negative term."""
    from scipy.optimize import nnls

    lengths, powers = np.diff(rounds), np.arange(3)
    # Medians of five, as a round that compiled or met a busy machine says nothing of the others.
    costs, middles = (
        np.median(sliding_window_view(x, 5), axis=1)
        for x in (np.diff(times) / lengths, (rounds[1:] - lengths / 2) / horizon)
    )
    weights = np.sqrt(lengths[2:-2])
    terms = nnls(middles[:, None] ** powers * weights[:, None], costs * weights)[0]
    return float(horizon * terms @ ((1 - (rounds[-1] / horizon) ** (powers + 1)) / (powers + 1)))


def _in_words(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    unit, length = next((u for u in units.items() if seconds >= 2 * u[1]), ("seconds", 1))
    return f"{float(f'{seconds / length:.2g}'):,.10g} {unit}"
