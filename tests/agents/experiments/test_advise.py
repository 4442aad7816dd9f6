"""Advice from a user's measurements, in files as people save them."""

import io
import json
import xml.etree.ElementTree as ET
from unittest.mock import ANY

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp_bandit_agents import advise, knowledge_gradient
from gp_bandit_agents.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*spellings are merged", "ignore:.*as Windows-1252")
CLEAN = "alternative,value\nNA,1.5\n007,2.25\nCafé au lait,-0.5\nNA,2.5\n007,1200.75\n"
PRIOR = "alternative,mean,sd\nA,20,3.46\nB,16,2.65\nC,22,3.87\n"
COV = ",C,A,B\nB,4,6,7\nA,3,12,6\nC,15,3,4\n"


def frame(*pairs):
    return pd.DataFrame(pairs, columns=["alternative", "value"])


@pytest.mark.slow
def test_the_correlated_example_from_files(write, capsys, tmp_path):
    files = [
        write("alternative,value\n"),
        "--prior",
        write(PRIOR, "p.csv"),
        "--cov",
        write(COV, "c.csv"),
    ]
    assert (
        main(
            [
                "advise",
                *map(str, files),
                "--noise-sd",
                "3",
                "--json",
                "--plot",
                str(tmp_path / "a.png"),
            ]
        )
        == 0
    )
    advice = json.loads(capsys.readouterr().out)
    assert (advice["measure_next"], advice["best_now"]) == ("C", "C")
    assert [row["kg"] for row in advice["alternatives"]] == pytest.approx(
        [0.15799008, 3.57263e-6, 0.28598182], rel=2e-6
    )
    assert advice["alternatives"][0] == {
        "p_best": ANY,
        "expected_loss": ANY,
        "name": "A",
        "count": 0,
        "mean": 20,
        "sd": 12**0.5,
        "kg": pytest.approx(0.158, abs=1e-3),
    }
    assert (tmp_path / "a.png").exists()


def test_correlated_measurements_from_dataframes():
    cov = np.array([[12, 6, 3], [6, 7, 4], [3, 4, 15.0]])
    prior = pd.DataFrame({"mean": [20, 16, 22]}, index=pd.Index(list("ABC"), name="alternative"))
    table = advise(
        frame(("b", 25)), prior, pd.DataFrame(cov, list("ABC"), list("ABC")), noise_sd=3
    ).alternatives
    mean, after = [20, 16, 22] + cov[1] * 9 / 16, cov - np.outer(cov[1], cov[1]) / 16
    assert table["mean"].tolist() == pytest.approx(mean)
    assert table["sd"].tolist() == pytest.approx(np.diag(after) ** 0.5)
    assert table["kg"].tolist() == pytest.approx(knowledge_gradient(mean, cov=after, noise_sd=3))


def test_few_repeats_borrow_three_degrees_of_freedom_and_only_upward():
    advice = advise(frame(("a", -4), ("a", -2), ("b", -5), ("b", -2), ("b", 1), ("c", -2.5)))
    assert advice.noise_sd == pytest.approx((20 / 3) ** 0.5)
    variances = [(2 + 2 * 9) / 3, 9, 20 / 3]
    assert advice.alternatives["sd"].tolist() == pytest.approx(
        np.sqrt(np.divide(variances, [2, 3, 1]))
    )
    assert (advice.measure_next, advice.best_now) == ("c", "b")
    assert "estimated from repeats" in str(advice)
    with pytest.raises(ValueError, match="--noise-sd"):
        advise(frame(("a", 1), ("b", 2)))


