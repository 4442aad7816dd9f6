"""Daily exports of an A/B test, whose rows add up unequal numbers of visitors."""

import numpy as np
import pandas as pd
import pytest

from gp_bandit_agents import advise


def days(share):
    """B earns a fifth more from each visitor, and has this share of A's."""
    rng = np.random.default_rng(0)
    visitors = (rng.integers(1000, 2000, (2, 14)) * [[1], [share]]).astype(int).ravel()
    each = rng.normal(np.repeat([1.5, 1.8], 14), 0.1)
    names = np.repeat(["A", "B"], 14)
    return pd.DataFrame({"alternative": names, "Visitors": visitors, "value": each * visitors})


def test_totals_over_unequal_traffic_are_refused_and_then_divided():
    table = days(0.25)
    with pytest.raises(ValueError, match="--trials 'Visitors'"):
        advise(table)
    advice = advise(table, trials="visitors")
    each = (table["value"] / table["Visitors"]).groupby(table["alternative"]).mean()
    assert advice.best_now == "B"
    assert advice.alternatives["mean"].tolist() == pytest.approx(each.tolist())


def test_rates_beside_unequal_traffic_and_totals_over_equal_traffic_are_values():
    table = days(0.25)
    rates = table.assign(value=table["value"] / table["Visitors"])
    equal = np.tile(table["Visitors"][:14], 2)
    totals = rates.assign(Visitors=equal, value=rates["value"] * equal)
    assert advise(rates).best_now == advise(totals).best_now == "B"


def test_one_persons_visits_are_no_traffic():
    visits = np.array([1, 2, 3, 4, 2, 4, 6, 8])
    table = pd.DataFrame({"alternative": [*"AAAABBBB"], "visits": visits, "value": 5 * visits})
    assert advise(table).best_now == "B"


@pytest.mark.parametrize("wide", [True, ["A value", "B value"]])
def test_a_wide_table_with_each_alternatives_traffic_is_refused(wide):
    table = days(0.25).assign(day=[*range(14)] * 2).pivot(index="day", columns="alternative")
    table.columns = [f"{name} {what}" for what, name in table.columns]
    with pytest.raises(ValueError, match="rows of its own"):
        advise(table.reset_index(drop=True), wide=wide)


@pytest.mark.parametrize(("cell", "message"), [("0", "whole number from 1"), ("", "empty cell")])
def test_a_total_needs_its_visitors(write, cell, message):
    with pytest.raises(ValueError, match=f"row 3.* {message}"):
        advise(write(f"alternative,value,n\nA,5,2\nB,6,{cell}\n"), trials="n")


@pytest.mark.parametrize("spelt", ['"$1,250.50"', "£ 1250.5", '"1.250,50 €"', "1250.5"])
def test_amounts_may_have_a_currency(write, spelt):
    advice = advise(write(f"alternative,value\nA,{spelt}\nB,-3\n"), noise_sd=1)
    assert advice.alternatives["mean"].tolist() == [1250.5, -3]


def test_two_currencies_are_refused(write):
    with pytest.raises(ValueError, match=r"row 3: the amounts are in \$ and €"):
        advise(write("alternative,value\nA,$5\nB,€6\n"), noise_sd=1)
