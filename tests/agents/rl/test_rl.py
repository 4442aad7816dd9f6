"""Stable-Baselines3 models in `compare`, training, and the policy folder."""

import hashlib
import io
import json
import pickle
import shutil
import signal
import subprocess
import time
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from gp_bandit_agents import (
    SB3Agent,
    compare,
    load_policy,
    make_agent,
    play,
    train,
)
from gp_bandit_agents.cli import main
from gp_bandit_agents.rl import BanditVecEnv, SharedPolicy, shared_network
from gp_bandit_agents.rl.saved import SHIPPED
from gp_bandit_agents.training.recipes import algorithms
from gp_bandit_envs import SortedArms, SymmetricActions
from rl_support import own_loop, scrambled
from support import (
    BERNOULLI,
    COMMAND,
    GAUSSIAN,
    GP,
    ROOT,
    SUBSET,
    assert_mean,
    peak_bytes,
    problem_of,
    snapshot,
)

pytestmark = pytest.mark.filterwarnings("ignore:The worst")


@pytest.mark.parametrize(("env_id", "rival"), [(GAUSSIAN, "orkg"), (GP, "ei")])
@pytest.mark.slow
def test_a_model_trained_through_gym_make_joins_the_table(env_id, rival):
    model = PPO(
        "MlpPolicy", gym.make(env_id), n_steps=1000, batch_size=250, n_epochs=2, seed=0
    ).learn(3000)
    results = compare(env_id, [rival, model], episodes=50)
    assert results.summary().index.tolist() == [rival, "PPO"]
    assert results.regret["PPO"][:3] == pytest.approx(
        [own_loop(model, gym.make(env_id), i) for i in range(3)], abs=1e-4
    )
    assert results.record["agents"][1]["parameters"]["deterministic"] is True
    with pytest.warns(UserWarning, match="own training episodes"):
        compare(env_id, [model], episodes=2, seed=0)


@pytest.mark.parametrize(
    ("algo", "policy", "env_id", "kwargs", "wrapper"),
    [
        (PPO, "MlpPolicy", GP, {"dim": 2, "lengthscale": 0.3, "horizon": 3}, SymmetricActions),
        (SAC, "MlpPolicy", GP, {"horizon": 2}, SymmetricActions),
        (PPO, "MlpPolicy", GAUSSIAN, {}, SortedArms),
        (DQN, "MlpPolicy", BERNOULLI, {}, gym.Wrapper),
        (
            RecurrentPPO,
            "MlpLstmPolicy",
            GAUSSIAN,
            {"observation": "last", "horizon": 8},
            gym.Wrapper,
        ),
        (
            PPO,
            SharedPolicy,
            GP,
            {"observation": "posterior", "candidates": [0.1, 0.35, 0.55, 1.0]},
            gym.Wrapper,
        ),
    ],
)
def test_compare_plays_a_model_as_its_own_loop_would(algo, policy, env_id, kwargs, wrapper):
    env = wrapper(gym.make(env_id, **kwargs))
    model = scrambled(algo(policy, env, seed=1))
    regret = compare(env_id, {"m": model}, episodes=6, env_kwargs=kwargs, batch_size=4).regret["m"]
    assert regret == pytest.approx([own_loop(model, env, i) for i in range(6)], abs=1e-3)
    sampling = SB3Agent(model, deterministic=False)
    model.exploration_rate = 0.5
    sampled = compare(env_id, {"m": sampling}, episodes=20, env_kwargs=kwargs).regret["m"]
    assert play(gym.make(env_id, **kwargs), sampling, episode=5).regret == pytest.approx(
        sampled[5], abs=1e-3
    )
    assert not np.array_equal(sampled[:6], regret)


def test_sampled_actions_follow_the_models_distribution():
    env = gym.make(GAUSSIAN, means=[0, 1], shuffle=False, horizon=1)
    model = scrambled(PPO("MlpPolicy", env, seed=0))
    chance = (
        model.policy.get_distribution(torch.tensor(env.reset()[0][None]))
        .distribution.probs[0, 0]
        .item()
    )
    results = compare(
        GAUSSIAN, {"m": SB3Agent(model, False)}, episodes=20_000, env_kwargs=env.spec.kwargs
    )
    assert_mean(results.regret["m"], chance)


