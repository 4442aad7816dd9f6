"""A user's own code: an edit is recognised, and it plays the same wherever it runs."""

import os
import subprocess
import sys
import textwrap

import pytest

from gp_bandit_agents import agent_seed, compare
from support import COMMAND, GAUSSIAN, complaints, edit_file, run_python

pytestmark = pytest.mark.filterwarnings("ignore:Agent .* has changed")
# The regret of an episode is the number of the arm played.
LADDER = {"episodes": 2, "env_kwargs": {"means": [3, 2, 1, 0], "shuffle": False, "horizon": 1}}
AGENT = """
{top}
class Mine:
    def reset(self, problem, seed=None): {reset}
    def act(self, observation): return {act}
    def update(self, action, value): pass
"""
LATE = "def pick():\n    import helper\n    return helper.ARM"


@pytest.fixture(autouse=True)
def fresh_imports(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    forget_helpers()


def forget_helpers():
    for name in ("helper", "tools", "tools.rules"):
        sys.modules.pop(name, None)


def write(folder, arm, top, act="pick()", reset="pass"):
    (folder / "tools").mkdir(parents=True, exist_ok=True)
    (folder / "tools/__init__.py").touch()
    for name in ("helper.py", "tools/rules.py"):
        # Python takes a file of one size within one second for the same, and reuses its bytecode.
        (folder / name).write_text(f"ARM = {arm}\ndef pick(): return ARM\n" + "\n" * arm)
    source = AGENT.format(top=top.replace("<arm>", str(arm)), act=act, reset=reset)
    (folder / "agent.py").write_text(source)
    return f"{folder}/agent.py:Mine"


@pytest.mark.parametrize(
    "code",
    [
        ("import helper", "self.helper.ARM", "self.helper = helper"),
        ("import helper\ndef pick(module=helper): return module.ARM",),
        ("import helper", "getattr(helper, 'pick')()"),
        ("def pick():\n    from tools import rules\n    return rules.ARM",),
        ("def pick(): return pick.arm\npick.arm = <arm>",),
        ("from typing import NamedTuple\nclass T(NamedTuple):\n    def arm(self): return <arm>\nt = T()", "t.arm()"),
        ("import enum\nclass E(enum.IntEnum):\n    A = <arm>\n    def arm(self): return max(ALL)\nALL = {E.A}", "int(E.A.arm())"),
        ("import numpy\ntable = numpy.ma.array([0.0] * 3, mask=numpy.arange(3) != <arm>)", "table.argmax()"),
        ("import functools\nclass W:\n    def __call__(self): return self.arm\npick = functools.update_wrapper(W(), len)\npick.arm = <arm>",),
    ],
)  # fmt: skip
def test_an_edit_is_recognised_and_no_edit_resumes(tmp_path, code):
    for arm, folders in [(1, 1), (1, 1), (2, 2)]:
        forget_helpers()
        agents = {"mine": write(tmp_path / "code", arm, *code)}
        assert compare(GAUSSIAN, agents, out=tmp_path / "out", **LADDER).regret["mine"][0] == arm
        assert len(list((tmp_path / "out/blocks").iterdir())) == folders


@pytest.mark.slow
def test_a_package_reinstalled_from_a_path_is_recognised(tmp_path):
    site = tmp_path / "site-packages"
    (site / "mine-1.0.dist-info").mkdir(parents=True)
    (site / "mine-1.0.dist-info/direct_url.json").write_text('{"url": "file:///mine"}')
    code = f"""
        import sys; sys.dont_write_bytecode = True; sys.path.append({str(site)!r})
        from gp_bandit_agents import compare
        print(compare({GAUSSIAN!r}, ["mine:Mine"], out="out", **{LADDER}).regret["mine:Mine"][0])
    """
    for arm in (1, 2):
        (site / "mine.py").write_text(AGENT.format(top="", reset="pass", act=arm))
        (site / "mine-1.0.dist-info/RECORD").write_text(f"mine.py,sha256={arm},1\n")
        assert float(run_python(textwrap.dedent(code), cwd=tmp_path)) == arm


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_each_agent_imports_the_helper_beside_it(tmp_path, workers):
    agents = {str(arm): write(tmp_path / str(arm), arm, LATE) for arm in (1, 2)}
    results = compare(GAUSSIAN, agents, workers=workers, **LADDER)
    assert results.episodes["regret"].tolist() == [1, 1, 2, 2]


def test_a_long_lived_worker_plays_the_edited_helper(tmp_path):
    for arm in (1, 2):
        forget_helpers()
        agents = {"mine": write(tmp_path, arm, LATE)}
        results = compare(GAUSSIAN, agents, workers=2, batch_size=1, **LADDER)
        assert results.regret["mine"].tolist() == [arm, arm]


def test_an_agent_that_would_play_differently_in_a_worker_stays_here(tmp_path):
    agents = {"mine": write(tmp_path, 1, "import helper", "helper.pick()", "helper.ARM = 2")}
    results = compare(GAUSSIAN, agents, workers=2, batch_size=1, **LADDER)
    assert results.regret["mine"].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("act", "workers", "message"),
    [
        ("sys.exit()", "1", "episode 0 at step 1: SystemExit"),
        ("os._exit(1)", "2", "A worker process died"),
    ],
)
@pytest.mark.slow
def test_an_agent_that_ends_its_process_is_one_line(tmp_path, act, workers, message):
    words = ["compare", GAUSSIAN, "--agent", write(tmp_path, 0, "import os, sys", act)]
    done = subprocess.run([*COMMAND, *words, "--workers", workers], capture_output=True, text=True)
    assert (done.returncode, len(complaints(done.stderr))) == (2, 1), done.stderr
    assert message in done.stderr


