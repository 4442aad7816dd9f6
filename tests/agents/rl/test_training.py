"""What `train` lets its user change and see, and the baseline with memory."""

import json
import pickle

import numpy as np
import pytest
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.evaluation import evaluate_policy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gp_bandit_agents import SB3Agent, compare, load_policy, play, train
from gp_bandit_agents.cli import main
from support import GAUSSIAN, GP, snapshot

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The worst")]
GAME = {"horizon": 8, "n_arms": 3}
MEMORY = "recurrent-imitation"


def quick(algo="ppo", **kwargs):
    return train(GAUSSIAN, algo, **{"steps": 2048, "env_kwargs": GAME, "eval_episodes": 0} | kwargs)


def regrets(agent):
    return compare(GAUSSIAN, {"a": agent}, episodes=20, env_kwargs=GAME).regret["a"]


@pytest.mark.parametrize("algo", ["ppo", "dqn", MEMORY])
def test_tensorboard_gets_the_losses_and_the_held_out_regret(tmp_path, algo):
    agent = quick(algo, steps=4096, eval_episodes=20, tensorboard_log=tmp_path)
    (folder,) = tmp_path.iterdir()
    log = EventAccumulator(str(folder)).Reload()
    curve = agent.settings["learning_curve"]
    assert [(e.step, pytest.approx(e.value)) for e in log.Scalars("eval/regret")] == [
        (p["steps"], p["mean"]) for p in curve
    ]
    assert len({event.value for event in log.Scalars("train/loss")}) >= 3


def test_callbacks_are_called_and_can_stop_the_run(tmp_path):
    calls = []
    checkpoints = CheckpointCallback(4, str(tmp_path))
    agent = quick(steps=10**6, callback=[checkpoints, lambda *_: calls.append(1) or len(calls) < 9])
    assert agent.settings["steps"] == 9 * 128
    assert len(list(tmp_path.glob("*.zip"))) == 2


@pytest.mark.parametrize(
    ("algo", "size", "name", "shape"),
    [
        ("ppo", {"width": 5}, "mlp_extractor.actor.2.weight", (5, 5)),
        ("ppo-mlp", {"net_arch": (7, 6, 5)}, "mlp_extractor.policy_net.4.weight", (5, 6)),
        ("recurrent-ppo", {"lstm_hidden_size": 5}, "lstm_actor.weight_hh_l0", (20, 5)),
        (MEMORY, {"width": 5}, "cell.weight_hh", (15, 5)),
    ],
)
def test_a_network_of_another_size_is_saved_played_and_resumed(tmp_path, algo, size, name, shape):
    agent = quick(algo, settings=size, out=tmp_path)
    assert load_policy(tmp_path).policy.weights[name].shape == shape
    assert np.array_equal(regrets(tmp_path), regrets(agent))
    assert quick(algo, resume=tmp_path).policy.weights[name].shape == shape


@pytest.mark.parametrize("algo", ["ppo", "dqn", MEMORY])
def test_resuming_goes_on_from_the_weights_and_leaves_the_folder(tmp_path, algo):
    first = quick(algo, out=tmp_path / "a", eval_episodes=5)
    before = snapshot(tmp_path / "a")
    again = quick(
        algo, resume=tmp_path / "a", seed=1, eval_episodes=5, settings={"learning_rate": 1e-12}
    )
    for name, weights in first.policy.weights.items():
        if "target" not in name:
            np.testing.assert_allclose(again.policy.weights[name], weights, atol=1e-6)
    steps = [point["steps"] for point in again.settings["learning_curve"]]
    assert (steps, steps[-1], again.settings["steps"]) == (sorted(set(steps)), 4096, 4096)
    assert steps[0] < 2048
    assert snapshot(tmp_path / "a") == before


def test_resuming_meets_new_episodes_with_the_saved_settings_but_writes_to_no_saved_path(tmp_path):
    met = []

    def watch(local, _):
        met[-1].update(local["env"].get_attr("optimum"))
        return True

    met.append(set())
    quick(
        out=tmp_path / "a",
        callback=watch,
        settings={"ent_coef": 0.5},
        tensorboard_log=tmp_path / "log",
    )
    met.append(set())
    before = snapshot(tmp_path / "log")
    assert quick(resume=tmp_path / "a", callback=watch).model.ent_coef == 0.5
    assert met[0].isdisjoint(met[1])
    assert snapshot(tmp_path / "log") == before


def test_the_command_resumes(tmp_path):
    quick("a2c", out=tmp_path / "a")
    words = [
        "train",
        GAUSSIAN,
        "--set",
        "horizon=8",
        "--set",
        "n_arms=3",
        "--algo",
        "a2c",
        "--steps",
        "1",
        "--eval-episodes",
        "0",
    ]
    assert (
        main(
            [
                *words,
                "--resume",
                str(tmp_path / "a"),
                "--out",
                str(tmp_path / "b"),
                "--device",
                "cpu",
            ]
        )
        == 0
    )
    assert load_policy(tmp_path / "b").settings["steps"] == 2560 + 640