@pytest.mark.slow
def test_vec_normalize_statistics_come_from_the_model_or_the_user(tmp_path):
    normalize = VecNormalize(DummyVecEnv([lambda: gym.make(GAUSSIAN)]))
    model = scrambled(
        PPO("MlpPolicy", normalize, n_steps=500, batch_size=500, n_epochs=1, seed=0).learn(500)
    )
    model.save(tmp_path / "model.zip")
    loaded = PPO.load(tmp_path / "model.zip")
    agents = {"live": model, "told": SB3Agent(loaded, vec_normalize=normalize)}
    expected = [own_loop(model, gym.make(GAUSSIAN), i, normalize.normalize_obs) for i in range(4)]
    results = compare(GAUSSIAN, agents, episodes=4, workers=2)
    assert results.regret["live"].tolist() == results.regret["told"].tolist() == expected
    given_a_raw_env = PPO.load(tmp_path / "model.zip", gym.make(GAUSSIAN))
    for bare in (loaded, given_a_raw_env):
        with pytest.raises(ValueError, match=r"VecNormalize.*vec_normalize="):
            compare(GAUSSIAN, [bare], episodes=4)
    assert all(agent["parameters"]["vec_normalize"] for agent in results.record["agents"])


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        (GAUSSIAN, {"n_arms": 5}),
        (GAUSSIAN, {"observation": "last"}),
        (GAUSSIAN, {"observation": "history", "horizon": 20}),
        (GP, {"horizon": 5}),
        (GP, {"dim": 2, "observation": "last"}),
        (GP, {"candidates": 11, "observation": "posterior"}),
    ],
    ids=str,
)
def test_a_misfit_says_which_env_kwargs_would_fit(env_id, kwargs):
    model = PPO("MlpPolicy", gym.make(env_id, **kwargs))
    with pytest.raises(ValueError, match="does not fit") as caught:
        compare(env_id, [model], episodes=2)
    advised = eval(str(caught.value).partition("env_kwargs=")[2].rstrip("."))
    assert kwargs.items() <= advised.items()
    assert len(compare(env_id, [model], episodes=2, env_kwargs=advised).episodes) == 2


def test_stored_blocks_follow_a_models_weights(tmp_path):
    model = PPO("MlpPolicy", gym.make(GAUSSIAN), seed=0)
    compare(GAUSSIAN, [model], episodes=3, out=tmp_path)
    before = snapshot(tmp_path / "blocks")
    compare(GAUSSIAN, [model], episodes=3, out=tmp_path)
    assert snapshot(tmp_path / "blocks") == before
    changed = compare(GAUSSIAN, [scrambled(model)], episodes=3, out=tmp_path)
    assert changed.episodes.equals(compare(GAUSSIAN, [model], episodes=3).episodes)


def test_a_zip_is_loaded_only_on_trust(tmp_path, capsys):
    model, path = scrambled(PPO("MlpPolicy", gym.make(GAUSSIAN), seed=0)), tmp_path / "model.zip"
    model.save(path)
    words = ["compare", GAUSSIAN, "--agent", str(path), "--episodes", "2"]
    assert main(words) == 2
    assert "--trust" in capsys.readouterr().err
    assert main([*words, "--trust"]) == 0
    assert play(GAUSSIAN, SB3Agent.load(path, trust=True)).regret == play(GAUSSIAN, model).regret


@pytest.mark.parametrize(
    ("env_id", "flags", "wrapper"),
    [
        (GAUSSIAN, {}, gym.Wrapper),
        (GAUSSIAN, {"sorted_arms": True}, SortedArms),
        (GP, {"symmetric_actions": True}, SymmetricActions),
    ],
)
def test_the_vec_env_matches_single_environments(env_id, flags, wrapper):
    vector = BanditVecEnv(env_id, 3, {"horizon": 4}, seed=7, reward_scale=0.5, **flags)
    single, observations = wrapper(gym.make(env_id, horizon=4)), vector.reset()
    vector.action_space.seed(0)
    for episode in (1, 4):
        assert np.array_equal(
            observations[1], single.reset(seed=7, options={"episode": episode})[0]
        )
        total = 0
        for _ in range(4):
            actions = np.array([vector.action_space.sample() for _ in range(3)])
            observations, rewards, dones, infos = vector.step(actions)
            observation, reward, done, _, info = single.step(actions[1])
            total += reward
            assert (rewards[1], dones[1]) == (pytest.approx(reward / 2), done)
            assert np.array_equal(
                infos[1]["terminal_observation"] if done else observations[1], observation
            )
        assert infos[1]["regret"] == pytest.approx(info["regret"])
        assert (infos[1]["episode"]["r"], infos[1]["episode"]["l"]) == (pytest.approx(total), 4)
        assert infos[1]["TimeLimit.truncated"] is False


