"""Drift, phases and initial rounds, and the beliefs that forget, against plain versions."""

import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

from gp_bandit_agents import (
    RuleAgent,
    compare,
    knowledge_gradient,
    load_rollouts,
    make_agent,
    optimal_value,
    play,
    regret_floor,
    rollouts,
)
from gp_bandit_agents.catalog import names_that_play
from gp_bandit_agents.cli import main
from gp_bandit_envs import lai_robbins_bound
from support import BERNOULLI, GAUSSIAN, GP, ROOT, SUBSET, assert_mean, problem_of, started

PLAYS = [(0, 1.0), (1, 0.0), (0, 0.0), (2, 1.0), (2, 1.0), (0, 1.0), (2, 0.0)]


def after_plays(agent, problem):
    agent.reset(problem, seed=0)
    for play_ in PLAYS:
        agent.update(*play_)
    return agent.scores()


def test_drift_keeps_the_prior_and_has_its_correlation():
    game = {"drift": 0.19, "prior_mean": 3, "prior_sd": 2, "horizon": 4}
    z = (rollouts(GAUSSIAN, "random", episodes=2000, env_kwargs=game).means - 3) / 2
    assert_mean(z[:, 3].ravel(), 0)
    assert_mean(z[:, 3].ravel() ** 2, 1)
    assert_mean((z[:, 1] * z[:, 3]).ravel(), 0.81)


def test_the_kalman_belief_is_the_posterior_of_all_rounds_at_once():
    m, s, noise, g = np.array([0.5, 0, -1]), np.array([1, 2, 0.5]), 0.7, math.sqrt(1 - 0.1)
    problem = problem_of(
        GAUSSIAN, n_arms=3, prior_mean=m, prior_sd=s, noise_sd=noise, drift=0.1, horizon=20
    )
    (arms, values), mean, sd = map(np.array, zip(*PLAYS, strict=True)), np.empty(3), np.empty(3)
    for k in range(3):
        times = np.append(np.flatnonzero(arms == k), len(PLAYS))
        cov = s[k] ** 2 * g ** np.abs(times - times[:, None])
        gain = np.linalg.solve(cov[:-1, :-1] + noise**2 * np.eye(len(cov) - 1), cov[-1, :-1])
        mean[k], sd[k] = (
            m[k] + gain @ (values[arms == k] - m[k]),
            np.sqrt(s[k] ** 2 - gain @ cov[-1, :-1]),
        )
    np.testing.assert_allclose(after_plays(make_agent("lin-ucb"), problem), mean + sd)
    lasting = sum(g**k for k in range(1, 13))
    nu = knowledge_gradient(mean, sd=sd, noise_sd=noise)
    np.testing.assert_allclose(after_plays(make_agent("okg"), problem), mean + lasting * nu)
    own = RuleAgent(lambda belief, round: 0 * belief.mean + round.left)
    assert after_plays(own, problem).tolist() == [12] * 3


@pytest.mark.parametrize("shuffle", [False, True])
def test_phases_take_equal_stretches_and_keep_one_order(shuffle):
    phases = np.array([[0.1, 0.2, 0.3], [0.9, 0.5, 0.4]])
    game = {"phases": phases, "horizon": 6, "shuffle": shuffle}
    means = rollouts(BERNOULLI, "random", episodes=30, env_kwargs=game).means
    orders = means[:, 0].argsort(axis=1).argsort(axis=1)
    assert (means == phases.repeat(3, axis=0)[:, orders].swapaxes(0, 1)).all()
    assert len(np.unique(orders, axis=0)) == (6 if shuffle else 1)


