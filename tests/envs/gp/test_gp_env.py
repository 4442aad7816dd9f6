"""The GP game: its draws, suprema, rewards, observations and objectives."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, special

from gp_bandit_agents import compare, play
from gp_bandit_envs import RBF, Bumps, Matern32
from gp_bandit_envs.gp.points import even_grid, sobol
from gp_bandit_envs.gp.supremum import on_common_points
from support import GP, assert_mean


def textbook(kernel, a, b, lengthscale=0.1, variance=1.0, **_):
    """Covariances from their definitions, with Bessel functions for the Matérn family."""
    if kernel in ("brownian", "bridge"):
        return variance * (np.minimum(a, b.T) - (kernel == "bridge") * a * b.T)
    r = np.linalg.norm((a[:, None] - b) / np.array(lengthscale), axis=2)
    if kernel == "rbf":
        return variance * np.exp(-(r**2) / 2)
    nu = int(kernel[-2]) / 2
    s = np.maximum(math.sqrt(2 * nu) * r, 1e-30)
    return variance * 2 ** (1 - nu) / math.gamma(nu) * s**nu * special.kv(nu, s)


def draws_at(points, episodes, **kwargs):
    game = gym.make(GP, track_regret=False, **kwargs).unwrapped.game.truth
    size = max(1, min(episodes, 4_000_000 // game.floats_per_episode))
    batches = []
    for first in range(0, episodes, size):
        draws = game.draw(game.tasks.draw(game.problem, 0, np.arange(first, first + size)))
        batches.append(on_common_points(lambda r, x, d=draws: game.evaluate(d, r, x), size, points))
    return np.concatenate(batches)


SAMPLERS = [
    {"kernel": "rbf"},
    {"kernel": "rbf", "lengthscale": 0.004, "variance": 4.0},
    {"kernel": "rbf", "dim": 2, "lengthscale": [0.1, 0.5]},
    {"kernel": "rbf", "dim": 3, "lengthscale": 0.3},
    {"kernel": "rbf", "dim": 3, "lengthscale": 0.02},
    {"kernel": "rbf", "dim": 10, "lengthscale": 0.5},
    {"kernel": "matern12", "variance": 0.25},
    {"kernel": "matern12", "lengthscale": 0.002},
    {"kernel": "matern12", "dim": 3},
    {"kernel": "matern32"},
    {"kernel": "matern32", "lengthscale": 3.0},
    {"kernel": "matern32", "dim": 2},
    {"kernel": "matern52", "variance": 9.0},
    {"kernel": "matern52", "dim": 2, "lengthscale": [0.3, 0.1]},
    {"kernel": "matern52", "dim": 6, "lengthscale": 0.3},
    {"kernel": "brownian", "variance": 2.0},
    {"kernel": "bridge"},
]


def check_differences(kwargs, distances, episodes, direction):
    dim = kwargs.get("dim", 1)
    centres = 0.31 + 0.38 * sobol(4, dim)
    steps = np.multiply.outer(np.outer(distances, [-1, 0, 1]), direction)
    triples = centres[:, None, None] + steps
    values = draws_at(triples.reshape(-1, dim), episodes, **kwargs).reshape(-1, *triples.shape[:3])
    for k in range(len(distances)):
        for weights in np.array([[0, 1, 0], [0, -1, 1], [1, -2, 1]]):
            covs = [textbook(a=triple, b=triple, **kwargs) for triple in triples[:, k]]
            expected = np.array([weights @ cov @ weights for cov in covs])
            assert_mean(((values[:, :, k] @ weights) ** 2 / expected).mean(axis=1), 1)


@pytest.mark.parametrize("kwargs", SAMPLERS, ids=str)
@pytest.mark.slow
def test_first_and_second_differences_have_the_kernels_variance(kwargs):
    dim = kwargs.get("dim", 1)
    check_differences(kwargs, [0.3, 0.03, 0.003], 1500, np.ones(dim) / math.sqrt(dim))


@pytest.mark.parametrize(("lengthscale", "episodes"), [(0.1, 200), (2.0, 60)])
@pytest.mark.slow
def test_the_matern12_lattice_is_true_down_to_its_resolution(lengthscale, episodes):
    kwargs = {"kernel": "matern12", "dim": 2, "lengthscale": lengthscale}
    check_differences(kwargs, [0.3, 0.03, 1 / 256], episodes, np.array([1.0, 0.0]))


def test_the_rbf_series_has_the_kernels_covariance_to_rounding():
    sampler = gym.make(GP, lengthscale=0.07).unwrapped.game.truth._sources.all[0].sampler
    size, points = sampler._weights.size, even_grid(50, 1)
    basis = np.diag(sampler._weights).reshape(size, 1, 1, size)
    values = on_common_points(lambda r, x: sampler.evaluate(basis, r, x), size, points)
    np.testing.assert_allclose(values.T @ values, textbook("rbf", points, points, 0.07), atol=1e-10)


@pytest.mark.parametrize("kwargs", SAMPLERS, ids=str)
def test_kernels_and_their_holder_constants(kwargs):
    problem = gym.make(GP, track_regret=False, **kwargs).unwrapped.problem
    points = np.concatenate([sobol(5, problem.dim), np.full((1, problem.dim), 1e-5)])
    cov = problem.kernel(points, points)
    np.testing.assert_allclose(cov, textbook(a=points, b=points, **kwargs), atol=1e-12)
    constant, alpha = problem.kernel.holder(problem.dim)
    distance = np.abs(points[:, None] - points).max(axis=2) + np.eye(len(points))
    ratios = np.abs(np.diag(cov)[:, None] - cov) / distance**alpha
    assert 0.95 * constant < ratios.max() < 1.001 * constant


def test_bumps():
    env = gym.make(GP, kernel="bumps", horizon=2, variance=2.0)
    peak, centres = math.sqrt(2 / 8), np.array([[1], [3], [5], [7]]) / 8
    points = np.concatenate([centres, [[0.25], [0.1], [0.13], [0.103]]])
    values = draws_at(points, 20_000, kernel="bumps", horizon=2, variance=2.0)
    assert not values[:, 4].any()
    np.testing.assert_allclose(values[:, 5], 0.8 * values[:, 0])
    cov = env.unwrapped.problem.kernel(points, points)
    assert cov[0, :4] == pytest.approx([peak**2, 0, 0, 0])
    for i, j in [(0, 0), (0, 1), (3, 3), (5, 6), (5, 7)]:
        assert_mean(values[:, i] * values[:, j], cov[i, j])


def test_a_draw_is_fixed_whatever_is_asked_of_it():
    for kwargs in ({}, {"kernel": "brownian"}, {"kernel": "matern32", "dim": 2}):
        env = gym.make(GP, **kwargs).unwrapped
        points = sobol(4, env.problem.dim)
        env.reset(seed=3)
        together = env.function(points)
        env.reset(seed=3)
        assert [env.function([point])[0] for point in points[::-1]] == together[::-1].tolist()


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [("brownian", math.sqrt(2 / math.pi)), ("bridge", math.sqrt(math.pi / 8))],
)
@pytest.mark.slow
def test_the_expected_supremum(kernel, expected):
    results = compare(GP, ["grid"], episodes=20_000, env_kwargs={"kernel": kernel})
    assert_mean(results.episodes["optimum"], expected)


def test_the_grids_regret_on_brownian_motion():
    expected = math.sqrt(2 / math.pi) - sum((2 * math.pi * k * 10) ** -0.5 for k in range(1, 10))
    assert expected == pytest.approx(0.20435, abs=1e-5)
    assert_mean(
        compare(GP, ["grid"], episodes=20_000, env_kwargs={"kernel": "brownian"}).regret["grid"],
        expected,
    )


EXACT = [
    ({}, 2001, 1000),
    ({"lengthscale": 0.01}, 4001, 200),
    ({"lengthscale": 5.0}, 501, 300),
    ({"dim": 2, "lengthscale": 0.2}, 81, 1000),
    ({"dim": 2, "lengthscale": [0.05, 1.0]}, 161, 100),
    ({"dim": 3, "lengthscale": 0.4}, 25, 100),
    ({"kernel": "brownian"}, 2049, 300),
    ({"kernel": "matern12", "lengthscale": 0.01}, 4097, 100),
    ({"kernel": "matern32"}, 8193, 300),
    ({"kernel": "matern12", "dim": 2}, 513, 10),
    ({"kernel": "bumps", "dim": 2, "horizon": 2}, 41, 300),
]


def search_densely(env, per_axis):
    """A dense grid, then ever finer grids around its best point."""
    dim = env.problem.dim
    points, width, best = even_grid(per_axis, dim), 1 / (per_axis - 1), -math.inf
    for _ in range(7):
        values = env.function(points)
        best = max(best, values.max())
        points = np.clip(points[values.argmax()] + width * (2 * even_grid(7, dim) - 1), 0, 1)
        width /= 3
    return best


@pytest.mark.parametrize(("kwargs", "per_axis", "episodes"), EXACT, ids=str)
@pytest.mark.slow
def test_a_denser_search_never_beats_an_exact_supremum(kwargs, per_axis, episodes):
    env = gym.make(GP, **kwargs).unwrapped
    assert not env.game.truth.optimum_is_estimate
    gaps = []
    for episode in range(episodes):
        env.reset(seed=0, options={"episode": episode})
        gaps.append(env.optimum - search_densely(env, per_axis))
    assert min(gaps) > -1e-11
    rough = kwargs.get("kernel") in ("brownian", "matern12")
    assert np.median(gaps) < (0.2 if rough else 1e-6)


@pytest.mark.parametrize("reward", ["improvement", "terminal"])
@pytest.mark.parametrize("candidates", [None, 7])
def test_rewards_add_up_to_the_best_value(reward, candidates):
    env = gym.make(GP, reward=reward, candidates=candidates, mean=-20.0)
    env.reset(seed=0)
    env.action_space.seed(0)
    steps = [env.step(env.action_space.sample()) for _ in range(10)]
    best = np.maximum.accumulate([step[4]["value"] for step in steps])
    paid = np.diff(best, prepend=0) if reward == "improvement" else [0] * 9 + [best[-1]]
    assert [step[1] for step in steps] == pytest.approx(paid)
    assert steps[-1][4]["regret"] == pytest.approx(env.unwrapped.optimum - best[-1])
    if candidates:
        assert env.unwrapped.optimum == env.unwrapped.function(np.linspace(0, 1, 7)).max()


def test_untracked_regret_is_absent_and_compare_ranks_by_value():
    kwargs = {"kernel": "matern12", "dim": 3, "track_regret": False}
    assert math.isnan(play(gym.make(GP, **kwargs), "random").regret)
    results = compare(GP, ["random", "grid"], episodes=5, env_kwargs=kwargs)
    assert results.summary()["mean"].tolist() == pytest.approx(
        results.episodes.groupby("agent", sort=False)["total_reward"].mean().tolist()
    )
    assert "mean best value" in str(results)


def test_observation_layouts():
    def observe(actions, **kwargs):
        env = gym.make(GP, function=lambda x: x[:, 0], horizon=4, **kwargs)
        env.reset()
        return [env.step(action)[0] for action in actions][-1]

    points = [[0.25, 0.5], [0.75, 0], [0.5, 1]]
    history = [0.25, 0.5, 0.25, 1, 0.75, 0, 0.75, 1, 0.5, 1, 0.5, 1, 0, 0, 0, 0, 0.25]
    assert observe(points, dim=2).tolist() == history
    assert observe(points, dim=2, observation="last").tolist() == [0.5, 1, 0.5, 0.25]
    k = np.exp([-0.5, -0.125, 0])
    posterior = observe([2], candidates=3, lengthscale=1.0, observation="posterior")
    assert posterior == pytest.approx([*k, *np.sqrt(1 - k**2), 0.5, 0, 0.5, 1, 0.75], abs=1e-6)


def test_a_prior_mean_shifts_the_draw_and_makes_the_supremum_an_estimate():
    plain, sloped = (
        gym.make(GP).unwrapped,
        gym.make(GP, mean=lambda x: 3 * x[:, 0], horizon=1).unwrapped,
    )
    plain.reset(seed=0)
    sloped.reset(seed=0)
    x = np.linspace(0, 1, 20_001)
    np.testing.assert_allclose(sloped.function(x), plain.function(x) + 3 * x)
    assert sloped.optimum == pytest.approx(sloped.function(x).max(), abs=1e-6)
    assert sloped.step(0.5)[4]["optimum_is_estimate"]


def test_an_estimate_is_marked_everywhere():
    results = compare(GP, ["random"], episodes=3, env_kwargs={"dim": 4, "lengthscale": 0.5})
    assert results.optimum_is_estimate
    assert results.episodes["optimum_is_estimate"].all()
    assert results.summary()["optimum"].tolist() == ["estimate"]
    assert "(estimate)" in str(results)
    assert "estimate" not in str(compare(GP, ["random"], episodes=3))


def test_a_beaten_optimum_is_flagged_and_not_clamped():
    def needle(x):
        return 1.0 * (x[:, 0] == 0.05)

    env = gym.make(GP, function=needle, horizon=1)
    env.reset()
    assert env.step(0.05)[4] == {
        "value": 1,
        "regret": -1,
        "optimum_is_estimate": True,
        "optimum_beaten": True,
    }
    results = compare(
        GP, ["grid", "random"], episodes=4, env_kwargs={"function": needle, "optimum": 0.5}
    )
    assert results.summary()["beaten"].tolist() == [4, 0]
    assert results.episodes["optimum_beaten"].sum() == 4


def test_kernel_objects():
    for kernel, named in [
        (RBF(lengthscale=0.3, variance=2), {"lengthscale": 0.3, "variance": 2}),
        (Matern32(), {"kernel": "matern32"}),
        (Bumps(cells=20), {"kernel": "bumps"}),
    ]:
        assert (
            play(gym.make(GP, kernel=kernel), "ei").regret
            == play(gym.make(GP, **named), "ei").regret
        )


def test_a_users_own_kernel():
    kwargs = {"kernel": lambda a, b: 1 + a @ b.T, "candidates": 5}
    values = draws_at(even_grid(5, 1), 5000, **kwargs)
    np.testing.assert_allclose(np.diff(values, 2), 0, atol=1e-9)
    assert_mean(values[:, 4] ** 2, 2)
    results = compare(
        GP, ["ei", "orkg", "thompson", "lookahead"], episodes=20, env_kwargs=kwargs | {"horizon": 3}
    )
    assert not results.episodes["regret"].any()  # two plays reveal a line
    with pytest.raises(ValueError, match=r"kernel's matrix .*indefinite"):
        gym.make(GP, kernel=lambda a, b: np.abs(a - b.T), candidates=5)


@pytest.mark.parametrize(
    ("name", "published_minimum"),
    [("branin", 0.397887), ("hartmann3", -3.86278), ("hartmann6", -3.32237)],
)
def test_shipped_objectives(name, published_minimum):
    from gp_bandit_envs.gp.objectives import OBJECTIVES

    env = gym.make(GP, function=name, mean=2.0, variance=9.0).unwrapped
    env.reset()
    points = sobol(16, env.problem.dim)
    values = env.function(points)
    assert (values.mean(), values.std()) == pytest.approx((2, 3), abs=0.01)
    start, bounds = points[values.argmax()], [(0, 1)] * env.problem.dim
    found = optimize.minimize(lambda x: -env.function([x])[0], start, bounds=bounds)
    assert -1e-12 <= env.optimum + found.fun < 1e-6
    assert OBJECTIVES[name].loss(found.x[None])[0] == pytest.approx(published_minimum, abs=1e-5)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: np.nan, "returned nan"),
        (lambda: "x", "returned 'x'"),
    ],
)
def test_a_failing_function_names_the_point_and_uses_no_round(failure, message):
    env = gym.make(
        GP, function=lambda x: failure() if (x == 0.25).any() else x.sum(), optimum=1.0, horizon=1
    )
    env.reset()
    with pytest.raises(ValueError, match=rf"function {message} at the point \[0.25\]"):
        env.step(0.25)
    with pytest.raises(ValueError, match=r"\[0.25\]"):
        env.unwrapped.function([0.1, 0.25, 0.3])
    assert env.step(0.75)[4]["regret"] == 0.25
