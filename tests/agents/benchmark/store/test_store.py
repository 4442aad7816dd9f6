"""The results folder: resuming, fingerprints, damage and refusals."""

import errno
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp_bandit_agents import (
    AgentError,
    PolicyAgent,
    compare,
    load_results,
    load_study,
    report,
)
from gp_bandit_agents.benchmark.run.planning import cover
from gp_bandit_agents.benchmark.store.folder import MANIFEST, locked
from support import GAUSSIAN, GP, ROOT, Faulty, RoundRobin, run_python, snapshot


def run(out, agents=("ucb",), episodes=25, **kwargs):
    return compare(GAUSSIAN, agents, episodes=episodes, out=out, batch_size=10, **kwargs)


def blocks(folder):
    return snapshot(folder / "blocks")


def assert_same(a, b):
    pd.testing.assert_frame_equal(a.episodes, b.episodes, check_exact=True)
    pd.testing.assert_frame_equal(a.curves, b.curves)


def test_what_is_stored_is_what_was_returned(tmp_path):
    results = run(tmp_path, {"a/b": "orkg:delta=0.05", "é": RoundRobin()}, env_kwargs={"n_arms": 3})
    loaded = load_results(tmp_path)
    assert_same(results, loaded)
    assert loaded.record["env_arguments"]["n_arms"] == 3
    assert loaded.record["agents"][0]["parameters"]["delta"] == 0.05
    assert loaded.record["libraries"]["numpy"] == np.__version__


def test_only_what_is_missing_is_computed(tmp_path):
    run(tmp_path)
    before = blocks(tmp_path)
    run(tmp_path, env_kwargs={"n_arms": 10, "noise_sd": 1})  # the defaults, spelt out
    assert blocks(tmp_path) == before
    more = run(tmp_path, ["ucb", "okg"], 40)
    added = sorted(path.stem for path in blocks(tmp_path).keys() - before.keys())
    assert before.items() <= blocks(tmp_path).items()
    assert [tuple(map(int, name.split("-"))) for name in added] == [
        (0, 10),
        (10, 20),
        (20, 30),
        (25, 30),
        (30, 40),
        (30, 40),
    ]
    assert_same(more, run(None, ["ucb", "okg"], 40))
    assert_same(run(tmp_path, ["ucb"], 13), run(None, ["ucb"], 13))
    assert_same(load_results(tmp_path), more)  # a smaller run forgets nothing


def test_later_blocks_hold_several_batches_and_resume_exactly(tmp_path):
    def long_run(out):
        kwargs = {"horizon": 3}
        return compare(GAUSSIAN, ["okg"], episodes=123, env_kwargs=kwargs, out=out, batch_size=2)

    whole = long_run(tmp_path)
    paths = sorted(blocks(tmp_path))
    assert [int(path.stem[-3:]) for path in paths[-4:]] == [100, 110, 120, 123]
    paths[-3].unlink()
    pd.testing.assert_frame_equal(long_run(tmp_path).curves, whole.curves, check_exact=True)
    assert_same(whole, compare(GAUSSIAN, ["okg"], episodes=123, env_kwargs={"horizon": 3}))


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20))),
    st.integers(1, 160),
    st.integers(1, 20),
)
def test_a_cover_tiles_the_episodes_and_is_found_again(pairs, episodes, size):
    stored = [range(start, start + length) for start, length in pairs]
    spans = cover(stored, episodes, size)
    assert [i for span in spans for i in span] == list(range(episodes))
    assert set(cover(stored + spans, episodes, episodes)) <= set(stored + spans)


SCRIPT = """
import numpy as np
from gp_bandit_agents import compare
ARM = {arm}
def helper():
    return ARM + {offset}
class Mine:
    tags = {{"a", "b", "c"}}
    def __init__(self):
        self.rng, self.weights = np.random.default_rng(), np.array([{weight}])
    def reset(self, problem, seed=None):
        self.rng = np.random.default_rng(seed)
    def act(self, observation):
        return helper() + int(self.weights[0])
    def update(self, action, value):
        pass
kwargs = dict(means=[3, 2, 1, 0], shuffle=False, horizon=1)
print(compare("GaussianBandit-v0", {{"mine": Mine()}}, episodes=2, env_kwargs=kwargs, out={out!r}).regret["mine"][0])
"""