def test_an_import_that_is_never_reached_is_never_run(tmp_path):
    agents = {
        "mine": write(
            tmp_path, 1, f"def pick(): return 1\n{LATE.replace('pick', 'rare')}", "pick() or rare()"
        )
    }
    (tmp_path / "helper.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for how in ({}, {"out": tmp_path / "out"}, {"workers": 2, "batch_size": 1}):
        assert compare(GAUSSIAN, agents, **LADDER, **how).regret["mine"].tolist() == [1, 1]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("where", ["agent.py", "helper.py", "tools/rules.py"])
def test_an_edit_that_shows_in_one_episode_only_is_recognised(tmp_path, where):
    """No sample holds that episode, and the helpers are imported in no other."""
    rare = "def pick():\n    import helper\n    return helper.pick() + ARM\nARM = 0"
    agents = {
        "mine": write(
            tmp_path,
            0,
            rare,
            f"pick() if self.seed == {agent_seed(0, 50)} else 0",
            "self.seed = seed",
        )
    }
    (tmp_path / "helper.py").write_text(
        "from tools import rules\nARM = 0\ndef pick(): return ARM + rules.ARM"
    )
    for expected in (0, 1):
        forget_helpers()
        results = compare(
            GAUSSIAN, agents, **LADDER | {"episodes": 100, "seed": 0, "out": tmp_path / "out"}
        )
        assert results.regret["mine"].sum() == expected
        if not expected:
            edit_file(tmp_path / where, "ARM = 0", "ARM = 1")


def test_an_edit_elsewhere_in_the_file_or_to_a_comment_resumes(tmp_path):
    for top in ("def pick(): return 1", "EPISODES = 5\n\n\ndef pick():\n    return 1  # always"):
        compare(GAUSSIAN, {"mine": write(tmp_path, 0, top)}, out=tmp_path / "out", **LADDER)
    assert len(list((tmp_path / "out/blocks").iterdir())) == 1


@pytest.mark.slow
def test_a_library_installed_with_target_is_not_the_users_code(tmp_path):
    """Sent by value, it would lose its extension modules or, as here, what it sets up on import."""
    site = tmp_path / "target"
    (site / "shiny-1.0.dist-info").mkdir(parents=True)
    (site / "shiny-1.0.dist-info/RECORD").write_text("shiny.py,sha256=x,1\n")
    (site / "shiny.py").write_text("import os\nPROCESS = os.getpid()")
    agent = write(tmp_path, 0, "import os, shiny", "int(shiny.PROCESS != os.getpid())")
    code = f"from gp_bandit_agents import compare; print(compare({GAUSSIAN!r}, [{agent!r}], workers=2, batch_size=1, **{LADDER}).episodes.regret.sum())"
    assert float(run_python(code, env=os.environ | {"PYTHONPATH": str(site)})) == 0


def test_an_edit_to_a_decorated_special_method_changes_the_fingerprint(tmp_path):
    top = "import numpy\nclass P:\n    @numpy.errstate(all='ignore')\n    def __len__(self): return <arm>\nrare = P()"
    for arm in (1, 2):
        compare(
            GAUSSIAN,
            {"mine": write(tmp_path, arm, top, "min(1, len(rare))")},
            out=tmp_path / "out",
            **LADDER,
        )
    assert len(list((tmp_path / "out/blocks").iterdir())) == 2


@pytest.mark.parametrize("workers", [1, 2])
def test_a_package_that_is_imported_late_finds_its_data(tmp_path, workers):
    read = "def pick():\n    import importlib.resources, tools\n    return int(importlib.resources.files('tools').joinpath('arm').read_text())"
    agents = {"mine": write(tmp_path, 0, read)}
    (tmp_path / "tools/arm").write_text("2")
    assert compare(GAUSSIAN, agents, workers=workers, batch_size=1, **LADDER).regret["mine"][0] == 2
