"""Linear constraints, stated or found in a sheet."""

import io
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gp_bandit_agents import Optimizer, suggest
from gp_bandit_agents.cli import main

PARTS = dict.fromkeys(["flour", "sugar", "fat"], (0, 100))
BLENDS = (
    "flour,sugar,fat,y\n70,10,20,3\n50,30,20,8\n40,20,40,5\n33,33,33,6\n55,5,40,1\n25,60,15,4\n"
)


def printed(found):
    """The rows to paste, as exact numbers."""
    text = str(found).split("\n\n")[0].partition("\n")[2]
    rows = pd.read_csv(io.StringIO(text.replace("\t", ",")), dtype=str).dropna(axis=1)
    return rows.map(lambda cell: cell if cell.isalpha() else Fraction(cell))


def test_a_mixture_keeps_its_total_as_printed(write):
    found = suggest(write(BLENDS), PARTS, maximize="y", batch=4)
    assert printed(found).sum(axis=1).tolist() == [100] * 4
    assert "In these runs flour + sugar + fat = 100" in found.notes[0]
    assert [text for text in found.notes if "Outside" in text] == []
    free = suggest(
        write(BLENDS), PARTS, maximize="y", batch=4, constraints=["flour+sugar+fat<=300"]
    )
    assert (printed(free).sum(axis=1) != 100).any()


def test_a_total_is_found_among_other_settings_and_with_a_part_that_never_varied():
    runs = pd.DataFrame({"flour": [0.7, 0.5, 0.4, 0.2], "fat": 0.1, "oven": [180, 200, 170, 190]})
    runs = runs.assign(sugar=0.9 - runs["flour"], minutes=30, y=[1, 4, 2, 3])
    space = dict.fromkeys(PARTS, (0, 1)) | {"oven": (150, 220), "minutes": (10, 60)}
    found = printed(suggest(runs, space, maximize="y", batch=5))
    assert found[[*PARTS]].sum(axis=1).tolist() == [1] * 5
    assert found["fat"].nunique() > 1


@pytest.mark.parametrize("seed", range(5))
def test_no_total_is_found_where_there_is_none(seed):
    space = {f"x{i}": (0, 100) if i % 2 else (1, 5, "int") for i in range(12)}
    runs = pd.DataFrame(Optimizer(space, seed=seed).ask(5)).round().assign(y=None)
    assert not any("In these runs" in note for note in suggest(runs, space, maximize="y").notes)


KINDS = [
    (0, 10), (0.01, 10, "log"), (0, 10, "int"), [0, 1, 2.5, 5, 10], (0, 10.05, 0.1), (-3, 12, 2),
    (0.25, 10, 0.25, "log"),
]  # fmt: skip


def takes(kind, value):
    if isinstance(kind, list):
        return value in kind
    low, high, *step = (Fraction(str(x).replace("int", "1")) for x in kind if x != "log")
    return low <= value <= high and not (step and (value - low) % step[0])


@given(
    st.lists(st.sampled_from(KINDS), min_size=3, max_size=3),
    st.lists(st.integers(-3, 3).filter(bool), min_size=6, max_size=6),
    st.sampled_from([0, 8]),
    st.sampled_from([[], ["kind", "a"], ["a", "b"], ["a", "b", "c", "kind"]]),
    st.sampled_from([{}, {"require": ["z <= 3"]}, {"minimize": "z"}]),
)
@settings(max_examples=40)
@pytest.mark.slow
def test_every_suggestion_obeys_as_printed(kinds, weights, finished, listed, aims):
    space, weights = dict(zip("abc", kinds, strict=True)), np.reshape(weights, (2, 3))
    limits = weights @ [1, 5, 1]
    sums = ["{}*a + {}*b + {}*c".format(*row) for row in weights]
    rules = {"constraints": [f"{sums[0]} = {limits[0]}", f"{sums[1]} <= {limits[1] + 2}"]}
    stock = [(1, 5, 1, "p"), *np.random.default_rng(0).integers(0, 41, (60, 4)) / 4]
    stock = pd.DataFrame(stock, columns=[*"abc", "kind"]).assign(kind=[*"pqp"] * 20 + ["q"])[listed]
    rules["candidates"], runs = stock if listed else None, None
    space["kind"] = [*"pqr"]
    if finished:
        runs = pd.DataFrame(Optimizer(space, **rules).ask(finished))
        runs = runs.assign(y=runs["a"] - (runs["b"] - 4) ** 2, z=runs["c"] + runs.index).astype(
            object
        )
        runs.loc[0, "y"], runs.loc[1, ["y", "z"]] = "failed", None
    found = printed(suggest(runs, space, maximize="y", batch=3, **rules, **aims))
    assert len(found) == 3
    for row in found[[*"abc"]].to_numpy():
        first, second = weights @ row - limits
        assert abs(first) < 1e-10
        assert second < 2 + 1e-10
        assert all(map(takes, kinds, row))
    for row in found[listed].to_numpy().tolist():
        assert row in stock.to_numpy().tolist()


