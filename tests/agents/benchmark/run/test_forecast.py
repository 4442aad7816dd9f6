"""The early estimate, on a clock that the agent moves by a known amount in each round."""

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
    def run(cost, episodes=3):
        agent = Slow(cost)
        monkeypatch.setattr(forecast, "time", types.SimpleNamespace(monotonic=lambda: agent.now))
        compare(GAUSSIAN, {"slow": agent}, episodes=episodes, env_kwargs={"horizon": 2000})
        return caplog.messages

    return run


@pytest.mark.parametrize(
    ("cost", "words"),
    [
        (lambda t: 0.9, "90 minutes of one core: 3 × 30 minutes an episode, judging by 23 of"),
        # The sum of t² up to 2,000 is 2.67 × 10⁹.
        (lambda t: 1e-5 * t * t, "22 hours of one core: 3 × 7.4 hours an episode, judging by 1"),
        (lambda t: 0.9 + 15 * (t == 1), "91 minutes"),
    ],
    ids=["level", "growing", "compiles first"],
)
def test_a_slow_agent_is_foreseen_once_and_early(said, cost, words):
    (message,) = said(cost)
    assert message.startswith(f"slow will take about {words}")


def test_an_estimate_that_proves_wrong_is_corrected(said):
    first, *_, last = said(lambda t: 0.9 if t < 30 else 0.2)
    assert ("90 minutes" in first, "90 minutes" in last) == (True, False)


def test_a_short_run_is_not_worth_a_word(said):
    assert said(lambda t: 0.02 + 30 * (t == 1)) == []
