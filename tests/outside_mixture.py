"""Arms that are each either a dud or a prize: a two-component mixture belief, as a user would."""

import numpy as np
from scipy import stats

from gp_bandit_envs import Belief

Z = np.linspace(-6, 6, 49)  # the outcomes of a pull, in sds. The noise's sd is 1.
CHANCES = stats.norm.pdf(Z) / stats.norm.pdf(Z).sum()


class Mixture(Belief):
    """Its own arrays are (components, arms, episodes)."""

    def __init__(self, n_arms, count, weights=(0.8, 0.2), centres=(0.0, 3.0), sd=0.5):
        ones = np.ones((2, n_arms, count))
        self.weight, self.centre = (np.reshape(x, (2, 1, 1)) * ones for x in (weights, centres))
        self.variance = sd**2 * ones

    @property
    def mean(self):
        return (self.weight * self.centre).sum(axis=0)

    @property
    def sd(self):
        return np.sqrt((self.weight * (self.variance + (self.centre - self.mean) ** 2)).sum(axis=0))

    def after(self, values):
        gain, weight = self.variance / (self.variance + 1), self.weight + 1e-300
        weight = weight * stats.norm.pdf(values, self.centre, np.sqrt(self.variance + 1))
        return (
            weight / weight.sum(axis=-3, keepdims=True),
            self.centre + gain * (values - self.centre),
            gain,
        )

    def update(self, actions, values):
        pulled = np.arange(len(self.mean))[:, None] == actions
        old = self.weight, self.centre, self.variance
        self.weight, self.centre, self.variance = np.where(pulled, self.after(values), old)

    def draw(self, draws):
        first = self.weight[0] > draws.uniform(len(self.mean)).T
        both = self.centre + np.sqrt(self.variance) * draws.normal(len(self.mean)).T
        return np.where(first, *both)

    def knowledge_gradient(self):
        second, top = np.sort(self.mean, axis=0)[-2:]
        rival, nu = np.where(self.mean == top, second, top), 0.0
        for share, centre, variance in zip(self.weight, self.centre, self.variance, strict=True):
            weight, moved, _ = self.after(centre + np.sqrt(variance + 1) * Z[:, None, None, None])
            rises = np.maximum((weight * moved).sum(axis=1), rival) - top
            nu = nu + share * sum(
                chance * rise for chance, rise in zip(CHANCES, rises, strict=True)
            )
        return np.maximum(nu, 0)
