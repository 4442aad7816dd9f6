"""PPO for the networks of `ppo-general`. The critic serves training only, and is not shipped."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from general.games import TRUE_INPUTS, View, games
from gp_bandit_agents.benchmark.run.runner import keep_freed_memory
from gp_bandit_agents.rl import general_network as network

MINIBATCHES, CLIP = 8, 0.2


class Recipe(NamedTuple):
    """The learning rate and the entropy bonus fall to 0."""

    updates: int
    epochs: int
    gae: float
    learning_rate: float
    entropy: float


class Steps(NamedTuple):
    inputs: Tensor
    facts: Tensor
    actions: Tensor
    played: Tensor  # the inputs of the action
    scale: Tensor
    log_chances: Tensor
    surprises: Tensor
    errors: Tensor  # of one step, before the surprises are taken off
    gains: Tensor
    targets: Tensor


def _mlp(inputs: int, outputs: int) -> nn.Module:
    layers = [nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(64, outputs))


class Learner(nn.Module):
    def __init__(self, layers: dict[str, tuple[int, int]]) -> None:
        super().__init__()
        self.actor = nn.ModuleDict({name: nn.Linear(*size) for name, size in layers.items()})
        inputs, width = layers["first"][0] + TRUE_INPUTS, layers["first"][1]
        self.embed = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width),
            nn.ReLU(inplace=True),
        )
        self.critic, self.luck = (
            _mlp(2 * width + inputs + 3, 1),
            _mlp(2 * width + 2 * inputs + 3, 2),
        )

    def layer(self, name: str, x: Tensor) -> Tensor:
        flat: Tensor = self.actor[name](x.flatten(0, 1))
        return (flat if name in network.WITHOUT_RELU else flat.relu_()).reshape(*x.shape[:2], -1)

    def log_chances(self, inputs: Tensor, neighbours: Any) -> Tensor:
        inputs = inputs[..., :-TRUE_INPUTS]
        if neighbours is None:
            logits = network.arm_logits(self.layer, inputs, torch)
        else:
            logits = network.grid_logits(self.layer, inputs, torch.from_numpy(neighbours), torch)
        return torch.log_softmax(logits, dim=1)

    def summary(self, inputs: Tensor, facts: Tensor) -> Tensor:
        some = inputs[:, :: 1 + inputs.shape[1] // 101]  # neighbouring points say much the same
        each = self.embed(some.flatten(0, 1)).unflatten(0, some.shape[:2])
        leader = inputs[torch.arange(len(inputs)), inputs[:, :, -TRUE_INPUTS].argmax(dim=1)]
        # The first fact is the log of the number of arms, or of uncorrelated places.
        spread = (each.sum(dim=1) * (facts[:, :1].exp() / some.shape[1])).log1p()
        return torch.cat([spread, each.max(dim=1).values, leader, facts], dim=1)

    def value(self, summary: Tensor, scale: Tensor) -> Tensor:
        value: Tensor = self.critic(summary)[:, 0] * scale
        return value

    def explained(self, summary: Tensor, played: Tensor, by: Tensor) -> Tensor:
        """The part of a step's error that its surprises account for: a control variate."""
        slopes: Tensor = self.luck(torch.cat([summary.detach(), played], dim=1))
        return (slopes * by).sum(dim=1)


def _tensors(arrays: tuple[Any, ...]) -> list[Tensor]:
    return [torch.from_numpy(np.asarray(array, np.float32)) for array in arrays]


@torch.no_grad()
def collect(learner: Learner, game: Any, gae: float) -> Steps:
    views, plays = list[View](), []
    for _ in range(game.steps):
        views.append(game.view())
        log_chances = learner.log_chances(torch.from_numpy(views[-1].inputs), game.neighbours)
        actions = (log_chances - torch.empty_like(log_chances).exponential_().log()).argmax(dim=1)
        chosen = log_chances.gather(1, actions[:, None])[:, 0]
        plays.append((actions, chosen, *_tensors(game.step(actions.numpy()))))
    inputs, facts, scale = _tensors(
        tuple(map(np.concatenate, zip(*views, game.view(), strict=True)))
    )
    actions, chosen, rewards, surprises, ended = map(torch.cat, zip(*plays, strict=True))
    summary, count = learner.summary(inputs, facts), len(views[0].inputs)
    values = learner.value(summary, scale)
    inputs, facts, scale, summary = (x[:-count] for x in (inputs, facts, scale, summary))
    errors = rewards + (1 - ended) * values[count:] - values[:-count]
    played = inputs[torch.arange(len(inputs)), actions]
    gains = (errors - learner.explained(summary, played, surprises)).reshape(-1, count)
    for t in reversed(range(game.steps - 1)):
        gains[t] += gae * (1 - ended.reshape(-1, count)[t]) * gains[t + 1]
    targets = gains.flatten() + values[:-count]
    # Where slots keep step, the small stakes of the late rounds get their share of attention.
    spread = 0.9 * gains.var(dim=1, keepdim=True) + 0.1 * gains.var()
    gains = ((gains - gains.mean(dim=1, keepdim=True)) / (spread.sqrt() + 1e-6)).flatten()
    return Steps(inputs, facts, actions, played, scale, chosen, surprises, errors, gains, targets)


def loss(learner: Learner, parts: list[Steps], these: list[Any], entropy_bonus: float) -> Tensor:
    per_game = []
    for part, game in zip(parts, these, strict=True):
        log_chances = learner.log_chances(part.inputs, game.neighbours)
        entropy = -(log_chances.exp() * log_chances).sum(dim=1)
        chosen = log_chances.gather(1, part.actions[:, None])[:, 0]
        per_game.append((chosen, entropy, learner.summary(part.inputs, part.facts)))
    chosen, entropy, summary = map(torch.cat, zip(*per_game, strict=True))
    played, scale, before, surprises, errors, gains, targets = map(
        torch.cat, zip(*(part[3:] for part in parts), strict=True)
    )
    ratio = (chosen - before).exp()
    surrogate = torch.minimum(ratio * gains, ratio.clamp(1 - CLIP, 1 + CLIP) * gains)
    missed = (learner.value(summary, scale) - targets) / scale
    unexplained = (errors - learner.explained(summary, played, surprises)) / scale
    return (missed**2 + unexplained**2 - surrogate - entropy_bonus * entropy).mean()


def train(family: str, recipe: Recipe, seed: int) -> tuple[dict[str, NDArray[Any]], int]:
    """The last weights, and the number of steps played."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    keep_freed_memory()
    torch.manual_seed(seed)
    learner = Learner(network.GP_LAYERS if family == "gp" else network.ARM_LAYERS)
    played = 0
    weights = {name: weight.numpy() for name, weight in learner.actor.state_dict().items()}
    optimiser = torch.optim.Adam(learner.parameters(), fused=True)
    for update, these in zip(range(recipe.updates), games(family, seed), strict=False):
        fading = 1 - update / recipe.updates
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * fading
        batches = [collect(learner, game, recipe.gae) for game in these]
        played += sum(len(batch.actions) for batch in batches)
        for _ in range(recipe.epochs):
            orders = [torch.randperm(len(batch.actions)) for batch in batches]
            for part in range(MINIBATCHES):
                rows = [order[part::MINIBATCHES] for order in orders]
                parts = [Steps(*(x[r] for x in b)) for b, r in zip(batches, rows, strict=True)]
                optimiser.zero_grad()
                torch.autograd.backward(loss(learner, parts, these, recipe.entropy * fading))
                optimiser.step()
    return weights, played
