"""The native vector environment, against single environments and Gymnasium's own vector."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from games import GAMES, SIZES
from gp_bandit_envs import SortedArms, SymmetricActions
from support import GAUSSIAN, GP, ROOT

SLOTS, SEED = 5, 3
MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


class InSlot(gym.Wrapper):
    """Plays the episodes that the native vector environment promises a slot."""

    def __init__(self, env, slot):
        super().__init__(env)
        self.episode = slot - SLOTS

    def reset(self, **_):
        self.episode += SLOTS
        return self.env.reset(seed=SEED, options={"episode": self.episode})


def plain_vector(env_id, kwargs, mode, wrapper=lambda env: env):
    makers = [lambda j=j: wrapper(InSlot(gym.make(env_id, **kwargs), j)) for j in range(SLOTS)]
    return SyncVectorEnv(makers, autoreset_mode=mode)


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            assert_alike(ours[name], theirs[name])
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for one, other in zip(ours, theirs, strict=True):
            assert_alike(one, other)
    elif theirs is None:
        assert ours is None
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)


def assert_play_alike(native, plain, steps=45, each_step=lambda: None):
    assert_alike(native.reset(seed=SEED), plain.reset())
    native.action_space.seed(0)
    for _ in range(steps):
        actions = native.action_space.sample()
        assert_alike(native.step(actions), plain.step(actions))
        each_step()


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.value)
@pytest.mark.parametrize("game", GAMES)
def test_every_slot_is_a_single_environment_in_gymnasiums_own_vector(game, mode):
    env_id, kwargs = GAMES[game]
    native = gym.make_vec(env_id, SLOTS, autoreset_mode=mode, **kwargs)
    plain = plain_vector(env_id, kwargs, mode)
    assert native.metadata["autoreset_mode"] is mode
    assert native.observation_space == plain.observation_space

    def same_truths():
        for name in ["optimum"] + ["means", "action_masks"] * (env_id != GP):
            assert_alike(native.get_attr(name), plain.get_attr(name))

    assert_play_alike(native, plain, each_step=same_truths)
    assert repr(native.get_attr("problem")) == repr(plain.get_attr("problem"))
    np.testing.assert_allclose(
        native.get_attr("best_action"), plain.get_attr("best_action"), atol=1e-5
    )


def test_slots_end_at_different_times_and_a_waiting_slots_action_is_ignored():
    envs = gym.make_vec(GAUSSIAN, 40, vary={"horizon": [1, 3]})
    envs.reset(seed=0)
    horizons = np.array([problem.horizon for problem in envs.get_attr("problem")])
    ended = envs.step(np.zeros(40, int))[2]
    assert ended.tolist() == (horizons == 1).tolist()
    assert 0 < ended.sum() < 40
    _, rewards, _, _, info = envs.step(np.where(ended, 99, 0))
    assert not rewards[ended].any()
    assert info["_value"].tolist() == (~ended).tolist()


def test_call_reaches_each_slots_function_and_masks_hide_spare_arms():
    envs = gym.make_vec(GP, 4, vary={"lengthscale": "loguniform(0.05,0.5)"})
    envs.reset(seed=0)
    values = envs.step(np.full((4, 1), 0.25))[4]["value"]
    np.testing.assert_array_equal(np.ravel(envs.call("function", [[0.25]])), values)
    with pytest.raises(ValueError, match="cannot be called for each slot"):
        envs.call("reset")
    arms = gym.make_vec(GAUSSIAN, 30, vary=SIZES)
    arms.reset(seed=0)
    assert arms.action_masks().sum(axis=1).tolist() == [len(x) for x in arms.get_attr("means")]


@pytest.mark.parametrize("game", ["arms, relative", "gp, posterior", "gp, all varied"])
def test_a_copy_goes_on_as_the_original_does(game):
    envs = gym.make_vec(GAMES[game][0], SLOTS, **GAMES[game][1])
    envs.reset(seed=0)
    actions = np.zeros(envs.action_space.shape, envs.action_space.dtype)
    for _ in range(7):
        envs.step(actions)
    twins = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    for _ in range(20):
        expected = envs.step(actions)
        for twin in twins:
            assert_alike(twin.step(actions), expected)


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.value)
@pytest.mark.parametrize(
    ("wrapper", "game"), [(SortedArms, "arms, all varied"), (SymmetricActions, "gp, square")]
)
def test_the_wrappers_do_for_a_vector_what_they_do_for_each_slot(wrapper, game, mode):
    env_id, kwargs = GAMES[game]
    native = wrapper(gym.make_vec(env_id, SLOTS, autoreset_mode=mode, **kwargs))
    plain = plain_vector(env_id, kwargs, mode, wrapper)
    assert isinstance(native, gym.vector.VectorWrapper)
    assert native.action_space == plain.action_space
    assert_play_alike(native, plain)
    if wrapper is SortedArms:
        assert_alike(native.action_masks(), np.array(plain.call("action_masks")))


def test_gymnasiums_episode_statistics_follow_slots_that_end_apart():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(
        gym.make_vec(GAUSSIAN, 8, vary={"horizon": [2, 5]})
    )
    envs.reset(seed=0)
    for _ in range(30):
        envs.step(np.zeros(8, int))
    assert set(envs.length_queue) == {2, 5}


def test_an_unknown_autoreset_mode_is_refused():
    with pytest.raises(ValueError, match="SAME_STEP"):
        gym.make_vec(GAUSSIAN, 2, autoreset_mode=AutoresetMode.DISABLED)


def test_gymnasiums_statistics_count_each_episode_under_same_step_autoreset():
    envs = gym.make_vec("GaussianBandit-v0", 1, horizon=3, autoreset_mode="SameStep")
    envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(9):
        envs.step([0])
    assert list(envs.length_queue) == [3, 3, 3]
    assert "gymnasium>=1.4" in (ROOT / "pyproject.toml").read_text()  # earlier ones give 3, 2, 2
