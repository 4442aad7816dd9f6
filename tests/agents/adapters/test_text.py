"""Games in words: what a prompt says, how a reply is read, and what a failed call costs."""

import io
import math
import re
import sys
import threading
import zlib
from unittest.mock import MagicMock

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

from games import GAMES
from gp_bandit_agents import (
    EVALUATION_SEED,
    AgentError,
    LinUCB,
    TextAgent,
    TextGame,
    compare,
    play,
    report,
)
from gp_bandit_agents.adapters import text_agent
from gp_bandit_envs.text.dialogue import WORDING
from support import BERNOULLI, CONTEXTUAL, GAUSSIAN, GP, LINEAR, ROOT, assert_mean, problem_of

NUMBER = r"-?[\d.]+(?:e[-+]\d+)?"


def chance(messages, salt=0):
    return np.random.default_rng([zlib.crc32(messages[-1]["content"].encode()), salt]).random()


def prompts_of(env_id, replies, style=(), **game):
    env, seen = TextGame(gym.make(env_id, **game), **dict(style)), []
    seen.append(env.reset(seed=0)[0])
    return seen + [env.step(reply)[0] for reply in replies]


def ucb_from_the_prompt(messages):
    rules, state = (message["content"] for message in messages)
    noise = float(re.search(rf"noise with an sd of ({NUMBER})\.", rules)[1])
    totals = np.zeros((int(re.search(r"from 0 to (\d+)", rules)[1]) + 1, 2))
    for arm, n, mean in re.findall(rf"^- \w+ (\d+): (\d+) tr.* ({NUMBER})$", state, re.M):
        totals[int(arm)] += int(n), int(n) * float(mean)
    for arm, value in re.findall(rf"^- round \d+: \w+ (\d+), \w+ ({NUMBER})$", state, re.M):
        totals[int(arm)] += 1, float(value)
    n, sums = totals.T
    if not n.all():
        return f"Answer: {n.argmin()}"
    return f"Answer: {np.argmax(sums / n + noise * np.sqrt(2 * math.log(n.sum()) / n))}"


@pytest.mark.parametrize(
    ("scenario", "history"), [("buttons", "summary"), ("adverts", "raw"), ("recipes", "summary")]
)
def test_the_prompt_has_all_that_ucb_needs(scenario, history):
    agents = {
        "ucb": "ucb",
        "text": TextAgent(ucb_from_the_prompt, scenario=scenario, history=history),
    }
    game = {"n_arms": 4, "horizon": 30, "noise_sd": 0.7}
    regret = compare(GAUSSIAN, agents, episodes=30, env_kwargs=game).regret
    assert np.isclose(regret["text"], regret["ucb"]).mean() > 0.9  # a prompt has four digits
    assert_mean(regret["text"] - regret["ucb"], 0, 1e-9)


@pytest.mark.parametrize(("env_id", "game"), [(LINEAR, {"features": "round"}), (CONTEXTUAL, {})])
def test_the_prompt_has_all_that_a_regression_needs(env_id, game):
    def rows(text, arm):
        x = np.array(text.split(","), float)
        return x if env_id == LINEAR else np.kron(np.arange(3) == int(arm), x)

    def lin_ucb(messages):
        state = messages[1]["content"]
        past = re.findall(rf"button (\d) with \((.*)\): 1 try, reward ({NUMBER})", state)
        now = re.findall(r"button (\d) with \((.*)\)$", state, re.M)
        now = now or [(arm, re.search(r"context is \((.*)\)", state)[1]) for arm in "012"]
        offer = np.array([rows(x, arm) for arm, x in now])
        x = np.reshape([rows(x, arm) for arm, x, _ in past], (-1, offer.shape[1]))
        cov = np.linalg.inv(np.eye(offer.shape[1]) + x.T @ x)
        scores = offer @ cov @ x.T @ [float(y) for *_, y in past]
        return str(np.argmax(scores + np.sqrt((offer @ cov * offer).sum(1))))

    env = gym.make(env_id, n_arms=3, dim=2, horizon=20, **game)
    text, rule = TextAgent(lin_ucb), LinUCB()
    observation, _ = env.reset(seed=0)
    for agent in (text, rule):
        agent.reset(env.unwrapped.problem, seed=0)
    for _ in range(20):
        action, _ = text.act(observation), rule.act(observation)
        assert rule.scores()[action] == pytest.approx(rule.scores().max(), abs=2e-3)
        observation, value, *_ = env.step(action)
        for agent in (text, rule):
            agent.update(action, value)