def test_it_finds_a_best_blend_that_lies_on_a_limit():
    limits = ["flour + sugar + fat = 100", "10 <= sugar <= fat / 2"]
    optimizer = Optimizer(PARTS, budget=20, constraints=limits)
    while batch := optimizer.ask(2):
        for run in batch:
            optimizer.tell(run, -((run["sugar"] - 40) ** 2) - (run["fat"] - 30) ** 2)
    # The point of fat = 2 × sugar that is nearest to (40, 30).
    assert optimizer.best().settings == pytest.approx({"flour": 40, "sugar": 20, "fat": 40}, abs=1)


def test_nearly_parallel_equalities_and_names_with_spaces():
    space = dict.fromkeys(["oil", "oil (hot)", "e", "in"], (0, 100))
    texts = ["oil + Oil (hot) + e + in = 1e2", "1.01*oil + 1.02*oil (hot) + e + 1.03*in == 101.5"]
    for run in Optimizer(space, constraints=texts).ask(8):
        values = [*run.values()]
        assert (sum(values), np.dot(values, [1.01, 1.02, 1, 1.03])) == pytest.approx((100, 101.5))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["flour + sugr = 100"], "'sugr', which is not a setting. Did you mean 'sugar'"),
        (["flour * fat <= 3"], "is not linear"),
        (["flour / 0 <= 3"], "is not linear"),
        (["flour + fat"], "has no ="),
        (["flour < 3"], "may only have"),
        (["flour - flour = 0"], "limits no setting"),
        (["kind <= 3"], "not numbers"),
        (["print(1) = flour"], "is not understood"),
        (["-" * 900 + "flour = 1e999"], "The constraint"),
        (["flour >= 70", "fat <= 50", "flour + sugar <= 60"], r"meet 'flour >= 70' and 'flour \+"),
    ],
)
def test_a_bad_constraint_is_one_error(texts, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(PARTS | {"kind": ["a", "b"]}, constraints=texts)


def test_the_command_takes_constraints_and_steps(capsys):
    command = ["suggest", "--setting=a=0:9:int", "--setting=b=0:9:int", "--maximize=y"]
    assert main([*command, "--constraint", "a + 2*b = 5", "--constraint", "a >= 4"]) == 0
    assert "\n5,0,\n" in capsys.readouterr().out
    stepped = [*command, "--setting=c=0.1:1:0.2", "--constraint=a + b = 0", "--constraint"]
    assert main([*stepped, "0.2 <= c <= 0.4"]) == 0
    assert "\n0,0,0.3,\n" in capsys.readouterr().out
    assert main([*stepped, "c >= 0.95"]) == 2
    assert "ranges and steps were found that meet 'c >= 0.95'." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "scale", "stated"),
    [
        (BLENDS + "45,25,20,7\n", 1, []),
        ("flour,sugar,fat,y\n100,100,50,1\n50,150,50,2\n0,50,200,3\n83.3,83.3,83.3,4\n", 2.5, []),
        ("flour,sugar,fat,y\n10,40,50,1\n30,20,50,2\n45,5,50,3\n", 1, ["flour + sugar <= 80"]),
    ],
)
def test_a_total_outlasts_a_slip_a_rounding_and_another_constraint(write, text, scale, stated):
    space = dict.fromkeys(PARTS, (0, 100 * scale))
    found = suggest(write(text), space, maximize="y", batch=3, constraints=stated)
    assert printed(found).sum(axis=1).tolist() == [100 * scale] * 3
