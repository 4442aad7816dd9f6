"""The measure `expected_regret`, and tables and figures of other measures."""

import numpy as np
import pytest

from gp_bandit_agents import compare, load_results
from gp_bandit_agents.cli import main
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, assert_mean, snapshot


@pytest.mark.slow
@pytest.mark.thorough
def test_it_has_the_regrets_mean_and_tells_close_agents_apart():
    results = compare(
        GAUSSIAN, ["gittins", "okg", "gittins:width=1.08"], episodes=20_000, expected_regret=True
    )
    for _, own in results.episodes.groupby("agent"):
        assert_mean(own["expected_regret"] - own["regret"], 0)
    plain, sharp = (results.summary(measure=name) for name in ("regret", "expected_regret"))
    plain_width, sharp_width = (
        x["diff_high"]["okg"] - x["diff_low"]["okg"] for x in (plain, sharp)
    )
    assert plain_width > 4 * sharp_width
    assert sharp["diff_high"]["gittins:width=1.08"] < 0
    assert sharp[["median", "p99"]].isna().all(axis=None)


@pytest.mark.parametrize("env_id", [GAUSSIAN, BERNOULLI])
def test_it_is_minus_the_sum_of_the_rewards_of_that_name_and_changes_no_other_measure(env_id):
    def episodes(expected_regret=False, **kwargs):
        game = {"vary": {"n_arms": [2, 5], "horizon": [9, 30]}} | kwargs
        return compare(
            env_id, ["thompson"], episodes=40, env_kwargs=game, expected_regret=expected_regret
        ).episodes

    measured = episodes(True)
    np.testing.assert_array_equal(
        measured.pop("expected_regret"), -episodes(reward="expected-regret")["total_reward"]
    )
    assert measured.equals(episodes())


def test_it_is_stored_and_resumed_and_added_to_a_folder_that_lacks_it(tmp_path):
    def run(agents, episodes, **kwargs):
        return compare(GAUSSIAN, agents, episodes=episodes, batch_size=10, **kwargs)

    run(["okg", "ucb"], 20, out=tmp_path)
    whole = run(["okg"], 40, expected_regret=True).episodes
    assert run(["okg"], 30, out=tmp_path, expected_regret=True).episodes.equals(whole[:30])
    before = snapshot(tmp_path / "blocks")
    assert run(["okg"], 40, out=tmp_path, expected_regret=True).episodes.equals(whole)
    assert before.items() <= snapshot(tmp_path / "blocks").items()
    with pytest.raises(ValueError, match="not measured for 'ucb'"):
        load_results(tmp_path).summary(measure="expected_regret")
    run(["ucb"], 20, out=tmp_path, expected_regret=True)
    stored = load_results(tmp_path).summary(measure="expected_regret")
    assert stored["mean"]["okg"] == pytest.approx(whole["expected_regret"].mean())


@pytest.mark.parametrize(
    ("env_id", "kwargs", "reason"),
    [
        (GP, {}, "not on the GP"),
        (SUBSET, {}, "correlated"),
        (BERNOULLI, {"means": [0, 1]}, "fixed means"),
        (GAUSSIAN, {"truth": {"noise_sd": 2}}, "hidden truth"),
    ],
)
def test_it_is_refused_where_it_would_be_biased(env_id, kwargs, reason):
    with pytest.raises(ValueError, match=reason):
        compare(env_id, ["random"], episodes=1, env_kwargs=kwargs, expected_regret=True)


@pytest.mark.parametrize("measure", ["expected_regret", "opportunity_cost", "total_reward"])
def test_tables_and_figures_take_a_measure(measure, tmp_path):
    results = compare(GAUSSIAN, ["random", "okg"], episodes=30, expected_regret=True)
    results.export(tmp_path / "table.md", measure=measure)
    header, _, best, _ = (tmp_path / "table.md").read_text("utf-8").splitlines()
    assert f"mean {measure.replace('_', ' ')}" in header
    means = results.episodes.groupby("agent")[measure].mean()
    leader = means.idxmax() if measure == "total_reward" else means.idxmin()
    assert best.split()[1] == leader
    assert float(best.split()[3]) == pytest.approx(means[leader], rel=0.05)
    assert measure.replace("_", " ") in results.plot("paired", measure=measure).axes[0].get_xlabel()
    with pytest.raises(ValueError, match="has no curves"):
        results.plot(measure=measure)


def test_the_flag_ranks_by_it(capsys):
    assert (
        main(["compare", GAUSSIAN, "--agent", "okg", "--episodes", "20", "--expected-regret"]) == 0
    )
    assert "mean expected regret" in capsys.readouterr().out
