"""A three-method agent, as the player of a batch of one."""

from collections.abc import Mapping

import numpy as np

from gp_bandit_agents.adapters.text_agent import TextAgent
from gp_bandit_agents.benchmark.run.block import BUILT_IN, Played
from gp_bandit_agents.core.agent import Agent
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations

_TAKEN = {*BUILT_IN, "agent", "run", "episode"} - {"invalid"}


class OneAtATime(Player):
    reads_observations = True
    _action: object = None

    def __init__(self, agent: Agent, problem: Problem, seeds: Keys) -> None:
        super().__init__(problem, seeds)
        self.agent, self._actions = agent, list[Actions]()
        agent.reset(problem, seed=int(seeds[0]))

    def choose(self, observations: Observations | None) -> Actions:
        assert observations is not None
        self._action = self.agent.act(observations[0])
        self._actions.append(self.problem.actions.checked(self._action))
        return self._actions[-1]

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        if self._action is None:  # the environment played this round itself
            self._action = actions[0].copy() if actions.ndim > 1 else actions.item()
        self.agent.update(self._action, values.item())
        self._action = None

    def played(self) -> Played:
        transcript = self.agent.transcript if isinstance(self.agent, TextAgent) else []
        return Played(np.concatenate(self._actions), transcript)

    def measures(self) -> dict[str, Floats]:
        """The agent's own, once the episode is over."""
        own: object = getattr(self.agent, "episode_measures", dict)()
        if not isinstance(own, Mapping) or not all(str(x).isidentifier() for x in own):
            raise TypeError(
                f"episode_measures returned {checks.brief(own)}, and must return a dict from names "
                "of letters, digits and _ to numbers."
            )
        for name in own.keys() & _TAKEN:
            raise ValueError(f"episode_measures returned {name!r}, which is a built-in column.")
        return {str(name): np.array([value], np.float64).reshape(1) for name, value in own.items()}
