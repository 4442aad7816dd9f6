"""Arms with normal noise and a normal prior."""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gp_bandit_envs import caveats, checks
from gp_bandit_envs.arms import correlated, independent
from gp_bandit_envs.arms.doubt import DoubtingCorrelated, DoubtingGaussian
from gp_bandit_envs.arms.expected import NormalBest
from gp_bandit_envs.arms.fading import Kalman
from gp_bandit_envs.arms.independent import own
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.sample_means import SampleMeans
from gp_bandit_envs.arms.truth import ArmsEpisodes, ArmsTruth, begin_pull
from gp_bandit_envs.arrays import Array, Floats, Ints, Keys, Record
from gp_bandit_envs.core.belief import Belief, restore_ties
from gp_bandit_envs.core.problem import SIZES
from gp_bandit_envs.numerics.covariance import correlate, square_root
from gp_bandit_envs.numerics.jit import compiled_in_place
from gp_bandit_envs.numerics.streams import Draws, normal_of
from gp_bandit_envs.rendering.text import in_figures

RANGES = {
    "noise_sd": (0.0, checks.LARGEST),
    "prior_mean": (-checks.LARGEST, checks.LARGEST),
    "prior_sd": (0.0, math.inf),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianProblem(ArmsProblem):
    """Arms with normal noise and a normal prior, with one value per arm in each array.

    In a batch whose episodes differ in one of these, that array has a row for each episode.
    `prior_sd` is inf under a flat prior. `prior_cov` is None for independent arms. On the subset
    bandit, row i of `subsets` lists the items of arm i.
    """

    noise_sd: Floats
    prior_mean: Floats
    prior_sd: Floats
    prior_cov: Floats | None = None
    clip: tuple[float, float] | None = None
    subsets: Ints | None = None
    drift: float | Floats = 0.0
    family = "gaussian"

    @property
    def drifts(self) -> bool:
        return "drift" in self.vary or bool(np.any(self.drift))

    @property
    def assumable(self) -> tuple[str, ...]:
        return (*RANGES, "correlated", *["doubt"] * (not self.drifts))

    @property
    def has_totals(self) -> bool:
        return not self.drifts

    @cached_property
    def prior_root(self) -> Floats:
        """A square root of `prior_cov`."""
        assert self.prior_cov is not None
        if self.drawn_from is not None and self.drawn_from.prior_cov is self.prior_cov:
            return self.drawn_from.prior_root
        root = square_root(self.prior_cov)
        root.flags.writeable = False
        return root

    def prior(self) -> tuple[Floats, Floats, Floats]:
        return self.prior_mean, self.prior_sd, self.noise_sd

    def fields_from(self, shared: Record, each: Mapping[str, Array]) -> Record:
        changes, n_arms = super().fields_from(shared, each), shared.get("n_arms", self.n_arms)
        for name in RANGES:
            if name in each:
                changes[name] = np.ones(n_arms) * each[name].reshape(len(each[name]), -1)
            elif name in shared or n_arms != self.n_arms:
                changes[name] = np.resize(shared.get(name, getattr(self, name)), n_arms)
        return changes

    def expected_best(self, count: int) -> NormalBest:
        return NormalBest(self, independent.IndependentGaussian(*self.prior(), count))

    def belief(self, count: int) -> Belief:
        if self.drifts:
            if np.isinf(self.prior_sd).any():
                raise ValueError("drift needs a prior_sd that is finite, since it is its unit.")
            return Kalman(*self.prior(), count, self.drift)
        if self.prior_cov is None:
            return independent.IndependentGaussian(*self.prior(), count)
        return correlated.CorrelatedGaussian(*self.prior(), count, self.prior_cov, self.prior_root)

    def assumed_belief(self, count: int, assumed: Record) -> Belief:
        if not assumed:
            return self.belief(count)
        changes: Record = {
            name: checks.one_or_each(name, assumed[name], self.n_arms, "arm", *RANGES[name])
            for name in RANGES.keys() & assumed.keys()
        }
        sd, cov = changes.get("prior_sd", self.prior_sd), self.prior_cov
        if cov is None or not assumed.get("correlated", True) or np.isinf(sd).any():
            cov = None
        elif "prior_sd" in changes:
            ratio = np.divide(sd, self.prior_sd, out=np.zeros_like(sd), where=self.prior_sd > 0)
            cov = cov * np.outer(ratio, ratio)
            np.fill_diagonal(cov, sd**2)
        believed = replace(self, **changes, prior_cov=cov, drawn_from=self.largest_game)
        if not (doubt := assumed.get("doubt")):
            return believed.belief(count)
        if cov is None:
            return DoubtingGaussian(*believed.prior(), count, doubt)
        return DoubtingCorrelated(*believed.prior(), count, believed.prior_root, doubt)

    def sample_means(self, count: int, noise_sd: object = None) -> Belief:
        if noise_sd is None:
            return SampleMeans(self.noise_units(), count)
        return super().sample_means(count, noise_sd)

    def belief_mixes(self, used: Collection[str]) -> Collection[str]:
        return (*SIZES, *RANGES, "drift")

    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        (mean, sd, noise), cov = self.prior(), self.prior_cov
        if cov is None:
            return independent.mean_from_totals(mean, sd, noise, pulls, sums)
        rows = zip(*np.broadcast_arrays(mean, noise, pulls, sums), strict=True)
        means = np.array([correlated.Conditioned(row[0], cov, *row[1:]).mean for row in rows])
        return restore_ties(means.T, float(self.prior_sd.max())).T

    def noise_units(self) -> Floats:
        return np.asarray(self.noise_sd.reshape(-1, self.n_arms))

    def reward_range(self) -> tuple[float, float]:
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

    def divergences(self, means: Floats) -> Floats:
        return np.asarray(((means.max() - means) / self.noise_sd) ** 2 / 2)

    def in_words(self, thing: str, value: str) -> str:
        mean, sd, noise = (
            in_figures(x[0], 8)
            if (x == x[0]).all()
            else f"{in_figures(x, 8)}, in the order of the {thing}s"
            for x in self.prior()
        )
        said = f"A {value} is the {thing}'s hidden mean, plus normal noise with an sd of {noise}. "
        if self.clip is not None:
            said += f"It is then clipped to the range {in_figures(self.clip, 8)}. "
        if np.isinf(self.prior_sd).all():
            return f"{said}Nothing is known of the means."
        said += f"The means are drawn from a normal distribution around {mean}, with an sd of {sd}."
        if self.subsets is not None:
            sets = ", ".join(map(in_figures, self.subsets))
            said += (
                f" Each is the sum of the hidden worths of its items, which in order are {sets}."
            )
        elif self.prior_cov is not None:
            said += f" Their covariance has the rows {', '.join(map(in_figures, self.prior_cov))}."
        if self.drifts:
            said += (
                f" They drift: each round draws the share {self.drift:.4g} of the variance anew."
            )
        return said

    def prior_record(self) -> Record:
        arrays = {name: getattr(self, name) for name in RANGES}
        shortest = {name: x[0] if (x == x[0]).all() else x for name, x in arrays.items()}
        drift = {"drift": self.drift} if self.drift else {}
        return shortest | {"prior_cov": self.prior_cov, "clip": self.clip} | drift


class GaussianTruth(ArmsTruth):
    problem: GaussianProblem

    def draw_means(self, draws: Draws) -> Floats:
        (mean, sd, _), z = self.problem.prior(), draws.normal(self.problem.n_arms)
        if self.problem.prior_cov is None:
            return mean + sd * z
        return mean + correlate(self.problem.prior_root.copy(), z)

    def pull(self, arms: Ints, of: ArmsEpisodes, values: Floats, true: Floats) -> None:
        low, high = self.problem.clip or (-math.inf, math.inf)
        _pull(arms, of.means, of.pulls, of.keys, of.sums, values, true, of.noise_sd, low, high)


@compiled_in_place
def _pull(
    arms: Ints, means: Floats, pulls: Ints, keys: Keys, sums: Floats, values: Floats, true: Floats,
    noise_sd: Floats, low: float, high: float,
) -> None:  # fmt: skip
    for e in range(len(arms)):
        arm, mean, noise = begin_pull(e, arms, means, pulls, keys)
        value = mean + noise_sd[own(e, len(noise_sd)), arm] * normal_of(noise)
        value = low if value < low else high if value > high else value
        values[e], true[e] = value, mean
        sums[e, arm] += value


def subsets_of(n_items: int, size: int) -> Ints:
    return np.array(list(itertools.combinations(range(n_items), size)), np.int64)
