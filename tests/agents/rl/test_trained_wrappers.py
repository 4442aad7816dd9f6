"""An SB3 model is scored as it was trained, or refused with the reason and the way forward."""

import functools
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    TransformAction,
    TransformReward,
)
from sb3_contrib import ARS, MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from gp_bandit_agents import EVALUATION_SEED, AgentError, SB3Agent, compare, play, train
from gp_bandit_agents.rl import BanditVecEnv, SharedPolicy
from gp_bandit_envs import SortedArms
from rl_support import own_loop, scrambled
from support import GAUSSIAN, GP, yields

LAST = {"n_arms": 4, "horizon": 9, "observation": "last"}
SHORT = {"n_arms": 8, "horizon": 6}


def regrets(agent, kwargs, env_id=GAUSSIAN, **how):
    return compare(env_id, {"m": agent}, episodes=12, env_kwargs=kwargs, **how).regret["m"].tolist()


def in_its_own_vec_env(model, **predict):
    env, found = model.env, []
    for episode in range(12):
        env.seed(EVALUATION_SEED)
        env.set_options({"episode": episode})
        observation, done = env.reset(), [False]
        while not done[0]:
            masks = {name: np.array(env.env_method(name)) for name in predict}
            observation, _, done, infos = env.step(
                model.predict(observation, deterministic=True, **masks)[0]
            )
        found.append(infos[0]["regret"])
    assert len(set(found)) > 1
    return pytest.approx(found)


def reloaded(model, folder, **settings):
    model.save(folder / "model.zip")
    return SB3Agent.load(folder / "model.zip", trust=True, **settings)


def vectorised(kwargs, wrap=lambda env: env):
    return DummyVecEnv([lambda: wrap(gym.make(GAUSSIAN, **kwargs))])


class OncePerArm(gym.Wrapper):
    def reset(self, **kwargs):
        self.unplayed = np.ones(self.action_space.n, bool)
        return super().reset(**kwargs)

    def step(self, action):
        self.unplayed[action] = False
        return super().step(action)

    def action_masks(self):
        return self.unplayed


def no_repeats(observations, counts):
    return counts == 0


class HidesTheTime(gym.Wrapper):
    def step(self, action):
        observation, *rest = self.env.step(action)
        return np.append(observation[:-1], np.float32(1)), *rest


