"""`compare`, `play` and the statistics of their results."""

import io
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gp_bandit_agents import (
    EVALUATION_SEED,
    ORKG,
    AgentError,
    Greedy,
    PolicyAgent,
    agent_seed,
    compare,
    play,
)
from gp_bandit_agents.catalog import names_that_play
from gp_bandit_envs import SortedArms, SymmetricActions
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, Faulty, RoundRobin

pytestmark = pytest.mark.filterwarnings("ignore:exp3pp cannot tell", "ignore:ppo was not trained")
ARMS = [
    (GAUSSIAN, {}),
    (GAUSSIAN, {"means": [0, 0.5, 1], "clip": (-1, 1), "noise_sd": [1, 2, 0], "horizon": 250}),
    (GAUSSIAN, {"n_arms": 41, "horizon": 50}),
    (SUBSET, {"horizon": 15}),
    (BERNOULLI, {}),
]


@pytest.mark.parametrize(("env_id", "kwargs"), ARMS, ids=str)
@pytest.mark.slow
def test_play_equals_compare_exactly_at_any_batch_size(env_id, kwargs):
    env = gym.make(env_id, **kwargs)
    agents = [*names_that_play(env.unwrapped.problem), RoundRobin()]
    results = compare(env_id, agents, episodes=21, env_kwargs=kwargs)
    other = compare(env_id, agents, episodes=21, env_kwargs=kwargs, batch_size=5)
    pd.testing.assert_frame_equal(results.episodes, other.episodes, check_exact=True)
    pd.testing.assert_frame_equal(results.curves, other.curves)
    for agent, regrets in zip(agents, results.regret.values(), strict=True):
        assert [play(env, agent, episode=i).regret for i in (0, 13)] == [regrets[0], regrets[13]]


def test_the_plain_loop_gives_the_same_episode():
    env, agent, total = gym.make(GAUSSIAN), ORKG(), 0.0
    observation, info = env.reset(seed=3, options={"episode": 2})
    agent.reset(env.unwrapped.problem, seed=agent_seed(3, 2))
    sums, pulls, actions = np.zeros(10), np.zeros(10), []
    for _ in range(100):
        actions.append(action := agent.act(observation))
        observation, reward, _, _, info = env.step(action)
        agent.update(action, info["value"])
        total, sums[action], pulls[action] = (
            total + reward,
            sums[action] + reward,
            pulls[action] + 1,
        )
    means = env.unwrapped.means
    row = compare(GAUSSIAN, ["orkg"], episodes=3, seed=3).episodes.iloc[2]
    assert row.to_dict() == {
        "agent": "orkg",
        "episode": 2,
        "suffix_failure": means.argmax() not in actions[50:],
        "least_share": pulls.min() / 100,
        "invalid": 0,
        "regret": pytest.approx(pulls @ (means.max() - means)),
        "total_reward": total,
        "optimum": means.max(),
        "opportunity_cost": means.max() - means[(sums / (pulls + 1)).argmax()],
    }


@pytest.mark.parametrize("env_id", [SUBSET, BERNOULLI])
def test_opportunity_cost_uses_the_problems_own_posterior(env_id):
    env = gym.make(env_id, horizon=12)
    costs = compare(env_id, ["random"], episodes=10, env_kwargs={"horizon": 12}).episodes[
        "opportunity_cost"
    ]
    for episode, cost in enumerate(costs):
        played, judge = play(env, "random", episode=episode), Greedy()
        judge.reset(env.unwrapped.problem, history=zip(played.actions, played.values, strict=True))
        leaders = judge.scores() == judge.scores().max()
        assert cost == pytest.approx(env.unwrapped.optimum - env.unwrapped.means[leaders].mean())


