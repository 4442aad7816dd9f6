"""The code in the README and the docs runs, their links lead somewhere, and the reference is true."""

import importlib
import inspect
import re
import shlex
from pathlib import Path

import pytest

from gp_bandit_agents import AGENT_NAMES, EVALUATION_SEED
from gp_bandit_agents.cli import main
from gp_bandit_agents.common.environments import default_arguments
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
    opening = "".join(page.read_text("utf-8").split("\n## ")[:2])
    is_for_looking_up = page.stem in ("api", "leaderboard", "performance")
    assert ("```text output" in opening) != is_for_looking_up


@every_page
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = target or page.name
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "name", ["gp_bandit_envs", "gp_bandit_agents", "gp_bandit_agents.rl", "gp_bandit_agents.labs"]
)
def test_the_reference_has_every_public_name_with_its_true_signature(name):
    module, section = (
        importlib.import_module(name),
        read("api.md").split(f"## `{name}`")[1].split("\n## ")[0],
    )
    for public in module.__all__:
        value = getattr(module, public)
        assert re.search(rf"\b{public}\b", section)
        if documented := re.search(rf"`{public}(\(.*?\))`", section):
            parameters = [
                p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()
            ]
            assert documented[1].replace("EVALUATION_SEED", str(EVALUATION_SEED)) == str(
                inspect.Signature(parameters)
            )


def test_the_tables_list_every_agent_and_argument():
    assert all(f"`{name}`" in read("agents.md") for name in AGENT_NAMES)
    for env_id in (*ENV_IDS, "TableBandit-v0"):
        arguments = re.search(rf"`{env_id}`.*\| `(.*)` \|", read("environments.md"))[1]
        assert eval(f"dict({arguments}, render_mode=None)") == default_arguments(env_id)
