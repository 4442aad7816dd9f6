"""Requirements on further results, and several objectives."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import tradeoffs
from gp_bandit_agents import Optimizer, suggest
from gp_bandit_agents.cli import main
from gp_bandit_agents.experiments.front import log_expected_gain, open_boxes

SETTINGS = {"t": (0, 100, 5)}
SHEET = """t,yield,purity,cost
10,20,99,1
30,45,97,3
50,70,95,5
70,85,90,7
90,80,80,9
20,15,96,2
60,75,,6
80,99,failed,8
"""
BOTH = {"yield": "max", "purity": "max"}


@given(st.integers(1, 3), st.integers(0, 8), st.integers(0, 10**6))
@settings(max_examples=30)
def test_the_gain_of_a_known_result_is_the_hypervolume_that_it_adds(count, size, seed):
    *front, new = np.random.default_rng(seed).integers(0, 6, (size + 1, count)) + 0.0
    front = np.reshape(front, (-1, count))
    before, after = (tradeoffs.hypervolume(-x, (1,) * count) for x in (front, np.r_[front, [new]]))
    predicted = [(np.array([x]), np.zeros(1)) for x in new]
    gain = np.exp(log_expected_gain(open_boxes(front, -np.ones(count)), predicted))
    assert gain == pytest.approx([after - before])


def test_the_expected_gain_is_the_mean_over_draws():
    rng = np.random.default_rng(0)
    front, mean, sd = rng.random((5, 3)), np.array([0.6, 0.4, 0.7]), np.array([0.3, 0.1, 0.5])
    volumes = [
        tradeoffs.hypervolume(-np.r_[front, [x]], (0, 0, 0))
        for x in rng.normal(mean, sd, (2000, 3))
    ]
    gains = np.array(volumes) - tradeoffs.hypervolume(-front, (0, 0, 0))
    found = log_expected_gain(
        open_boxes(front, np.zeros(3)), [*zip(mean[:, None], sd[:, None], strict=True)]
    )
    assert math.exp(found[0]) == pytest.approx(gains.mean(), abs=3 * gains.std() / 2000**0.5)


def test_the_search_nears_the_front_of_zdt1():
    volume = tradeoffs.search("Optimizer", tradeoffs.FRONTS["ZDT1, 4 settings"], 0)[0]
    assert volume > 0.95 * (1.1**2 - 1 / 3)  # the front is 1 − √x


@pytest.mark.slow
def test_the_search_keeps_to_requirements_and_nears_the_published_optimum():
    found = [
        tradeoffs.search("Optimizer", tradeoffs.REQUIRED["Gramacy's toy"], x) for x in range(5)
    ]
    volumes, passed, _ = np.transpose(found)
    assert passed.mean() >= 0.8
    assert 2 - np.median(volumes) == pytest.approx(0.5998, abs=0.01)


def test_a_requirement_on_a_count_in_batches_with_failures():
    passed, bests = [], []
    for seed, text in enumerate(["cracks <= 0", "cracks < 1", "0 >= cracks"] * 2):
        space = dict.fromkeys("xy", (0, 1))
        optimizer = Optimizer(space, objective="z", require=[text], budget=30, seed=seed)
        for batch in range(10):
            for run in optimizer.ask(3):
                z, cracks = run["x"] - (run["y"] - 0.4) ** 2, max(0, math.ceil(8 * run["x"] - 4))
                optimizer.tell(run, None if run["y"] > 0.9 else {"z": z, "cracks": cracks})
                passed += [cracks == 0] * (batch >= 5)
        bests.append(optimizer.best().settings["x"])
    assert 0.4 < min(bests) <= max(bests) <= 0.5
    assert np.mean(passed) >= 0.8


def test_the_best_run_meets_the_requirements(write):
    found = suggest(write(SHEET), SETTINGS, maximize="yield", require=["Purity >= 95"])
    assert (found.best.settings, found.best_measured, found.front) == (
        {"t": 50},
        ({"t": 50}, 70),
        [],
    )
    assert "It meets Purity >= 95, with yield=70, Purity=95" in str(found)
    assert "Pending, with no Purity: row 8" in found.notes[0]
    for require, t in [(["purity > 95"], 30), (["96 <= purity <= 96.5"], 20), (["cost<2"], 10)]:
        assert suggest(
            write(SHEET), SETTINGS, objective="yield", require=require
        ).best.settings == {"t": t}
    none = suggest(write(SHEET), SETTINGS, maximize="yield", require=["purity >= 99.5"])
    assert (none.best, none.notes[0]) == (None, "No run meets purity >= 99.5 yet.")
    assert none.suggestions[0]["t"] < 10
    assert "best run" not in [line.get_label() for line in none.plot().axes[0].lines]


def test_a_constant_objective_gets_no_interval_and_several_results_need_a_header(write):
    rows = "10,0,1\n20,0,2\n30,0,3\n40,0,4\n50,0,5\n"
    aims = {"maximize": "yield", "require": ["cost <= 10"]}
    assert "interval" not in str(suggest(write("t,yield,cost\n" + rows), SETTINGS, **aims))
    with pytest.raises(ValueError, match="has no column 't'"):
        suggest(write(rows), SETTINGS, **aims)


def test_equal_repeats_on_a_limit_meet_it_and_a_far_result_is_no_failure():
    optimizer = Optimizer(SETTINGS, objective="yield", require=["purity >= 95.1"])
    for t in (20, 40, 60, 80, 100):
        optimizer.tell({"t": t}, {"yield": 90 + t / 100, "purity": 50})
    for _ in range(3):
        optimizer.tell({"t": 0}, {"yield": 3, "purity": 95.1})
    assert optimizer.best_measured() == ({"t": 0}, 3)


def test_the_sheet_gives_the_optimizers_front_and_runs(write, tmp_path, capsys):
    optimizer = Optimizer(SETTINGS, objective=BOTH, noise_sd={"purity": 0.5})
    for t, found, purity, _ in (line.split(",") for line in SHEET.split()[1:]):
        results = {"yield": float(found), "purity": float(purity) if purity.isdigit() else None}
        (optimizer.tell if purity else optimizer.begin)({"t": int(t)}, results)
    flags = "--setting t=0:100:5 --maximize yield --maximize purity --noise-sd purity=0.5 --batch 3"
    assert (
        main(["suggest", str(write(SHEET)), *flags.split(), "--json", f"--plot={tmp_path}/a.svg"])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["suggestions"], found["best"]) == (optimizer.ask(3), None)
    assert [run.settings["t"] for run in optimizer.front()] == [70, 50, 30, 10]
    assert found["front"][0] == {"settings": {"t": 70}, "results": {"yield": 85, "purity": 90}}


def test_the_plot_has_a_panel_for_each_pair(write):
    aims = {"maximize": ["yield", "purity"], "minimize": "cost", "require": ["yield >= 40"]}
    panels = suggest(write(SHEET), SETTINGS, **aims).plot().axes
    assert [x.get_ylabel() for x in panels] == [
        "purity (higher is better)",
        *["cost (lower is better)"] * 2,
    ]
    (front,) = (line for line in panels[1].lines if line.get_label() == "the front")
    assert front.get_xydata().tolist() == [[85, 7], [70, 5], [45, 3]]
    assert len(suggest(None, SETTINGS, **aims).plot().axes) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": ["purity >= 95"]}, "name the result to optimise"),
        ({"objective": "y", "require": ["p >= 95%"]}, "no unit or % sign"),
        ({"objective": "y", "require": ["p = 95"]}, "not understood"),
        ({"objective": "y", "require": ["p >= 9", "q < 1", "P <= 8"]}, "'p >= 9' and 'P <= 8'"),
        ({"objective": "y", "require": ["t <= 50"]}, "t is a setting"),
        ({"objective": dict.fromkeys("abcd", "max")}, "number of objectives"),
        ({"objective": {"a": "up"}}, "choose from max"),
        ({"objective": BOTH, "minimize": True}, "without minimize"),
        ({"objective": BOTH, "noise_sd": 2}, "which result has that noise"),
        ({"objective": BOTH, "noise_sd": {"purty": 2}}, "purity"),
    ],
)
def test_bad_aims_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Optimizer(SETTINGS, **options)


def test_a_run_needs_all_its_results_and_a_front_has_no_best():
    optimizer = Optimizer(SETTINGS, objective=BOTH)
    (run,) = optimizer.ask()
    for told, message in [(71, "as a dict"), ({"yield": 71, "purty": 9}, "lack 'purity'")]:
        with pytest.raises(ValueError, match=message):
            optimizer.tell(run, told)
    assert (optimizer.pending, optimizer.front()) == ([run], [])
    with pytest.raises(ValueError, match=r"call front\(\)"):
        optimizer.best()
