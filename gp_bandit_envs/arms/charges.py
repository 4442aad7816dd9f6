"""One arm at a fee for each pull, which is what both regret floors are built from.

W_n(x; λ) is the most that an arm in state x after n pulls can still earn, at a fee of λ a pull, if
the player may stop at any time. Its charge m_n is the lowest of its Gittins indices so far.
"""

import math
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from gp_bandit_envs.arrays import Floats, Keys
from gp_bandit_envs.numerics.gittins import END_WEIGHTS, gaussian_stages
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import normals, uniform

_FINENESS = 2.5  # an index table's grids would leave a floor wrong in its third decimal


class ChargedArm(Protocol):
    def stopping_law(self, fees: Floats) -> Floats:
        """For each fee, the chances that the arm is given up after 0, 1, ..., T pulls."""

    def simulate(self, keys: Keys) -> Floats:
        """For a draw per key and each pull: the charge, the mean less the hindsight penalty, the
        mean, the sd, and the sd of the change that the pull makes to the mean."""


class GaussianArm:
    """W depends on the mean less the fee alone. Within, the unit is the noise's sd."""

    def __init__(self, mean: float, sd: float, noise_sd: float, horizon: int) -> None:
        self._mean, self._unit = mean, min(max(noise_sd, 1e-5 * sd), 1e4 * sd)
        counts = (self._unit / sd) ** 2 + np.arange(horizon)
        self._sds, self._step_sds = 1 / np.sqrt([counts, counts * (counts + 1)])
        self._stages = gaussian_stages(horizon, counts[0], 1.0, _FINENESS)[::-1]
        self._edges = np.array([edge for edge, _, _ in self._stages])
        self.index = mean - self._unit * self._edges[0]

    def stopping_law(self, fees: Floats) -> Floats:
        horizon, nodes = len(self._stages), (self._mean - fees) / self._unit
        law = np.zeros((len(fees), horizon + 1))
        law[:, 0] = nodes <= self._edges[0]
        mass = np.diag(1 - law[:, 0])
        for n, (edge, spacing, values) in enumerate(self._stages[1:], 1):
            step_sd = self._step_sds[n - 1]
            law[:, n] = mass @ ndtr((edge - nodes) / step_sd)
            if n < horizon - 1:  # what rises above the grid is never given up
                weights = np.append(END_WEIGHTS, np.ones(len(values) - len(END_WEIGHTS))) * spacing
                before, nodes = nodes, edge + spacing * np.arange(len(values))
                kernel = np.exp(-0.5 * np.square(np.subtract.outer(before, nodes) / step_sd))
                mass = mass @ kernel * (weights / (step_sd * math.sqrt(math.tau)))
        law[:, -1] = 1 - law.sum(axis=1)
        return law

    def simulate(self, keys: Keys) -> Floats:
        """The penalties telescope: n pulls are worth their charges less W_n at the last one."""
        from scipy.interpolate import CubicSpline

        horizon = len(self._stages)
        means = np.zeros((horizon, len(keys)))
        means[1:] = np.cumsum(normals(keys, horizon - 1).T * self._step_sds[:-1, None], axis=0)
        charges = np.minimum.accumulate(means - self._edges[:, None])
        left = np.zeros((horizon + 1, len(keys)))
        for n, (edge, spacing, values) in enumerate(self._stages[1:], 1):
            leads, nodes = means[n] - charges[n - 1], edge + spacing * np.arange(len(values))
            inside = CubicSpline(nodes, values)(leads.clip(edge, nodes[-1]))
            left[n] = np.where(leads > nodes[-1], (horizon - n) * leads, inside)
        worths = charges - np.diff(left, axis=0)
        sds = self._sds[:, None], self._step_sds[:, None]
        found = self._unit * np.array(np.broadcast_arrays(charges, worths, means, *sds))
        found[:3] += self._mean
        return np.asarray(found.swapaxes(1, 2))


class KnownArm:
    def __init__(self, mean: float, horizon: int) -> None:
        self.index, self._horizon = mean, horizon

    def stopping_law(self, fees: Floats) -> Floats:
        return np.asarray(np.eye(self._horizon + 1)[(fees < self.index) * self._horizon])

    def simulate(self, keys: Keys) -> Floats:
        return np.multiply.outer([self.index] * 3 + [0.0] * 2, np.ones((len(keys), self._horizon)))


class BernoulliArm:
    """Its charges are rounded up to one of `n_fees` + 1 evenly spaced fees from 0 to 1."""

    def __init__(self, horizon: int, n_fees: int) -> None:
        self._horizon, self._n_fees = horizon, n_fees
        self._worths: Floats | None = None

    def stopping_law(self, fees: Floats) -> Floats:
        return np.array([_stopping_law(_worths(self._horizon, fee)) for fee in fees.tolist()])

    def simulate(self, keys: Keys) -> Floats:
        if self._worths is None:
            fees = np.linspace(0, 1, self._n_fees + 1).tolist()
            self._worths = np.stack([_worths(self._horizon, fee) for fee in fees], axis=-1)
        return _simulate(keys, self._worths)


@compiled
def _worths(horizon: int, fee: float) -> Floats:
    """By pulls and successes: μ − λ + E W', which is W wherever it is positive."""
    worths = np.zeros((horizon + 1, horizon + 1))
    for n in range(horizon - 1, -1, -1):
        for wins in range(n + 1):
            p, loss, win = (wins + 1) / (n + 2), worths[n + 1, wins], worths[n + 1, wins + 1]
            worths[n, wins] = p - fee + p * max(win, 0.0) + (1 - p) * max(loss, 0.0)
    return worths


@compiled
def _stopping_law(worths: Floats) -> Floats:
    law, mass = np.zeros(len(worths)), np.zeros(len(worths) + 1)
    mass[0] = 1.0
    for n in range(len(worths)):
        for wins in range(n, -1, -1):
            if worths[n, wins] <= 0:
                law[n] += mass[wins]
                mass[wins] = 0.0
            won = mass[wins] * (wins + 1) / (n + 2)
            mass[wins + 1] += won
            mass[wins] -= won
    return law


@compiled
def _simulate(keys: Keys, worths: Floats) -> Floats:
    horizon, n_fees = len(worths) - 1, worths.shape[2] - 1
    found = np.empty((5, len(keys), horizon))
    charges, earned, means, sds, steps = found[0], found[1], found[2], found[3], found[4]
    for e in range(len(keys)):
        wins, fee = 0, n_fees
        for n in range(horizon):
            while worths[n, wins, fee - 1] <= 0:  # at a fee of 0 a pull is always worth something
                fee -= 1
            charges[e, n], now = fee / n_fees, worths[n, wins, fee]
            means[e, n] = mean = (wins + 1) / (n + 2)
            sds[e, n] = math.sqrt(mean * (1 - mean) / (n + 3))
            steps[e, n] = sds[e, n] / math.sqrt(n + 3)
            wins += uniform(keys[e], n) * (n + 2) < wins + 1
            earned[e, n] = charges[e, n] + now - max(worths[n + 1, wins, fee], 0.0)
    return found
