"""`vary` and `truth`: what is drawn, what is told, and what is refused."""

import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from games import COV, GAMES, PRIORS, SCALES, own_kernel
from gp_bandit_agents import make_agent
from gp_bandit_envs import Matern32, orkg_bound
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, assert_mean


def slots(env_id, count, **kwargs):
    envs = gym.make_vec(env_id, count, **kwargs)
    envs.reset(seed=0)
    return envs


def assert_follows(values, distribution):
    assert stats.kstest(values, distribution.cdf).pvalue > 1e-4


@pytest.mark.parametrize("game", GAMES)
def test_both_libraries_checks_pass(game):
    env = gym.make(GAMES[game][0], **GAMES[game][1]).unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", message=".*symmetric and normalized.*")
        check_env(env, skip_render_check=True)
        sb3_check_env(env)


def test_the_told_arguments_follow_their_distributions_independently():
    vary = PRIORS | {"horizon": stats.randint(10, 31), "n_arms": [2, 5, 5, 9]}
    problems = slots(GAUSSIAN, 4000, vary=vary).get_attr("problem")
    drawn = {name: np.array([np.ravel(getattr(p, name))[0] for p in problems]) for name in vary}
    for name, distribution in PRIORS.items():
        assert_follows(drawn[name], distribution)
    assert set(drawn["horizon"]) == set(range(10, 31))
    assert stats.chisquare(np.bincount(drawn["horizon"])[10:]).pvalue > 1e-4
    assert_mean(drawn["n_arms"] == 5, 0.5)
    assert np.abs(np.corrcoef(list(drawn.values())) - np.eye(5)).max() < 4 / np.sqrt(4000)


def test_the_told_kernels_follow_their_distributions():
    vary = {"lengthscale": SCALES, "variance": stats.gamma(3), "kernel": ["rbf", Matern32()]}
    kernels = [p.kernel for p in slots(GP, 2000, vary=vary).get_attr("problem")]
    assert_follows([kernel.lengthscale for kernel in kernels], SCALES)
    assert_follows([kernel.variance for kernel in kernels], stats.gamma(3))
    assert_mean([type(kernel) is Matern32 for kernel in kernels], 0.5)


def test_means_and_noise_are_those_that_each_episode_was_told():
    envs = slots(GAUSSIAN, 4000, vary=PRIORS | {"n_arms": [2, 3]})
    problems, means = envs.get_attr("problem"), np.array([x[1] for x in envs.get_attr("means")])
    told = {name: np.array([getattr(p, name)[1] for p in problems]) for name in PRIORS}
    assert_follows((means - told["prior_mean"]) / told["prior_sd"], stats.norm())
    assert_follows((envs.step(np.ones(4000, int))[1] - means) / told["noise_sd"], stats.norm())


@pytest.mark.parametrize(
    ("env_id", "truth", "law"),
    [
        (GAUSSIAN, {"prior_mean": 3, "prior_sd": 0.5}, stats.norm(3, 0.5)),
        (GAUSSIAN, {"prior_mean": stats.norm(0, 2)}, stats.norm(0, 5**0.5)),
        (GAUSSIAN, {"means": stats.t(3)}, stats.t(3)),
        (GAUSSIAN, {"means": [stats.norm(), stats.expon()]}, stats.expon()),
        (BERNOULLI, {"means": "beta(2,5)"}, stats.beta(2, 5)),
        (BERNOULLI, {"means": lambda rng: [0.5, rng.beta(3, 1)]}, stats.beta(3, 1)),
    ],
)
def test_a_hidden_truth_generates_the_means(env_id, truth, law):
    assert_follows(
        [x[1] for x in slots(env_id, 3000, n_arms=2, truth=truth).get_attr("means")], law
    )


def test_a_list_of_means_is_chosen_from_for_each_arm_or_as_whole_rows():
    def rows(means):
        return {
            tuple(x)
            for x in slots(BERNOULLI, 99, n_arms=2, truth={"means": means}).get_attr("means")
        }

    assert rows([0.1, 0.9]) == {(0.1, 0.1), (0.1, 0.9), (0.9, 0.1), (0.9, 0.9)}
    assert rows([[0.1, 0.9], [0.9, 0.1]]) == {(0.1, 0.9), (0.9, 0.1)}