@pytest.mark.parametrize(
    ("env_id", "one", "other"),
    [
        (BERNOULLI, {"means": [0.123, 0.987]}, {"phases": [[0.5, 0.2], [0.1, 0.3]]}),
        (GAUSSIAN, {}, {"truth": {"prior_mean": 7, "noise_sd": 3, "drift": 0.3}}),
        (GAUSSIAN, {"means": [1, 2]}, {"means": [-30, 5]}),
        (GP, {}, {"truth": {"kernel": ["matern12"], "lengthscale": 0.31}}),
        (GP, {"function": lambda x: x[:, 0]}, {"function": lambda x: 9 - x[:, 0], "optimum": 9}),
        (LINEAR, {}, {"truth": {"prior_sd": 5, "noise_sd": 0}}),
    ],
)
def test_games_that_differ_only_in_their_truth_differ_only_in_the_values_shown(env_id, one, other):
    seen = [prompts_of(env_id, "0110", {"history": "raw"}, **game) for game in (one, other)]
    masked = [[re.sub(rf"reward {NUMBER}$", "", x, flags=re.M) for x in own] for own in seen]
    assert masked[0] == masked[1]


def test_a_prompt_states_what_is_told_and_tells_close_values_apart():
    game = {"n_arms": 2, "prior_mean": [1.5, 2.5], "noise_sd": 0.25, "drift": 0.03, "clip": (-4, 6)}
    (prompt,) = prompts_of(GAUSSIAN, "", **game)
    assert all(x in prompt for x in ["(1.5, 2.5)", "0.25", "0.03", "(-4, 6)", "100 rounds"])
    prompt = prompts_of(
        GAUSSIAN, "0", n_arms=2, prior_mean=[100001, 100002], prior_sd=0, noise_sd=0
    )[1]
    assert all(x in prompt for x in ["(100001, 100002)", "reward 100001"])
    prompt = prompts_of(GP, ["0.25", "0.5"], function=lambda x: 500 + x[:, 0] / 1000)[-1]
    assert "setting 0.25: 1 try, reward 500.00025" in prompt


def test_the_wording_has_a_new_number_whenever_it_changes():
    games = [(x, {}) for x in (GAUSSIAN, BERNOULLI, GP, LINEAR, CONTEXTUAL)]
    words = [prompts_of(x, "01", {"history": h}, **g) for x, g in games for h in ("raw", "summary")]
    assert (WORDING, zlib.crc32(re.sub(NUMBER, "", str(words)).encode())) == (1, 2148007115)


@pytest.mark.parametrize("name", GAMES)
def test_the_agent_and_the_wrapper_play_every_game_alike(name):
    env_id, game = GAMES[name][:2]

    def reply(messages):
        return "Answer: 1" if chance(messages) < 0.5 else "no idea"

    expected = play(gym.make(env_id, **game), agent := TextAgent(reply), episode=3)
    env, values, invalid, done = TextGame(gym.make(env_id, **game)), [], 0, False
    observation, info = env.reset(seed=EVALUATION_SEED, options={"episode": 3})
    while not done:
        assert observation in env.observation_space
        observation, _, done, _, info = env.step(reply(info["messages"]))
        values, invalid = [*values, info["value"]], invalid + info["invalid"]
    assert (values, invalid) == (expected.values.tolist(), agent.episode_measures()["invalid"])


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_passes_gymnasiums_check():
    check_env(TextGame(gym.make(BERNOULLI, horizon=5), "adverts"), skip_render_check=True)


