"""A list of agents is one agent's training seeds."""

import shlex
import shutil

import numpy as np
import pytest
from scipy import stats

from gp_bandit_agents import (
    EpsilonGreedy,
    RuleAgent,
    compare,
    load_policy,
    load_results,
    report,
    run_study,
)
from gp_bandit_agents.benchmark.report import repeat_command
from gp_bandit_agents.benchmark.show.intervals import half_width
from gp_bandit_agents.cli import main
from gp_bandit_agents.rl.saved import SHIPPED
from support import GAUSSIAN

SEEDS = ["okg", "ucb", "greedy"]


def run(agents, **kwargs):
    return compare(GAUSSIAN, agents, episodes=40, env_kwargs={"horizon": 20}, **kwargs)


def test_a_list_is_one_row_whose_mean_is_that_of_its_seeds():
    apart, results = run([*SEEDS, "thompson"]), run({"mine": SEEDS, "thompson": "thompson"})
    table, row = np.array([apart.regret[name] for name in SEEDS]), results.summary().loc["mine"]
    assert list(results.regret) == ["mine", "thompson"]
    assert np.array_equal(results.by_seed()["mine"], table)
    assert results.regret["mine"] == pytest.approx(table.mean(axis=0))
    assert row[["mean", "median", "seeds", "episodes"]].tolist() == pytest.approx(
        [table.mean(), np.median(table), 3, 40]
    )
    assert row[["diff", "diff_low", "diff_high"]].tolist() == [0, 0, 0]
    assert results.episodes.groupby(["agent", "run"]).size().tolist() == [40] * 4
    assert results.curves.query("agent == 'mine'")["mean"].iloc[-1] == pytest.approx(table.mean())
    assert "over training seeds and episodes" in repr(results)
    assert (
        results.summary().loc["thompson"]["ci_high"] == apart.summary().loc["thompson"]["ci_high"]
    )


def test_the_interval_is_students_where_only_seeds_or_only_episodes_differ():
    values = np.random.default_rng(0).normal(size=(7, 1))
    expected = stats.t.interval(0.95, 6, scale=stats.sem(values[:, 0]))[1]
    assert half_width([np.tile(values, 50)]) == pytest.approx(expected)
    assert half_width([np.tile(values, 3).T]) == pytest.approx(expected)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("seed_sd", [0, 0.05, 0.15, 0.3, 3])
