"""Penalised hindsight: the best plan of a player who sees all outcomes, and pays for the sight.

Arrays are (draws, arms, pulls). The learned penalty of a pull is a function of its outcome with the
mean 0, times a weight that may read anything but that arm's outcomes from then on. So it costs a
player without foresight nothing on average, whatever the network has learned.
"""

import functools
import math
from collections.abc import Callable
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from gp_bandit_envs.arms.charges import ChargedArm
from gp_bandit_envs.arrays import Array, Floats, Ints, Observations
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.normal import textbook_loss
from gp_bandit_envs.numerics.streams import Role, episode_keys

FOLDER = resources.files(__package__) / "penalties"
INPUTS, TERMS = 17, 4
_HINGES = np.array([-1.0, 0.0, 1.0])
_HINGE_MEANS = textbook_loss(_HINGES)


class Futures(NamedTuple):
    """Of each pull, before its outcome. `steps` is the sd of the change to the mean."""

    charges: Floats
    worths: Floats
    means: Floats
    sds: Floats
    steps: Floats

    @classmethod
    def drawn(cls, kinds: list[tuple[ChargedArm, int]], size: int, seed: int) -> "Futures":
        parts, first = [], 0
        for arm, count in kinds:
            keys = episode_keys(seed, first + np.arange(size * count), Role.PROBLEM)
            parts.append(np.reshape(arm.simulate(keys), (len(cls._fields), size, count, -1)))
            first += size * count
        return cls(*np.ascontiguousarray(np.concatenate(parts, axis=2)))

    def by_charge(self) -> Ints:
        """The first 2T pulls, as flat places, of a player who always takes the highest charge."""
        flat = self.charges.reshape(len(self.charges), -1)
        return np.argsort(-flat, axis=1, kind="stable")[:, : 2 * self.charges.shape[2]].copy()

    def inputs(self, order: Ints) -> Observations:
        return _inputs(self.charges, self.means, self.sds, self.steps, order)

    def terms(self, family: str) -> Observations:
        """Functions of each pull's outcome, in proportion to what it can change."""
        moves = np.diff(self.means, append=self.means[..., -1:])
        found = np.zeros((*moves.shape, TERMS), np.float32)
        later = np.arange(moves.shape[2])[::-1]
        found[..., 0] = later * moves
        for j in range(len(_HINGES) if family == "gaussian" else 0):
            above = np.maximum(moves - _HINGES[j] * self.steps, 0)
            found[..., 1 + j] = later * (above - _HINGE_MEANS[j] * self.steps)
        return found


def penalties(weights: list[Any], inputs: Any, terms: Any, relu: Callable[[Any], Any]) -> Any:
    """For numpy's arrays and for torch's. `weights` has each layer's matrix and then its bias."""
    hidden = inputs.reshape(-1, INPUTS)
    for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        hidden = relu(hidden @ matrix + bias)
    return ((hidden @ weights[-2] + weights[-1]).reshape(terms.shape) * terms).sum(-1)


@functools.cache
def _learned(family: str) -> list[Array]:
    with (FOLDER / f"{family}.npz").open("rb") as file:
        return list(np.load(file).values())


def savings(futures: Futures, lowest: float, family: str) -> Floats:
    """For each draw, the T highest charges less the best plan, without and with the learned part.

    Those charges have the Whittle integral as their mean, and take nearly all the noise out. So
    does the learned penalty of the player who takes them, whose mean is 0.
    """
    order, (count, _, horizon) = futures.by_charge(), futures.charges.shape
    inputs, terms = futures.inputs(order), futures.terms(family)
    learned = penalties(_learned(family), inputs, terms, lambda x: np.maximum(x, 0, out=x))
    found = []
    for penalty in (0.0, learned):
        taken = (futures.charges.clip(lowest) - penalty).reshape(count, -1)
        highest = np.take_along_axis(taken, order[:, :horizon], axis=1).sum(axis=1)
        found.append(highest - best_plans(futures.worths - penalty)[0])
    return np.array(found)


@inlined
def _squashed(lead: float) -> float:
    return math.copysign(3 - 9 / (3 + abs(lead)), lead)  # which holds at infinity too


@compiled
def _inputs(
    charges: Floats, means: Floats, sds: Floats, steps: Floats, order: Ints
) -> Observations:
    count, n_arms, horizon = charges.shape
    found = np.zeros((count, n_arms, horizon, INPUTS), np.float32)
    rivals = np.empty(horizon)  # the other arms' highest charges, negated so that they rise
    ages = np.log(np.arange(1, horizon + 1))
    for e in range(count):
        for arm in range(n_arms):
            n, best = 0, -math.inf
            rivals[:] = math.inf
            for place in order[e]:
                if place // horizon != arm and n < horizon:
                    rivals[n] = -charges[e, place // horizon, place % horizon]
                    n += 1
            for other in range(n_arms):
                best = best if other == arm else max(best, means[e, other, -1])
            for k in range(horizon):
                mean, charge, sd = means[e, arm, k], charges[e, arm, k], sds[e, arm, k]
                if sd > 0:
                    x, left = found[e, arm, k], horizon - k
                    x[0], x[1], x[2] = ages[k] / 2 - 1, left / horizon, ages[-1] - 4
                    x[3], x[4] = 2 * steps[e, arm, k] / sd, math.log(n_arms) - 2
                    x[5], x[6] = _squashed((charge - mean) / sd), _squashed((mean - best) / sd)
                    x[7] = _squashed((charge + rivals[left - 1]) / sd)
                    for j in range(5):
                        x[8 + j] = _squashed((mean + rivals[(left - 1) * j // 4]) / sd)
                    # The share of the rounds that would be left for this arm at each level
                    for j, level in enumerate((charge, mean + sd / 2, mean, mean - sd)):
                        x[13 + j] = max(1 - np.searchsorted(rivals, -level) / left, 0.0)
    return found


@compiled
def best_plans(worths: Floats) -> tuple[Floats, Ints]:
    """The most that T pulls can earn, and how many of them each arm then has."""
    count, n_arms, horizon = worths.shape
    found, pulls = np.empty(count), np.zeros((count, n_arms), np.int64)
    best = np.full((n_arms + 1, horizon + 1), -math.inf)  # by the arms and the pulls used
    best[0, 0] = 0.0
    for e in range(count):
        for arm in range(n_arms):
            before, total = best[arm], 0.0
            best[arm + 1] = before
            for n in range(1, horizon + 1):
                later, total = best[arm + 1, n:], total + worths[e, arm, n - 1]
                for i in range(len(later)):
                    value = before[i] + total
                    later[i] = value if value > later[i] else later[i]
        found[e], left = best[n_arms, horizon], horizon
        for arm in range(n_arms - 1, -1, -1):
            n, total = 0, 0.0
            while n < left and best[arm, left - n] + total < best[arm + 1, left]:
                total, n = total + worths[e, arm, n], n + 1
            pulls[e, arm], left = n, left - n
    return found, pulls
