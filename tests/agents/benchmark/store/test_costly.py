"""An agent that plays one episode at a time is never asked for what is stored."""

import contextlib
import io
import json
import random
import runpy
import shutil
import subprocess

import numpy as np
import pytest

from gp_bandit_agents import (
    AgentError,
    TextAgent,
    compare,
    load_results,
    load_suite,
    run_suite,
    suite_tasks,
)
from support import BERNOULLI, COMMAND, GAUSSIAN, ROOT, RoundRobin

pytestmark = pytest.mark.filterwarnings("error:Agent .* has changed")


class Model:
    """It samples without a seed, and can be made to stop at one call."""

    def __init__(self, arms=2):
        self.arms, self.calls, self.stops = arms, 0, {}

    def reply(self, messages):
        self.calls += 1
        if error := self.stops.pop(self.calls, None):
            raise error
        return str(random.randrange(self.arms))


class Plain(RoundRobin):
    def __init__(self, model):
        self.model = model

    def reset(self, problem, seed=None):
        pass

    def act(self, observation):
        return int(self.model.reply([]))

    def update(self, action, value):
        pass


KINDS = {
    "method": lambda model: TextAgent(model.reply),
    "lambda": lambda model: TextAgent(lambda messages: model.reply(messages)),
    "plain": Plain,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_suite", [False, True])
def test_a_run_that_is_stopped_at_call_930_resumes_and_then_repeats_for_nothing(
    tmp_path, kind, is_suite
):
    def calls():
        before, agents = model.calls, {"a": KINDS[kind](model)}
        if is_suite:
            run_suite("text-v1", agents, tasks=["hard", "easy"], episodes=5, out=tmp_path)
        else:
            compare(BERNOULLI, agents, episodes=10, out=tmp_path)
        return model.calls - before

    model = Model()
    model.stops[930] = KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        calls()
    assert [calls(), calls()] == [100, 0]
    model.arms = 3
    with pytest.warns(UserWarning, match="'a' has changed"):
        assert calls() == 1000


SCRIPT = """
import os, random
from gp_bandit_agents import TextAgent

def reply(messages):
    with open("calls", "a") as file:
        file.write(".")
    if os.path.getsize("calls") == 930:
        os.kill(os.getpid(), 9)
    return str(random.randrange(10))

agent = TextAgent(reply)
"""


@pytest.mark.slow
def test_a_killed_command_resumes_and_says_how_many_calls_are_left(tmp_path):
    (tmp_path / "model.py").write_text(SCRIPT)
    words = [
        *COMMAND,
        "compare",
        BERNOULLI,
        *["--agent", "model.py", "--episodes", "10", "--out", "run"],
    ]
    for total, said in [(930, "1,000 calls"), (1030, "100 calls"), (1030, "no call")]:
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert f"'model.py' will make {said}" in done.stderr
        assert (tmp_path / "calls").stat().st_size == total
    assert done.returncode == 0


def test_the_announced_number_is_that_of_the_calls(tmp_path, caplog):
    model, game = Model(), {"vary": {"horizon": [3, 8]}, "n_initial": 2}
    for episodes in (5, 9):
        before = model.calls
        compare(
            GAUSSIAN,
            [TextAgent(model.reply)],
            episodes=episodes,
            env_kwargs=game,
            out=tmp_path / "a",
        )
        assert f"will make {model.calls - before} calls" in caplog.messages[-1]
    for episodes in (1, 2):
        before = model.calls
        caplog.clear()
        run_suite(
            "text-v1",
            [TextAgent(model.reply)],
            tasks=["features", "contexts"],
            episodes=episodes,
            out=tmp_path / "b",
        )
        assert caplog.messages == ["'TextAgent' will make 65 calls, besides any retries."]
        assert model.calls - before == 65


def test_fewer_episodes_another_measure_or_more_threads_cost_no_call(tmp_path):
    def run(episodes, agent, **more):
        game = {"horizon": 5}
        return compare(
            BERNOULLI, {"a": agent}, episodes=episodes, env_kwargs=game, out=tmp_path, **more
        )

    first = run(7, TextAgent((model := Model()).reply))
    again = run(3, TextAgent(model.reply, concurrency=4, retries=9), expected_regret=True)
    assert model.calls == 35
    assert (again.actions["a"] == first.actions["a"][:3]).all()
    assert (again.by_seed("expected_regret")["a"] > 0).all()
    assert load_results(tmp_path).transcripts.equals(first.transcripts)
    with pytest.warns(UserWarning, match="has changed"):
        run(3, TextAgent(model.reply, history="raw"))


def test_the_model_of_an_installed_client_counts_and_its_key_does_not(tmp_path):
    class Client:
        __module__ = "pytest"

        def __init__(self, model, api_key):
            self.model, self.api_key = model, api_key

    def run(client):
        agent = TextAgent(lambda messages: client.model)
        return compare(BERNOULLI, {"a": agent}, episodes=1, out=tmp_path).actions["a"][0, 0]

    assert run(Client("1", "old")) == run(Client("1", "new")) == 1
    with pytest.warns(UserWarning, match="has changed"):
        assert run(Client("2", "new")) == 2


REPLIES = {
    "a request that it fills": "body = {'model': V}\ndef reply(m):\n    body['messages'] = m\n    return api(body)",
    "a chat that it extends": "chat = [V]\ndef reply(m):\n    chat.append(m)\n    return api(chat)",
    "a cache that it updates": "cache = {}\ndef reply(m):\n    cache.update({str(m): V})\n    return api(m)",
    "a count in an object": "import types\nused = types.SimpleNamespace(n=0)\ndef reply(m):\n    used.n += 1\n    return api(V)",
    "a model that it loads": "model = None\ndef reply(m):\n    global model\n    model = model or [V]\n    return api(model)",
    "a pattern": "import re\nrule = re.compile(V)\ndef reply(m): return api(rule)",
    "a new key": "import secrets\nAPI_KEY = secrets.token_hex()\ndef reply(m): return api(V, API_KEY)",
}  # fmt: skip


@pytest.mark.parametrize("name", REPLIES)
def test_a_setting_counts_and_what_playing_leaves_behind_does_not(tmp_path, name, recwarn):
    (path := tmp_path / "model.py").write_text(
        f"def api(*given):\n    print(end='.')\n    return '1'\n{REPLIES[name]}"
    )

    def calls(agent):
        with contextlib.redirect_stdout(said := io.StringIO()):
            compare(BERNOULLI, [agent], episodes=1, env_kwargs={"horizon": 3}, out=tmp_path / "out")
        return len(said.getvalue())

    first, again, edited = (TextAgent(runpy.run_path(path, {"V": x})["reply"]) for x in "aab")
    assert [calls(first), calls(first), calls(again), calls(edited)] == [3, 0, 0, 3]


def test_a_stated_version_alone_says_whether_an_agent_is_the_same(tmp_path):
    def calls(model, version):
        compare(BERNOULLI, {"a": TextAgent(model.reply, version=version)}, episodes=1, out=tmp_path)
        return model.calls

    assert [calls(Model(2), "one"), calls(Model(3), "one")] == [100, 0]
    with pytest.warns(UserWarning, match="has changed"):
        assert calls(Model(3), "two") == 100


@pytest.mark.parametrize("damage", ["cut", "actions"])
def test_a_cut_line_costs_its_episode_and_actions_that_pay_otherwise_are_not_trusted(
    tmp_path, damage, recwarn
):
    def run():
        compare(GAUSSIAN, {"a": Plain(model)}, episodes=3, env_kwargs={"horizon": 4}, out=tmp_path)

    model = Model()
    run()
    (path,) = tmp_path.glob("blocks/*/episodes.jsonl")
    *lines, last = path.read_text().splitlines()
    last = last[:50] if damage == "cut" else json.dumps(json.loads(last) | {"actions": [5] * 4})
    path.write_text("\n".join([*lines, last]))
    run()
    run()
    assert model.calls == (16 if damage == "cut" else 24)


def test_episodes_under_way_are_finished_and_kept_when_another_fails(tmp_path):
    def run():
        agent = TextAgent(model.reply, retries=0, concurrency=4)
        compare(BERNOULLI, {"a": agent}, episodes=4, env_kwargs={"horizon": 1}, out=tmp_path)

    model = Model()
    model.stops = dict.fromkeys([4, 5, 6], ConnectionError)
    with pytest.raises(AgentError, match="ConnectionError"):
        run()
    run()
    assert model.calls == 7
    assert not load_results(tmp_path).episodes["unanswered"].any()


def test_a_stored_folder_of_version_2_opens():
    results = load_results(ROOT / "tests/samples/results-2")
    assert results.actions["text"][:, 0].tolist() == [1, 1]
    assert results.by_seed("invalid")["text"].tolist() == [[2, 2]]
    assert results.transcripts["content"].tolist().count("I cannot say.") == 4
    assert not np.isnan(results.by_seed("least_share")["ucb"]).any()


def test_a_measure_that_an_old_folder_lacks_is_named(tmp_path):
    out = shutil.copytree(ROOT / "tests/samples/release-0.1.0/results", tmp_path / "out")
    with pytest.raises(ValueError, match="suffix_failure was not measured"):
        load_results(out).summary(measure="suffix_failure")


def test_parts_of_a_suite_add_up_for_one_agent_and_never_blend_two(tmp_path):
    def run(agent, *tasks):
        return run_suite("text-v1", {"a": agent}, tasks=tasks, episodes=4, out=tmp_path)

    part = run("random", "easy")
    assert "partial run: its scores cover 1 of the 7 tasks" in part.notes[0]
    assert "partial run" in repr(part)
    ratio = (
        part.results["easy"].regret["reference"].mean() / part.results["easy"].regret["a"].mean()
    )
    assert part.scores().loc["a", ["score", "tasks"]].tolist() == pytest.approx([100 * ratio, 1])
    assert [task.name for task in run("random", "hard").tasks] == ["hard"]
    assert [*load_suite(tmp_path).pairs["a"]] == ["hard", "easy"]
    with pytest.warns(UserWarning, match="has changed"):
        run("thompson", "hard")
    assert [*load_suite(tmp_path).pairs["a"]] == ["hard"]
    with pytest.raises(ValueError, match="different study, with seed"):
        run_suite("text-v1", ["random"], tasks=["features"], episodes=4, out=tmp_path, seed=1)
    with pytest.raises(ValueError, match="Did you mean 'hard'"):
        run("random", "hart")


def test_the_text_suite_has_at_most_20_000_decisions():
    tasks = suite_tasks("text-v1")
    assert sum(task.episodes * task.env_kwargs["horizon"] for task in tasks) <= 20_000


def test_an_agents_own_generator_does_not_begin_again_in_each_of_a_workers_episodes(tmp_path):
    class Sampling(Plain):
        def act(self, observation):
            return self.model.integers(10)

    agents = {"a": Sampling(np.random.default_rng(0))}
    actions = compare(BERNOULLI, agents, episodes=8, out=tmp_path, workers=2).actions["a"]
    assert len(np.unique(actions, axis=0)) >= 4
