"""A user's own code: an edit is recognised, and it plays the same wherever it runs."""

import subprocess
import sys
import textwrap

import pytest

from gp_bandit_agents import compare
from support import COMMAND, GAUSSIAN, run_python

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
        (folder / name).write_text(f"ARM = {arm}\ndef pick(): return ARM\n")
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


def test_a_module_and_its_functions_share_their_variables_in_a_worker(tmp_path):
    agents = {"mine": write(tmp_path, 1, "import helper", "helper.pick()", "helper.ARM += 1")}
    results = compare(GAUSSIAN, agents, workers=2, batch_size=1, **LADDER)
    assert results.regret["mine"].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("act", "workers", "message"),
    [
        ("sys.exit()", "1", "episode 0 at step 1: SystemExit"),
        ("os._exit(1)", "2", "A worker process died"),
    ],
)
def test_an_agent_that_ends_its_process_is_one_line(tmp_path, act, workers, message):
    words = ["compare", GAUSSIAN, "--agent", write(tmp_path, 0, "import os, sys", act)]
    done = subprocess.run([*COMMAND, *words, "--workers", workers], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr
