"""`vary` and `truth` on arms."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.gaussian import RANGES
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.truth import ArmsTruth, checked_arms, checked_horizon
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.distributions import Check, Distribution, distribution, is_scipy, listed
from gp_bandit_envs.core.problem import SIZES
from gp_bandit_envs.core.tasks import Tasks, distributions, entries, naming
from gp_bandit_envs.numerics.streams import Draws

_SIZE_RULES: dict[str, Check] = {"horizon": checked_horizon, "n_arms": checked_arms}


class ArmsTasks:
    """Reads both arguments, and finds the largest game's sizes, on which the rest depends."""

    def __init__(self, vary: object, truth: object, priors: Iterable[str]) -> None:
        self.vary = entries("vary", vary, (*SIZES, *priors))
        self.truth = entries("truth", truth, (*priors, "means"))
        sizes = {name: self.vary[name] for name in SIZES if name in self.vary}
        self._sizes = distributions("vary", sizes, _SIZE_RULES)
        self.largest = Tasks(self._sizes).largest

    def refuse(self, owner: str, names: Iterable[str], reason: str) -> None:
        for name in names:
            if name in getattr(self, owner):
                raise ValueError(f"{owner}[{name!r}] is not allowed {reason}.")

    def prior_draws_means(self, fixed: Floats | None) -> bool:
        """If not, the stated prior may be flat."""
        return fixed is None and not self.truth.keys() & {"means", "prior_sd"}

    def applied_to(self, truth: ArmsTruth) -> ArmsTruth:
        problem = truth.problem
        if truth.fixed_means is not None or hasattr(truth, "phases"):
            self.refuse(
                "truth", ["means", "prior_mean", "prior_sd"], "with fixed means= or phases="
            )
        if "means" in self.truth:
            self.refuse("truth", ["prior_mean", "prior_sd"], "with truth['means'], which sets them")
            with naming("truth", "means"):
                truth.hidden_means = _means(self.truth["means"], problem)
        is_drawn = self.prior_draws_means(getattr(truth, "phases", truth.fixed_means))
        drift = {"drift": lambda value: checks.number("drift", value, 0, 1)}
        told = {name: self._rule(name, problem.n_arms, is_drawn) for name in RANGES} | drift
        real = {name: self._rule(name, problem.n_arms, True) for name in RANGES} | drift
        for name in RANGES if "n_arms" in self.vary else ():
            if np.ptp(np.nan_to_num(getattr(problem, name, 0.0))):
                raise ValueError(f"{name} must be one number for all arms, since n_arms varies.")
        vary, hidden = (
            distributions(owner, {name: given[name] for name in rules if name in given}, rules)
            for owner, given, rules in [("vary", self.vary, told), ("truth", self.truth, real)]
        )
        truth.tasks = Tasks(self._sizes | vary, hidden)
        truth.tasks.require_room(problem, repeats=True)
        if self.vary:
            truth.problem = replace(problem, vary=self.vary)
        return truth

    def _rule(self, name: str, n_arms: int, draws_means: bool) -> Callable[[Any], object]:
        low, high = RANGES[name]
        high = min(high, checks.LARGEST) if draws_means else high

        def check(value: Any) -> object:
            if np.ndim(value) and "n_arms" in self.vary:
                raise ValueError(
                    "each choice must be one number for all arms, since n_arms varies."
                )
            return checks.number_or_each(name, value, n_arms, "arm", low, high)

        return check


@dataclass(frozen=True)
class _FromFunction:
    function: Callable[[np.random.Generator], object]
    n_arms: int
    bounds: tuple[float, float]

    def __call__(self, draws: Draws) -> Floats:
        keys = draws.keys().tolist()
        return np.array([self.twice(keys[0]), *map(self.one, keys[1:])])

    def twice(self, key: int) -> Floats:
        if not np.array_equal(means := self.one(key), self.one(key)):
            raise ValueError(
                "The function gives other means when it is called again, so agents would not meet "
                "the same episodes. Take every random number from its argument, as in "
                "truth={'means': lambda rng: rng.normal(size=10)}."
            )
        return means

    def one(self, key: int) -> Floats:
        name = "What truth['means'] returned"
        means = checks.floats(name, self.function(np.random.default_rng(key)), *self.bounds)
        if means.shape != (self.n_arms,):
            raise ValueError(
                f"{name} has the shape {means.shape}, and must hold one mean for each of the "
                f"{self.n_arms} arms: set n_arms= to match."
            )
        return means


def _each_arm(kinds: list[Distribution], n_arms: int, draws: Draws) -> Floats:
    uniforms = draws.uniform(n_arms)
    if len(kinds) > 1:
        return np.column_stack([kind.draw(u) for kind, u in zip(kinds, uniforms.T, strict=True)])
    is_whole_row = np.ndim(kinds[0].choices) == 2
    return np.asarray(kinds[0].draw(uniforms[:, 0] if is_whole_row else uniforms))


def _means(given: Any, problem: ArmsProblem) -> Callable[[Draws], Floats]:
    n_arms, (low, high) = problem.n_arms, problem.value_range
    bounds = max(low, -checks.LARGEST), min(high, checks.LARGEST)
    if callable(given) and not is_scipy(given):
        function = _FromFunction(given, n_arms, bounds)
        function.twice(0)
        return function

    def check(value: Any) -> object:
        return checks.number_or_each("means", value, n_arms, "arm", *bounds)

    each = [given]
    if not is_scipy(given) and any(map(is_scipy, listed(given))):
        each = listed(given)
        if len(each) != n_arms:
            raise ValueError(f"a list of distributions needs one for each of the {n_arms} arms.")
    return functools.partial(_each_arm, [distribution(item, check) for item in each], n_arms)
