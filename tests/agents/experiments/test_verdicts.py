"""`advise` on ordinary data: shared rates, unknown noise, blocks, slips and running totals."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import advice as simulated
from benchmarks.advice import counts, rows
from gp_bandit_agents import advise
from gp_bandit_agents.cli import main

RAMP = pd.DataFrame(
    [("May", "A", 380, 9500), ("May", "B", 17, 500), ("June", "A", 600, 5000), ("June", "B", 520, 5000)],
    columns=["month", "alternative", "successes", "trials"],
)  # fmt: skip
PAIRS = pd.DataFrame({"old": [12.3, 48.1, 30.7, 77.2, 59.9], "new": [13.0, 48.6, 31.5, 77.8, 60.7]})


def assert_at_most(share, limit, trials):
    """It fails a true share of `limit` once in 1,000 times. The benchmark has more trials."""
    assert stats.binomtest(round(share * trials), trials, limit, "greater").pvalue > 1e-3


@pytest.mark.parametrize("case", simulated.EQUAL_MEANS)
def test_equal_means_seldom_give_a_winner(case):
    trials = 50 if "Counts" in case or "pairs" in case else 150
    assert_at_most(simulated.false_winners(simulated.EQUAL_MEANS[case], trials, 0), 0.05, trials)


def test_power_is_near_that_of_welchs_test():
    ours, welch = simulated.power(0.75, 0, 200, 0)
    assert ours >= welch - 0.05


def test_looking_until_the_stop_keeps_to_the_tolerance():
    losses = simulated.loss_at_the_stop(2, 1, 60, 0)[:, 0]
    assert losses.mean() - 2 * stats.sem(losses) <= simulated.TOLERANCE


def test_a_small_arm_of_a_rollout_does_not_win_for_being_small():
    wrong, stated = simulated.rollout((0.002, 0.001), 15, 0)
    assert_at_most(wrong, stated + 0.05, 15)


@pytest.mark.parametrize("trials", [0, 3, 80])
@pytest.mark.parametrize("minimize", [False, True])
def test_an_arm_with_little_data_looks_like_the_others(trials, minimize):
    advice = advise(counts([45, 0], [30_000, trials]), tolerance=1e-4, minimize=minimize)
    assert advice.alternatives["p_best"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert advice.alternatives["mean"][1] == pytest.approx(0.0015, rel=0.4)
    assert advice.stop is False


def test_rates_that_plainly_differ_are_not_forced_together():
    assert advise(counts([5, 3], [100_000, 3])).alternatives["p_best"][1] > 0.999


@pytest.mark.parametrize("cells", ["0.2,0.1", "20%,10%"])
def test_a_prior_for_counts_is_the_beta_with_its_mean_and_sd(write, cells):
    prior = write(f"alternative,mean,sd\nold,{cells}\nnew,{cells}\nnext,{cells}\n")  # Beta(3, 12)
    table = advise(counts([4, 0], [10, 5]), prior).alternatives
    assert table["mean"].tolist() == pytest.approx([7 / 25, 3 / 20, 3 / 15])
    with pytest.raises(ValueError, match=r"'old' has mean 20 .* no rate can have"):
        advise(counts([4, 0], [10, 5]), write("alternative,mean,sd\nold,20,10\nnew,20,10\n"))


def test_yes_and_no_are_counts(write):
    text = "alternative,value\n" + "old,yes\n" * 3 + "old,No\n" * 9 + "new,no\n" * 4
    assert advise(write(text)).to_json() == advise(counts([3, 0], [12, 4])).to_json()


def test_each_mean_is_students_t_with_its_own_noise():
    rng = np.random.default_rng(0)
    samples = [np.array([-3, -1, 0, 1, 3]) * sd + mean for mean, sd in [(0, 1), (-2, 4)]]
    draws = np.transpose([x.mean() + stats.sem(x) * rng.standard_t(4, 10**6) for x in samples])
    table = advise(rows(*samples)).alternatives
    assert table["p_best"][1] == pytest.approx(draws.argmax(axis=1).mean(), abs=0.002)
    losses = draws.max(axis=1, keepdims=True) - draws
    assert table["expected_loss"].tolist() == pytest.approx(losses.mean(axis=0), rel=0.01)


def test_a_wide_covariance_leaves_the_noise_in_doubt_too():
    data, names = rows([1.0, 2, 4], [-1.0, 0, 2]), ["arm 0", "arm 1"]
    prior = pd.DataFrame({"alternative": names, "mean": 0.0})
    table = advise(data, prior, pd.DataFrame(1e6 * np.eye(2), names, names)).alternatives
    assert table["p_best"][0] == pytest.approx(stats.t.cdf(2 / (14 / 9) ** 0.5, 3), abs=0.005)


def test_among_many_alternatives_the_best_is_not_the_least_known(capsys):
    samples = np.random.default_rng(0).normal(size=(4400, 2))
    samples[17] += 9
    advice = advise(rows(*samples))
    assert advice.alternatives["p_best"][17] > 0.99
    assert len(str(advice).splitlines()) < 35
    assert "and 4,380 more" in str(advice)
    assert len(json.loads(advice.to_json())["alternatives"]) == 4400


def test_a_stated_noise_holds_unless_the_repeats_contradict_it():
    data = rows([40.0, 62, 55], [48.0, 47])
    assert advise(data, noise_sd=8).alternatives["sd"].tolist() == [8 / 3**0.5, 8 / 2**0.5]
    advice = advise(data, noise_sd=0.05)
    assert "0.05 is not used" in advice.notes[0]
    assert advice.alternatives.equals(advise(data).alternatives)


def test_a_ramp_does_not_reverse_the_winner(write, capsys):
    found, stated = advise(RAMP), advise(RAMP, block="Month")
    assert (found.best_now, advise(RAMP, block=False).best_now) == ("A", "B")
    assert found.alternatives.equals(stated.alternatives)
    assert "within each month" in found.notes[0]
    path = str(write(RAMP.to_csv(index=False)))
    for flags, best in [(["--block", "month"], "A"), (["--no-block"], "B")]:
        assert main(["advise", path, *flags]) == 0
        assert f"Best now: {best}" in capsys.readouterr().out


def test_the_rows_of_a_wide_table_are_blocks():
    wide = advise(PAIRS, wide=True).alternatives
    differences = PAIRS["new"] - PAIRS["old"]
    assert wide["p_best"][1] > 0.99
    assert np.hypot(*wide["sd"]) == pytest.approx(stats.sem(differences))
    long = PAIRS.reset_index(names="subject").melt("subject", var_name="alternative")
    pd.testing.assert_frame_equal(advise(long).alternatives, wide)
    assert advise(PAIRS, wide=True, block=False).alternatives["p_best"][1] < 0.6


def test_uneven_blocks_give_the_least_squares_gaps_and_their_errors():
    rng = np.random.default_rng(0)
    arms, days = rng.integers(4, size=40), rng.integers(6, size=40)
    values = arms / 2 + days**2 + rng.normal(size=40)
    data = pd.DataFrame({"alternative": arms, "day": days, "value": values})
    table = advise(data, block="day", noise_sd=1).alternatives.sort_values("name")
    means, sds = table["mean"].to_numpy(), table["sd"].to_numpy()
    rivals = np.arange(4) != means.argmax()
    design = np.c_[np.eye(4)[arms][:, rivals], np.eye(6)[days]]
    cov = np.linalg.inv(design.T @ design)
    np.testing.assert_allclose(means[rivals] - means.max(), (cov @ design.T @ values)[:3])
    np.testing.assert_allclose(sds[rivals] ** 2 + sds[~rivals] ** 2, np.diag(cov)[:3])


def test_a_column_that_may_be_a_result_is_named_and_not_used():
    rng = np.random.default_rng(0)
    data = rows(np.linspace(-2, 2, 60), np.linspace(-1.4, 2.6, 60))
    with pytest.raises(ValueError, match=r"'grade' groups the rows.*--block grade.*--no-block"):
        advise(data.assign(grade=data["value"].round()))
    harmless = data.assign(id=range(120), purity=rng.normal(size=120).round(2), lab="north")
    assert advise(harmless).to_json() == advise(data).to_json()


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("site", "cannot be compared within each site"),
        ("mont", "'month'"),
        ("trials", "another use"),
    ],
)
def test_a_block_that_cannot_serve_is_refused(block, message):
    with pytest.raises(ValueError, match=message):
        advise(RAMP.assign(site=list("xyxy")), block=block)


@pytest.mark.parametrize("slip", ["treatmnet", "treatmant", "treatent", "Treatment.", "treat ment"])
def test_a_slip_in_a_name_is_refused(slip):
    names = ["control"] * 4 + ["treatment"] * 4 + [slip]
    data = pd.DataFrame({"alternative": names, "value": [*range(8), 30]})
    with pytest.raises(ValueError, match=f"row 8: '{slip}' looks like a slip for 'treatment'"):
        advise(data)


@pytest.mark.parametrize("names", [("dose 10", "dose 1"), ("variantA", "variantB"), ("C", "C++")])
def test_names_that_differ_on_purpose_stay_apart(names):
    data = pd.DataFrame({"alternative": [names[0]] * 5 + [names[1]], "value": range(6)})
    assert len(advise(data).alternatives) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_running_totals_are_not_added_up(step):
    days = [counts([11, 14], 300), counts([25, 27], 610), counts([34, 43], 905)]
    data = pd.concat(days[::step], ignore_index=True)
    with pytest.raises(ValueError, match="--running-totals"):
        advise(data)
    assert advise(data, running_totals=True).to_json() == advise(days[-1]).to_json()
    assert advise(data, running_totals=False).alternatives["count"].tolist() == [1815, 1815]
    with pytest.raises(ValueError, match="cannot hold running totals"):
        advise(pd.concat([days[0], days[2], days[1]]), running_totals=True)


@pytest.mark.parametrize("successes", [0, 20])
def test_no_success_or_no_failure_yet_is_no_reason_to_stop(successes):
    assert advise(counts([successes] * 2, 20), tolerance=1e-3).stop is False


def test_a_block_that_matters_is_never_dropped_silently():
    late = pd.DataFrame([("July", "C", 1, 10)], columns=RAMP.columns)
    with pytest.raises(ValueError, match="'A' and 'C' cannot be compared within each month"):
        advise(pd.concat([RAMP, late]))
    with pytest.raises(ValueError, match="Row 1 has no month"):
        advise(RAMP.assign(month=["May", "", "June", ""]))
    with pytest.raises(ValueError, match="'month' groups the rows unevenly"):
        advise(RAMP.assign(month=["Mai", "May", "June", "June"]))
    assert advise(RAMP.set_index("month").assign(tags=[[1]] * 4)).best_now == "A"


def test_a_randomised_log_is_not_refused_for_its_other_columns():
    rng = np.random.default_rng(0)
    for _ in range(8):
        arm, phone = rng.integers(2, size=(2, 2000))
        bought = rng.random(2000) < 0.05 + 0.02 * arm + 0.1 * phone
        log = pd.DataFrame({"alternative": arm, "value": bought, "phone": phone})
        log = log.assign(revenue=bought * 20, clicked=bought | (rng.random(2000) < 0.3))
        assert advise(log).to_json() == advise(log[["alternative", "value", "phone"]]).to_json()


def test_equal_differences_have_the_noise_of_their_rounding():
    table = advise(pd.DataFrame({"a": [10.2, 31.5, 20.1], "b": [11.2, 32.5, 21.1]}), wide=True)
    assert table.alternatives["sd"].tolist() == pytest.approx([0.1 / 36**0.5] * 2)


def test_lists_side_by_side_are_not_taken_for_pairs():
    lists = pd.DataFrame({"a": [10.1, 10.4, 9.9, 12.5, 12.9, 12.2, 12.7, 13.1]})
    lists["b"] = pd.Series([10.9, 10.6, 11.2])
    pooled = advise(lists, wide=True, block=False)
    assert advise(lists, wide=True).to_json() == pooled.to_json()
    assert (pooled.best_now, advise(lists, wide=True, block="row").best_now) == ("a", "b")


def test_running_totals_that_are_late_split_or_corrected():
    days = [counts([50 * day, 55 * day], 1000 * day) for day in range(11, 18)]
    split = pd.concat([x.assign(device=d) for x in days for d in "ab"], ignore_index=True)
    split.loc[split["device"] == "b", ["successes", "trials"]] //= 5
    corrected = pd.concat([*days[:3], counts([649, 770], 14_000), *days[4:]])
    for data in (pd.concat(days[:4]), split, corrected):
        with pytest.raises(ValueError, match="--running-totals"):
            advise(data)
    assert advise(corrected, running_totals=True).to_json() == advise(days[-1]).to_json()
    assert advise(split, running_totals=True).alternatives["count"].tolist() == [20_400] * 2
