"""`ei:fit=true` where the length scale is unknown, beside `ei` told a wrong one or the truth."""

import sys
import time

from scipy.stats import loguniform

from gp_bandit_agents import compare

GAME, SCALES = {"dim": 2, "horizon": 30}, {"lengthscale": loguniform(0.05, 0.5)}


def main(episodes: int = 400) -> None:
    hidden, started = GAME | {"lengthscale": 0.5, "truth": SCALES}, time.perf_counter()
    print(compare("GPMaxBandit-v0", ["ei", "ei:fit=true"], episodes=episodes, env_kwargs=hidden))
    print(f"{(time.perf_counter() - started) / episodes:.2f} s an episode")
    told = GAME | {"vary": SCALES}
    print(compare("GPMaxBandit-v0", ["ei"], episodes=10 * episodes, env_kwargs=told))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
