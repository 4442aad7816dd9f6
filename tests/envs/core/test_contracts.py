"""What every environment promises to Gymnasium, to Stable-Baselines3 and to users."""

import copy
import dataclasses
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gp_bandit_envs import ENV_IDS, Bridge, Bumps, Matern52, SortedArms, SymmetricActions
from support import BERNOULLI, CONTEXTUAL, GAUSSIAN, GP, LINEAR, SUBSET, peak_bytes, run_python

MODES = [
    *(
        (env_id, {"observation": kind})
        for env_id in (GAUSSIAN, SUBSET, BERNOULLI, LINEAR, CONTEXTUAL)
        for kind in ("posterior", "history", "last")
    ),
    *((GP, {"observation": kind, "candidates": 11}) for kind in ("posterior", "history", "last")),
    (GP, {"observation": "history", "reward": "terminal"}),
    (GP, {"observation": "last", "dim": 2}),
    (GAUSSIAN, {"means": [0.0, 1.0]}),
    (GAUSSIAN, {"drift": 0.1}),
    (BERNOULLI, {"phases": [[0.0, 1.0], [1.0, 0.0]]}),
    (LINEAR, {"features": "round"}),
    (CONTEXTUAL, {"function": "wheel"}),
]
every_mode = pytest.mark.parametrize(("env_id", "kwargs"), MODES)
every_env = pytest.mark.parametrize("env_id", ENV_IDS)


def rollout(env, actions=None):
    """The steps to the end of the episode, under fixed actions."""
    space = copy.deepcopy(env.action_space)
    space.seed(1)
    steps = []
    while not steps or not steps[-1][2]:
        observation, *rest = env.step(space.sample() if actions is None else actions[len(steps)])
        steps.append((observation.tolist(), *rest))
    return steps


@every_mode
def test_both_checkers_pass(env_id, kwargs):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", message=".*symmetric and normalized Box action space")
        check_env(gym.make(env_id, **kwargs).unwrapped)
        sb3_check_env(gym.make(env_id, **kwargs))


@every_mode
def test_types_and_termination(env_id, kwargs):
    env = gym.make(env_id, horizon=7, **kwargs)
    assert env.spec.max_episode_steps is None
    assert env.observation_space.is_bounded()
    assert env.reset(seed=0)[0][-1] == 1
    steps = rollout(env)
    assert [step[2] for step in steps] == [False] * 6 + [True]
    for t, (observation, reward, terminated, truncated, info) in enumerate(steps, 1):
        assert np.float32(observation) in env.observation_space
        assert observation[-1] == pytest.approx(1 - t / 7)
        assert (type(reward), type(terminated), truncated) == (float, bool, False)
        assert all(type(value) in (float, bool) and value == value for value in info.values())
        assert ("regret" in info) == (env_id != GP or t == 7)


@every_env
def test_a_step_outside_an_episode_raises(env_id):
    env = gym.make(env_id, horizon=2).unwrapped
    with pytest.raises(gym.error.ResetNeeded, match="before reset"):
        env.step(0)
    env.reset()
    rollout(env)
    with pytest.raises(gym.error.ResetNeeded, match="after the episode"):
        env.step(0)


@pytest.mark.parametrize("action", [np.array(3), np.int32(3), np.uint8(3), np.float32(3), 3.0, [3]])
def test_forms_of_an_arm(action):
    env = gym.make(GAUSSIAN, noise_sd=0)
    env.reset(seed=0)
    assert env.step(action)[1] == env.unwrapped.means[3]


@pytest.mark.parametrize(
    "action", [0.1, [0.1], np.array(0.1), np.array([0.1]), np.float32([0.1]), 1]
)
def test_forms_of_a_point_keep_their_precision(action):
    env = gym.make(GP)
    env.reset(seed=0)
    assert env.step(action)[1] == env.unwrapped.function(np.float64(action).reshape(1, 1))[0]
    assert np.ptp(env.unwrapped.function([[0.1], [float(np.float32(0.1))]])) > 0