def test_remaining_and_minimize():
    prior = pd.DataFrame(
        {"alternative": list("abcd"), "mean": [1, 0.6, -0.2, 0.9], "sd": [0.3, 1, 2, 0.1]}
    )
    assert [
        advise(prior=prior, noise_sd=1, remaining=n).measure_next for n in (None, 1, 4, 5, 6, 7)
    ] == list("caabbc")
    low = advise(frame(("d", -1)), prior.assign(mean=-prior["mean"]), noise_sd=1, minimize=True)
    high = advise(frame(("d", 1)), prior, noise_sd=1)
    assert (low.measure_next, low.best_now) == (high.measure_next, high.best_now)
    assert low.alternatives.assign(mean=-low.alternatives["mean"]).equals(high.alternatives)


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (SEMICOLONS, "cp1252"),
        ("sep=;\n" + SEMICOLONS.replace("1200", "1.200"), "utf-8"),
        (CLEAN.replace("1200.75", '"1,200.75"').replace("-", "−"), "utf-8"),
        ("Trial 7, by value\n\n" + CLEAN.replace("\n", "\n,\n\n"), "utf-8"),
        (
            CLEAN.replace("alternative,value", " Alternative , VALUE ").replace(
                "NA,2.5", " na , 2.5 "
            ),
            "utf-8",
        ),
        ("".join(f"x,{line},\n" for line in CLEAN.splitlines()), "utf-8"),
    ],
)
def test_files_as_people_save_them(write, content, encoding):
    table = advise(write(content, "data.txt", encoding), noise_sd=1).alternatives
    assert table[["name", "count", "mean"]].to_numpy().tolist() == [
        ["NA", 2, 2],
        ["007", 2, 601.5],
        ["Café au lait", 1, -0.5],
    ]


def test_a_workbook(write, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Trial"],
        [],
        ["alternative", "value"],
        ["NA", 1.5],
        [7, "2,25"],
        ["Café au lait", -0.5],
        ["NA", 2.5],
        ["007", 1200.75],
    ]:
        sheet.append(row)
    sheet["A5"].number_format = "000"
    book.save(tmp_path / "data.xlsx")
    assert advise(tmp_path / "data.xlsx").to_json() == advise(write(CLEAN)).to_json()
    book.copy_worksheet(sheet)
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(ValueError, match="several sheets"):
        advise(tmp_path / "data.xlsx")


def test_other_column_names_and_an_empty_value(write, capsys):
    path = write("drug;yield\na;1\nb;\na;2\n")
    assert (
        main(
            [
                "advise",
                str(path),
                "--alternative-column",
                "drug",
                "--value-column",
                "yield",
                "--json",
            ]
        )
        == 0
    )
    printed, errors = capsys.readouterr()
    assert "skipped for an empty value: row 3" in errors
    assert [(row["name"], row["count"]) for row in json.loads(printed)["alternatives"]] == [
        ("a", 2)
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("alternative,value\nA,1\n\nB,lost\n", "row 4: 'lost' is not a number"),
        ("alternative,value\nA,1_0\n", "row 2: '1_0' is not a number"),
        ("alternative,value\nA,inf\n", "row 2: 'inf' is not a number"),
        ("alternative,value\n" + "A,1\n" * 300 + "B,1,5\n", "row 302 has more cells"),
        ("alternative,value,\nA,1,\nB,1,5\n", "row 3 has more cells"),
        ("alternative,value\nA,1e999\n", "row 2: '1e999' is not a number"),
        ("alternative,value\nA,1\nCc,2\n", "row 3: 'Cc' is not in the prior. Did you mean 'C'"),
        ("alternative,value\n,1\n", "row 2 has a value but no alternative"),
        ("alternative,value\nA,1,5\n", "row 2 has more cells than the header"),
        ("alternative,value,notes\nA,7,9,\n", "row 2 has more cells than the header"),
        ("alternative\tvalue\nA\t950\nB\t1.200\n", "row 3: '1.200' may have decimals"),
        ("alternative;value\nA;1.234\nB;7\n", "row 2: '1.234' may have decimals or thousands"),
        (
            "alternative;value\nA;1,5\nB;2.5\n",
            "row 3: '2.5' is not a number where the decimal mark is ','",
        ),
        ('alternative,value\n"A,1\nB,2\n', "row 2: its quotation marks"),
        ("alternative,valeu\nA,1\n", "no column 'value'.*Did you mean 'valeu'"),
        ("alternative,value,Value\nA,1,2\n", "2 columns named 'value'"),
    ],
)
def test_faults_in_measurements_are_named(write, content, message):
    with pytest.raises(ValueError, match=message):
        advise(write(content), write(PRIOR, "prior.csv"), noise_sd=1)


