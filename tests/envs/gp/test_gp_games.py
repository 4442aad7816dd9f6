"""The GP with drawn kernels, noise, other goals and initial rounds."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from games import SCALES
from gp_bandit_agents import compare, make_agent, optimal_value, play
from gp_bandit_envs import RBF, Matern52, gp_upper_bound
from gp_bandit_envs.gp.points import even_grid
from support import GAUSSIAN, GP, assert_mean, problem_of, started

POINTS = even_grid(15, 1)
NOISY = {"candidates": 15, "lengthscale": 0.2, "noise_sd": 0.3, "horizon": 20}
EQUAL_BANDIT = {
    "n_arms": 15,
    "prior_cov": RBF(lengthscale=0.2)(POINTS, POINTS),
    "noise_sd": 0.3,
    "horizon": 20,
}
HISTORY = [(7, 0.4), (2, -0.3), (7, 0.9), (12, 0.2), (8, 1.1)]


@pytest.mark.parametrize(
    ("kernel", "dim"), [("rbf", 1), ("rbf", 2), ("matern12", 1), ("matern32", 1), ("matern52", 3)]
)
def test_each_function_has_the_covariance_that_its_episode_was_told(kernel, dim):
    vary = {"lengthscale": SCALES, "variance": stats.uniform(0.5, 3)}
    envs = gym.make_vec(GP, 1500, dim=dim, kernel=kernel, vary=vary, track_regret=False)
    envs.reset(seed=0)
    points = np.array([[0.0], [0.5], [0.55], [0.97], [1.0]]) * np.ones(dim)
    covs = np.array([problem.kernel(points, points) for problem in envs.get_attr("problem")])
    white = np.linalg.solve(
        np.linalg.cholesky(covs), np.array(envs.call("function", points))[..., None]
    )
    for column in white[..., 0].T:
        assert_mean(column**2, 1)


@pytest.mark.parametrize(
    ("kwargs", "per_axis", "episodes"),
    [
        ({"kernel": "rbf"}, 4001, 300),
        ({"kernel": "rbf", "dim": 2}, 101, 100),
        ({"kernel": "matern52"}, 4001, 100),
        ({"kernel": "matern12"}, 4001, 100),
        ({"kernel": "matern12", "dim": 2}, 301, 6),
    ],
    ids=str,
)
def test_the_optimum_of_a_stretched_draw_is_reached_and_never_beaten(kwargs, per_axis, episodes):
    env = gym.make(
        GP, **kwargs, mean=2.0, truth={"lengthscale": SCALES, "variance": [1, 9]}
    ).unwrapped
    grid = even_grid(per_axis, env.problem.dim)
    for episode in range(episodes):
        env.reset(seed=0, options={"episode": episode})
        assert env.function(grid).max() <= env.optimum + 1e-9
        assert env.function([env.best_action]).item() == pytest.approx(env.optimum, abs=1e-6)


@pytest.mark.parametrize(
    "kwargs",
    [
        {"kernel": "bridge"},
        {"kernel": "bumps", "horizon": 1},
        {"function": "hartmann3"},
        {"kernel": "matern32", "dim": 2},
    ],
    ids=str,
)
def test_the_best_action_has_the_optimum(kwargs):
    env = gym.make(GP, **kwargs).unwrapped
    for seed in range(12):
        env.reset(seed=seed)
        assert env.function([env.best_action]).item() == pytest.approx(env.optimum, abs=1e-9)


@pytest.mark.parametrize("goal", ["total", "choice"])
@pytest.mark.slow
@pytest.mark.thorough
def test_thompson_has_the_regret_of_the_equal_bandit(goal):
    gp, bandit = (
        compare(env_id, ["thompson"], episodes=3000, env_kwargs=kwargs | {"goal": goal}).regret[
            "thompson"
        ]
        for env_id, kwargs in [(GP, NOISY), (GAUSSIAN, EQUAL_BANDIT)]
    )
    assert_mean(gp, bandit.mean(), stats.sem(bandit))


@pytest.mark.parametrize("agent", ["okg", "kg", "orkg", "greedy"])
@pytest.mark.parametrize("seen", [0, 1, 5])
def test_scores_are_those_of_the_equal_bandit(agent, seen):
    problems = problem_of(GP, **NOISY, goal="total"), problem_of(GAUSSIAN, **EQUAL_BANDIT)
    gp, bandit = (started(agent, problem, HISTORY[:seen]).scores() for problem in problems)
    np.testing.assert_allclose(gp, bandit, rtol=1e-6, atol=1e-6)


def posterior(kernel, noise_sd, history, points=POINTS):
    played, values = POINTS[[a for a, _ in history]], np.array([v for _, v in history])
    gain = np.linalg.solve(
        kernel(played, played) + noise_sd**2 * np.eye(len(values)), kernel(played, points)
    )
    return values @ gain, np.sqrt(kernel.variance - (gain * kernel(played, points)).sum(axis=0))


def test_with_noise_ei_improves_on_the_best_posterior_mean_of_a_played_point():
    mean, sd = posterior(RBF(lengthscale=0.2), 0.3, HISTORY)
    z = (mean - mean[[a for a, _ in HISTORY]].max()) / sd
    expected = sd * (stats.norm.pdf(z) + z * stats.norm.cdf(z))
    scores = started("ei", problem_of(GP, **NOISY), HISTORY).scores()
    np.testing.assert_allclose(np.exp(scores), expected, rtol=1e-6)


@pytest.mark.parametrize("candidates", [15, None])
def test_each_goal_pays_and_regrets_what_it_says(candidates):
    actions = [7, 2, 7, 12, 8]
    for seed in range(20):
        found = {}
        for goal in ("best", "total", "choice"):
            env = gym.make(
                GP, **NOISY | {"horizon": 5, "candidates": candidates}, goal=goal
            ).unwrapped
            env.reset(seed=seed)
            steps = [env.step(action if candidates else POINTS[action]) for action in actions]
            found[goal] = [step[1] for step in steps], steps[-1][4]["regret"]
        values, true = [step[4]["value"] for step in steps], env.function(POINTS)
        mean = posterior(RBF(lengthscale=0.2), 0.3, list(zip(actions, values, strict=True)))[0]
        chosen = true[mean.argmax() if candidates else max(actions, key=mean.__getitem__)]
        assert np.cumsum(found["best"][0]) == pytest.approx(np.maximum.accumulate(true[actions]))
        assert found["best"][1] == pytest.approx(env.optimum - true[actions].max())
        assert found["total"][0] == values
        assert found["total"][1] == pytest.approx(5 * env.optimum - true[actions].sum())
        assert found["choice"][0] == pytest.approx([0, 0, 0, 0, chosen])
        assert found["choice"][1] == pytest.approx(env.optimum - chosen)


def test_the_noise_is_normal_and_fresh_at_each_repeat():
    env = gym.make(GP, horizon=2000, noise_sd=0.3).unwrapped
    env.reset(seed=0)
    noise = np.array([env.step([0.4])[4]["value"] for _ in range(2000)]) - env.function([[0.4]])
    assert stats.kstest(noise / 0.3, "norm").pvalue > 1e-4


@pytest.mark.parametrize("agent", ["greedy", "okg", "thompson", "gp-ucb:beta=1"])
def test_agents_repeat_a_point_only_where_that_can_pay(agent):
    def distinct(**kwargs):
        return len(
            set(
                play(
                    gym.make(GP, candidates=15, horizon=15, lengthscale=0.3, **kwargs), agent
                ).actions
            )
        )

    assert distinct() == 15
    assert max(distinct(goal="total"), distinct(noise_sd=0.1)) < 15


def test_what_assumes_exact_values_refuses_noise():
    noisy = problem_of(GP, **NOISY)
    for function in (optimal_value, gp_upper_bound):
        with pytest.raises(ValueError, match="without noise"):
            function(noisy)


@pytest.mark.parametrize("agent", ["ei", "gp-ucb", "kg", "okg", "orkg", "thompson", "greedy"])
@pytest.mark.parametrize("candidates", [15, None])
def test_an_agent_believes_what_it_is_given_as_if_it_had_been_told(agent, candidates):
    belief = {"kernel": "matern52", "lengthscale": 0.3, "noise_sd": 0.2}
    history = HISTORY if candidates else [(POINTS[a], v) for a, v in HISTORY]
    told = started(agent, problem_of(GP, candidates=candidates, variance=2, **belief), history)
    for parameters in (belief, {"kernel": Matern52(lengthscale=0.3, variance=2), "noise_sd": 0.2}):
        own = make_agent(agent, **parameters)
        own.reset(problem_of(GP, candidates=candidates, variance=2), seed=0, history=history)
        np.testing.assert_array_equal(own.scores(), told.scores())
        np.testing.assert_array_equal(own.act(), told.act())


@pytest.mark.parametrize(
    ("env_id", "kwargs", "agent", "reason"),
    [
        (GAUSSIAN, {}, "okg:lengthscale=0.2", "the GP game only"),
        (GP, {"kernel": "brownian"}, "ei:lengthscale=0.2", "has none"),
        (GP, {"vary": {"kernel": ["rbf", "brownian"]}}, "ei:lengthscale=0.2", "has none"),
        (GP, {}, "ei:kernel=matern", "choose from"),
        (GP, {}, "ei:lengthscale=[1,2]", "one per axis"),
        (GP, {}, "ei:doubt=0.1,fit=true", "doubt cannot be given with fit=true"),
        (GP, {}, "ei:doubt=1.5", "doubt=1.5 is not allowed"),
    ],
)
def test_a_belief_that_cannot_hold_is_refused(env_id, kwargs, agent, reason):
    with pytest.raises(ValueError, match=reason):
        compare(env_id, [agent], episodes=1, env_kwargs=kwargs)


def test_initial_rounds_are_uniform_reported_and_counted():
    env, points = gym.make(GP, function="branin", horizon=5, n_initial=3).unwrapped, []
    for seed in range(300):
        observation, info = env.reset(seed=seed)
        points += [action for action, _ in info["initial"]]
    values = [value for _, value in info["initial"]]
    assert values == env.function(points[-3:]).tolist()
    np.testing.assert_allclose(
        observation[:12].reshape(3, 4), np.column_stack([points[-3:], values, [1] * 3]), rtol=1e-6
    )
    assert observation[-1] == pytest.approx(2 / 5)
    assert stats.kstest(np.ravel(points), "uniform").pvalue > 1e-4
    steps = [env.step([0.0, 0.0]) for _ in range(2)]  # Branin's worst corner
    assert [step[2] for step in steps] == [False, True]
    assert sum(step[1] for step in steps) == max(values)
    assert steps[-1][4]["regret"] == env.optimum - max(values)
    on_candidates = gym.make(GP, candidates=4, horizon=5, n_initial=4).reset(seed=0)[1]["initial"]
    assert sorted(action for action, _ in on_candidates) == [0, 1, 2, 3]
