"""The `gp-bandit` command, from the checkout and from installed copies."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from typer.main import get_command

from gp_bandit_agents import AGENT_NAMES, compare, load_results
from gp_bandit_agents.cli import main
from gp_bandit_agents.cli.app import app
from gp_bandit_envs import ENV_IDS
from support import COMMAND, GAUSSIAN, ROOT, RoundRobin, complaints, run_python

WITHOUT_TORCH = (
    "import sys; sys.modules.update(torch=None, stable_baselines3=None, sb3_contrib=None)\n"
)


@pytest.mark.slow
def test_the_default_run_needs_no_torch(tmp_path):
    printed = run_python(
        WITHOUT_TORCH
        + "from gp_bandit_agents.cli import main; main(['compare', '--episodes', '20'])",
        cwd=tmp_path,
    )
    tables = printed.split("\n\n")[:2]
    assert [table.split()[0] for table in tables] == ["GaussianBandit-v0:", "GPMaxBandit-v0"]
    assert all("\norkg " in table and "\nppo-general " in table for table in tables)
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_training_without_the_extra_gives_the_install_command(tmp_path):
    code = f"sys.stderr = sys.stdout\nfrom gp_bandit_agents.cli import main; main(['train', '{GAUSSIAN}', '--out', 'p'])"
    assert 'pip install ".[rl]"' in run_python(WITHOUT_TORCH + code, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_compare_passes_its_flags_on(tmp_path, capsys):
    flags = f"--agent orkg:delta=0.1 --agent okg --set means=[0,1] --set shuffle=false --episodes 7 --seed 2 --baseline okg --out {tmp_path}"
    assert main(["compare", GAUSSIAN, *flags.split()]) == 0
    expected = compare(
        GAUSSIAN,
        ["orkg:delta=0.1", "okg"],
        episodes=7,
        seed=2,
        env_kwargs={"means": [0, 1], "shuffle": False},
    )
    assert load_results(tmp_path).episodes.equals(expected.episodes)
    assert "minus okg" in capsys.readouterr().out


@pytest.mark.parametrize("spec", ["mine.py:RoundRobin:stride=3", "mine:RoundRobin:stride=3"])
@pytest.mark.slow
def test_a_users_class_from_a_file_or_module_runs_in_workers(tmp_path, spec):
    import inspect

    (tmp_path / "mine.py").write_text(inspect.getsource(RoundRobin))
    words = [
        "compare",
        GAUSSIAN,
        "--agent",
        spec,
        "--episodes",
        "120",
        "--workers",
        "2",
        "--out",
        "out",
    ]
    run_python(
        f"from gp_bandit_agents.cli import main; raise SystemExit(main({words}))", cwd=tmp_path
    )
    expected = compare(GAUSSIAN, {spec: RoundRobin(3)}, episodes=120)
    assert load_results(tmp_path / "out").episodes.equals(expected.episodes)


def test_list(capsys):
    assert main(["list"]) == 0
    printed = capsys.readouterr().out
    others = ("matern52", "bumps", "hartmann6", "gp-v2")
    assert all(f"  {name}" in printed for name in (*ENV_IDS, *AGENT_NAMES, *others))
    assert (
        "ucb: m + σε √(2 ln t / n)\n      parameters: none\n      of its belief: noise_sd, forget, window\n      plays: GaussianBandit-v0"
        in printed
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compar", "No such command"),
        ("compare --episodes many", "'--episodes'"),
        ("compare Gaussian-v0", "Did you mean 'GaussianBandit-v0'"),
        (f"compare {GAUSSIAN} --agent okgg", "Did you mean 'okg'"),
        (f"compare {GAUSSIAN} --set n_arms", "name=value"),
        (f"compare {GAUSSIAN} --set n_arms=ten", "n_arms='ten'"),
        (f"compare {GAUSSIAN} --agent none.py:Mine", "no file none.py"),
        (f"compare {GAUSSIAN} --agent support:RoundRobn", "Did you mean 'RoundRobin'"),
        (f"compare {GAUSSIAN} --agent ucb --label a --label b", "one each"),
        (f"compare {GAUSSIAN} --plot figure.doc", "png, svg, pdf"),
        (f"compare {GAUSSIAN} --plot {ROOT}/README.md/figure.png", "Cannot write"),
        (f"compare {GAUSSIAN} --agent \x1b[2J/x", r"\x1b[2J"),
        (f"compare {GAUSSIAN} --baseline nobody", "baseline='nobody'"),
        ("compare none.toml", "no file none.toml"),
        ("compare testbed --agent ucb", "do not apply"),
        ("report nowhere", "no such folder"),
        ("reproduce lee-powel --out x", "Did you mean 'lee-powell'"),
        (f"train {GAUSSIAN} --algo sac --out x", "continuous actions"),
        (f"train {GAUSSIAN}", "--out"),
        ("advise none.csv", "no file none.csv"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    printed, errors = capsys.readouterr()
    assert (printed, len(complaints(errors))) == ("", 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.thorough
def test_lee_and_powells_tables_are_reproduced(tmp_path):
    words = ["--episodes", "100", "--workers", "1"]
    assert main(["reproduce", "lee-powell", *words, "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "tables.csv")
    assert (table["z"].abs() <= 3).sum() >= 43
    thompson = table[(table["agent"] == "thompson") & (table["arms"] == 20)]
    assert (thompson["corrected_mean"] < 0.6 * thompson["mean"]).all()


@pytest.mark.slow
def test_lee_and_powells_files_are_written(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("gp_bandit_agents.reproduce.lee_powell.HORIZON", 25)
    words = ["--episodes", "3", "--workers", "1"]
    assert main(["reproduce", "lee-powell", *words, "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "tables.csv")
    assert (
        " ".join(table.columns)
        == "agent arms noise_sd published_mean published_sd mean sd z corrected_mean"
    )
    assert len(table) == 54
    assert set(table["agent"]) <= set(AGENT_NAMES)
    assert "of 54 cells" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "sensitivity.csv")) == 10


@pytest.mark.slow
def test_grunewalders_bounds_are_reproduced(tmp_path):
    assert (
        main(
            [
                "reproduce",
                "grunewalder",
                "--episodes",
                "40",
                "--workers",
                "1",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    rates = pd.read_csv(tmp_path / "rates.csv").set_index(["process", "agent"])
    assert rates["predicted_rate"][:, "grid"].tolist() == [1, 0.5, 0.5, 0.25]
    assert rates["fitted_rate"]["brownian", "grid"] == pytest.approx(0.5, abs=0.15)
    assert {path.name for path in tmp_path.glob("*.png")} == {"figure1.png", "regret.png"}


@pytest.mark.slow
def test_a_built_wheel_runs_outside_the_checkout(tmp_path):
    def pip(*words):
        subprocess.run(
            [sys.executable, "-m", "pip", "-q", *words, "--no-deps", "--no-index"], check=True
        )

    pip("wheel", "--no-build-isolation", "--wheel-dir", str(tmp_path), str(ROOT))
    pip("install", "--target", str(tmp_path / "site"), *map(str, tmp_path.glob("*.whl")))
    packages = {path.parent.name for path in (tmp_path / "site").glob("*/py.typed")}
    assert packages == {"gp_bandit_envs", "gp_bandit_agents"}
    code = """
