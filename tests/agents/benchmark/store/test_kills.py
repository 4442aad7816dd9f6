"""Races, kills and Ctrl-C leave whole files, and the last finished result."""

import itertools
import multiprocessing
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gp_bandit_agents import (
    compare,
    load_policy,
    load_results,
    load_rollouts,
    load_suite,
    rollouts,
    run_suite,
)
from gp_bandit_agents.benchmark.suites import index, results, standings, tasks
from gp_bandit_agents.cli import main
from gp_bandit_agents.common import files
from gp_bandit_agents.rl.folder import Policy
from support import GAUSSIAN, ROOT

pytestmark = pytest.mark.filterwarnings("ignore")


def states_during(act, folder, monkeypatch):
    """Copies of the folder as a kill would leave it, before and after each file is put in place."""
    copies, replace, parent = [], os.replace, os.getpid()

    def copy():
        if os.getpid() == parent:
            copies.append(shutil.copytree(folder, folder.with_name(f"killed-{len(copies)}")))

    def watched(source, target):
        copy()
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", watched)
        act()
    copy()
    return copies


def test_racing_saves_leave_one_whole_file(tmp_path):
    sets = [rollouts(GAUSSIAN, "random", episodes=count) for count in (30, 50)]
    start, path = threading.Barrier(2), tmp_path / "data.npz"
    with ThreadPoolExecutor(2) as pool:
        for _ in range(40):
            list(pool.map(lambda data: (start.wait(), data.save(path)), sets))
            found = load_rollouts(path)
            assert any(np.array_equal(found.values, data.values) for data in sets)
    assert os.listdir(tmp_path) == ["data.npz"]


def test_ctrl_c_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.writing(path):
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_text()) == (["a.csv"], "old")


def test_a_kill_at_any_point_of_a_checkpoint_leaves_a_policy(tmp_path, monkeypatch):
    old = load_policy(ROOT / "tests/samples/policies-v1/shared").policy
    new = Policy(old.settings | {"steps": 7}, {name: x + 1 for name, x in old.weights.items()})
    old.save(folder := tmp_path / "policy")
    steps = []
    for state in states_during(lambda: new.save(folder), folder, monkeypatch):
        found = load_policy(state).policy
        expected = new if found.settings["steps"] == 7 else old
        assert all(np.array_equal(x, expected.weights[name]) for name, x in found.weights.items())
        steps.append(expected is new)
    assert [is_new for is_new, _ in itertools.groupby(steps)] == [False, True]


@pytest.fixture
def two_tasks(monkeypatch):
    few = [task for task in tasks.suite_tasks("arms-v1") if "short" in task.name]
    for module in (index, results, standings, tasks):
        monkeypatch.setattr(module, "tasks_of", lambda name: few)


@pytest.mark.parametrize("again", ["thompson", "greedy"])
def test_a_kill_at_any_point_of_a_suite_leaves_the_old_score_or_the_new(
    tmp_path, monkeypatch, two_tasks, again
):
    def run(agent):
        return run_suite("arms-v1", {"mine": agent}, episodes=9, out=tmp_path / "suite")

    old = run("thompson").scores()["score"]["mine"]
    states = states_during(lambda: run(again), tmp_path / "suite", monkeypatch)
    *during, last = (load_suite(state).scores()["score"]["mine"] for state in states)
    assert set(during) == {old}
    assert last == run_suite("arms-v1", [again], episodes=9).scores()["score"][again]
    assert "A later run of 'mine' is unfinished" in load_suite(states[2]).notes[-1]


def test_a_damaged_index_names_its_cure(tmp_path, two_tasks):
    first = run_suite("arms-v1", ["greedy"], episodes=3, out=tmp_path).scores()
    (tmp_path / "suite.json").write_text('{"format": "gp-')
    with pytest.raises(ValueError, match=r"is damaged.*Run the suite into this folder again"):
        load_suite(tmp_path)
    run_suite("arms-v1", ["greedy"], episodes=3, out=tmp_path)
    assert load_suite(tmp_path).scores().equals(first)


def test_a_tournaments_ranking_outlasts_a_kill_and_a_rerun_that_fails(tmp_path, monkeypatch):
    (entry := tmp_path / "entries/ada.py").parent.mkdir()
    rule = "from gp_bandit_agents import RuleAgent\nagent = RuleAgent(lambda b, r: {}b.mean)"
    words = f"compare --agents-from {entry.parent} --agent okg --keep-going --episodes 4 --out {tmp_path}/cup"

    def regrets(folder=tmp_path / "cup"):
        return tuple(load_results(folder).regret["ada"])

    entry.write_text(rule.format(""))
    assert main(words.split()) == 0
    old = regrets()
    entry.write_text("1 / 0")
    assert (main(words.split()), regrets()) == (2, old)
    entry.write_text(rule.format("-"))
    *during, last = map(
        regrets, states_during(lambda: main(words.split()), tmp_path / "cup", monkeypatch)
    )
    assert set(during) == {old} != {last}


def mean_regret(workers):
    return compare(GAUSSIAN, ["ucb", "okg"], episodes=4, workers=workers).regret["okg"].mean()


@pytest.mark.slow
def test_a_daemon_process_plays_without_workers():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(mean_regret, [2]) == mean_regret(1)