@pytest.mark.parametrize("options", [{"forget": 0.8}, {"window": 4}, {"forget": 0.8, "window": 4}])
def test_forgetting_weighs_each_value_by_its_age(options):
    ages, (arms, values) = np.arange(7)[::-1], map(np.array, zip(*PLAYS, strict=True))
    weights = options.get("forget", 1) ** ages * (ages < options.get("window", 99))
    n, total = np.bincount(arms, weights), np.bincount(arms, weights * values)
    coins, arms = problem_of(BERNOULLI, n_arms=3), problem_of(GAUSSIAN, n_arms=3)
    np.testing.assert_allclose(
        after_plays(make_agent("greedy", **options), coins), (1 + total) / (2 + n)
    )
    np.testing.assert_allclose(
        after_plays(make_agent("lin-ucb", **options), arms), total / (1 + n) + (1 + n) ** -0.5
    )
    with np.errstate(all="ignore"):
        bounds = total / n + np.sqrt(2 * math.log(round(weights.sum())) / n)
    np.testing.assert_allclose(
        after_plays(make_agent("ucb", **options), arms), np.where(n, bounds, np.inf)
    )


@pytest.mark.parametrize("env_id", [GAUSSIAN, BERNOULLI])
def test_every_rule_forgets_and_plays_as_before_while_its_window_holds_all(env_id):
    game = {"vary": {"n_arms": [2, 4], "horizon": [9, 14]}}
    for name in names_that_play(problem_of(env_id)):
        if "window" in make_agent(name).defaults():
            names = [name, f"{name}:window=14", f"{name}:window=3,forget=0.5"]
            plain, whole, short = compare(
                env_id, names, episodes=20, env_kwargs=game
            ).regret.values()
            np.testing.assert_allclose(whole, plain, err_msg=name)
            assert short.tolist() != plain.tolist()
            assert play(gym.make(env_id, **game), names[2], episode=7).regret == pytest.approx(
                short[7]
            )


def test_a_rate_stays_one_as_faded_values_leave_the_window():
    scores = rollouts(BERNOULLI, "kl-ucb:forget=0.99,window=20", episodes=20, scores=True).scores
    assert ((scores >= 0) & (scores <= 1) | (scores == np.inf)).all()


def test_glr_begins_again_when_the_likelihood_ratio_passes_its_threshold():
    def kl(p, q):
        return rel_entr(p, q) + rel_entr(1 - p, 1 - q)

    values, agent = (
        [1, 1, 1, 0] * 20,
        started("glr-kl-ucb:delta=0.01,explore=0", problem_of(BERNOULLI, n_arms=1)),
    )
    while True:
        x, n = np.array(values := [*values, 0]), len(values)
        gains = [
            s * kl(x[:s].mean(), x.mean()) + (n - s) * kl(x[s:].mean(), x.mean())
            for s in range(1, n)
        ]
        if max(gains) >= math.log(3 * n**1.5 / 0.01):
            break
    restarts = []
    for t, value in enumerate([*values, 0, 0], 1):
        agent.update(0, value)
        restarts += [t] * bool(np.isinf(agent.scores()[0]))
    assert len(restarts) == 1
    assert n <= restarts[0] <= n + 2  # it tries only some of the splits


@pytest.mark.parametrize("env_id", [GAUSSIAN, BERNOULLI])
def test_rules_that_forget_or_restart_follow_a_change_that_others_miss(env_id):
    game = {"phases": [[0.9, 0.5], [0.1, 0.5]], "horizon": 1000} | (
        {"noise_sd": 0.5} if env_id == GAUSSIAN else {}
    )
    names = [
        "thompson",
        "thompson:forget=0.99",
        "thompson:window=100",
        "glr-kl-ucb",
        "glr-kl-ucb:restart=global",
    ]
    stale, *others = (
        x.mean() for x in compare(env_id, names, episodes=50, env_kwargs=game).regret.values()
    )
    assert max(others) < stale / 2


@pytest.mark.parametrize("env_id", [GAUSSIAN, BERNOULLI, SUBSET])
def test_initial_rounds_give_each_arm_its_turn_and_reach_the_agent(env_id):
    sizes = {"n_items": 3, "subset_size": 2} if env_id == SUBSET else {"n_arms": 3}
    observation, info = (env := gym.make(env_id, **sizes, n_initial=7, horizon=9)).reset(seed=0)
    assert sorted(np.bincount([arm for arm, _ in info["initial"]])) == [2, 2, 3]
    belief = started("greedy", env.unwrapped.problem, info["initial"]).scores()
    np.testing.assert_allclose(observation[[0, 1, 2, -1]], [*belief, 2 / 9], 1e-6)
    assert len(play(env, "auto").actions) == 2


