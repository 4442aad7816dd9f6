"""Beta beliefs about Bernoulli arms, from a uniform prior."""

import math

import numpy as np
from scipy.special import betainc, betaincinv

from gp_bandit_envs.arms.best_arm import beta_law
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.core.belief import Belief, best_repeats
from gp_bandit_envs.core.gittins import Rounds, beta_bonus
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined
from gp_bandit_envs.numerics.lanes import gaps_to_best_other
from gp_bandit_envs.numerics.streams import Draws, bits, gamma

_SEARCHED = 200  # pulls, up to which each number is tried
_TIE = 1e-15  # a lead below this is rounding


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

    def set_totals(self, pulls: Floats, sums: Floats) -> None:
        self.a, self.b = 1 + sums, 1 + pulls - sums
        self.mean[:], self.sd[:] = _moments(self.a, self.b)

    def knowledge_gradient(self) -> Floats:
        """The expected rise in the highest mean from one more pull. It is often exactly 0."""
        total, gaps = self.a + self.b, gaps_to_best_other(self.mean)
        leads = self.mean == self.mean.max(axis=0)
        # Only a failure of the leader, or a success of another arm, can change the lead.
        chance = np.where(leads, self.b, self.a) / total
        beyond = (1 - chance) / (total + 1) - gaps
        return np.where(beyond > _TIE, chance * beyond, 0.0)

    def rise_per_pull(self, most: int | Floats) -> Floats:
        gaps, n = gaps_to_best_other(self.mean), self.a + self.b
        # The leader changes things by failing, which is the mirror image of a success.
        a = np.where(self.mean == self.mean.max(axis=0), self.b, self.a)
        rises = _rises(a, n, gaps, np.full(a.shape[1], np.minimum(most, _SEARCHED), np.int64))
        m = best_repeats(gaps, self.sd**2, self.sd**2 * n, most)
        if (far := (m > _SEARCHED) & (gaps < 8 * self.sd)).any():
            # After so many pulls, the mean is close to a Beta with its own mean and variance.
            p, n, m = (a / n)[far], n[far], m[far]
            size, target = (n + 1) * (n + m) / m - 1, p + gaps[far]
            above = betainc((1 - p) * size, p * size + [[1], [0]], (1 - target).clip(0))
            rises[far] = np.maximum(rises[far], (p * above[0] - target * above[1]) / m)
        return rises

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        return beta_bonus(self.a, self.b, self.sd, rounds, discount)

    def best_arm_law(self, most_pulls: int) -> tuple[Floats, Floats]:
        return beta_law(self.a, self.b, most_pulls)

    def update(self, actions: Actions, values: Floats) -> None:
        _update(actions, values, self.a, self.b, self.mean, self.sd)

    def draw(self, draws: Draws) -> Floats:
        return beta_draws(draws.keys(), self.a, self.b)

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


@inlined
def _rise_per_pull(a: float, n: float, gap: float, most: int) -> float:
    """The highest ν_m / m of an arm with the mean a/n, which is `gap` behind.

    One more pull adds to ν_m only from the state in which a success takes the lead and a failure
    does not. So it is enough to follow that state, of `wins` in m pulls, and its `chance`.
    """
    target, wins, chance, nu, best, best_m = a / n + gap, 0, 1.0, 0.0, 0.0, most
    for m in range(most):
        p, total = (a + wins) / (n + m), n + m + 1
        beyond = (a + wins + 1) / total - target
        if beyond > _TIE:
            nu += chance * (p * beyond - max(p - target, 0.0))
        if nu > best * (m + 1):
            best, best_m = nu / (m + 1), m + 1
        if m > 2 * best_m + 10:  # past the peak, whose flanks are jagged
            break
        if a + wins + 1 <= target * (total + 1):
            wins, chance = wins + 1, chance * p * (m + 1) / (wins + 1)
        else:
            chance *= (1 - p) * (m + 1) / (m + 1 - wins)
    return best


@compiled
def _rises(a: Floats, n: Floats, gaps: Floats, most: Ints) -> Floats:
    rises = np.zeros(a.shape)
    for arm in range(len(a)):
        for e in range(len(most)):
            # Otherwise the chance of ever closing the gap is below exp(−30).
            if 2 * (n[arm, e] + 1) * gaps[arm, e] ** 2 < 30:
                rises[arm, e] = _rise_per_pull(a[arm, e], n[arm, e], gaps[arm, e], most[e])
    return rises


@compiled
def beta_draws(keys: Keys, a: Floats, b: Floats) -> Floats:
    draws = np.empty(a.shape)
    for arm in range(len(a)):
        for e in range(len(keys)):
            wins = gamma(bits(keys[e], 2 * arm), a[arm, e])
            draws[arm, e] = wins / (wins + gamma(bits(keys[e], 2 * arm + 1), b[arm, e]))
    return draws
