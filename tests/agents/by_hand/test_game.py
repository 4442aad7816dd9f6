"""Playing by hand, in the terminal and through the widget's messages."""

import io
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from gp_bandit_agents import play, play_widget
from gp_bandit_agents.by_hand.game import HandGame
from gp_bandit_agents.cli import main
from gp_bandit_envs.rendering.drawing import draw
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, run_python, yields


@pytest.fixture
def terminal(monkeypatch, capsys):
    def run(words, *moves):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{move}\n" for move in moves)))
        assert main(["play", *words.split()]) == 0
        return capsys.readouterr().out

    return run


def regrets_in(printed):
    return {
        who: float(x) for who, x in re.findall(r"^([\w-]+)[^\d\n]* {3,}([\d.e-]+)$", printed, re.M)
    }


def test_a_game_ends_with_the_truth_and_the_rivals_on_the_same_episode(terminal, tmp_path):
    printed = terminal(
        f"{GAUSSIAN} --set horizon=6 --seed 5 --episode 2 --plot {tmp_path}/game.png", 3, "7 x5"
    )
    env = gym.make(GAUSSIAN, horizon=6)
    rivals = {name: play(env, name.lower(), 5, 2).regret for name in ("ORKG", "auto")}
    means = env.unwrapped.means
    own = 6 * means.max() - means[3] - 5 * means[7]
    assert regrets_in(printed) == pytest.approx(rivals | {"you": own}, rel=1e-3)
    assert f"The best was arm {means.argmax()}, whose true value is {means.max():.4g}." in printed
    assert (tmp_path / "game.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("game", "move", "slips"),
    [
        (GAUSSIAN, "2", ["", "two", "10", "-1", "1.5", "1 2", "2 x0", "2 x3", "²", "9" * 5000]),
        (GP, " .5 ", ["", "0,5", "1.01", "nan", "0.5 x2"]),
        (f"{GP} --set dim=2", "(0.5, 1)", ["0.5", "0.5 2", "0.1 0.2 0.3"]),
    ],
)
def test_a_mistyped_move_asks_again_and_uses_no_round(terminal, game, move, slips):
    words = f"{game} --set horizon=2 --seed 1"
    clean, messy = terminal(words, move, move), terminal(words, *slips, move, move)
    assert messy.count("Your move (2 left)") == len(slips) + 1
    assert messy.partition("You played")[2] == clean.partition("You played")[2] != ""


def test_a_spare_arm_is_no_move():
    env = gym.make(GAUSSIAN, vary={"n_arms": [2, 9]})
    small = next(g for g in (HandGame(env, 0, e) for e in range(50)) if g.problem.n_arms == 2)
    with pytest.raises(ValueError, match="from 0 to 1,"):
        small.type("8")


@pytest.mark.parametrize("moves", [["1", "Q"], ["1"]])
def test_leaving_early_reveals_nothing(terminal, moves):
    printed = terminal(GAUSSIAN, *moves)
    assert "--seed" in printed
    assert not re.search("true|regret|best", printed)


def test_a_long_list_of_arms_is_whole_at_the_start_and_at_the_end(terminal):
    printed = terminal(f"{GAUSSIAN} --set n_arms=60 --set horizon=2", 0, 0)
    assert (len(re.findall(r"^ +59 ", printed, re.M)), printed.count("and 20 arms")) == (2, 1)


def _bump(height):
    return lambda x: x[:, 0] + height * (x[:, 0] > 0.8)


TWINS = [
    (GAUSSIAN, "0", [{"means": [1, other], "shuffle": False} for other in (0, 50)]),
    (BERNOULLI, "0", [{"means": [0.5, other], "shuffle": False} for other in (0, 1)]),
    (GP, "0.3", [{"function": _bump(h), "optimum": 1 + h} for h in (0, 3)]),
    (
        GP,
        "0.3 1",
        [{"function": _bump(h), "optimum": 1 + h, "dim": 2, "goal": "total"} for h in (0, 3)],
    ),
]


def state_of(widget):
    own = {k: v for k, v in widget.get_state().items() if "IPY_MODEL" not in str(v)}
    return [own, *map(state_of, getattr(widget, "children", ()))]


