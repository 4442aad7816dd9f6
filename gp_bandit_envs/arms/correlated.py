"""A joint normal belief about correlated arms."""

import math

import numpy as np

from gp_bandit_envs.arms.independent import by_column
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.belief import NormalBelief, restore_ties
from gp_bandit_envs.numerics.covariance import dot
from gp_bandit_envs.numerics.envelope import log_knowledge_gradients
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import Draws

# After a noiseless observation, an sd below this share of the prior's is only rounding.
_KNOWN = 1e-6
# Where one observation shrinks an sd this much, subtracting from the old value loses its digits.
_COLLAPSE = 1e-3


class CorrelatedGaussian(NormalBelief):
    """Keeps a square root of Σ beside Σ itself (Potter's update).

    The root keeps variances non-negative when Σ is singular or the noise is 0, and gives joint
    draws. Σ gives the knowledge gradient without a matrix product.
    """

    noise_sd: Floats

    def __init__(
        self, mean: Floats, sd: Floats, noise_sd: Floats, count: int, cov: Floats, root: Floats
    ) -> None:
        self._noise_sd, self._prior_sd = by_column(noise_sd, count).T.copy(), sd.flatten()
        self.noise_sd = self._noise_sd.T
        self._root, self._cov = (np.repeat(x[None], count, axis=0) for x in (root, cov))
        self.mean, self.sd = (by_column(x, count) for x in (mean, sd))

    def floats_per_episode(self) -> int:
        return len(self.mean) * (8 + 2 * len(self.mean))

    def update(self, actions: Actions, values: Floats) -> None:
        _update(
            actions, values, self._noise_sd, self._prior_sd,
            self._root, self._cov, self.mean, self.sd,
        )  # fmt: skip

    def draw(self, draws: Draws) -> Floats:
        return self.mean + _deviations(self._root, draws.normal(self._root.shape[2]))

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        return restore_ties(scores, float(self._prior_sd.max()) if unit is None else unit)

    def log_knowledge_gradient(self) -> Floats:
        return self.log_gradients_about(self.mean)

    def log_gradients_about(self, mean: Floats) -> Floats:
        episodes = zip(mean.T.copy(), self.sd.T.copy(), self._cov, self._noise_sd, strict=True)
        return np.stack([log_knowledge_gradient(*episode) for episode in episodes], axis=1)


@compiled
def log_knowledge_gradient(mean: Floats, sd: Floats, cov: Floats, noise_sd: Floats) -> Floats:
    scale = np.zeros(len(mean))
    for x in range(len(mean)):
        if sd[x] > 0:
            scale[x] = 1 / math.sqrt(sd[x] ** 2 + noise_sd[x] ** 2)
    return log_knowledge_gradients(mean, np.argsort(-mean), cov, scale)


class Conditioned:
    """The posterior from all pulls at once. `is_precise` is False if rounding hides the noise."""

    def __init__(
        self, mean: Floats, cov: Floats, noise_sd: Floats, pulls: Ints, sums: Floats
    ) -> None:
        self._prior, self._seen = cov, np.flatnonzero(pulls)
        seen = self._seen
        self._noise = noise_sd[seen] ** 2 / pulls[seen]
        joint = cov[np.ix_(seen, seen)] + np.diag(self._noise)
        sd = np.sqrt(np.diag(joint))
        sd[sd == 0] = 1.0
        values, vectors = np.linalg.eigh(joint / np.outer(sd, sd))
        is_noisy = self._noise.all()
        kept = values > (1e-14 if is_noisy else _KNOWN**2)
        self.is_precise = not is_noisy or bool((values > 1e-13).all())
        self._whiten = vectors[:, kept] / np.sqrt(values[kept]) / sd[:, None]
        self._gain = cov[:, seen] @ self._whiten
        surprise = (sums[seen] / pulls[seen] - mean[seen]) @ self._whiten
        self.mean: Floats = mean + self._gain @ surprise

    def covariance(self) -> Floats:
        cov = self._prior - self._gain @ self._gain.T
        known = np.flatnonzero(np.diag(cov) <= 1e-14 * np.diag(self._prior))
        cov[known, known] = 0.0
        # With a measured arm it is also Σ (Σ + D)⁻¹ D, in which nothing cancels however wide Σ is.
        with_seen = (self._gain @ self._whiten.T) * self._noise
        cov[:, self._seen], cov[self._seen] = with_seen, with_seen.T
        return np.asarray(cov)


@compiled
def _update(
    arms: Ints,
    values: Floats,
    noise_sds: Floats,
    prior_sd: Floats,
    roots: Floats,
    covs: Floats,
    mean: Floats,
    sd: Floats,
) -> None:
    size = len(mean)
    slopes, before = np.empty(size), np.empty(size)
    for e in range(len(arms)):
        arm, root, cov, noise_sd = arms[e], roots[e], covs[e], noise_sds[e]
        if sd[arm, e] == 0:
            continue
        row = root[arm].copy()
        spread = math.sqrt(dot(row, row) + noise_sd[arm] ** 2)
        surprise = (values[e] - mean[arm, e]) / spread
        for i in range(size):
            slopes[i] = dot(root[i], row) / spread
            mean[i, e] += slopes[i] * surprise
            shrink = slopes[i] / (spread + noise_sd[arm])
            for j in range(len(row)):
                root[i, j] -= shrink * row[j]
            if i == arm and noise_sd[arm] < _COLLAPSE * spread:
                for j in range(len(row)):
                    root[i, j] = row[j] * (noise_sd[arm] / spread)
            before[i], sd[i, e] = sd[i, e], math.sqrt(dot(root[i], root[i]))
        for i in range(size):
            for j in range(size):
                cov[i, j] -= slopes[i] * slopes[j]
        for i in range(size):
            if noise_sd[arm] == 0 and 0 < sd[i, e] < _KNOWN * prior_sd[i]:
                sd[i, e] = 0.0
            if sd[i, e] == 0:
                root[i] = cov[i] = cov[:, i] = 0.0
            elif sd[i, e] < _COLLAPSE * before[i]:
                for j in range(size):
                    cov[i, j] = cov[j, i] = dot(root[i], root[j])


@compiled
def _deviations(roots: Floats, z: Floats) -> Floats:
    deviations = np.empty((roots.shape[1], len(z)))
    for e in range(len(z)):
        for i in range(len(deviations)):
            deviations[i, e] = dot(roots[e, i], z[e])
    return deviations
