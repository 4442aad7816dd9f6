"""Large studies: peak memory, two workers, Ctrl-C, and a million measurements."""

import functools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from gp_bandit_agents import advise

COMMAND = [sys.executable, "-m", "gp_bandit_agents"]
STUDY = "compare GaussianBandit-v0 --agent orkg --agent okg --agent ucb"


def run(words: str) -> tuple[float, float]:
    """The seconds and peak megabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *words.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def studies(folder: Path) -> None:
    run(f"{STUDY} --episodes 2")
    one, memory = run(f"{STUDY} --episodes 1000000 --out {folder}/one")
    print(f"A million episodes of three agents, stored: {one:.0f} s, {memory:.0f} MB")
    taken, memory = run(f"{STUDY} --episodes 100 --set horizon=1000000")
    print(f"100 episodes of a million steps, three agents: {taken:.0f} s, {memory:.0f} MB")


def workers(folder: Path) -> None:
    """The machine's speed drifts, so the two settings take turns."""
    run(f"{STUDY} --episodes 2")
    for turn in range(3):
        one, two = (
            run(f"{STUDY} --episodes 1000000 --out {folder}/{turn}-{n} --workers {n}")[0]
            for n in (1, 2)
        )
        print(f"A million episodes: {one:.0f} s, {two:.0f} s on two workers: {one / two:.2f}")


def interrupts(folder: Path) -> None:
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rng, slowest, lines = random.Random(0), 0.0, 0
    for trial in range(12):
        words = f"{STUDY} --episodes 10000000 --workers {1 + trial % 2} --out {folder}/{trial}"
        with subprocess.Popen(
            [*COMMAND, *words.split()], stderr=subprocess.PIPE, start_new_session=True
        ) as process:
            time.sleep(rng.uniform(0.2, 5))
            start = time.perf_counter()
            os.killpg(process.pid, signal.SIGINT)
            # The pipe closes only once every child process has ended too.
            lines = max(lines, process.communicate()[1].count(b"\n"))
            slowest = max(slowest, time.perf_counter() - start)
    print(f"Ctrl-C at 12 random moments: at most {slowest:.2f} s and {lines} line(s) of output")


def advice(folder: Path) -> None:
    rng, path = np.random.default_rng(0), folder / "measurements.csv"
    names = [f"recipe {number}" for number in rng.integers(1000, size=1_000_000)]
    pd.DataFrame({"alternative": names, "value": rng.normal(size=len(names))}).to_csv(
        path, index=False
    )
    peer, taken = (
        min(timeit.repeat(functools.partial(read, path), number=1, repeat=5))
        for read in (pd.read_csv, advise)
    )
    command = min(run(f"advise {path}")[0] for _ in range(2))
    print(f"advise on a million rows: {taken:.2f} s, {taken / peer:.1f} times pandas.read_csv")
    print(f"The command, with Python's start-up and imports: {command:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (studies, workers, interrupts, advice)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
