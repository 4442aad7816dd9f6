"""Train the learned penalties of the tight floor: python scripts/train_penalty.py

Any weights give a valid floor. These lower the lead that foresight has over a player who takes the
highest charge. It takes about ten minutes and 5 GB.
"""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import loguniform
from torch import Tensor

from gp_bandit_envs.arms import hindsight
from gp_bandit_envs.arms.charges import BernoulliArm, ChargedArm, GaussianArm
from gp_bandit_envs.arrays import Bools, Floats

SIZES = (hindsight.INPUTS, 48, 32, hindsight.TERMS)
STEPS = {"gaussian": 11_000, "bernoulli": 2500}
PULLS, REUSES, GAMES = 32_000, 8, 60  # a step's pulls, how often they serve, and the kinds of game
OUTPUT = 0.1  # the size of a trained output
FIRST_SEED = 10**6  # past those of the floors themselves


class Sample(NamedTuple):
    inputs: Tensor
    terms: Tensor
    worths: Floats
    taken: Bools  # by the player without foresight


def game(family: str, number: int, rng: np.random.Generator) -> tuple[ChargedArm, int]:
    """An arm, and how many there are. Two in three are the default game."""
    drawn = loguniform([2, 10, 0.3], [30, 200, 3]).rvs(random_state=rng)
    arms, horizon, noise = (10, 100, 1) if number % 3 else np.asarray(drawn).tolist()
    if family == "gaussian":
        return GaussianArm(0, 1, noise, round(horizon)), round(arms)
    return BernoulliArm(round(horizon), 200), round(arms)


def sample(family: str, arm: ChargedArm, arms: int, seed: int) -> Sample:
    horizon = arm.simulate(np.zeros(1, np.uint64)).shape[2]
    futures = hindsight.Futures.drawn([(arm, arms)], min(64, PULLS // (arms * horizon)), seed)
    order = futures.by_charge()
    pulls = (order[:, :horizon, None] // horizon == np.arange(arms)).sum(axis=1)
    inputs, terms = map(torch.from_numpy, (futures.inputs(order), futures.terms(family)))
    return Sample(inputs, terms, futures.worths.copy(), np.arange(horizon) < pulls[..., None])


def lead(weights: list[Tensor], drawn: Sample) -> Tensor:
    """Of the best plan, up to a term that the weights do not change."""
    inputs, terms, worths, taken = drawn
    with torch.no_grad():
        penalties = hindsight.penalties(weights, inputs, terms, torch.relu_).numpy()
    planned = np.arange(taken.shape[2]) < hindsight.best_plans(worths - penalties)[1][..., None]
    rows = torch.from_numpy(taken != planned)
    found: Tensor = hindsight.penalties(weights, inputs[rows], terms[rows], torch.relu)
    return (torch.from_numpy(np.where(taken, 1, -1))[rows] * found).sum()


def train(family: str, steps: int) -> list[Tensor]:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    games = [game(family, number, rng) for number in range(GAMES)]
    samples = [sample(family, *games[i % GAMES], FIRST_SEED + i) for i in range(steps // REUSES)]
    layers = [torch.nn.Linear(*size) for size in itertools.pairwise(SIZES)]
    free = [x.detach().clone() for layer in layers for x in (layer.weight.T, layer.bias)]
    free[-2:] = [0 * x for x in free[-2:]]
    optimiser = torch.optim.Adam([x.requires_grad_() for x in free])
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.015 * min(step / 50, 1 - step / steps)
        optimiser.zero_grad()
        weights = [*free[:-2], *(OUTPUT * x for x in free[-2:])]
        torch.autograd.backward(lead(weights, samples[step % len(samples)]))
        optimiser.step()
    return weights


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, count in STEPS.items():
        found = (x.detach().numpy() for x in train(name, count))
        np.savez(str(hindsight.FOLDER / f"{name}.npz"), *found)
