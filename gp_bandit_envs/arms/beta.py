"""Beta beliefs about Bernoulli arms, from a uniform prior."""

import math

import numpy as np
from scipy.special import betaincinv

from gp_bandit_envs.arms.best_arm import beta_law
from gp_bandit_envs.arms.gittins import beta_bonus
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.core.belief import Belief, Rounds
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined
from gp_bandit_envs.numerics.lanes import gaps_to_best_other
from gp_bandit_envs.numerics.streams import Draws, bits, gamma


class BetaBelief(Belief):
    """Beta(a, b), where a is one more than the successes and b one more than the failures."""

    is_independent = True

    def __init__(self, n_arms: int, count: int) -> None:
        self.a = np.ones((n_arms, count))
        self.b = np.ones((n_arms, count))
        self.mean = np.full((n_arms, count), 0.5)
        self.sd = np.full((n_arms, count), math.sqrt(1 / 12))

    @classmethod
    def of(cls, a: Floats, b: Floats) -> "BetaBelief":
        """One episode's, with these parameters for its arms."""
        made = cls(len(a), 1)
        made.a[:, 0], made.b[:, 0] = a, b
        made.mean, made.sd = _moments(made.a, made.b)
        return made

    def knowledge_gradient(self) -> Floats:
        """The expected rise in the highest mean from one more pull. It is often exactly 0."""
        total, gaps = self.a + self.b, gaps_to_best_other(self.mean)
        leads = self.mean == self.mean.max(axis=0)
        # Only a failure of the leader, or a success of another arm, can change the lead.
        chance = np.where(leads, self.b, self.a) / total
        return np.asarray(chance * np.maximum((1 - chance) / (total + 1) - gaps, 0))

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        return beta_bonus(self.a, self.b, self.sd, rounds, discount)

    def best_arm_law(self, most_pulls: int) -> tuple[Floats, Floats]:
        return beta_law(self.a, self.b, most_pulls)

    def update(self, actions: Actions, values: Floats) -> None:
        _update(actions, values, self.a, self.b, self.mean, self.sd)

    def draw(self, draws: Draws) -> Floats:
        return _draw(draws.keys(), self.a, self.b)

    def quantile(self, level: float) -> Floats:
        # The inverse is slow, and a batch holds few distinct states.
        states, index = np.unique((self.a + 1j * self.b).ravel(), return_inverse=True)
        return np.asarray(betaincinv(states.real, states.imag, level)[index].reshape(self.a.shape))


def _moments(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    return a / total, np.sqrt(a * b / (total + 1)) / total


_compiled_moments = inlined(_moments)


@compiled_in_place
def _update(arms: Ints, values: Floats, a: Floats, b: Floats, mean: Floats, sd: Floats) -> None:
    for e in range(len(arms)):
        arm = arms[e]
        a[arm, e] += values[e]
        b[arm, e] += 1 - values[e]
        mean[arm, e], sd[arm, e] = _compiled_moments(a[arm, e], b[arm, e])


@compiled
def _draw(keys: Keys, a: Floats, b: Floats) -> Floats:
    draws = np.empty(a.shape)
    for arm in range(len(a)):
        for e in range(len(keys)):
            wins = gamma(bits(keys[e], 2 * arm), a[arm, e])
            draws[arm, e] = wins / (wins + gamma(bits(keys[e], 2 * arm + 1), b[arm, e]))
    return draws
