"""Arms with normal noise and a normal prior."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from gp_bandit_envs import caveats, checks
from gp_bandit_envs.arms import correlated, independent
from gp_bandit_envs.arms.expected import NormalBest
from gp_bandit_envs.arms.independent import own
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.truth import ArmsEpisodes, ArmsTruth, begin_pull
from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.core.belief import Belief, restore_ties
from gp_bandit_envs.numerics.covariance import correlate, square_root
from gp_bandit_envs.numerics.jit import compiled_in_place
from gp_bandit_envs.numerics.streams import Draws, normal_of

RANGES = {
    "noise_sd": (0.0, checks.LARGEST),
    "prior_mean": (-checks.LARGEST, checks.LARGEST),
    "prior_sd": (0.0, math.inf),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianProblem(ArmsProblem):
    """Arms with normal noise and a normal prior, with one value per arm in each array.

    `prior_sd` is inf under a flat prior. `prior_cov` is None for independent arms. On the subset
    bandit, row i of `subsets` lists the items of arm i.
    """

    noise_sd: Floats
    prior_mean: Floats
    prior_sd: Floats
    prior_cov: Floats | None = None
    clip: tuple[float, float] | None = None
    subsets: Ints | None = None
    family = "gaussian"
    _belief_mixes = True
    _assumable = (*RANGES, "correlated")

    @cached_property
    def prior_root(self) -> Floats:
        """A square root of `prior_cov`."""
        assert self.prior_cov is not None
        root = square_root(self.prior_cov)
        root.flags.writeable = False
        return root

    def _prior(self) -> tuple[Floats, Floats, Floats]:
        return self._of("prior_mean"), self._of("prior_sd"), self._of("noise_sd")

    def _fields_for(self, drawn: dict[str, Any]) -> dict[str, Any]:
        sizes = super()._fields_for(drawn)
        n_arms = sizes.get("n_arms", self.n_arms)
        values = {name: drawn.get(name, getattr(self, name)) for name in RANGES}
        return sizes | {name: np.resize(value, n_arms) for name, value in values.items()}

    def _mixing(self, each: dict[str, Any]) -> Self:
        per_arm = {
            name: np.ones(self.n_arms) * values.reshape(len(values), -1)
            for name, values in each.items()
            if name in RANGES
        }
        return super()._mixing(each | per_arm)

    def _expected_best(self, count: int) -> NormalBest:
        return NormalBest(self, count)

    def belief(self, count: int, **assumed: Any) -> Belief:
        if assumed:
            return self._assuming(**assumed).belief(count)
        prior = (*self._prior(), count)
        if self.prior_cov is None:
            return independent.IndependentGaussian(*prior)
        return correlated.CorrelatedGaussian(*prior, self.prior_cov, self.prior_root)

    def _assuming(self, correlated: bool = True, **assumed: Any) -> "GaussianProblem":
        changes: dict[str, Any] = {
            name: checks.one_or_each(name, value, self.n_arms, "arm", *RANGES[name])
            for name, value in assumed.items()
        }
        sd, cov = changes.get("prior_sd", self.prior_sd), self.prior_cov
        if cov is None or not correlated or np.isinf(sd).any():
            cov = None
        elif "prior_sd" in changes:
            ratio = np.divide(sd, self.prior_sd, out=np.zeros_like(sd), where=self.prior_sd > 0)
            cov = cov * np.outer(ratio, ratio)
            np.fill_diagonal(cov, sd**2)
        each = {name: values for name, values in self._each.items() if name not in changes}
        root = {} if cov is None or cov is self.prior_cov else {"prior_root": square_root(cov)}
        return self._changed(**changes, **root, prior_cov=cov, _each=each)

    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        (mean, sd, noise), cov = self._prior(), self.prior_cov
        if cov is None:
            return independent.mean_from_totals(mean, sd, noise, pulls, sums)
        rows = zip(*np.broadcast_arrays(mean, noise, pulls, sums), strict=True)
        means = np.array([correlated.Conditioned(row[0], cov, *row[1:]).mean for row in rows])
        return restore_ties(means.T, float(self.prior_sd.max())).T

    def _noise_units(self) -> Floats:
        return np.asarray(self._of("noise_sd").reshape(-1, self.n_arms))

    def _reward_range(self) -> tuple[float, float]:
        if self.clip is not None and math.isfinite(sum(self.clip)):
            return self.clip
        flat = np.isinf(self.prior_sd)
        reach = 3 * np.hypot(np.where(flat, 1.0, self.prior_sd), self.noise_sd)
        low, high = (self.prior_mean - reach).min(), (self.prior_mean + reach).max()
        if flat.any():
            caveats.warn(
                f"exp3pp cannot tell the size of rewards from a flat prior, and assumes "
                f"[{low:.3g}, {high:.3g}]: pass reward_range=(low, high).",
                stacklevel=2,
            )
        return float(low), float(high if high > low else low + 1)

    def _divergences(self, means: Floats) -> Floats:
        return np.asarray(((means.max() - means) / self.noise_sd) ** 2 / 2)

    def _prior_record(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in RANGES}
        shortest = {name: x[0] if (x == x[0]).all() else x for name, x in arrays.items()}
        return shortest | {"prior_cov": self.prior_cov, "clip": self.clip}


class GaussianTruth(ArmsTruth):
    problem: GaussianProblem

    def draw_means(self, draws: Draws) -> Floats:
        (mean, sd, _), z = self.problem._prior(), draws.normal(self.problem.n_arms)
        if self.problem.prior_cov is None:
            return mean + sd * z
        return mean + correlate(self.problem._frame.prior_root.copy(), z)

    def _pull(self, arms: Ints, of: ArmsEpisodes, values: Floats, true: Floats) -> None:
        low, high = self.problem.clip or (-math.inf, math.inf)
        _pull(arms, of.means, of.pulls, of.keys, of.sums, values, true, of.noise_sd, low, high)


@compiled_in_place
def _pull(
    arms: Ints, means: Floats, pulls: Ints, keys: Keys, sums: Floats, values: Floats, true: Floats,
    noise_sd: Floats, low: float, high: float,
) -> None:  # fmt: skip
    for e in range(len(arms)):
        arm, mean, noise = begin_pull(e, arms, means, pulls, keys)
        value = min(max(mean + noise_sd[own(e, len(noise_sd)), arm] * normal_of(noise), low), high)
        values[e], true[e] = value, mean
        sums[e, arm] += value


def subsets_of(n_items: int, size: int) -> Ints:
    return np.array(list(itertools.combinations(range(n_items), size)), np.int64)
