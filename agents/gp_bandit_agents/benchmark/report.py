"""A results folder as one self-contained HTML page, and as files for a paper."""

import base64
import shlex
from importlib import resources
from pathlib import Path

import jinja2

from gp_bandit_agents.benchmark.results import Results, load_results
from gp_bandit_agents.benchmark.run.labelled import by_shown_label
from gp_bandit_agents.benchmark.show import plots, tables, words
from gp_bandit_agents.benchmark.show.exports import (
    ALL_FORMATS,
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
from gp_bandit_agents.benchmark.suites import tables as suite_tables
from gp_bandit_agents.benchmark.suites.index import SUITE_INDEX
from gp_bandit_agents.benchmark.suites.results import SuiteResults, load_suite
from gp_bandit_agents.common import files
from gp_bandit_agents.common.describe import as_python, is_plain, restored
from gp_bandit_agents.common.specs import format_settings, spelt_out
from gp_bandit_envs import ENV_IDS, checks
from gp_bandit_envs.arrays import Record

_SHOWN_MESSAGES = 21  # the rules and ten rounds
_FIGURE_TITLES = {
    "paired": "Paired differences",
    "curves": "Regret curves",
    "distribution": "Distribution",
    "tail": "Tail",
}


def _as_given(results: Results) -> list[Record]:
    """The agents that have results, with each list of training seeds as one."""
    agents = []
    for label, seeds in by_shown_label(results.record["agents"]).items():
        agent, specs = seeds[0] | {"label": label}, [seed["spec"] for seed in seeds]
        if len(seeds) > 1:
            agent |= {"spec": repr(specs) if all(specs) else None, "class": "training seeds"}
        agents += [agent] * (label in results.regret)
    return agents


def repeat_command(results: Results) -> str:
    """The command that gives these results again, or Python where an object has no text form.

    Agents with different numbers of episodes take one command each, into one folder.
    """
    record: Record = results.record | {"expected": results.shown_measure == "expected_regret"}
    record |= {"seed": "SEED"} if results.has_secret_seed else {}
    kwargs = restored(record["env_kwargs"])
    is_registered = record["env_id"] in (*ENV_IDS, "TableBandit-v0") or ":" in record["env_id"]
    agents = _as_given(results)
    typable = all(agent["spec"] for agent in agents) and all(map(is_plain, kwargs.values()))
    typable &= is_registered
    groups: dict[int, list[Record]] = {}
    for agent in agents:
        groups.setdefault(len(results.regret[agent["label"]]), []).append(agent)
    write, out = _shell_command if typable else _python_call, "again" if len(groups) > 1 else None
    # A folder lists its latest agents first, and the first one is the baseline.
    lines = [write(record, kwargs, groups[count], count, out) for count in reversed(groups)]
    first = [f"# First run the code that registers {record['env_id']!r}."] * (not is_registered)
    first += ["# SEED is secret. It is in the folder's study.json."] * results.has_secret_seed
    return "\n".join(first + lines)


def _shell_command(
    record: Record, kwargs: Record, agents: list[Record], episodes: int, out: str | None
) -> str:
    words = ["gp-bandit", "compare", record["env_id"]]
    rules = record.get("tournament")
    submitted = [agent for agent in agents if rules and agent["label"] in rules["submitted"]]
    agents = [agent for agent in agents if agent not in submitted]
    labelled = any(agent["label"] != agent["spec"] for agent in agents)
    for agent in agents:
        words += ["--agent", agent["spec"]] + ["--label", agent["label"]] * labelled
    words += ["--trust"] * any(agent["spec"].rstrip("']\"").endswith(".zip") for agent in agents)
    if rules and submitted:
        given = {"--agents-from": rules["agents_from"], "--time-limit": rules["time_limit"]}
        words += [str(word) for pair in given.items() if pair[1] is not None for word in pair]
        words += ["--keep-going"]
    for flag, name, value in spelt_out(kwargs):
        words += [f"--{flag}", *format_settings({name: value})]
    words += ["--episodes", str(episodes), "--seed", str(record["seed"])]
    words += ["--expected-regret"] * record["expected"]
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
    more = ", expected_regret=True" * record["expected"] + (f", out={out!r}" if out else "")
    return (
        f"compare({record['env_id']!r}, {{{listed}}}, episodes={episodes}, "
        f"seed={record['seed']}, env_kwargs={{{arguments}}}{more})"
    )


def _section(
    results: Results,
    baseline: str | None,
    exports: Path | None,
    top: int | None,
    measure: str | None,
) -> Record:
    figures, drawn = [], results.only_best(top, baseline, measure)
    shows_all, results = drawn is results, results.showing(measure)
    for kind, title in _FIGURE_TITLES.items():
        figure = plots.figure(
            drawn.showing(measure) if kind == "paired" else drawn, kind, {}, baseline
        )
        figures.append({"title": title, "png": base64.b64encode(image(figure, "png")).decode()})
        for extension in FIGURE_FORMATS if exports else ():
            save_figure(figure, Path(f"{exports}/{kind}.{extension}"))
    for extension in TABLE_FORMATS if exports else ():
        export(results, Path(f"{exports}/summary.{extension}"), baseline)
    said = results.transcripts
    if exports and len(said):
        table = said.set_index("agent").assign(
            **{x: [*map(tables.as_text_cell, said[x])] for x in ("role", "content")}
        )
        files.write_atomically(exports / "transcripts.csv", tables.csv_table(table).encode())
    floor = floor_for(results.record, tight=False)
    return {
        "title": results.title,
        "caption": tables.caption(results),
        "game": f"{words.game(results)} {words.measure(results)}",
        "winner": words.winner(results),
        "rows": tables.ranking(results, baseline, floor, places=True),
        "notes": tables.notes(results, floor),
        "figures": figures,
        "transcripts": {
            label: own[:_SHOWN_MESSAGES].to_dict("records")
            for label, own in said[said["episode"] == 0].groupby("agent", sort=False)
        },
        "top": None if shows_all else top,
        "command": repeat_command(results),
        "record": results.record,
    }


def export_suite(suite: SuiteResults, folder: Path, baseline: str | None = None) -> None:
    for extension in ALL_FORMATS:
        suite.export(folder / f"suite.{extension}", baseline)


def _overview(suite: SuiteResults, exports: Path | None, baseline: str | None) -> Record:
    if exports is not None:
        export_suite(suite, exports, baseline)
    return {
        "name": suite.name,
        "about": {task.name: task.about for task in suite.tasks},
        "caption": suite_tables.caption(suite),
        "cut_down": suite.cut_down(),
        "winner": suite_tables.winner(suite),
        "tags": {tag: [x.name for x in suite.tasks if tag in x.tags] for tag in suite.tags},
        "baseline": baseline,
        "scores": _on_two_lines(suite_tables.score_rows(suite)),
        "ratios": baseline and _on_two_lines(suite_tables.score_rows(suite, baseline)),
        "regrets": suite_tables.regret_rows(suite),
        "notes": suite_tables.notes(suite),
        "png": base64.b64encode(image(suite.plot(), "png")).decode(),
    }


def _on_two_lines(rows: tables.Rows) -> tables.Rows:
    header = ["agent", "all\ntasks", *(f"tag\n{tag}" for tag in rows[0][2:])]
    return [
        header,
        *([x, *(cell.replace(" (", "\n(") for cell in cells)] for x, *cells in rows[1:]),
    ]


def _shown(value: object) -> object:
    if hasattr(value, "__html__"):  # a macro's output, whose own values have been through here
        return value
    return "\n".join(map(checks.printable, str(value).split("\n")))


def report(
    folder: str | Path,
    out: str | Path | None = None,
    *,
    baseline: str | None = None,
    exports: bool = False,
    top: int | None = None,
    expected_regret: bool = False,
) -> Path:
    """Write one HTML page for a results, study or suite folder, by default `report.html` inside it.

    With `exports`, each table and figure also goes, in every format, into `exports/` beside it.
    With `top`, the figures show only that many of the best agents, and the baseline. With
    `expected_regret`, agents are ranked by that measure, which the run must have stored.
    """
    folder, measure = Path(folder).expanduser(), "expected_regret" if expected_regret else None
    usual = folder.with_suffix(".html") if folder.is_file() else folder / "report.html"
    page = usual if out is None else Path(out).expanduser()
    checked_extension(page, ("html", "htm"))
    target, suite = page.parent / "exports" if exports else None, None
    if (folder / SUITE_INDEX).exists():
        several = (suite := load_suite(folder)).results
    elif (folder / STUDY_INDEX).exists():
        several = load_study(folder)
    else:
        several = {"": load_results(folder)}
    if suite is not None and baseline is not None:
        checks.one_of("baseline", baseline, suite.scores().index)
    sections = []
    for name, results in several.items():
        # In a suite, the baseline may be unable to play a task.
        own = baseline if suite is None or baseline in results.regret else None
        sections.append(
            _section(results, own, target and target / name, top, measure) | {"name": name}
        )
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    html = (
        jinja2.Environment(autoescape=True, finalize=_shown)
        .from_string(source)
        .render(sections=sections, suite=suite and _overview(suite, target, baseline))
    )
    files.write_atomically(page, html.encode())
    return page
