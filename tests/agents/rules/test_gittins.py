"""Gittins indices against published values and slow, plain dynamic programs."""

import functools
import math

import numpy as np
import pytest
from scipy import optimize, signal, stats

from gp_bandit_agents import compare, gittins_index
from support import BERNOULLI, GAUSSIAN, problem_of, started


def test_powells_discounted_values():
    """Table 10.2 of Approximate Dynamic Programming (2007), after n pulls under a flat prior."""
    found = gittins_index(5000, np.array([1, 2, 5, 20]) ** -0.5, discount=0.95)
    np.testing.assert_allclose(found, [0.9956, 0.6343, 0.3281, 0.1058], atol=1e-4)
    with pytest.raises(ValueError, match=r"at most 0\.995"):
        gittins_index(5000, 1.0, discount=0.999)


def test_libbandits_values():
    assert gittins_index(1, 1.0) == 0
    assert gittins_index(2, 1.0) == pytest.approx(0.195181, abs=1e-5)
    assert gittins_index(100, 1.0) == pytest.approx(1.57262, abs=1e-4)
    assert gittins_index(100, 3.0, noise_sd=3.0) == pytest.approx(3 * 1.57262, abs=3e-4)


def plain_gaussian_bonus(rounds, sd, discount=1):
    """Value iteration on one fixed, very fine grid of means."""
    grid = np.linspace(-8 * sd, 8 * sd, 60_001)
    spacing, value = grid[1] - grid[0], np.maximum(grid, 0)
    for k in range(2, rounds + 1):
        n = sd**-2 + rounds - k
        step = 1 / math.sqrt(n * (n + 1))
        reach = math.ceil(6 * step / spacing)
        weights = stats.norm.pdf(np.arange(-reach, reach + 1) * spacing / step)
        padded = np.pad(value, reach, "reflect", reflect_type="odd")
        worth = grid + discount * signal.oaconvolve(padded, weights / weights.sum(), "valid")
        value = np.maximum(worth, 0)
    return -np.interp(0, worth, grid)


@pytest.mark.parametrize(
    ("rounds", "sd"), [(7, 5.0), (37, 0.05), (300, 0.4), (1000, 1.0), (850, 0.1)]
)
@pytest.mark.slow
def test_gaussian_bonuses_up_to_a_thousand_rounds(rounds, sd):
    assert gittins_index(rounds, sd) == pytest.approx(plain_gaussian_bonus(rounds, sd), abs=2e-4)


def test_without_noise_one_pull_reveals_the_arm():
    def worth(bonus):
        return -bonus + 499 * (stats.norm.pdf(bonus) - bonus * stats.norm.sf(bonus))

    assert gittins_index(500, 1.0, noise_sd=0) == pytest.approx(
        optimize.brentq(worth, 0, 5), abs=1e-4
    )
    assert gittins_index(500, 0.0) == 0


@pytest.mark.parametrize("rounds", [2, 3, 11, 16, 100, 333, 860, 1000, 5000])
def test_the_agents_table_agrees_with_the_function(rounds):
    sd, noise = np.geomspace(1e-4, 1, 12), np.array([1.0] * 8 + [0.3, 0.03, 0.002, 0])
    problem = problem_of(GAUSSIAN, n_arms=12, horizon=rounds, prior_sd=sd, noise_sd=noise)
    np.testing.assert_allclose(
        started("gittins", problem).scores(), gittins_index(rounds, sd, noise), rtol=2e-3, atol=0
    )
    np.testing.assert_allclose(
        started("gittins", problem).scores(), gittins_index(rounds, sd, noise), atol=1e-3
    )


def test_beyond_a_thousand_rounds_it_is_lattimores_approximation():
    beta = min(5000 / math.log(5000) ** 1.5, 50 / math.log(50) ** 0.5) / 4
    assert gittins_index(5000, 0.1) == pytest.approx(0.1 * math.sqrt(2 * math.log(beta)))


def plain_bernoulli_index(rounds, a, b, discount=1):
    @functools.cache
    def worth(fee):
        value = np.zeros(rounds + 1)
        for done in reversed(range(rounds)):
            p = (a + np.arange(done + 1)) / (a + b + done)
            pull = p - fee + discount * (p * value[1:] + (1 - p) * value[:-1])
            value = np.maximum(pull, 0)
        return pull[0]

    return optimize.brentq(worth, 0, 1, xtol=1e-7)


@pytest.mark.parametrize(
    "rounds", [1, 2, 12, 45, 100, pytest.param(600, marks=pytest.mark.thorough)]
)
@pytest.mark.slow
def test_bernoulli_indices(rounds):
    states = [(1, 1), (2, 1), (1, 7), (14, 3), (13, 17), (90, 41), (400, 2)]
    history = [
        (arm, y) for arm, (a, b) in enumerate(states) for y in [1.0] * (a - 1) + [0.0] * (b - 1)
    ]
    agent = started("gittins", problem_of(BERNOULLI, n_arms=len(states), horizon=rounds), history)
    expected = [plain_bernoulli_index(rounds, *state) for state in states]
    np.testing.assert_allclose(agent.scores(), expected, atol=1e-3)


@pytest.mark.parametrize(("rounds", "discount"), [(2, 0.5), (37, 0.9), (100, 0.98), (20, 0)])
def test_discounted_indices(rounds, discount):
    name, sds, states = f"gittins:discount={discount}", [0.2, 1.0, 3.0], [(1, 1), (2, 1), (4, 9)]
    gaussian = started(name, problem_of(GAUSSIAN, n_arms=3, horizon=rounds, prior_sd=sds))
    expected = [plain_gaussian_bonus(rounds, sd, discount) for sd in sds]
    np.testing.assert_allclose(gaussian.scores(), expected, atol=1e-3)
    history = [(arm, y) for arm, (a, b) in enumerate(states) for y in [1] * (a - 1) + [0] * (b - 1)]
    bernoulli = started(name, problem_of(BERNOULLI, n_arms=3, horizon=rounds), history)
    expected = [plain_bernoulli_index(rounds, *state, discount) for state in states]
    np.testing.assert_allclose(bernoulli.scores(), expected, atol=1e-3)


@pytest.mark.slow
def test_in_a_long_game_the_discounted_index_is_the_classical_one():
    agent = started("gittins:discount=0.9", problem_of(BERNOULLI, n_arms=1, horizon=5000))
    assert agent.scores().item() == pytest.approx(plain_bernoulli_index(300, 1, 1, 0.9), abs=1e-3)
    with pytest.raises(ValueError, match=r"at most 0\.995"):
        started("gittins:discount=0.999", problem_of(GAUSSIAN, horizon=5000))


def test_width_scales_the_bonus():
    problem = problem_of(GAUSSIAN, n_arms=1, prior_mean=2)
    assert started("gittins:width=1.08", problem).scores().item() == pytest.approx(
        2 + 1.08 * 1.57262, abs=1e-3
    )


@pytest.mark.parametrize("noise_sd", [1.0, [1.0, 0.5, 2.0]])
@pytest.mark.parametrize("prior_sd", [1.0, [0.0, 0.5, 2.0]])
def test_a_large_batch_which_looks_its_bonuses_up_plays_as_small_ones(prior_sd, noise_sd):
    kwargs = {"n_arms": 3, "horizon": 20, "prior_sd": prior_sd, "noise_sd": noise_sd}
    large, small = (
        compare(GAUSSIAN, ["gittins"], episodes=100, env_kwargs=kwargs, batch_size=size).episodes
        for size in (100, 1)
    )
    assert large.equals(small)
