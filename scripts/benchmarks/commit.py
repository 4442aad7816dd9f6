"""Every built-in agent's time, and a step's, as a ratio to an earlier commit's in the same run."""

import functools
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from gp_bandit_agents import AGENT_NAMES, compare

ROOT = Path(__file__).resolve().parents[2]
GAMES = ("GaussianBandit-v0", "BernoulliBandit-v0", "SubsetBandit-v0", "GPMaxBandit-v0")
SECONDS, ROUNDS = 0.1, 15


def take_steps(env_id: str, slots: int, count: int) -> None:
    env: Any = gym.make_vec(env_id, slots) if slots > 1 else gym.make(env_id)
    action = np.zeros(env.action_space.shape, env.action_space.dtype)
    env.reset(seed=0)
    for _ in range(count):
        if env.step(action)[2] is True:
            env.reset()


def serve() -> None:
    """Time each case that arrives on standard input. NaN answers one that is refused."""
    for line in sys.stdin:
        env_id, what, count = line.split()
        run: Callable[[], object] = functools.partial(compare, env_id, [what], episodes=int(count))
        if what.startswith("step×"):
            run = functools.partial(take_steps, env_id, int(what[5:]), int(count))
        try:
            print(timeit.timeit(run, number=1), flush=True)
        except ValueError:
            print("nan", flush=True)


def server(tree: Path) -> Callable[[str, str, int], float]:
    process: Any = subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"PYTHONPATH": f"{tree}{os.pathsep}{tree / 'agents'}"},
    )

    def ask(env_id: str, what: str, count: int) -> float:
        print(env_id, what, count, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return ask


def against(commit: str, only: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        sides = [server(ROOT), server(Path(folder))]
        for env_id in GAMES:
            for what in only or (*AGENT_NAMES, "step×1", "step×1024"):
                count = 10
                if np.isnan([side(env_id, what, count) for side in sides]).any():
                    continue
                while sides[1](env_id, what, count) < SECONDS:
                    count *= 2
                times = [[side(env_id, what, count) for side in sides] for _ in range(ROUNDS)]
                now, then = np.min(times, axis=0)
                print(f"{env_id} {what}: {now / then:.2f} of {commit}'s time", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else against(
        (sys.argv[1:] or ["8989e24"])[0], sys.argv[2:]
    )
