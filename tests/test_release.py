"""Release 0.1.0 (commit 8989e24) made these samples, and every later version must match them."""

import json

import gymnasium as gym
import numpy as np
import pytest

import pinning
from gp_bandit_agents import SB3Agent, play
from support import GAUSSIAN, GP, RELEASE

pytestmark = pytest.mark.filterwarnings("ignore:ppo was not trained", "ignore:exp3pp cannot tell")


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
    game, agent = case.split()
    assert_as_released(pinning.actions_of(game, agent), expected, game)


@pytest.mark.parametrize("layout", pinned("observations"))
def test_observations_are_as_released(layout):
    found, expected = pinning.observations_of(layout), pinned("observations")[layout]
    assert_as_released(found, expected, layout.split()[0])


def test_every_released_name_argument_and_flag_remains():
    now = pinning.interface()
    for name, released in pinned("interface").items():
        if name.endswith(".packed"):  # a kernel's code number for compiled loops, never documented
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
