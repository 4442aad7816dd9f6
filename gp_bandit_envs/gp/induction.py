"""Backward induction for the max-reward game: equation 1 of Grünewälder et al. (2010).

A state is the posterior mean on a finite set of points and the best value seen. The gain of playing
x with d plays left is its expected improvement plus the expected best gain with d − 1 left. The
covariance after a play does not depend on the value seen, so all outcomes descend together.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs.arrays import Bools, Floats
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.function_belief import FunctionBelief
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.search import spread
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.normal import log_improvements, polynomial, textbook_loss

# Work is counted in expected improvements: a core computes a few hundred million a second.
_PATIENT, MOST_WORK = 5e8, 3e10
NODES_PER_PANEL, FEWEST_PANELS = 4, 8
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(NODES_PER_PANEL)
_REACH = 4.6  # outcomes further out have a chance of 4e-6
_NO_GAIN = 5.5  # this many sds below the best, an improvement is worth under 4e-9


def _fit_loss() -> tuple[float, ...]:
    """A polynomial for f(−z)^¼, good to 1e-7 in f: the innermost loop runs billions of times."""
    root = np.polynomial.Chebyshev.interpolate(
        lambda z: textbook_loss(z) ** 0.25, 11, (0, _NO_GAIN)
    )
    return tuple(root.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


_LOSS_ROOT = _fit_loss()


@dataclass(frozen=True)
class Tree:
    """The shape of a search. With a `width`, a state tries only that many well-spread points."""

    panels: int
    width: int | None = None

    def work(self, size: int, depth: int) -> float:
        """How many expected improvements one decision over `size` points computes."""
        work = float(size)
        for level in range(1, min(depth, size)):
            moves = size - level + 1
            work *= min(self.width or moves, moves) * self.panels * NODES_PER_PANEL
            work = min(work, 1e100)
        return work


@dataclass(frozen=True)
class Search:
    tree: Tree
    points: Floats
    apart: Floats
    known_below: float  # a variance below this is rounding

    def gains(
        self, means: Floats, bests: Floats, cov: Floats, depth: int, first: Bools | None = None
    ) -> Floats:
        """Each play's expected rise in the best value, as (states, points); −inf if untried.

        `first` marks the plays to try first, if the others are only for later.
        """
        variance = np.diag(cov)
        sd = np.sqrt(np.where(variance > self.known_below, variance, 0))
        leads = means - bests[:, None]
        log_gains = log_improvements(leads.ravel(), np.tile(sd, len(means))).reshape(means.shape)
        gains = np.exp(log_gains)
        if depth == 1:
            return gains
        tried = (sd > 0) | (leads > math.sqrt(self.known_below))
        if first is not None:
            tried &= first
        elif self.tree.width is not None:
            shortlist = np.zeros_like(tried)
            shortlist[spread(log_gains, self.points, self.apart, self.tree.width, math.inf)] = True
            tried &= shortlist
        if depth == 2:
            gains += _last_play(leads, cov, sd, tried, self.tree.panels, self.known_below)
        else:
            # Before the first play on an even grid, half the plays are the others' mirror images.
            mirrored = _is_mirrored(means[:, ::-1], means) and _is_mirrored(cov[::-1, ::-1], cov)
            for x in np.flatnonzero(tried.any(axis=0)):
                states, twin = tried[:, x], len(cov) - 1 - x
                if mirrored and twin < x and self.tree.width is None:
                    gains[:, x] = gains[:, twin]
                else:
                    gains[states, x] += self._later_plays(leads[states], cov, sd[x], x, depth - 1)
        return np.where(tried, gains, -math.inf)

    def _later_plays(self, leads: Floats, cov: Floats, sd: float, x: np.intp, depth: int) -> Floats:
        slopes = cov[x] / sd if sd else np.zeros(len(cov))
        z, weights = outcome_table(leads[:, x].copy(), sd, self.tree.panels)
        means = (leads[:, None] + z[:, :, None] * slopes).reshape(-1, len(cov))
        later = self.gains(means, np.maximum(means[:, x], 0), cov - np.outer(slopes, slopes), depth)
        return np.asarray((weights * later.max(axis=1).clip(0).reshape(z.shape)).sum(axis=1))


def full_tree(size: int, depth: int, budget: float) -> Tree:
    """The finest quadrature within the budget, for a search that tries every point."""
    fitting = (Tree(n) for n in (100, 40, 24, 16, 12) if Tree(n).work(size, depth) <= budget)
    return next(fitting, Tree(FEWEST_PANELS))


def gains(
    belief: FunctionBelief,
    episode: int,
    points: Floats,
    tree: Tree,
    depth: int,
    first: Bools | None = None,
) -> Floats:
    """The expected best value after `depth` plays, by first play."""
    mean, cov = belief.joint(episode, points)
    # Before the first play, a level that every outcome beats serves as the best value seen.
    best = belief.best[episode] if belief.seen else mean.min() - 10 * belief.scale
    search = Search(tree, points, 0.35 * belief.search_unit, 1e-9 * belief.scale**2)
    return np.asarray(best + search.gains(mean[None], np.array([best]), cov, depth, first)[0])


@functools.lru_cache(maxsize=8)
def opening_gains(problem: Process, points: bytes, tree: Tree, depth: int) -> Floats:
    """The first decision is the dearest, and is the same in every episode."""
    watched = np.frombuffer(points).reshape(-1, problem.dim).copy()
    return gains(GPBelief(problem, 1, watched), 0, watched, tree, depth)


def optimal_value(problem: Process) -> float:
    """The optimal policy's expected best value, on candidates."""
    assert problem.candidates is not None
    if problem.repeats_pay or problem.n_initial:
        raise ValueError("optimal_value is for the best value, without noise or initial rounds.")
    size = len(problem.candidates)
    depth = min(problem.horizon, size)
    if depth == 1:
        return float(problem.mean_at(problem.candidates).max())
    coarsest = Tree(FEWEST_PANELS)
    if coarsest.work(size, depth) > MOST_WORK or size > 4096:
        horizon = max(d for d in range(1, min(depth, 9)) if coarsest.work(size, d) <= MOST_WORK)
        raise ValueError(
            f"optimal_value with {size} candidates and horizon={problem.horizon} is too much work "
            f"to finish. What fits: horizon={horizon} with these candidates, or horizon=4 with 30."
        )
    tree = full_tree(size, depth, _PATIENT)
    best = opening_gains(problem, problem.candidates.tobytes(), tree, depth).max()
    return float(max(best, problem.mean_at(problem.candidates).max()))


