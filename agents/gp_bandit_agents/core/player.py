"""One batch's memory. An agent makes a fresh player for each batch, and keeps only parameters."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_envs.arrays import Actions, Bools, Floats, Index, Ints, Keys, Observations
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.streams import Draws, Role, subkeys


class Round(NamedTuple):
    """What a rule knows besides its belief.

    `t` counts the finished rounds, and `left` those after this one. `seen` counts all observations,
    with those of a `history`. `draws` has this round's random numbers, and `context` its context,
    as (episodes, size). `left` and `horizon` are numbers, unless the agent `mixes` horizons.
    `spare` marks the actions that an episode lacks, if it `mixes` numbers of arms.
    """

    t: int
    left: int | Floats
    horizon: int
    seen: int
    draws: Draws
    tie_keys: Keys
    context: Observations | None = None
    spare: Bools | None = None

    def argmax(self, scores: Floats) -> Ints:
        """Each episode's highest row, with ties broken at random."""
        if self.spare is not None:  # they must lose even to scores of −inf, such as log 0
            scores = np.where(self.spare, -np.inf, np.maximum(scores, np.finfo(float).min))
        return random_argmax(scores, self.tie_keys, self.t)

    def of(self, episodes: Index) -> "Round":
        """The round of some episodes."""
        return self._replace(
            left=self.left if isinstance(self.left, int) else self.left[episodes],
            draws=self.draws.of(episodes),
            tie_keys=self.tie_keys[episodes],
            context=None if self.context is None else self.context[episodes],
            spare=None if self.spare is None else self.spare[:, episodes],
        )

    def as_it_counts_for(self, belief: Belief) -> "Round":
        """Where lessons fade, fewer rounds gain from one, and fewer values are behind a belief."""
        seen = 1 + belief.lasting(min(self.seen, belief.window) - 1).max() if self.seen else 0
        return self._replace(left=belief.lasting(self.left), seen=round(seen))

    def gumbels(self, n_actions: int) -> Floats:
        """Standard Gumbel draws, as (actions, episodes)."""
        return -np.log(-np.log(self.draws.uniform(n_actions).T.copy()))


class Player(ABC):
    reads_observations = False
    belief: Belief | None = None  # the one behind `scores`, if there are scores
    context: Observations | None = None
    spare: Bools | None = None

    def __init__(self, problem: Problem, seeds: Keys) -> None:
        self.problem, self.count, self.t, self.seen = problem, len(seeds), 0, 0
        self.draw_keys = subkeys(seeds, Role.AGENT.value)
        self._tie_keys = subkeys(seeds, Role.TIES.value)
        if problem.fixed_context is not None:
            self.context = np.tile(problem.fixed_context, (self.count, 1))

    @property
    def round(self) -> Round:
        """Its draws begin afresh, so that asking twice gives the same answer."""
        t, horizon, ends = self.t, self.problem.horizon, self.problem.horizons
        left = max(horizon - t - 1, 0) if ends is None else np.maximum(ends - (t + 1.0), 0)
        draws = Draws(self.draw_keys, t)
        return Round(t, left, horizon, self.seen, draws, self._tie_keys, self.context, self.spare)

    def see_context(self, context: Observations) -> None:
        """Comes before each choice, in a game with contexts."""
        self.context = context

    @abstractmethod
    def choose(self, observations: Observations | None) -> Actions:
        """One action per episode."""

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        """Take in one observation per episode."""
        self.t += uses_round
        self.seen += 1

    def scores(self) -> Floats:
        """What `choose` maximises, as (actions, episodes)."""
        raise ValueError("This agent has no scores: only rules and shared networks do.")

    def floats_per_episode(self) -> int:
        """Roughly the memory that an episode needs, from which batch sizes follow."""
        return 8 * (self.problem.n_actions or 1)

    def check_environment(self, observation: str, *, is_wrapped: bool = False) -> None:  # noqa: B027
        """Raise ValueError if it would be misjudged in an environment like this."""
