"""What the benchmarks share: timing in turns, and stepping an environment."""

import timeit
from collections.abc import Callable
from typing import Any

import numpy as np


def best_times(*runs: Callable[[], object], rounds: int = 8) -> list[float]:
    """Each run's best time. They take turns, so that a slow spell of the machine hits them all."""
    times = [[timeit.timeit(run, number=1) for run in runs] for _ in range(rounds)]
    return list(np.min(times, axis=0))


def fastest(runs: dict[str, Callable[[], object]], rounds: int = 12) -> dict[str, float]:
    return dict(zip(runs, best_times(*runs.values(), rounds=rounds), strict=True))


def take_steps(env: Any, action: Any, count: int) -> None:
    """Resets are included, and no episode comes twice, since a GP game remembers recent peaks."""
    env.reset()
    for _ in range(count):
        if env.step(action)[2] is True:
            env.reset()
