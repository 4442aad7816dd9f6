"""Stable-Baselines3 on games that differ between episodes."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO

from games import GAMES, SIZES
from gp_bandit_agents import EVALUATION_SEED, SB3Agent, compare, load_policy, play, rollouts, train
from gp_bandit_agents.rl import BanditVecEnv
from support import GAUSSIAN, GP


@pytest.mark.parametrize("game", ["arms, all varied", "gp, all varied"])
def test_each_slot_plays_the_single_environments_episodes(game):
    env_id, kwargs = GAMES[game]
    envs, single = BanditVecEnv(env_id, 4, kwargs, seed=5), gym.make(env_id, **kwargs).unwrapped
    envs.action_space.seed(0)
    observation, episode, paid = envs.reset()[2], 2, []
    expected, about = single.reset(seed=5, options={"episode": episode})
    while episode < 20:
        np.testing.assert_array_equal(observation, expected)
        np.testing.assert_equal(envs.reset_infos[2], about)
        assert repr(envs.get_attr("problem", 2)[0]) == repr(single.problem)
        actions = np.array([envs.action_space.sample() for _ in range(4)])
        observation, reward, done, info = (each[2] for each in envs.step(actions))
        expected, expected_reward, is_over, _, expected_info = single.step(actions[2])
        assert (reward, done) == (pytest.approx(expected_reward), is_over)
        assert {name: info[name] for name in expected_info} == pytest.approx(expected_info)
        paid.append(expected_reward)
        if done:
            np.testing.assert_array_equal(info["terminal_observation"], expected)
            assert (info["episode"]["r"], info["episode"]["l"]) == (
                pytest.approx(sum(paid)),
                len(paid),
            )
            episode, paid = episode + 4, []
            expected, about = single.reset(seed=5, options={"episode": episode})


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("learner", [MaskablePPO, PPO])
@pytest.mark.slow
def test_a_model_is_scored_as_its_own_loop_plays_with_or_without_masks(learner, native):
    kwargs = {"vary": SIZES}
    training = BanditVecEnv(GAUSSIAN, 4, kwargs) if native else gym.make(GAUSSIAN, **kwargs)
    model = learner("MlpPolicy", training, n_steps=16, batch_size=16, seed=0).learn(64)
    env, regrets = gym.make(GAUSSIAN, **kwargs).unwrapped, []
    for episode in range(40):
        observation, done = env.reset(seed=EVALUATION_SEED, options={"episode": episode})[0], False
        while not done:
            masks = {"action_masks": env.action_masks()} if learner is MaskablePPO else {}
            observation, _, done, _, info = env.step(
                model.predict(observation, deterministic=True, **masks)[0]
            )
        regrets.append(info["regret"])
    np.testing.assert_allclose(
        compare(GAUSSIAN, {"model": model}, episodes=40, env_kwargs=kwargs).regret["model"], regrets
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*was not trained")
@pytest.mark.parametrize(
    ("algo", "game"),
    [
        ("ppo", "arms, relative"), ("ppo", "gp, relative"), ("ppo", "gp, square"), ("ppo-mlp", "arms, all varied"),
        ("ppo-mlp", "gp, all varied"), ("dqn", "gp, all varied"), ("recurrent-ppo", "coins"), ("ppo", "gp, untracked"),
    ],
)  # fmt: skip
def test_a_policy_trained_on_drawn_games_is_saved_and_plays_them(algo, game, tmp_path):
    env_id, kwargs = GAMES[game]
    kwargs = (
        kwargs if "relative" in game else {k: v for k, v in kwargs.items() if k != "observation"}
    )
    trained = train(
        env_id,
        algo,
        steps=64,
        env_kwargs=kwargs,
        out=tmp_path,
        eval_episodes=3,
        settings={"num_envs": 8},
    )
    assert trained.settings["env_kwargs"]["vary"]["horizon"] == "randint(3,9)"
    results = compare(env_id, {"policy": load_policy(tmp_path)}, episodes=3, env_kwargs=kwargs)
    assert results.summary_table()["mean"].item() == pytest.approx(
        trained.settings["learning_curve"][-1]["mean"]
    )
    alone = [
        play(gym.make(env_id, **kwargs), trained, episode=episode).regret for episode in range(3)
    ]
    np.testing.assert_allclose(results.regret["policy"], alone, atol=1e-5)
    with pytest.warns(UserWarning, match="was not trained on this problem: it had vary"):
        compare(
            env_id,
            [trained],
            episodes=1,
            env_kwargs=kwargs | {"vary": kwargs["vary"] | {"horizon": [8]}},
        )


class Unplayed(gym.Wrapper):
    def reset(self, **kwargs):
        observation, info = self.env.reset(**kwargs)
        self.allowed = np.ones(self.action_space.n, bool)
        self.allowed[[action for action, _ in info.get("initial", [])[:1]]] = False
        return observation, info

    def step(self, action):
        self.allowed[action] = False
        return self.env.step(action)

    def action_masks(self):
        return self.allowed


@pytest.mark.parametrize(
    ("env_id", "kwargs", "wrap"),
    [
        (GAUSSIAN, {"vary": SIZES}, lambda env: ActionMasker(env, lambda e: np.arange(6) >= e.unwrapped.problem.n_arms - 1)),
        (GAUSSIAN, {"vary": SIZES}, lambda env: ActionMasker(env, lambda e: e.unwrapped.action_masks())),
        (GP, {"candidates": 6, "horizon": 6, "n_initial": 3}, Unplayed),
    ],
    ids=["the problem", "our masks", "initial rounds"],
)  # fmt: skip
def test_a_mask_wrapper_sees_each_episode_as_it_would_in_its_own_loop(env_id, kwargs, wrap):
    model = MaskablePPO(
        "MlpPolicy", wrap(gym.make(env_id, **kwargs)), n_steps=8, batch_size=8, seed=0
    ).learn(8)
    env, data = (
        wrap(gym.make(env_id, **kwargs)),
        rollouts(env_id, SB3Agent(model, wrappers=[wrap]), episodes=30, env_kwargs=kwargs, seed=9),
    )
    for episode, length in enumerate(data.lengths):
        observation, _ = env.reset(seed=9, options={"episode": episode})
        for played in data.actions[episode, :length]:
            action = model.predict(
                observation, deterministic=True, action_masks=env.action_masks()
            )[0]
            assert played == action % env.unwrapped.problem.n_actions
            observation = env.step(action)[0]