@pytest.mark.slow
def test_intervals_cover_the_truth_whatever_share_the_seeds_have(seeds, seed_sd):
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        episodes = rng.exponential(size=100) - 1
        one, other = (
            episodes + rng.normal(0, seed_sd, (seeds, 1)) + rng.normal(0, 0.5, (seeds, 100))
            for _ in range(2)
        )
        covered.append(
            [
                abs(one.mean()) < half_width([one]),
                abs(one.mean() - other.mean()) < half_width([one, -other]),
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


@pytest.mark.slow
def test_compare_covers_a_known_mean_over_seeds_and_episodes():
    """After one pull of each arm, a seed loses 1 with the chance ε/2, where ε has the mean ½."""
    rng, covered = np.random.default_rng(0), []
    game = {"means": [1, 0], "noise_sd": 0, "horizon": 22}
    for repeat in range(400):
        seeds = [EpsilonGreedy(epsilon=epsilon) for epsilon in rng.normal(0.5, 0.1, 3)]
        row = (
            compare(GAUSSIAN, {"a": seeds}, episodes=10, env_kwargs=game, seed=repeat)
            .summary_table()
            .iloc[0]
        )
        covered.append(row["ci_low"] < 1 + 20 / 4 < row["ci_high"])
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_stored_list_is_read_back_and_replaced_as_a_whole(tmp_path):
    results = run({"mine": SEEDS, "other": "random"}, out=tmp_path)
    assert load_results(tmp_path).summary().equals(results.summary())
    assert "mine" in report(tmp_path).read_text("utf-8")
    for given in (SEEDS[:2], "kg", SEEDS):
        with pytest.warns(UserWarning, match="'mine' has changed"):
            now = run({"mine": given}, out=tmp_path)
        assert list(load_results(tmp_path).regret) == ["mine", "other"]
        assert np.array_equal(load_results(tmp_path).by_seed()["mine"], now.by_seed()["mine"])
    kept = [load_results(path).by_seed()["mine"] for path in tmp_path.glob("earlier-*.json")]
    assert sorted(map(len, kept)) == [1, 2, 3]


def test_the_command_and_a_study_take_a_pattern_or_a_list(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        shutil.copytree(SHIPPED / "gaussian", f"runs [a]/ppo-{seed}")
    assert (
        main(
            [
                "compare",
                GAUSSIAN,
                "--agent",
                "runs [a]/ppo-*",
                "--label",
                "ppo",
                "--episodes",
                "9",
                "--out",
                "a",
            ]
        )
        == 0
    )
    printed = capsys.readouterr().out
    assert load_results("a").by_seed()["ppo"].shape == (3, 9)
    assert main([*shlex.split(repeat_command(load_results("a")))[1:], "--out", "a"]) == 0
    assert capsys.readouterr().out == printed
    (tmp_path / "runs [a]/s.toml").write_text(
        'episodes = 9\nagents = ["ppo-*", { name = ["ppo-0", "ppo-1"], label = "two" }, """["ppo-1", "ppo-2"]"""]\n[[environments]]\nid = "GaussianBandit-v0"'
    )
    (found,) = run_study(tmp_path / "runs [a]/s.toml").values()
    assert {label: len(table) for label, table in found.by_seed().items()} == {
        "ppo-*": 3,
        "two": 2,
        "ppo-1": 2,
    }
    assert "two training seeds" in repr(found)


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ({"a": []}, "seeds of 'a' is empty"),
        ({"a": ["okg", "okg"]}, "one agent twice"),
        ({"a": ["okg", ["ucb"]]}, "not an agent"),
        ({"a": SEEDS, "a[1]": "kg"}, "Two agents have the label"),
        ([SEEDS, "okg"], "Two agents have the label 'okg'"),
        (["nowhere/ppo-*"], "No policy folder or file matches"),
    ],
)
def test_a_wrong_list_is_refused(agents, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(agents)


def test_a_study_may_be_a_dict_and_take_agents_from_memory(tmp_path):
    mine = RuleAgent(lambda belief, round: belief.mean)
    environments = [{"id": GAUSSIAN, "set": {"horizon": 20}, "grid": {"n_arms": [3, 10]}}]
    study = {"episodes": 40, "agents": ["ucb"], "environments": environments}
    found = run_study(study, agents={"mine": mine, "seeds": SEEDS}, out=tmp_path)
    expected = run({"ucb": "ucb", "mine": mine, "seeds": SEEDS})
    assert [*found.values()][1].summary().equals(expected.summary())
    for given in ({"agents": {"mine": mine}}, {"agents": [{"name": mine, "label": "mine"}]}):
        assert list(run_study(study | given).popitem()[1].regret) == ["mine"]
    assert list(
        run_study({"environments": environments}, agents=["kg"], episodes=2).popitem()[1].regret
    ) == ["kg"]
    assert "mine" in run_study("testbed", agents={"mine": mine}, episodes=2).popitem()[1].regret
    with pytest.raises(ValueError, match="The study, environment 1: agents must be a list"):
        run_study({"episodes": 2, "environments": environments})


@pytest.mark.filterwarnings("ignore:The policy was not")
def test_seeds_that_are_one_model_earn_a_warning():
    results = run(
        {"a": [load_policy(SHIPPED / "gaussian"), load_policy(SHIPPED / "gaussian"), "okg"]}
    )
    with pytest.warns(UserWarning, match="seeds of 'a' have the same result"):
        results.summary()


def test_a_stored_list_never_mixes_lengths_or_loses_single_seeds(tmp_path):
    compare(GAUSSIAN, {"m": SEEDS[:2]}, episodes=30, out=tmp_path)
    with pytest.warns(UserWarning, match="stays readable"):
        now = compare(GAUSSIAN, {"m": SEEDS}, episodes=10, out=tmp_path)
    assert load_results(tmp_path).episodes.equals(now.episodes)
    with pytest.warns(UserWarning, match="'m' has changed"):
        compare(GAUSSIAN, {"m[0]": "kg"}, episodes=10, out=tmp_path)
    assert list(load_results(tmp_path).regret) == ["m[0]"]
