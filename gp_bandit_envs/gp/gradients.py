"""Knowledge gradients on a GP: exact ones where they are wanted, and cheap bounds on them all.

Observing x moves the means to μ + bZ. Let G(z) = max(μ + bz) + max(μ − bz) − 2 max μ. Then ν is the
integral of G(z) φ(z) over z > 0. G is convex, so its chords between a few nodes lie above it. Each
node is the mean of Z within a cell, so by Jensen's inequality the same values give a floor.
"""

import math

import numpy as np
from scipy.special import ndtr

from gp_bandit_envs.arrays import Bools, Floats, Observations
from gp_bandit_envs.gp.joint import JointPrior, single
from gp_bandit_envs.numerics.envelope import log_knowledge_gradients
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined
from gp_bandit_envs.numerics.normal import density, textbook_loss

_CELLS = np.array([0, 0.7, 1.3, 1.85, 2.35, 2.85, 3.5, 4.5, math.inf])
_CHANCES = -np.diff(ndtr(-_CELLS))
_NODES = np.append(0, -np.diff(density(_CELLS)) / _CHANCES)
_BEYOND = textbook_loss(_NODES)  # E (Z − z)⁺
_CHORD_WEIGHTS = np.diff(np.diff(_BEYOND) / np.diff(_NODES), append=0)
_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_LIFT = 6.0  # keeps the highest line above 0 at every node
_AT_ONCE = 64  # actions, whose covariances then stay in the processor's cache


class Gradients:
    """`mean` and `sd` are (actions, episodes). An episode's posterior covariance is the prior's
    less loadingsᵀ loadings. `known` is a value to beat that is not among the actions.
    """

    def __init__(
        self,
        prior: JointPrior,
        loadings: Floats,
        mean: Floats,
        sd: Floats,
        noise_sd: float,
        known: Floats,
    ) -> None:
        self._prior, self._loadings = prior, loadings
        self._heights = np.ascontiguousarray(np.vstack([mean, known]).T)
        self._orders = np.argsort(-self._heights)
        self._scales = np.divide(1, np.hypot(sd, noise_sd), out=np.zeros(sd.shape), where=sd > 0).T

    def write_exact(self, wanted: Bools, log_nu: Floats) -> None:
        for e in np.flatnonzero(wanted.any(axis=0)):
            rows, loadings = np.flatnonzero(wanted[:, e]), self._loadings[e]
            cov = np.zeros((len(rows), len(wanted) + 1))  # the known value's line is flat
            np.subtract(self._prior.cov[rows], loadings.T[rows] @ loadings, out=cov[:, :-1])
            log_nu[rows, e] = log_knowledge_gradients(
                self._heights[e], self._orders[e], cov, self._scales[e, rows]
            )

    def bounds(self) -> tuple[Floats, Floats]:
        """A floor and a ceiling on each ν. They come from float32, and allow for its rounding."""
        unit, (count, seen, size) = self._prior.largest_sd, self._loadings.shape
        heights = single(_LIFT + (self._heights - self._heights.max(axis=1, keepdims=True)) / unit)
        scales, nodes = self._scales * unit, _NODES[1:].astype(np.float32)
        rough_scales = np.ascontiguousarray(scales, np.float32)
        at_nodes = np.empty((count, size, len(nodes)))
        for e in range(count):
            loadings = single(self._loadings[e] / unit)
            by_action = loadings.T.copy()
            for start in range(0, size, _AT_ONCE):
                some = slice(start, start + _AT_ONCE)
                _write_g(
                    heights[e], self._prior.rough_cov[some], by_action[some] @ loadings,
                    rough_scales[e, some], nodes, at_nodes[e, some],
                )  # fmt: skip
        rounding = _ROUNDING * (seen + 8) * (1 + scales)
        floors = np.maximum(at_nodes @ _CHANCES - rounding, 0)
        # No slope exceeds 1, which bounds G beyond the last node.
        ceilings = np.where(scales > 0, at_nodes @ _CHORD_WEIGHTS + rounding + 2 * _BEYOND[-1], 0.0)
        return unit * floors.T, np.ascontiguousarray(unit * ceilings.T)


class SummedGradients:
    """A weighted sum of several, with the weights as (those, episodes)."""

    def __init__(self, terms: list[Gradients], weights: Floats) -> None:
        self._terms = list(zip(terms, weights, strict=True))

    def write_exact(self, wanted: Bools, log_nu: Floats) -> None:
        log_nu[wanted] = -math.inf
        for term, weights in self._terms:
            term.write_exact(wanted, own := np.full(log_nu.shape, -math.inf))
            np.logaddexp(log_nu, own + np.log(weights), out=log_nu, where=wanted)

    def bounds(self) -> tuple[Floats, Floats]:
        floors, ceilings = np.sum([w * np.array(term.bounds()) for term, w in self._terms], axis=0)
        return floors, ceilings


@inlined
def _higher(bits: np.int32, value: np.float32) -> np.int32:
    """Positive floats are ordered as their bits are, and only integer maxima are vectorised."""
    other = np.float32(value).view(np.int32)
    return other if other > bits else bits


@inlined
def _unlifted(bits: np.int32) -> float:
    return float(np.int32(bits).view(np.float32)) - _LIFT


@compiled_in_place
def _write_g(
    heights: Observations,
    prior: Observations,
    explained: Observations,
    scales: Observations,
    nodes: Observations,
    g: Floats,
) -> None:
    for x in range(len(g)):
        cov, own = explained[x], prior[x]
        for j in range(len(cov)):
            cov[j] = own[j] - cov[j]
        for k in range(0, len(nodes), 2):  # two nodes share each pass over the lines
            near, far = nodes[k] * scales[x], nodes[k + 1] * scales[x]
            a = b = c = d = _higher(np.int32(0), heights[-1])
            for j in range(len(cov)):
                height, slope = heights[j], cov[j]
                a, b = _higher(a, height + near * slope), _higher(b, height - near * slope)
                c, d = _higher(c, height + far * slope), _higher(d, height - far * slope)
            g[x, k], g[x, k + 1] = _unlifted(a) + _unlifted(b), _unlifted(c) + _unlifted(d)
