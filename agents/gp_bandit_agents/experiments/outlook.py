"""What the search expects of one result, and of a run's chance to yield it at all."""

import copy

import numpy as np
from scipy.special import log_ndtr

from gp_bandit_agents.experiments.front import log_difference
from gp_bandit_agents.experiments.runs import Runs
from gp_bandit_agents.experiments.space import Space
from gp_bandit_agents.experiments.surrogate import Surrogate
from gp_bandit_envs.arrays import Floats

_CHANCE_FAILURES = 0.5  # the noise in working or failing, as a share of its sd
_UNSQUEEZED = 0.3  # the share of the results that a warp leaves nearly as they are
_LOG_ODDS_TO_WARP = 2.0


class Working:
    """A fit to which runs worked and which failed."""

    def __init__(self, space: Space, runs: Runs) -> None:
        worked = np.repeat([1.0, -1.0], [len(runs.finished), len(runs.failed)])
        tried = np.concatenate([runs.finished, runs.failed])
        self._fit = Surrogate(space, tried, worked, _CHANCE_FAILURES * worked.std())

    def log_chance(self, points: Floats) -> Floats:
        fit, (mean, sd) = self._fit, self._fit.predict(points)
        return log_ndtr((mean + fit.centre / fit.spread) / np.hypot(sd, fit.fit.noise_sd))


class Outlook:
    """A fit to the results, or if that explains them better, to a warp of them.

    A cliff or a long tail would set the fit's scale, and drown the small differences among the
    results that matter, which are those near the `focus`, if any. The warp squeezes the others.
    `limits` are those of the requirement, in the model's own units.
    """

    def __init__(
        self, space: Space, runs: Runs, noise_sd: float | None, focus: Floats, limits: Floats
    ) -> None:
        self.model = model = Surrogate(space, runs.finished, runs.values, noise_sd)
        limits = np.array([_lowest(limits[0], runs.values), -_lowest(-limits[1], -runs.values)])
        if len(focus) and np.ptp(runs.values):
            gaps = runs.values - (centre := focus.mean())
            width = max(np.quantile(np.abs(gaps[gaps != 0]), _UNSQUEEZED), np.ptp(focus))
            warped = Surrogate(space, runs.finished, width * np.arcsinh(gaps / width), noise_sd)
            slopes = model.spread / warped.spread / np.hypot(1, gaps / width)
            log_odds = warped.log_posterior + np.log(slopes).sum() - model.log_posterior
            if log_odds > _LOG_ODDS_TO_WARP:
                self.model, limits = warped, width * np.arcsinh((limits - centre) / width)
        limits -= self.model.centre
        # Where all results are equal, the nearer limit sets the scale.
        self.limits = limits / (self.model.spread or np.nan_to_num(np.abs(limits).min()) or 1)
        self._measured = copy.deepcopy(self.model) if np.isfinite(limits).any() else self.model

    def log_chance_of_passing(self, points: Floats, *, trusting: bool) -> Floats:
        """Only if `trusting` does it count on pending runs to return their means."""
        mean, sd = (self.model if trusting else self._measured).predict(points)
        low, high = (self.limits[:, None] - mean) / np.hypot(sd, self.model.fit.noise_sd)
        low, high = np.where(low > -high, [-high, -low], [low, high])  # the exact tail
        return log_difference(log_ndtr(high), log_ndtr(low))


def _lowest(limit: float, values: Floats) -> float:
    """Counts and yes or no lie on their limit, and a smooth fit needs it between two of them.

    It goes near the one that passes, since the jump may come anywhere on the way.
    """
    if np.isclose(values, limit, 1e-12, 1e-300).sum() < 2:
        return limit
    passed, missed = values[values >= limit], values[values < limit]
    return float(0.85 * min(passed, default=limit + 1) + 0.15 * max(missed, default=limit - 1))
