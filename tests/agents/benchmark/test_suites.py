"""The standard suites: their score, their folder and what they show."""

import hashlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gp_bandit_agents import (
    AgentError,
    OKGStar,
    PolicyAgent,
    compare,
    load_study,
    load_suite,
    regret_floor,
    report,
    run_study,
    run_suite,
    suite_tasks,
)
from gp_bandit_agents.benchmark.compare import Comparison
from gp_bandit_agents.benchmark.suites.scoring import Pair, score
from gp_bandit_agents.benchmark.suites.tasks import tasks_of
from gp_bandit_agents.cli import main
from gp_bandit_agents.rl.saved import SHIPPED
from support import GAUSSIAN, ROOT, Peeks, RoundRobin, everywhere, problem_of, snapshot

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:ppo was not", "ignore:The policy was not"),
]
ARMS, EPISODES = "arms-v1", 12
TASKS = suite_tasks(ARMS)
HOSTILE = "=<b>$x_1 & 50%"


class ForNormalNoise(OKGStar):
    needs = ("noise_sd",)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    agents = {
        HOSTILE: "greedy",
        "okg": ForNormalNoise(),
        "copy": {task.name: task.reference for task in TASKS},
        "seeds": ["greedy", "ucb", "thompson"],
    }
    return folder, run_suite(ARMS, agents, episodes=EPISODES, out=folder)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("arms-v1", "18f93023bc73"),
        ("gp-v1", "d74e3f99c7d7"),
        ("gp-v2", "f6fe525c5783"),
        ("shift-v1", "c1e194f43f6d"),
        ("context-v1", "885b9bdbadb9"),
    ],
)
def test_a_suite_never_changes_under_its_name(name, digest):
    tasks = tasks_of(name)
    frozen = [(t.name, t.tags, t.env_id, t.env_kwargs, t.reference, t.episodes) for t in tasks]
    assert 9 <= len(tasks) <= 14
    assert hashlib.sha256(json.dumps(frozen).encode()).hexdigest()[:12] == digest


def test_the_score_is_the_geometric_mean_of_what_compare_finds(stored):
    ratios = {}
    for task in TASKS:
        means = compare(
            task.env_id,
            {"r": task.reference, "a": "greedy"},
            episodes=EPISODES,
            env_kwargs=task.env_kwargs,
        ).summary_table()["mean"]
        ratios[task.name] = 100 * means["r"] / means["a"]
    results = stored[1]
    row = results.scores().loc[HOSTILE]
    assert row["score"] == pytest.approx(stats.gmean(list(ratios.values())))
    assert row["ci_low"] < row["score"] < row["ci_high"]
    assert row["noise"] == pytest.approx(stats.gmean([ratios["low-noise"], ratios["high-noise"]]))
    assert results.scores("noise")["score"][HOSTILE] == row["noise"]
    assert results.table().query("agent == @HOSTILE")["score"].tolist() == pytest.approx(
        list(ratios.values())
    )
    fractions = np.array([*ratios.values()]) / 100
    assert results.by_seed()[HOSTILE].mean(axis=0) == pytest.approx(fractions)
    assert results.by_seed()["seeds"].shape == (3, len(TASKS))
    assert results.by_seed()["seeds"][0] == pytest.approx(fractions)
    assert (results.scores().drop(columns="episodes").loc[["reference", "copy"]] == 100).all(
        axis=None
    )


def test_an_agent_that_cannot_play_a_task_has_no_overall_score(stored):
    results = stored[1]
    row = results.scores().loc["okg"]
    assert row[["score", "ci_low", "ci_high", "bernoulli"]].isna().all()
    assert row[["gaussian", "correlated"]].notna().all()
    assert list(results.unplayed) == ["okg"]
    assert list(results.unplayed["okg"]) == [
        task.name for task in TASKS if "bernoulli" in task.tags
    ]
    assert "okg" not in results.by_seed()
    assert "'seeds' has 3 training seeds in each task." in repr(results)
    assert repr(results).count("cannot play") == 4
    assert "okg-star cannot play Bernoulli arms" in " ".join(repr(results).split())


def test_the_table_has_a_floor_where_there_is_one(stored):
    floors = stored[1].table().groupby("task")["floor"].first()
    assert floors["default"] == regret_floor(problem_of(GAUSSIAN)).value
    assert floors[["fixed-means", "correlated", "wrong-prior", "final-choice"]].isna().all()