import gp_bandit_agents
from gp_bandit_agents.cli import main
assert "site" in gp_bandit_agents.__file__.split("/")
for words in ["compare GaussianBandit-v0 --agent ppo --episodes 5 --out run", "report run", "labs labs", "list"]:
    assert main(words.split()) == 0
gp_bandit_agents.play_widget("GaussianBandit-v0")
"""
    assert "testbed" in run_python(
        code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    )
    assert len(list(tmp_path.glob("labs/*.ipynb"))) == 10


@pytest.mark.parametrize("name", get_command(app).commands)
def test_each_commands_help_has_an_example_that_it_understands(name, capsys):
    assert main([name, "--help"]) == 0
    examples = re.findall(rf"^ +gp-bandit {name}\b(.*)", capsys.readouterr().out, re.M)
    assert examples
    for words in examples:
        get_command(app).commands[name].make_context(name, words.split())


def test_help_loads_neither_the_compiler_nor_scipy():
    code = (
        "import sys; from gp_bandit_agents.cli import main; main(['compare', '--help']);"
        "print({'numba', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert run_python(code).endswith("set()\n")


@pytest.mark.slow
def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    words = [*COMMAND, "compare", GAUSSIAN, "--agent", "random", "--episodes", "2"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(words, env=variables, capture_output=True, text=True) for _ in range(2)
    )
    assert (first.stderr.count("note: Compiling"), second.stderr) == (1, "")
    assert first.stdout == second.stdout


@pytest.mark.slow
def test_it_runs_with_compilation_switched_off():
    words = [*COMMAND, "compare", GAUSSIAN, "--agent", "orkg", "--episodes", "2"]
    plain, compiled = (
        subprocess.check_output(words, env=os.environ | {"NUMBA_DISABLE_JIT": off}) for off in "10"
    )
    assert plain == compiled
