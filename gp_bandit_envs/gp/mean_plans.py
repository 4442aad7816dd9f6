"""Backward induction where what pays is a posterior mean, as with noise or with every value paid.

After the plan the player keeps to the point with the highest mean. So a plan of one play is the
knowledge gradient, or its online form.
"""

import math
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.induction import Tree, outcome_table
from gp_bandit_envs.numerics.envelope import log_knowledge_gradients


@dataclass(frozen=True)
class MeanPlan:
    """A planned play is paid `now` times its mean, and the plan's end `later` times the highest."""

    tree: Tree
    noise_sd: float
    now: float
    later: float
    known_below: float  # a variance below this is rounding

    def values(self, means: Floats, cov: Floats, depth: int) -> Floats:
        """What each play leads to, as (states, points); −inf if untried."""
        variance = np.diag(cov)
        spread = np.sqrt(variance.clip(self.known_below) + self.noise_sd**2)
        scale = (variance > self.known_below) / spread
        nu = np.exp([log_knowledge_gradients(x, np.argsort(-x), cov, scale) for x in means])
        after = self.later + self.now * (depth - 1)
        one_step = self.now * means + after * (means.max(axis=1, keepdims=True) + nu)
        if depth == 1:
            return np.asarray(one_step)
        ranked = np.argsort(-one_step.round(12), axis=1, kind="stable")[:, : self.tree.width]
        values = np.full(means.shape, -math.inf)
        for x in np.unique(ranked):
            states, slopes = (ranked == x).any(axis=1), cov[x] * scale[x]
            rivals = np.delete(means[states], x, axis=1).max(axis=1, initial=-math.inf)
            z, weights = outcome_table(means[states, x] - rivals, slopes[x], self.tree.panels)
            moved = (means[states, None] + z[:, :, None] * slopes).reshape(-1, len(cov))
            best = self.values(moved, cov - np.outer(slopes, slopes), depth - 1).max(axis=1)
            expected = np.average(best.reshape(z.shape), axis=1, weights=weights)
            values[states, x] = self.now * means[states, x] + expected
        return values
