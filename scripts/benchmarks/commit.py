"""Every built-in agent's time, and a step's, as a ratio to an earlier commit's in the same run.

Usage: commit [COMMIT [NAME ...]], where a name is a game, an agent, step×1 or step×1024.
"""

import functools
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.timing import RELEASE, now_and_at, take_steps
from gp_bandit_agents import AGENT_NAMES, compare

SCALES = {"lengthscale": "loguniform(0.05,0.5)"}
GAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "Gaussian": ("GaussianBandit-v0", {}),
    "Bernoulli": ("BernoulliBandit-v0", {}),
    "subsets": ("SubsetBandit-v0", {}),
    "GP": ("GPMaxBandit-v0", {}),
    "GP-2D": ("GPMaxBandit-v0", {"dim": 2, "lengthscale": 0.2, "horizon": 20}),
    "GP-scales": ("GPMaxBandit-v0", {"vary": SCALES}),
    "GP-2D-scales": ("GPMaxBandit-v0", {"dim": 2, "horizon": 20, "vary": SCALES}),
}
SECONDS, ROUNDS, FEWEST = 0.1, 9, 1000


def serve() -> None:
    """Time each case that arrives on standard input. NaN answers one that is refused."""
    for line in sys.stdin:
        game, what, count = line.split()
        env_id, kwargs = GAMES[game]
        run: Callable[[], object] = functools.partial(
            compare, env_id, [what], episodes=int(count), env_kwargs=kwargs
        )
        if what.startswith("step×"):
            slots = int(what[5:])
            env: Any = (
                gym.make_vec(env_id, slots, **kwargs) if slots > 1 else gym.make(env_id, **kwargs)
            )
            action = np.zeros(env.action_space.shape, env.action_space.dtype)
            run = functools.partial(take_steps, env, action, int(count))
        try:
            print(timeit.timeit(run, number=1), flush=True)
        except ValueError:
            print("nan", flush=True)


def server(variables: dict[str, str]) -> Callable[[str, str, int], float]:
    process: Any = subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env=variables,
    )

    def ask(game: str, what: str, count: int) -> float:
        print(game, what, count, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return ask


def against(commit: str, only: list[str]) -> None:
    with now_and_at(commit) as variables:
        sides = [server(own) for own in variables]
        agents = [name for name in only if name not in GAMES]
        for game in [name for name in only if name in GAMES] or GAMES:
            for what in agents or (*AGENT_NAMES, "step×1", "step×1024"):
                count = 20
                if np.isnan([side(game, what, count) for side in sides]).any():
                    continue
                # compare's default is 1,000 episodes, and fewer would hide what batches gain.
                while sides[1](game, what, count) < (SECONDS if count >= FEWEST else 40 * SECONDS):
                    count *= 2
                times = [[side(game, what, count) for side in sides] for _ in range(ROUNDS)]
                now, then = np.min(times, axis=0)
                print(f"{game} {what} ×{count}: {now / then:.2f} of {commit}'s time", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else against(
        (sys.argv[1:] or [RELEASE])[0], sys.argv[2:]
    )
