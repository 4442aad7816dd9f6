"""One episode through the plain reset/step loop."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from gp_bandit_agents.benchmark.run.labelled import labelled_agent
from gp_bandit_agents.catalog import with_alternatives
from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import CannotPlay, SortedArms, SymmetricActions, agent_seed
from gp_bandit_envs.arrays import Actions, Env, Floats
from gp_bandit_envs.core.env import BanditEnv

# Reserved for scoring. `PPO(seed=0)` trains on the very episodes of `reset(seed=0)`, and SB3
# accepts no seed this large.
EVALUATION_SEED = 8_000_000_011
# A tournament draws its seed from here to twice this, which any reader of JSON holds exactly.
FIRST_DRAWN_SEED = 2**52


@dataclass(frozen=True)
class Episode:
    """What `play` returns. `regret` is NaN where the environment does not track it.

    `actions` and `values` are the agent's own. `initial` has the pairs of any rounds before them.
    """

    actions: Actions
    values: Floats
    regret: float
    initial: tuple[tuple[int | Floats, float], ...] = ()


def as_env(env: Env | str) -> tuple[Env, BanditEnv]:
    """The environment as given, and without its wrappers."""
    env = make_env(env) if isinstance(env, str) else env
    bandit = getattr(env, "unwrapped", None)
    if not isinstance(bandit, BanditEnv):
        raise TypeError(f"env={env} is not allowed: pass an id, or what gym.make returns for one.")
    return env, bandit


def play(env: Env | str, agent: object, seed: int = EVALUATION_SEED, episode: int = 0) -> Episode:
    """Play the same episode that `compare` plays under this seed and number."""
    env, bandit = as_env(env)
    layer, is_wrapped = env, False
    while isinstance(layer, gym.Wrapper):
        if isinstance(layer, SortedArms | SymmetricActions):
            raise ValueError(
                f"play needs the environment without {type(layer).__name__}: agents act on the "
                "problem itself, and SB3Agent does that wrapper's work for a model."
            )
        is_wrapped |= not isinstance(layer, OrderEnforcing | PassiveEnvChecker)
        layer = layer.env
    player = labelled_agent(agent).agent
    observation, info = env.reset(seed=seed, options={"episode": episode})
    try:
        player.reset(bandit.problem, seed=agent_seed(seed, episode))
    except CannotPlay as refusal:
        raise with_alternatives(refusal, bandit.problem, [player]) from None
    if isinstance(batched := getattr(player, "playing", None), Player):
        batched.check_environment(bandit.observation_kind, is_wrapped=is_wrapped)
    initial = tuple(info.get("initial", ()))
    for action, value in initial:
        player.update(action, value)
    actions, values, done = [], [], False
    while not done:
        action = player.act(observation)
        observation, _, terminated, truncated, info = env.step(action)
        actions.append(bandit.problem.actions.checked(action)[0])
        values.append(info["value"])
        player.update(action, info["value"])
        done = terminated or truncated
    return Episode(np.array(actions), np.array(values), info.get("regret", float("nan")), initial)
