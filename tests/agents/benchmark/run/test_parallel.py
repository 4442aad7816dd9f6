"""Workers, a real Dask cluster on loopback, and runs that are killed or interrupted."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

from gp_bandit_agents import AgentError, compare, load_results
from support import (
    COMMAND,
    GAUSSIAN,
    GP,
    SUBSET,
    Faulty,
    RoundRobin,
    complaints,
    run_python,
)

pytestmark = pytest.mark.slow


def assert_identical(a, b):
    pd.testing.assert_frame_equal(a.episodes, b.episodes, check_exact=True)
    pd.testing.assert_frame_equal(a.curves, b.curves, check_exact=True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def count_blocks(folder):
    return len(list(folder.glob("blocks/*/*.npz")))


@pytest.mark.parametrize(
    ("env_id", "agents", "episodes"),
    [
        (GAUSSIAN, ["thompson", "ppo"], 4100),
        (SUBSET, ["okg", RoundRobin()], 120),
        (GP, ["ei", "thompson"], 300),
    ],
)
def test_two_workers_give_identical_results(env_id, agents, episodes):
    assert_identical(
        compare(env_id, agents, episodes=episodes),
        compare(env_id, agents, episodes=episodes, workers=2),
    )


def test_an_agent_defined_in_main_runs_in_workers():
    code = """
from gp_bandit_agents import compare
class Mine:
    def reset(self, problem, seed=None): self.arm = seed % 10
    def act(self, observation): return self.arm
    def update(self, action, value): pass
one, two = (compare("GaussianBandit-v0", [Mine()], episodes=120, workers=n).regret["Mine"] for n in (1, 2))
print((one == two).all())
"""
    assert run_python(code) == "True\n"


def test_failures_come_back_from_workers():
    with pytest.raises(AgentError, match="episode 57 at step 4"):
        compare(GAUSSIAN, [Faulty(lambda: -1)], episodes=200, workers=2)
    with pytest.raises(TypeError, match=r"cannot be sent to a worker.*workers=1"):
        compare(GAUSSIAN, [RoundRobin(threading.Lock())], episodes=200, workers=2)


@pytest.fixture
def cluster(tmp_path, request):
    """A scheduler with two workers, or with one for each set of variables in the parameter."""
    from distributed import Client

    dask, address_file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        str(address_file),
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *common], **quiet)]
    processes += [
        subprocess.Popen(
            [*dask, "worker", "--nthreads", "2", "--no-nanny", *common], env=variables, **quiet
        )
        for variables in getattr(request, "param", lambda _: [None, None])(tmp_path)
    ]
    try:
        wait_for(address_file.exists)
        with Client(scheduler_file=str(address_file)) as client:
            wait_for(lambda: len(client.nthreads()) == len(processes) - 1)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


class SeedsGlobally:
    """Two of these in threads of one process would draw each other's numbers."""

    def reset(self, problem, seed=None):
        np.random.seed(seed)  # noqa: NPY002

    def act(self, observation):
        return np.random.randint(10)  # noqa: NPY002

    def update(self, action, value):
        pass


def test_a_dask_cluster_gives_identical_results_though_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    # The workers cannot import this test's modules, so RoundRobin must travel by value.
    agents = ["thompson", RoundRobin(), SeedsGlobally()]
    expected = compare(GAUSSIAN, agents, episodes=600, batch_size=25)
    assert_identical(
        compare(GAUSSIAN, agents, episodes=600, batch_size=25, scheduler=address), expected
    )
    done_at_kill = []

    def kill_one():
        wait_for(lambda: count_blocks(tmp_path / "out") >= 10)
        workers[0].kill()
        done_at_kill.append(count_blocks(tmp_path / "out"))

    killer = threading.Thread(target=kill_one)
    killer.start()
    results = compare(
        GAUSSIAN, agents, episodes=600, batch_size=25, scheduler=address, out=tmp_path / "out"
    )
    killer.join()
    assert done_at_kill[0] < count_blocks(tmp_path / "out")
    here = compare(GAUSSIAN, agents, episodes=600, batch_size=25, out=tmp_path / "here")
    assert_identical(results, here)
    assert here.episodes.equals(expected.episodes)


