"""Floors against exact optima and an independent implementation's figures."""

import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from gp_bandit_agents import compare, optimal_value, report
from gp_bandit_agents.cli import main
from gp_bandit_envs import regret_floor
from gp_bandit_envs.arms import floor, hindsight
from gp_bandit_envs.arms.charges import BernoulliArm, GaussianArm
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, assert_mean, problem_of


def optimal_regret(n_arms, horizon):
    problem = problem_of(BERNOULLI, n_arms=n_arms, horizon=horizon)
    return horizon * n_arms / (n_arms + 1) - optimal_value(problem)


@pytest.mark.slow
def test_the_exact_optima():
    jacko = 38.562343246636  # published with his BinaryBandit
    assert optimal_value(problem_of(BERNOULLI, n_arms=2, horizon=60)) == pytest.approx(
        jacko, abs=1e-9
    )
    assert optimal_regret(2, 100) == pytest.approx(1.748246, abs=1e-6)
    assert optimal_regret(10, 20) == pytest.approx(3.528329, abs=1e-6)


@pytest.mark.parametrize(("n_arms", "horizon"), [(1, 4), (2, 1), (3, 7), (6, 4)])
def test_the_optimum_is_that_of_a_plain_recursion(n_arms, horizon):
    @functools.cache
    def value(arms, left):
        def pull(i, a, b):
            win, loss = ((*arms[:i], arm, *arms[i + 1 :]) for arm in [(a + 1, b), (a, b + 1)])
            return (a * (1 + value(win, left - 1)) + b * value(loss, left - 1)) / (a + b)

        return max(pull(i, *arm) for i, arm in enumerate(arms)) if left else 0

    problem = problem_of(BERNOULLI, n_arms=n_arms, horizon=horizon)
    assert optimal_value(problem) == pytest.approx(value(((1, 1),) * n_arms, horizon), abs=1e-12)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "expected"),
    [
        (GAUSSIAN, {}, 21.297),
        (GAUSSIAN, {"n_arms": 2}, 3.469),
        (BERNOULLI, {}, 6.224),
        (BERNOULLI, {"n_arms": 2}, 1.437),
        (BERNOULLI, {"horizon": 20}, 3.061),
        (GAUSSIAN, {"n_arms": 2, "horizon": 1, "prior_sd": 3, "prior_mean": 7}, 3 / np.sqrt(np.pi)),
        (GAUSSIAN, {"n_arms": 1}, 0),
        (GAUSSIAN, {"prior_sd": 0}, 0),
    ],
)
def test_the_whittle_integral(env_id, kwargs, expected):
    assert regret_floor(problem_of(env_id, **kwargs)).value == pytest.approx(expected, abs=0.01)


def test_beside_a_known_arm_the_floor_is_the_optimum():
    """The only choice is then when to give up the other arm, here after its one exact value."""
    problem = problem_of(
        GAUSSIAN, n_arms=2, horizon=20, prior_sd=[0, 1], prior_mean=[0.5, 0], noise_sd=0
    )
    best = 0.5 * stats.norm.cdf(0.5) + stats.norm.pdf(0.5)
    assert best - 1e-3 < regret_floor(problem).value <= best


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "least", "gittins"), [(GAUSSIAN, 23.4, 24.60), (BERNOULLI, 6.6, 7.130)]
)
@pytest.mark.thorough
def test_the_tight_floors(env_id, least, gittins):
    assert least <= regret_floor(problem_of(env_id), tight=True).value < gittins


ARMS = {"gaussian": GaussianArm(0, 1, 0.7, 12), "bernoulli": BernoulliArm(12, 50)}


def test_the_weight_of_a_learned_penalty_cannot_see_its_own_arms_future():
    futures = hindsight.Futures.drawn([(ARMS["gaussian"], 3)], 200, seed=0)
    other = hindsight.Futures.drawn([(ARMS["gaussian"], 3)], 200, seed=1)
    changed = hindsight.Futures(*np.array(futures))
    changed.means[:, 1, 5:] = other.means[:, 1, 5:]
    changed.charges[:, 1, 5:] = np.minimum(other.charges[:, 1, 5:], futures.charges[:, 1, 4:5])
    before, after = (x.inputs(x.by_charge()) for x in (futures, changed))
    np.testing.assert_array_equal(before[:, 1, :5], after[:, 1, :5])
    assert not np.array_equal(before[:, 0, :5], after[:, 0, :5])


@pytest.mark.parametrize("family", ARMS)
def test_each_term_of_a_learned_penalty_has_the_mean_zero(family):
    futures = hindsight.Futures.drawn([(ARMS[family], 1)], 40_000, seed=0)
    terms = futures.terms(family)[:, 0, 3]
    is_ahead = futures.means[:, 0, 3] > futures.means[:, 0, 0]
    for term in terms.T[terms.any(axis=0)]:
        assert_mean(term[is_ahead], 0)


