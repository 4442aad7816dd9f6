"""Decisions and steps per second on one core, each as a ratio to a peer in the same run."""

import contextlib
import functools
import io
import timeit
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import scipy.special

from gp_bandit_agents import compare, make_agent


def seconds(function: Callable[[], object], repeat: int = 5) -> float:
    """The fastest of several runs, after one that compiles."""
    function()
    return min(timeit.repeat(function, number=1, repeat=repeat))


def smpybandits_loop(episodes: int) -> None:
    vars(scipy.special).setdefault("btdtri", scipy.special.betaincinv)  # gone since SciPy 1.14
    with contextlib.redirect_stdout(io.StringIO()):
        from SMPyBandits.Policies import UCB
    rng = np.random.default_rng(0)
    for _ in range(episodes):
        means, policy = rng.normal(size=10), UCB(10)
        policy.startGame()
        for _ in range(100):
            arm = policy.choice()
            policy.getReward(arm, rng.normal(means[arm]))


def decisions() -> None:
    peer = 20_000 / seconds(lambda: smpybandits_loop(200))
    print(f"SMPyBandits' UCB loop: {peer:,.0f} decisions/s")
    for name in ("ucb", "okg", "orkg", "thompson", "kg", "gittins", "ppo"):
        episodes = 4000 if name == "ppo" else 40_000
        run = functools.partial(compare, "GaussianBandit-v0", [name], episodes=episodes)
        rate = episodes * 100 / seconds(run)
        print(f"  {name}: {rate / 1e6:.1f} million/s, {rate / peer:.0f} times the peer")


def step_time(env: Any, action: Any, steps: int) -> float:
    """Seconds per step, with resets included."""
    single = not isinstance(env, gym.vector.VectorEnv)

    def run() -> None:
        env.reset(seed=0)
        for _ in range(steps):
            if env.step(action)[2] is True and single:
                env.reset()

    return seconds(run) / steps


def steps() -> None:
    actions: dict[str, Any] = {
        "CartPole-v1": 1,
        "GaussianBandit-v0": 1,
        "BernoulliBandit-v0": 1,
        "GPMaxBandit-v0": np.array([0.3]),
    }
    times = {
        env_id: (
            step_time(gym.make(env_id), action, 10_000),
            step_time(gym.make_vec(env_id, 1024), np.array([action] * 1024), 1111),
        )
        for env_id, action in actions.items()
    }
    peer = times["CartPole-v1"]
    for env_id, (single, vector) in times.items():
        print(
            f"{env_id}: a step takes {single * 1e6:.1f} µs ({single / peer[0]:.2f} of CartPole's), "
            f"and {vector * 1e6:.0f} µs for 1,024 ({vector / peer[1]:.2f})"
        )


def correlated() -> None:
    rng, size = np.random.default_rng(0), 1000
    table, x = rng.normal(size=(size, size)), np.linspace(0, 1, size)
    peer = seconds(lambda: np.argsort(table))
    print(f"numpy.argsort of 1,000 × 1,000: {peer * 1e3:.1f} ms")
    priors = {"random": table @ table.T / size, "smooth": np.exp(-50 * (x[:, None] - x) ** 2)}
    for name, cov in priors.items():
        env: Any = gym.make("GaussianBandit-v0", n_arms=size, prior_cov=cov)
        agent = make_agent("kg")
        env.reset(seed=0)
        agent.reset(env.unwrapped.problem, seed=0)

        def one_round(agent: Any = agent, env: Any = env) -> None:
            action = agent.act(None)
            agent.update(action, env.unwrapped.means[action] + rng.normal())

        one_round()
        taken = timeit.timeit(one_round, number=20) / 20
        print(
            f"  kg, {name} covariance: {taken * 1e3:.1f} ms to act and update, {taken / peer:.2f}"
        )


if __name__ == "__main__":
    decisions()
    steps()
    correlated()