def test_rollouts_keep_the_true_means_and_what_was_drawn(tmp_path):
    game = {"vary": {"n_arms": [2, 4], "horizon": [3, 5]}, "truth": {"prior_mean": [-50, 50]}}
    data = load_rollouts(
        rollouts(GAUSSIAN, "okg", episodes=9, env_kwargs=game).save(tmp_path / "a.npz")
    )
    for found in (data, load_rollouts(ROOT / "tests/samples/rollouts-2.npz")):
        assert (found["vary.horizon"] == found.lengths).all()
        assert (np.isfinite(found.means).sum(axis=1) == found.arguments["vary.n_arms"]).all()
        assert (found.means.max(axis=1) == found.optimum).all()
        assert (np.abs(found.means[:, 0] - found["truth.prior_mean"]) < 6).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gym.make(GAUSSIAN, drift=2), "drift=2"),
        (lambda: gym.make(GAUSSIAN, means=[0, 1], truth={"drift": 0.1}), "not allowed with means"),
        (lambda: gym.make(GAUSSIAN, drift=0.1, prior_sd=math.inf), "prior_sd"),
        (lambda: gym.make(GAUSSIAN, drift=0.1, reward="expected-regret"), "means that change"),
        (lambda: gym.make(BERNOULLI, phases=[0.1, 0.9]), "a row of means for each phase"),
        (lambda: gym.make(BERNOULLI, phases=[[0.1, 2]]), "phases"),
        (lambda: gym.make(BERNOULLI, phases=[[0.1, 0.2]], truth={"means": [0.5]}), "phases="),
        (lambda: gym.make(BERNOULLI, phases=[[0.1, 0.2]], goal="choice"), "with phases"),
        (lambda: gym.make(GAUSSIAN, drift=0.1, truth={"means": 5}), "not allowed with means"),
        (lambda: lai_robbins_bound(problem_of(GAUSSIAN, drift=0.1), 0), "without drift"),
        (lambda: gym.make(SUBSET, n_initial=50), "below 50"),
        (lambda: regret_floor(gym.make(GAUSSIAN, drift=0.1)), "means that change"),
        (lambda: optimal_value(problem_of(BERNOULLI, n_initial=1, horizon=3)), "no n_initial"),
        (lambda: play(gym.make(GAUSSIAN, drift=0.1), "okg:doubt=0.1"), "without drift"),
        (lambda: play(GP, "ei:window=5"), "for independent arms"),
        (lambda: play(GAUSSIAN, "okg:forget=0.9,doubt=0.1"), "without doubt"),
        (lambda: make_agent("ucb:forget=0"), "window=1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_krishnamurthys_baselines_are_reproduced(tmp_path):
    assert main(["reproduce", "krishnamurthy", "--out", str(tmp_path), "--workers", "1"]) == 0
    table = pd.read_csv(tmp_path / "tables.csv").fillna(0)  # no failure at all has no interval
    rounding = np.where(table["game"].str.contains("least"), 0.001, 0.005)  # theirs has two digits
    assert (
        (table["mean"] - table["published"]).abs() < 2 * table["half_width_95"] + rounding
    ).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "paper", ["besson", "dpt", pytest.param("russo-van-roy", marks=pytest.mark.thorough)]
)
def test_published_games_are_reproduced(paper, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", paper, "--episodes", "100", "--workers", "1"]) == 0
    assert "Source: " in capsys.readouterr().out
    table = pd.read_csv(tmp_path / paper / "tables.csv").dropna()
    is_glr, excess = table["agent"] == "glr-kl-ucb", table["mean"] - table["published"]
    assert (excess[is_glr] < 0).all()
    assert (excess.abs() < 2 * table["half_width_95"] + 0.05 * table["published"])[~is_glr].all()