def test_the_model_is_at_hand_and_stays_out_of_copies(tmp_path):
    agent = quick(out=tmp_path)
    for name, weights in agent.model.policy.state_dict().items():
        assert np.array_equal(weights, agent.policy.weights[name])
    assert agent.model.learn(1, reset_num_timesteps=False).num_timesteps == 3072
    assert not hasattr(pickle.loads(pickle.dumps(agent)), "model")
    with pytest.raises(AttributeError, match="resume=folder"):
        _ = load_policy(tmp_path).model


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"device": "cuda:99"}, "device='cuda:99' cannot be used"),
        ({"device": "gpu"}, "device='gpu' cannot be used"),
        ({"callback": CheckpointCallback}, "must be an instance"),
        ({"settings": {"net_arch": [8]}}, "set its size with width"),
        ({"algo": "dqn", "settings": {"net_arch": 8}}, "must list the widths"),
        ({"settings": {"width": 10**6}}, "width=1000000 is not allowed"),
        ({"algo": MEMORY, "settings": {"teacher": "ei"}}, "ei cannot play"),
        ({"algo": MEMORY, "env_kwargs": {"vary": {"n_arms": [2, 3]}}}, "fixed number of arms"),
        ({"algo": MEMORY, "env_kwargs": {"observation": "history"}}, "cannot read"),
    ],
    ids=str,
)
def test_a_wrong_setting_is_refused(kwargs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        quick(**kwargs)


def test_a_policy_that_does_not_fit_is_not_resumed():
    agent = quick()
    for call, message in [
        (lambda: quick("dqn", resume=agent), "algo='ppo'"),
        (lambda: quick(resume=agent, settings={"width": 4}), "does not fit this game or size"),
        (lambda: train(GP, resume=agent), "cannot play 'gp'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.thorough
def test_the_policy_with_memory_beats_thompson_sampling_from_its_last_pull_alone():
    agent = train(GAUSSIAN, MEMORY, steps=400_000, eval_episodes=0)
    assert (agent.observation, agent.settings["observation_size"]) == ("last", 12)
    table = compare(GAUSSIAN, {"thompson": "thompson", "memory": agent}, episodes=2000).summary()
    assert table["ci_high"]["memory"] < 36
    assert table["diff_high"]["memory"] < 0


def test_the_policy_with_memory_plays_alike_in_stable_baselines_and_here(tmp_path):
    agent = quick(MEMORY, steps=20_000, out=tmp_path)
    model, game = agent.model, GAME | {"observation": "last"}
    model.env.seed(5)
    earned, _ = evaluate_policy(model, model.env, n_eval_episodes=64, return_episode_rewards=True)
    found = compare(
        GAUSSIAN,
        {"a": agent, "b": SB3Agent(model, deterministic=False)},
        episodes=64,
        env_kwargs=game,
        seed=5,
    )
    assert found.by_seed("total_reward")["a"][0] == pytest.approx(earned)
    assert not np.array_equal(*found.regret.values())
    settings = json.loads((tmp_path / "policy.json").read_text())
    (tmp_path / "policy.json").write_text(
        json.dumps(settings | {"network_settings": {"width": 10**6}})
    )
    with pytest.raises(ValueError, match="does not hold the network"):
        play(GAUSSIAN, tmp_path)


def test_a_callback_that_returns_nothing_stops_nothing():
    assert quick(callback=lambda *_: None).settings["steps"] == 2048


def test_a_resumed_run_keeps_its_teacher_and_its_seeds_and_has_a_log_of_its_own(tmp_path):
    first = quick(MEMORY, seed=7, settings={"teacher": "greedy"}, tensorboard_log=tmp_path)
    again = quick(MEMORY, resume=first, tensorboard_log=tmp_path)
    assert again.model.teacher == "greedy"
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.warns(UserWarning, match="was trained with this run's seed"):
        compare(GAUSSIAN, [again], episodes=2, env_kwargs=GAME, seed=7)
    again.model.save(tmp_path / "a.zip")
    seen = np.float32([0, 1, 0, 2.5, 0.5])
    loaded = type(again.model).load(tmp_path / "a.zip")
    assert np.array_equal(
        loaded.policy.logits(seen, None)[0], again.model.policy.logits(seen, None)[0]
    )


def test_an_unfinished_policy_earns_a_warning(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(out=tmp_path, callback=interrupt)
    with pytest.warns(UserWarning, match="is unfinished, at 128 steps"):
        regrets(tmp_path)
