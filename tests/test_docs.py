"""The code in the README and the docs runs, and prints what they show."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from gp_bandit_agents import AGENT_NAMES, __version__
from gp_bandit_agents.cli import main
from gp_bandit_envs import ENV_IDS
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?([\w./]*)\n(.*?)^```", re.M | re.S)
NUMBER = re.compile(r"\d+\.?\d*(?:e[+-]\d+)?")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@every_page
@pytest.mark.slow
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    """A block marked `csv NAME` is a file, and `text output` is what the one before printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    namespace = {"__name__": "example"}
    moves = iter(re.findall(r"^Your move .*: (.*)", page.read_text("utf-8"), re.M))
    monkeypatch.setattr("builtins.input", lambda ask: print(ask + (move := next(moves))) or move)
    for language, name, code in BLOCK.findall(page.read_text("utf-8")):
        assert language in ("python", "sh", "text", "toml", "csv")
        printed = capsys.readouterr().out
        if language == "python" and not name:
            exec(compile(code, page.name, "exec"), namespace)
        elif name == "output":
            assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", code).split()
            found, shown = ([*map(float, NUMBER.findall(text))] for text in (printed, code))
            assert found == pytest.approx(shown, rel=0.02)
        elif name:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(code, "utf-8")
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            for program, *words in (shlex.split(line, comments=True) for line in lines):
                assert main(words) == 0 if program == "gp-bandit" else (ROOT / program).is_file()


@every_page
def test_a_page_opens_with_an_example_and_its_output(page):
    opening = "".join(page.read_text("utf-8").split("\n## ")[:3])
    is_for_looking_up = page.stem in ("terms", "leaderboard", "performance")
    assert ("```text output" in opening) != is_for_looking_up


def test_the_manual_lists_every_agent_and_environment():
    assert [name for name in AGENT_NAMES if f"`{name}`" not in read("rules.md")] == []
    assert [name for name in ENV_IDS if f"`{name}`" not in read("environments.md")] == []


def test_the_manual_stays_short():
    written = [page for page in PAGES if page.stem != "leaderboard"] + [ROOT / "CONTRIBUTING.md"]
    assert sum(len(page.read_text("utf-8").split()) for page in written) <= 25_000


def test_the_citation_and_the_changelog_have_the_release():
    cited = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert cited["version"] == __version__
    assert f"## {__version__} ({cited['date-released']})" in read("../CHANGELOG.md")
