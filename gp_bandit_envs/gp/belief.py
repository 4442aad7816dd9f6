"""The posterior of a Gaussian process, tracked on a set of watched points.

It grows a Cholesky factor L of the played points' covariance by one row per play. With a little
jitter, that survives repeats and tight clusters, where an inverse gives negative variances.
"""

import functools
import math

import numpy as np

from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.gp.function_belief import JOINT, FunctionBelief, Marginals
from gp_bandit_envs.gp.gradients import Gradients
from gp_bandit_envs.gp.joint import JointPrior, joint_priors
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined
from gp_bandit_envs.numerics.streams import Draws

_JITTER = 1e-10
# Plays, up to which a draw uses the symmetric root of their covariance. It costs T³ a round, but
# moves least with rounding, and it fixes the episodes that seeds have always given.
_SYMMETRIC_ROOTS = 40


class GPBelief(FunctionBelief):
    """Where the kernel or the noise differs between episodes, only what is MARGINAL holds."""

    _explained: tuple[Floats, Floats] | None = None
    known_prior: JointPrior | None = None

    def __init__(self, problem: Process, count: int, watched: Floats) -> None:
        super().__init__(problem, count, watched)
        self._counts = np.zeros(count, np.int64)  # `seen` for each episode, should they differ
        self.leaders = np.zeros(count, np.int64)
        self._jitter = np.full(count, _JITTER * problem.variances())
        self._noise = np.full(count, np.square(problem.noises()))
        everywhere = np.repeat(self.watched[None], count if problem.kernel_arguments else 1, axis=0)
        self._variance = np.empty((len(watched), count))
        self._variance.T[:] = problem.covariance(everywhere, everywhere)
        self.mean = np.repeat(problem.mean_at(self.watched)[:, None], count, axis=1)
        self.sd = np.sqrt(np.maximum(self._variance, 0))
        self.prior_sd = self.sd[:, 0].copy()
        self.prior_level = float(self.mean[:, 0].mean())
        # Slots that end apart swap episodes, so their arrays must never need to grow.
        room = min(problem.horizon, 32) if problem.horizons is None else problem.horizon + 1
        # Rounds not yet played hold a watched point, since a user's kernel knows no others.
        self._points = np.tile(self.watched[0], (count, room, 1))
        self._values = np.zeros((count, room))
        self.weights = np.zeros((count, room))  # with noise, (K + σε² I)⁻¹ (values − prior mean)
        self._factor = np.zeros((count, room, room))
        self._surprises = np.zeros((count, room))  # L⁻¹ (values − prior mean)
        self.loadings = np.zeros((count, room, len(watched)))  # L⁻¹ k(played, watched)

    @property
    def values(self) -> Floats:
        return self._values[:, : self.seen]

    @property
    def points(self) -> Floats:
        return self._points[:, : self.seen]

    def update(self, actions: Actions, values: Floats) -> None:
        problem, seen = self.problem, int(self._counts.max())
        points, episodes = problem.coordinates(actions), np.arange(len(values))
        residuals = values - problem.mean_at(points)
        if not problem.knows_scale:  # and yet this belief, as a network reads it, assumes one
            problem.warn_if_far(points, values)
        if seen == self._points.shape[1]:
            self._grow(seen)
        self._points[episodes, self._counts] = points
        self._values[episodes, self._counts] = values
        with_played = problem.covariance(points[:, None], self._points[:, : seen + 1])
        with_watched = problem.covariance(points[:, None], self.watched[None])
        self._add(points, with_played, with_watched, residuals, self._noise)
        self.seen = seen + 1
        self._find_leaders()

    def condition(self, points: Floats, values: Floats, repeats: Ints | Bools) -> None:
        """Give a new belief many plays at once, as (episodes, plays).

        Each value is the mean of its `repeats`. An episode's last plays may have none.
        """
        problem, count = self.problem, values.shape[1]
        if count > (room := self._points.shape[1]):
            self._grow(count - room)
        self._points[:, :count], self._values[:, :count] = points, values
        with_played = problem.covariance(points[:, :, None], points[:, None])
        with_watched = problem.covariance(points[:, :, None], self.watched[None, None])
        residuals = values - problem.mean_at(points.reshape(-1, problem.dim)).reshape(values.shape)
        noise = np.where(repeats, self._noise[:, None] / np.maximum(repeats, 1), math.inf)
        for t in range(count):
            self._add(*(x[:, t] for x in (points, with_played, with_watched, residuals, noise)))
        self._counts[:], self.seen = np.count_nonzero(repeats, axis=1), count
        self._find_leaders()

    def _add(
        self, points: Floats, played: Floats, watched: Floats, y: Floats, noise: Floats
    ) -> None:
        """One play, from its covariances, its residual and the variance of its noise."""
        whole = np.ascontiguousarray
        _extend(
            whole(played), whole(watched), whole(y), self._counts, self._jitter, whole(noise),
            self._factor, self._surprises, self.loadings, self.mean, self._variance, self.sd,
        )  # fmt: skip
        _mark_played(self.watched, np.ascontiguousarray(points), self.played)
        self._counts += 1

    def _find_leaders(self) -> None:
        self.leaders, self.best, self.weights = _leaders(
            self._values, self._counts, self._noise, self._factor, self._surprises
        )
        self.best_point = self._points[np.arange(len(self.best)), self.leaders]

    def _grow(self, more: int) -> None:
        self._points = np.pad(self._points, [(0, 0), (0, more), (0, 0)])
        self._values = np.pad(self._values, [(0, 0), (0, more)])
        self._factor = np.pad(self._factor, [(0, 0), (0, more), (0, more)])
        self._surprises = np.pad(self._surprises, [(0, 0), (0, more)])
        self.loadings = np.pad(self.loadings, [(0, 0), (0, more), (0, 0)])

    def at(self, rows: Ints, points: Floats) -> Marginals:
        return Marginals(*self.predict(rows, points))

    def predict(self, rows: Ints, points: Floats) -> tuple[Floats, Floats]:
        kernel, mean = self.problem.kernel, self.problem.mean_at(points)
        # Laid out so that each axis of each play is one long row.
        played = np.take(self.points.T, rows, axis=2).transpose(1, 2, 0)
        formula = kernel.formula
        if self.problem.kernel_arguments and (scales := self.problem.scales()).ndim > 1:
            own = [*scales[rows].T]
            formula = functools.partial(kernel.formula_with, scales=own, variance=kernel.variance)
        loadings = np.ascontiguousarray(formula(played, np.asfortranarray(points)))
        variance = np.array(kernel.formula(points, points))
        return mean, _predict(
            loadings, variance, self._factor, self._surprises, self._jitter[0], rows, mean
        )

    def joint(self, episode: int, points: Floats) -> tuple[Floats, Floats]:
        kernel, seen = self.problem.kernel, self.seen
        loadings = kernel(self.points[episode], points)
        _solve(self._factor[episode], loadings)
        mean = self.problem.mean_at(points) + self._surprises[episode, :seen] @ loadings
        return mean, kernel(points, points) - loadings.T @ loadings

    def joint_prior(self) -> JointPrior:
        self.require(JOINT)
        if self.known_prior is None:
            (self.known_prior,) = joint_priors((self.problem.kernel,), self.watched)
        return self.known_prior

    def draw(self, draws: Draws) -> Floats:
        """Matheron's rule: a prior draw, corrected by how it misses the played points."""
        sds, vectors = self.joint_prior().spectrum
        size, seen = len(self.mean), self.seen
        z = draws.normal(size + seen)
        weights = z[:, :size] @ vectors
        found = (weights * sds) @ vectors.T
        if seen:
            explained, root = self._explained_so_far(sds, vectors)
            if seen <= _SYMMETRIC_ROOTS:
                sizes, axes = np.linalg.eigh(root @ root.swapaxes(1, 2))
                root = (axes * np.sqrt(sizes.clip(0))[:, None]) @ axes.swapaxes(1, 2)
            at_played = explained @ weights[:, :, None] + root @ z[:, size:, None]
            _solve_each(self._factor, at_played)
            found -= (at_played.swapaxes(1, 2) @ self.loadings[:, :seen])[:, 0]
        return np.asarray(self.mean + found.T)

    def _explained_so_far(self, sds: Floats, vectors: Floats) -> tuple[Floats, Floats]:
        """How each played point depends on the prior's components, as (episodes, plays, those).

        Those not watched have a covariance of their own, whose Cholesky factor comes second.
        """
        formula, (count, room, _) = self.problem.kernel.formula, self._points.shape
        if self._explained is None or self._explained[0].shape[1] < room:
            self._explained = np.zeros((count, room, len(sds))), np.zeros((count, room, room))
            self._n_explained = 0
        explained, root = self._explained
        for t in range(self._n_explained, self.seen):
            point = self._points[:, t, None]
            explained[:, t] = formula(point, self.watched[None]) @ vectors / sds
            rest = formula(point, self._points[:, : t + 1])[..., None]
            rest = rest - explained[:, : t + 1] @ explained[:, t, :, None]
            _solve_each(root, row := rest[:, :t].copy())
            left = np.maximum(rest[:, t, 0] - (row**2).sum(axis=(1, 2)), 0)
            root[:, t, :t], root[:, t, t] = row[..., 0], np.sqrt(left + self._jitter + self._noise)
        self._n_explained = self.seen
        return explained[:, : self.seen], root[:, : self.seen, : self.seen]

    def gradients(self) -> Gradients:
        return self.gradients_about(self.mean, self.best)

    def gradients_about(self, mean: Floats, best: Floats) -> Gradients:
        # The best exact value counts too, and its point may not be watched.
        known = np.full(len(best), -math.inf) if self.noise_sd else best
        return Gradients(
            self.joint_prior(), self.loadings[:, : self.seen], mean, self.sd,
            self.problem.noise_sd, np.maximum(known, mean.min(axis=0) - 50 * self.scale),
        )  # fmt: skip

    @property
    def surprises(self) -> Floats:
        """Each value's error over its predicted sd. They are standard normal if the prior holds."""
        return self._surprises[:, : self.seen]

    def last_prediction(self) -> tuple[Floats, Floats]:
        """The error with which the latest value was predicted, and that prediction's variance."""
        pivots = self._factor[:, self.seen - 1, self.seen - 1]
        return self._surprises[:, self.seen - 1] * pivots, pivots**2

    def floats_per_episode(self) -> int:
        return (self.problem.horizon + 10) * (self.problem.horizon + len(self.watched))


