"""The parameters that every rule takes, which are short ways to name a belief."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from gp_bandit_envs import Belief, Problem, checks
from gp_bandit_envs.arms.gaussian import RANGES
from gp_bandit_envs.arrays import Floats, Record

# From a problem, of whichever family, and a number of episodes
BeliefMaker: TypeAlias = Callable[[Any, int], Belief]


class SampleMeanOptions(TypedDict, total=False):
    belief: BeliefMaker | None
    noise_sd: ArrayLike | None
    forget: float | None
    window: int | None


class BeliefOptions(SampleMeanOptions, total=False):
    """`belief` replaces the problem's own. The others change what that assumes.

    `doubt` is the weight on other priors and noises than the stated ones. With `fit`, all but the
    kind of kernel is learned from the values. On the cube, `candidates` sets the points to score.
    `forget` multiplies the weight of all values at each new one, and `window` keeps so many.
    """

    prior_mean: ArrayLike | None
    prior_sd: ArrayLike | None
    correlated: bool
    candidates: ArrayLike | None
    kernel: str | Callable[[Floats, Floats], ArrayLike] | None
    lengthscale: ArrayLike | None
    fit: bool
    doubt: float | None


_APPLIES_TO = {
    "noise_sd": "Gaussian arms and the GP game",
    **dict.fromkeys(["prior_mean", "prior_sd", "correlated"], "Gaussian arms"),
    **dict.fromkeys(["candidates", "kernel", "lengthscale", "fit"], "the GP game"),
    "doubt": "the built-in games without drift",
}
FORGETTING = ("forget", "window")
DEFAULTS: Record = dict.fromkeys(["belief", *_APPLIES_TO, *FORGETTING]) | {
    "correlated": True,
    "fit": False,
}


def changed_options(given: Record) -> Record:
    """Those that are not at their defaults, checked as far as they can be without a problem."""
    given |= {name: checks.flag(name, given[name]) for name in given.keys() & {"correlated", "fit"}}
    changed = {name: value for name, value in given.items() if value is not DEFAULTS[name]}
    for name in RANGES.keys() & changed.keys():
        checks.floats(name, changed[name], *RANGES[name])
    if "doubt" in changed:
        checks.number("doubt", changed["doubt"], 0, 1)
    if "forget" in changed and not checks.number("forget", changed["forget"], 0, 1):
        raise ValueError("forget=0 is not allowed: to keep only the last value, pass window=1.")
    if "window" in changed:
        checks.integer("window", changed["window"], 1)
    if "belief" in changed and not callable(changed["belief"]):
        raise TypeError(
            f"belief={checks.brief(changed['belief'])} is not allowed: it must be a function of "
            "(problem, count) that returns a new Belief."
        )
    for name in changed.keys() - {"belief"} if "belief" in changed else ():
        raise ValueError(f"{name} changes the problem's own belief, which belief= replaces.")
    return changed


def posterior(problem: Problem, count: int, **assumed: object) -> Belief:
    for name in assumed.keys() - problem.assumable:
        raise ValueError(f"{name} applies to {_APPLIES_TO[name]} only.")
    return problem.assumed_belief(count, assumed)


def sample_means(problem: Problem, count: int, noise_sd: object = None) -> Belief:
    return problem.sample_means(count, noise_sd)