def test_the_shared_policy_works_with_plain_sb3(tmp_path):
    vector = BanditVecEnv(GAUSSIAN, 4)
    model = PPO(
        SharedPolicy, vector, n_steps=100, batch_size=200, n_epochs=1, policy_kwargs={"width": 8}
    ).learn(400)
    model.save(tmp_path / "model.zip")
    assert play(GAUSSIAN, PPO.load(tmp_path / "model.zip")).regret == play(GAUSSIAN, model).regret
    assert evaluate_policy(model, vector, 4, return_episode_rewards=True)[1] == [100] * 4
    with pytest.raises(ValueError, match="candidates=51"):
        PPO(SharedPolicy, gym.make(GP))
    with pytest.raises(ValueError, match="observation='posterior'"):
        PPO(SharedPolicy, gym.make(GAUSSIAN, observation="last"))


@pytest.mark.parametrize(
    ("family", "env_id", "kwargs"),
    [
        ("gaussian", GAUSSIAN, {}),
        ("bernoulli", BERNOULLI, {}),
        ("gp", GP, {"candidates": 51, "observation": "posterior"}),
    ],
)
def test_the_torch_free_forward_pass_equals_sb3s(family, env_id, kwargs):
    policy, vector = load_policy(SHIPPED / family).policy, BanditVecEnv(env_id, 16, kwargs, seed=0)
    model = PPO(SharedPolicy, vector, policy_kwargs=policy.settings["network_settings"], seed=0)
    model.policy.load_state_dict(
        {name: torch.tensor(array) for name, array in policy.weights.items()}
    )
    observations = vector.reset()
    for _ in range(9):
        theirs = model.policy.get_distribution(torch.tensor(observations)).distribution.logits
        ours = torch.tensor(
            shared_network.logits(policy.weights, observations, vector.action_space.n)
        ).log_softmax(1)
        np.testing.assert_allclose(ours, theirs.detach(), rtol=1e-4, atol=1e-4)
        observations = vector.step(model.predict(observations)[0])[0]
    assert sum(path.stat().st_size for path in (SHIPPED / family).iterdir()) < 60_000


@pytest.mark.slow
def test_the_shipped_weights_are_strong():
    assert compare(GAUSSIAN, ["ppo"], episodes=10_000).regret["ppo"].mean() <= 26
    assert compare(GP, ["ppo"], episodes=10_000).regret["ppo"].mean() <= 0.011
    assert compare(BERNOULLI, ["ppo"], episodes=10_000).episodes["total_reward"].mean() >= 82.5


def test_a_policy_builds_its_own_observations_and_knows_its_limits(recwarn):
    usual = compare(GAUSSIAN, ["ppo"], episodes=5)
    assert usual.episodes.equals(
        compare(GAUSSIAN, ["ppo"], episodes=5, env_kwargs={"observation": "last"}).episodes
    )
    make_agent("ppo").reset(problem_of(GAUSSIAN, n_arms=30))
    assert not recwarn
    for kwargs, named in [
        ({"horizon": 50}, "horizon 100, not 50"),
        ({"prior_sd": 2}, "prior_sd 1.0, not 2.0"),
    ]:
        with pytest.warns(UserWarning, match=f"not trained on this problem: it had {named}"):
            make_agent("ppo").reset(problem_of(GAUSSIAN, **kwargs))
    with pytest.raises(ValueError, match=r"ppo cannot play.*gp-bandit train"):
        make_agent("ppo").reset(problem_of(SUBSET))
    with pytest.raises(ValueError, match=r"trained on GaussianBandit-v0.*cannot play 'gp'"):
        load_policy(SHIPPED / "gaussian").reset(problem_of(GP))