def test_summary_against_scipy():
    results = compare(GAUSSIAN, {"a": "ucb", "b": "okg"}, episodes=50)
    a, b = results.regret.values()
    row = results.summary().loc["b"]
    assert row[["ci_low", "ci_high"]].tolist() == pytest.approx(
        stats.ttest_1samp(b, 0).confidence_interval()
    )
    assert row[["diff_low", "diff_high"]].tolist() == pytest.approx(
        stats.ttest_rel(b, a).confidence_interval()
    )
    assert row[["mean", "median", "p99"]].tolist() == pytest.approx(
        [b.mean(), np.median(b), np.percentile(b, 99)]
    )
    assert results.summary(baseline="b")["diff"].tolist() == pytest.approx([a.mean() - b.mean(), 0])
    with pytest.raises(ValueError, match="baseline='c'"):
        results.summary(baseline="c")


@pytest.mark.slow
@pytest.mark.thorough
def test_the_paired_interval_covers_a_known_difference():
    """With a gap of 1, a random player's regret is 10 in 20 rounds, and a noiseless greedy's is 1."""
    kwargs = {"means": [0, 1], "noise_sd": 0, "horizon": 20}
    covered = []
    for seed in range(1000):
        row = (
            compare(GAUSSIAN, ["greedy", "random"], episodes=30, seed=seed, env_kwargs=kwargs)
            .summary()
            .loc["random"]
        )
        covered.append(row["diff_low"] <= 9 <= row["diff_high"])
    assert 0.93 <= np.mean(covered) <= 0.97


def test_the_summary_warns_when_a_few_episodes_carry_the_mean(recwarn):
    kwargs = {"means": [0, 2.6], "horizon": 5000}
    compare(GAUSSIAN, ["ucb"], episodes=1000, env_kwargs=kwargs).summary()
    assert not recwarn
    with pytest.warns(
        UserWarning, match=r"worst 20 of 2,000 episodes carry \d+% of the mean of 'greedy'"
    ):
        compare(GAUSSIAN, ["greedy"], episodes=2000, env_kwargs=kwargs).summary()


@pytest.mark.parametrize("env_id", [GAUSSIAN, GP])
def test_curves_are_the_regret_so_far(env_id):
    env, paths = gym.make(env_id, horizon=6), []
    for episode in range(7):
        played, bandit = play(env, "random", episode=episode), env.unwrapped
        if env_id == GP:
            paths.append(bandit.optimum - np.maximum.accumulate(played.values))
        else:
            paths.append(np.cumsum(bandit.optimum - bandit.means[played.actions]))
    curves = compare(env_id, ["random"], episodes=7, env_kwargs={"horizon": 6}, batch_size=3).curves
    assert curves["step"].tolist() == [1, 2, 3, 4, 5, 6]
    np.testing.assert_allclose(
        curves[["ci_low", "ci_high"]].T, stats.ttest_1samp(paths, 0).confidence_interval()
    )


def test_a_long_game_keeps_a_bounded_curve():
    results = compare(GAUSSIAN, ["random"], episodes=2, env_kwargs={"horizon": 30_001})
    assert len(results.curves) <= 200
    assert results.curves.iloc[-1][["step", "mean"]].tolist() == [
        30_001,
        pytest.approx(results.regret["random"].mean()),
    ]


def test_labels_and_records():
    results = compare(GAUSSIAN, ["okg:discount=0.9", ORKG(delta=0.05), RoundRobin()], episodes=1)
    assert list(results.regret) == ["okg:discount=0.9", "orkg:delta=0.05", "RoundRobin"]
    assert results.record["agents"][1]["parameters"]["kappa_r"] == 0.01
    assert results.record["seed"] == EVALUATION_SEED
    assert "nan" not in str(results)


def test_a_subclass_that_overrides_act_is_played_through_it():
    class Stubborn(ORKG):
        def act(self, observation):
            return 0

    kwargs = {"means": [0, 1], "shuffle": False}
    assert compare(GAUSSIAN, [Stubborn()], episodes=2, env_kwargs=kwargs).regret[
        "Stubborn"
    ].tolist() == [100, 100]


