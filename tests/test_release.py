"""Release 0.1.0 (commit 8989e24) made these samples, and every later version must match them."""

import json

import gymnasium as gym
import numpy as np
import pytest

import pinning
from gp_bandit_agents import EVALUATION_SEED, SB3Agent, agent_seed, make_agent, play
from support import GAUSSIAN, GP, RELEASE, started

pytestmark = pytest.mark.filterwarnings("ignore:ppo was not trained", "ignore:exp3pp cannot tell")
UNDOCUMENTED = {"RECORD_KEYS", "action_shape", "checked_action", "checked_actions", "packed", "paired", "prior_root", "scales", "title"}  # fmt: skip


def pinned(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


def assert_as_released(found, expected, game):
    """Arms must be the same. Real numbers differ in their last digits between processors."""
    tolerance = 1e-6 if pinning.GAMES[game][0] == GP else 1e-11
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(
    ("case", "expected"), pinned("actions").items(), ids=list(pinned("actions"))
)
def test_built_in_agents_act_as_released(case, expected):
    game, name = case.split()
    env = gym.make(pinning.GAMES[game][0], **pinning.GAMES[game][1])
    if env.unwrapped.problem.n_actions:
        assert_as_released(pinning.actions_of(game, name), expected, game)
        return
    for episode, (actions, regret) in enumerate(zip(*expected.values(), strict=True)):
        assert follow_on_the_cube(env, name, episode, actions) == pytest.approx(regret, abs=1e-6)


def follow_on_the_cube(env, name, episode, released_actions):
    """After each released history, the agent plays the released point or one that ties with it.

    Mirror-image peaks are equally high, and the release itself picks another of them on another
    processor. The rest of that episode would then differ, so the released point is always played.
    """
    agent, problem, history = make_agent(name), env.unwrapped.problem, []
    observation, _ = env.reset(seed=EVALUATION_SEED, options={"episode": episode})
    agent.reset(problem, seed=agent_seed(EVALUATION_SEED, episode))
    for released in released_actions:
        action = agent.act(observation)
        if np.abs(action - released).max() > 1e-6:
            judge = started(f"ei:candidates={[action.tolist(), released]}", problem, history)
            assert agent.name in ("ei", "gp-ucb", "lookahead")
            assert np.ptp(judge.scores()) < 1e-8
        observation, _, _, _, info = env.step(released)
        agent.update(released, info["value"])
        history.append((released, info["value"]))
    return info["regret"]


@pytest.mark.parametrize("layout", pinned("observations"))
def test_observations_are_as_released(layout):
    found, expected = pinning.observations_of(layout), pinned("observations")[layout]
    assert_as_released(found, expected, layout.split()[0])


def is_documented(name):
    """Whether the release's docs showed it. An agent's parameters were shown as arguments only."""
    owner, _, member = name.rpartition(".")
    released = pinned("interface")
    is_parameter = f"{owner}.act" in released and any(p[0] == member for p in released[owner])
    return not (is_parameter or member in UNDOCUMENTED or name.endswith("GPProblem.points"))


def test_every_documented_name_argument_and_flag_remains():
    now = pinning.interface()
    for parameter in now["gp_bandit_envs.GPMaxBanditEnv"]:  # None stands for the released value
        parameter[2] = {"variance": "1.0", "mean": "0.0"}.get(parameter[0], parameter[2])
    now["gp-bandit reproduce"][1][2] = None  # --out was required
    for name, released in pinned("interface").items():
        if not is_documented(name):
            continue
        assert name in now
        in_order = [parameter for parameter in released if parameter[1] != "KEYWORD_ONLY"]
        assert now[name][: len(in_order)] == in_order, name
        assert all(parameter in now[name] for parameter in released), name
        added = [parameter for parameter in now[name] if parameter not in released]
        # Problem was a union of classes, which could not be called.
        assert all(new[2] is not None for new in added) or name.endswith(".Problem"), name


def test_a_released_zip_with_the_shared_policy_plays_as_it_did():
    from stable_baselines3 import PPO

    path, env = RELEASE / "shared-policy.zip", gym.make(GAUSSIAN, **pinning.ZIP_GAME)
    for agent in (PPO.load(path), SB3Agent.load(path, trust=True)):
        actions = [play(env, agent, episode=n).actions.tolist() for n in range(4)]
        assert actions == pinned("shared-policy")["actions"]
