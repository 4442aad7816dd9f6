"""The fitted Gaussian process behind the optimizer."""

import numpy as np

from gp_bandit_agents.experiments.runs import grouped
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs import GPProblem
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.categories import kernel_for
from gp_bandit_envs.gp.evidence import Repeats
from gp_bandit_envs.gp.fit import LITTLE_NOISE, Prior, fit, known_noise, standardised

_AT_ONCE = 200_000  # covariances, so that a prediction's work stays in the processor's cache


class Surrogate:
    """The fit of `ei:fit=true`. A true value is centre + spread × one of its own."""

    def __init__(
        self,
        space: Space,
        points: Floats,
        values: Floats,
        noise_sd: float | None,
        noise: Prior = LITTLE_NOISE,
    ) -> None:
        standard, self.centre, self.spread = standardised(values)
        if not standard.any():  # nothing in the values tells their scale
            self.spread = noise_sd or 0.0
        if noise_sd is not None:
            noise = known_noise(round(noise_sd / (self.spread or 1), 6))
        family = kernel_for([setting.size for setting in space.settings], space.categorical)
        self.designs = grouped(points, standard)
        points, means, counts, squares = self.designs
        repeats = Repeats(counts, squares.sum())
        self.fit, self.log_posterior = fit(family, points, means, noise=noise, repeats=repeats)
        problem = GPProblem(dim=space.dim, horizon=len(points), **self.fit._asdict())
        self.belief = GPBelief(problem, 1, points[:1])
        self.belief.condition(points[None], means[None], counts[None])

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and sd of the true value, without the noise."""
        most = _AT_ONCE // self.belief.seen
        if len(points) <= most:
            return self.belief.predict(np.zeros(len(points), np.int64), points)
        found = [self.predict(points[at : at + most]) for at in range(0, len(points), most)]
        return np.concatenate([x[0] for x in found]), np.concatenate([x[1] for x in found])

    def pretend(self, point: Floats, at_most: float = np.inf) -> None:
        """Take in a run without a result, as if it had returned its mean."""
        self.belief.update(point[None], np.minimum(self.predict(point[None])[0], at_most))
