"""The optimizer, with a sheet as its only state."""

import json

import pandas as pd
import pytest

from gp_bandit_agents import Optimizer, suggest
from gp_bandit_agents.cli import main

SETTINGS = {
    "temp": (20, 200),
    "conc": (1e-4, 1e-1, "log"),
    "stages": (1, 8, "int"),
    "solvent": ["water", "ethanol"],
}
FLAGS = "--setting temp=20:200 --setting conc=1e-4:1e-1:log --setting stages=1:8:int --setting solvent=water,ethanol --maximize yield"
SHEET = """temp,conc,stages,solvent,yield
93.5,0.078,7,water,21.5
138,0.0006,4,ethanol,48
170,0.012,6,water,12.25
35,0.0001,1,ethanol,1
60,0.003,3,water,50
120,0.02,2,ethanol,55.5
199,0.1,8,ethanol,failed
120,0.02,2,ethanol,
"""


def test_the_sheet_gives_what_the_optimizer_gives_and_stays_as_it_is(write, capsys):
    path, optimizer = write(SHEET), Optimizer(SETTINGS, budget=30)
    *told, pending = pd.read_csv(path, na_values="failed").to_dict("records")
    for run in told:
        value = run.pop("yield")
        optimizer.tell(run, value)
    optimizer.begin({name: pending[name] for name in SETTINGS})
    assert (
        main(["suggest", str(path), *FLAGS.split(), "--batch", "3", "--budget", "30", "--json"])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["suggestions"], found["best"]) == (optimizer.ask(3), vars(optimizer.best()))
    assert "row 9" in found["notes"][0]
    assert path.read_text() == SHEET


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "Reactor 3\n\n" + text.upper().replace("\n", "\r\n,,,,\r\n"),
        lambda text: "".join(
            f"{i or 'run'}\t{line}\n"
            for i, line in enumerate([*text.replace(",", "\t").splitlines(), "\t" * 4])
        ),
    ],
)
def test_any_form_gives_the_same_runs_and_takes_back_its_own_rows(write, resave):
    clean = suggest(write(SHEET), SETTINGS, maximize="yield", batch=2)
    found = suggest(write(resave(SHEET)), SETTINGS, maximize="yield", batch=2)
    assert found.suggestions == clean.suggestions
    rows = "\n".join(str(found).split("\n")[2:4])
    pasted = suggest(write(resave(SHEET) + rows), SETTINGS, maximize="yield", budget=10)
    assert pasted.suggestions == []
    for run, suggested in zip(pasted._optimizer.pending[1:], found.suggestions, strict=True):
        rounded = {name: pytest.approx(suggested[name], rel=1e-3) for name in ("temp", "conc")}
        assert run == suggested | rounded


def test_a_workbook_and_a_frame_are_read_too(write, tmp_path):
    frame = pd.read_csv(write(SHEET))
    frame.to_excel(tmp_path / "runs.xlsx", index=False)
    clean = suggest(write(SHEET), SETTINGS, maximize="yield")
    for source in (frame, tmp_path / "runs.xlsx"):
        found = suggest(source, SETTINGS, maximize="yield")
        assert (found.suggestions, found.best) == (clean.suggestions, clean.best)


def test_no_rows_give_a_start(write):
    for source in (None, write("", "empty.csv"), write(SHEET.split("\n")[0])):
        found = suggest(source, SETTINGS, minimize="yield", batch=4)
        assert (found.suggestions, found.best) == (Optimizer(SETTINGS).ask(4), None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.012,", "0,", "row 4: conc=0.*log scale"),
        ("12.25", "<1", "row 4: '<1' is not a number.*half the limit"),
        (",6,", ",6.5,", "row 4: stages=6.5.*whole"),
        ("3,water", "3,watr", "row 6: solvent='watr'.*'water'"),
        ("stages", "stage", "no column 'stages'.*'stage'"),
        ("35,", ",", "row 5 has no temp"),
        ("12.25", "12,25", "row 4 has more cells"),
        ("12.25", "lost", "row 4: 'lost' is not a number"),
        (
            "ethanol,\n",
            "ethanol,\n" + "".join(f"{i},0.1,1,water,1\n" for i in range(994)),
            "1,001 distinct",
        ),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_cell_is_an_error_with_its_row(write, old, new, message):
    with pytest.raises(ValueError, match=message):
        suggest(write(SHEET.replace(old, new)), SETTINGS, maximize="yield")


@pytest.mark.parametrize("setting", ["temp", "temp=20", "temp=0,5:2,5", "temp=1:2:lin", "=1:2"])
def test_a_bad_setting_is_one_error(setting, capsys):
    assert main(["suggest", "--setting", setting, "--maximize", "y"]) == 2
    assert f"--setting {setting}" in capsys.readouterr().err


def test_a_users_text_stays_text(write, tmp_path, capsys):
    path = write(
        "$x$,kind,y\n" + "".join(f"{i},{['=1+1', '$b$'][i % 2]},{i * (6 - i)}\n" for i in range(7))
    )
    flags = ["--setting", "$x$=0:9", "--setting", "kind==1+1,$b$", "--maximize", "y"]
    assert main(["suggest", *flags, "--batch", "2"]) == 0
    assert ",'=1+1," in capsys.readouterr().out
    assert main(["suggest", str(path), *flags, "--plot", str(tmp_path / "fit.svg")]) == 0
    figure = suggest(path, {"$x$": (0, 9), "kind": ["=1+1", "$b$"]}, maximize="y").plot()
    labels = [figure.axes[0].xaxis.label, *figure.axes[1].get_xticklabels()]
    assert [(x.get_text(), x.get_parse_math()) for x in labels] == [
        ("$x$", False),
        ("=1+1", False),
        ("$b$", False),
    ]


@pytest.mark.parametrize(("text", "status"), [("1:8:int,log", 2), ("1,5:2.5", 2), ("1:1,1:2", 0)])
def test_a_mistyped_range_is_not_taken_for_categories(text, status):
    assert main(["suggest", f"--setting=n={text}", "--maximize=y"]) == status


def test_a_batch_of_near_repeats_says_why(write):
    runs = write("a,y\n30,10\n70,50\n110,80\n110,76\n150,55\n190,12\n")
    notes = suggest(runs, {"a": (20, 200)}, maximize="y", batch=8).notes
    assert any("repeated on purpose, because the results are noisy" in note for note in notes)