@pytest.mark.parametrize("twin", ["Oat.", "\uff2fat"])
def test_names_that_look_alike_are_pointed_out(write, twin):
    with pytest.warns(UserWarning, match="count as two alternatives"):
        advice = advise(write(f"alternative,value\nOat,1\n{twin},2\n"), noise_sd=1)
    assert advice.alternatives["name"].tolist() == ["Oat", twin]


def test_the_decimal_flag_settles_a_doubt_and_a_total_row_is_refused(write):
    path = write("alternative;value\nA;1.234\n")
    assert [
        advise(path, noise_sd=1, decimal=mark).alternatives["mean"][0]
        for mark in ("point", "comma")
    ] == [1.234, 1234]
    with pytest.raises(ValueError, match="row 7: 'Total' looks like a summary row"):
        advise(write(CLEAN + "Total,1206.5\nA footnote\n"))


@pytest.mark.parametrize(
    ("prior", "cov", "message"),
    [
        (PRIOR + "a,1,1\n", None, "row 5: 'a' is in row 2 too"),
        (PRIOR + "Total,58,10\n", None, "summary row"),
        (PRIOR.replace("2.65", "-2"), None, "row 3: sd is -2"),
        (PRIOR.replace("16", ""), None, "row 3 has an empty cell"),
        (PRIOR.replace("2.65", "7"), COV, "row 3: sd is 7, but the covariance gives 2.6"),
        (PRIOR, COV.replace("B,4,6", "B,5,6"), "symmetric"),
        (PRIOR, COV.replace("C,15,3,4\n", ""), "no row for 'C'"),
        (PRIOR, COV.replace(",C,A", ",D,A"), "header: 'D' is not in the prior"),
    ],
)
def test_faults_in_priors_are_named(write, prior, cov, message):
    with pytest.raises(ValueError, match=message):
        advise(None, write(prior, "prior.csv"), cov and write(cov, "cov.csv"), noise_sd=1)


def test_a_large_file_is_refused_unread(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(ValueError, match="limit is 100 MB"):
        advise(tmp_path / "large.csv")


def test_names_stay_text():
    advice = advise(frame(("$\\frac$", 1), ("\x1b[2J", 2)), noise_sd=1)
    assert "\x1b" not in str(advice)
    advice.plot().savefig(picture := io.BytesIO(), format="svg")
    assert ET.fromstring(picture.getvalue()).tag.endswith("svg")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A,9\nalternative,value\nB,1\n", "row 1 is above the header"),
        ('alternative,value,notes\nA,1,"\nB,2,"\n', "row 2: quotation marks join"),
    ],
)
def test_rows_that_are_not_read_earn_a_warning(write, content, message):
    with pytest.warns(UserWarning, match=message):
        advise(write(content), noise_sd=1)


def summary(advice):
    return advice.alternatives[["name", "count", "mean"]].to_numpy().tolist()


def test_merged_spellings_earn_a_warning_and_a_flag_keeps_them_apart(write, capsys):
    path = write("alternative,value\nCo,1\nCO,9\nNi,6\n")
    with pytest.warns(UserWarning, match="merged.*'Co' and 'CO'.*--case-sensitive"):
        assert advise(path, noise_sd=1).best_now == "Ni"
    assert main(["advise", str(path), "--noise-sd", "1", "--case-sensitive", "--json"]) == 0
    printed, errors = capsys.readouterr()
    assert (json.loads(printed)["best_now"], errors) == ("CO", "")
    prior = write("alternative,mean\nCo,0\nCO,0\nNi,0\n", "prior.csv")
    cov = write(",CO,Co,Ni\nCo,0,1,0\nCO,4,0,0\nNi,0,0,1\n", "cov.csv")
    apart = advise(path, prior, cov, noise_sd=1, case_sensitive=True)
    assert apart.alternatives["mean"].tolist() == pytest.approx([0.5, 7.2, 3])
    with pytest.raises(ValueError, match=r"row 2 too.*--case-sensitive"):
        advise(path, prior, cov, noise_sd=1)


