"""Mean regrets against closed forms, published figures and independent simulations."""

import numpy as np
import pytest

from gp_bandit_agents import compare
from support import BERNOULLI, CONTEXTUAL, GAUSSIAN, GP, LINEAR, SUBSET, assert_mean, fixed_means

pytestmark = pytest.mark.slow

PLANE = {"dim": 2, "lengthscale": 0.2, "horizon": 20}
DRIFT = {"horizon": 500, "drift": 0.01}
LONG = {"means": fixed_means(10), "horizon": 10_000}


@pytest.mark.parametrize(
    ("env_id", "kwargs", "name", "episodes", "mean", "error"),
    [
        (GAUSSIAN, {}, "random", 50_000, 153.875, 0),  # 100 × the expected maximum of ten normals
        (GAUSSIAN, {}, "kg", 20_000, 97.4, 0.2),
        (GAUSSIAN, {}, "orkg", 50_000, 67.78, 0.05),
        (GAUSSIAN, {}, "greedy", 50_000, 57.9, 0.24),
        (GAUSSIAN, {}, "ucb", 50_000, 42.77, 0.04),
        (GAUSSIAN, {}, "thompson", 50_000, 37.94, 0.06),
        (GAUSSIAN, {}, "bayes-ucb", 50_000, 30.45, 0.10),
        (GAUSSIAN, {}, "okg", 50_000, 25.53, 0.09),
        (GAUSSIAN, {}, "okg-star", 20_000, 25.51, 0.07),
        (GAUSSIAN, {"horizon": 1000}, "okg-star", 4000, 51.8, 0.4),
        (GAUSSIAN, {"horizon": 1000}, "okg-star:weight=4", 4000, 47.8, 0.3),
        (GAUSSIAN, {}, "gittins", 20_000, 24.70, 0.15),
        (GAUSSIAN, LONG, "orkg", 500, 173.3, 0.4),
        (GAUSSIAN, LONG, "ucb", 1000, 79.3, 0.3),
        (GAUSSIAN, LONG, "imed", 500, 73.5, 0.2),
        (GAUSSIAN, LONG, "thompson", 500, 69.6, 0.2),
        (BERNOULLI, {}, "okg", 10_000, 8.39, 0.06),
        (BERNOULLI, {}, "orkg", 10_000, 27.11, 0.05),
        (BERNOULLI, {"horizon": 1000}, "okg", 2000, 49.8, 1.1),
        (BERNOULLI, {"horizon": 1000}, "orkg", 1000, 116.9, 0.4),
        # Russo and Van Roy's KG and KG*, with the errors that our spread gives 1,000 trials
        (BERNOULLI, {"horizon": 1000}, "okg", 2000, 51.0, 1.5),
        (BERNOULLI, {"horizon": 1000}, "okg-star", 200, 18.4, 0.6),
        (LINEAR, {}, "thompson", 1000, 26.9, 0.3),
        (LINEAR, {}, "greedy", 1000, 71.9, 2.3),
        (LINEAR, {}, "lin-ucb", 1000, 21.6, 0.9),
        (LINEAR, {"features": "round"}, "thompson", 500, 28.46, 0.18),
        (LINEAR, {"features": "round"}, "greedy", 500, 18.05, 0.17),
        (LINEAR, {"features": "round"}, "lin-ucb", 500, 16.40, 0.14),
        (CONTEXTUAL, {}, "thompson", 1000, 76.5, 0.3),
        (CONTEXTUAL, {}, "greedy", 1000, 54.9, 0.3),
        (CONTEXTUAL, {}, "lin-ucb", 1000, 50.3, 0.3),
        (GAUSSIAN, DRIFT, "thompson", 2000, 235.0, 0.6),
        (GAUSSIAN, DRIFT, "greedy", 2000, 275, 2),
        (GAUSSIAN, DRIFT, "lin-ucb", 2000, 165.8, 1.2),
        (GAUSSIAN, DRIFT, "okg", 2000, 154.1, 0.8),
        (SUBSET, {}, "okg", 3000, 24.83, 0.16),
        (SUBSET, {}, "okg:correlated=False", 5000, 62.3, 0.35),
        (GP, {}, "random", 10_000, 0.277, 0.006),
        (GP, {}, "grid", 10_000, 0.139, 0.001),
        (GP, {}, "thompson", 2000, 0.062, 0.003),
        (GP, {"candidates": 51}, "orkg", 2000, 0.031, 0.003),
        (GP, {"candidates": 51}, "kg", 2000, 0.055, 0.006),
        (GP, {"candidates": 51}, "okg", 2000, 0.13, 0.02),
        (GP, {}, "gp-ucb", 2000, 0.036, 0.001),
        (GP, {}, "gp-ucb:beta=4", 2000, 0.011, 0.001),
        (GP, PLANE, "random", 3000, 0.508, 0.009),
        (GP, PLANE, "grid", 3000, 0.475, 0.008),
        (GP, PLANE, "thompson", 250, 0.075, 0.004),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mean_regret(env_id, kwargs, name, episodes, mean, error):
    regret = compare(env_id, [name], episodes=episodes, env_kwargs=kwargs).regret[name]
    assert regret.min() >= 0
    assert_mean(regret, mean, error)


@pytest.mark.parametrize(("name", "mean", "error"), [("kg", 0.0270, 0.0003), ("okg", 0.094, 0.001)])
def test_opportunity_cost(name, mean, error):
    assert_mean(
        compare(GAUSSIAN, [name], episodes=20_000).episodes["opportunity_cost"], mean, error
    )


@pytest.mark.thorough
def test_online_kg_has_the_best_median_and_sometimes_locks():
    regret = compare(GAUSSIAN, ["okg"], episodes=4000, env_kwargs=LONG).regret["okg"]
    assert np.median(regret) == pytest.approx(48, abs=1)
    assert 1 <= (regret > 1000).sum() <= 12  # about 1 in 1,000


@pytest.mark.parametrize(
    ("name", "n_arms", "mean", "error"),
    [
        ("thompson", 5, 74.7, 0.4),  # Duan et al., RL², Table 1
        ("thompson", 10, 76.7, 0.4),
        ("gittins", 10, 83.77, 0.05),
    ],
)
def test_bernoulli_total_reward(name, n_arms, mean, error):
    results = compare(BERNOULLI, [name], episodes=10_000, env_kwargs={"n_arms": n_arms})
    assert_mean(results.episodes["total_reward"], mean, error)


@pytest.mark.parametrize(
    ("kwargs", "episodes", "most"), [({}, 10_000, 0.006), (PLANE, 2000, 0.028)]
)
@pytest.mark.thorough
def test_ei_searches_the_whole_cube(kwargs, episodes, most):
    regret = compare(GP, ["ei"], episodes=episodes, env_kwargs=kwargs).regret["ei"]
    assert regret.min() >= 0
    assert regret.mean() <= most