@pytest.mark.parametrize(
    ("env_id", "kwargs", "action"),
    [
        *(
            (GAUSSIAN, {}, bad)
            for bad in (-1, 10, 1.5, np.nan, np.inf, [1, 2], "1", None, True, 2**70)
        ),
        *((GP, {"candidates": 5}, bad) for bad in (-1, 5, 0.5)),
        *(
            (GP, {"dim": 2}, bad)
            for bad in (0.5, [0.5], [0.5, 1.01], [-1e-9, 0], [np.nan, 0], [[0, 0]], [0, [0]])
        ),
    ],
)
def test_a_refused_action_changes_nothing(env_id, kwargs, action):
    env, twin = gym.make(env_id, **kwargs), gym.make(env_id, **kwargs)
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=r"action=.* is not allowed: it must be"):
        env.step(action)
    assert rollout(env) == rollout(twin)


def test_a_repeated_point_gives_the_same_value():
    env = gym.make(GP, candidates=5, observation="posterior")
    env.reset(seed=0)
    steps = rollout(env, [0] * 10)
    assert len({step[4]["value"] for step in steps}) == 1
    assert [step[1] for step in steps[1:]] == [0] * 9
    assert np.isfinite(steps[-1][0]).all()


@every_mode
def test_slot_j_plays_episodes_j_and_j_plus_n(env_id, kwargs):
    vector = gym.make_vec(env_id, 3, horizon=4, **kwargs)
    assert vector.metadata["autoreset_mode"] is gym.vector.AutoresetMode.NEXT_STEP
    singles = [gym.make(env_id, horizon=4, **kwargs) for _ in range(3)]
    vector.action_space.seed(0)
    observations = vector.reset(seed=5)[0]
    for first in (0, 3):
        starts = [
            env.reset(seed=5, options={"episode": first + j})[0] for j, env in enumerate(singles)
        ]
        assert np.array_equal(observations, starts)
        for _ in range(4):
            actions = vector.action_space.sample()
            *batched, info = vector.step(actions)
            for j, env in enumerate(singles):
                *single, own = env.step(actions[j])
                assert all(
                    np.array_equal(many[j], one) for many, one in zip(batched, single, strict=True)
                )
                assert {name: info[name][j] for name in own} == pytest.approx(own, abs=1e-12)
                assert all(info[f"_{name}"][j] for name in own)
        observations, rewards, terminated, truncated, info = vector.step(actions)
        assert not np.any([rewards, terminated, truncated])
        assert info == {}


def test_vector_output_shares_no_memory_and_a_bad_action_names_its_slot():
    vector = gym.make_vec(GAUSSIAN, 3)
    vector.reset(seed=0)
    with pytest.raises(ValueError, match=r"actions\[2\]=10 "):
        vector.step([0, 1, 10])
    outputs = [vector.step([0, 1, 2]) for _ in range(2)]
    arrays = [array for *rest, info in outputs for array in (*rest, *info.values())]
    assert sum(np.shares_memory(a, b) for a in arrays for b in arrays) == len(arrays)
    assert outputs[0][0][0, -1] == pytest.approx(0.99)


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("env_id", [GAUSSIAN, GP])
def test_gymnasiums_own_vector_modes(env_id, mode):
    vector, single = gym.make_vec(env_id, 2, vectorization_mode=mode), gym.make(env_id)
    vector.reset(seed=3)
    single.reset(seed=4)
    actions = np.zeros(vector.action_space.shape, vector.action_space.dtype)
    assert vector.step(actions)[1][1] == single.step(0)[1]
    vector.close()


@pytest.mark.slow
def test_subproc_vec_env():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    vector = make_vec_env(f"gp_bandit_envs:{GAUSSIAN}", 2, seed=3, vec_env_cls=SubprocVecEnv)
    single = gym.make(GAUSSIAN)
    vector.reset()
    single.reset(seed=4)
    assert vector.step(np.array([0, 0]))[1][1] == pytest.approx(single.step(0)[1])
    vector.close()


@every_mode
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_episode_in_progress(env_id, kwargs, duplicate):
    env = gym.make(env_id, horizon=6, **kwargs)
    env.reset(seed=1)
    env.step(np.zeros(env.action_space.shape))
    twin = duplicate(env)
    assert rollout(twin) == rollout(env)
    env.reset()
    twin.reset()
    assert rollout(twin) == rollout(env)