@pytest.mark.parametrize(("env_id", "move", "twins"), TWINS)
@pytest.mark.slow
def test_two_truths_that_pay_alike_look_alike_until_the_end(env_id, move, twins):
    seen = []
    for kwargs in twins:
        env = gym.make(env_id, horizon=2, **kwargs)
        game, widget = HandGame(env, 0, 0), play_widget(env, seed=0)
        seen.append([])
        for _ in range(2):
            seen[-1].append((game.type(move), game.text()))
            widget.children[2].children[0]._handle_custom_msg({"text": move}, [])
            seen[-1].append(state_of(widget))
    assert [a == b for a, b in zip(*seen, strict=True)] == [True, True, False, False]


TABLE = pd.DataFrame({"salt": ["<b>", "b", "b"], "heat": [1, 1, 2], "y": [3.0, 4.0, 6.0]})


@pytest.mark.parametrize(
    ("env_id", "kwargs", "move", "said"),
    [
        (BERNOULLI, {"goal": "choice"}, "0", "auto, the one"),
        (SUBSET, {}, "1", "arm 1 (items 0 1 3)"),
        (GP, {"candidates": 5}, "0.3", "x = 0.25,"),
        (GP, {"function": "hartmann3", "n_initial": 1}, "0 0 1", "(0, 0, 1)"),
        (
            "TableBandit-v0",
            {"table": TABLE, "value": "y", "inputs": "salt"},
            "0",
            "(salt &lt;b&gt;)",
        ),
        (
            "TableBandit-v0",
            {"table": TABLE, "value": "y", "inputs": "salt,heat"},
            "2",
            "arm 2 (salt b, heat 2)",
        ),
    ],
)
def test_every_kind_of_game_can_be_finished(env_id, kwargs, move, said):
    widget = play_widget(gym.make(env_id, horizon=1 + kwargs.get("n_initial", 0), **kwargs))
    widget.children[2].children[0]._handle_custom_msg({"text": move}, [])
    assert said in widget.children[3].value
    assert "the one to beat" in widget.children[3].value


def test_the_users_environment_is_left_alone():
    env = gym.make(GAUSSIAN, horizon=1)
    env.reset(seed=3)
    means = env.unwrapped.means.copy()
    (game := HandGame(env, 4, 0)).type("0")
    game.outcome()
    assert np.array_equal(env.unwrapped.means, means)
    assert env.step(0)[2]


@pytest.mark.slow
def test_without_the_extra_only_the_widget_is_missing():
    code = """
import sys; sys.modules.update(ipywidgets=None, anywidget=None)
from gp_bandit_agents import *
try: play_widget("GaussianBandit-v0")
except ImportError as error: print(error)
"""
    assert 'pip install ".[labs]"' in run_python(code)


@pytest.mark.parametrize("inputs", ["solvent", "temp", "solvent,temp"])
def test_a_table_is_shown_in_its_own_words_and_with_its_own_sign(inputs):
    env = gym.make(
        "TableBandit-v0", table=yields(), value="y", inputs=inputs, horizon=1, minimize=True
    )
    game = HandGame(env, 0, 0)
    paid = float(re.search(r"which gave (\S+)\.$", game.type("0"))[1])
    assert paid in yields()["y"].tolist()
    assert f"{yields().groupby(inputs.split(','))['y'].mean().min():.4g}." in game.outcome()[0]
    assert (game.scene().truth > 0).all()
    labels = {x for axes in draw(game.scene()).axes for x in (axes.get_xlabel(), axes.get_ylabel())}
    assert labels >= set(inputs.split(","))
    assert f"<li>{game.names[0]}</li>" in play_widget(env).children[-1].value


def test_the_end_of_a_choice_says_which_arm_counted():
    env = gym.make(
        GAUSSIAN, n_arms=3, horizon=3, goal="choice", noise_sd=0, means=[1, 5, 9], shuffle=False
    )
    game = HandGame(env, 0, 0)
    game.type("1 x3")
    truth, costs, remark = game.outcome()
    assert "looked best at the end: arm 1, whose true value is 5." in truth
    assert (game.measure, costs["you"], "egret" in remark) == ("opportunity cost", "4", False)
