"""Ask and tell, in the settings' own units."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks import optimizer as benchmark
from benchmarks.experiments import EXPERIMENTS
from gp_bandit_agents import Optimizer
from gp_bandit_envs.gp.kernels import Matern52

SETTINGS = {
    "temp": (20, 200),
    "conc": (1e-4, 1e-1, "log"),
    "stages": (1, 8, "int"),
    "solvent": ["water", "ethanol"],
}


def reactor(temp, conc, stages, solvent):
    return (
        500
        - ((temp - 120) / 10) ** 2
        - 20 * math.log10(conc / 0.003) ** 2
        - 2 * (stages - 5) ** 2
        - 15 * (solvent == "water")
    )


def played(optimizer, function, batch=1):
    runs = []
    while asked := optimizer.ask(batch):
        runs += [(run, function(**run)) for run in asked]
        for run, value in runs[-len(asked) :]:
            optimizer.tell(run, value)
    return runs


def told(runs, space=SETTINGS, **options):
    optimizer = Optimizer(space, **options)
    for run, value in runs:
        optimizer.tell(run, value)
    return optimizer


@pytest.fixture(scope="module")
def runs():
    return played(Optimizer(SETTINGS, budget=30), reactor, batch=4)


def test_it_finds_a_peak_in_the_hundreds_within_its_budget(runs):
    best = told(runs).best()
    assert len(runs) == 30
    # One random run in 1,400 comes within 1 of the peak.
    assert reactor(**best.settings) > 499
    assert abs(best.mean - reactor(**best.settings)) < 3 * best.sd < 3
    assert {tuple(map(type, run.values())) for run, _ in runs} == {(float, float, int, str)}


@given(st.randoms(), st.floats(-6, 6), st.floats(-100, 100), st.sampled_from([-1, 1]))
@settings(max_examples=8)
def test_units_and_the_order_of_runs_change_no_suggestion(runs, random, power, shift, sign):
    def converted(run):
        return run | {"temp": 1.8 * run["temp"] + 32, "conc": 1000 * run["conc"]}

    others = [
        (converted(run), sign * 10**power * (value + shift))
        for run, value in random.sample(runs[:12], 12)
    ]
    space = SETTINGS | {"temp": (68, 392), "conc": (0.1, 100, "log")}
    for one, other in zip(
        told(runs[:12]).ask(3), told(others, space, minimize=sign < 0).ask(3), strict=True
    ):
        assert other == pytest.approx(converted(one))


def test_the_start_gives_every_category_its_turn_and_fills_each_range():
    start = Optimizer(
        {"kind": list("abcdefgh"), "rate": (1e-8, 1, "log"), "n": (1, 8, "int")}, seed=3
    ).ask(8)
    assert sorted(run["kind"] for run in start) == list("abcdefgh")
    assert sorted(math.floor(math.log10(run["rate"])) for run in start) == list(range(-8, 0))
    assert sorted(run["n"] for run in start) == list(range(1, 9))


@pytest.mark.parametrize("finished", [0, 8, 30])
def test_no_batch_repeats_a_pending_run(runs, finished):
    optimizer = told(runs[:finished])
    asked = optimizer.ask(5) + optimizer.ask(5)
    assert optimizer.pending == asked
    for i, one in enumerate(asked):
        for other in asked[:i]:
            is_near = (
                abs(one["temp"] - other["temp"]) <= 1.8
                and abs(math.log10(one["conc"] / other["conc"])) <= 0.03
            )
            assert not (
                is_near and (one["stages"], one["solvent"]) == (other["stages"], other["solvent"])
            )
    optimizer.tell(asked[0] | {"temp": round(asked[0]["temp"])}, 400)
    assert optimizer.pending == asked[1:]


@pytest.mark.parametrize("noise_sd", [0, 3])
def test_only_noise_calls_for_repeats(noise_sd):
    rng, optimizer = (
        np.random.default_rng(0),
        Optimizer({"n": (1, 20, "int")}, budget=20, noise_sd=noise_sd),
    )
    runs = played(optimizer, lambda n: -((n - 12) ** 2) / 4 + noise_sd * rng.normal(), batch=4)
    assert (len({run["n"] for run, _ in runs}) < 20) == (noise_sd > 0)


def test_the_best_run_is_not_the_luckiest_and_repeats_narrow_its_interval():
    values = {"a": [5, 7] * 8, "b": [9, 1, 2, 0, 3], "c": [0, 2]}
    best = told(
        [({"kind": k}, v) for k in values for v in values[k]], {"kind": list(values)}, noise_sd=2
    ).best()
    assert best.settings == {"kind": "a"}
    assert best.mean == pytest.approx(6, abs=0.25)
    assert best.sd == pytest.approx(2 / math.sqrt(16), rel=0.1)


def test_it_keeps_away_from_failed_runs():
    optimizer = Optimizer({"x": (0, 1), "y": (0, 1)}, budget=30)
    runs = played(optimizer, lambda x, y: None if x > 0.6 else x - (y - 0.5) ** 2)
    # The fit to the results alone rises toward x = 1, so it would fail every time.
    assert sum(value is None for _, value in runs) < 15
    assert optimizer.best().mean > 0.5


def test_importance_is_each_settings_share_of_the_variance():
    space = dict.fromkeys("xyz", (0, 1))
    optimizer = told([(run, 2 * run["y"] + run["x"]) for run in Optimizer(space).ask(32)], space)
    assert optimizer.importance() == pytest.approx({"y": 0.8, "x": 0.2, "z": 0}, abs=0.03)


def test_equal_results_and_a_used_up_space_still_give_runs():
    assert (
        len({run["x"] for run, _ in played(Optimizer({"x": (0, 1)}, budget=8), lambda x: 3)}) == 8
    )
    assert sorted(run["k"] for run in Optimizer({"k": [10, 2]}).ask(4)) == [2, 2, 10, 10]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Optimizer({f"x{i}": (0, 1) for i in range(21)}), "number of settings"),
        (lambda: Optimizer(SETTINGS, budget=100_001), "budget=100001"),
        (lambda: Optimizer(SETTINGS).ask(1001), "limit is 1,000"),
        (lambda: Optimizer({"x": (0, 1, "log")}), "above 0"),
        (lambda: Optimizer({"x": (2, 1)}), "x="),
        (lambda: Optimizer({"x": (0, 1, 0)}), "the step of x"),
        (lambda: Optimizer({"x": (0, 1, 2)}), "does not fit"),
        (lambda: Optimizer({"x": (0, 4, 0.5, "int")}), "does not fit"),
        (lambda: Optimizer({"x": (0, 4, 1, 2)}), "with a step"),
        (lambda: Optimizer({"x": [1, 9, "log"]}), "write a range as"),
        (lambda: Optimizer({"x": [1, math.inf]}), "a level of x"),
        (lambda: Optimizer({"x": (0, 1)}).withdraw({"x": 1}), "No pending run"),
        (lambda: Optimizer({"x": ("a", "b")}), "list of categories"),
        (lambda: Optimizer({"x": (1, 9, "log")}).tell({"x": 0}, 1), "x=0 is not allowed"),
        (lambda: Optimizer({"x": (0, 1)}).tell({"x": 1}, math.inf), "value=inf"),
        (lambda: Optimizer({"x": (0, 1)}).tell({}, 1), "no value for 'x'"),
        (lambda: Optimizer({"x": (0, 1)}).best(), "No run has a result"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_interval_of_the_best_run_allows_for_noise_that_no_repeat_has_shown():
    held = 0
    for seed in range(30):
        noise = np.random.default_rng(seed).normal(0, 5, 12)
        start = Optimizer(SETTINGS, seed=seed).ask(12)
        best = told([(run, reactor(**run) + x) for run, x in zip(start, noise, strict=True)]).best()
        held += abs(best.mean - reactor(**best.settings)) <= 1.96 * best.sd
    assert held >= 25  # a true 95% interval holds fewer in 1 of 300 such tests


def test_results_that_differ_less_than_the_stated_noise_give_the_error_of_their_mean():
    runs = [({"x": x / 5}, 10 + x / 100) for x in range(5)]
    optimizer = Optimizer({"x": (0, 1)}, noise_sd=5)
    for run, value in runs:
        optimizer.tell(run, value)
    assert optimizer.best().sd == pytest.approx(5 / math.sqrt(5), rel=0.01)


def test_the_reported_fit_is_a_plain_average_over_kernels_and_noises():
    x, y = np.linspace(0, 1, 7)[:, None], np.array([0.1, 1.2, 0.7, 2.0, 1.1, 1.4, -0.3])
    optimizer = Optimizer({"x": (0, 1)})
    for point, value in zip(x, y, strict=True):
        optimizer.tell({"x": point.item()}, value)
    best, z = optimizer.best(), (y - y.mean()) / y.std()
    at = x[:, 0].tolist().index(best.settings["x"])
    rows = []
    for a, b, c in stats.norm.ppf(stats.qmc.Sobol(3, rng=0).random(4096)):
        correlation = Matern52(lengthscale=0.2 * math.exp(0.8 * c))(x, x)
        prior = 0.5 * math.exp(2 * a) * correlation + 1e4  # the constant is the unknown mean
        seen = prior + (0.7 * math.exp(b)) ** 2 * np.eye(7)
        gain = np.linalg.solve(seen, prior[at])
        weight = math.exp(-(z @ np.linalg.solve(seen, z) + np.linalg.slogdet(seen)[1]) / 2)
        rows.append([weight, gain @ z, prior[at, at] - gain @ prior[at]])
    weights, means, variances = np.transpose(rows)
    mean = np.average(means, weights=weights)
    sd = math.sqrt(np.average(variances + (means - mean) ** 2, weights=weights))
    assert (best.mean, best.sd) == pytest.approx(
        (y.mean() + y.std() * mean, 1.1 * y.std() * sd), rel=0.03
    )


def test_rounded_and_withdrawn_runs_use_the_budget_once():
    optimizer, made = Optimizer({"temp": (20, 200)}, budget=9), 0
    optimizer.withdraw(optimizer.ask()[0])
    while batch := optimizer.ask(3):
        for run in batch:
            optimizer.tell({"temp": round(run["temp"], -1)}, -abs(run["temp"] - 99))
            made += 1
    assert (made, optimizer.pending) == (9, [])


def test_a_run_between_steps_settles_the_nearest_and_informs_the_fit():
    optimizer = Optimizer({"temp": (20, 103, 5)})
    for temp in (40, 45):
        optimizer.begin({"temp": temp})
    optimizer.tell({"temp": 43.6}, 1)
    assert optimizer.pending == [{"temp": 40}]
    for temp in (22, 58, 67, 72, 83, 98):
        optimizer.tell({"temp": temp}, 1000 - (temp - 74) ** 2)
    assert [(x, type(x)) for x in optimizer.ask()[0].values()] == [(75, int)]


@pytest.mark.parametrize("name", ["cliff", "Goldstein–Price"])
@pytest.mark.slow
def test_cliffs_and_long_tails_do_not_hide_the_best(name):
    ours, theirs = (
        [benchmark.search(method, EXPERIMENTS[name], seed)[0] for seed in range(10)]
        for method in (benchmark.ours, partial(benchmark.with_optuna, "TPESampler"))
    )
    assert np.median(ours) < np.median(theirs)


def test_the_start_avoids_where_runs_have_failed():
    optimizer = Optimizer({"x": (0, 100)})
    for x in (10, 20, 60, 65, 70, 80, 90, 95):
        optimizer.tell({"x": x}, x if x < 50 else None)
    assert max(run["x"] for run in optimizer.ask(4)) < 60
