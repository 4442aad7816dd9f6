"""What several test files share."""

import contextlib
import math
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import gp_bandit_envs  # noqa: F401
from gp_bandit_agents import EVALUATION_SEED, agent_seed, make_agent

ROOT = Path(__file__).parent.parent
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
RELEASE = ROOT / "tests/samples/release-0.1.0"
GAUSSIAN, GP = "GaussianBandit-v0", "GPMaxBandit-v0"
SUBSET, BERNOULLI = "SubsetBandit-v0", "BernoulliBandit-v0"
LINEAR, CONTEXTUAL = "LinearBandit-v0", "ContextualBandit-v0"
COMMAND = [sys.executable, "-m", "gp_bandit_agents"]


def problem_of(env_id, **kwargs):
    return gym.make(env_id, **kwargs).unwrapped.problem


def started(name, problem, history=(), seed=0):
    agent = make_agent(name)
    agent.reset(problem, seed=seed, history=history)
    return agent


def fixed_means(n_arms):
    return [-5 + 10 * i / (n_arms + 1) for i in range(1, n_arms + 1)]


def assert_mean(values, expected, expected_error=0.0):
    """The one rule for sampling error: four standard errors of the difference."""
    error = math.hypot(np.std(values, ddof=1) / math.sqrt(len(values)), expected_error)
    assert abs(np.mean(values) - expected) <= 4 * error, (np.mean(values), expected, error)


def run_python(code, **kwargs):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **kwargs)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextlib.contextmanager
def peak_bytes():
    """Afterwards, the list holds the most that Python and numpy had allocated at once."""
    peak = []
    tracemalloc.start()
    try:
        yield peak
    finally:
        peak.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()


def library_copy(folder):
    """A copy of both packages to edit, and the variables that make Python import it."""
    for package in (ROOT / "gp_bandit_envs", ROOT / "agents/gp_bandit_agents"):
        shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("*.pyc"))
    return os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def edit_file(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def snapshot(folder):
    """Every visible file under a folder, with its bytes and modification time."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


class RoundRobin:
    """A user's own agent."""

    def __init__(self, stride=1):
        self.stride = stride

    def reset(self, problem, seed=None):
        self.n, self.next = problem.n_arms, seed % problem.n_arms

    def act(self, observation):
        return self.next

    def update(self, action, value):
        self.next = (action + self.stride) % self.n


class Faulty(RoundRobin):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def reset(self, problem, seed=None):
        super().reset(problem, seed)
        self.t, self.doomed = 0, seed == agent_seed(EVALUATION_SEED, 57)

    def act(self, observation):
        self.t += 1
        return self.fault() if self.doomed and self.t == 4 else self.next


def complaints(stderr):
    """Its lines, less the note about compiling, which depends on what earlier tests have run."""
    return [line for line in stderr.splitlines() if not line.startswith("note: Compiling")]


def yields():
    """A small table of measurements, with two repeats of each row."""
    import pandas as pd

    rows = [(s, t) for s in ("water", "oil", "brine") for t in (20, 40, 60, 80)] * 2
    values = np.random.default_rng(0).normal(50, 10, len(rows)).round(1)
    return pd.DataFrame(rows, columns=["solvent", "temp"]).assign(y=values)


class Peeks(RoundRobin):
    """It finds its episode from its seed, and plays the best arm."""

    def __init__(self, env_id, kwargs):
        self.game = env_id, kwargs

    def reset(self, problem, seed=None):
        episode = next(n for n in range(99) if agent_seed(EVALUATION_SEED, n) == seed)
        env = gym.make(self.game[0], **self.game[1])
        env.reset(seed=EVALUATION_SEED, options={"episode": episode})
        self.best, self.t = env.unwrapped.best_action, 0

    def act(self, observation):
        return self.best if self.t else 0

    def update(self, action, value):
        self.t += 1


def everywhere(results, folder):
    """The printed table and each export, as text on one line."""
    texts = [str(results)]
    for kind in ("csv", "md", "tex"):
        results.export(folder / f"out.{kind}")
        texts.append((folder / f"out.{kind}").read_text("utf-8"))
    texts[-1] = re.sub(r"} \\\\\n\\multicolumn{\d+}{l}{\\footnotesize", "", texts[-1])
    return [" ".join(text.split()) for text in [*texts, results.plot().get_supxlabel()]]
