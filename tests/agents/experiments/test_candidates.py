"""A table of the runs that can be made."""

import numpy as np
import pandas as pd
import pytest

from gp_bandit_agents import Optimizer, suggest
from gp_bandit_agents.cli import main

STOCK = "ligand,conc\nXPhos,0.1\nXPhos,0.25\nSPhos,0.1\nPPh3,0.05\nPPh3,0.25\n"
ROWS = [("XPhos", 0.1), ("XPhos", 0.25), ("SPhos", 0.1), ("PPh3", 0.05), ("PPh3", 0.25)]


def pairs(runs):
    return [(run["ligand"], run["conc"]) for run in runs]


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "In stock\n\n" + text.replace("\n", "\r\n,\r\n"),
        lambda text: text + "XPhos,0.10\n",
    ],
)
def test_the_table_alone_gives_the_settings_and_each_row_comes_once(write, resave):
    assert sorted(pairs(Optimizer(candidates=write(resave(STOCK))).ask(5))) == sorted(ROWS)


def test_rows_are_named_and_a_used_up_compound_still_counts(write, capsys):
    runs = write("Ligand,conc,y\ndppf,0.5,90\nxphos,0.1,20\nXPhos,0.25,\nPPh3,0.05,failed\n")
    stock = write(STOCK, "stock.csv")
    found = suggest(runs, candidates=stock, maximize="y", batch=2)
    assert sorted(pairs(found.suggestions)) == [("PPh3", 0.25), ("SPhos", 0.1)]
    assert found.best.settings == {"ligand": "dppf", "conc": 0.5}
    assert "No candidate has ligand ['dppf']" in found.notes[0]
    rows = ", ".join(str(ROWS.index(run) + 2) for run in pairs(found.suggestions))
    assert found.notes[1].endswith(f"stock.csv, row {rows}.")
    assert main(["suggest", str(runs), f"--candidates={stock}", "--maximize=y", "--batch=2"]) == 0
    assert capsys.readouterr().out == f"{found}\n"


def test_named_settings_choose_the_columns_and_the_rows(write):
    found = suggest(None, {"conc": (0.1, 0.2)}, candidates=write(STOCK), maximize="y")
    assert found.suggestions == [{"conc": 0.1}]
    assert "['ligand']" in found.notes[0]
    assert "row 3, 5, 6" in found.notes[1]


def test_a_column_that_the_runs_lack_is_no_setting(write):
    found = suggest(
        write("ligand,y\nXPhos,1\nPPh3,2\n", "r.csv"), candidates=write(STOCK), maximize="y"
    )
    assert found.suggestions == [{"ligand": "SPhos"}]
    assert "['conc']" in found.notes[0]


def test_percentages_in_one_table_alone_are_refused(write):
    with pytest.raises(ValueError, match="conc has % signs in only one"):
        suggest(
            write("ligand,conc,y\nXPhos,10%,1\n", "r.csv"), candidates=write(STOCK), maximize="y"
        )


def test_a_mixture_with_a_part_from_the_table_keeps_its_total(write):
    runs = write("wax,oil,water,y\n5,35,60,1\n10,60,30,3\n20,25,55,4\n30,50,20,2\n10,15,75,2\n")
    parts = dict.fromkeys(["oil", "water"], (0, 100))
    found = suggest(runs, parts, candidates={"wax": [5, 10, 20, 30]}, maximize="y", batch=3)
    assert [sum(run.values()) for run in found.suggestions] == pytest.approx([100] * 3)


@pytest.mark.parametrize(
    "space", [{"settings": {"t": (20, 100, 10)}}, {"candidates": {"t": range(20, 101, 10)}}]
)
def test_runs_that_were_set_a_little_off_are_not_suggested_again(write, space):
    runs = write("t,y\n20.1,1\n40.2,3\n59.9,failed\n80.3,4\n100.2,2\n30.1,2\n70.2,\n")
    found = suggest(runs, maximize="y", batch=2, **space)
    assert sorted(run["t"] for run in found.suggestions) == [50, 90]


def test_other_settings_stay_free(write):
    optimizer = Optimizer({"temp": (20, 100)}, candidates=write(STOCK), budget=18)
    while batch := optimizer.ask(3):
        assert {*pairs(batch)} <= {*ROWS}
        for run in batch:
            loss = ((run["temp"] - 70) / 20) ** 2 + (run["ligand"] != "PPh3") + 4 * run["conc"]
            optimizer.tell(run, -loss)
    best = {"ligand": "PPh3", "conc": 0.05, "temp": pytest.approx(70, abs=2)}
    assert optimizer.best().settings == best


def test_the_best_of_many_is_found_and_printed_with_every_digit():
    stock = pd.DataFrame(np.random.default_rng(0).random((6000, 2)), columns=["a", "b"])
    table, runs = stock.assign(y=-((stock["a"] - 0.3) ** 2) - (stock["b"] - 0.8) ** 2), None
    for _ in range(6):
        found = suggest(runs, candidates=table, maximize="y", batch=4)
        rows = [
            [*map(float, line.split(",")[:2])]
            for line in str(found).replace("\t", ",").split("\n")[2:6]
        ]
        runs = pd.concat([runs, pd.DataFrame(rows, columns=["a", "b"]).merge(table)])
    assert len(runs.drop_duplicates()) == 24
    assert runs["y"].max() == table["y"].max()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ligand,conc\n", {}, "number of rows"),
        (STOCK + "SPhos,\n", {}, "row 7.* no conc"),
        (STOCK + "SPhos,\n", {"settings": {"conc": (0, 1)}}, "row 7 has no conc"),
        (STOCK, {"settings": {"ligand": ["XPhos", "SPhos", "PPh"]}}, "row 5: ligand='PPh3'"),
        (STOCK, {"settings": {"conc": (1, 2)}}, "No row of"),
        (STOCK, {"constraints": ["conc >= 0.06", "conc <= 0.09"]}, "candidates.*0.06' and .*0.09'"),
        ("x\n" + "1\n" * 100_001, {}, "100,?001"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_table_is_one_error(write, text, options, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(candidates=write(text), **options)
