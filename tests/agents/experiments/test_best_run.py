"""The best run, beside runs that are wild, failed, repeated or outside today's ranges."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from benchmarks import best_run
from gp_bandit_agents import Optimizer, suggest
from gp_bandit_envs.gp.evidence import Repeats
from gp_bandit_envs.gp.fit import fit
from gp_bandit_envs.gp.kernels import Matern52

SETTINGS = {"ph": (4, 9), "hours": (1, 12)}
RUNS = [(4.5, 2, 14), (5.5, 10, 37), (7, 5, 62), (8.5, 8, 35), (6.5, 6, 68), (5, 11, 22)]
BEST = {"ph": 6.5, "hours": 6}


def suggested(*more, settings=SETTINGS, sign=1, **options):
    runs = pd.DataFrame([(*x[:2], sign * x[2]) for x in RUNS] + [*more], columns=[*SETTINGS, "y"])
    return suggest(runs, settings, **{"maximize" if sign > 0 else "minimize": "y"}, **options)


@pytest.mark.parametrize(("value", "sign"), [(-999, 1), (-1e9, 1), (5000, -1), (-9999, -1)])
def test_a_wild_result_counts_as_failed(value, sign):
    found, failed = (suggested((8, 3, x), sign=sign) for x in (value, "failed"))
    assert (found.best, found.suggestions) == (failed.best, failed.suggestions)
    assert found.best_measured == (BEST, sign * 68)
    assert "Far from all other results: row 6" in found.notes[0]


def test_a_result_far_better_than_the_rest_is_pointed_out():
    assert "Far better than all other results: row 6" in suggested((6, 4, 680)).notes[0]


@pytest.mark.slow
def test_the_lowest_run_is_named_beside_diverged_ones():
    assert sum(best_run.names_the_lowest(100 ** (1 + seed % 2), seed) for seed in range(10)) >= 9


def test_closing_in_on_a_peak_makes_no_other_run_wild():
    optimizer = Optimizer({"x": (-1, 1)}, minimize=True)
    for x in (-0.9, -0.5, 0.3, 0.8, 1e-3, -2e-3, 3e-3, 1.5e-3, -2.5e-3):
        optimizer.tell({"x": x}, x**2)
    assert len(optimizer.runs().failed) == 0


def test_settings_that_mostly_fail_are_not_the_best():
    found = suggested(*[(6.5, 6, "failed")] * 3)
    assert found.best.settings == {"ph": 7, "hours": 5}
    assert "Best measured y: 68, at ph=6.5, hours=6" in str(found)
    assert json.loads(found.to_json())["best_measured"] == {"settings": BEST, "value": 68}
    assert "row 6, 7, 8" in found.notes[0]


def test_a_stated_noise_gives_way_to_repeats():
    repeats = [(6.5, 6, 50), (6.5, 6, 83)]
    found = suggested(*repeats, noise_sd=0.02)
    assert "0.02 is not used" in found.notes[0]
    assert found.best == suggested(*repeats).best
    optimizer = Optimizer(SETTINGS, noise_sd=0.02)
    for value in (68, 50, 83):
        optimizer.tell(BEST, value)
    with pytest.warns(UserWarning, match="0.02 is not used"):
        assert optimizer.best().sd > 5


def test_a_setting_that_was_never_varied_has_no_share():
    runs = pd.DataFrame(RUNS, columns=[*SETTINGS, "y"]).assign(salt=2)
    found = suggest(runs, SETTINGS | {"salt": (0, 10)}, maximize="y")
    assert found.importance["salt"] == 0
    assert "Never varied, so nothing is known of: salt" in str(found)


@pytest.mark.parametrize("narrow", [(0, 4), (0, 4, "int"), [0, 1, 2, 3, 4]])
def test_runs_outside_the_range_inform_the_fit_and_are_not_recommended(narrow):
    for side in (-1, 1):
        optimizer = Optimizer({"x": narrow})
        for x in (-4, -3, -2, -1, 2, 5, 6, 7, 8):
            optimizer.tell({"x": x}, side * x)
        assert optimizer.ask()[0]["x"] == pytest.approx(2 + 2 * side)
        assert optimizer.best().settings == {"x": 2}
        assert optimizer.best_measured()[0] == {"x": 2 + 6 * side}


def test_a_run_just_past_a_limit_counts_as_within_it():
    assert suggested((9.02, 6, 99), noise_sd=1).best.settings["ph"] == 9.02
    assert "Outside the ranges, steps or constraints: row 6" in suggested((11, 6, 99)).notes[0]


def test_the_limit_counts_distinct_designs():
    rng, x = np.random.default_rng(0), np.repeat(np.linspace(0, 1, 40), 30)
    runs = pd.DataFrame({"x": x, "y": np.sin(3 * x) + rng.normal(0, 0.3, len(x))})
    found = suggest(runs, {"x": (0, 1)}, maximize="y", budget=1300)
    assert abs(found.best.mean - 1) < 3 * found.best.sd < 3 * 0.3 / 30**0.5
    within = runs.groupby("x")["y"].var().mean() ** 0.5
    assert f"estimated at {within:.2g}." in found.notes[-1]


def test_a_fit_to_the_means_of_repeats_is_that_to_every_value():
    rng, counts = np.random.default_rng(0), np.array([1, 4, 2, 1, 6, 3])
    points, group = rng.random((6, 2)), np.repeat(range(6), counts)
    values = np.sin(5 * points[group, 0]) + rng.normal(0, 0.2, len(group))
    means = np.bincount(group, values) / counts
    repeats = Repeats(counts, ((values - means[group]) ** 2).sum())
    plain, short = (
        fit(Matern52(), points[group], values)[0],
        fit(Matern52(), points, means, repeats=repeats)[0],
    )
    for part in (lambda x: x.noise_sd, lambda x: x.mean, lambda x: x.kernel.lengthscale):
        assert part(short) == pytest.approx(part(plain), rel=1e-3)


def test_numbers_as_numpy_and_torch_give_them():
    optimizer = Optimizer({"level": np.arange(0.1, 0.6, 0.1), "x": (0.1, 0.7)})
    optimizer.begin({"level": 0.1 + 0.2, "x": 0.1})
    optimizer.tell({"level": 0.3, "x": np.float32(0.1)}, np.array(2.0))
    optimizer.tell({"level": np.float32(0.3), "x": torch.tensor(0.7)}, torch.tensor(5.0))
    optimizer.tell({"level": 0.5, "x": 0.2}, torch.tensor(float("nan")))
    assert optimizer.pending == []
    assert optimizer.runs().finished.tolist() == [[0.5, 0], [0.5, 1]]
    assert optimizer.best_measured()[1] == 5


@pytest.mark.slow
@pytest.mark.thorough
def test_the_interval_holds_the_truth_under_heavy_noise():
    cases = [case for name, case in best_run.CASES.items() if "16 ×" in name or "Six" in name]
    held = [
        best_run.holds_the_truth(next(best_run.searched(case, seed)), case.experiment.loss)
        for case in cases
        for seed in range(30)
    ]
    assert stats.binomtest(sum(held), len(held), 0.92, "less").pvalue > 0.01
