"""A suite's table: a column for each agent, with its regret in each task and then its scores."""

import math
import textwrap

from gp_bandit_agents.benchmark.show import tables, words
from gp_bandit_agents.benchmark.show.statistics import BELOW_FLOOR
from gp_bandit_agents.benchmark.show.tables import Rows
from gp_bandit_agents.benchmark.suites.scoring import score
from gp_bandit_agents.benchmark.suites.standings import NOT_CHOSEN, UNFINISHED, Standings
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE, WITHDRAWN
from gp_bandit_envs.checks import printable

_WIDTH = 120


def caption(suite: Standings) -> str:
    cap = suite.whole[0].cap
    capping = f", with each ratio held between {cap[0]:g} and {cap[1]:g}" if cap else ""
    return (
        "Tasks show the mean regret, where less is better. Scores are 100 times the geometric mean "
        f"of the reference's regret over the agent's{capping}, where more is better. Intervals are "
        "at 95%, over episodes and any training seeds."
    ) + " In the long run, no agent's mean regret is below a floor." * bool(suite.floors)


def _score_text(suite: Standings, label: str, tag: str | None, baseline: str | None = None) -> str:
    found = suite.score_of(label, tag) if baseline is None else suite.ratio_of(label, tag, baseline)
    if math.isnan(found.score):
        return "none"
    digits = 2 if baseline is not None else 1 if tag is None or found.score < 10 else 0
    text = [f"{value:.{digits}f}" for value in found]
    return "{} ({}–{})".format(*text) if found.ci_high > found.ci_low else text[0]


def winner(suite: Standings) -> str:
    scores = suite.scores()["score"].dropna().drop(REFERENCE, errors="ignore")
    if scores.empty:
        return "No agent has a score over all tasks, and the notes say why."
    first, second, *_ = *scores.index, REFERENCE
    opening = f"Of the agents entered, {first!r} did best, with {_score_text(suite, first, None)}."
    if second == REFERENCE and scores[first] < 100:
        opening = f"{first!r} scores {_score_text(suite, first, None)}, so the reference did best."
        first, second = second, first
    ratio = suite.ratio_of(first, None, second)
    is_clear = None if math.isnan(ratio.ci_low) else ratio.ci_low > 1
    by = f"a factor of {_score_text(suite, first, None, second)}"
    return f"{opening} {words.lead(second, by, is_clear)}"


def _labels(suite: Standings) -> list[str]:
    return [REFERENCE, *(label for label in suite.scores().index if label != REFERENCE)]


def regret_rows(suite: Standings) -> Rows:
    labels, table = _labels(suite), suite.table().set_index(["task", "agent"]).to_dict("index")
    rows = [["task", "rule", *["floor"] * bool(suite.floors), *map(printable, labels)]]
    for task in suite.tasks:
        cells = [task.name, task.reference]
        if suite.floors:
            floor = suite.floors.get(task.name)
            cells.append("" if floor is None else tables.rounded_down(floor, 3))
        for label in labels:
            row = table[task.name, label]
            absent = "not run" if row["note"] in (UNFINISHED, NOT_CHOSEN) else "cannot play"
            cells.append(tables.with_interval(row["mean"], row["ci_high"] - row["mean"]) or absent)
        rows.append(cells)
    return rows


def score_rows(suite: Standings, baseline: str | None = None) -> Rows:
    """A row for each agent, best first: its scores, or its ratios to a baseline."""
    return [["agent", "score", *suite.tags]] + [
        [
            printable(label),
            *(_score_text(suite, label, tag, baseline) for tag in [None, *suite.tags]),
        ]
        for label in suite.scores().index
    ]


def main_rows(suite: Standings, baseline: str | None = None) -> Rows:
    rows, labels = regret_rows(suite), _labels(suite)
    kinds: dict[str | None, str] = {None: "score"}
    kinds |= {} if baseline is None else {baseline: f"ratio to {printable(baseline)}"}
    for against, kind in kinds.items():
        for tag in [None, *suite.tags]:
            scores = [_score_text(suite, label, tag, against) for label in labels]
            name = kind if tag is None else f"{kind}, {tag}"
            rows.append([name, *[""] * (len(rows[0]) - len(labels) - 1), *scores])
    return rows


