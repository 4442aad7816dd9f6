"""Tables as people type them: units, percentages, words, no header, and formulas."""

import openpyxl
import pandas as pd
import pytest

from gp_bandit_agents import advise, suggest

VALUES = "alternative,value\noat,45\noat,52.5\nrye,61\nrye,58\n"
WIDE = "10,20,40\n5.1,4.8,6\n5.6,5.3,6.2\n5.2,5.4,6.6\n"
RUNS = "humidity,hours,yield\n70,2,31\n20,7,12.5\n45,4,60\n90,9,22\n55,1,47\n"
SETTINGS = {"humidity": (0, 100), "hours": (1, 10)}


def saved(path, rows, percents=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in percents:
        book.active[cell].number_format = "0.0%"
    book.save(path / "data.xlsx")
    return path / "data.xlsx"


def next_runs(source, settings=SETTINGS):
    return suggest(source, settings, maximize="yield", batch=2)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("retype", "warning"),
    [
        (lambda text: text.replace("\n", "\n,kg/ha\n", 1), "row 2 is taken for units"),
        (lambda text: text.partition("\n")[2], "no header.*alternative, value"),
        (lambda text: text + "rye,n.d.\noat,Failed (hail)\n", "skipped.*row 6, 7"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(write, retype, warning, separator):
    text = retype(VALUES).replace(",", separator)
    with pytest.warns(UserWarning, match=warning):
        found = advise(write(text.replace("52.5", "52,5") if separator == ";" else text))
    assert found.to_json() == advise(write(VALUES)).to_json()


def test_percentages_are_read_as_shown(write, tmp_path):
    clean = advise(write(VALUES)).to_json()
    typed = "alternative,value\noat,45%\noat,52.5 %\nrye,61%\nrye,58\n"
    assert advise(write(typed)).to_json() == clean
    rows = [("alternative", "value"), ("oat", 0.45), ("oat", 0.525), ("rye", 0.61), ("rye", 0.58)]
    assert advise(saved(tmp_path, rows, ["B2", "B3", "B4", "B5"])).to_json() == clean
    with pytest.raises(ValueError, match=r"row 5: 0\.58 may be a fraction or a percentage"):
        advise(saved(tmp_path, rows, ["B2", "B3", "B4"]))


@pytest.mark.parametrize("high", [100, 1])
def test_a_setting_in_percent_fits_its_range_and_is_pasted_alike(write, tmp_path, high):
    frame = pd.read_csv(write(RUNS))
    rows = [[*frame], *frame.assign(humidity=frame["humidity"] / 100).to_numpy().tolist()]
    book = saved(tmp_path, rows, [f"A{row}" for row in range(2, 7)])
    found, clean = next_runs(book, SETTINGS | {"humidity": (0, high)}), next_runs(frame)
    assert found.best.settings["humidity"] == pytest.approx(0.45 * high)
    pasted = str(found).splitlines()[2].split("%")[0]
    assert float(pasted) == pytest.approx(clean.suggestions[0]["humidity"], abs=0.01)


def test_runs_with_units_or_with_no_header(write):
    clean = next_runs(write(RUNS)).to_json()
    for text in (RUNS.replace("\n", "\n%,h,(g)\n", 1), RUNS.partition("\n")[2]):
        with pytest.warns(UserWarning, match="for units|read as: humidity, hours, yield"):
            assert next_runs(write(text)).to_json() == clean


def test_a_standard_error_stands_for_an_sd(write):
    sds = advise(write("alternative,mean,sd,n\nA,5,2,16\nB,6,3,9\n"))
    assert advise(write("alternative,mean,SEM,n\nA,5,0.5,16\nB,6,1,9\n")).to_json() == sds.to_json()


@pytest.mark.parametrize("title", ["", "Dose trial,spring\n", "Trial,2031\n\n"])
@pytest.mark.parametrize("header", ["10,20,40", "low,mid,high"])
@pytest.mark.filterwarnings("ignore:.*above the header")
def test_a_wide_table_finds_its_header(write, title, header):
    clean = advise(pd.read_csv(write(WIDE)).set_axis(header.split(","), axis=1), wide=True)
    text = title + WIDE.replace("10,20,40", header)
    for content in (text, text.replace(",", ";").replace(".", ",")):
        assert advise(write(content), wide=True).to_json() == clean.to_json()


def test_a_title_as_wide_as_the_table_and_a_missing_header(write):
    text = "oat,rye\n5.1,4.8\n5.6,5.4\n5.2,5.3\n"
    clean = advise(write(text), wide=True).to_json()
    assert advise(write("Field trial,spring\n" + text), wide=True).to_json() == clean
    with pytest.raises(ValueError, match="may be names or measurements"):
        advise(write(text.partition("\n")[2]), wide=True)


def test_a_formula_with_no_stored_value_is_named_if_it_is_needed(tmp_path):
    rows = [["alternative", "value", "twice"], ["a", 1, "=2*B2"], ["a", 2], ["b", 4], ["b", 6]]
    assert advise(saved(tmp_path, rows)).best_now == "b"
    with pytest.raises(ValueError, match="cell B6 has a formula with no stored value"):
        advise(saved(tmp_path, [*rows, ["a", "=5*8"]]))
    with pytest.raises(ValueError, match="cell C2 has a formula"):
        next_runs(saved(tmp_path, [[*SETTINGS, "yield"], [50, 3, "=A2/B2"]]))


def test_a_side_column_of_another_kind_is_no_alternative(write):
    text = "a,b,humidity,checked\n10.1,10.9,45%,yes\n10.3,11.2,52%,no\n9.9,10.6,48%,yes\n"
    assert advise(write(text), wide=True).alternatives["name"].tolist() == ["a", "b"]


def test_a_range_of_fractions_is_told_by_the_cells_that_fit_it(write):
    runs = write("p,yield\n0%,1\n0%,2\n0%,1\n0%,2\n20%,5\n40%,9\n")
    assert next_runs(runs, {"p": (0, 0.5)}).best.settings == {"p": 0.4}


def test_yes_and_no_under_a_prior_are_counts_too(write):
    prior = write("alternative,mean,sd\na,5%,1%\nb,5%,1%\n", "prior.csv")
    rows = advise(write("alternative,value\na,yes\na,no\nb,no\n"), prior).to_json()
    assert rows == advise(write("alternative,successes,trials\na,1,2\nb,0,1\n"), prior).to_json()
