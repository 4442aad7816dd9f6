"""What `concurrency` gains for a slow text agent, and Optuna's TPE on the GP suite."""

import sys
import time
import zlib
from functools import partial

from benchmarks.timing import best_times
from gp_bandit_agents import SamplerAgent, TextAgent, compare, run_suite


def slow_reply(messages: list[dict[str, str]]) -> str:
    time.sleep(0.02)
    return str(zlib.crc32(messages[-1]["content"].encode()) % 11)  # 10 is no arm


def concurrency() -> None:
    run = partial(compare, "BernoulliBandit-v0", episodes=32, env_kwargs={"horizon": 25})
    runs = [partial(run, [TextAgent(slow_reply, concurrency=count)]) for count in (1, 16)]
    one, many = best_times(*runs, rounds=1)
    print(f"At 20 ms a call, concurrency=16 is {one / many:.1f} times as fast.")


def tpe() -> None:
    import optuna

    def study(problem: object, seed: int) -> optuna.Study:
        return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(run_suite("gp-v2", {"tpe": SamplerAgent(study)}, episodes=200))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["concurrency", "tpe"]:
        {"concurrency": concurrency, "tpe": tpe}[part]()