@pytest.mark.parametrize(
    ("env_id", "stated", "truth"),
    [
        (GAUSSIAN, {}, {"noise_sd": SCALES, "prior_mean": 2, "prior_sd": [3, 4]}),
        (GAUSSIAN, {"observation": "relative", "vary": PRIORS}, {"noise_sd": 5}),
        (GP, {"candidates": 7, "observation": "posterior"}, {"kernel": "matern12", "noise_sd": 0.3, "lengthscale": SCALES, "variance": 2}),
    ],
)  # fmt: skip
def test_nothing_of_the_truth_is_in_the_problem_or_an_observation(env_id, stated, truth):
    """Both are those of the honest game, once that is given the same values."""
    hidden, honest = (gym.make(env_id, **stated, truth=x).unwrapped for x in (truth, None))
    assert hidden.reset(seed=1)[0].tolist() == honest.reset(seed=1)[0].tolist()
    assert pickle.dumps(hidden.problem) == pickle.dumps(honest.problem)
    observer, other = honest.slots.batch.observer, gym.make(env_id, **stated)
    other.reset(seed=1)
    for action in (0, 3, 5):
        observation, *_, info = hidden.step(action)
        assert info["value"] != other.step(action)[4]["value"]
        observer.update(np.array([action]), np.array([info["value"]]))
        assert observation.tolist() == observer.read()[0].tolist()


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (
            GAUSSIAN,
            {"horizon": 7, "n_arms": 3, "noise_sd": 2.0, "prior_mean": 1.0, "prior_sd": 0.5},
        ),
        (GP, {"horizon": 7, "kernel": "matern52", "lengthscale": 0.3, "noise_sd": 0.2}),
    ],
)
def test_drawing_a_constant_gives_the_fixed_games_episodes(env_id, arguments):
    fixed, drawn = gym.make(env_id, **arguments), gym.make(env_id, vary=arguments)
    fixed.action_space.seed(0)
    np.testing.assert_equal(drawn.reset(seed=2), fixed.reset(seed=2))
    for action in [fixed.action_space.sample() for _ in range(7)]:
        np.testing.assert_equal(drawn.step(action), fixed.step(action))


def test_a_spare_arm_shows_and_plays_arm_a_mod_k():
    env, twin = (gym.make(GAUSSIAN, vary={"n_arms": [3, 8]}).unwrapped for _ in range(2))
    seed = next(seed for seed in range(99) if env.reset(seed=seed) and env.problem.n_arms == 3)
    twin.reset(seed=seed)
    assert env.action_space.n == 8
    assert env.action_masks().tolist() == [True] * 3 + [False] * 5
    np.testing.assert_equal(step := env.step(7), twin.step(1))
    means, sds = step[0][:8], step[0][8:16]
    assert np.flatnonzero(means).tolist() == np.flatnonzero(sds < 1).tolist() == [1, 4, 7]
    with pytest.raises(ValueError, match="from 0 to 7"):
        env.step(8)