@pytest.mark.slow
def test_changed_source_or_weights_are_recognised_and_unchanged_ones_resume(tmp_path):
    def regret(arm=0, offset=0, weight=0):
        return float(
            run_python(SCRIPT.format(arm=arm, offset=offset, weight=weight, out=str(tmp_path)))
        )

    assert regret() == 0
    before = blocks(tmp_path)
    assert regret() == 0
    assert blocks(tmp_path) == before
    assert [regret(arm=1), regret(offset=2), regret(weight=3)] == [1, 2, 3]
    assert load_results(tmp_path).regret["mine"].tolist() == [3, 3]


def test_a_changed_objective_is_recognised(tmp_path):
    def best(slope, agents):
        kwargs = {"function": lambda x: slope * x[:, 0], "horizon": 1}
        return compare(GP, agents, episodes=1, env_kwargs=kwargs, out=tmp_path).episodes[
            "total_reward"
        ][0]

    assert best(2, ["grid", "random"]) == 1
    with pytest.warns(UserWarning, match="environment's code has changed"):
        assert best(4, ["grid"]) == 2
    assert list(load_results(tmp_path).regret) == ["grid"]


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "seed="), ({"env_kwargs": {"n_arms": 5}}, "n_arms=10 and not 5")],
)
def test_a_different_study_is_refused_and_left_as_it_was(tmp_path, change, named):
    run(tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match=f"different study, with {named}"):
        run(tmp_path, **change)
    assert snapshot(tmp_path) == before


def test_a_foreign_or_busy_folder_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(ValueError, match=r"something else \(thesis.tex\)"):
        run(tmp_path)
    assert os.listdir(tmp_path) == ["thesis.tex"]
    with locked(tmp_path / "busy"), pytest.raises(ValueError, match="Another run"):
        run(tmp_path / "busy")
    assert not snapshot(tmp_path / "busy")


def flip_a_bit(data):
    return data[:200] + bytes([data[200] ^ 1]) + data[201:]


@pytest.mark.parametrize("damage", [flip_a_bit, lambda data: data[:-30], lambda data: b"", None])
def test_a_damaged_block_is_named_and_recomputed(tmp_path, damage):
    whole = run(tmp_path)
    first, second, _ = sorted(blocks(tmp_path))
    second.write_bytes(damage(second.read_bytes()) if damage else first.read_bytes())
    with pytest.raises(ValueError, match=f"{second.name} is damaged"):
        load_results(tmp_path)
    with pytest.warns(UserWarning, match="computed again"):
        run(tmp_path)
    assert_same(load_results(tmp_path), whole)


def test_a_full_disk_is_reported_and_loses_nothing_finished(tmp_path, monkeypatch):
    writes = iter(range(3))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match=r"No space left.*finished is kept"):
            run(tmp_path)
    assert [path.suffix for path in blocks(tmp_path)] == [".npz"] * 2
    with pytest.warns(UserWarning, match="'ucb' has 20 of 25"):
        assert len(load_results(tmp_path).regret["ucb"]) == 20
    assert_same(run(tmp_path), run(None))


def test_a_failing_agent_keeps_finished_work(tmp_path):
    with pytest.raises(AgentError):
        run(tmp_path, {"ucb": "ucb", "mine": Faulty(lambda: -1)}, 100)
    with pytest.warns(UserWarning, match="unfinished"):
        assert load_results(tmp_path).summary()["episodes"].tolist() == [60, 57]
    with pytest.warns(UserWarning, match="unfinished"):
        assert "unfinished: &#39;ucb&#39; has 60 of 100" in report(tmp_path).read_text("utf-8")
    run(tmp_path, episodes=100)  # the failing agent is given up
    assert "unfinished" not in repr(load_results(tmp_path))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"version": 3}, "version 3.*upgrade"),
        ({"format": "x"}, "not a gp-bandit results"),
        ({"agents": [1]}, "damaged: agents"),
        *(
            ({name: None}, f"damaged: {name}")
            for name in [
                "env_id",
                "env_kwargs",
                "env_arguments",
                "seed",
                "checkpoints",
                "tracks_regret",
                "optimum_is_estimate",
                "agents",
                "libraries",
            ]
        ),
    ],
)
def test_a_manifest_from_elsewhere(tmp_path, edit, message):
    run(tmp_path)
    manifest = tmp_path / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | edit))
    with pytest.raises(ValueError, match=message):
        load_results(tmp_path)