@pytest.mark.parametrize(("seeds", "seed_sd"), [(1, 0), (3, 0.01), (3, 0.3), (5, 0.05)])
def test_the_scores_interval_covers_the_truth(seeds, seed_sd):
    """Tasks have skewed regrets and episodes of their own number, which they partly share."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        luck, skill, pairs = rng.exponential(size=400), rng.normal(1, seed_sd / 2, (seeds, 1)), []
        for count, ratio in [(400, 2), (150, 0.5), (250, 8)]:
            reference = luck[None, :count] + rng.exponential(size=count)
            pairs.append(
                Pair(
                    ratio * skill * (luck[:count] + rng.exponential(size=(seeds, count))), reference
                )
            )
        found = score(pairs)
        covered.append(found.ci_low < 50 < found.ci_high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_regret_of_zero_gives_no_score():
    assert np.isnan(score([Pair(np.zeros((1, 5)), np.ones((1, 5)))])).all()


def test_the_folder_is_read_resumed_and_added_to(stored, tmp_path):
    shutil.copytree(stored[0], folder := tmp_path / "copy")
    assert load_suite(folder).scores().equals(stored[1].scores())
    assert list(load_study(folder)) == [task.name for task in TASKS]
    blocks = {path: found for path, found in snapshot(folder).items() if path.suffix == ".npz"}
    again = run_suite(
        ARMS, {HOSTILE: "greedy", "new": {"short": "kg"}}, episodes=EPISODES, out=folder, workers=2
    )
    assert blocks.items() < snapshot(folder).items()
    assert again.scores().loc[HOSTILE].equals(stored[1].scores().loc[HOSTILE])
    assert set(load_suite(folder).scores().index) == {"new", *stored[1].scores().index}
    assert set(load_suite(folder).unplayed) == {"okg", "new"}
    before = snapshot(folder)
    for refused in (
        lambda: run_suite("gp-v2", ["random"], episodes=1, out=folder),
        lambda: run_suite(ARMS, {"x": {"short": "kg"}}, episodes=1, out=folder, seed=1),
        lambda: run_study("testbed", episodes=1, out=folder),
    ):
        with pytest.raises(ValueError, match="different study"):
            refused()
    assert snapshot(folder) == before
    shutil.rmtree(folder / "long")
    with pytest.warns(UserWarning, match="is unfinished"):
        unfinished = load_suite(folder)
    assert unfinished.scores()["score"].isna().all()
    assert "not run" in repr(unfinished)


def test_format_1_is_still_read():
    with pytest.warns(UserWarning, match="is unfinished"):
        found = load_suite(ROOT / "tests/samples/suite-v1")
    assert found.by_seed() == {}
    assert found.results["final-choice"].by_seed()["seeds"].shape == (2, 20)
    assert found.unplayed["okg"]["bernoulli"] == "okg cannot play Bernoulli arms."
    again = compare(GAUSSIAN, ["kg", "okg"], episodes=20, env_kwargs=TASKS[-1].env_kwargs).regret
    assert found.scores()["choice"]["okg"] == pytest.approx(
        100 * again["kg"].mean() / again["okg"].mean()
    )


def test_labels_stay_text_in_the_page_and_the_exports(stored, tmp_path):
    results = stored[1]
    for extension in ("csv", "md", "tex", "pdf"):
        results.export(tmp_path / f"a.{extension}")
    assert f"'{HOSTILE}" in pd.read_csv(tmp_path / "a.csv")["agent"].tolist()
    lines = [
        line
        for line in (tmp_path / "a.tex").read_text("utf-8").splitlines()
        if line.endswith("\\\\") and "multicolumn" not in line
    ]
    assert r"=\textless{}b\textgreater{}\$x\_1 \& 50\%" in lines[0]
    assert {line.count(" & ") for line in lines} == {7}
    assert len(lines) == 1 + len(TASKS) + len(results.scores().columns) - 3
    assert HOSTILE in [text.get_text() for text in results.plot().axes[0].get_legend().get_texts()]


def test_the_command_gives_the_table_the_figure_and_the_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SHIPPED / "gp", "runs/very-short")
    words = [
        "suite",
        "gp-v2",
        "--agent",
        "grid",
        "--agent",
        "runs/{task}",
        "--label",
        HOSTILE,
        "--label",
        "per task",
    ]
    assert (
        main([*words, "--episodes", "4", "--workers", "1", "--out", "out", "--plot", "a.png"]) == 0
    )
    printed, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text("utf-8")
    assert all(task.name in printed and task.name in page for task in suite_tasks("gp-v2"))
    assert "<b>" not in page
    assert page.count("<table") == 2 + len(suite_tasks("gp-v2"))
    assert "cannot play" in page
    assert list(load_suite("out").results["very-short"].regret) == [
        "reference",
        HOSTILE,
        "per task",
    ]
    assert (tmp_path / "out/exports/suite.tex").exists()
    assert (tmp_path / "a.png").exists()
    with pytest.raises(ValueError, match="baseline='nobody'"):
        report("out", baseline="nobody")


def test_a_policy_that_fails_on_a_task_is_shown_as_unable_with_its_error():
    def for_five_arms(observations):
        return (observations @ np.ones((11, 5))).argmax(axis=1)

    results = run_suite(ARMS, {"mine": PolicyAgent(for_five_arms)}, episodes=1)
    assert [task for task, own in results.results.items() if "mine" in own.regret] == [
        "short",
        "bernoulli-short",
    ]
    assert "ValueError: matmul" in results.unplayed["mine"]["default"]


@pytest.mark.parametrize(
    ("name", "agents", "message"),
    [
        ("arms", ["okg"], "arms-v1"),
        (ARMS, [], "agents is empty"),
        (ARMS, ["ei"], "'ei' can play no task"),
        (ARMS, {"reference": "okg"}, "the suite's own"),
        (ARMS, ["okg", ["okg", "ucb"]], "Two agents have the label"),
        (ARMS, {"a": {"shrot": "okg"}}, "short"),
        (ARMS, [{"short": "okg"}], "with a label"),
        (ARMS, ["nowhere/{task}"], "nowhere/default"),
    ],
    ids=str,
)
def test_a_mistake_is_refused_before_any_work(tmp_path, name, agents, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run_suite(name, agents, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_label_never_blends_two_agents(tmp_path, monkeypatch):
    def run(agent):
        return run_suite(
            ARMS, {"mine": dict.fromkeys(["short", "two-arms"], agent)}, episodes=2, out=tmp_path
        )

    def interrupted(self, workers, out, *rest, **named):
        if out.name == "two-arms":
            raise KeyboardInterrupt
        return original(self, workers, out, *rest, **named)

    before = run("random").scores()
    original = Comparison.run
    monkeypatch.setattr(Comparison, "run", interrupted)
    with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match="has changed"):
        run("thompson")
    assert load_suite(tmp_path).scores().equals(before)
    shutil.rmtree(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        run("thompson")
    with pytest.warns(UserWarning, match="is unfinished"):
        found = load_suite(tmp_path)
    assert "'mine' has no score in two-arms. The last run did not finish" in repr(found)


def test_a_cut_down_run_says_so_at_the_top_of_everything(stored, tmp_path):
    for text in everywhere(stored[1], tmp_path):
        assert f"played {EPISODES} episodes of each task, where it has 400 to 10,000" in text
    for name in ("out.md", "out.tex"):
        assert "not the suite's own" in "".join(
            (tmp_path / name).read_text("utf-8").split("\n")[:2]
        )
    assert str(stored[1]).startswith("These are not the suite's own results")
    assert (stored[1].scores()["episodes"] == EPISODES).all()


@pytest.mark.parametrize("encoding", ["cp1251", "cp932"])
def test_the_table_needs_no_sign_that_a_legacy_console_lacks(stored, encoding):
    assert repr(stored[1]).encode(encoding).decode(encoding) == repr(stored[1])


def test_a_ratio_is_paired_episode_by_episode(stored):
    results = stored[1]
    table = results.scores("noise", baseline="okg")
    assert table["ratio"].tolist() == pytest.approx(table["score"] / table["score"]["okg"])
    assert table.loc["okg", ["ratio_low", "ratio_high"]].tolist() == [1, 1]
    regrets = [results.results[task].regret for task in ("low-noise", "high-noise")]
    moves = np.mean([x["okg"] / x["okg"].mean() - x["copy"] / x["copy"].mean() for x in regrets], 0)
    half = stats.sem(moves) * stats.t.ppf(0.975, EPISODES - 1)
    assert table["ratio_high"]["copy"] == pytest.approx(table["ratio"]["copy"] * np.exp(half))
    with pytest.raises(ValueError, match="Did you mean 'okg'"):
        results.scores(baseline="okgg")


def test_rliable_takes_the_scores_as_they_are(stored):
    from rliable import metrics

    runs, table = stored[1].by_seed(), stored[1].table()
    assert metrics.aggregate_optimality_gap(runs["reference"]) == 0
    assert metrics.aggregate_iqm(runs["copy"]) == 1
    shares = table.query("agent == @HOSTILE")["score"] / 100
    assert metrics.aggregate_median(runs[HOSTILE]) == pytest.approx(shares.median())
    gap = metrics.aggregate_optimality_gap(runs["seeds"][:1])  # that seed is the same rule
    assert gap == pytest.approx(1 - shares.clip(upper=1).mean())
    assert gap > 0.2
    assert runs[HOSTILE].std(axis=0).all()


def test_an_agent_below_a_floor_gets_no_score():
    task = TASKS[0]
    agents = {"peeks": {task.name: Peeks(task.env_id, task.env_kwargs)}}
    results = run_suite(ARMS, agents, episodes=EPISODES)
    row = results.table().query("agent == 'peeks'").iloc[0]
    assert np.isnan(row["score"])
    assert row["mean"] < row["floor"]
    assert "'peeks' has no score in default. Its mean regret is below a proved" in results.notes[1]


@pytest.mark.parametrize("failures", [1, 99])
def test_a_time_out_is_tried_again_or_is_an_error(failures):
    left = [failures]

    def policy(observations):
        left[0] -= 1
        if left[0] >= 0:
            raise TimeoutError("no reply")
        return np.zeros(len(observations), int)

    class Remote(RoundRobin):
        def act(self, observation):
            return policy(observation[None])[0]

    if failures > 1:
        with pytest.raises(AgentError, match="TimeoutError: no reply"):
            run_suite(ARMS, {"mine": {"short": Remote()}}, episodes=1)
    else:
        assert (
            "short"
            not in run_suite(ARMS, {"mine": {"short": Remote()}}, episodes=1).unplayed["mine"]
        )
