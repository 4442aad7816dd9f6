"""A game as a Gymnasium environment whose observations and actions are text."""

import string
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Env, Observations, Record
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.numerics.streams import agent_seeds
from gp_bandit_envs.text.dialogue import Dialogue, check_style, require_tellable

_LONGEST_PROMPT, _LONGEST_REPLY = 10**8, 10_000


class TextGame(gym.Wrapper[str, str, Observations, Any], gym.utils.RecordConstructorArgs):
    """The observation is `TextAgent`'s prompt, and the action is a reply to it.

    `info["messages"]` has the prompt as a chat. A reply that names no action is played at random,
    and sets `info["invalid"]`. After the last round, the observation says that the game is over.
    """

    def __init__(self, env: Env, scenario: str = "buttons", history: str = "summary") -> None:
        gym.utils.RecordConstructorArgs.__init__(self, scenario=scenario, history=history)
        check_style(scenario, history)
        bandit = getattr(env, "unwrapped", None)
        if not isinstance(bandit, BanditEnv):
            raise TypeError(f"env={checks.brief(env)} is not allowed: pass what gym.make returns.")
        require_tellable(bandit.problem)
        gym.Wrapper.__init__(self, env)
        self._bandit, self._style = bandit, (scenario, history)
        self._dialogue: Dialogue | None = None
        self.observation_space = spaces.Text(_LONGEST_PROMPT, charset=string.printable)
        self.action_space = spaces.Text(_LONGEST_REPLY, min_length=0, charset=string.printable)

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[str, Record]:
        observation, info = self.env.reset(seed=seed, options=options)
        drawn = self._bandit.slots.current().drawn
        own_seed = int(agent_seeds(drawn.seed, drawn.numbers)[0])
        self._dialogue = Dialogue(self._bandit.problem, *self._style, own_seed)
        for action, value in info.get("initial", ()):
            self._dialogue.add(action, value)
        return _prompt(self._dialogue, observation, info)

    def step(self, action: str) -> tuple[str, float, bool, bool, Record]:
        if self._dialogue is None:
            raise gym.error.ResetNeeded("step() was called before reset(): call reset() first.")
        if not isinstance(action, str):
            raise TypeError(f"action={checks.brief(action)} is not allowed: it must be a reply.")
        (played,), is_read = self._dialogue.action_for(action)
        observation, reward, terminated, truncated, info = self.env.step(played)
        self._dialogue.add(played, info["value"])
        text, info = "The game is over.", info | {"invalid": not is_read, "action": played}
        if not (terminated or truncated):
            text, info = _prompt(self._dialogue, observation, info)
        return text, float(reward), terminated, truncated, info


def _prompt(dialogue: Dialogue, observation: Any, info: Record) -> tuple[str, Record]:
    messages = dialogue.messages(observation)
    return "\n\n".join(message["content"] for message in messages), info | {"messages": messages}