def another_release(folder):
    (package := folder / "library/gp_bandit_agents").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "release.py").write_text("def release(): return '9.9'")
    return [os.environ | {"PYTHONPATH": str(package.parent)}]


@pytest.mark.parametrize("cluster", [another_release], indirect=True)
def test_a_worker_with_other_code_is_refused(cluster, tmp_path):
    with pytest.raises(ValueError, match="A worker has release"):
        compare(GAUSSIAN, ["ucb"], episodes=10, scheduler=cluster[0], out=tmp_path / "out")
    assert count_blocks(tmp_path / "out") == 0


@pytest.mark.parametrize("cluster", [lambda _: []], indirect=True)
def test_a_cluster_without_workers_says_so_and_gives_up(cluster):
    script = f"from gp_bandit_agents.cli import main; main('compare {GAUSSIAN} --scheduler {cluster[0]}'.split())"
    variables = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=variables, capture_output=True, text=True, timeout=90
    )
    assert "has no worker: waiting" in done.stderr
    assert "has had no worker for 3 s" in done.stderr


class Yielding(RoundRobin):
    def act(self, observation):
        time.sleep(0)  # lets another thread in
        return self.next


def test_one_agent_can_be_compared_in_two_threads():
    agent = Yielding()

    def regret(seed):
        return compare(GAUSSIAN, [agent], episodes=40, seed=seed).regret["Yielding"].tolist()

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(regret, [1, 2])) == [regret(1), regret(2)]


class Slow(RoundRobin):
    def __init__(self, marker):
        super().__init__()
        self.marker = marker

    def reset(self, problem, seed=None):
        super().reset(problem, seed)
        self.marker.touch()
        time.sleep(0.02 * (not self.marker.with_name("hurry").exists()))


def test_a_failure_in_one_threads_workers_leaves_the_other_run_going(tmp_path):
    with ThreadPoolExecutor(1) as threads:
        agents = [Slow(tmp_path / "begun")]
        sound = threads.submit(
            compare, GAUSSIAN, agents, episodes=2000, workers=2, env_kwargs={"horizon": 1}
        )
        wait_for((tmp_path / "begun").exists)
        with pytest.raises(AgentError):
            compare(GAUSSIAN, [Faulty(lambda: -1)], episodes=200, workers=2)
        (tmp_path / "hurry").touch()
        assert len(sound.result().episodes) == 2000


def start(folder, episodes, *flags):
    words = [
        "compare",
        GAUSSIAN,
        "--agent",
        "okg",
        "--agent",
        "thompson",
        "--episodes",
        str(episodes),
    ]
    return subprocess.Popen(
        [*COMMAND, *words, "--out", str(folder), *flags],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_kills_lose_nothing(tmp_path):
    rng, episodes = random.Random(0), 100_000
    for _ in range(4):
        before = count_blocks(tmp_path)
        with start(tmp_path, episodes) as process:
            if rng.random() < 0.7:
                wait_for(lambda before=before: count_blocks(tmp_path) > before)
                time.sleep(rng.uniform(0, 0.1))
            else:
                time.sleep(rng.uniform(0, 1.5))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    with start(tmp_path, episodes) as process:
        assert process.wait() == 0
    assert_identical(
        load_results(tmp_path), compare(GAUSSIAN, ["okg", "thompson"], episodes=episodes)
    )


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("workers", ["1", "2"])
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_traceback_and_no_process(tmp_path, workers, how):
    with start(tmp_path, 10_000_000, "--workers", workers) as process:
        try:
            wait_for(lambda: count_blocks(tmp_path) >= 2)
            children = psutil.Process(process.pid).children(recursive=True)
            assert (len(children) >= 2) == (workers == "2")
            if how == "ctrl-c":
                os.killpg(process.pid, signal.SIGINT)  # as a terminal does
                errors = process.communicate(timeout=60)[1]
                assert (process.returncode, len(complaints(errors))) == (130, 1), errors
        finally:
            process.kill()
        wait_for(lambda: not any(map(alive, children)))