@pytest.mark.slow
def test_a_short_run_learns_and_saves_its_curve(tmp_path, capsys):
    assert (
        main(
            [
                "train",
                GAUSSIAN,
                "--steps",
                "100000",
                "--seed",
                "1",
                "--eval-episodes",
                "100",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    assert "held-out episodes: ppo " in capsys.readouterr().out
    regret = compare(GAUSSIAN, {"mine": tmp_path, "random": "random"}, episodes=1000).summary()[
        "mean"
    ]
    assert regret["mine"] < regret["random"] / 2
    assert len(load_policy(tmp_path).settings["rivals"].keys() - {"orkg"}) == 1
    assert len((tmp_path / "learning_curve.csv").read_text().splitlines()) == 9
    assert (tmp_path / "learning_curve.png").exists()
    with pytest.raises(ValueError, match="already holds a policy"):
        train(GAUSSIAN, out=tmp_path)


@pytest.mark.parametrize(
    ("algo", "env_id", "kwargs"),
    [
        *((algo, GP, {"horizon": 5}) for algo in algorithms() if algo != "recurrent-imitation"),
        *((algo, BERNOULLI, {"horizon": 5}) for algo in algorithms() if algo != "sac"),
        ("ppo", SUBSET, {"horizon": 5}),
        ("ppo", GP, {"horizon": 3, "dim": 3, "lengthscale": 1.0}),
        ("ppo-mlp", GP, {"horizon": 5, "candidates": 7}),
        ("dqn", GP, {"horizon": 5, "observation": "last"}),
    ],
    ids=str,
)
@pytest.mark.slow
def test_every_algorithm_trains_saves_loads_and_is_compared(
    tmp_path, algo, env_id, kwargs, recwarn
):
    trained = train(env_id, algo, steps=1300, env_kwargs=kwargs, out=tmp_path, eval_episodes=0)
    results = compare(
        env_id, {"trained": trained, "loaded": str(tmp_path)}, episodes=8, env_kwargs=kwargs
    )
    assert np.array_equal(*results.regret.values())
    assert play(gym.make(env_id, **kwargs), tmp_path, episode=3).regret == pytest.approx(
        results.regret["loaded"][3], abs=1e-3
    )
    assert not [warning for warning in recwarn if "not trained" in str(warning.message)]


def test_a_saved_stock_policy_plays_as_the_model_did(monkeypatch):
    from gp_bandit_agents.training import models

    built = []
    monkeypatch.setattr(models, "learn", lambda model, *_: built.append(scrambled(model)))
    for algo, kwargs in [("ppo-mlp", {}), ("recurrent-ppo", {"observation": "last"})]:
        agents = {"saved": train(GAUSSIAN, algo, eval_episodes=0), "live": built[-1]}
        assert np.array_equal(
            *compare(GAUSSIAN, agents, episodes=5, env_kwargs=kwargs).regret.values()
        )


def test_training_repeats_with_its_seed():
    a, b = (
        train(GAUSSIAN, steps=1, seed=3, env_kwargs={"horizon": 5}, eval_episodes=0).policy.weights
        for _ in "ab"
    )
    assert all(np.array_equal(a[name], b[name]) for name in a)


@pytest.mark.slow
def test_ctrl_c_leaves_a_usable_policy(tmp_path):
    words = ["train", GAUSSIAN, "--steps", "100000000", "--out", str(tmp_path)]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (tmp_path / "policy.json").exists():
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert load_policy(tmp_path).settings["interrupted"]
    assert np.isfinite(play(GAUSSIAN, tmp_path).regret)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A policy file was unpickled.",)


def replace_weights(folder, **arrays):
    np.savez(folder / "weights.npz", **arrays)
    edit(folder, weights_sha256=hashlib.sha256((folder / "weights.npz").read_bytes()).hexdigest())


def edit(folder, **changes):
    (folder / "policy.json").write_text(
        json.dumps(json.loads((folder / "policy.json").read_text()) | changes)
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "policy.json").unlink(), "not a gp-bandit policy folder"),
        (lambda folder: (folder / "policy.json").write_text("{"), "policy.json is damaged"),
        (lambda folder: (folder / "weights.npz").unlink(), "weights.npz is damaged or missing"),
        (
            lambda folder: (folder / "weights.npz").write_bytes(pickle.dumps(Trap())),
            "weights.npz is damaged",
        ),
        (lambda folder: shutil.copy(SHIPPED / "bernoulli/weights.npz", folder), "not the file"),
        (lambda folder: replace_weights(folder, a=np.array([Trap()])), "weights.npz is damaged"),
        (lambda folder: replace_weights(folder, a=np.zeros(3)), "does not hold the network"),
        (lambda folder: edit(folder, version=2), "version 2.*upgrade"),
        (lambda folder: edit(folder, format="other"), "not a gp-bandit policy"),
        (lambda folder: edit(folder, problem={}), "problem is missing or wrong"),
        (
            lambda folder: edit(folder, network_settings={"optimizer_class": "x"}),
            "network_settings",
        ),
        (
            lambda folder: edit(folder, network="MlpPolicy", network_settings={}),
            "do not fit its settings",
        ),
    ],
)
def test_a_damaged_or_foreign_policy_folder(tmp_path, damage, message):
    folder = shutil.copytree(SHIPPED / "gaussian", tmp_path / "policy")
    damage(folder)
    with pytest.raises(ValueError, match=message):
        compare(GAUSSIAN, [folder], episodes=1)