@every_env
def test_an_episode_depends_on_seed_and_number_alone(env_id):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    env, direct = gym.make(env_id, horizon=5), gym.make(env_id, horizon=5)
    env.reset(seed=2**80)
    first = rollout(env)
    env.reset()
    env.step(0)
    env.reset()
    direct.reset(seed=2**80, options={"episode": 2})
    assert rollout(env) == rollout(direct) != first
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_the_nth_pull_of_an_arm_has_the_same_noise_in_any_order():
    env = gym.make(GAUSSIAN, horizon=4)
    env.reset(seed=0)
    a, b, c, d = (step[1] for step in rollout(env, [0, 0, 1, 1]))
    env.reset(seed=0)
    assert [step[1] for step in rollout(env, [1, 0, 1, 0])] == [c, a, d, b]
    assert len({a, b, c, d}) == 4


def test_unseeded_environments_differ():
    envs = [gym.make(GAUSSIAN) for _ in range(2)]
    assert len({(env.reset(), env.unwrapped.optimum)[1] for env in envs}) == 2


@every_mode
def test_the_problem_is_frozen_and_the_first_observation_holds_no_truth(env_id, kwargs):
    env = gym.make(env_id, **kwargs)
    first = [env.reset(seed=seed)[0][env.unwrapped.problem.context_size :] for seed in (0, 1)]
    if env.unwrapped.problem.context_size and env.unwrapped.observation_kind == "posterior":
        first = [x[: env.action_space.n] for x in first]  # the sds follow from the context
    assert np.array_equal(*first)
    for problem in (env.unwrapped.problem, pickle.loads(pickle.dumps(env.unwrapped.problem))):
        with pytest.raises(dataclasses.FrozenInstanceError):
            problem.horizon = 1
        assert not any(
            getattr(value, "flags", None) and value.flags.writeable
            for value in vars(problem).values()
        )


def test_fixed_means_are_not_in_the_problem():
    problems = [gym.make(GAUSSIAN, means=means).unwrapped.problem for means in ([1, 2], [7, -3])]
    assert pickle.dumps(problems[0]) == pickle.dumps(problems[1])


@pytest.mark.parametrize(
    ("env_id", "kwargs", "limit"),
    [
        (GAUSSIAN, {"n_arms": 10**9}, "100,000"),
        (GAUSSIAN, {"horizon": 10**7 + 1}, "10,000,000"),
        (GAUSSIAN, {"horizon": 10**7, "observation": "history"}, "1,000,000"),
        (GAUSSIAN, {"n_arms": 2001, "prior_cov": np.broadcast_to(0.0, (2001, 2001))}, "2,000"),
        (SUBSET, {"n_items": 60, "subset_size": 30}, "2,000"),
        (BERNOULLI, {"n_arms": 100_001}, "100,000"),
        (GP, {"dim": 11}, "10"),
        (GP, {"horizon": 2001}, "2,000"),
        (GP, {"dim": 10, "candidates": 51}, "from 1 to 2"),
    ],
)
def test_limits_are_refused_before_allocating(env_id, kwargs, limit):
    with peak_bytes() as peak, pytest.raises(ValueError, match=limit):
        gym.make(env_id, **kwargs)
    assert peak[0] < 8e6


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [(GAUSSIAN, {"n_arms": 100_000, "horizon": 10**7}), (GP, {"dim": 10, "horizon": 2000})],
)
def test_the_limits_themselves_work(env_id, kwargs):
    env = gym.make(env_id, **kwargs)
    env.reset(seed=0)
    assert np.isfinite(env.step(env.action_space.sample())[1])


