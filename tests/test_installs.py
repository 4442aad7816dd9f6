"""A short run of every part, on awkward machines. It is also what the lowest versions must pass."""

import os
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pytest

from gp_bandit_agents import advise, compare, load_policy, load_results, play, train
from gp_bandit_agents.cli import main
from support import COMMAND, GAUSSIAN, GP, RoundRobin, library_copy, run_python

pytestmark = pytest.mark.slow

DRAW = "import gp_bandit_envs as g; e = g.BernoulliBanditEnv(); e.reset(seed=1); print(e.optimum)"


def test_compare_stores_resumes_and_reports(tmp_path):
    for episodes in (60, 120):
        agents = ["orkg", "ppo", RoundRobin()]
        results = compare(GAUSSIAN, agents, episodes=episodes, out=tmp_path, workers=2)
    assert load_results(tmp_path).episodes.equals(results.episodes)
    assert main(["report", str(tmp_path), "--export"]) == 0
    assert play(GP, "ei").regret < play(GP, "greedy").regret + 1e-6


def test_a_trained_policy_loads(tmp_path):
    kwargs = {"horizon": 5}
    trained = train(GAUSSIAN, "ppo-mlp", steps=1, env_kwargs=kwargs, out=tmp_path, eval_episodes=0)
    results = compare(
        GAUSSIAN, {"a": trained, "b": load_policy(tmp_path)}, episodes=5, env_kwargs=kwargs
    )
    assert np.array_equal(*results.regret.values())


def test_a_model_is_examined():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack

    model = PPO("MlpPolicy", VecFrameStack(make_vec_env(GAUSSIAN, 2), 2), seed=0)
    assert (
        compare(GAUSSIAN, [model], episodes=2).record["agents"][0]["parameters"]["frame_stack"] == 2
    )


def test_a_cluster_runs():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        host="127.0.0.1",
        processes=False,
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        results = compare(GAUSSIAN, ["ucb"], episodes=5, scheduler=cluster.scheduler_address)
    assert results.episodes.equals(compare(GAUSSIAN, ["ucb"], episodes=5).episodes)


def test_advise_reads_text_and_workbooks(tmp_path):
    (tmp_path / "a.csv").write_text("Trial\nalternative;value\nré;1,5\n\nb;2\nb;4\n", "utf-16")
    book = openpyxl.Workbook()
    for row in [("alternative", "value"), ("ré", "1,5"), ("b", 2), ("b", 4)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        assert advise(tmp_path / name).alternatives["mean"].tolist() == [1.5, 3]


def test_a_mistake_on_the_command_line_is_one_line(capsys):
    assert main(["compare", "--episodes", "many"]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_a_pipe_in_another_encoding_gets_utf_8():
    done = subprocess.run(
        [*COMMAND, "list"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "greedy: μ" in done.stdout.decode("utf-8")


def test_nowhere_to_write_a_cache():
    # Permissions do not bind root, so every attempt to make a folder or a file is made to fail.
    refuse = (
        "import os, tempfile\n"
        "def refuse(*_, **__): raise PermissionError(13, 'Read-only file system')\n"
        "os.makedirs = tempfile.TemporaryFile = refuse\n"
    )
    assert run_python(refuse + DRAW) == run_python(DRAW)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_again(tmp_path, suffix):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    expected, paths = run_python(DRAW, env=variables), list(tmp_path.rglob(f"*.{suffix}"))
    for path in paths:
        path.write_bytes(b"")
    assert run_python(DRAW, env=variables) == expected
    assert paths
    assert all(path.stat().st_size for path in paths)


@pytest.mark.skipif(sys.platform == "win32", reason="needs setrlimit")
def test_a_full_cache_disk(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))\n"
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    assert run_python(full + DRAW, env=variables) == run_python(DRAW)


@pytest.mark.slow
def test_the_library_imports_from_a_zip(tmp_path):
    library_copy(tmp_path / "copy")
    archive = shutil.make_archive(str(tmp_path / "library"), "zip", tmp_path / "copy")
    code = "import gp_bandit_agents as a; print(a.compare.__code__.co_filename, len(a.suite_tasks('gp-v2')))"
    printed = run_python(code, env=os.environ | {"PYTHONPATH": archive}, cwd=tmp_path)
    assert printed.startswith(archive)
