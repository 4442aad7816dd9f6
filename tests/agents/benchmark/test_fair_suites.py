"""What keeps a suite from being gamed: the cap, the declared training, and blind play."""

import hashlib
import sys

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from gp_bandit_agents import SUITE_NAMES, load_suite, run_suite, suite_tasks, suite_training
from gp_bandit_agents.benchmark.suites.scoring import Pair, score
from gp_bandit_agents.cli import main
from support import GAUSSIAN, ROOT, Peeks, everywhere

sys.path.insert(0, str(ROOT / "scripts"))
import blind

NEW = ["gp-v2", "shift-v1", "context-v1"]


@pytest.mark.parametrize(("factor", "counted"), [(0, 2), (1e-9, 2), (0.8, 1.25), (1e9, 0.1)])
def test_a_ratio_counts_up_to_the_cap(factor, counted):
    reference = np.random.default_rng(0).exponential(size=(1, 50))
    pairs = [Pair(factor * reference, reference).capped((0.1, 2)), Pair(reference, reference)]
    assert score(pairs).score == pytest.approx(100 * counted**0.5)


def test_each_seed_is_capped_alone_and_keeps_its_noise():
    reference, *own = np.random.default_rng(0).exponential(size=(4, 1, 200))
    seeds = Pair(np.vstack(own) * [[1e-3], [1], [1e3]], reference).capped((0.1, 2))
    assert seeds.ratios(1) == pytest.approx([2, reference.mean() / own[1].mean(), 0.1])
    level = own[0] * reference.mean() / own[0].mean()
    inside, beyond = (score([Pair(level / x, reference).capped((0.1, 2))]) for x in (1.99, 2.01))
    assert inside.ci_low == pytest.approx(beyond.ci_low, rel=0.01)


@pytest.mark.slow
def test_an_agent_that_knows_a_task_is_capped_and_everything_says_so(tmp_path):
    level, wide = suite_tasks("shift-v1")[:2]
    cheat = {"level": Peeks(level.env_id, level.env_kwargs), "wide": "ucb"}
    found = run_suite("shift-v1", {"cheat": cheat, "ucb": "ucb"}, tasks=[*cheat], episodes=8)
    table = found.table().set_index(["agent", "task"])
    assert table["mean"]["cheat", "level"] < table["mean"]["reference", "level"] / 10
    honest = table["mean"]["reference", wide.name] / table["mean"]["ucb", wide.name]
    scores = found.scores(baseline="ucb")
    assert scores["score"]["cheat"] == pytest.approx(100 * stats.gmean([2, honest]))
    assert scores["ratio"]["cheat"] == pytest.approx(
        scores["score"]["cheat"] / scores["score"]["ucb"]
    )
    assert "The cap binds" in table["note"]["cheat", "level"]
    for text in everywhere(found, tmp_path):
        assert "The cap binds" in text


def test_gp_v1_is_refused_with_the_upgrade_step_and_its_folders_still_open(tmp_path, capsys):
    assert main(["suite", "gp-v1", "--agent", "ei", "--out", str(tmp_path / "out")]) != 0
    assert "Run 'gp-v2' in its place" in " ".join(capsys.readouterr().err.split())
    assert not (tmp_path / "out").exists()
    found = load_suite(ROOT / "tests/samples/suite-gp-v1")
    assert found.scores()["score"]["grid"] == pytest.approx(
        11.917707439451778
    )  # as it was printed then
    assert "withdrawn" in found.notes[-1]


@pytest.mark.slow
def test_each_declared_game_can_be_played():
    games = {game.name: game for name in SUITE_NAMES for game in suite_training(name)}
    for game in games.values():
        env = gym.make(game.env_id, **game.env_kwargs)
        env.reset(seed=0)
        assert np.isfinite(env.step(env.action_space.sample())[1])
        assert game.covers(game.env_id, game.env_kwargs)


@pytest.mark.parametrize(
    ("name", "outside"),
    [
        ("arms-v1", "fixed-means correlated"),
        ("gp-v2", "branin hartmann3 hartmann6"),
        ("shift-v1", "narrow heavy-tails rare-wins hidden-drift phases tall noisy-line"),
        ("context-v1", "wheel wheel-easy"),
    ],
)
def test_which_tasks_lie_outside_the_declared_games(name, outside):
    games = suite_training(name)
    found = [
        x.name
        for x in suite_tasks(name)
        if not any(y.covers(x.env_id, x.env_kwargs) for y in games)
    ]
    assert found == outside.split()


def test_any_legal_arguments_can_be_asked_about():
    game = suite_training("arms-v1")[0]
    assert game.covers(
        GAUSSIAN, {"truth": None, "vary": None, "prior_sd": 1, "noise_sd": [1, 2] * 5}
    )
    assert not game.covers(GAUSSIAN, {"n_arms": 3, "prior_cov": np.eye(3)})
    assert not game.covers(GAUSSIAN, {"vary": {"noise_sd": stats.expon()}})
    with pytest.raises((TypeError, ValueError), match="horizon"):
        game.covers(GAUSSIAN, {"hrizon": 5})


def test_the_declared_games_and_the_caps_never_change():
    frozen = repr([(suite_training(name), suite_tasks(name)[0].cap) for name in SUITE_NAMES[:5]])
    assert hashlib.sha256(frozen.encode()).hexdigest()[:12] == "d5712d5e5cf9"


def test_a_caller_cannot_change_the_declared_games():
    suite_training("arms-v1")[0].env_kwargs["vary"]["n_arms"] = 1000
    assert not suite_training("arms-v1")[0].covers(GAUSSIAN, {"n_arms": 1000})


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("name", NEW)
def test_a_plan_that_is_fitted_to_the_very_episodes_scores_under_50(name):
    plans = {task.name: blind.fitted(task, 200) for task in suite_tasks(name)}
    assert run_suite(name, {"blind": plans}, episodes=200).scores()["score"]["blind"] < 50
