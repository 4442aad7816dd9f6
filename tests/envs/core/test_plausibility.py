"""Warnings where the data contradict the model, and figures where an interval means nothing."""

import itertools
import math
import re

import gymnasium as gym
import numpy as np
import pytest

from gp_bandit_agents import compare, play
from support import BERNOULLI, GAUSSIAN, GP, problem_of, started

FAR = "10 prior standard deviations.*mean= and variance="


def raised(x):
    return 300 + np.sin(9 * x[:, 0])


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_an_objective_far_from_the_prior_names_the_cure(workers, recwarn):
    how = {"episodes": 4, "workers": workers, "batch_size": 2}
    compare(GP, ["ei"], env_kwargs={"function": raised, "mean": 300}, **how)
    compare(GP, ["ei"], env_kwargs={"function": raised}, **how)  # which learns the level
    assert not recwarn
    for agent, stated in [("ei", {"variance": 1}), ("ppo-general", {})]:
        with pytest.warns(UserWarning, match=FAR):
            compare(GP, [agent], env_kwargs={"function": raised, **stated}, **how)


def test_values_and_means_far_from_the_prior(recwarn):
    play(gym.make(GP, function="hartmann6", lengthscale=0.4, horizon=60), "ei")
    gym.make(GAUSSIAN, means=[100, 101])
    gym.make(GAUSSIAN, means=[0, 101], prior_mean=[0, 100], prior_sd=1, shuffle=False)
    assert not recwarn
    with pytest.warns(UserWarning, match=FAR):
        started("ei", problem_of(GP)).update(0.5, 250.0)
    with pytest.warns(UserWarning, match="Some means are more than 10 prior.*prior_mean="):
        gym.make(GAUSSIAN, means=[100, 101], prior_sd=1)


def test_an_objective_with_noise_earns_a_warning_and_a_costly_one_no_further_call():
    calls = itertools.count()

    def drifting(x):
        return x[:, 0] + 0.01 * (next(calls) % 7)

    with pytest.warns(UserWarning, match="different values for the same point"):
        play(gym.make(GP, function=drifting), "ei")
    calls = itertools.count()
    with pytest.warns(UserWarning, match="different values for the same point"):
        compare(
            GP, ["grid"], episodes=2, batch_size=1, env_kwargs={"function": drifting, "optimum": 2}
        )
    assert next(calls) == 20


def test_episodes_that_are_all_alike_get_a_note_and_no_interval():
    kwargs = {"function": "branin", "horizon": 4}
    results = compare(
        GP, ["grid", "gp-ucb", "random"], episodes=30, env_kwargs=kwargs, batch_size=7
    )
    with pytest.warns(UserWarning, match="same result for 'grid'.*no interval"):
        table = results.summary()
    assert table.loc["grid", ["ci_low", "ci_high"]].isna().all()
    assert table.loc["random"].notna().all()
    assert results.curves.query("agent == 'grid'")["ci_low"].isna().all()
    assert "±" not in next(line for line in str(results).splitlines() if line.startswith("grid"))
    assert not re.search("nan|± 0.0+ ", str(results))


def test_tiny_regrets_are_readable():
    def figures(scale):
        kwargs = {"prior_sd": scale, "noise_sd": scale}
        line = str(compare(GAUSSIAN, ["ucb"], episodes=100, env_kwargs=kwargs)).splitlines()[2]
        return [float(word) / scale for word in line.split()[1:] if word != "±"]

    assert figures(1e-14) == pytest.approx(figures(1))


def test_true_and_false_are_values():
    agent = started("greedy", problem_of(BERNOULLI, n_arms=2))
    agent.update(0, True)
    agent.update(1, np.False_)
    assert agent.scores().tolist() == [2 / 3, 1 / 3]


@pytest.mark.parametrize("variance", [1e12, 1e28])
def test_agents_treat_a_wide_covariance_as_wide_sds(variance):
    history = [(0, 1.0), (1, 1.1), (2, 0.9), (0, 1.05)]
    joint, apart = (
        started("kg", problem_of(GAUSSIAN, n_arms=3, noise_sd=0.1, **prior), history).scores()
        for prior in ({"prior_cov": variance * np.eye(3)}, {"prior_sd": variance**0.5})
    )
    assert joint == pytest.approx(apart)


def test_exp3pps_c_matters_only_where_the_docs_say():
    def regret(c):
        kwargs = {"means": [0, 1], "horizon": 1000}
        return (
            compare(BERNOULLI, [f"exp3pp:c={c}"], episodes=5, env_kwargs=kwargs)
            .episodes["regret"]
            .tolist()
        )

    def least_idle_c(t, arms=2):
        return 0.5 * math.sqrt(math.log(arms) / (t * arms)) * t / math.log(t) ** 2

    assert regret(max(map(least_idle_c, range(2, 1001)))) == regret(1e12) != regret(0.01)
    assert 3 < least_idle_c(10**7) < 4
