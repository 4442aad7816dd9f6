"""Stored results are reused only when a fresh run would give them, and are never lost from view."""

import functools
import json
import re
import runpy
import shutil
import types
import warnings

import numpy as np
import pytest

import pinning
from gp_bandit_agents import ORKG, UCB, PolicyAgent, agent_seed, compare, load_results
from gp_bandit_agents.benchmark.store import reuse
from support import GAUSSIAN, GP, RELEASE, RoundRobin, edit_file, snapshot

# The regret of an episode is the number of the arm played.
LADDER = {"means": [3, 2, 1, 0], "shuffle": False, "horizon": 1}


def blocks(folder):
    return snapshot(folder / "blocks")


def climb(agents, out, episodes=100, **kwargs):
    return compare(
        GAUSSIAN, agents, episodes=episodes, env_kwargs=LADDER, out=out, seed=0, **kwargs
    )


class Plays(RoundRobin):
    """Plays `arm`, but in one episode does as `special` says."""

    def __init__(self, arm, episode=None, special=None):
        self.arm, self.episode, self.special = arm, episode, special

    def reset(self, problem, seed=None):
        self.is_special = self.episode is not None and seed == agent_seed(0, self.episode)

    def act(self, observation):
        if self.is_special and self.special is None:
            raise KeyboardInterrupt
        return self.special if self.is_special else self.arm

    def update(self, action, value):
        pass


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_half_finished_folder_after_the_library_changes(
    tmp_path, monkeypatch, recwarn, is_changed
):
    def run(out):
        return compare(GAUSSIAN, ["orkg"], episodes=40, batch_size=10, out=out)

    run(tmp_path)
    for path in sorted(blocks(tmp_path))[2:]:
        path.unlink()
    before, rule = blocks(tmp_path), ORKG.rule
    monkeypatch.setattr(reuse, "SOURCE_HASH", "another release")
    if is_changed:
        other = staticmethod(lambda belief, round: rule(belief, round, kappa_r=0.01, delta=0.009))
        monkeypatch.setattr(ORKG, "rule", other)
    assert run(tmp_path).episodes.equals(run(None).episodes)
    assert [str(said.message)[:24] for said in recwarn] == ["Agent 'orkg' has changed"] * is_changed
    assert before.items() <= blocks(tmp_path).items()
    assert len(blocks(tmp_path)) == (6 if is_changed else 4)


def test_resuming_plays_only_the_missing_episodes(tmp_path):
    class Counted(RoundRobin):
        resets = 0

        def reset(self, problem, seed=None):
            Counted.resets += 1
            super().reset(problem, seed)

    climb([Counted()], tmp_path, 400)
    before = Counted.resets
    climb([Counted()], tmp_path, 500)
    assert Counted.resets - before == 100


def test_a_folder_of_the_release_opens_and_resumes(tmp_path, recwarn):
    out = shutil.copytree(RELEASE / "results", tmp_path / "out")
    released = load_results(out)
    for path in out.glob("blocks/*/*-000000040.npz"):
        path.unlink()
    before = blocks(out)
    for _ in range(2):
        compare(agents=pinning.stored_agents(), out=out, **pinning.STORED)
        assert before.items() <= blocks(out).items()
        assert len(blocks(out)) == len(before) + 4
    np.testing.assert_allclose(load_results(out).episodes["regret"], released.episodes["regret"])
    assert not [warning for warning in recwarn if "changed" in str(warning.message)]
    shutil.copy(RELEASE / "results/study.json", out)
    with pytest.warns(UserWarning, match="'mine' has changed"):
        changed = compare(agents={"mine": RoundRobin(5)}, out=out, **pinning.STORED)
    assert changed.episodes.equals(
        compare(agents={"mine": RoundRobin(5)}, **pinning.STORED).episodes
    )


def test_a_missing_argument_has_its_default(tmp_path):
    compare(GAUSSIAN, ["ucb"], episodes=3, out=tmp_path)
    edit_file(tmp_path / "study.json", '"noise_sd": 1.0,', "")
    with pytest.raises(ValueError, match=r"different study, with noise_sd=1\.0 and not 5"):
        compare(GAUSSIAN, ["ucb"], episodes=3, out=tmp_path, env_kwargs={"noise_sd": 5})
    before = blocks(tmp_path)
    compare(GAUSSIAN, ["ucb"], episodes=3, out=tmp_path)
    assert blocks(tmp_path) == before