def _caveats(suite: Standings, label: str) -> list[str]:
    """Why an agent lacks a score, and what qualifies its results, each with the tasks."""
    pairs = suite.pairs[label]
    lacking: dict[str, list[str]] = {}
    noted: dict[str, list[str]] = {}
    for task in (task.name for task in suite.tasks):
        if task not in pairs:
            why = suite.unplayed.get(label, {}).get(task, UNFINISHED)
        elif not suite.is_scored(label, task):
            why = BELOW_FLOOR
        elif math.isnan(score([pairs[task]]).score):
            why = "A mean regret is not above 0, so there is no ratio: run more episodes."
        else:
            why = ""
        lacking.setdefault(why, []).append(task)
        own = suite.results[task].notes_on(label) if task in pairs else ()
        for note in [*own, *suite.on_cap(label, task)]:
            noted.setdefault(note, []).append(task)

    def where(tasks: list[str]) -> str:
        return "every task" if len(tasks) == len(suite.tasks) else ", ".join(tasks)

    found = [
        f"{label!r} has no score in {', '.join(t)}. {why}" for why, t in lacking.items() if why
    ]
    found += [f"Agent {label!r} in {where(tasks)}: {note}" for note, tasks in noted.items()]
    rerun = f"A later run of {label!r} is unfinished, so its results are from the one before."
    return found + [rerun] * (label in suite.rerunning)


def notes(suite: Standings) -> list[str]:
    found = [note for label in suite.pairs for note in _caveats(suite, label)]
    for name, results in suite.results.items():
        if gaps := results.unfinished():
            found.append(f"{name} is unfinished: {gaps}.")
    for label, pairs in suite.pairs.items():
        if max(counts := {len(pair.own) for pair in pairs.values()}, default=1) > 1:
            some = f"{max(counts)}" if len(counts) == 1 else f"from {min(counts)} to {max(counts)}"
            found.append(f"{label!r} has {some} training seeds in each task.")
    doubts = (note for results in suite.results.values() for note in results.seed_notes())
    found += dict.fromkeys(doubts)
    if estimated := [task for task, own in suite.results.items() if own.optimum_is_estimate]:
        found.append(f"The supremum is an estimate in {', '.join(estimated)}.")
    found += [WITHDRAWN[suite.name]] if suite.name in WITHDRAWN else []
    return [printable(note) for note in found]


def as_text(suite: Standings, baseline: str | None = None) -> str:
    """Columns that a terminal's line cannot hold go into further blocks."""
    rows = main_rows(suite, baseline)
    # Not every console's encoding has the dash of an interval.
    first, *columns = zip(
        rows[0], *([x.replace("–", "-") for x in row] for row in rows[1:]), strict=True
    )
    blocks = [[first]]
    for column in columns:
        if (
            len(blocks[-1]) > 1
            and sum(max(map(len, c)) + 3 for c in [*blocks[-1], column]) > _WIDTH
        ):
            blocks.append([first])
        blocks[-1].append(column)
    shown = "\n\n".join(tables.aligned(list(zip(*block, strict=True))) for block in blocks)
    ratios = " A ratio is the agent's score over the baseline's." * (baseline is not None)
    top = [*map(printable, suite.cut_down()), f"{suite.name}. {caption(suite)}{ratios}"]
    opening = [textwrap.fill(text, 100) for text in top]
    return tables.for_stdout("\n".join([*opening, shown, *map(tables.as_note, notes(suite))]))


def as_markdown(suite: Standings, baseline: str | None = None) -> str:
    return tables.markdown_table(main_rows(suite, baseline), suite.cut_down(), notes(suite))


def as_latex(suite: Standings, baseline: str | None = None) -> str:
    rows = main_rows(suite, baseline)
    return tables.latex_table(rows, len(suite.tasks), suite.cut_down(), notes(suite))


def as_csv(suite: Standings, baseline: str | None = None) -> str:
    table = suite.scores(baseline=baseline)
    return tables.csv_table(table, [suite.cut_down() + _caveats(suite, x) for x in table.index])