def test_the_best_plan_is_the_best_of_all_plans():
    worths = np.random.default_rng(0).normal(size=(20, 3, 5))
    plans = [plan for plan in itertools.product(range(6), repeat=3) if sum(plan) == 5]
    for own, value, pulls in zip(worths, *hindsight.best_plans(worths), strict=True):
        earned = {plan: own[np.arange(5) < np.c_[[*plan]]].sum() for plan in plans}
        assert value == pytest.approx(max(earned.values())) == earned[tuple(pulls)]


@pytest.fixture
def _short_simulations(monkeypatch):
    monkeypatch.setattr(floor, "_PULLS_SIMULATED", 100_000)
    monkeypatch.setattr(floor, "_reward_bound", floor._reward_bound.__wrapped__)


@pytest.mark.usefixtures("_short_simulations")
@settings(max_examples=15)
@given(st.integers(1, 5), st.integers(1, 14))
@pytest.mark.slow
def test_no_floor_exceeds_an_exact_optimum(n_arms, horizon):
    problem = problem_of(BERNOULLI, n_arms=n_arms, horizon=horizon)
    assert (
        regret_floor(problem).value
        <= regret_floor(problem, tight=True).value
        <= optimal_regret(n_arms, horizon) + 1e-12
    )


@pytest.mark.usefixtures("_short_simulations")
@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.floats(-1, 1), st.sampled_from([0, 0.2, 1, 3]), st.sampled_from([0, 0.5, 4])), min_size=2, max_size=4),
    st.integers(1, 25),
)  # fmt: skip
@pytest.mark.slow
def test_no_floor_exceeds_an_agents_regret(arms, horizon):
    game = dict(zip(["prior_mean", "prior_sd", "noise_sd"], zip(*arms, strict=True), strict=True))
    game |= {"n_arms": len(arms), "horizon": horizon}
    value = regret_floor(problem_of(GAUSSIAN, **game), tight=True).value
    for regrets in compare(
        GAUSSIAN, ["gittins", "okg"], episodes=20_000, env_kwargs=game
    ).regret.values():
        # One episode's worth covers a regret so rare that the sample shows none.
        assert value <= regrets.mean() + 4 * regrets.std() / np.sqrt(len(regrets)) + horizon / len(
            regrets
        )


@pytest.mark.parametrize(
    ("env_id", "kwargs", "reason"),
    [
        (GAUSSIAN, {"means": [0, 1], "prior_sd": 1}, "fixed means"),
        (BERNOULLI, {"means": [0, 1]}, "fixed means"),
        (GAUSSIAN, {"means": [0, 1]}, "flat prior"),
        (GAUSSIAN, {"clip": [0, 1]}, "clipped rewards"),
        (GAUSSIAN, {"truth": {"noise_sd": 0.1}}, "hidden truth"),
        (GAUSSIAN, {"truth": {"means": lambda rng: np.zeros(10)}}, "cannot make again"),
        (GAUSSIAN, {"vary": {"horizon": [5, 9]}}, "distribution of games"),
        (GAUSSIAN, {"goal": "choice"}, "goal='choice'"),
        (GAUSSIAN, {"horizon": 1001}, "1,000 rounds"),
        (SUBSET, {}, "correlated arms"),
        (GP, {}, "only for Gaussian and Bernoulli"),
    ],
)
def test_where_there_is_no_floor_the_reason_is_given(env_id, kwargs, reason):
    from gp_bandit_agents.benchmark.show.floors import floor_for

    assert reason in floor_for(
        compare(env_id, ["random"], episodes=2, env_kwargs=kwargs).record, tight=False
    )


@pytest.mark.usefixtures("_short_simulations")
def test_the_command_and_the_report_show_the_distance_from_the_floor(tmp_path, capsys):
    words = f"compare {BERNOULLI} --agent greedy --set horizon=20 --floor --out {tmp_path}"
    assert main(words.split()) == 0
    _, header, row, *_ = capsys.readouterr().out.splitlines()
    cells = row.split()
    assert header.endswith("from optimal, at most")
    assert float(cells[-1]) == pytest.approx(float(cells[1]) + float(cells[3]) - 3.06, abs=0.02)
    assert "mean regret is below 3.06, by the Whittle integral" in report(tmp_path).read_text(
        "utf-8"
    )


def test_what_is_too_much_work_is_refused():
    with pytest.raises(ValueError, match="What fits"):
        optimal_value(problem_of(BERNOULLI))
    with pytest.raises(ValueError, match="at most 100 arms and 200 rounds"):
        regret_floor(problem_of(GAUSSIAN, horizon=500), tight=True)


@pytest.mark.parametrize("narrow", [[1e-9], [1e-6], [1e-5, 0], [0]])
@pytest.mark.parametrize("shift", [0, 1e13])
def test_extreme_priors_leave_the_floor_a_bound(narrow, shift):
    """One exact value of the wide arm costs E max(Z, 0), and nearly nothing is lost after it."""
    game = {"n_arms": len(narrow) + 1, "prior_sd": [*narrow, 1], "prior_mean": shift, "noise_sd": 0}
    reachable = stats.norm.pdf(0) + 100 * max(narrow) * (len(narrow) > 1)
    assert stats.norm.pdf(0) - 1e-3 < regret_floor(problem_of(GAUSSIAN, **game)).value <= reachable