class Wider(UCB):
    def __init__(self, c):
        self._c = c

    def formula(self, belief, round):
        return belief.mean + self._c * belief.sd


def test_a_subclass_of_a_built_in_agent_counts_with_its_private_state(tmp_path):
    compare(GAUSSIAN, {"a": Wider(1)}, episodes=20, out=tmp_path)
    with pytest.warns(UserWarning, match="'a' has changed"):
        stored = compare(GAUSSIAN, {"a": Wider(9)}, episodes=20, out=tmp_path)
    assert stored.episodes.equals(compare(GAUSSIAN, {"a": Wider(9)}, episodes=20).episodes)


def test_state_that_shows_in_one_episode_only_counts(tmp_path):
    climb({"a": Plays(0, 50, 1)}, tmp_path)
    with pytest.warns(UserWarning, match="'a' has changed"):
        assert climb({"a": Plays(0, 50, 2)}, tmp_path).regret["a"].sum() == 2


def test_a_data_file_that_a_policy_reads_is_noticed(tmp_path):
    path, out = tmp_path / "arm.json", tmp_path / "out"
    agent = PolicyAgent(lambda seen: np.full(len(seen), json.loads(path.read_text())))
    path.write_text("0")
    climb({"a": agent}, out)
    path.write_text("1")
    with pytest.warns(UserWarning, match="'a' has changed"):
        assert climb({"a": agent}, out).regret["a"].sum() == 100
    before = blocks(out)
    assert climb({"a": agent}, out).regret["a"].sum() == 100
    assert blocks(out) == before


def test_memory_in_a_closure_does_not_stop_a_resume(tmp_path, recwarn):
    state, calls = {}, 0

    def policy(observations):
        nonlocal calls
        calls += 1
        if observations[0, -1] == 1:
            state["sum"] = np.zeros((len(observations), 10))
        state["sum"] += observations[:, :10] + observations[:, 10:20]
        return state["sum"].argmax(axis=1)

    agents = {"p": PolicyAgent(policy)}
    compare(GAUSSIAN, agents, episodes=20, batch_size=10, out=tmp_path)
    more = compare(GAUSSIAN, agents, episodes=30, batch_size=10, out=tmp_path)
    assert (len(blocks(tmp_path)), len(recwarn)) == (3, 0)
    assert more.episodes.equals(compare(GAUSSIAN, agents, episodes=30).episodes)


def test_two_agents_that_look_alike_never_share_blocks(tmp_path):
    agents = {"0": PolicyAgent(lambda x: x[:, 0] * 0), "1": PolicyAgent(lambda x: x[:, 0] ** 0)}  # fmt: skip
    agents |= {"ucb": "ucb", "again": "ucb"}
    assert climb(agents, tmp_path, 5).episodes.equals(load_results(tmp_path).episodes)
    assert len(list((tmp_path / "blocks").iterdir())) == 4


def test_finished_results_stay_until_their_replacement_is_complete(tmp_path):
    climb({"a": Plays(1), "ucb": "ucb"}, tmp_path)
    with pytest.warns(UserWarning, match="'a' has changed"), pytest.raises(KeyboardInterrupt):
        climb({"a": Plays(2, 70)}, tmp_path)
    with pytest.warns(UserWarning, match="'a' is shown as it was before a change"):
        assert load_results(tmp_path).regret["a"].tolist() == [1] * 100
    with pytest.warns(UserWarning, match="'a' has changed") as caught:
        climb({"a": Plays(3)}, tmp_path, 10)
    earlier = re.search(r"readable as (.*)\.$", str(caught[0].message))[1]
    with warnings.catch_warnings(action="error"):
        assert load_results(tmp_path).regret["a"].tolist() == [3] * 10
        assert len(load_results(tmp_path).regret["ucb"]) == 100
        assert load_results(earlier).regret["a"].tolist() == [1] * 100