def _is_mirrored(flipped: Floats, array: Floats) -> bool:
    return bool(np.abs(flipped - array).max() <= 1e-12 * np.abs(array).max())


@inlined
def _outcomes(lead: float, sd: float, z: Floats, weights: Floats) -> None:
    """Composite Gauss–Legendre nodes for a standard normal, with a panel edge at the incumbent.

    The integrand has a kink there, across which Gauss–Hermite converges erratically.
    """
    panels = len(z) // NODES_PER_PANEL
    kink = -lead / sd if abs(lead) < 0.99 * _REACH * sd else 0.0
    below = min(max(round(panels * (kink + _REACH) / (2 * _REACH)), 1), panels - 1)
    for panel in range(panels):
        half = (
            (_REACH + kink) / below / 2 if panel < below else (_REACH - kink) / (panels - below) / 2
        )
        centre = kink + (2 * (panel - below) + 1) * half
        for i in range(NODES_PER_PANEL):
            at = panel * NODES_PER_PANEL + i
            z[at] = centre + half * _NODES[i]
            weights[at] = half * _WEIGHTS[i] * math.exp(-(z[at] ** 2) / 2) / math.sqrt(math.tau)


@compiled
def outcome_table(leads: Floats, sd: float, panels: int) -> tuple[Floats, Floats]:
    z = np.empty((len(leads), panels * NODES_PER_PANEL))
    weights = np.empty_like(z)
    for state in range(len(leads)):
        _outcomes(leads[state], sd, z[state], weights[state])
    return z, weights


@inlined
def _raise_to_improvement(
    top: Floats, z: Floats, rise: Floats, lead: float, slope: float, sd: float
) -> None:
    """For each outcome z, raise `top` to one point's expected improvement after it."""
    per_sd = 1 / sd
    for n in range(len(z)):
        ahead = lead + slope * z[n] - rise[n]
        root = polynomial(_LOSS_ROOT, min(abs(ahead) * per_sd, _NO_GAIN))
        top[n] = max(top[n], max(ahead, 0.0) + sd * (root * root) * (root * root))


@compiled
def _last_play(
    leads: Floats,
    cov: Floats,
    sd: Floats,
    tried: Bools,
    panels: int,
    known_below: float,
) -> Floats:
    """The expected best improvement of one more play, after each tried first play."""
    states, size = leads.shape
    count = panels * NODES_PER_PANEL
    z, weights, rise, top = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    slopes, sds = np.empty(size), np.empty(size)
    gains = np.zeros((states, size))
    for x in range(size):
        if not tried[:, x].any():
            continue
        for j in range(size):
            slopes[j] = cov[x, j] / sd[x] if sd[x] > 0 else 0.0
            left = cov[j, j] - slopes[j] ** 2
            sds[j] = math.sqrt(left) if left > known_below else 1e-100
        for state in range(states):
            if not tried[state, x]:
                continue
            _outcomes(leads[state, x], sd[x], z, weights)
            for n in range(count):
                rise[n], top[n] = max(leads[state, x] + sd[x] * z[n], 0.0), 0.0
            for j in range(size):
                lead, slope, spread_j = leads[state, j], slopes[j], sds[j]
                # Most points stay far below the best whatever is seen, and can gain nothing.
                if lead + abs(slope) * _REACH > -_NO_GAIN * spread_j:
                    _raise_to_improvement(top, z, rise, lead, slope, spread_j)
            for n in range(count):
                gains[state, x] += weights[n] * top[n]
    return gains
