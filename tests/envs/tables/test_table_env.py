"""A table of measurements as a game."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

from gp_bandit_agents import compare, load_results, rollouts
from gp_bandit_agents.cli import main
from support import assert_mean, yields

TABLE = "TableBandit-v0"
RESULTS = pd.DataFrame(
    {
        "solvent": ["water", "oil", "water", "acid", "oil", "water", "acid"],
        "temp": [20, 60, 20, 100, 60, 100, 100],
        "yield": [110.0, 150, 130, 100, 170, 180, 104],
    }
)
ARMS = {"table": RESULTS, "value": "yield", "inputs": "solvent", "horizon": 6}
POINTS = ARMS | {"inputs": ["solvent", "temp"]}
REPEATS = [
    (ARMS, [{110, 130, 180}, {150, 170}, {100, 104}]),
    (POINTS, [{110, 130}, {150, 170}, {100, 104}, {180}]),
]


@pytest.mark.filterwarnings("ignore:.*Box observation space")
@pytest.mark.parametrize("game", [ARMS, POINTS])
def test_gymnasium_accepts_it(game):
    check_env(gym.make(TABLE, **game, n_initial=2).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("game", "repeats"), REPEATS)
def test_a_play_returns_one_of_its_rows_at_random(game, repeats):
    played = rollouts(TABLE, "random", episodes=300, env_kwargs=game | {"goal": "total"})
    means = np.array([np.mean([*values]) for values in repeats])
    for action, values in enumerate(repeats):
        assert set(played.values[played.actions == action]) == values
        assert_mean(played.values[played.actions == action], means[action])
    env = gym.make(TABLE, **game).unwrapped
    assert env.means.tolist() == means.tolist()
    assert [row["solvent"] for row in env.inputs[:3]] == ["water", "oil", "acid"]


@pytest.mark.parametrize(("game", "repeats"), REPEATS)
@pytest.mark.parametrize("sign", [1, -1])
def test_regret_is_in_the_tables_units(game, repeats, sign):
    means = sign * np.array([np.mean([*values]) for values in repeats])
    for goal, total in [("best", np.min), ("total", np.sum)]:
        given = game | {"horizon": 2, "goal": goal, "minimize": sign < 0}
        played = rollouts(TABLE, "random", episodes=20, env_kwargs=given)
        np.testing.assert_allclose(
            played.regret, total(means.max() - means[played.actions], axis=1)
        )


def test_the_prior_has_the_tables_mean_and_spread_and_no_order_of_categories():
    arms, points = (gym.make(TABLE, **game).unwrapped.problem for game in (ARMS, POINTS))
    assert (arms.prior_mean[0], arms.prior_sd[0]) == pytest.approx((134, np.std([140, 160, 102])))
    assert (points.mean, points.kernel.variance) == pytest.approx(
        (140.5, np.var([120, 160, 102, 180]))
    )
    at_one_temp = np.column_stack([points.candidates[:3, 0], np.zeros(3)])
    cov = points.kernel(at_one_temp, at_one_temp)
    assert cov[0, 1] == cov[0, 2] == cov[1, 2] < cov[0, 0]


@pytest.mark.filterwarnings("ignore:The worst")
def test_agents_learn_a_table_in_the_hundreds():
    grid = pd.DataFrame(
        [(t, k) for t in range(20, 200, 9) for k in "pqr"], columns=["temp", "kind"]
    )
    grid["y"] = 700 - (grid["temp"] - 130) ** 2 / 20 + 60 * (grid["kind"] == "q")
    game = {"table": grid, "value": "y", "inputs": "temp,kind", "horizon": 10, "n_initial": 2}
    found = compare(
        TABLE, ["random", "ei", "ei:fit=true", "ppo-general"], episodes=24, env_kwargs=game
    )
    assert (found.summary("random")["diff_high"].drop("random") < 0).all()


def test_a_record_goes_by_the_tables_content(tmp_path, capsys):
    path, out = tmp_path / "yields.csv", tmp_path / "out"
    RESULTS.to_csv(path, index=False)
    command = [
        "compare",
        TABLE,
        "--set",
        f"table={path}",
        "--set",
        "value=yield",
        "--set",
        "inputs=solvent",
        "--set",
        "horizon=2",
        "--episodes",
        "8",
        "--out",
        str(out),
    ]
    assert main(command) == 0
    assert "random" in load_results(out).summary().index
    path.write_text("Yields\n\n" + RESULTS.to_csv(index=False, sep=";", decimal=","))
    assert main(command) == 0
    RESULTS.replace(180, 181).to_csv(path, index=False)
    assert main(command) == 2
    assert "sha256" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": None}, "needs table, value and inputs"),
        ({"value": "yeild"}, "no column 'yeild'.*'yield'"),
        ({"inputs": ["yield"]}, "named twice"),
        ({"table": RESULTS.assign(**{"yield": 1})}, "nothing to find"),
        ({"table": RESULTS.replace("acid", None)}, "has a value but no solvent"),
        ({"n_initial": 6}, "below 6"),
    ],
)
def test_a_bad_table_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        gym.make(TABLE, **ARMS | change)


def test_codes_with_leading_zeros_stay_names(tmp_path):
    (tmp_path / "lots.csv").write_text("1,yield\n007,3\n7,5\n8,4\n")
    env = gym.make(TABLE, table=tmp_path / "lots.csv", value="yield", inputs=1)
    assert env.unwrapped.inputs == [{"1": "007"}, {"1": "7"}, {"1": "8"}]


@pytest.mark.parametrize("slip", ["3..0", "4O", "n/a", "forty"])
def test_a_slip_in_a_column_of_numbers_is_an_error_with_its_row(slip):
    table = yields().astype({"temp": object})
    table.loc[5, "temp"] = slip
    with pytest.raises(ValueError, match=f"row 5: '{slip}' is not a number, as the rest of temp"):
        gym.make("TableBandit-v0", table=table, value="y", inputs="solvent,temp")
