"""The front of several objectives, and the volume that a run is expected to add beneath it.

Higher is better in each. With one objective, that volume is the expected improvement.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Bools, Floats
from gp_bandit_envs.numerics.normal import log_improvements


def on_front(values: Floats) -> Bools:
    """Which rows no other beats in one objective, and at least equals in the rest."""
    at_least = (values[:, None] >= values).all(axis=2)
    return np.asarray(~(at_least & ~at_least.T).any(axis=0))


def open_boxes(front: Floats, reference: Floats) -> tuple[Floats, Floats]:
    """The low and high corners of boxes that tile all above `reference` and not under `front`."""
    low, high = reference[None].copy(), np.full((1, len(reference)), math.inf)
    for point in front[np.argsort(-front[:, 0], kind="stable")]:
        is_cut = (low < point).all(axis=1)
        pieces, low, high = [(low[~is_cut], high[~is_cut])], low[is_cut], high[is_cut]
        for axis in np.arange(len(point)):
            sticks_out, is_this = high[:, axis] > point[axis], np.arange(len(point)) == axis
            pieces.append((np.where(is_this, point, low)[sticks_out], high[sticks_out]))
            high = np.where(is_this, np.minimum(high, point), high)
        low, high = (np.concatenate(corners) for corners in zip(*pieces, strict=True))
    return low, high


def log_expected_gain(
    boxes: tuple[Floats, Floats], predicted: list[tuple[Floats, Floats]]
) -> Floats:
    """log Σ over boxes Π over objectives (EI(low) − EI(high)), from each one's means and sds."""
    logs = np.zeros(())
    for low, high, (mean, sd) in zip(boxes[0].T, boxes[1].T, predicted, strict=True):
        levels, which = np.unique(np.r_[low, high], return_inverse=True)
        leads = mean - levels[:-1, None]  # the last level is inf
        gains = np.full((len(levels), len(mean)), -math.inf)
        gains[:-1] = log_improvements(leads.ravel(), np.tile(sd, len(leads))).reshape(leads.shape)
        logs = logs + log_difference(gains[which[: len(low)]], gains[which[len(low) :]])
    return np.asarray(np.logaddexp.reduce(logs, axis=0))


def log_difference(larger: Floats, smaller: Floats) -> Floats:
    """log(exp(larger) − exp(smaller))"""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(larger + np.log1p(-np.exp(np.fmin(smaller - larger, 0))))
