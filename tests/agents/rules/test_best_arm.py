"""`ids` and `top-two` against slow, plain versions."""

import itertools

import numpy as np
import pytest
from scipy import stats

from gp_bandit_agents import compare, make_agent
from support import BERNOULLI, GAUSSIAN, SUBSET, assert_mean, problem_of

STATES = {
    "gaussian": (
        (GAUSSIAN, {"n_arms": 4, "prior_mean": [0.6, 0.4, 0, -0.5], "prior_sd": [0.05, 0.3, 1, 0.6]}, []),
        [stats.norm(0.6, 0.05), stats.norm(0.4, 0.3), stats.norm(0, 1), stats.norm(-0.5, 0.6)],
    ),
    "a clear leader": (
        (GAUSSIAN, {"n_arms": 3, "prior_mean": [1, 0, 0.4], "prior_sd": [0.1, 0.5, 0.25]}, []),
        [stats.norm(1, 0.1), stats.norm(0, 0.5), stats.norm(0.4, 0.25)],
    ),
    "bernoulli": (
        (BERNOULLI, {"n_arms": 3}, [(0, 1)] * 29 + [(0, 0)] * 9 + [(1, 0), (2, 1), (2, 0)]),
        [stats.beta(30, 10), stats.beta(1, 2), stats.beta(2, 2)],
    ),
    "a long history": (
        (BERNOULLI, {"n_arms": 2, "horizon": 3}, [(arm, i < wins) for arm, wins in enumerate([505, 495]) for i in range(1000)]),
        [stats.beta(506, 496), stats.beta(496, 506)],
    ),
}  # fmt: skip


def chances_of_play(name, env_id, kwargs, history, count=20_000):
    player = make_agent(name).start(problem_of(env_id, **kwargs), np.arange(count, dtype=np.uint64))
    for arm, value in history:
        player.learn(np.full(count, arm), np.full(count, float(value)))
    return np.bincount(player.choose(None), minlength=kwargs["n_arms"]) / count


def samples(laws, count):
    rng = np.random.default_rng(0)
    return np.column_stack([law.rvs(count, random_state=rng) for law in laws])


@pytest.mark.parametrize("state", STATES)
@pytest.mark.slow
def test_ids_plays_the_mixture_that_sampling_and_a_search_find(state):
    game, laws = STATES[state]
    means = samples(laws, 2_000_000)
    best, mean = means.argmax(axis=1), means.mean(axis=0)
    regret = means.max(axis=1).mean() - mean
    information = sum(
        (best == j).mean() * (means[best == j].mean(axis=0) - mean) ** 2 for j in set(best.tolist())
    )
    eye, shares = np.eye(len(laws)), np.linspace(0, 1, 501)[:, None]
    mixtures = np.vstack([shares * a + (1 - shares) * b for a, b in itertools.combinations(eye, 2)])
    expected = mixtures[((mixtures @ regret) ** 2 / (mixtures @ information)).argmin()]
    np.testing.assert_allclose(chances_of_play("ids", *game), expected, atol=0.015)


@pytest.mark.parametrize("state", STATES)
def test_top_two_plays_as_drawing_until_another_arm_leads_does(state):
    game, laws = STATES[state]
    rng, leaders, plays = (
        np.random.default_rng(1),
        iter(samples(laws, 2_000_000).argmax(axis=1).tolist()),
        [],
    )
    for _ in range(40_000):
        first = next(leaders)
        plays.append(first if rng.random() < 0.3 else next(arm for arm in leaders if arm != first))
    np.testing.assert_allclose(
        chances_of_play("top-two:beta=0.3", *game), np.bincount(plays) / len(plays), atol=0.015
    )


def test_top_two_still_finds_the_likeliest_challenger_where_no_draw_would():
    game = {"n_arms": 3, "prior_mean": [0, -2, -3], "prior_sd": [0.01, 0.02, 0.1]}
    np.testing.assert_allclose(
        chances_of_play("top-two", GAUSSIAN, game, []), [0.5, 0, 0.5], atol=0.015
    )


@pytest.mark.slow
@pytest.mark.thorough
def test_the_regrets_of_ids_and_of_top_twos_final_choice():
    assert_mean(compare(GAUSSIAN, ["ids"], episodes=2500).regret["ids"], 27.56, 0.11)
    choice = compare(
        GAUSSIAN, ["thompson", "top-two"], episodes=2000, env_kwargs={"goal": "choice"}
    )
    assert choice.summary_table("thompson")["diff_high"]["top-two"] < 0


@pytest.mark.parametrize("name", ["ids", "top-two"])
def test_sampling_finds_what_integration_does_for_arms_that_share_a_level(name):
    """A level that all arms share changes no gap, and so the chances of being best stay exact."""
    (_, game, _), _ = STATES["gaussian"]
    cov = np.diag(np.square(game["prior_sd"])) + 1e-4
    shared = {"n_arms": 4, "prior_mean": game["prior_mean"], "prior_cov": cov}
    sampled = chances_of_play(name, GAUSSIAN, shared, [], 4000)
    np.testing.assert_allclose(sampled, chances_of_play(name, GAUSSIAN, game, []), atol=0.05)


@pytest.mark.slow
def test_ids_gains_from_the_correlations_of_subsets():
    game = {"n_items": 5, "subset_size": 2, "horizon": 20}
    results = compare(SUBSET, ["ids", "ids:correlated=False"], episodes=300, env_kwargs=game)
    assert results.summary_table("ids:correlated=False")["diff_high"]["ids"] < 0