@inlined
def _sd(variance: float, jitter: float) -> float:
    # What the jitter alone leaves at a played point is not uncertainty.
    return math.sqrt(variance) if variance > 2 * jitter else 0.0


@compiled_in_place
def _solve(factor: Floats, columns: Floats) -> None:
    """columns ← L⁻¹ columns"""
    for i in range(len(columns)):
        for j in range(i):
            weight = factor[i, j]
            for c in range(columns.shape[1]):
                columns[i, c] -= weight * columns[j, c]
        for c in range(columns.shape[1]):
            columns[i, c] /= factor[i, i]


@compiled_in_place
def _solve_each(factors: Floats, columns: Floats) -> None:
    for e in range(len(factors)):
        _solve(factors[e], columns[e])


@compiled_in_place
def _mark_played(watched: Floats, points: Floats, played: Bools) -> None:
    for c in range(len(watched)):
        for e in range(len(points)):
            same = True
            for axis in range(points.shape[1]):
                same &= watched[c, axis] == points[e, axis]
            played[c, e] |= same


@compiled_in_place
def _extend(
    with_played: Floats,
    with_watched: Floats,
    residuals: Floats,
    counts: Ints,
    jitter: Floats,
    noise: Floats,
    factor: Floats,
    surprises: Floats,
    loadings: Floats,
    mean: Floats,
    variance: Floats,
    sd: Floats,
) -> None:
    """Add one row to L. Column counts[e] of `with_played` is the new point's own variance."""
    for e in range(len(residuals)):
        t = counts[e]
        left, surprise, new = with_played[e, t], residuals[e], with_watched[e]
        for i in range(t):
            entry = with_played[e, i]
            for j in range(i):
                entry -= factor[e, i, j] * factor[e, t, j]
            factor[e, t, i] = entry = entry / factor[e, i, i]
            left -= entry * entry
            surprise -= entry * surprises[e, i]
            for c in range(len(new)):
                new[c] -= entry * loadings[e, i, c]
        factor[e, t, t] = pivot = math.sqrt(max(left, 0.0) + jitter[e] + noise[e])
        surprises[e, t] = surprise = surprise / pivot
        for c in range(len(new)):
            loadings[e, t, c] = loading = new[c] / pivot
            mean[c, e] += loading * surprise
            variance[c, e] -= loading * loading
            sd[c, e] = _sd(variance[c, e], jitter[e])


