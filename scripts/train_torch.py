"""Train one policy on a distribution of bandits with PPO in plain torch, and compare it with ORKG.

Usage: python scripts/train_torch.py [updates] [episodes to score]
"""

import sys
from typing import Any

import gymnasium as gym
import torch
from gymnasium.vector import AutoresetMode
from scipy.stats import loguniform, randint, t
from torch import Tensor, nn
from torch.distributions import Categorical

from gp_bandit_agents import PolicyAgent, Results, compare

ENV_ID, SLOTS, STEPS, GAE = "GaussianBandit-v0", 256, 40, 0.8
TASKS = {"n_arms": randint(2, 16), "horizon": randint(10, 101), "noise_sd": loguniform(0.3, 3)}
TESTS: dict[str, dict[str, Any]] = {
    "in the distribution": {"vary": TASKS},
    "a larger game": {"n_arms": 50, "horizon": 300},
    "a wrong prior": {"truth": {"means": t(3, scale=2)}},
}


class Agent(nn.Module):
    """Scores each arm's row with one small network, so it plays any number of arms."""

    def __init__(self) -> None:
        super().__init__()
        self.actor = nn.Sequential(
            nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 1)
        )
        self.embed = nn.Sequential(nn.Linear(7, 32), nn.ReLU())
        self.critic = nn.Sequential(
            nn.Linear(65, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, observations: Tensor) -> tuple[Categorical, Tensor]:
        rows = observations.reshape(len(observations), -1, 7)
        is_real, rounds_left = rows[..., 4:5], rows[..., 0, 5].exp()
        logits = (5 * self.actor(rows)).masked_fill(is_real == 0, -1e9)
        each, count = self.embed(rows) * is_real, is_real.sum(-2)
        pooled = torch.cat([each.sum(-2) / count, each.amax(-2), count.log()], -1)
        return Categorical(logits=logits[..., 0]), self.critic(pooled)[..., 0] * rounds_left.sqrt()

    @torch.no_grad()
    def act(self, observations: Any) -> Any:
        rows = torch.from_numpy(observations).reshape(len(observations), -1, 7)
        return self.actor(rows)[..., 0].masked_fill(rows[..., 4] == 0, -1e9).argmax(-1)


@torch.no_grad()
def collect(agent: Agent, envs: Any, seen: Tensor) -> tuple[list[Tensor], Tensor]:
    """Every step is a real one, because a slot that ends has already begun its next episode."""
    steps = []
    for _ in range(STEPS):
        policy, value = agent(seen)
        action = policy.sample()
        after, reward, ended, _, _ = envs.step(action.numpy())
        paid, goes_on = torch.from_numpy(reward).float(), torch.from_numpy(~ended)
        steps.append((seen, action, policy.log_prob(action), value, paid, goes_on))
        seen = torch.from_numpy(after)
    states, actions, chances, values, paid, goes_on = map(torch.stack, zip(*steps, strict=True))
    targets, ahead = torch.empty_like(values), agent(seen)[1]
    for i in reversed(range(STEPS)):
        targets[i] = paid[i] + goes_on[i] * ahead
        ahead = GAE * targets[i] + (1 - GAE) * values[i]
    return [x.flatten(0, 1) for x in (states, actions, chances, targets - values, targets)], seen


def train(updates: int) -> Agent:
    torch.manual_seed(0)
    envs = gym.make_vec(
        ENV_ID, SLOTS, autoreset_mode=AutoresetMode.SAME_STEP,
        vary=TASKS, observation="relative", reward="expected-regret",
    )  # fmt: skip
    agent, seen = Agent(), torch.from_numpy(envs.reset(seed=0)[0])
    optimiser = torch.optim.Adam(agent.parameters())
    for update in range(updates):
        fading = 1 - update / updates
        optimiser.param_groups[0]["lr"] = 3e-3 * fading
        batch, seen = collect(agent, envs, seen)
        for rows in [part for _ in range(2) for part in torch.randperm(SLOTS * STEPS).chunk(8)]:
            states, actions, chances, gains, targets = (x[rows] for x in batch)
            policy, values = agent(states)
            ratio, gains = (policy.log_prob(actions) - chances).exp(), gains / gains.std()
            surrogate = torch.minimum(ratio * gains, ratio.clamp(0.8, 1.2) * gains)
            loss = 0.1 * (values - targets) ** 2 - surrogate - 0.02 * fading * policy.entropy()
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()
    return agent


def main(updates: int = 200, episodes: int = 5000) -> dict[str, Results]:
    trained = PolicyAgent(train(updates).act, observation="relative")
    agents, found = {"orkg": "orkg", "okg": "okg", "gittins": "gittins", "trained": trained}, {}
    for name, game in TESTS.items():
        found[name] = compare(ENV_ID, agents, episodes=episodes, env_kwargs=game)
        print(name, found[name], sep="\n", end="\n\n")
    return found


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
