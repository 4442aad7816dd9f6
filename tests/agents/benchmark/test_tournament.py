"""A class's entries, some of them broken, each in a process of its own."""

import contextlib
import html
import os
import re
import shlex
import subprocess
import time

import numpy as np
import psutil
import pytest

from gp_bandit_agents import EVALUATION_SEED, RuleAgent, compare, load_results, report
from gp_bandit_agents.benchmark.report import repeat_command
from gp_bandit_agents.benchmark.tournament import isolation
from gp_bandit_agents.benchmark.tournament.running import secret_seed
from gp_bandit_agents.cli import main
from support import COMMAND, GAUSSIAN, ROOT, RoundRobin, complaints

RULE = (
    "from gp_bandit_agents import RuleAgent\nagent = RuleAgent(lambda b, r: b.mean + {} * b.sd)\n"
)
CLASS = """
import os, subprocess, sys, threading, time
class Mine:
    def reset(self, problem, seed=None): pass
    def update(self, action, value): pass
    def act(self, observation):
        {}
"""
# It starts a process of its own, and then holds the interpreter's lock for ever.
STUCK = CLASS.format(
    "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)']); sum(range(10**18))"
)
SMALL = "--set horizon=10 --episodes 20"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def submit(folder, entries):
    for name, text in entries.items():
        (path := folder / "entries" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def run(flags=""):
    return main(
        shlex.split(f"compare --agents-from entries {SMALL} --seed {EVALUATION_SEED} {flags}")
    )


def alive_in(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(folder) and process != psutil.Process():
                found.append(process)
    return found


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_sixty_entries_with_four_broken_ones(tmp_path):
    widths = {f"student{n:02}": n / 16 for n in range(56)}
    submit(tmp_path, {f"{name}.py": RULE.format(width) for name, width in widths.items()})
    broken = {
        "raises": (CLASS.format("1 / 0"), "ZeroDivisionError"),
        "illegal": (CLASS.format("return 99"), "action=99 is not allowed"),
        "hangs": (STUCK, "time limit of 5 s"),
        "syntax": ("def act(:\n", "SyntaxError"),
    }
    submit(tmp_path, {f"{name}.py": text for name, (text, _) in broken.items()})
    words = (
        f"compare --agents-from entries --keep-going --time-limit 5 --workers 2 {SMALL} --out cup"
    )
    done = subprocess.run([*COMMAND, *words.split()], capture_output=True, text=True)
    assert (done.returncode, complaints(done.stderr), alive_in(tmp_path)) == (0, [], [])
    assert len(re.findall(r"^student\d+ ", done.stdout, re.M)) == 56
    results = load_results("cup")
    assert results.failed.keys() == broken.keys()
    for name, (_, reason) in broken.items():
        assert reason in results.failed[name]
        assert f"'{name}' is not ranked" in done.stdout
    rules = {k: RuleAgent(lambda b, r, w=w: b.mean + w * b.sd) for k, w in widths.items()}
    plain = compare(
        GAUSSIAN, rules, episodes=20, env_kwargs={"horizon": 10}, seed=results.record["seed"]
    )
    assert results.episodes.equals(plain.episodes)
    best = plain.summary()["mean"].nsmallest(3).index
    legend = results.plot(top=3, baseline="student55").axes[0].get_legend()
    assert {text.get_text() for text in legend.get_texts()} == {*best, "student55"}


@pytest.mark.slow
def test_a_killed_run_keeps_what_finished_and_leaves_no_process(tmp_path):
    submit(tmp_path, {"a.py": RULE.format(1), "b.py": STUCK, "c.py": STUCK})
    words = "compare --agents-from entries --workers 2 --out cup"
    command = subprocess.Popen(
        [*COMMAND, *words.split()], env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    try:
        wait_until(lambda: len(alive_in(tmp_path)) == 5)
    finally:
        command.kill()
        command.wait()
    wait_until(lambda: not alive_in(tmp_path))
    assert (list((kept := load_results("cup")).regret), list(kept.failed)) == (["a"], ["b", "c"])


@pytest.mark.slow
def test_what_counts_as_an_entry_and_what_one_cannot_do_to_the_rest(tmp_path, capsys):
    good = {
        "class.py": CLASS.format("print('chatter'); return 0"),
        "instance.py": CLASS.format("return 1")
        + "from gp_bandit_agents import KG\nkg, mine = KG(), Mine()",
        "subclass.py": CLASS.format("return 99")
        + "class Better(Mine):\n def act(self, o): return 2",
        "folder/agent.py": "import _helper\nfrom wave import WIDTH\n" + RULE.format("WIDTH"),
        "thread.py": "import threading as t\nt.Thread(target=t.Event().wait).start()\n"
        + RULE.format(1),
        "a meddler.py": "import numpy\nnumpy.pi = 3\n" + RULE.format(1),
        "victim.py": "import numpy, colorsys\nassert numpy.pi > 3\n" + RULE.format(1),
        "ucb.py": "import argparse\nargparse.ArgumentParser().parse_args()\n" + RULE.format(2),
        "z\udce9.py": RULE.format(1),
    }
    bad = {
        "colorsys.py": ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        "asks.py": ("input()", "EOFError"),
        "exits.py": ("import os; os._exit(0)", "exit status 0"),
        "killed.py": ("import os; os.kill(os.getpid(), 9)", "Killed"),
        "imports.py": ("import no_such_module", "No module named"),
        "bare.py": ("def agent(belief, round): pass", "agent = RuleAgent(rule)"),
        "none.py": ("agent = None", "agent is None"),
        "empty.py": ("", "has no agent"),
        "two.py": (CLASS.format("pass") + "a, b = Mine(), Mine()", "several agents, a, b"),
        "shouts.py": ("raise ValueError('<b>\\x1b[2J' + ' a' * 9999)", r"<b>\x1b[2J"),
    }
    others = {"folder/wave.py": "WIDTH = 1", "_helper.py": "", "late.ipynb": "{}"}
    submit(tmp_path, good | {name: text for name, (text, _) in bad.items()} | others)
    shipped = ROOT / "agents/gp_bandit_agents/rl/weights/gaussian"
    (tmp_path / "entries/trained").symlink_to(shipped)
    assert run("--agent ucb --keep-going --baseline empty --out cup") == 0
    printed, errors = capsys.readouterr()
    results = load_results("cup")
    ranked = "ucb,a meddler,class,folder,instance,subclass,thread,trained,ucb.py,victim,z\\udce9"
    assert list(results.regret) == ranked.split(",")
    assert len(results.failed) == len(bad) + 1
    assert all(reason in results.failed[name[:-3]] for name, (_, reason) in bad.items())
    assert "chatter" not in printed
    assert len(printed) < 5000
    assert "It is no entry." in results.failed["late.ipynb"]
    assert "baseline 'empty' failed" in errors
    assert main(["report", "cup", "--top", "2"]) == 0
    page = (tmp_path / "cup/report.html").read_text("utf-8")
    assert html.escape("<b>") in page
    assert "<b>" not in page
    assert "only the best 2" in page


def test_a_later_run_loses_nothing_and_ranks_no_entry_by_old_results(tmp_path, capsys):
    submit(tmp_path, {"ann.py": RULE.format(1), "bob.py": RULE.format(2)})
    assert run("--agent okg --time-limit 60 --out cup") == 0
    first = load_results("cup")
    again = repeat_command(first).replace("SEED", str(first.record["seed"]))
    assert main([*shlex.split(again, comments=True)[1:], "--out", "cup"]) == 0
    assert load_results("cup").episodes.equals(first.episodes)
    assert not complaints(capsys.readouterr().err)
    submit(tmp_path, {"ann.py": "oops"})
    assert run("--out cup") == 2
    assert load_results("cup").episodes.equals(first.episodes)
    assert run("--keep-going --out cup") == 0
    assert list(load_results("cup").regret) == ["bob"]
    earlier = re.search(r"cup/earlier-\w+\.json", capsys.readouterr().err)[0]
    assert load_results(earlier).episodes.equals(first.episodes)
    assert main(["report", earlier]) == 0
    assert (
        main(f"compare {GAUSSIAN} --agent entries/bob.py --label bob {SMALL} --out cup".split())
        == 0
    )
    assert not complaints(capsys.readouterr().err)
    assert list(load_results("cup").failed) == ["ann"]
    submit(tmp_path, {"bob.py": "oops"})
    assert run("--keep-going --out cup") == 2
    assert list(load_results("cup").regret) == ["bob"]


def test_the_report_ranks_by_expected_regret_as_the_terminal_does(tmp_path, capsys):
    submit(tmp_path, {f"w{n}.py": RULE.format(n / 5) for n in range(8)})
    assert run("--expected-regret --out cup") == 0
    printed = capsys.readouterr().out
    assert main(printed.partition("figures: gp-bandit ")[2].split()) == 0
    page = (tmp_path / "cup/report.html").read_text("utf-8")
    assert re.findall(r'"row">(w\d)', page) == re.findall(r"^w\d", printed, re.M)
    assert "mean expected regret" in page
    assert " --expected-regret</pre>" in page


@pytest.mark.slow
def test_it_works_where_processes_are_spawned(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "_START_METHOD", "spawn")
    submit(tmp_path, {"ann.py": "from support import RoundRobin\nagent = RoundRobin(3)"})
    assert run("--out cup") == 0
    plain = compare(GAUSSIAN, [RoundRobin(3)], episodes=20, env_kwargs={"horizon": 10})
    assert np.array_equal(load_results("cup").regret["ann"], plain.regret["RoundRobin"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Entry 'bad': Loading entries/bad.py raised NameError"),
        ("--keep-going", "No entry finished. 'bad': Loading"),
        ("--keep-going --agent okgg", "Did you mean 'okg'"),
        ("--keep-going --agent ei", "ei cannot play"),
        ("--time-limit 0", "--time-limit=0.0 is not allowed"),
        ("--baseline bat", "Did you mean 'bad'"),
        ("--agents-from nowhere", "no folder nowhere"),
        (f"--agents-from {ROOT / 'docs'}", "holds no entry"),
        ("tour", "not for a study"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, capsys, flags, message):
    submit(tmp_path, {"bad.py": "oops"})
    assert run(flags) == 2
    (error,) = complaints(capsys.readouterr().err)
    assert message in error


def test_a_student_can_try_the_file_alone(tmp_path, capsys):
    submit(tmp_path, {"ann.py": RULE.format(1)})
    assert main(f"compare {GAUSSIAN} --agent entries/ann.py {SMALL}".split()) == 0
    assert "\nentries/ann.py " in capsys.readouterr().out


def test_a_version_1_tournament_opens_with_its_ranks_reasons_and_flags():
    stored = load_results(ROOT / "tests/samples/tournament-v1")
    wide = {"wide": RuleAgent(lambda b, r: b.mean + b.sd)}
    plain = compare(GAUSSIAN, wide, episodes=3, env_kwargs={"horizon": 5})
    assert np.allclose(stored.regret["wide"], plain.regret["wide"])
    assert list(stored.failed) == ["broken"]
    assert "NameError" in stored.failed["broken"]
    assert "--agents-from entries --time-limit 30.0 --keep-going" in repeat_command(stored)


@pytest.mark.slow
def test_the_seed_is_secret_and_kept_and_all_that_was_handed_in_is_listed(tmp_path):
    entries = {"HANS.PY": RULE.format(1), "gina/solution.py": RULE.format(1), "fred.ipynb": "{}"}
    submit(tmp_path, entries | {"bob.py": CLASS.format("1 / 0")})
    assert main(shlex.split(f"compare --agents-from entries {SMALL} --keep-going --out cup")) == 0
    first = load_results("cup")
    page = report("cup").read_text("utf-8")
    seed = first.record["seed"]
    assert seed not in (EVALUATION_SEED, secret_seed(None))
    assert str(seed) not in page + str(first)
    assert (set(first.regret), set(first.failed)) == ({"HANS", "gina"}, {"bob", "fred.ipynb"})
    assert page.count("<td>1=</td>") == 2
    submit(tmp_path, {"newcomer.py": RULE.format(2)})
    assert main(shlex.split(f"compare --agents-from entries {SMALL} --keep-going --out cup")) == 0
    assert load_results("cup").record["seed"] == seed
    assert "newcomer" in (tmp_path / "cup/report.html").read_text("utf-8")


def test_a_seed_that_was_given_is_not_kept_as_the_secret(tmp_path):
    submit(tmp_path, {"ann.py": RULE.format(1)})
    for flags in ("--seed 70913", ""):
        assert main(shlex.split(f"compare --agents-from entries {SMALL} --out cup {flags}")) == 0
    assert load_results("cup").record["seed"] != 70913
