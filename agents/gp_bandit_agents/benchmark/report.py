"""A results folder as one self-contained HTML page, and as files for a paper."""

import base64
import shlex
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from gp_bandit_agents.benchmark.results import Results, load_results
from gp_bandit_agents.benchmark.show import plots, tables
from gp_bandit_agents.benchmark.show.exports import (
    FIGURE_FORMATS,
    TABLE_FORMATS,
    checked_extension,
    export,
    image,
    save_figure,
)
from gp_bandit_agents.benchmark.show.floors import floor_for
from gp_bandit_agents.benchmark.store.folder import STUDY_INDEX
from gp_bandit_agents.benchmark.study import load_study
from gp_bandit_agents.common import files
from gp_bandit_agents.common.describe import as_python, is_plain, restored
from gp_bandit_agents.common.specs import format_settings, spelt_out
from gp_bandit_envs import checks

Record = dict[str, Any]
_FIGURE_TITLES = {
    "paired": "Paired differences",
    "curves": "Regret curves",
    "distribution": "Distribution",
    "tail": "Tail",
}


def repeat_command(results: Results) -> str:
    """The command that gives these results again, or Python where an object has no text form.

    Agents with different numbers of episodes take one command each, into one folder.
    """
    record, kwargs = results.record, restored(results.record["env_kwargs"])
    agents = [agent for agent in record["agents"] if agent["label"] in results.regret]
    typable = all(agent["spec"] for agent in agents) and all(map(is_plain, kwargs.values()))
    groups: dict[int, list[Record]] = {}
    for agent in agents:
        groups.setdefault(len(results.regret[agent["label"]]), []).append(agent)
    write, out = _shell_command if typable else _python_call, "again" if len(groups) > 1 else None
    # A folder lists its latest agents first, and the first one is the baseline.
    return "\n".join(write(record, kwargs, groups[count], count, out) for count in reversed(groups))


def _shell_command(
    record: Record, kwargs: Record, agents: list[Record], episodes: int, out: str | None
) -> str:
    words = ["gp-bandit", "compare", record["env_id"]]
    labelled = any(agent["label"] != agent["spec"] for agent in agents)
    for agent in agents:
        words += ["--agent", agent["spec"]] + ["--label", agent["label"]] * labelled
    words += ["--trust"] * any(agent["spec"].endswith(".zip") for agent in agents)
    for flag, name, value in spelt_out(kwargs):
        words += [f"--{flag}", *format_settings({name: value})]
    words += ["--episodes", str(episodes), "--seed", str(record["seed"])]
    return shlex.join(words + (["--out", out] if out else []))


def _python_call(
    record: Record, kwargs: Record, agents: list[Record], episodes: int, out: str | None
) -> str:
    listed = ", ".join(
        f"{agent['label']!r}: "
        + (repr(agent["spec"]) if agent["spec"] else f"<your {agent['class']}>")
        for agent in agents
    )
    arguments = ", ".join(
        f"{name!r}: " + (as_python(value) if is_plain(value) else f"<your {name}>")
        for name, value in kwargs.items()
    )
    return (
        f"compare({record['env_id']!r}, {{{listed}}}, episodes={episodes}, "
        f"seed={record['seed']}, env_kwargs={{{arguments}}}{f', out={out!r}' if out else ''})"
    )


def _section(results: Results, baseline: str | None, exports: Path | None) -> dict[str, Any]:
    figures = []
    for kind, title in _FIGURE_TITLES.items():
        figure = plots.figure(results, kind, {}, baseline)
        figures.append({"title": title, "png": base64.b64encode(image(figure, "png")).decode()})
        for extension in FIGURE_FORMATS if exports else ():
            save_figure(figure, Path(f"{exports}/{kind}.{extension}"))
    for extension in TABLE_FORMATS if exports else ():
        export(results, Path(f"{exports}/summary.{extension}"), baseline)
    floor = floor_for(results.record, tight=False)
    return {
        "title": results.title,
        "caption": tables.caption(results),
        "rows": tables.ranking(results, baseline, floor),
        "notes": tables.notes(results, floor),
        "figures": figures,
        "command": repeat_command(results),
        "record": results.record,
    }


def _shown(value: object) -> str:
    return "\n".join(map(checks.printable, str(value).split("\n")))


def report(
    folder: str | Path,
    out: str | Path | None = None,
    *,
    baseline: str | None = None,
    exports: bool = False,
) -> Path:
    """Write one HTML page for a results or study folder, by default `report.html` inside it.

    With `exports`, each table and figure also goes, in every format, into `exports/` beside it.
    """
    folder = Path(folder).expanduser()
    page = folder / "report.html" if out is None else Path(out).expanduser()
    checked_extension(page, ("html", "htm"))
    several = load_study(folder) if (folder / STUDY_INDEX).exists() else {"": load_results(folder)}
    sections = [
        _section(results, baseline, page.parent / "exports" / name if exports else None)
        for name, results in several.items()
    ]
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    html = (
        jinja2.Environment(autoescape=True, finalize=_shown)
        .from_string(source)
        .render(sections=sections)
    )
    files.write_atomically(page, html.encode())
    return page
