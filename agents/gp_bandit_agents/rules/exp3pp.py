"""EXP3++ (Seldin and Slivkins 2014)."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import CannotPlay, Problem, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations


def total(terms: Floats) -> Floats:
    """The sum over arms, in an order that does not change with the size of the batch."""
    return np.asarray(terms.cumsum(axis=0)[-1] if terms.shape[1] == 1 else terms.sum(axis=0))


def softmin(losses: Floats, rate: float) -> Floats:
    weights = np.exp(rate * (losses.min(axis=0) - losses))
    return np.asarray(weights / total(weights))


class Exp3Player(Player):
    def __init__(self, agent: "Exp3PP", problem: Problem, seeds: Keys) -> None:
        super().__init__(problem, seeds)
        if problem.n_actions is None:
            raise CannotPlay("it needs numbered actions")
        given, self._c = agent.reward_range, agent.c
        self._low, self._high = problem.reward_range() if given is None else given
        self.losses = np.zeros((problem.n_actions, self.count))
        self._episodes = np.arange(self.count)
        self.chances = self.mixture()

    def mixture(self) -> Floats:
        n_arms, t = len(self.losses), self.seen + 1
        beta = 0.5 * math.sqrt(math.log(n_arms) / (t * n_arms))
        gap = np.minimum(1, (self.losses - self.losses.min(axis=0)) / max(t - 1, 1))
        xi = self._c * math.log(t) ** 2 / (t * np.maximum(gap**2, 1e-200))
        epsilon = np.minimum(min(1 / (2 * n_arms), beta), xi)
        return np.asarray((1 - total(epsilon)) * softmin(self.losses, beta) + epsilon)

    def loss(self, values: Floats) -> Floats:
        return np.asarray((self._high - values) / (self._high - self._low)).clip(0, 1)

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        pulled = (actions, self._episodes)
        self.losses[pulled] += self.loss(values) / self.chances[pulled]
        super().learn(actions, values, uses_round=uses_round)
        self.chances = self.mixture()

    def choose(self, observations: Observations | None) -> Actions:
        below = self.chances[:-1].cumsum(axis=0) < self.round.draws.uniform(1)[:, 0]
        return np.asarray(below.sum(axis=0))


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

    def __post_init__(self) -> None:
        checks.number("c", self.c, 0, strict=True)
        if self.reward_range is not None:
            checks.floats("reward_range", checks.interval("reward_range", self.reward_range))

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return Exp3Player(self, problem, seeds)

    def probabilities(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return np.array(cast(Exp3Player, self.started()).chances[:, 0])