def test_version_1_folders_open_and_their_episodes_are_still_the_same(tmp_path):
    """The sample holds every environment and sampler, so it also guards the dynamics of each seed."""
    shutil.copytree(ROOT / "tests/samples/study-v1", tmp_path / "study")
    study = load_study(tmp_path / "study")
    assert len(study) == 12
    for stored in study.values():
        record = stored.record
        again = compare(
            record["env_id"],
            ["random"],
            episodes=3,
            seed=record["seed"],
            env_kwargs=record["env_kwargs"],
        )
        pd.testing.assert_frame_equal(
            stored.episodes, again.episodes[stored.episodes.columns], rtol=1e-6
        )


def test_a_networks_plain_attributes_count(tmp_path):
    import torch

    class Net(torch.nn.Module):
        def __init__(self, arm):
            super().__init__()
            self.arm = arm

        def forward(self, observations):
            return np.full(len(observations), self.arm)

    kwargs = {"means": [1, 0], "shuffle": False, "horizon": 1}
    run(tmp_path, {"net": PolicyAgent(Net(0))}, env_kwargs=kwargs)
    with pytest.warns(UserWarning, match="'net' has changed"):
        assert run(tmp_path, {"net": PolicyAgent(Net(1))}, env_kwargs=kwargs).regret["net"][0] == 1


HELPED = """
import time
from numpy.random import randint
import pkg.rules
t = time.time()
class Mine:
    def reset(self, problem, seed=None): self.t = randint(1)
    def update(self, action, value): pass
    def act(self, observation):
        from helper import pick
        return pkg.rules.pick() + pick()
"""


@pytest.mark.slow
def test_helper_modules_count_and_stay_with_their_own_agent(tmp_path):
    def write(version, in_package, in_helper):
        (tmp_path / version / "pkg").mkdir(parents=True, exist_ok=True)
        (tmp_path / version / "pkg/__init__.py").touch()
        (tmp_path / version / "agent.py").write_text(HELPED)
        (tmp_path / version / "pkg/rules.py").write_text(f"def pick(): return {in_package}")
        (tmp_path / version / "helper.py").write_text(f"def pick(): return {in_helper}")

    def regrets(*versions):
        code = f"""
import sys; sys.dont_write_bytecode = True
from gp_bandit_agents import compare
kwargs = dict(means=[3, 2, 1, 0], shuffle=False, horizon=1)
agents = [version + "/agent.py:Mine" for version in {versions}]
print(compare("{GAUSSIAN}", agents, episodes=1, env_kwargs=kwargs, out="out").episodes["regret"].tolist())
"""
        return json.loads(run_python(code, cwd=tmp_path))

    write("a", 0, 0)
    regrets("a")
    before = blocks(tmp_path / "out")
    assert regrets("a") == [0]
    assert blocks(tmp_path / "out") == before
    write("a", 1, 0)
    assert regrets("a") == [1]
    write("a", 1, 1)
    write("b", 2, 1)
    assert regrets("a", "b") == [2, 3]


def test_retrained_shipped_weights_are_recognised(tmp_path, monkeypatch):
    from gp_bandit_agents.rl import saved

    before, policy = run(tmp_path, ["ppo"]), saved._shipped("gaussian")
    other = saved.Policy(policy.settings, saved._shipped("bernoulli").weights)
    monkeypatch.setattr(saved, "_shipped", lambda family: other)
    with pytest.warns(UserWarning, match="'ppo' has changed"):
        assert not run(tmp_path, ["ppo"]).episodes.equals(before.episodes)


def test_a_folder_that_recorded_the_gps_usual_scale_resumes(tmp_path):
    compare("GPMaxBandit-v0", ["ei"], episodes=2, out=tmp_path)
    record = json.loads((path := tmp_path / MANIFEST).read_text("utf-8"))
    record["env_arguments"] |= {"mean": 0.0, "variance": 1.0}
    path.write_text(json.dumps(record), "utf-8")
    assert len(compare("GPMaxBandit-v0", ["ei"], episodes=4, out=tmp_path).regret["ei"]) == 4