@compiled
def _leaders(
    values: Floats, counts: Ints, noise: Floats, factor: Floats, surprises: Floats
) -> tuple[Ints, Floats, Floats]:
    """Each episode's play with the highest posterior mean, which is y − σε² L⁻ᵀ surprises."""
    leaders, best = np.zeros(len(counts), np.int64), np.full(len(counts), -math.inf)
    every = np.zeros(values.shape)
    for e in range(len(counts)):
        weights = every[e]
        for i in range(counts[e]):
            weights[i] = surprises[e, i]
        for i in range(counts[e] - 1, -1, -1):
            mean = values[e, i]
            if noise[e]:
                weights[i] /= factor[e, i, i]
                mean -= noise[e] * weights[i]
                for j in range(i):
                    weights[j] -= factor[e, i, j] * weights[i]
            if mean >= best[e]:
                leaders[e], best[e] = i, mean
    return leaders, best, every


@compiled
def _predict(
    cov: Floats,
    variance: Floats,
    factor: Floats,
    surprises: Floats,
    jitter: float,
    rows: Ints,
    mean: Floats,
) -> Floats:
    """From the prior `cov` with the played points, add the data's share to `mean`; give the sd."""
    sd = np.empty(len(rows))
    start = 0
    while start < len(rows):
        e, stop = rows[start], start
        while stop < len(rows) and rows[stop] == e:
            stop += 1
        loadings = np.empty((len(cov), stop - start))
        for i in range(len(cov)):
            for n in range(start, stop):
                loadings[i, n - start] = cov[i, n]
        _solve(factor[e], loadings)
        for n in range(start, stop):
            for i in range(len(cov)):
                mean[n] += loadings[i, n - start] * surprises[e, i]
                variance[n] -= loadings[i, n - start] ** 2
            sd[n] = _sd(variance[n], jitter)
        start = stop
    return sd
