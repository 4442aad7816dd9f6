"""The Beta prior of each alternative's rate of success."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, expit, logit

from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_envs.arrays import Floats

# A strength of c spreads the rates' log odds with an sd of about 1/√c. At 2, one alternative is
# often twice as good as another, and seldom ten times.
_USUAL_STRENGTH = 2.0


def shared_prior(successes: Floats, trials: Floats) -> tuple[float, float]:
    """One Beta(a, b) for all, whose level and strength are the likeliest given all the counts."""
    states, repeats = np.unique(successes + 1j * trials, return_counts=True)
    wins, sizes = states.real, states.imag
    overall = (successes.sum() + 0.5) / (trials.sum() + 1)
    seen = sizes * overall * (1 - overall)

    def shape(x: Floats) -> tuple[float, float]:
        return math.exp(x[1]) / expit(-x[0]), math.exp(x[1]) / expit(x[0])

    def cost(x: Floats) -> float:
        (a, b), variance = shape(x), expit(x[0]) * expit(-x[0])
        fit = repeats @ (betaln(a + wins, b + sizes - wins) - betaln(a, b))
        # Jeffreys's prior on the level, and a log-normal one on the strength.
        prior = (math.log(variance) - (x[1] - math.log(_USUAL_STRENGTH)) ** 2) / 2
        # Laplace's term for the unknown level, without which few alternatives seem too alike.
        precision = repeats @ (seen / (1 + seen * math.exp(-x[1]))) + overall * (1 - overall)
        return float(math.log(precision) / 2 - fit - prior)

    start = np.array([logit(overall), 0.0])
    simplex = start + np.array([[-0.5, 0], [0.5, 0], [0, 1]])
    options: Any = {"initial_simplex": simplex, "xatol": 1e-5, "fatol": math.inf}
    return shape(minimize(cost, start, method="Nelder-Mead", options=options).x)


def is_of_rates(prior: Prior | None) -> bool:
    """Whether values of 0 and 1 can be taken as counts under it."""
    if prior is None or 100 in prior.whole:
        return True
    is_possible = (prior.sd > 0) & (prior.sd**2 < prior.mean * (1 - prior.mean))
    return prior.cov is None and bool(is_possible.all())


def stated_prior(prior: Prior) -> tuple[Floats, Floats]:
    """The Beta(a, b) with each stated mean and sd."""
    if prior.cov is not None:
        raise ValueError("Counts take no --cov. Give each rate a mean and an sd with --prior.")
    mean, sd = prior.mean / prior.whole[0], prior.sd / prior.whole[1]
    for i in np.flatnonzero((sd <= 0) | (sd**2 >= mean * (1 - mean))):
        raise ValueError(
            f"The prior of {prior.names[i]!r} has mean {mean[i]:g} and sd {sd[i]:g}, which no rate "
            "can have. For counts, write a mean such as 0.05 or 5%, and an sd above 0 and below "
            "√(mean × (1 − mean))."
        )
    strength = mean * (1 - mean) / sd**2 - 1
    return mean * strength, (1 - mean) * strength
