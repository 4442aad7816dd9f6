"""What a player of the GP game may know, and how it sees the game."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Array, Floats, Record
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.observers import Observer
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.doubt import DoubtingGP
from gp_bandit_envs.gp.fitted import FittedBelief
from gp_bandit_envs.gp.function_belief import MARGINAL, FunctionBelief
from gp_bandit_envs.gp.induction import optimal_value
from gp_bandit_envs.gp.kernel import Stationary
from gp_bandit_envs.gp.kernel_choice import other_kernel, require_lengthscale
from gp_bandit_envs.gp.kernels import Matern52
from gp_bandit_envs.gp.observers import Posterior, RelativePoints
from gp_bandit_envs.gp.points import checked_candidates, even_grid, integer_root, sobol
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.rendering.scene import Scene

MAX_DIM = 10
_LEAST_HALF = 50  # of the points that an agent scores on a line


def _half_of_a_line(scales: Floats) -> Floats:
    return np.asarray(np.maximum(_LEAST_HALF, np.ceil(5 / scales)))


@dataclass(frozen=True, eq=False, kw_only=True)
class GPProblem(Process):
    """A function on [0, 1]^dim with a Gaussian-process prior.

    `candidates` is None on the continuous cube. Otherwise action i plays its row i.
    """

    family = "gp"
    title = "the GP game"
    assumable = ("candidates", "kernel", "lengthscale", "noise_sd", "fit", "doubt")
    observers: ClassVar[Mapping[str, type]] = {"posterior": Posterior, "relative": RelativePoints}

    def belief(self, count: int) -> GPBelief:
        return GPBelief(self, count, self.search_set())

    def assumed_belief(self, count: int, assumed: Record) -> Belief:
        own, given = assumed.get("candidates"), assumed.get("kernel")
        if assumed.get("fit"):
            for name in assumed.keys() & {"lengthscale", "noise_sd", "doubt"}:
                raise ValueError(f"{name} cannot be given with fit=true, which learns it.")
            # Nothing of the stated prior may count, not even in the choice of the points to score.
            blank = replace(
                self, kernel=self.kernel.replaced_by(Matern52()), mean=0.0, knows_scale=True
            )
            if not isinstance(family := other_kernel(given or "matern52", blank), Stationary):
                raise ValueError(
                    f"fit=true needs a kernel with length scales, not {checks.brief(given)}."
                )
            return FittedBelief(blank, count, blank.search_set(own), family)
        kernel = self.kernel if given is None else other_kernel(given, self)
        if "lengthscale" in assumed:
            require_lengthscale([kernel])
            kernel = kernel.changed(assumed["lengthscale"])
            kernel.require_dim(self.dim)
        noise_sd = checks.number("noise_sd", assumed.get("noise_sd", self.noise_sd), 0)
        believed = replace(self, kernel=kernel, noise_sd=noise_sd) if assumed else self
        if (doubt := assumed.get("doubt", 0)) or not self.knows_scale:
            return DoubtingGP(believed, count, believed.search_set(own), doubt)
        return GPBelief(believed, count, believed.search_set(own))

    def belief_mixes(self, used: Collection[str]) -> Collection[str]:
        """On a line, the points to score follow from a long horizon."""
        is_plain = {*used} <= MARGINAL and self.knows_scale
        if self.candidates is not None:
            return ("horizon", "lengthscale", "noise_sd") if is_plain else ("horizon",)
        mixes_horizons = self.dim > 1 or self.horizon <= _LEAST_HALF
        return ("horizon",) * mixes_horizons + ("lengthscale",) * is_plain

    def batch_keys(self, told: Mapping[str, Array]) -> list[Array]:
        if self.dim > 1 or self.candidates is not None or "lengthscale" not in told:
            return []
        return [_half_of_a_line(told["lengthscale"])]

    def optimal_value(self) -> float:
        return super().optimal_value() if self.candidates is None else optimal_value(self)

    def search_set(self, own: ArrayLike | None = None) -> Floats:
        """The points that an agent scores: the candidates, or else its `own`, or a default."""
        if self.candidates is not None:
            if own is not None:
                raise ValueError(
                    "An agent's candidates are for the cube, and this game has its own."
                )
            return self.candidates
        if own is not None:
            return checked_candidates(own, self.dim)
        if (peaks := self.kernel.peaks(self.dim)) is not None:
            return peaks
        if self.dim == 1:
            half = max(int(_half_of_a_line(self.scales().min())), self.horizon)
            return even_grid(2 * min(half, 1024) + 1, 1)
        return even_grid(33, 2) if self.dim == 2 else sobol(10, self.dim)

    def through(self, points: Floats) -> "GPProblem":
        """The same game with these candidates."""
        largest = self.drawn_from and self.drawn_from.through(points)
        return replace(self, candidates=points.copy(), drawn_from=largest)

    def observer_at(self, points: Floats, kind: str, count: int) -> Observer:
        """For a policy that plays the cube through points of its own."""
        observer = self.observers[kind](self.through(points), count)
        observer.belief.problem = self  # so that it takes any point as an action
        return cast(Observer, observer)

    def settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[Record]:
        for axes in [dim] if n is None else [self.dim, *range(1, MAX_DIM + 1)]:
            base: Record = {"dim": axes, "candidates": None}
            if n is not None:
                per_axis = integer_root(n, axes)
                base["candidates"] = per_axis if per_axis**axes == n else f"<your {n} points>"
                if size == 3 * n + 2:
                    yield base | {"observation": "posterior"}
                if size == RelativePoints.WIDTH * n:
                    yield base | {"observation": "relative"}
            if size == axes + 2:
                yield base | {"observation": "last"}
            if size % (axes + 2) == 1 and size > 1:
                yield base | {"observation": "history", "horizon": size // (axes + 2)}

    def features(self, actions: Actions, context: Floats) -> Floats:
        return self.coordinates(actions)

    def in_words(self, thing: str, value: str) -> str:
        noise = (
            f"plus normal noise with an sd of {self.noise_sd:.4g}"
            if self.noise_sd
            else "with no noise"
        )
        mean = "a mean that varies" if callable(self.mean) else f"the mean {self.mean:.10g}"
        prior = f"a Gaussian process with {mean} and the kernel {self.kernel.recorded_as()}"
        return (
            f"The {value} is a hidden function of the {thing}'s coordinates, {noise}. "
            f"The function is like a draw from {prior}"
            + ("." if self.knows_scale else ", but its level and its scale are unknown.")
        )

    def prior_record(self) -> Record:
        added = {"noise_sd": self.noise_sd}
        return {"kernel": self.kernel, "mean": self.mean} | {k: v for k, v in added.items() if v}

    def record(self) -> Record:
        candidates = None if self.candidates is None else self.candidates.tolist()
        return super().record() | {"dim": self.dim, "candidates": candidates}

    def belief_to_draw(self) -> Belief:
        grid = even_grid({1: 401, 2: 51}.get(self.dim, 1), self.dim)
        return self.assumed_belief(1, {"candidates": grid} if self.candidates is None else {})

    def scene(self, belief: Belief, t: int) -> Scene:
        belief = cast(FunctionBelief, belief.in_own_units())
        scene, values = super().scene(belief, t), belief.values[0].copy()
        leader, title = None, scene.title
        if len(values):
            leader = int((belief.points[0] == belief.best_point[0]).all(axis=1).argmax())
            title += f", best {'estimate' if self.noise_sd else 'value'} {belief.best[0]:.3g}"
        if not self.knows_scale and len({*values}) < 2:  # nothing yet tells how wide a band is
            unknown = np.full(len(scene.mean), np.nan)
            scene = replace(scene, mean=unknown, low=unknown, high=unknown)
        points, played = belief.watched, belief.points[0]
        return replace(
            scene, title=title, points=points, played=played, values=values, leader=leader
        )
