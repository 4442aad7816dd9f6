"""What the measurements say of each alternative."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from gp_bandit_agents.experiments.noise import own_noises
from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_agents.experiments.rates import shared_prior, stated_prior
from gp_bandit_agents.experiments.tally import Tally
from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arms.correlated import Conditioned, log_knowledge_gradient
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.plausibility import ModelWarning, warn_if_far


@dataclass(frozen=True)
class Posterior:
    """Higher is better. `noise` is the sd of one measurement of each alternative.

    It is normal, with `cov` if they are correlated, unless it has `beta`. With `freedom` it is
    Student's t, whose scale is `sd`.
    """

    mean: Floats
    sd: Floats
    noise: Floats
    log_kg: Floats
    cov: Floats | None = None
    beta: BetaBelief | None = None
    freedom: Floats | None = None

    @property
    def reach(self) -> Floats:
        """Half the width of each 95% interval."""
        return self.sd * (1.96 if self.freedom is None else stdtrit(self.freedom, 0.975))

    def marginals(self) -> IndependentGaussian:
        return IndependentGaussian(self.mean, self.sd, self.noise, 1)

    def pretending(self, counts: Floats) -> "Posterior":
        """The marginals, after so many more measurements that each return their mean."""
        if self.beta is not None:
            a, b = self.beta.a[:, 0], self.beta.b[:, 0]
            return of_beta(a + counts * self.mean, b + counts * (1 - self.mean))
        more = np.divide(
            counts * self.sd**2, self.noise**2, out=counts * 1e30, where=self.noise > 0
        )
        after = replace(self, sd=self.sd / np.sqrt(1 + more), cov=None)
        return replace(after, log_kg=after.marginals().log_knowledge_gradient()[:, 0])


def of_beta(a: Floats, b: Floats) -> Posterior:
    beta = BetaBelief.of(a, b)
    mean, sd = beta.mean[:, 0], beta.sd[:, 0]
    with np.errstate(divide="ignore"):
        log_kg = np.log(beta.knowledge_gradient()[:, 0])
    return Posterior(mean, sd, np.sqrt(mean * (1 - mean) - sd**2), log_kg, beta=beta)


def of_counts(prior: Prior | None, data: Tally, sign: float) -> Posterior:
    """That of the rate of success, or with a sign of −1, of failure."""
    successes = data.sums.clip(0, data.sizes)  # allowing for blocks can push a rate past 0 or 1
    a, b = shared_prior(successes, data.sizes) if prior is None else stated_prior(prior)
    return of_beta(*(a + successes, b + (data.sizes - successes))[:: int(sign)])


def of_values(prior: Prior | None, data: Tally, noise_sd: float | None, sign: float) -> Posterior:
    """That of sign × value. Without `noise_sd`, each alternative's own noise is estimated."""
    size = len(data.sizes)
    prior = prior or Prior([], np.zeros(size), np.full(size, np.inf))
    if noise_sd is not None:
        return _normal(prior, data, np.full(size, noise_sd), sign)
    noise, freedom = own_noises(data)
    posterior = _normal(prior, data, noise, sign)
    # Satterthwaite's rule: the noise's doubt counts as far as the data outweigh the prior.
    weight = (posterior.sd / noise) ** 2 * data.sizes
    return replace(posterior, freedom=freedom / weight.clip(1e-3, 1) ** 2)


def _normal(prior: Prior, data: Tally, noise: Floats, sign: float) -> Posterior:
    counts: Any = data.sizes
    sums = sign * data.sums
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