@pytest.mark.parametrize("name", ["shared", "stock", "shared-cell"])
def test_version_1_policies_play_as_they_did(name):
    folder = ROOT / "tests/samples/policies-v1"
    expected = json.loads((folder / "actions.json").read_text())[name]
    np.testing.assert_allclose(
        play(load_policy(folder / name).settings["env_id"], folder / name).actions,
        expected,
        atol=1e-4,
    )


def test_an_observation_wrapper_earns_a_warning_and_bad_settings_an_error(recwarn):
    SB3Agent(PPO("MlpPolicy", gym.make(GAUSSIAN)))
    assert not recwarn
    with pytest.warns(UserWarning, match="NormalizeObservation is not known"):
        SB3Agent(PPO("MlpPolicy", gym.wrappers.NormalizeObservation(gym.make(GAUSSIAN))))
    for name, value in [("batch_size", 1), ("n_epochs", 0), ("gamma", 2), ("gama", 1)]:
        with pytest.raises((ValueError, TypeError), match=name):
            train(GAUSSIAN, steps=10, settings={name: value})


def claim_a_trillion_floats(folder):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(folder / "weights.npz", "w") as archive:
        archive.writestr("a.npy", header.getvalue())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: np.savez_compressed(folder / "weights.npz", a=np.zeros(15_000_000)), "unpacks to 120 MB"),
        (claim_a_trillion_floats, "claims the shape"),
        (lambda folder: edit(folder, network_settings={"net_arch": [12000, 12000]}), "does not hold the network"),
        (lambda folder: edit(folder, network_settings={"lstm_hidden_size": 12000}), "does not hold the network"),
        (lambda folder: edit(folder, observation_size=10**9), "does not hold the network"),
    ],
)  # fmt: skip
def test_a_policy_that_claims_a_huge_size_is_refused_unbuilt(tmp_path, damage, message):
    folder = shutil.copytree(ROOT / "tests/samples/policies-v1/stock", tmp_path / "policy")
    damage(folder)
    with peak_bytes() as peak, pytest.raises(ValueError, match=message):
        load_policy(folder)
    assert peak[0] < 8e6


def test_a_policy_that_the_release_saved_under_numpy_2_0_opens(tmp_path):
    folder = shutil.copytree(SHIPPED / "gaussian", tmp_path / "policy")
    weights = dict(np.load(folder / "weights.npz"))
    with (
        zipfile.ZipFile(folder / "weights.npz", "a") as archive,
        archive.open("allow_pickle.npy", "w") as file,
    ):
        np.save(file, False)
    edit(folder, weights_sha256=hashlib.sha256((folder / "weights.npz").read_bytes()).hexdigest())
    assert load_policy(folder).policy.weights.keys() == weights.keys()
