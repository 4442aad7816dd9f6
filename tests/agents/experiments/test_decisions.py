"""`advise`: who is best, whether to stop and how to split, from each layout of a table."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gp_bandit_agents import advise
from gp_bandit_agents.cli import main

AB = "alternative,successes,trials\nA,250,5000\nB,270,5000\n"
DRAWS = 400_000


def counts(successes, trials):
    return pd.DataFrame(
        {"alternative": list("ABCDE")[: len(successes)], "successes": successes, "trials": trials}
    )


def prior(means, sds):
    return pd.DataFrame({"alternative": list("ABCDE")[: len(means)], "mean": means, "sd": sds})


def uniform(size):
    return prior([0.5] * size, 12**-0.5)


def assert_as_simulated(advice, draws):
    table, losses = advice.alternatives, draws.max(axis=1, keepdims=True) - draws
    np.testing.assert_allclose(table["p_best"], (losses == 0).mean(axis=0), atol=0.005)
    assert (
        abs(table["expected_loss"] - losses.mean(axis=0))
        <= 4 * losses.std(axis=0) / DRAWS**0.5 + 1e-4 * losses.max()
    ).all()


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(
    ("successes", "trials"),
    [
        ([250, 270], [5000, 5000]),
        ([0, 1, 3, 0], [0, 2, 9, 4]),
        ([500_000, 500_900, 1], [10**7, 10**7, 30]),
        ([0, 0], [10, 1000]),
    ],
)
def test_the_odds_of_counts_agree_with_simulation(successes, trials, minimize):
    a, b = 1.0 + np.array(successes), 1.0 + np.subtract(trials, successes)
    advice = advise(counts(successes, trials), uniform(len(a)), minimize=minimize)
    assert_as_simulated(
        advice, (-1) ** minimize * np.random.default_rng(1).beta(a, b, (DRAWS, len(a)))
    )
    np.testing.assert_allclose(
        advice.alternatives[["mean", "sd"]].T, [stats.beta.mean(a, b), stats.beta.std(a, b)]
    )


@pytest.mark.parametrize("sds", [[1, 2, 0.5], [1e-4, 50, 0.3], [0, 0.2, 0]])
@pytest.mark.parametrize("correlation", [None, 0.7])
def test_the_odds_of_normal_beliefs_agree_with_simulation(sds, correlation):
    means, cov = (
        [1000.2, 1000, 1000.1],
        np.outer(sds, sds) * np.where(np.eye(3), 1, correlation or 0),
    )
    given = correlation and pd.DataFrame(cov, list("ABC"), list("ABC"))
    advice = advise(None, prior(means, sds), given, noise_sd=1)
    assert_as_simulated(advice, np.random.default_rng(1).multivariate_normal(means, cov, DRAWS))


def test_an_ab_test_is_not_stopped_by_a_gradient_of_0(write, capsys, tmp_path):
    path = write(AB.replace("successes,trials", "Clicks,Visits"))
    command = ["advise", str(path), "--successes", "clicks", "--trials", "visits", "--json"]
    assert (
        main(
            [*command, "--tolerance", "1e-4", "--batch", "2000", "--plot", str(tmp_path / "a.png")]
        )
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    chance = stats.norm.cdf(0.004 / math.sqrt((0.05 * 0.95 + 0.054 * 0.946) / 5000))
    assert found["alternatives"][1]["p_best"] == pytest.approx(chance, abs=0.005)
    assert [x["kg"] for x in found["alternatives"]] == [0, 0]
    assert (found["best_now"], found["stop"], sum(found["split"].values())) == ("B", False, 2000)
    assert "no reason to stop" in found["notes"][0]
    settled = advise(write(AB), tolerance=1e-3)
    assert settled.stop
    assert "Stop: yes" in str(settled)
    assert not settled.notes


def test_the_gradient_of_counts_is_that_of_its_two_outcomes():
    # Means 1/2 and 3/5. A success lifts A to 2/3, and a failure drops B to A's 1/2.
    advice = advise(counts([0, 2], [0, 3]), uniform(2))
    assert advice.alternatives["kg"].tolist() == pytest.approx([(2 / 3 - 3 / 5) / 2, 0])
    assert advice.measure_next == "A"


@pytest.mark.parametrize("rule", ["okg", "okg-star", "gittins"])
def test_a_rule_explores_while_there_is_time(rule):
    for given in (
        {"measurements": counts([1, 550], [2, 1000])},
        {"prior": prior([0, 0.2], [1, 0.01]), "noise_sd": 1},
    ):
        assert [advise(**given, rule=rule, remaining=n).measure_next for n in (1, 500)] == [
            "B",
            "A",
        ]
        assert sum(advise(**given, rule=rule, remaining=500, batch=70).split.values()) == 70


def test_thompson_goes_by_the_chance_of_being_best():
    split = advise(counts([250, 270], 5000), uniform(2), rule="thompson", batch=100).split
    assert split == {"A": 18, "B": 82}
    chosen = [
        advise(counts([250, 270, 0], [5000, 5000, 1000 + n]), rule="thompson").measure_next
        for n in range(60)
    ]
    assert stats.binomtest(chosen.count("A"), 60, 0.184).pvalue > 1e-3


def test_a_split_is_worth_nearly_as_much_as_the_best_of_all():
    means, sds, batch = np.array([1.0, 0.8, 0.3, -3]), np.array([0.2, 0.4, 0.8, 0.3]), 12
    z = stats.norm.ppf(stats.qmc.Sobol(4, rng=0).random(4096))

    def worth(split):
        moves = sds**2 * np.sqrt(split / (1 + split * sds**2))
        return (means + moves * z).max(axis=1).mean() - means.max()

    every = [
        np.bincount(x, minlength=4)
        for x in itertools.combinations_with_replacement(range(4), batch)
    ]
    split = advise(None, prior(means, sds), noise_sd=1, batch=batch).split
    assert (sum(split.values()), split["D"]) == (batch, 0)
    assert worth(np.array([*split.values()])) >= 0.95 * max(map(worth, every))


def test_summaries_and_columns_give_what_the_single_values_give(write):
    wide = pd.DataFrame({"oat": [5.1, 5.6, 5.0, 5.9], "rye": [4.8, 5.3, 5.4, math.nan]})
    long = wide.melt(var_name="alternative").dropna()
    summary = long.groupby("alternative")["value"].agg(["mean", "std", "count"])
    numbered = write("Field trial\n\nplot;oat;rye\n1;5,1;4,8\n2;5,6;5,3\n3;5;5,4\n4;5,9;\n")
    for advice in (
        advise(summary),
        advise(wide, wide=True, block=False),
        advise(numbered, wide=True, block=False),
        advise(numbered, wide=["oat", "rye"], block=False),
    ):
        pd.testing.assert_frame_equal(advice.alternatives, advise(long).alternatives)


def test_summaries_keep_sds_that_clearly_differ():
    advice = advise(prior([5.4, 5.1], [0.1, 3]).assign(n=[25, 36]))
    assert advice.alternatives["sd"].tolist() == pytest.approx([0.1 / 5, 3 / 6])


@pytest.mark.parametrize(
    "text",
    [
        'alternative,successes,trials\nA,250,"5,000"\nB,270,"5,000"\n',
        "Spring test\n\nTRIALS;Alternative;Successes\n5.000;A;250\n;;\n5.000;B;270\n",
        "alternative\tday\tsuccesses\ttrials\nA\tMon\t100\t2 000\nB\tMon\t270.0\t5000\nA\tTue\t150\t3000\n",
    ],
)
def test_counts_as_people_write_them(write, text):
    assert advise(write(text)).to_json() == advise(write(AB)).to_json()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (AB.replace("250", "5001"), {}, "row 2 has 5,001 successes in only 5,000"),
        (AB.replace("250", "0.05"), {}, "row 2: successes is 0.05, and must be a whole"),
        (AB.replace("270", ""), {}, "row 3 has an empty cell"),
        (AB + "Total,520,10000\n", {}, "summary row"),
        (AB, {"noise_sd": 1}, "Counts take no"),
        (AB, {"successes": "successes"}, "go together"),
        (AB, {"rule": "gitins"}, "gittins"),
        (AB, {"remaining": 5, "batch": 6}, "batch=6"),
        ("alternative,mean,sd\noat,5,1\n", {}, "no column 'n'"),
        (
            "alternative,outcome,value\nA,click,10\nA,no click,490\nB,click,40\nB,no click,360\n",
            {},
            "Reshape",
        ),
        ("plot,oat,rye\n1,5.1,4.8\n", {}, "--wide"),
        ("year,oat,rye\n2020,5.1,4.8\n2022,5.2,4.1\n", {"wide": True}, "'year' may label the rows"),
        ("n,a,b,year\n1,4,5.2,2021\n2,4.4,5,2022\n3,4,5,2023\n", {"wide": True}, "'year' may"),
        ("day,oat\n1,2.5\n2,3\n3,3.2\n", {"wide": True}, "'day' may label the rows"),
        ("plot,a,b\nx,2.5,3\ny,3,3.1\nSD,.3,.5\n", {"wide": True}, "'SD' looks like a summary"),
        ("a,b\n2.5,3\n", {"wide": ["a", "A"]}, "named twice"),
        ("alternative,c\nA,3\n", {"successes": "c", "trials": "c"}, "named twice"),
        ("temp,conc,yield\n80,0.1,41\n", {}, "gp-bandit suggest"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(write, text, options, message):
    with pytest.raises(ValueError, match=message):
        advise(write(text), **options)


def test_numbers_as_alternatives_point_to_suggest():
    advice = advise(pd.DataFrame({"alternative": [80, 100, 120], "value": [1, 3, 2]}), noise_sd=1)
    assert any("gp-bandit suggest" in note for note in advice.notes)


def test_a_closing_row_of_totals_is_noticed_in_any_language(write):
    with pytest.warns(UserWarning, match="row 4 is the sum of the rows above"):
        advise(write("alternative,successes,trials\nA,250,5000\nB,270,5000\nGesamt,520,10000\n"))
