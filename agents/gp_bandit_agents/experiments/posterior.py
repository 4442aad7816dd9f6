"""What the measurements say of each alternative."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_agents.experiments.tally import Tally
from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arms.correlated import Conditioned, log_knowledge_gradient
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.plausibility import ModelWarning, warn_if_far

_ENOUGH_FOR_OWN_SD = 5


@dataclass(frozen=True)
class Posterior:
    """Higher is better. `noise` is the sd of one measurement of each alternative.

    It is normal, with `cov` if they are correlated, unless it has `beta`.
    """

    mean: Floats
    sd: Floats
    noise: Floats
    log_kg: Floats
    cov: Floats | None = None
    beta: BetaBelief | None = None

    def marginals(self) -> IndependentGaussian:
        return IndependentGaussian(self.mean, self.sd, self.noise, 1)

    def pretending(self, counts: Floats) -> "Posterior":
        """The marginals, after so many more measurements that each return their mean."""
        if self.beta is not None:
            a, b = self.beta.a[:, 0], self.beta.b[:, 0]
            return of_counts(a - 1 + counts * self.mean, b - 1 + counts * (1 - self.mean))
        more = np.divide(
            counts * self.sd**2, self.noise**2, out=counts * 1e30, where=self.noise > 0
        )
        after = replace(self, sd=self.sd / np.sqrt(1 + more), cov=None)
        return replace(after, log_kg=after.marginals().log_knowledge_gradient()[:, 0])


def of_counts(successes: Floats, failures: Floats) -> Posterior:
    beta = BetaBelief.after(successes, failures)
    mean, sd = beta.mean[:, 0], beta.sd[:, 0]
    with np.errstate(divide="ignore"):
        log_kg = np.log(beta.knowledge_gradient()[:, 0])
    return Posterior(mean, sd, np.sqrt(mean * (1 - mean) - sd**2), log_kg, beta=beta)


def pooled_noise(data: Tally) -> tuple[float, int]:
    """With its degrees of freedom."""
    freedom, squares = int(np.maximum(data.counts - 1, 0).sum()), float(data.squares.sum())
    size = squares + float((data.sums**2 / np.maximum(data.counts, 1)).sum())
    if not freedom or squares <= 1e-28 * size:
        why = "all repeats are equal" if freedom else "no alternative is measured twice"
        raise ValueError(
            f"The noise cannot be estimated, because {why}: "
            "pass --noise-sd (noise_sd= in Python), the sd of one measurement."
        )
    return math.sqrt(squares / freedom), freedom


def own_noises(data: Tally, pooled: float) -> Floats | None:
    """Each alternative's own sd, or None if Bartlett's test finds no difference at the 1% level."""
    own = np.sqrt(data.squares / np.maximum(data.counts - 1, 1))
    freedom, variances = data.counts[own > 0] - 1, own[own > 0] ** 2
    if len(freedom) < 2:
        return None
    statistic = freedom @ np.log(np.average(variances, weights=freedom) / variances)
    statistic /= 1 + ((1 / freedom).sum() - 1 / freedom.sum()) / (3 * (len(freedom) - 1))
    if chdtrc(len(freedom) - 1, max(statistic, 0)) > 0.01:
        return None
    is_known = (data.counts >= _ENOUGH_FOR_OWN_SD) & (own > 0)
    return np.where(is_known, own, np.maximum(own, pooled))


def of_values(prior: Prior, data: Tally, noise: Floats, sign: float) -> Posterior:
    """That of sign × value."""
    counts, sums = data.counts, sign * data.sums
    seen = counts > 0
    spread = np.hypot(prior.sd[seen], noise[seen] / np.sqrt(counts[seen]))
    cure = "check the units of both tables, or widen the prior's sd"
    warn_if_far(
        "Some measured means are", sign * sums[seen] / counts[seen], prior.mean[seen], spread, cure
    )
    if prior.cov is None:
        belief = IndependentGaussian(sign * prior.mean, prior.sd, noise, 1)
        belief.update_all(counts, sums)
        return Posterior(
            belief.mean[:, 0], belief.sd[:, 0], noise, belief.log_knowledge_gradient()[:, 0]
        )
    posterior = Conditioned(sign * prior.mean, prior.cov, noise, counts, sums)
    if not posterior.is_precise:
        warnings.warn(
            "The covariance is so much wider than the noise, between alternatives so closely "
            "correlated, that rounding spoils these figures: scale the covariance down.",
            ModelWarning,
            stacklevel=3,
        )
    cov = posterior.covariance()
    sd = np.sqrt(np.diag(cov).clip(0))
    return Posterior(
        posterior.mean, sd, noise, log_knowledge_gradient(posterior.mean, sd, cov, noise), cov
    )
