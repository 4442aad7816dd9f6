"""The expected-regret reward and the relative observation, against their definitions."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy import integrate, stats

from gp_bandit_agents import compare
from support import BERNOULLI, GAUSSIAN, GP, assert_mean


def expected_max(laws):
    edges = np.unique([law.ppf([1e-13, 0.01, 0.5, 0.99, 1 - 1e-13]) for law in laws])

    def above(x):
        return 1 - np.prod([law.cdf(x) for law in laws], axis=0)

    pieces = itertools.pairwise(edges)
    return edges[0] + sum(integrate.fixed_quad(above, a, b, n=60)[0] for a, b in pieces)


@pytest.mark.parametrize(
    "kwargs",
    [{}, {"n_arms": 1}, {"n_arms": 40}, {"noise_sd": 0.003}, {"n_arms": 3, "prior_sd": [0.02, 1, 30], "prior_mean": 50}],
    ids=str,
)  # fmt: skip
def test_the_gaussian_reward_is_the_mean_played_minus_the_expected_best(kwargs):
    env = gym.make(GAUSSIAN, reward="expected-regret", **kwargs)
    env.reset(seed=0)
    problem, rng = env.unwrapped.problem, np.random.default_rng(0)
    precision, total = problem.prior_sd**-2.0, problem.prior_mean * problem.prior_sd**-2.0
    for t in range(40):
        arm, mean, sd = rng.integers(min(problem.n_arms, 8)), total / precision, precision**-0.5
        _, reward, _, _, info = env.step(arm)
        if t % 13 == 0:
            expected = mean[arm] - expected_max(list(map(stats.norm, mean, sd)))
            assert reward == pytest.approx(expected, abs=1e-6 * sd.max())
        precision[arm] += problem.noise_sd[arm] ** -2
        total[arm] += info["value"] * problem.noise_sd[arm] ** -2


@pytest.mark.parametrize("run", [1, 7, 30], ids="runs of {} pulls".format)
def test_it_holds_where_two_arms_are_as_narrow_as_the_horizon_allows(run):
    env, pulls, sums = (
        gym.make(GAUSSIAN, n_arms=2, horizon=30, reward="expected-regret"),
        np.ones(2),
        np.zeros(2),
    )
    env.reset(seed=0)
    for t in range(30):
        arm, mean, spread = t // run % 2, sums / pulls, np.sqrt((1 / pulls).sum())
        z = (mean[0] - mean[1]) / spread
        best = mean[1] + spread * (z * stats.norm.cdf(z) + stats.norm.pdf(z))  # Clark (1961)
        _, reward, _, _, info = env.step(arm)
        assert reward == pytest.approx(mean[arm] - best, abs=1e-6)
        pulls[arm] += 1
        sums[arm] += info["value"]


def test_without_noise_a_known_arm_is_worth_its_closed_form():
    env = gym.make(GAUSSIAN, n_arms=2, noise_sd=0, reward="expected-regret")
    env.reset(seed=0)
    _, first, _, _, info = env.step(0)
    x = info["value"]
    assert first == pytest.approx(-(np.pi**-0.5), abs=1e-6)
    assert env.step(0)[1] == pytest.approx(x - x * stats.norm.cdf(x) - stats.norm.pdf(x), abs=1e-6)
    y = env.step(1)[4]["value"]
    assert env.step(0)[1] == pytest.approx(x - max(x, y), abs=1e-12)


@pytest.mark.parametrize(("n_arms", "horizon"), [(10, 100), (2, 3000), (1, 2)])
def test_the_bernoulli_reward_is_too(n_arms, horizon):
    env = gym.make(BERNOULLI, n_arms=n_arms, horizon=horizon, reward="expected-regret")
    env.reset(seed=0)
    counts = np.ones((n_arms, 2))
    for t in range(horizon):
        arm = t % n_arms if t % 4 == 1 else 0
        _, reward, _, _, info = env.step(arm)
        if t in (0, horizon // 3, horizon - 1):
            laws = [stats.beta(*pair) for pair in counts]
            assert reward == pytest.approx(laws[arm].mean() - expected_max(laws), abs=1e-6)
        counts[arm, 1 - int(info["value"])] += 1


@pytest.mark.parametrize("env_id", [GAUSSIAN, BERNOULLI])
@pytest.mark.parametrize(
    "vary", [None, {"n_arms": [2, 7], "horizon": [10, 50]}], ids=["fixed", "vary"]
)
def test_the_rewards_add_up_to_minus_the_mean_regret(env_id, vary):
    kwargs = {"reward": "expected-regret", "horizon": 50, "vary": vary}
    table = compare(env_id, ["thompson", "greedy"], episodes=5000, env_kwargs=kwargs).episodes
    for _, own in table.groupby("agent"):
        assert_mean(own["total_reward"] + own["regret"], 0)
        assert own["total_reward"].std() < own["regret"].std()


def after(env_id, actions, **kwargs):
    env = gym.make(env_id, **kwargs)
    env.reset(seed=0)
    return [env.step(action)[0] for action in actions][-1]


def test_the_relative_row_of_an_arm():
    game = {"n_arms": 4, "horizon": 20, "noise_sd": 2.0}
    mean, sd = after(GAUSSIAN, [0, 1, 1, 2], **game)[:8].reshape(2, 4).astype(float)
    rows = after(GAUSSIAN, [0, 1, 1, 2], **game, observation="relative").reshape(4, 7)
    for arm, row in enumerate(rows):
        expected = [
            np.arcsinh((mean[arm] - np.delete(mean, arm).max()) / sd[arm]),
            np.arcsinh(3 * (mean[arm] - mean.max()) / 2.0),
            np.log(sd[arm] / 2.0),
            np.log(sd[arm] / sd[mean.argmax()]),
            1, np.log(16), 16 / 20,
        ]  # fmt: skip
        np.testing.assert_allclose(row, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("env_id", "game", "rescaled"),
    [
        (GAUSSIAN, {"noise_sd": 2}, {"noise_sd": 200, "prior_sd": 100, "prior_mean": 500}),
        (GAUSSIAN, {"noise_sd": 0}, {"noise_sd": 0, "prior_sd": 100, "prior_mean": 500}),
        (GAUSSIAN, {"means": [0, 1, 2, 3, 4]}, {"means": [500, 600, 700, 800, 900], "noise_sd": 100}),
        (GP, {"candidates": 11}, {"candidates": 11, "variance": 1e4, "mean": 500}),
        (GP, {"candidates": 11, "noise_sd": 0.5}, {"candidates": 11, "variance": 1e4, "mean": 500, "noise_sd": 50}),
    ],
)  # fmt: skip
def test_relative_observations_have_no_unit(env_id, game, rescaled):
    one, other = (
        after(env_id, [0, 3, 3, 2], **x, observation="relative") for x in (game, rescaled)
    )
    np.testing.assert_allclose(one, other, atol=1e-4)
    assert len(np.unique(one)) > 8
