"""Large studies: peak memory, growth with size, two workers, Ctrl-C, and a million measurements."""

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

from gp_bandit_agents import compare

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
    one, two = (
        run(f"{STUDY} --episodes 2000000 --out {folder}/{n} --workers {n}")[0] for n in (1, 2)
    )
    print(f"Two million episodes: {one:.0f} s, and {two:.0f} s with two workers: {one / two:.2f}")


def growth(folder: Path) -> None:
    @functools.cache
    def seconds(episodes: int = 2000, horizon: int = 100, n_arms: int = 10) -> float:
        kwargs = {"horizon": horizon, "n_arms": n_arms}
        call = functools.partial(
            compare, "GaussianBandit-v0", ["orkg", "ucb"], episodes=episodes, env_kwargs=kwargs
        )
        return min(timeit.repeat(call, number=1, repeat=3))

    for name, low in (("episodes", 20_000), ("horizon", 100), ("horizon", 1000)):
        ratio = seconds(**{name: 10 * low}) / seconds(**{name: low})
        print(f"{name} from {low:,} to {10 * low:,}: {ratio:.1f} times the time")
    for low, episodes in ((10, 2000), (100, 1000), (1000, 100), (10_000, 20)):
        ratio = seconds(episodes, n_arms=10 * low) / seconds(episodes, n_arms=low)
        print(f"n_arms from {low:,} to {10 * low:,}: {ratio:.1f} times the time")


def interrupts(folder: Path) -> None:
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
    peer = timeit.timeit(lambda: pd.read_csv(path), number=1)
    taken = min(run(f"advise {path}")[0] for _ in range(2))
    print(f"advise on a million rows: {taken:.1f} s, {taken / peer:.0f} times pandas.read_csv")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (studies, workers, growth, interrupts, advice)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
