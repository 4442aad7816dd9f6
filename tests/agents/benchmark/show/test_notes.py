"""Whatever qualifies a result stays with it, and a page says in words what happened."""

import html
import re
import sys
import types

import gymnasium as gym
import pandas as pd
import pytest

from gp_bandit_agents import RuleAgent, compare, load_results, report
from gp_bandit_agents import rollouts as rolled_out
from gp_bandit_agents.benchmark.show.tables import with_interval
from gp_bandit_envs.rendering import style
from support import GAUSSIAN, GP, Peeks, everywhere, yields

SHORT = {"horizon": 6}


def page(folder, **options):
    return html.unescape(report(folder, **options).read_text("utf-8"))


def test_a_warning_is_stored_and_shown_everywhere_whatever_the_filters(tmp_path, recwarn):
    with pytest.warns(UserWarning, match="not trained on this problem"):
        compare(GAUSSIAN, ["okg", "ppo"], episodes=5, env_kwargs=SHORT, out=tmp_path)
    compare(GAUSSIAN, ["ucb"], episodes=5, env_kwargs=SHORT, out=tmp_path)
    stored = load_results(tmp_path)
    for text in [*everywhere(stored, tmp_path), page(tmp_path)]:
        assert "not trained on this problem" in text
    notes = pd.read_csv(tmp_path / "out.csv", index_col="agent")["notes"]
    assert notes.notna().to_dict() == {"ucb": False, "okg": False, "ppo": True}
    assert (
        "not trained"
        in rolled_out(GAUSSIAN, "ppo", episodes=1, env_kwargs=SHORT).record["notes"][0]
    )


@pytest.mark.filterwarnings("ignore")
def test_what_reading_and_playing_warn_of_outlasts_a_resumed_run(tmp_path):
    table = pd.concat([yields(), pd.DataFrame({"solvent": ["water"], "temp": [20]})])
    game = {"table": table, "value": "y", "inputs": "solvent", "horizon": 3}
    assert (
        "skipped for an empty value"
        in compare("TableBandit-v0", ["random"], episodes=2, env_kwargs=game).notes[0]
    )
    far = {"function": lambda x: 1000 + x[:, 0], "horizon": 3, "mean": 0}
    for _ in range(2):
        compare(GP, ["random"], episodes=2, env_kwargs=far, out=tmp_path)
        assert "prior standard deviations" in str(load_results(tmp_path))


def test_an_agent_below_the_floor_is_marked_and_does_not_win(tmp_path):
    agents = {
        "okg": "okg",
        "peeks": Peeks(GAUSSIAN, {}),
        "honest": RuleAgent(lambda b, _: b.mean + b.sd),
    }
    results = compare(GAUSSIAN, agents, episodes=12, out=tmp_path)
    assert results.summary()["below_floor"].to_dict() == {
        "okg": False,
        "peeks": True,
        "honest": False,
    }
    assert "peeks (below the floor)" in str(results)
    assert "Not counted, for a mean below a proved floor: 'peeks'." in page(tmp_path)


@pytest.mark.parametrize(
    ("rival", "verdict"), [("random", "more than"), ("okg:noise_sd=1.01", "within")]
)
def test_a_page_opens_in_words(tmp_path, rival, verdict):
    compare(
        GAUSSIAN,
        [rival, "okg"],
        episodes=100,
        env_kwargs={"n_arms": 4, "horizon": 30},
        out=tmp_path,
    )
    opening, table = page(tmp_path).split("<table")[:2]
    for words in ("30 rounds", "one of 4 arms", "Regret is how much less", "did best"):
        assert words in opening
    assert f"which is {verdict} the noise" in opening
    places = re.findall(r"</th><td>(\d=?)</td>", table)
    assert places == (["1=", "1="] if verdict == "within" else ["1", "2"])
    assert table.count("<td>baseline</td>") == 1


def test_the_way_to_repeat_a_users_own_game_runs(tmp_path, monkeypatch):
    monkeypatch.setitem(
        gym.registry,
        "Mine-v0",
        gym.envs.registration.EnvSpec("Mine-v0", gym.spec(GAUSSIAN).entry_point, kwargs=SHORT),
    )
    results = compare("Mine-v0", ["okg"], episodes=3, out=tmp_path)
    code = re.search("<pre>(.*?)</pre>", page(tmp_path), re.S)[1]
    assert "registers 'Mine-v0'" in code
    assert (eval(code, {"compare": compare}).regret["okg"] == results.regret["okg"]).all()


def test_a_nearly_constant_mean_is_readable():
    assert with_interval(-12.358000473, 3.3e-8) == "-12.35800 ± 3.3e-08"


def test_a_legacy_console_can_print_any_label(monkeypatch):
    results = compare(GAUSSIAN, {"ρ→": "okg"}, episodes=2, env_kwargs=SHORT)
    monkeypatch.setattr(sys, "stdout", types.SimpleNamespace(encoding="cp1251"))
    assert rb"\u03c1" in repr(results).encode("cp1251")


def test_names_in_a_figure_can_be_told_apart(recwarn, tmp_path):
    long = [f"bandits_homework_3_{name}_final_submission_version" for name in ("ada", "grace")]
    assert style.told_apart(["okg", *long]) == ["okg", "…ada_…", "…grace_…"]
    results = compare(GAUSSIAN, {"王小明": "okg", "李": "ucb"}, episodes=2, env_kwargs=SHORT)
    for kind in ("curves", "paired"):
        results.plot(kind).savefig(tmp_path / "a.png")
    assert [x for x in recwarn if "Glyph" in str(x.message)] == []