@pytest.mark.parametrize("word", ["NA", "NaN", "n/a", "#N/A", "N/a", " null "])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_word_for_a_missing_value_is_skipped_with_a_warning(write, word, separator):
    path = write(f"alternative,value\nNA,1\nNA,{word}\nb,2\n".replace(",", separator))
    with pytest.warns(UserWarning, match="skipped for an empty value: row 3"):
        assert summary(advise(path, noise_sd=1)) == [["NA", 1, 1], ["b", 1, 2]]


def test_true_and_false_are_one_and_zero(write):
    for source in (
        write("alternative,value\na,True\na,False\nb,TRUE\n"),
        write("alternative;value\na;true\na;0\nb;1\n", "mixed.csv"),
        frame(("a", True), ("a", False), ("b", True)),
    ):
        assert summary(advise(source, noise_sd=1)) == [["a", 2, 0.5], ["b", 1, 1]]


def test_a_legacy_encoding_is_named_and_can_be_given(write, capsys):
    path = str(write("alternative,value\nовёс,1\nрожь,2\n", encoding="cp1251"))
    with pytest.warns(UserWarning, match="read as Windows-1252.*--encoding"):
        advise(path, noise_sd=1)
    assert main(["advise", path, "--noise-sd", "1", "--encoding", "cp1251"]) == 0
    assert "Best now: рожь" in capsys.readouterr().out
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(ValueError, match=f"cannot be read with encoding='{wrong}'"):
            advise(path, encoding=wrong)


@given(
    st.lists(
        st.text("aé−μ²€Ж中😀±°ü", min_size=1, max_size=6), min_size=1, max_size=4, unique=True
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_short_unicode_files_keep_their_names(tmp_path_factory, names, encoding):
    path = tmp_path_factory.mktemp("names") / "data.csv"
    path.write_text("alternative,value\n" + "".join(f"{name},1\n" for name in names), encoding)
    assert advise(path, noise_sd=1).alternatives["name"].tolist() == names


@pytest.mark.parametrize("variance", [1e12, 1e15])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_a_wide_covariance_is_as_good_as_a_flat_prior(variance, correlation):
    data = frame(("a", 3.0), ("a", 3.1), ("b", 2.9), ("c", 3.05), ("c", 3.2), ("c", 3.0))
    prior = pd.DataFrame({"alternative": list("abc"), "mean": 0.0})
    cov = variance * (correlation + (1 - correlation) * np.eye(3))
    wide = advise(data, prior, pd.DataFrame(cov, list("abc"), list("abc")), noise_sd=0.2)
    flat, simulated = advise(data, noise_sd=0.2).alternatives, ["p_best", "expected_loss"]
    pd.testing.assert_frame_equal(*(x.drop(columns=simulated) for x in (wide.alternatives, flat)))
    # Four standard errors of the 800,000 draws that a covariance takes.
    np.testing.assert_allclose(wide.alternatives[simulated], flat[simulated], atol=0.0023)
    assert wide.alternatives["sd"].tolist() == pytest.approx(0.2 / np.sqrt([2, 1, 3]))


def test_a_model_that_the_data_or_the_arithmetic_cannot_bear_earns_a_warning():
    data, names = frame(("a", 250), ("b", 251)), list("ab")
    prior = pd.DataFrame({"alternative": names, "mean": 0.0})
    with pytest.warns(UserWarning, match="10 prior standard deviations.*units"):
        advise(data, prior.assign(sd=2), noise_sd=1)
    with pytest.warns(UserWarning, match="rounding spoils"):
        advise(data, prior, pd.DataFrame(np.full((2, 2), 1e15), names, names), noise_sd=1)


@pytest.mark.parametrize("names", [["007", "7"], ["1.0", "1.10", "1.1"], ["TRUE", "False"]])
def test_names_that_all_look_like_numbers_stay_as_typed(write, names):
    path = write("alternative,value\n" + "".join(f"{name},1\n" for name in names))
    assert advise(path, noise_sd=1).alternatives["name"].tolist() == names
