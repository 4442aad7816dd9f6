"""Decisions and steps per second on one core, each as a ratio to a peer in the same run."""

import contextlib
import functools
import io
import sys
import timeit
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import scipy.special
import torch

from benchmarks.timing import fastest, take_steps
from gp_bandit_agents import PolicyAgent, RuleAgent, compare, make_agent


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
    episodes = {"ucb": 40_000, "okg": 20_000, "orkg": 20_000, "thompson": 20_000}
    episodes |= {"kg": 20_000, "gittins": 20_000, "ppo": 5000}
    runs: dict[str, Callable[[], object]] = {
        name: functools.partial(compare, "GaussianBandit-v0", [name], episodes=count)
        for name, count in episodes.items()
    }
    times = fastest(runs | {"peer": lambda: smpybandits_loop(80)})
    peer = 8000 / times["peer"]
    print(f"SMPyBandits' UCB loop: {peer:,.0f} decisions/s")
    for name, count in episodes.items():
        rate = count * 100 / times[name]
        print(f"  {name}: {rate / 1e6:.1f} million/s, {rate / peer:.0f} times the peer")
    slower = times["ppo"] / episodes["ppo"] / (times["ucb"] / episodes["ucb"])
    print(f"ppo takes {slower:.1f} times ucb's time")


class SteppedGRU:
    """A GRU on the posterior, as a three-method agent. `policy` is its batched form."""

    def __init__(self) -> None:
        self.cell, self.head = torch.nn.GRUCell(21, 48), torch.nn.Linear(48, 10)

    def policy(self, observations: Any, hidden: Any, draws: Any = None) -> tuple[Any, Any]:
        with torch.no_grad():
            hidden = self.cell(torch.from_numpy(observations), hidden)
            return self.head(hidden).argmax(dim=1), hidden

    def reset(self, problem: Any, seed: int | None = None) -> None:
        self.hidden = None

    def act(self, observation: Any) -> Any:
        action, self.hidden = self.policy(observation[None], self.hidden)
        return action.item()

    def update(self, action: Any, value: float) -> None:
        pass


def own_agents() -> None:
    def run(agent: Any, episodes: int) -> Callable[[], object]:
        return functools.partial(compare, "GaussianBandit-v0", [agent], episodes=episodes)

    rule = RuleAgent(lambda belief, _: belief.mean + 2 * belief.sd)
    times = fastest({"rule": run(rule, 40_000), "ucb": run("ucb", 40_000)})
    print(f"A RuleAgent of one formula takes {times['rule'] / times['ucb']:.2f} of ucb's time")
    gru = SteppedGRU()
    batched = PolicyAgent(gru.policy, initial_state=lambda episodes: torch.zeros(episodes, 48))
    fast = fastest({"batched": run(batched, 10_000)}, rounds=3)["batched"]
    slow = fastest({"stepped": run(gru, 10_000)}, rounds=1)["stepped"]
    print(
        f"A GRU of 48 units plays 10,000 episodes in {fast:.2f} s as a PolicyAgent, and in "
        f"{slow:.0f} s with three methods: {slow / fast:.0f} times as fast"
    )


def steps() -> None:
    games: dict[str, tuple[str, dict[str, Any], Any]] = {
        "CartPole": ("CartPole-v1", {}, 1),
        "Gaussian": ("GaussianBandit-v0", {}, 1),
        "Bernoulli": ("BernoulliBandit-v0", {}, 1),
        "GP": ("GPMaxBandit-v0", {}, np.array([0.3])),
        "Linear": ("LinearBandit-v0", {}, 1),
        "Contextual": ("ContextualBandit-v0", {}, 1),
        "Drifting": ("GaussianBandit-v0", {"drift": 0.01}, 1),
    }
    runs: dict[str, Callable[[], object]] = {}
    for name, (env_id, kwargs, action) in games.items():
        env, envs = gym.make(env_id, **kwargs), gym.make_vec(env_id, 1024, **kwargs)
        runs[name] = functools.partial(take_steps, env, action, 1000)
        runs[f"{name}×1024"] = functools.partial(take_steps, envs, np.array([action] * 1024), 202)
    times = fastest(runs, rounds=25)
    for name in games:
        single, vector = times[name], times[f"{name}×1024"]
        print(
            f"{name}: a step takes {single / 1000 * 1e6:.1f} µs "
            f"({single / times['CartPole']:.2f} of CartPole's), and {vector / 202 * 1e6:.0f} µs "
            f"for 1,024 ({vector / times['CartPole×1024']:.2f})"
        )


def correlated() -> None:
    rng, size = np.random.default_rng(0), 1000
    table, x = rng.normal(size=(size, size)), np.linspace(0, 1, size)
    peer = fastest({"peer": lambda: np.argsort(table)})["peer"]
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
    parts = {part.__name__: part for part in (decisions, own_agents, steps, correlated)}
    for name in sys.argv[1:] or parts:
        parts[name]()
