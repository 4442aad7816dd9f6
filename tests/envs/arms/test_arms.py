"""The dynamics and observations of the environments with arms, and their random numbers."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from gp_bandit_envs import agent_seed
from gp_bandit_envs.numerics import streams
from support import BERNOULLI, GAUSSIAN, SUBSET, assert_mean


def true_means(env_id, episodes=20_000, **kwargs):
    game = gym.make(env_id, **kwargs).unwrapped.game
    return game.truth.start(game.draw(0, range(episodes))).means


def test_normals_are_normal_in_the_body_and_in_the_tail():
    draws = streams.normals(streams.episode_keys(0, np.arange(2000), streams.Role.NOISE), 2000)
    edges = np.array([-np.inf, -4.2, -3.9, *np.linspace(-3.6, 3.6, 145), 3.9, 4.2, np.inf])
    expected = draws.size * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 1e-3
    assert_mean((draws[:, 1:] * draws[:, :-1]).ravel(), 0)
    assert_mean((draws[1:] * draws[:-1]).ravel(), 0)


def test_agent_seeds_are_distinct_and_fit_any_library():
    seeds = streams.agent_seeds(7, np.arange(1_000_000))
    assert len(np.unique(seeds)) == len(seeds)
    assert seeds.max() < 2**32
    assert agent_seed(7, 123) == seeds[123] != agent_seed(8, 123)


def test_means_follow_the_prior():
    means = true_means(GAUSSIAN, n_arms=2, prior_mean=[1, -2], prior_sd=[0.5, 3])
    assert stats.kstest(((means - [1, -2]) / [0.5, 3]).ravel(), "norm").pvalue > 1e-3
    assert stats.kstest(true_means(BERNOULLI).ravel(), "uniform").pvalue > 1e-3


def test_a_singular_covariance_is_drawn_exactly():
    cov = np.array([[1, 1, -2], [1, 1, -2], [-2, -2, 5]])
    means = true_means(GAUSSIAN, n_arms=3, prior_cov=cov)
    assert means[:, 0] == pytest.approx(means[:, 1], abs=1e-12)
    for i, j in zip(*np.triu_indices(3), strict=True):
        assert_mean(means[:, i] * means[:, j], cov[i, j])


def test_a_subsets_mean_is_the_sum_of_its_items():
    subsets = gym.make(SUBSET).unwrapped.problem.subsets
    membership = np.array([np.isin(range(7), subset) for subset in subsets], float)
    means = true_means(SUBSET, item_sd=2)
    items = np.linalg.lstsq(membership, means.T)[0]
    assert membership.shape == (35, 7)
    np.testing.assert_allclose(membership @ items, means.T, atol=1e-9)
    assert stats.kstest(items.ravel() / 2, "norm").pvalue > 1e-3


def test_shuffle_is_uniform_and_can_be_turned_off():
    orders = np.unique(true_means(GAUSSIAN, means=[1, 2, 3]), axis=0, return_counts=True)[1]
    assert len(orders) == 6
    assert stats.chisquare(orders).pvalue > 1e-3
    assert (true_means(GAUSSIAN, means=[1, 2, 3], shuffle=False) == [1, 2, 3]).all()


def rewards_of_arm_one(env_id, **kwargs):
    env = gym.make_vec(env_id, 20_000, shuffle=False, **kwargs)
    env.reset(seed=0)
    env.step(np.ones(20_000, int))
    _, rewards, _, _, info = env.step(np.ones(20_000, int))
    return rewards, info["regret"]


def test_noise_clipping_and_regret():
    rewards, regret = rewards_of_arm_one(GAUSSIAN, means=[3, 1], noise_sd=[9, 2])
    assert stats.kstest(rewards, "norm", (1, 2)).pvalue > 1e-3
    clipped, clipped_regret = rewards_of_arm_one(
        GAUSSIAN, means=[3, 1], noise_sd=[9, 2], clip=(0, 2)
    )
    assert np.array_equal(clipped, rewards.clip(0, 2))
    assert set(regret) == set(clipped_regret) == {4}


def test_bernoulli_rewards():
    rewards, _ = rewards_of_arm_one(BERNOULLI, means=[0.9, 0.3])
    assert set(rewards) == {0, 1}
    assert_mean(rewards, 0.3)


def observe(env_id, actions, **kwargs):
    env = gym.make(env_id, horizon=4, **kwargs)
    env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    return steps[-1][0], [step[1] for step in steps]


def test_posterior_layouts():
    seen, (a, b) = observe(GAUSSIAN, [1, 1], n_arms=2, prior_mean=3, prior_sd=2, noise_sd=0.5)
    assert seen == pytest.approx([3, (3 / 4 + 4 * (a + b)) / 8.25, 2, 8.25**-0.5, 0.5])
    seen, (a,) = observe(GAUSSIAN, [1], means=[4, 5])
    assert seen == pytest.approx([0, a, -1, 1, 0.75])
    seen, _ = observe(BERNOULLI, [0, 0], means=[1, 1])
    assert seen == pytest.approx([0.75, 0.5, stats.beta(3, 1).std(), math.sqrt(1 / 12), 0.5])
    seen, (a,) = observe(GAUSSIAN, [0], n_arms=2, prior_cov=[[1, 0.5], [0.5, 1]])
    assert seen == pytest.approx([a / 2, a / 4, 0.5**0.5, 0.875**0.5, 0.75])


def test_history_and_last_layouts():
    seen, (a, b) = observe(GAUSSIAN, [2, 0], observation="history")
    assert seen == pytest.approx([2, a, 1, 0, b, 1, *[0] * 6, 0.5])
    seen, (_, b) = observe(GAUSSIAN, [2, 0], n_arms=3, observation="last")
    assert seen == pytest.approx([1, 0, 0, b, 0.5])