def test_the_largest_game_is_not_mistaken_for_an_episodes():
    problem = gym.make(GAUSSIAN, vary={"horizon": [20, 30]}).unwrapped.problem
    assert problem.horizon == 30
    for use in (make_agent("okg").reset, lambda problem: orkg_bound(problem, 1.0)):
        with pytest.raises(ValueError, match=r"call env\.reset"):
            use(problem)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "reason"),
    [
        (GAUSSIAN, {"vary": {"horizon": stats.poisson(20)}}, "finite range"),
        (GAUSSIAN, {"vary": {"n_arms": stats.uniform(2, 5)}}, "whole numbers"),
        (GAUSSIAN, {"vary": {"horizon": stats.randint(0, 5)}}, "can give 0"),
        (GAUSSIAN, {"vary": {"horizon": [10, 2.5]}}, "integer"),
        (GAUSSIAN, {"vary": {"horizon": []}}, "number of choices"),
        (GAUSSIAN, {"vary": {"noise_sd": stats.norm(1, 0.01)}}, "negative"),
        (GAUSSIAN, {"vary": {"noise_sd": stats.uniform(0, -1)}}, "scipy accepts"),
        (GAUSSIAN, {"vary": {"noise_sd": stats.gamma}}, "needs its arguments"),
        (GAUSSIAN, {"vary": {"prior_sd": float("inf")}}, "prior_sd=inf"),
        (GAUSSIAN, {"vary": {"noise_sd": "logunifrom(1,2)"}}, "Did you mean 'loguniform'"),
        (GAUSSIAN, {"vary": {"noise_sd": "uniform(1,"}}, "cannot be read"),
        (GAUSSIAN, {"vary": {"noise_sd": "uniform(print(1),2)"}}, "cannot be read"),
        (GAUSSIAN, {"vary": {"noise": 1}}, "Did you mean 'noise_sd'"),
        (GAUSSIAN, {"vary": {"lengthscale": 1}}, "cannot draw 'lengthscale'"),
        (GAUSSIAN, {"vary": ["horizon"]}, "must be a dict"),
        (GAUSSIAN, {"truth": {"horizon": 5}}, "cannot be hidden"),
        (GAUSSIAN, {"vary": {"n_arms": [2, 3]}, "means": [0, 1]}, "with means="),
        (GAUSSIAN, {"vary": {"n_arms": [2, 3]}, "noise_sd": [1, 2, 3]}, "one number for all arms"),
        (GAUSSIAN, {"vary": {"prior_sd": 1}, "n_arms": 3, "prior_cov": COV}, "with prior_cov"),
        (GAUSSIAN, {"truth": {"prior_sd": 1}, "means": [0, 1]}, "with fixed means"),
        (GAUSSIAN, {"truth": {"prior_sd": 1, "means": stats.norm()}}, "which sets them"),
        (GAUSSIAN, {"truth": {"means": lambda rng: [1, 2]}}, "each of the 10 arms"),
        (GAUSSIAN, {"goal": "best"}, "for the GP only"),
        (GAUSSIAN, {"reward": "expected-regret", "means": [0, 1]}, "fixed means"),
        (GAUSSIAN, {"reward": "expected-regret", "clip": (0, 1)}, "clipped"),
        (GAUSSIAN, {"reward": "expected-regret", "goal": "choice"}, "goal='choice'"),
        (GAUSSIAN, {"reward": "expected-regret", "n_arms": 3, "prior_cov": COV}, "correlated"),
        (BERNOULLI, {"reward": "expected-regret", "truth": {"means": 0.5}}, "hidden truth"),
        (BERNOULLI, {"truth": {"means": stats.expon()}}, "from 0 to 1"),
        (BERNOULLI, {"vary": {"noise_sd": 1}}, "takes horizon, n_arms"),
        (SUBSET, {"vary": {"horizon": 5}}, "no argument 'vary'"),
        (GP, {"vary": {"lengthscale": stats.uniform(0, 1)}}, "from 0.001"),
        (GP, {"vary": {"lengthscale": 0.2}, "kernel": "brownian"}, "has none"),
        (GP, {"vary": {"kernel": ["rbf", "matern"]}}, "choose from"),
        (GP, {"vary": {"kernel": ["brownian"]}, "dim": 2}, "only at dim=1"),
        (GP, {"vary": {"horizon": [2, 4]}, "kernel": "bumps"}, "whose cells"),
        (GP, {"vary": {"variance": 2}, "kernel": own_kernel, "candidates": 3}, "your own kernel"),
        (GP, {"truth": {"kernel": "matern12"}, "dim": 3}, "too rough"),
        (GP, {"truth": {"kernel": "rbf"}, "function": "branin"}, "which is the truth"),
        (GP, {"vary": {"variance": 2}, "truth": {"kernel": Matern32()}}, "would replace"),
        (GP, {"vary": {"noise_sd": {1, 2}}}, "a list to choose from"),
        (GP, {"n_initial": 10}, "below 10"),
        (GP, {"n_initial": 3, "vary": {"horizon": [3, 20]}}, "below 3"),
        (GP, {"n_initial": 3, "candidates": 2}, "with candidates"),
        (GP, {"goal": "total", "reward": "terminal"}, "pays each value"),
        (GP, {"reward": "expected-regret"}, "for arms"),
        (GP, {"observation": "relative"}, "needs candidates"),
        (GP, {"noise_sd": -1}, "noise_sd=-1"),
    ],
)
def test_what_makes_no_sense_is_refused_at_once(env_id, kwargs, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        gym.make(env_id, **kwargs)


def test_a_limit_is_named_with_the_very_number_that_passes_it():
    with pytest.raises(ValueError, match="it can give 100,001, but"):
        gym.make(GAUSSIAN, vary={"n_arms": "randint(2,100002)"})
