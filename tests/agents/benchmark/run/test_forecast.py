"""The early estimate, on a clock that the agent moves by a known amount in each round."""

import re
import types

import pytest

from gp_bandit_agents import compare
from gp_bandit_agents.benchmark.run import forecast
from support import GAUSSIAN


class Slow:
    def __init__(self, cost):
        self.cost, self.now = cost, 0.0

    def reset(self, problem, seed=None):
        self.t = 0

    def act(self, observation):
        self.t += 1
        self.now += self.cost(self.t)
        return 0

    def update(self, action, value):
        pass


@pytest.fixture
def said(monkeypatch, caplog):
    def run(cost, **kwargs):
        agent = Slow(cost)
        monkeypatch.setattr(forecast, "time", types.SimpleNamespace(monotonic=lambda: agent.now))
        compare(GAUSSIAN, {"slow": agent}, episodes=3, env_kwargs=kwargs or {"horizon": 2000})
        return caplog.messages

    return run


@pytest.mark.parametrize(
    ("cost", "words"),
    [
        (lambda t: 0.9, "90 minutes on one core for 3 × 2,000 rounds, judging by its first 27."),
        (lambda t: 1e-5 * t * t, "22 hours"),  # the sum of t² up to 2,000 is 2.67 × 10⁹
        (lambda t: 0.9 + 60 * (t <= 2), "90 minutes"),
    ],
    ids=["level", "growing", "compiles first"],
)
def test_a_slow_agent_is_foreseen_once(said, cost, words):
    (message,) = said(cost)
    assert message.startswith(f"slow needs about {words}")


def test_a_cost_in_every_fifth_round_counts(said):
    (message,) = said(lambda t: 2.5 * (t % 5 == 0))
    assert int(re.search(r"(\d+) minutes", message)[1]) == pytest.approx(50, rel=0.15)


def test_varied_horizons_are_taken_to_be_the_longest(said):
    (message,) = said(lambda t: 0.9, vary={"horizon": [100] * 99 + [2000]})
    assert "90 minutes on one core for 3 × 2,000 rounds" in message


def test_an_estimate_that_proves_wrong_is_corrected(said):
    first, *_, last = said(lambda t: 0.9 if t < 30 else 0.02)
    assert ("90 minutes" in first, "90 minutes" in last) == (True, False)


def test_a_short_run_is_not_worth_a_word(said):
    assert said(lambda t: 0.02 + 30 * (t == 1)) == []