def test_a_batched_policy_reads_the_environments_observation_or_its_own():
    def highest_bound(observations):
        return (observations[:, :10] + observations[:, 10:20]).argmax(axis=1)

    reading = compare(GAUSSIAN, {"p": PolicyAgent(highest_bound)}, episodes=30)
    building = PolicyAgent(highest_bound, observation="posterior")
    other = compare(GAUSSIAN, {"p": building}, episodes=30, env_kwargs={"observation": "last"})
    assert np.array_equal(reading.regret["p"], other.regret["p"])
    assert play(GAUSSIAN, building, episode=4).regret == reading.regret["p"][4]


@pytest.mark.parametrize(
    ("fault", "cause"), [(lambda: 1 / 0, "division by zero"), (lambda: 10, "action=10")]
)
def test_a_failure_names_its_place_and_its_replay(fault, cause):
    agent, kwargs = Faulty(fault), {"horizon": 5, "clip": (-np.inf, 9)}
    with pytest.raises(
        AgentError, match=f"'mine' failed in episode 57 at step 4: .*{cause}"
    ) as caught:
        compare(GAUSSIAN, {"mine": agent}, episodes=60, env_kwargs=kwargs)
    with pytest.raises((ZeroDivisionError, ValueError), match=cause):
        eval(
            re.search(r"play\(.*\)", str(caught.value))[0],
            {"play": play, "gym": gym, "agent": agent},
        )


def test_a_batched_policys_failure_is_traced_to_its_episode():
    def policy(observations):
        return np.where(observations[:, 0] > 1.5, -1, 0)

    env = gym.make(GAUSSIAN, horizon=2)
    first = next(
        i
        for i in range(1000)
        if (env.reset(seed=0, options={"episode": i}), env.step(0))[1][0][0] > 1.5
    )
    with pytest.raises(AgentError, match=f"episode {first} at step 2"):
        compare(GAUSSIAN, [PolicyAgent(policy)], episodes=1000, seed=0, env_kwargs={"horizon": 2})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env_id": "GausianBandit-v0"}, "Did you mean 'GaussianBandit-v0'"),
        ({"agents": []}, "empty"),
        ({"agents": ["ucb", "ucb"]}, "Two agents have the label 'ucb'"),
        ({"agents": [RoundRobin]}, r"pass RoundRobin\(\)"),
        ({"agents": [object()]}, "lacks reset, act, update"),
        ({"agents": ["ei"]}, "ei cannot play"),
        ({"agents": ["runs/none"]}, "no policy folder"),
        ({"episodes": 0}, "episodes=0"),
        ({"seed": -1}, "seed=-1"),
        ({"workers": 0}, "workers=0"),
        ({"env_kwargs": {"horizn": 1}}, "Did you mean 'horizon'"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(**{"env_id": GAUSSIAN, "agents": ["ucb"], "episodes": 2} | arguments)


def test_progress_shows_on_request_or_on_a_terminal_only(capsys, monkeypatch):
    compare(GAUSSIAN, ["ucb"], episodes=2)
    assert capsys.readouterr() == ("", "")
    compare(GAUSSIAN, ["ucb"], episodes=2, progress=True)
    assert "100%" in capsys.readouterr().err
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr("sys.stderr", terminal)
    compare(GAUSSIAN, ["ucb"], episodes=2)
    assert GAUSSIAN in terminal.getvalue()


def test_play_refuses_wrappers_that_would_change_what_an_action_means():
    for env in (SortedArms(gym.make(GAUSSIAN)), SymmetricActions(gym.make(GP))):
        with pytest.raises(ValueError, match="play needs the environment without S"):
            play(env, "random")


def test_agents_share_one_search_for_each_supremum(monkeypatch):
    from gp_bandit_envs.gp.truth import DrawnFunctions

    searches, search = [], DrawnFunctions._search
    monkeypatch.setattr(
        DrawnFunctions, "_search", lambda *given: searches.append(1) or search(*given)
    )
    kwargs = {"candidates": 5, "horizon": 2}
    compare(GP, ["random", "greedy"], episodes=70, env_kwargs=kwargs, batch_size=1)
    assert len(searches) == 70