@pytest.mark.parametrize(
    ("env_id", "kwargs", "message"),
    [
        (GAUSSIAN, {"n_arm": 3}, "no argument 'n_arm'.*Did you mean 'n_arms'"),
        (GAUSSIAN, {"n_arms": 2.5}, "n_arms=2.5 .*integer from 1"),
        (GAUSSIAN, {"n_arms": 3, "means": [1, 2]}, "n_arms=3 disagrees"),
        (GAUSSIAN, {"noise_sd": -1}, "noise_sd=-1 .*from 0"),
        (GAUSSIAN, {"noise_sd": [1, 2]}, r"one per arm \(10\)"),
        (GAUSSIAN, {"prior_mean": np.nan}, "prior_mean=nan"),
        (GAUSSIAN, {"prior_sd": np.inf}, "prior_sd=inf"),
        (GAUSSIAN, {"means": []}, "means=.*list of numbers"),
        (GAUSSIAN, {"clip": (1, 0)}, "low < high"),
        (GAUSSIAN, {"shuffle": "no"}, "True or False"),
        (GAUSSIAN, {"observation": "posteror"}, "Did you mean 'posterior'"),
        (GAUSSIAN, {"n_arms": 2, "prior_cov": [[1, 0.5], [0, 1]]}, "symmetric"),
        (GAUSSIAN, {"n_arms": 2, "prior_cov": [[1, 2], [2, 1]]}, "indefinite.*-1"),
        (GAUSSIAN, {"n_arms": 2, "prior_cov": [[1e12, 0], [0, -1]]}, "indefinite"),
        (GAUSSIAN, {"prior_cov": np.eye(3)}, "wrong size.*n_arms=10"),
        (GAUSSIAN, {"prior_cov": np.eye(10), "prior_sd": 1}, "both"),
        (BERNOULLI, {"means": [0.5, 1.5]}, "1.5 is not"),
        (SUBSET, {"subset_size": 8}, "from 1 to 7"),
        (GP, {"kernel": "matern25"}, "Did you mean 'matern"),
        (GP, {"kernel": "brownian", "dim": 2}, "only at dim=1"),
        (GP, {"kernel": "brownian", "lengthscale": 0.5}, "has none"),
        (GP, {"kernel": "bumps", "dim": 2}, "horizon=8 or 18"),
        (GP, {"kernel": "matern12", "dim": 3}, "track_regret=False"),
        (GP, {"kernel": lambda a, b: a @ b.T}, "needs candidates"),
        (GP, {"lengthscale": 1e-6}, "lengthscale=1e-06 .*from 0.001"),
        (GP, {"lengthscale": [0.1, 0.2]}, r"one per axis \(1\)"),
        (GP, {"observation": "posterior"}, "needs candidates"),
        (GP, {"candidates": [[0.5], [1.5]]}, "1.5 is not"),
        (GP, {"optimum": 1.0}, "function of your own"),
        (GP, {"function": "branin", "dim": 3}, "has 2"),
    ],
)
def test_bad_arguments(env_id, kwargs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gym.make(env_id, **kwargs)


def test_bad_reset_options():
    env = gym.make(GAUSSIAN)
    with pytest.raises(TypeError, match="Did you mean 'episode'"):
        env.reset(options={"episod": 1})
    with pytest.raises(ValueError, match="episode=-1"):
        env.reset(options={"episode": -1})


def test_symmetric_actions():
    env = SymmetricActions(gym.make(GP, dim=2))
    env.reset(seed=0)
    assert env.step([-1, 0.5])[1] == env.unwrapped.function([[0, 0.75]])[0]
    with pytest.raises(ValueError, match="from -1 to 1"):
        env.step([0, 1.5])


def test_sorted_arms():
    env = SortedArms(
        gym.make(GAUSSIAN, n_arms=3, prior_mean=[0, 5, 2], prior_sd=[1, 2, 3], noise_sd=0)
    )
    assert env.reset(seed=0)[0].tolist() == [5, 2, 0, 2, 3, 1, 1]
    assert env.step(1)[1] == env.unwrapped.means[2]
    with pytest.raises(ValueError, match="action=-1"):
        env.step(-1)


def test_importing_is_light_and_the_module_prefix_registers():
    code = (
        "import sys, gymnasium; gymnasium.make('gp_bandit_envs:GPMaxBandit-v0');"
        "from gp_bandit_agents import compare;"
        "print({'matplotlib', 'pandas', 'torch'} & set(sys.modules))"
    )
    assert run_python(code) == "set()\n"


@every_env
def test_the_reported_seed_repeats_an_unseeded_episode(env_id):
    env, vector = gym.make(env_id, horizon=5), gym.make_vec(env_id, 2, horizon=5)
    env.reset()
    first = rollout(env)
    env.reset(seed=env.np_random_seed)
    assert rollout(env) == first
    vector.reset()
    rewards = vector.step([0, 0])[1]
    vector.reset(seed=vector.np_random_seed)
    assert np.array_equal(vector.step([0, 0])[1], rewards)


@pytest.mark.parametrize(
    "kernel", [Matern52(lengthscale=(0.3,), variance=2), Bridge(), Bumps(cells=4, alpha=0.5)]
)
def test_a_spec_with_a_kernel_object_is_remade_from_json(kernel):
    spec = gym.envs.registration.EnvSpec.from_json(gym.make(GP, kernel=kernel).spec.to_json())
    assert gym.make(spec).unwrapped.problem.kernel == kernel
