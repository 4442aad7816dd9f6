"""A user's own rule, played as the built-in ones are."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arrays import Floats


class _ReadOnly:
    """A belief whose arrays a rule cannot change, as `scores = belief.mean; scores += 1` would."""

    def __init__(self, belief: Belief) -> None:
        self._belief = belief

    def __getattr__(self, name: str) -> object:
        value = getattr(self._belief, name)
        if isinstance(value, np.ndarray):
            value = value.view()
            value.flags.writeable = False
        return value

    def __dir__(self) -> list[str]:
        return dir(self._belief)

    def __repr__(self) -> str:
        return f"{type(self._belief).__name__}(mean={self.mean!r}, sd={self.sd!r})"


class RuleAgent(IndexAgent):
    """Plays the action that `rule(belief, round)` scores highest, in many episodes at once.

    `belief.mean`, `belief.sd` and the scores are (actions, episodes) arrays. Ties are broken at
    random, unpulled arms go first under a flat prior, and no point of the GP is played twice.

    Args:
        opens_at_centre: On the GP, begin at the centre if the prior ranks all points alike.
        belief: A function `(problem, count)` that returns a `Belief`, in place of the usual one.
    """

    name = "rule"

    def __init__(
        self,
        rule: Callable[[Any, Round], Floats],
        *,
        opens_at_centre: bool = True,
        **options: Unpack[BeliefOptions],
    ) -> None:
        super().__init__(**options)
        checks.function("rule", rule)
        self.rule, self.opens_at_centre = rule, checks.flag("opens_at_centre", opens_at_centre)

    def formula(self, belief: Belief, round: Round) -> Floats:
        return self.rule(_ReadOnly(belief.in_own_units()), round)

    def label(self) -> str:
        name = getattr(self.rule, "__name__", "")
        return name if name.isidentifier() else super().label()

    def runs_users_code(self) -> bool:
        return True