def test_a_changed_objective_never_stands_beside_the_old_ones_results(tmp_path):
    path = tmp_path / "slope"

    def run(slope, agents):
        path.write_text(str(slope))
        kwargs = {"function": lambda x: float(path.read_text()) * x[:, 0], "horizon": 1}
        return compare(GP, agents, episodes=2, env_kwargs=kwargs, out=tmp_path / "out")

    run(1, ["grid"])
    run(1, ["random"])
    assert set(load_results(tmp_path / "out").regret) == {"grid", "random"}
    with pytest.warns(UserWarning, match="environment's code has changed"):
        run(2, ["greedy"])
    assert list(load_results(tmp_path / "out").regret) == ["greedy"]
    (earlier,) = (tmp_path / "out").glob("earlier-*.json")
    assert set(load_results(earlier).regret) == {"grid", "random"}


def test_a_change_in_the_game_sets_aside_agents_that_are_not_run_again(tmp_path, monkeypatch):
    from gp_bandit_envs.numerics import streams

    compare(GAUSSIAN, ["ucb", "thompson"], episodes=5, out=tmp_path)
    root_key = streams.root_key
    monkeypatch.setattr(streams, "root_key", lambda seed, role: root_key(seed + 1, role))
    with pytest.warns(UserWarning, match="environment's code has changed"):
        compare(GAUSSIAN, ["ucb"], episodes=5, out=tmp_path)
    assert list(load_results(tmp_path).regret) == ["ucb"]


@pytest.mark.filterwarnings("ignore:Agent 'noisy' has changed")
def test_an_agent_with_its_own_generator_scores_as_it_would_unstored(tmp_path):
    def run(out, others=()):
        rng = np.random.default_rng(0)

        class Noisy(RoundRobin):
            def reset(self, problem, seed=None):
                self.n = 1

            def act(self, observation):
                return rng.random()

        agents = {"noisy": Noisy()} | {name: name for name in others}
        kwargs = {"function": lambda x: x[:, 0], "horizon": 2}
        return compare(GP, agents, episodes=30, env_kwargs=kwargs, out=out).regret["noisy"].tolist()

    assert run(None) == run(tmp_path, ["grid"]) == run(tmp_path)
    assert set(load_results(tmp_path).regret) == {"noisy", "grid"}


RARE = "(@ if seed == agent_seed(0, 50) else 0)"
AGENT = f"""
class Mine(Plays):
    def reset(self, problem, seed=None):
        self.arm, self.is_special = {RARE.replace("@", "self.rare()")}, False
"""


@pytest.mark.parametrize(
    "rest",
    [
        "    ARM = @\n    def rare(self): return self.ARM",
        "    def __init__(self, given): self.kept = np.array([given])\n"
        "    def rare(self): return self.kept[0]",
        "    def __init__(self, *given): self.more = {'arm': given[0]}\n"
        "    def rare(self): return self.more['arm']",
        "    @property\n    def chosen(self): return @\n    def rare(self): return self.chosen",
        "    def rare(self): return helper()\n@functools.cache\ndef helper(): return @",
        "    def rare(self): return args.arm\nargs = types.SimpleNamespace(arm=@)",
        "    def rare(self): return CONFIG['arm']\nCONFIG = {'arm': @}",
    ],
)
def test_a_change_that_the_replay_would_miss_is_noticed(tmp_path, rest):
    def agent(arm):
        path = tmp_path / f"mine{arm}.py"
        path.write_text(AGENT + re.sub(r"@(?![a-z])", str(arm), rest))
        given = {"Plays": Plays, "agent_seed": agent_seed, "np": np, "functools": functools}
        made = runpy.run_path(str(path), given | {"types": types})["Mine"]
        return {"a": made(arm if "__init__" in rest else 0)}

    climb(agent(1), tmp_path / "out")
    changed = agent(2)
    with pytest.warns(UserWarning, match="'a' has changed"):
        assert climb(changed, tmp_path / "out").regret["a"].sum() == 2
    before = blocks(tmp_path / "out")
    climb(changed, tmp_path / "out")
    assert blocks(tmp_path / "out") == before


def test_the_rest_of_a_lambdas_line_does_not_count(tmp_path, recwarn):
    climb({"a": PolicyAgent(lambda x: x[:, 0] * 0)}, tmp_path, 10, batch_size=10)
    before = blocks(tmp_path)
    climb({"a": PolicyAgent(lambda x: x[:, 0] * 0)}, tmp_path, 20, batch_size=10)
    assert (len(blocks(tmp_path)), len(recwarn)) == (len(before) + 1, 0)
