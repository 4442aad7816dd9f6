"""`rollouts` against the plain reset/step loop, and its files."""

import gymnasium as gym
import minari
import numpy as np
import pytest

from games import GAMES
from gp_bandit_agents import (
    EVALUATION_SEED,
    agent_seed,
    compare,
    load_rollouts,
    make_agent,
    rollouts,
)
from gp_bandit_envs import FixedInfo
from support import GAUSSIAN, GP, ROOT, RoundRobin, peak_bytes

SAMPLE = ROOT / "tests/samples/rollouts-1.npz"


@pytest.mark.parametrize("game", GAMES)
def test_the_arrays_are_what_the_plain_loop_sees(game):
    env_id, kwargs = GAMES[game]
    env, agent = gym.make(env_id, **kwargs).unwrapped, make_agent("thompson")
    scores = env.action_space.shape == () or "vary" not in kwargs
    data = rollouts(env_id, "thompson", episodes=6, env_kwargs=kwargs, scores=scores, first=3)
    for e in range(6):
        observation, info = env.reset(seed=0, options={"episode": 3 + e})
        agent.reset(env.problem, seed=agent_seed(0, 3 + e))
        for t, (action, value) in enumerate(info.get("initial", ())):
            np.testing.assert_equal(
                (data.initial_actions[e, t], data.initial_values[e, t]), (action, value)
            )
            agent.update(action, value)
        for t in range(data.lengths[e]):
            np.testing.assert_allclose(data.observations[e, t], observation, rtol=1e-6)
            np.testing.assert_array_equal(data.actions[e, t], action := agent.act(observation))
            if scores:
                own = agent.scores()
                np.testing.assert_allclose(data.scores[e, t, : len(own)], own, atol=1e-7)
                assert np.isneginf(data.scores[e, t, len(own) :]).all()
            observation, reward, is_over, _, info = env.step(action)
            assert (data.values[e, t], data.rewards[e, t]) == pytest.approx((info["value"], reward))
            agent.update(action, info["value"])
        assert is_over
        assert not data.observations[e, t + 1 :].any()
        np.testing.assert_allclose(data.final_observations[e], observation, rtol=1e-6)
        np.testing.assert_allclose(data.regret[e], info.get("regret", np.nan), atol=1e-9)
        if "regret" in info:
            assert data.optimum[e] == pytest.approx(env.optimum)
            np.testing.assert_allclose(data.best_action[e], env.best_action, atol=1e-5)


def test_the_default_episodes_are_not_those_that_compare_scores():
    scored = compare(GAUSSIAN, [RoundRobin()], episodes=5).regret["RoundRobin"]
    assert not np.isin(rollouts(GAUSSIAN, RoundRobin(), episodes=5).regret, scored).any()
    np.testing.assert_array_equal(
        rollouts(GAUSSIAN, RoundRobin(), episodes=5, seed=EVALUATION_SEED)["regret"], scored
    )


def test_what_cannot_be_done_is_refused_before_any_work():
    with (
        peak_bytes() as peak,
        pytest.raises(ValueError, match=r"limit is 4 GB\. Ask for parts of at most 363,"),
    ):
        rollouts(GAUSSIAN, "okg", episodes=10**7)
    assert peak[0] < 10**8
    with pytest.raises(ValueError, match="'random' has none"):
        rollouts(GAUSSIAN, "random", episodes=1, scores=True)
    with pytest.raises(ValueError, match="needs candidates"):
        rollouts(GP, "ei", episodes=1, scores=True, env_kwargs={"vary": {"horizon": [3, 4]}})


def sample():
    kwargs = {"vary": {"n_arms": [2, 3], "horizon": "randint(2,5)"}}
    return rollouts(GAUSSIAN, "okg", episodes=4, env_kwargs=kwargs, scores=True)


def test_a_saved_file_opens_here_and_in_numpy(tmp_path):
    data = sample()
    again = load_rollouts(data.save(tmp_path / "data.npz"))
    np.testing.assert_equal(vars(again), vars(data))
    with np.load(tmp_path / "data.npz") as plain:
        np.testing.assert_array_equal(plain["observations"], data.observations)
    np.savez(tmp_path / "other.npz", observations=data.observations)
    with pytest.raises(ValueError, match="not a gp-bandit rollouts file"):
        load_rollouts(tmp_path / "other.npz")


def test_a_version_1_file_opens_and_holds_todays_episodes():
    stored, today = load_rollouts(SAMPLE).arrays(), sample().arrays()
    assert today.keys() - stored.keys() == {"means", "vary.horizon", "vary.n_arms"}
    for name, array in stored.items():
        np.testing.assert_allclose(today[name], array, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
@pytest.mark.parametrize("game", ["arms, all varied", "gp, all varied", "gp, own function"])
def test_minari_loads_the_dataset_and_replays_its_episodes(game, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env_id, kwargs = GAMES[game]
    data = rollouts(env_id, "random", episodes=5, env_kwargs=kwargs, first=2)
    data.to_minari("bandits/random-v0")
    dataset = minari.load_dataset("bandits/random-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (5, data.lengths.sum())
    env = gym.make(env_id, **kwargs) if "function" in kwargs else dataset.recover_environment()
    assert (dataset.observation_space, dataset.action_space) == (
        env.observation_space,
        env.action_space,
    )
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(5)), strict=True):
        seen = [env.reset(seed=int(about["seed"]), options=about["options"])[0]]
        steps = [env.step(action) for action in episode.actions]
        np.testing.assert_allclose(
            episode.observations, seen + [step[0] for step in steps], atol=2e-3
        )
        np.testing.assert_allclose(episode.rewards, [step[1] for step in steps], atol=2e-3)
        assert episode.terminations.tolist() == [step[2] for step in steps]
    with pytest.raises(ValueError, match="already exists"):
        data.to_minari("bandits/random-v0")


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_a_failed_export_to_minari_can_be_tried_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    data = sample()
    with pytest.raises(ValueError, match="needs a version, as in 'mine-v0'"):
        data.to_minari("mine")
    with pytest.raises(AssertionError):
        data.to_minari("mine-v0", author=object())
    assert data.to_minari("mine-v0").total_episodes == len(data.lengths)


@pytest.mark.parametrize("game", ["arms, all varied", "gp, all varied", "gp, untracked"])
def test_fixed_info_has_the_same_keys_throughout(game):
    env = FixedInfo(gym.make(GAMES[game][0], **GAMES[game][1]))
    infos, is_over = [env.reset(seed=0)[1]], False
    while not is_over:
        _, _, is_over, _, info = env.step(env.action_space.sample())
        infos.append(info)
    assert {tuple(info) for info in infos} == {("value", "regret")}
    assert np.isnan(infos[-1]["regret"]) == ("untracked" in game)