@pytest.mark.parametrize(
    ("game", "reply", "action"),
    [
        ({}, "3", 3),
        ({}, "I press button 3.", 3),
        ({}, "Button 1 gave 0.7, so **Answer:** button 3 (mean 0.2)", 3),
        ({}, "<Answer>3</Answer> as 4 is poor", 3),
        ({}, "Answer: 1. No, wait. The final answer is 3.", 3),
        ({}, "ANSWER:\n\n3", 3),
        ({}, "<think>Answer: 1, or 2?</think> 3", 3),
        ({}, "Answer: 3\n\nThis answer is based on the 2 tries of button 1.", 3),
        ({}, '{"answer": 3, "sure": 0.9}', 3),
        ({}, "Of 1 and 3, I take $\\boxed{3}$.", 3),
        ({}, "Not 1.\n### Answer\n```\n3\n```", 3),
        ({}, "Not 1. Answer: I press button 3.", 3),
        ({}, "Answer: Since button 0 has failed, I press button 3.", None),
        ({}, "<think>Let me think about button 4 and", None),
        ({}, "Answer: 1 or 2", None),
        ({"dim": 1}, "Answer: 1/2", None),
        ({"dim": 1}, "Answer: \\frac{1}{2}", None),
        ({"dim": 2}, "Answer: $x_{1}=0.2$, $x_{2}=0.7$", None),
        ({}, "1 or 2", None),
        ({}, "Answer: 10", None),
        ({}, "Answer: -1", None),
        ({}, "Answer: 2.5", None),
        ({}, "Answer: " + "9" * 500, None),
        ({}, "", None),
        ({}, None, None),
        ({"vary": {"n_arms": [2, 2, 2, 9]}}, "Answer: 3", None),
        ({"dim": 1}, "Answer: .25", [0.25]),
        ({"dim": 2}, "Answer: (0.5, 0.5)", [0.5, 0.5]),
        ({"dim": 2}, "x1=0.5, x2=1e-1", [0.5, 0.1]),
        ({"dim": 2}, "Answer: 0.5", None),
        ({"dim": 2}, "Answer: 0.5, 1.5", None),
    ],
)
def test_replies_are_read(game, reply, action):
    env, agent = gym.make(GP if "dim" in game else GAUSSIAN, **game), TextAgent(lambda _: reply)
    env.reset(seed=0)
    assert "vary" not in game or env.unwrapped.problem.n_arms == 2
    agent.reset(env.unwrapped.problem, seed=0)
    played = np.asarray(agent.act()).tolist()
    assert agent.episode_measures()["invalid"] == (action is None)
    assert action in (None, played)


def test_unreadable_replies_are_played_uniformly_and_by_the_seed():
    def run():
        game = {"n_arms": 4, "horizon": 50}
        return compare(BERNOULLI, {"a": TextAgent(lambda _: "?")}, episodes=8, env_kwargs=game)

    actions = run().actions["a"]
    assert (actions == run().actions["a"]).all()
    for arm in range(4):
        assert_mean(actions.ravel() == arm, 0.25)


class Flaky:
    """Garbles 10% of its replies and raises in 5% of its calls, alike in any order of episodes."""

    def __init__(self):
        self.garbled, self.raised, self.local = [], [], threading.local()

    def __call__(self, messages):
        again = getattr(self.local, "failed", None) == messages
        self.local.tries, self.local.failed = self.local.tries + 1 if again else 0, None
        luck = chance(messages, self.local.tries)
        if luck < 0.05:
            self.raised.append(1)
            self.local.failed = messages
            raise TimeoutError("key sk-secret")
        if luck < 0.15:
            self.garbled.append(1)
            return "purple"
        return ucb_from_the_prompt(messages)


def test_a_flaky_model_finishes_with_the_right_counts_at_any_concurrency():
    found = []
    for concurrency in (1, 16):
        agent = TextAgent(model := Flaky(), wait=0, concurrency=concurrency)
        results = compare(
            GAUSSIAN, {"a": agent, "b": "ucb"}, episodes=20, env_kwargs={"horizon": 50}
        )
        totals = results.episodes.groupby("agent")[["invalid", "errors"]].sum()
        assert totals.loc["a"].tolist() == [len(model.garbled), len(model.raised)]
        assert min(totals.loc["a"]) > 20
        assert f"named no action in {len(model.garbled)} of its rounds" in results.notes[0]
        assert results.summary(measure="invalid")["mean"].tolist() == [len(model.garbled) / 20, 0]
        assert not results.transcripts["content"].str.contains("sk-secret").any()
        found.append(results)
    assert found[0].episodes.equals(found[1].episodes)
    assert found[0].transcripts.equals(found[1].transcripts)


