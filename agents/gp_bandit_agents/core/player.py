"""One batch's memory. An agent makes a fresh player for each batch, and keeps only parameters."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys, Observations
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.numerics.streams import Draws, Role, subkeys


class Round(NamedTuple):
    """What a rule knows besides its belief.

    `t` counts the finished rounds, and `left` those after this one. `seen` counts all observations,
    with those of a `history`. `draws` has this round's random numbers.
    """

    t: int
    left: int
    horizon: int
    seen: int
    draws: Draws


class Player(ABC):
    reads_observations = False
    belief: Belief | None = None  # the one behind `scores`, if there are scores

    def __init__(self, agent: Any, problem: Any, seeds: Keys) -> None:
        self.agent, self.problem, self.count, self.t, self.seen = agent, problem, len(seeds), 0, 0
        self.draw_keys = subkeys(seeds, Role.AGENT.value)
        self._tie_keys = subkeys(seeds, Role.TIES.value)

    @property
    def round(self) -> Round:
        """Its draws begin afresh, so that asking twice gives the same answer."""
        t, horizon = self.t, self.problem.horizon
        return Round(t, max(horizon - t - 1, 0), horizon, self.seen, Draws(self.draw_keys, t))

    @abstractmethod
    def choose(self, observations: Observations | None) -> Actions:
        """One action per episode."""

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        """Take in one observation per episode."""
        self.t += uses_round
        self.seen += 1

    def argmax(self, scores: Floats) -> Ints:
        return random_argmax(scores, self._tie_keys, self.t)

    def floats_per_episode(self) -> int:
        """Roughly the memory that an episode needs, from which batch sizes follow."""
        return 8 * int(self.problem.n_actions or 1)

    def check_environment(self, observation: str, *, is_wrapped: bool = False) -> None:  # noqa: B027
        """Raise ValueError if it would be misjudged in an environment like this."""
