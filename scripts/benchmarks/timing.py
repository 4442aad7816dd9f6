"""What the benchmarks share: timing in turns, stepping an environment, and an earlier commit."""

import contextlib
import os
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "542990c"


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


@contextlib.contextmanager
def now_and_at(commit: str) -> Iterator[list[dict[str, str]]]:
    """Environment variables that make a process import this checkout, and that commit."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        paths = [(tree, tree / "agents", ROOT / "scripts") for tree in (ROOT, Path(folder))]
        yield [os.environ | {"PYTHONPATH": os.pathsep.join(map(str, own))} for own in paths]
