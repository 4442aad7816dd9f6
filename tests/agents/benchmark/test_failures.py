"""Measures of how an agent fails, and an agent's own."""

import numpy as np
import pytest

from gp_bandit_agents import UCB, AgentError, PolicyAgent, compare, load_results, rollouts
from support import BERNOULLI, CONTEXTUAL, GAUSSIAN, GP, RoundRobin


@pytest.mark.parametrize(
    ("env_id", "game"),
    [
        (BERNOULLI, {"means": [0.6, 0.6, 0.5, 0.5], "horizon": 21}),
        (GAUSSIAN, {"vary": {"n_arms": [2, 3, 6], "horizon": [5, 12, 30]}}),
        (GAUSSIAN, {"n_arms": 3, "horizon": 12, "drift": 0.1}),
        (CONTEXTUAL, {"n_arms": 3, "horizon": 6}),
    ],
)
def test_the_measures_are_those_of_the_actions(env_id, game):
    data = rollouts(env_id, "thompson", episodes=200, env_kwargs=game, seed=0)
    expected = []
    for actions, means, n in zip(data.actions, data.means, data.lengths, strict=True):
        means = (means * np.ones((len(actions), 1)))[:n]
        is_best = means[np.arange(n), actions[:n]] == means.max(axis=1)
        pulls = np.bincount(actions[:n], minlength=np.isfinite(means[0]).sum())
        expected.append([not is_best[n // 2 :].any(), pulls.min() / n, 0])
    found = compare(env_id, ["thompson"], episodes=200, env_kwargs=game, seed=0).episodes
    assert found[["suffix_failure", "least_share", "invalid"]].to_numpy().tolist() == expected
    assert 0 < found["suffix_failure"].mean() < 1


def test_a_function_has_no_suffix_failures():
    with pytest.raises(ValueError, match="it needs arms"):
        compare(GP, ["random"], episodes=2).summary(measure="suffix_failure")


class Counting(UCB):
    def episode_measures(self):
        return {"file": self.playing.belief.pulls.max()}


@pytest.mark.parametrize("workers", [1, 2])
def test_an_agents_own_measure_is_stored_and_summarised(tmp_path, workers):
    agents = {"own": Counting(), "ucb": "ucb"}
    compare(GAUSSIAN, agents, episodes=4, out=tmp_path, workers=workers)
    results = load_results(tmp_path).showing("file")
    most = [np.bincount(row).max() for row in results.actions["own"]]
    assert results.summary()["mean"].tolist() == pytest.approx([np.mean(most), np.nan], nan_ok=True)
    assert "mean file" in repr(results)
    for kind in ("paired", "distribution", "tail"):
        assert results.plot(kind).axes


@pytest.mark.parametrize(
    ("returned", "message"),
    [({"regret": 0}, "built-in column"), ({"a b": 1}, "names of letters"), ({"a": "b"}, "float")],
)
def test_a_measure_must_be_a_number_with_a_name_of_its_own(returned, message):
    agent = RoundRobin()
    agent.episode_measures = lambda: returned
    with pytest.raises(AgentError, match=message):
        compare(GAUSSIAN, [agent], episodes=1)


@pytest.mark.parametrize("goal", ["total", "choice"])
def test_a_policy_can_be_told_the_problem(goal):
    def policy(observations, problem):
        return np.full(len(observations), problem.n_arms - 1 if problem.goal == "total" else 0)

    game = {"goal": goal, "horizon": 2, "vary": {"n_arms": [2, 5]}}
    data = rollouts(GAUSSIAN, PolicyAgent(policy, takes_problem=True), episodes=20, env_kwargs=game)
    assert ((data.arguments["vary.n_arms"] - 1) * (goal == "total") == data.actions.T).all()
