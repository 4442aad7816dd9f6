"""EXP3++ (Seldin and Slivkins 2014)."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.agent import ARMS, BatchAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.core.problem import GaussianProblem
from gp_bandit_envs.numerics.streams import uniforms


def total(terms: Floats) -> Floats:
    """The sum over arms, in an order that does not change with the size of the batch."""
    return np.asarray(terms.cumsum(axis=0)[-1] if terms.shape[1] == 1 else terms.sum(axis=0))


def softmin(losses: Floats, rate: float) -> Floats:
    weights = np.exp(rate * (losses.min(axis=0) - losses))
    return np.asarray(weights / total(weights))


@dataclass(eq=False, kw_only=True)
class Exp3PP(BatchAgent):
    """a draw from exponential weights, mixed with exploration per arm

    Rewards are scaled to [0, 1] by `reward_range`, and clipped to it. By default that is the
    environment's `clip`, or the prior mean ± 3 standard deviations of a reward. `c` sets how long
    an arm that looks worse is explored, but only once c ln²t / (t gap²) falls below ½√(ln K / tK).
    At the 18 that the paper's analysis needs, that takes more rounds than any game here has.
    """

    reward_range: tuple[float, float] | None = None
    c: float = 18.0
    name = "exp3pp"
    _problems = ARMS

    def __post_init__(self) -> None:
        checks.number("c", self.c, 0, strict=True)
        if self.reward_range is not None:
            checks.floats("reward_range", checks.interval("reward_range", self.reward_range))

    def probabilities(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        self._require_reset()
        return self._chances[:, 0].copy()

    def _prepare(self) -> None:
        self._low, self._high = (
            self._default_range() if self.reward_range is None else self.reward_range
        )
        self._losses = np.zeros((self._problem.n_actions or 1, self._count))
        self._episodes = np.arange(self._count)
        self._pulls = 0
        self._chances = self._mixture()

    def _default_range(self) -> tuple[float, float]:
        problem = self._problem
        if not isinstance(problem, GaussianProblem):
            return 0.0, 1.0
        if problem.clip is not None and math.isfinite(sum(problem.clip)):
            return problem.clip
        flat = np.isinf(problem.prior_sd)
        reach = 3 * np.hypot(np.where(flat, 1.0, problem.prior_sd), problem.noise_sd)
        low, high = (problem.prior_mean - reach).min(), (problem.prior_mean + reach).max()
        if flat.any():
            warnings.warn(
                f"exp3pp cannot tell the size of rewards from a flat prior, and assumes "
                f"[{low:.3g}, {high:.3g}]: pass reward_range=(low, high).",
                stacklevel=2,
            )
        return float(low), float(high if high > low else low + 1)

    def _mixture(self) -> Floats:
        n_arms, t = len(self._losses), self._pulls + 1
        beta = 0.5 * math.sqrt(math.log(n_arms) / (t * n_arms))
        gap = np.minimum(1, (self._losses - self._losses.min(axis=0)) / max(t - 1, 1))
        xi = self.c * math.log(t) ** 2 / (t * np.maximum(gap**2, 1e-200))
        epsilon = np.minimum(min(1 / (2 * n_arms), beta), xi)
        return np.asarray((1 - total(epsilon)) * softmin(self._losses, beta) + epsilon)

    def _loss(self, values: Floats) -> Floats:
        return np.clip((self._high - values) / (self._high - self._low), 0, 1)

    def _learn(self, actions: Actions, values: Floats) -> None:
        pulled = (actions, self._episodes)
        self._losses[pulled] += self._loss(values) / self._chances[pulled]
        self._pulls += 1
        self._chances = self._mixture()

    def _choose(self, observations: Observations | None) -> Actions:
        below = self._chances[:-1].cumsum(axis=0) < uniforms(self._round_keys, 1)[:, 0]
        return np.asarray(below.sum(axis=0))
