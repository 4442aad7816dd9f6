"""`lin-ucb` beside MABWiser's LinUCB, and the regrets of the docs' games with contexts or drift."""

import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.timing import best_times
from gp_bandit_agents import compare, make_agent, train

GAME, ARMS, DIM, HORIZON = "ContextualBandit-v0", 5, 5, 200
GAMES: list[tuple[str, dict[str, Any]]] = [
    ("LinearBandit-v0", {}),
    ("LinearBandit-v0", {"features": "round"}),
    (GAME, {}),
    ("GaussianBandit-v0", {"horizon": 500, "drift": 0.01}),
]


def mabwiser_episode(seed: int, alpha: float = 1.0, check: bool = False) -> int:
    """Its online loop. With `check`, the rounds in which `lin-ucb` scores its choice highest."""
    from mabwiser.mab import MAB, LearningPolicy

    env, ours, agreed = gym.make(GAME, observation="last"), make_agent("lin-ucb", alpha=alpha), 0
    peer = MAB(list(range(ARMS)), LearningPolicy.LinUCB(alpha=alpha, l2_lambda=1.0))
    peer.fit([0], [0.0], np.zeros((1, DIM)))  # it must have data, and these teach nothing
    observation, _ = env.reset(seed=seed)
    ours.reset(env.unwrapped.problem, seed=0)  # type: ignore[attr-defined]
    for _ in range(HORIZON):
        context = observation[None, :DIM].astype(float)
        arm = peer.predict(context)
        if check:
            ours.act(observation)
            agreed += ours.scores()[arm] > ours.scores().max() - 1e-9
        observation, reward, *_ = env.step(arm)
        peer.partial_fit([arm], [reward], context)
        if check:
            ours.update(arm, reward)
    return agreed


def speed() -> None:
    agreed = sum(mabwiser_episode(seed, alpha, True) for seed in range(5) for alpha in (0.3, 1.0))
    print(f"lin-ucb agrees with {agreed:,} of MABWiser's {10 * HORIZON:,} choices.")
    own, peer = best_times(
        lambda: compare(GAME, ["lin-ucb"], episodes=2000), lambda: mabwiser_episode(0), rounds=5
    )
    print(
        f"Decisions a second: lin-ucb {2000 * HORIZON / own:,.0f}, MABWiser {HORIZON / peer:,.0f}, "
        f"a ratio of {2000 * peer / own:,.0f}."
    )


def regrets() -> None:
    agents = ["auto", "lin-ucb", "okg", "orkg", "bayes-ucb", "thompson", "greedy"]
    for env_id, game in GAMES:
        print(compare(env_id, agents, episodes=4000, env_kwargs=game), flush=True)


def training() -> None:
    started = time.perf_counter()
    policies = [train("LinearBandit-v0", seed=seed, eval_episodes=0) for seed in (0, 2, 3)]
    print(f"Training took {(time.perf_counter() - started) / 3:.0f} s for each seed.")
    results = compare("LinearBandit-v0", {"thompson": "thompson", "ppo": policies}, episodes=4000)
    print(results, "By seed:", results.by_seed()["ppo"].mean(axis=1).round(1), sep="\n")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "regrets", "training"]:
        {"speed": speed, "regrets": regrets, "training": training}[part]()