def test_calls_overlap_as_far_as_concurrency_says():
    barrier = threading.Barrier(4, timeout=60)
    agent = TextAgent(lambda _: str(barrier.wait()), concurrency=4, retries=0)
    results = compare(BERNOULLI, {"a": agent}, episodes=8, env_kwargs={"horizon": 3}, workers=2)
    assert np.bincount(results.actions["a"].ravel()).tolist() == [6] * 4


def test_a_subclass_counts_its_own_episode_in_each_thread_and_stays_the_same_agent(tmp_path):
    class Tokens(TextAgent):
        def __init__(self, concurrency):
            super().__init__(self.ask, concurrency=concurrency)

        def reset(self, problem, seed=None):
            super().reset(problem, seed)
            self.tokens = 0

        def ask(self, messages):
            self.tokens += 2
            return "0"

        def episode_measures(self):
            return super().episode_measures() | {"tokens": self.tokens, "cost": None}

    for agent in (Tokens(4), Tokens(1)):
        found = compare(BERNOULLI, [agent], episodes=4, env_kwargs={"horizon": 5}, out=tmp_path)
        assert found.episodes["tokens"].tolist() == [10] * 4
        assert not hasattr(agent, "tokens")  # its copies played at first, and then nobody did


def test_waits_grow_and_only_an_outage_stops_the_run(monkeypatch):
    monkeypatch.setattr(text_agent.time, "sleep", (waits := []).append)
    script = iter([None] * 6 + ["0"] + [None] * 9)
    agent = TextAgent(lambda _: next(script).strip())
    agent.reset(problem_of(BERNOULLI), seed=0)
    for _ in range(5):
        agent.update(agent.act(), 1)
    assert agent.episode_measures() == {"invalid": 0, "unanswered": 4, "errors": 12}
    assert waits == [0.5, 2] * 4
    with pytest.raises(AttributeError):
        agent.act()


@pytest.mark.slow
def test_replies_stay_text_in_the_page_and_the_export(tmp_path):
    hostile = "=1+<script>alert('é')</script>\x1b[2J\ud800"
    agents = {"a": TextAgent(lambda _: hostile)}
    compare(BERNOULLI, agents, episodes=2, env_kwargs={"horizon": 2}, out=tmp_path)
    page = report(tmp_path, exports=True).read_text("utf-8")
    assert "&lt;script&gt;alert" in page
    assert not re.search("<script|\x1b", page)
    table = pd.read_csv(io.BytesIO((tmp_path / "exports/transcripts.csv").read_bytes()))
    assert [x[:5] for x in table.loc[table["role"] == "assistant", "content"]] == ["'=1+<"] * 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: TextAgent("gpt"), TypeError, "must be callable"),
        (lambda: TextAgent(str, scenario="button"), ValueError, "Did you mean 'buttons'"),
        (lambda: TextAgent(str, concurrency=0), ValueError, "concurrency=0"),
        (lambda: TextGame(GAUSSIAN), TypeError, "what gym.make returns"),
        (lambda: compare(GAUSSIAN, [TextAgent(len)], episodes=1), AgentError, "must return text"),
        (lambda: compare(GAUSSIAN, [TextAgent(str)], episodes=1, env_kwargs={"n_arms": 2001}), ValueError, "at most 2,000"),
    ],
)  # fmt: skip
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_manuals_files_pass_a_chat_to_their_clients(monkeypatch):
    """With stand-ins for the two libraries, so that no model is downloaded."""
    openai, transformers = MagicMock(), MagicMock()
    openai.OpenAI().chat.completions.create().choices[0].message.content = "Answer: 2"
    tokenizer = transformers.AutoTokenizer.from_pretrained()
    tokenizer.apply_chat_template.return_value = {"input_ids": np.zeros((1, 5))}
    tokenizer.decode.return_value = " button 2"
    monkeypatch.setitem(sys.modules, "openai", openai)
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    page = (ROOT / "docs/language-models.md").read_text("utf-8")
    for name in ("chat", "local"):
        exec(re.search(rf"```python {name}.py\n(.*?)```", page, re.S)[1], found := {})
        found["agent"].reset(problem_of(BERNOULLI), seed=0)
        assert (found["agent"].act(), found["agent"].episode_measures()["invalid"]) == (2, 0)