class SkipsRepeats(gym.Wrapper):
    """It changes actions by a memory that it writes before the step, and shows the last reward."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(-1e30, 1e30, (env.observation_space.shape[0] + 1,))

    def reset(self, **kwargs):
        self.played, (observation, info) = set(), self.env.reset(**kwargs)
        return np.append(observation, 0).astype("f"), info

    def step(self, action):
        while (action := int(action) % 8) in self.played:
            action += 1
        self.played.add(action)
        observation, reward, *rest = self.env.step(action)
        return np.append(observation, reward).astype("f"), reward, *rest


def mirrored(env):
    return TransformAction(env, lambda action: 7 - action, env.action_space)


def masker(env):
    return ActionMasker(env, lambda inner: inner.unplayed | (np.arange(8) == 2))


def under(wrappers):
    return vectorised(SHORT, lambda env: functools.reduce(lambda x, wrap: wrap(x), wrappers, env))


@pytest.mark.parametrize("wrappers", [[OncePerArm], [SortedArms, OncePerArm], [OncePerArm, masker]])
def test_stated_wrappers_bring_their_masks(wrappers):
    model = scrambled(MaskablePPO("MlpPolicy", under(wrappers), seed=0))
    agent = SB3Agent(model, wrappers=wrappers)
    assert regrets(agent, SHORT, batch_size=5) == in_its_own_vec_env(model, action_masks=True)
    with pytest.raises(ValueError, match=r"trained with action masks.*wrappers="):
        regrets(model, SHORT)


@pytest.mark.parametrize(
    "wrappers",
    [
        [mirrored],
        [HidesTheTime],
        [SkipsRepeats],
        [SortedArms, mirrored, lambda env: FrameStackObservation(env, 3)],
    ],
)
def test_stated_wrappers_play_as_in_the_models_own_environment(wrappers, tmp_path, recwarn):
    model = scrambled(PPO("MlpPolicy", under(wrappers), seed=0))
    found = regrets(agent := SB3Agent(model, wrappers=wrappers), SHORT)
    assert found == in_its_own_vec_env(model)
    assert play(gym.make(GAUSSIAN, **SHORT), agent, episode=3).regret == found[3]
    loaded = reloaded(model, tmp_path, wrappers=wrappers, observation="posterior")
    assert regrets(loaded, SHORT, batch_size=5, out=tmp_path / "out") == found
    assert not recwarn


def test_stated_wrappers_lie_under_the_vector_ones_and_may_make_a_dict():
    def as_dict(env):
        space = gym.spaces.Dict(all=env.observation_space)
        return gym.wrappers.TransformObservation(env, lambda x: {"all": x}, space)

    for policy, wrappers in [("MlpPolicy", [mirrored]), ("MultiInputPolicy", [as_dict])]:
        env = VecNormalize(under(wrappers))
        model = scrambled(PPO(policy, env, n_steps=64, n_epochs=1, seed=0).learn(64))
        env.training = False
        assert regrets(SB3Agent(model, wrappers=wrappers), SHORT) == in_its_own_vec_env(model)


class Repeats(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


@pytest.mark.parametrize(
    ("trained", "stated", "message"),
    [
        ([SortedArms, mirrored], [mirrored], "list SortedArms"),
        ([Repeats], [Repeats], "exactly one round"),
        ([NormalizeObservation], [NormalizeObservation], "has not the statistics"),
        ([SkipsRepeats], [mirrored], "was trained under"),
        ([HidesTheTime, mirrored], [HidesTheTime], "was trained under"),
        ([mirrored, SortedArms], [SortedArms, mirrored], "was trained under"),
    ],
)
def test_stated_wrappers_that_would_misplay_are_refused(trained, stated, message):
    with pytest.raises((ValueError, AgentError), match=message):
        regrets(SB3Agent(PPO("MlpPolicy", under(trained)), wrappers=stated), SHORT)


def test_stated_wrappers_are_not_applied_twice():
    agent = SB3Agent(PPO("MlpPolicy", under([mirrored])), wrappers=[mirrored])
    with pytest.raises(ValueError, match="applies them itself"):
        play(mirrored(gym.make(GAUSSIAN, **SHORT)), agent)


@pytest.mark.parametrize("paid", [{"goal": "choice"}, {"reward": "expected-regret"}])
def test_a_reward_that_is_not_the_value_never_reaches_the_model(paid):
    game = SHORT | paid
    model = PPO("MlpPolicy", vectorised(game, SkipsRepeats))
    with pytest.raises(AgentError, match="A reward is NaN here"):
        regrets(SB3Agent(model, wrappers=[SkipsRepeats]), game)


@pytest.mark.slow
def test_a_loaded_model_needs_its_masks_supplied(tmp_path):
    model = scrambled(MaskablePPO("MlpPolicy", vectorised(SHORT, OncePerArm), seed=0))
    expected = in_its_own_vec_env(model, action_masks=True)
    with pytest.raises(ValueError, match=r"trained with action masks.*action_masks="):
        regrets(reloaded(model, tmp_path), SHORT)
    assert regrets(reloaded(model, tmp_path, action_masks=no_repeats), SHORT) == expected
    assert (
        regrets(SB3Agent(model, wrappers=[OncePerArm]), SHORT, workers=2, batch_size=5) == expected
    )
    for settings in (
        {"wrappers": [OncePerArm]},
        {"action_masks": no_repeats, "ignore_wrappers": True},
        {"action_masks": no_repeats, "ignore_wrappers": True, "sorted_arms": True},
    ):
        sampling = SB3Agent(model, deterministic=False, **settings)
        assert len(set(play(gym.make(GAUSSIAN, **SHORT), sampling).actions)) == 6
    with pytest.raises(TypeError, match="a model that takes masks"):
        SB3Agent(PPO("MlpPolicy", gym.make(GAUSSIAN)), action_masks=no_repeats)


def test_a_vector_environment_with_masks_of_its_own_is_refused():
    class Masked(BanditVecEnv):
        def action_masks(self):
            return np.ones((self.num_envs, 10), bool)

    with pytest.raises(ValueError, match="trained with action masks"):
        regrets(MaskablePPO("MlpPolicy", Masked(GAUSSIAN, 2)), {})


def test_an_odd_share_of_time_left_is_a_sign_unless_the_game_is_long(tmp_path):
    def loaded(env):
        return PPO("MlpPolicy", env, n_steps=64, n_epochs=1).learn(64)

    squashed = gym.wrappers.TransformObservation(gym.make(GAUSSIAN), np.tanh, None)
    loaded(squashed).save(tmp_path / "squashed.zip")
    with pytest.raises(ValueError, match="signs of"):
        regrets(PPO.load(tmp_path / "squashed.zip"), {})
    assert (
        play(gym.make(GAUSSIAN, horizon=1009), loaded(gym.make(GAUSSIAN, horizon=1009))).regret > 0
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecFrameStack(vectorised(LAST), 3),
        lambda: VecFrameStack(VecNormalize(vectorised(LAST)), 3),
        lambda: VecNormalize(VecFrameStack(VecMonitor(vectorised(LAST)), 3)),
        lambda: vectorised(LAST, lambda env: FrameStackObservation(env, 3)),
        lambda: vectorised(LAST, lambda env: FrameStackObservation(env, 3, padding_type="zero")),
        lambda: vectorised(LAST, lambda env: FlattenObservation(FrameStackObservation(env, 3))),
    ],
)
def test_a_live_model_brings_its_frame_stack(make):
    model = scrambled(PPO("MlpPolicy", make(), n_steps=64, n_epochs=1, seed=0).learn(64))
    if normalize := model.get_vec_normalize_env():
        normalize.training = False
    found = regrets(model, LAST)
    assert found == in_its_own_vec_env(model)
    assert play(gym.make(GAUSSIAN, **LAST), model, episode=3).regret == found[3]


def test_a_frame_stack_is_never_taken_for_a_history(tmp_path):
    five = LAST | {"n_arms": 5}
    model = scrambled(PPO("MlpPolicy", VecFrameStack(vectorised(five), 4), seed=0))
    with pytest.raises(ValueError, match=r"frame stack of 4.*'observation': 'last'"):
        regrets(model, five | {"observation": "history"})
    with pytest.raises(ValueError, match=r"frame stack, give SB3Agent frame_stack=4\.$"):
        regrets(reloaded(model, tmp_path), five)
    assert regrets(reloaded(model, tmp_path, frame_stack=4), five) == in_its_own_vec_env(model)


class Passes(VecEnvWrapper):
    def __init__(self, venv, observations=1, shift=0):
        super().__init__(venv)
        self.factor, self.shift = observations, shift

    def reset(self):
        return self.factor * self.venv.reset()

    def step_async(self, actions):
        self.venv.step_async((actions + self.shift) % self.action_space.n)

    def step_wait(self):
        observations, rewards, *rest = self.venv.step_wait()
        return self.factor * observations, 2 * rewards, *rest


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: vectorised(SHORT, mirrored), "TransformAction is not known"),
        (lambda: vectorised(SHORT, HidesTheTime), "HidesTheTime is not known"),
        (lambda: Passes(vectorised(SHORT), observations=3), "Passes is a vector wrapper"),
        (lambda: Passes(BanditVecEnv(GAUSSIAN, 2, SHORT), shift=1), "Passes is a vector wrapper"),
    ],
)
def test_a_wrapper_that_would_be_dropped_is_refused(make, reason, recwarn):
    model = PPO("MlpPolicy", make())
    for score in (lambda: regrets(model, SHORT), lambda: play(gym.make(GAUSSIAN, **SHORT), model)):
        with pytest.raises(ValueError, match=f"{reason}.*wrappers="):
            score()
    assert len(regrets(SB3Agent(model, ignore_wrappers=True), SHORT)) == 12
    assert not recwarn


def test_play_takes_the_users_own_wrappers_with_a_warning():
    env = mirrored(gym.make(GAUSSIAN, **SHORT))
    model = scrambled(PPO("MlpPolicy", env, seed=0))
    with pytest.warns(UserWarning, match="TransformAction is not known"):
        assert play(env, model).regret == own_loop(model, env, 0)


def test_a_wrapper_that_changes_only_rewards_is_fine(recwarn):
    model = scrambled(PPO("MlpPolicy", under([lambda env: TransformReward(env, abs)]), seed=0))
    assert regrets(model, SHORT) == in_its_own_vec_env(model)
    assert not recwarn


def test_a_stated_wrapper_may_change_the_actions_on_the_cube():
    def squared(env):
        return TransformAction(env, np.square, gym.spaces.Box(-1, 1, (1,)))

    model = scrambled(PPO("MlpPolicy", env := squared(gym.make(GP, horizon=3)), seed=0))
    found = regrets(SB3Agent(model, wrappers=[squared]), {"horizon": 3}, GP)
    assert found[0] == pytest.approx(own_loop(model, env, 0), abs=1e-4)


@pytest.mark.slow
def test_wrappers_in_other_processes_are_seen():
    env = make_vec_env(
        f"gp_bandit_envs:{GAUSSIAN}",
        env_kwargs=SHORT,
        vec_env_cls=SubprocVecEnv,
        wrapper_class=lambda env: TransformAction(env, abs, env.action_space),
    )
    try:
        with pytest.raises(ValueError, match=r"trained: one of its wrappers is not known[^;]*$"):
            regrets(PPO("MlpPolicy", env), SHORT)
    finally:
        env.close()


@pytest.mark.parametrize("algo", [PPO, DQN])
def test_a_zip_shows_whether_its_observations_were_changed(algo, tmp_path):
    def saved(env):
        settings = {"n_steps": 64, "n_epochs": 1} if algo is PPO else {}
        algo("MlpPolicy", env, seed=0, **settings).learn(64).save(tmp_path / "model.zip")
        return algo.load(tmp_path / "model.zip")

    for env in (VecNormalize(vectorised(SHORT)), Passes(vectorised(SHORT), observations=-1)):
        with pytest.raises(ValueError, match="signs of VecNormalize or another"):
            regrets(saved(env), SHORT)
    for env in (vectorised(SHORT), VecNormalize(vectorised(SHORT), norm_obs=False)):
        assert len(regrets(saved(env), SHORT)) == 12


def test_a_zip_remembers_its_layout_and_sorted_arms(tmp_path):
    model = scrambled(PPO("MlpPolicy", vectorised(SHORT, SortedArms), seed=0))
    assert regrets(reloaded(model, tmp_path), SHORT) == in_its_own_vec_env(model)
    alike = {"n_arms": 6, "horizon": 4}  # 13 numbers in either layout
    model = PPO("MlpPolicy", gym.make(GAUSSIAN, observation="history", **alike))
    with pytest.raises(ValueError, match="trained on observation='history', not 'posterior'"):
        regrets(reloaded(model, tmp_path), alike)


def test_the_shared_policy_refuses_what_it_would_misread_or_ignore(tmp_path):
    with pytest.raises(
        ValueError, match="needs observation='posterior' or 'relative', not 'history'"
    ):
        PPO(SharedPolicy, gym.make(GAUSSIAN, n_arms=6, horizon=4, observation="history"))
    with pytest.raises(ValueError, match=r"no use for net_arch.*width"):
        PPO(SharedPolicy, gym.make(GAUSSIAN), policy_kwargs={"net_arch": [8]})
    PPO(SharedPolicy, gym.make(GAUSSIAN), policy_kwargs={"width": 5}).policy.save(
        tmp_path / "policy"
    )
    assert SharedPolicy.load(tmp_path / "policy").mlp_extractor.actor[0].out_features == 5


def test_every_seed_of_a_vector_environment_counts_as_a_training_seed(tmp_path, recwarn):
    model = PPO("MlpPolicy", make_vec_env(GAUSSIAN, 4), seed=10)
    regrets(model, {}, seed=14)
    regrets(PPO("MlpPolicy", BanditVecEnv(GAUSSIAN, 4), seed=10), {}, seed=11)
    assert not recwarn
    seeded_by_its_env = PPO("MlpPolicy", BanditVecEnv(GAUSSIAN, 4, seed=13))
    seeded_by_its_env.env.reset()
    for agent in (model, reloaded(model, tmp_path), seeded_by_its_env):
        with pytest.warns(UserWarning, match="own training episodes"):
            regrets(agent, {}, seed=13)


def test_the_vec_env_plays_the_episodes_that_it_is_asked_for_or_refuses():
    vector, single = BanditVecEnv(GAUSSIAN, 3, seed=1), gym.make(GAUSSIAN)
    with pytest.raises(ValueError, match="consecutive episodes"):
        vector.set_options([{"episode": number} for number in (7, 3, 99)])
    vector.set_options([{"episode": number} for number in (7, 8, 9)])
    vector.reset()
    single.reset(seed=1, options={"episode": 9})
    assert vector.step(np.zeros(3))[1][2] == pytest.approx(single.step(0)[1])


def test_an_ars_zip_plays(tmp_path):
    model = scrambled(ARS("MlpPolicy", vectorised(SHORT), seed=0))
    assert regrets(reloaded(model, tmp_path), SHORT) == in_its_own_vec_env(model)


def test_a_model_loaded_into_an_environment_is_not_played_on_raw_observations(tmp_path):
    def loaded(env):
        DQN("MlpPolicy", env, seed=0).learn(40).save(tmp_path / "model.zip")
        return DQN.load(tmp_path / "model.zip", env=vectorised(SHORT))

    with pytest.raises(ValueError, match=r"may have had VecNormalize.*without env="):
        regrets(loaded(VecNormalize(vectorised(SHORT))), SHORT)
    stated = SB3Agent(loaded(vectorised(SHORT)), wrappers=[])
    notes = compare(GAUSSIAN, [stated], episodes=2, env_kwargs=SHORT).notes
    assert "is assumed to have been trained with no wrapper." in notes[0]


def test_a_table_that_was_seen_in_training_is_marked(tmp_path):
    game = {"table": yields(), "value": "y", "inputs": "solvent", "horizon": 3}
    other = game | {"table": yields().assign(y=lambda table: table["y"][::-1].to_numpy())}
    agents = {
        "saved": train("TableBandit-v0", steps=1, env_kwargs=game, eval_episodes=0),
        "live": PPO("MlpPolicy", gym.make("TableBandit-v0", **game)),
    }
    with pytest.warns(UserWarning, match="has seen this game's table in training"):
        seen = compare("TableBandit-v0", agents, episodes=2, env_kwargs=game)
    assert str(seen).count("has seen this game's table") == 2
    with warnings.catch_warnings(action="ignore"):
        assert "has seen" not in str(
            compare("TableBandit-v0", agents, episodes=2, env_kwargs=other)
        )


def test_no_rounding_decides_between_a_shared_policys_equal_arms():
    game = {"n_arms": 13, "horizon": 8}
    model = scrambled(PPO(SharedPolicy, gym.make("BernoulliBandit-v0", **game), seed=0))
    alone, together = (
        compare("BernoulliBandit-v0", [model], episodes=30, env_kwargs=game, batch_size=size).regret
        for size in (1, 30)
    )
    np.testing.assert_array_equal(alone["PPO"], together["PPO"])
