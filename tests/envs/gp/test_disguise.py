"""Named functions that are moved about for each episode."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, stats

from gp_bandit_agents import compare, play
from gp_bandit_envs.gp.objectives import OBJECTIVES
from support import GP


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.slow
def test_the_optimum_is_what_a_plain_search_finds_and_the_values_keep_to_their_ranges(name):
    env = gym.make(GP, function=name, disguise=True, horizon=1, mean=5, variance=9).unwrapped
    points = np.random.default_rng(0).random((4000, env.problem.dim))
    for seed in range(4):
        env.reset(seed=seed)
        values = env.function(points)
        found = max(
            -optimize.minimize(
                lambda x: -env.function([x])[0], start, bounds=[(0, 1)] * len(start)
            ).fun
            for start in points[values.argsort()[-400::10]]
        )
        _, value, _, _, info = env.step(np.full(env.problem.dim, 0.5))
        assert value + info["regret"] == pytest.approx(found, abs=1e-5)
        assert abs(values.mean() - 5) < 3 * 1.2
        assert 3 / 2.5 < values.std() < 3 * 2.5


def test_the_peak_lies_anywhere_and_no_axis_is_special():
    game = gym.make(GP, function="hartmann3", disguise=True).unwrapped.game
    peaks = game.truth.start(game.draw(0, range(2000))).best_actions()
    assert np.histogramdd(peaks, 5, [(0, 1)] * 3)[0].max() < 0.03 * len(peaks)
    assert stats.ks_2samp(peaks[:1000, 0], 1 - peaks[1000:, 2]).pvalue > 0.001


@pytest.mark.parametrize("more", [{}, {"candidates": 6}, {"noise_sd": 0.1, "goal": "choice"}])
def test_an_episode_is_the_same_alone_in_a_batch_and_in_slots_that_end_apart(more):
    game = {"function": "branin", "disguise": True, "vary": {"horizon": [2, 3]}} | more
    regrets = compare(GP, ["ei"], episodes=4, env_kwargs=game).regret["ei"]
    env = gym.make(GP, **game)
    assert play(env, "ei", episode=3).regret == pytest.approx(regrets[3])
    envs, action, found = gym.make_vec(GP, 4, **game), 7 if "candidates" in more else [0.3, 0.6], []
    envs.reset(seed=0)
    for _ in range(12):
        info = envs.step(np.array([action] * 4))[4]
        found += [info["regret"][0]] if info.get("_regret", [False])[0] else []
    env.reset(seed=0, options={"episode": 4})
    while "regret" not in (info := env.step(np.array(action))[4]):
        pass
    assert found[1] == pytest.approx(info["regret"])


@pytest.mark.parametrize("function", [None, np.sin])
def test_only_a_named_function_has_a_disguise(function):
    with pytest.raises(ValueError, match="needs a named function"):
        gym.make(GP, function=function, disguise=True)
