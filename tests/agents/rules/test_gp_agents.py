"""The agents of the GP game, and the posterior that they share."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import integrate, stats

from gp_bandit_agents import compare, optimal_value, play
from gp_bandit_agents.catalog import names_that_play
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.points import even_grid, sobol
from gp_bandit_envs.numerics.streams import Draws
from support import GAUSSIAN, GP, assert_mean, problem_of, started

KERNELS = ["rbf", "matern12", "matern32", "matern52", "brownian", "bridge", "bumps"]
MODEL_BASED = ["kg", "okg", "orkg", "greedy", "thompson", "ei", "gp-ucb", "lookahead"]
SMALL = {"candidates": 21, "lengthscale": 0.2}
REFERENCE_STATE = [(0, -1.0), (18, -1.0)]


def plain_posterior(problem, history, points):
    played, values = np.array([x for x, _ in history]), np.array([y for _, y in history])
    gain = np.linalg.solve(problem.kernel(played, played), problem.kernel(played, points)).T
    mean = problem.mean_at(points) + gain @ (values - problem.mean_at(played))
    return mean, problem.kernel(points, points) - gain @ problem.kernel(played, points)


def plain_ei(problem, history, points):
    parts = [
        plain_posterior(problem, history, part)
        for part in np.array_split(points, 1 + len(points) // 200)
    ]
    lead = np.concatenate([mean for mean, _ in parts]) - max(y for _, y in history)
    sd = np.sqrt(np.concatenate([np.diag(cov) for _, cov in parts]).clip(1e-30))
    return lead * stats.norm.cdf(lead / sd) + sd * stats.norm.pdf(lead / sd)


HISTORY = [([0.123], 0.5), ([0.456], 1.4), ([0.777], -0.3)]


@pytest.mark.parametrize("kernel", KERNELS)
def test_scores_follow_the_posterior(kernel):
    problem = problem_of(GP, kernel=kernel, variance=2.0, mean=lambda x: x[:, 0], horizon=3)
    points = started("greedy", problem).points
    mean, cov = plain_posterior(problem, HISTORY, points)
    greedy = started("greedy", problem, HISTORY).scores()
    np.testing.assert_allclose(greedy, mean, atol=1e-7)
    for name, beta in [("gp-ucb:beta=4", 4), ("gp-ucb", 2 * np.log(len(points) * np.pi**2 / 0.6))]:
        bonus = started(name, problem, HISTORY).scores() - greedy
        np.testing.assert_allclose(bonus * np.abs(bonus) / beta, np.diag(cov), atol=1e-8)
    log_ei = started("ei", problem, HISTORY).scores()
    np.testing.assert_allclose(np.exp(log_ei), plain_ei(problem, HISTORY, points), atol=1e-6)


@pytest.mark.parametrize("more", [0, 45])  # a long game takes another root of the covariance
@pytest.mark.slow
def test_thompson_draws_from_the_joint_posterior_even_after_points_off_its_grid(more):
    problem, points, count = (
        problem_of(GP, lengthscale=0.02 if more else 0.1),
        even_grid(6, 1),
        4000,
    )
    belief, keys = GPBelief(problem, count, points), np.arange(count, dtype=np.uint64) * 1000003
    history = HISTORY + [([x], np.sin(9 * x)) for x in np.linspace(0.013, 0.97, more)]
    for t, (x, y) in enumerate(history):
        if t % 20 == 2:  # what a draw works out is kept for the later ones
            belief.draw(Draws(keys))
        belief.update(np.tile(x, (count, 1)), np.full(count, y))
    mean, cov = plain_posterior(problem, history, points)
    draws = belief.draw(Draws(keys)) - mean[:, None]
    for i, j in zip(*np.triu_indices(6), strict=True):
        assert_mean(draws[i] * draws[j], cov[i, j])


@pytest.mark.parametrize(
    "kwargs", [{}, {"kernel": "matern32"}, {"dim": 2, "lengthscale": 0.2}], ids=str
)
def test_ei_finds_what_a_dense_grid_finds(kwargs):
    env = gym.make(GP, horizon=7, track_regret=False, **kwargs)
    problem = env.unwrapped.problem
    dense = even_grid(4001 if problem.dim == 1 else 121, problem.dim)
    for episode in range(20):
        played = play(env, "ei", episode=episode)
        history = list(zip(played.actions[:-1], played.values[:-1], strict=True))
        assert (
            plain_ei(problem, history, played.actions[-1:])[0]
            >= 0.99 * plain_ei(problem, history, dense).max()
        )


@pytest.mark.parametrize("name", ["kg", "okg", "orkg", "greedy", "ei", "gp-ucb"])
def test_one_step_rules_begin_at_the_centre(name):
    assert started(name, problem_of(GP, dim=3)).act(None).tolist() == [0.5] * 3
    agent = started(name, problem_of(GP, candidates=[0.0, 0.3, 0.6, 1.0]))
    assert agent.act(None) == 2
    assert agent.scores()[2] == agent.scores().max()


@pytest.mark.parametrize("name", MODEL_BASED)
@pytest.mark.parametrize("kwargs", [{"lengthscale": 3.0}, {"kernel": "bridge"}], ids=str)
def test_no_candidate_is_played_twice_while_another_is_left(name, kwargs):
    env = gym.make(GP, candidates=9, horizon=12, **kwargs)
    for episode in range(5):
        assert sorted(play(env, name, episode=episode).actions[:9]) == list(range(9))


def test_ei_takes_a_known_value_that_beats_the_best():
    problem = problem_of(GP, kernel="brownian", candidates=3)
    agent = started("ei", problem, [(2, -5.0)])
    assert agent.scores()[0] == pytest.approx(np.log(5))
    assert agent.act(None) == 0


def test_grid():
    assert play(gym.make(GP, horizon=4), "grid").actions.ravel().tolist() == [
        0.125,
        0.375,
        0.625,
        0.875,
    ]
    assert (
        len(np.unique(play(gym.make(GP, dim=3, horizon=64, lengthscale=1), "grid").actions, axis=0))
        == 64
    )
    spare = play(gym.make(GP, dim=2, horizon=6), "grid").actions.tolist()
    assert spare == [[0.25, 0.25], [0.25, 0.75], [0.75, 0.25], *[[0.75, 0.75]] * 3]
    assert play(gym.make(GP, horizon=2, candidates=5), "grid").actions.tolist() == [1, 3]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "points",
    [np.full(40, 0.31), 0.31 + 1e-9 * np.arange(40), 0.31 + 0.01 * sobol(9, 1)[:500, 0]],
    ids=["repeated", "1e-9 apart", "clustered"],
)
def test_the_posterior_survives_close_points(kernel, points):
    env = gym.make(GP, kernel=kernel, horizon=512).unwrapped
    env.reset(seed=0)
    values, watched = env.function(points), np.concatenate([even_grid(51, 1), points[:20, None]])
    belief = GPBelief(env.problem, 1, watched)
    for x, y in zip(points, values, strict=True):
        belief.update(np.array([[x]]), np.array([y]))
        assert np.isfinite(belief.mean).all()
        assert belief._variance.min() >= 0
    np.testing.assert_allclose(belief.mean[-20:, 0], values[:20], atol=1e-3)
    for name in ("ei", "orkg", "thompson", "lookahead"):
        action = started(name, env.problem, zip(points[:100], values, strict=False)).act(None)
        assert 0 <= action[0] <= 1


@pytest.mark.parametrize(
    "kwargs",
    [
        *({"kernel": kernel} for kernel in KERNELS),
        {"dim": 2, "candidates": 6, "lengthscale": 0.3},
        {"dim": 5, "kernel": "matern52", "lengthscale": 0.5, "track_regret": False},
        {"function": "branin", "lengthscale": 0.3},
        {"horizon": 1},
        {"candidates": 1},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:ppo was not trained")
@pytest.mark.slow
def test_play_matches_compare_for_every_agent(kwargs):
    kwargs = {"horizon": 5} | kwargs
    env = gym.make(GP, **kwargs)
    names = names_that_play(env.unwrapped.problem)
    table = compare(GP, names, episodes=3, env_kwargs=kwargs).episodes.set_index(
        ["agent", "episode"]
    )
    for name in names:
        assert play(env, name, episode=2).values.max() == pytest.approx(
            table["total_reward"][name, 2], abs=1e-6
        )


@pytest.mark.parametrize(
    ("horizon", "value", "error"),
    [
        (1, 0, 1e-12),
        (2, 0.588855, 1e-4),
        (3, 0.90054, 1e-4),
        pytest.param(4, 1.0349, 5e-4, marks=pytest.mark.thorough),
    ],
)
@pytest.mark.slow
def test_optimal_value(horizon, value, error):
    assert optimal_value(problem_of(GP, horizon=horizon, **SMALL)) == pytest.approx(
        value, abs=error
    )


def test_optimal_value_of_playing_everything():
    problem = problem_of(GP, candidates=3, horizon=5, lengthscale=0.01, mean=1.0, variance=4.0)
    assert optimal_value(problem) == pytest.approx(1 + 2 * 1.5 / np.sqrt(np.pi), abs=1e-4)


def test_the_reference_state():
    problem = problem_of(GP, horizon=2, **SMALL)
    ei, lookahead = (
        started("ei", problem, REFERENCE_STATE),
        started("lookahead", problem, REFERENCE_STATE),
    )
    assert (ei.act(None), lookahead.act(None)) == (9, 12)
    assert lookahead.scores()[[9, 12]] == pytest.approx([0.128146, 0.192067], abs=1e-4)
    on_cube = started(
        "lookahead", problem_of(GP, horizon=2, lengthscale=0.2), [([0], -1.0), ([0.9], -1.0)]
    )
    assert on_cube.act(None)[0] == pytest.approx(0.6, abs=0.03)


def test_two_step_scores_against_adaptive_quadrature():
    problem = problem_of(GP, kernel="matern32", lengthscale=0.4, candidates=5, horizon=2)
    points, history = problem.candidates, [([0.25], 0.3)]
    mean, cov = plain_posterior(problem, history, points)

    def final_best(y):
        later = plain_ei(problem, [*history, (points[3], y)], points).max()
        return (max(y, 0.3) + later) * stats.norm.pdf(y, mean[3], cov[3, 3] ** 0.5)

    expected = integrate.quad(final_best, -7, 7, points=[0.3], epsabs=1e-6)[0]
    assert started("lookahead", problem, [(1, 0.3)]).scores()[3] == pytest.approx(
        expected, abs=2e-5
    )


@pytest.mark.parametrize("kwargs", [{}, SMALL])
def test_depth_one_is_ei_and_depth_stops_at_the_horizon(kwargs):
    env = gym.make(GP, horizon=2, **kwargs)
    assert np.array_equal(play(env, "lookahead:depth=1").actions, play(env, "ei").actions)
    assert np.array_equal(play(env, "lookahead:depth=50").actions, play(env, "lookahead").actions)


@pytest.mark.slow
@pytest.mark.thorough
def test_full_depth_reaches_the_optimal_value():
    kwargs = {"horizon": 3, **SMALL}
    results = compare(GP, ["lookahead:depth=3"], episodes=20_000, env_kwargs=kwargs)
    assert_mean(results.episodes["total_reward"], 0.90054)


def test_lookahead_beats_ei_in_a_short_game():
    results = compare(GP, ["ei", "lookahead"], episodes=20_000, env_kwargs={"horizon": 2, **SMALL})
    assert results.summary()["diff_high"]["lookahead"] < 0


def test_hopeless_requests_are_refused_with_what_fits():
    with pytest.raises(ValueError, match=r"depth=10 .*What fits here: depth=4"):
        started("lookahead:depth=10", problem_of(GP))
    with pytest.raises(ValueError, match="What fits: horizon=4"):
        optimal_value(problem_of(GP, **SMALL))
    for problem in (problem_of(GP), problem_of(GAUSSIAN)):
        with pytest.raises(ValueError, match="with candidates"):
            optimal_value(problem)


@pytest.mark.parametrize(("left", "noise_sd"), [(1, 0), (9, 0), (9, 0.2)])
def test_horizon_ei_scores_by_its_recipe(left, noise_sd):
    problem = problem_of(GP, candidates=41, horizon=left + 1, noise_sd=noise_sd)
    x, played, values = problem.candidates, [4, 20, 31], np.array([0.3, -0.4, 0.9])
    cov = problem.kernel(x, x)
    gain = np.linalg.solve(cov[np.ix_(played, played)] + noise_sd**2 * np.eye(3), cov[played])
    mean, sd = values @ gain, np.sqrt(np.maximum(1 - (gain * cov[played]).sum(axis=0), 1e-20))

    def improvement(level):
        return (mean - level) * stats.norm.cdf(mean, level, sd) + sd**2 * stats.norm.pdf(
            mean, level, sd
        )

    best = mean[played].max()
    q = improvement(best + np.sqrt(left) * improvement(best).max())
    expected = np.where(q >= q.max() / 4, q * (cov**2 @ q) ** (3 * left / (left + 3)), 0)
    scores = started("horizon-ei", problem, zip(played, values, strict=True)).scores()
    np.testing.assert_allclose(np.exp(scores - scores.max()), expected / expected.max(), atol=1e-6)


@pytest.mark.slow
def test_horizon_ei_ends_as_ei_and_beats_it_where_there_is_much_to_search():
    history = [([0.2], 0.3), ([0.7], 0.9)]
    last = [
        started(name, problem_of(GP, horizon=3), history).act() for name in ("ei", "horizon-ei")
    ]
    np.testing.assert_array_equal(*last)
    game = {"candidates": 201, "lengthscale": 0.03, "horizon": 15}
    results = compare(GP, ["ei", "horizon-ei"], episodes=5000, env_kwargs=game)
    assert_mean(results.regret["horizon-ei"] - results.regret["ei"], -0.020, 0.003)
    assert results.summary_table("ei")["diff_high"]["horizon-ei"] < 0


@pytest.mark.parametrize(("goal", "noise_sd"), [("choice", 0.5), ("total", 0.5), ("total", 0)])
def test_lookahead_plans_for_means_as_a_plain_search_does(goal, noise_sd):
    game = {"candidates": 4, "lengthscale": 0.4, "horizon": 5, "goal": goal, "noise_sd": noise_sd}
    problem = problem_of(GP, **game)
    z = stats.norm.ppf((np.arange(500) + 0.5) / 500)

    def after(means, cov, x, values):
        gain = cov[x] / (cov[x, x] + noise_sd**2 + 1e-12)
        return means + (values - means[..., x])[..., None] * gain, cov - np.outer(gain, cov[x])

    def outcomes(means, cov, x):
        sd = np.sqrt(abs(cov[x, x]) + noise_sd**2)
        return after(means[..., None, :], cov, x, means[..., x, None] + sd * z)

    now, later = (1, 3) if goal == "total" else (0, 1)
    mean, cov = after(np.zeros(4), problem.kernel(*[problem.candidates] * 2), 1, np.array(0.4))
    expected = []
    for x in range(4):
        means, left = outcomes(mean, cov, x)
        ends = [outcomes(means, left, y)[0].max(axis=-1).mean(axis=-1) for y in range(4)]
        expected.append(now * mean[x] + (now * means.T + later * np.array(ends)).max(axis=0).mean())
    np.testing.assert_allclose(
        started("lookahead", problem, [(1, 0.4)]).scores(), expected, rtol=3e-3
    )


@pytest.mark.slow
@pytest.mark.thorough
def test_lookahead_beats_ei_on_the_plane():
    results = compare(GP, ["ei", "lookahead"], episodes=1000, env_kwargs={"dim": 2, "horizon": 25})
    assert results.summary()["diff_high"]["lookahead"] < 0


@pytest.mark.parametrize(
    ("dim", "scales"), [(1, "loguniform(0.08,0.3)"), (2, [[0.1, 0.4], [0.3, 0.2], [0.6, 0.6]])]
)
@pytest.mark.parametrize("name", ["ei", "gp-ucb", "greedy"])
def test_told_length_scales_on_the_cube_play_in_a_batch_as_they_do_alone(name, dim, scales):
    game = {"dim": dim, "horizon": 6, "noise_sd": 0.1, "vary": {"lengthscale": scales}}
    env = gym.make(GP, **game)
    alone = [play(env, name, episode=episode).regret for episode in range(12)]
    together = compare(GP, [name], episodes=12, env_kwargs=game).regret[name]
    assert together == pytest.approx(alone, abs=1e-6)
