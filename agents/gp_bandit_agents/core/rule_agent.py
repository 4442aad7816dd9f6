"""A user's own rule, played as the built-in ones are."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gp_bandit_agents.core.index_agent import PosteriorAgent, Rule
from gp_bandit_envs import Belief, Problem, checks


class _ReadOnly:
    """A belief whose arrays a rule cannot change, as `scores = belief.mean; scores += 1` would."""

    def __init__(self, belief: Belief) -> None:
        self._belief = belief

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._belief, name)
        if isinstance(value, np.ndarray):
            value = value.view()
            value.flags.writeable = False
        return value

    def __dir__(self) -> list[str]:
        return dir(self._belief)

    def __repr__(self) -> str:
        return f"{type(self._belief).__name__}(mean={self.mean!r}, sd={self.sd!r})"


@dataclass(eq=False)
class RuleAgent(PosteriorAgent):
    """Plays the action that `rule(belief, round)` scores highest, in many episodes at once.

    `belief.mean`, `belief.sd` and the scores are (actions, episodes) arrays. Ties are broken at
    random, unpulled arms go first under a flat prior, and no point of the GP is played twice.

    Args:
        opens_at_centre: On the GP, begin at the centre if the prior ranks all points alike.
    """

    rule: Rule
    opens_at_centre: bool = field(default=True, kw_only=True)
    name, _wraps_users_code = "rule", True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.rule):
            raise TypeError(f"rule={checks.brief(self.rule)} is not allowed: it must be callable.")
        vars(self)["_opens_at_centre"] = checks.flag("opens_at_centre", self.opens_at_centre)

    def _label(self) -> str:
        name = getattr(self.rule, "__name__", "")
        return name if name.isidentifier() else super()._label()

    def _rule_for(self, problem: Problem) -> Rule:
        return lambda belief, round: self.rule(_ReadOnly(belief), round)
