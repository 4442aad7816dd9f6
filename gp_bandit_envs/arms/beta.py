"""Beta beliefs about Bernoulli arms, from a uniform prior."""

import math

import numpy as np
from scipy.special import betaincinv

from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import Draws, bits, gamma


class BetaBelief(Belief):
    """Beta(a, b), where a is one more than the successes and b one more than the failures."""

    is_independent = True
    _by_column = ("a", "b", "mean", "sd")

    def __init__(self, n_arms: int, count: int) -> None:
        self.a = np.ones((n_arms, count))
        self.b = np.ones((n_arms, count))
        self.mean = np.full((n_arms, count), 0.5)
        self.sd = np.full((n_arms, count), math.sqrt(1 / 12))

    def update(self, actions: Actions, values: Floats) -> None:
        _update(actions, values, self.a, self.b, self.mean, self.sd)

    def draw(self, draws: Draws) -> Floats:
        return _draw(draws.keys(), self.a, self.b)

    def quantile(self, level: float) -> Floats:
        # The inverse is slow, and a batch holds few distinct states.
        states, index = np.unique((self.a + 1j * self.b).ravel(), return_inverse=True)
        return np.asarray(betaincinv(states.real, states.imag, level)[index].reshape(self.a.shape))


@compiled
def _update(arms: Ints, values: Floats, a: Floats, b: Floats, mean: Floats, sd: Floats) -> None:
    for e in range(len(arms)):
        arm = arms[e]
        a[arm, e] += values[e]
        b[arm, e] += 1 - values[e]
        total = a[arm, e] + b[arm, e]
        mean[arm, e] = a[arm, e] / total
        sd[arm, e] = math.sqrt(a[arm, e] * b[arm, e] / (total + 1)) / total


@compiled
def _draw(keys: Keys, a: Floats, b: Floats) -> Floats:
    draws = np.empty(a.shape)
    for arm in range(len(a)):
        for e in range(len(keys)):
            wins = gamma(bits(keys[e], 2 * arm), a[arm, e])
            draws[arm, e] = wins / (wins + gamma(bits(keys[e], 2 * arm + 1), b[arm, e]))
    return draws
