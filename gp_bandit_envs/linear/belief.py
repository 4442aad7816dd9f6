"""Bayesian linear regression, as a belief about this round's arms."""

import math

import numpy as np

from gp_bandit_envs.arms.correlated import log_knowledge_gradient
from gp_bandit_envs.arms.independent import own
from gp_bandit_envs.arrays import Actions, Floats, Ints, Observations
from gp_bandit_envs.core.belief import NormalBelief, restore_ties
from gp_bandit_envs.numerics.covariance import dot
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place
from gp_bandit_envs.numerics.streams import Draws

RECENT = 16  # rounds, whose contexts stand in for those to come
_KNOWN = 1e-7  # an sd below this share of the prior's and the noise's is only rounding
_WIDEST = 1e10  # a prior_sd of more noises than this would leave the update too few digits


class Regression(NormalBelief):
    """Arm a pays x · θ. Either each arm has its own x and they share θ, or the other way round.

    It keeps a square root S of each θ's covariance (Potter's update), and each arm's Sᵀx.
    While the features stay, this is a correlated bandit, and its knowledge gradient is exact.

    Attributes:
        context: This round's x, as (episodes, 1 or arms, dim).
    """

    noise_sd: Floats

    def __init__(
        self, shape: tuple[int, int, int], n_arms: int, prior_sd: Floats, noise_sd: Floats
    ) -> None:
        """`shape` is that of `context`, and the sds have one for each episode."""
        (count, rows, dim), self.noise_sd = shape, noise_sd
        self._unit = np.where(noise_sd > 0, np.minimum(prior_sd, noise_sd), prior_sd)
        if (prior_sd > _WIDEST * self._unit).any():
            raise ValueError(f"prior_sd may be at most {_WIDEST:g} times a noise_sd that is not 0.")
        self._theta = np.zeros((count, 1 if rows > 1 else n_arms, dim))
        self._root = np.ones_like(self._theta)[..., None] * np.eye(dim)
        self._root *= prior_sd[:, None, None, None]
        self.context, self._loads = np.zeros(shape), np.zeros((count, n_arms, dim))
        self.mean, self.sd = np.zeros((n_arms, count)), np.zeros((n_arms, count))

    def see_context(self, context: Observations) -> None:
        flat = self.context.reshape(len(self.context), -1)
        flat[:] = context[:, : flat.shape[1]]  # any spare arms come last
        self._project()

    def _project(self) -> None:
        _project(self.context, self._theta, self._root, self._unit, self._loads, self.mean, self.sd)

    def update(self, actions: Actions, values: Floats) -> None:
        _update(
            actions, values, self.noise_sd, self._loads, self.mean, self.sd, self._theta, self._root
        )
        self._project()

    def draw(self, draws: Draws) -> Floats:
        z = draws.normal(self._theta[0].size).reshape(self._theta.shape)
        return np.asarray(self.mean + (self._loads * z).sum(axis=2).T)

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        return restore_ties(scores, self._unit if unit is None else unit)

    def _log_rises(self, contexts: Floats, counts: Ints) -> Floats:
        state = (self._theta, self._root, self._loads, self.sd, self.noise_sd)
        return _log_rises(contexts, counts, *state)

    def log_knowledge_gradient(self) -> Floats:
        return self._log_rises(self.context[:, None].copy(), np.ones(len(self.context), np.int64))

    def floats_per_episode(self) -> int:
        return int(self._root[0].size + (RECENT + 8) * self._loads[0].size)


class NewContexts(Regression):
    """A lesson pays on later rounds' arms, so ν is the mean rise over the recent rounds' arms."""

    repeats_pay, gittins_bonus = False, None  # type: ignore[assignment]

    def __init__(
        self, shape: tuple[int, int, int], n_arms: int, prior_sd: Floats, noise_sd: Floats
    ) -> None:
        super().__init__(shape, n_arms, prior_sd, noise_sd)
        self._recent = np.zeros((shape[0], RECENT, *shape[1:]))
        self._rounds = np.zeros(shape[0], np.int64)

    def see_context(self, context: Observations) -> None:
        super().see_context(context)
        self._recent[np.arange(len(self._rounds)), self._rounds % RECENT] = self.context

    def end_round(self) -> None:
        self._rounds += 1

    def log_knowledge_gradient(self) -> Floats:
        return self._log_rises(self._recent, np.minimum(self._rounds + 1, RECENT))

    def rise_per_pull(self, most: int | Floats) -> Floats:
        """No arm can be pulled again in the same context."""
        return self.knowledge_gradient()


@compiled_in_place
def _project(
    context: Floats,
    theta: Floats,
    root: Floats,
    unit: Floats,
    loads: Floats,
    mean: Floats,
    sd: Floats,
) -> None:
    dim = context.shape[2]
    for e in range(len(loads)):
        for arm in range(len(mean)):
            row, block = np.uint32(own(arm, context.shape[1])), np.uint32(own(arm, theta.shape[1]))
            level = variance = size = 0.0
            for j in range(dim):
                load, x = 0.0, context[e, row, j]
                for i in range(dim):
                    load += context[e, row, i] * root[e, block, i, j]
                loads[e, arm, j], level = load, level + x * theta[e, block, j]
                variance, size = variance + load * load, size + x * x
            least = _KNOWN * unit[e]
            mean[arm, e] = level
            sd[arm, e] = math.sqrt(variance) if variance > least * least * size else 0.0


@compiled_in_place
def _update(
    arms: Ints, values: Floats, noise_sd: Floats, loads: Floats, mean: Floats, sd: Floats,
    theta: Floats, root: Floats,
) -> None:  # fmt: skip
    for e in range(len(arms)):
        arm, block = arms[e], own(arms[e], theta.shape[1])
        if sd[arm, e] == 0:
            continue
        spread, load = math.hypot(sd[arm, e], noise_sd[e]), loads[e, arm]
        for i in range(len(load)):
            slope = dot(root[e, block, i], load) / spread
            theta[e, block, i] += slope * (values[e] - mean[arm, e]) / spread
            for j in range(len(load)):
                root[e, block, i, j] -= slope / (spread + noise_sd[e]) * load[j]


@compiled
def _log_rises(
    contexts: Floats,
    counts: Ints,
    theta: Floats,
    root: Floats,
    loads: Floats,
    sd: Floats,
    noise_sd: Floats,
) -> Floats:
    """log ν of a pull now, averaged over the first `counts` of each episode's `contexts`."""
    (n_arms, count), (blocks, dim) = sd.shape, theta.shape[1:]
    found = np.full((n_arms, count), -math.inf)
    means, moves, cov = np.empty(n_arms), np.empty((n_arms, dim)), np.zeros((n_arms, n_arms))
    for e in range(count):
        sds, noises = sd[:, e].copy(), np.full(n_arms, noise_sd[e])
        for arm in range(n_arms):
            for i in range(dim):
                moves[arm, i] = dot(root[e, own(arm, blocks), i], loads[e, arm])
        for then in contexts[e, : counts[e]]:
            for j in range(n_arms):
                x = then[own(j, len(then))]
                means[j] = dot(x, theta[e, own(j, blocks)])
                for arm in range(j if blocks > 1 else 0, j + 1 if blocks > 1 else n_arms):
                    cov[arm, j] = dot(x, moves[arm])
            rises = log_knowledge_gradient(means, sds, cov, noises)
            for arm in range(n_arms):
                found[arm, e] = np.logaddexp(found[arm, e], rises[arm] - math.log(counts[e]))
    return found
