"""A suite's table: a column for each agent, with its regret in each task and then its scores."""

import math
import textwrap

from gp_bandit_agents.benchmark.show import tables
from gp_bandit_agents.benchmark.show.tables import Rows
from gp_bandit_agents.benchmark.suites.standings import UNFINISHED, Standings
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE
from gp_bandit_envs.checks import printable

_WIDTH = 120


def caption(suite: Standings) -> str:
    return (
        "Tasks show the mean regret, where less is better. Scores are 100 × the geometric mean of "
        "the reference's regret ÷ the agent's, where more is better. Intervals are at 95%, over "
        "episodes and any training seeds."
    ) + " In the long run, no agent's mean regret is below a floor." * bool(suite._floors)


def _score_text(suite: Standings, label: str, tag: str | None) -> str:
    if math.isnan((score := suite._score(label, tag)).score):
        return "none"
    text = [f"{value:.{1 if tag is None or score.score < 10 else 0}f}" for value in score]
    return "{} ({}–{})".format(*text) if score.ci_high > score.ci_low else text[0]


def _labels(suite: Standings) -> list[str]:
    return [REFERENCE, *(label for label in suite.scores().index if label != REFERENCE)]


def regret_rows(suite: Standings) -> Rows:
    labels, table = _labels(suite), suite.table().set_index(["task", "agent"]).to_dict("index")
    rows = [["task", "rule", *["floor"] * bool(suite._floors), *map(printable, labels)]]
    for task in suite.tasks:
        cells = [task.name, task.reference]
        if suite._floors:
            floor = suite._floors.get(task.name)
            cells.append("" if floor is None else tables.rounded_down(floor, 3))
        for row in (table[task.name, label] for label in labels):
            figure = tables.with_interval(row["mean"], row["ci_high"] - row["mean"])
            cells.append({"": figure, UNFINISHED: "not run"}.get(row["note"], "cannot play"))
        rows.append(cells)
    return rows


def score_rows(suite: Standings) -> Rows:
    """A row for each agent, best first."""
    return [["agent", "score", *suite._tags]] + [
        [
            printable(label),
            *(_score_text(suite, label, tag) for tag in [None, *suite._tags]),
        ]
        for label in suite.scores().index
    ]


def main_rows(suite: Standings) -> Rows:
    rows, labels = regret_rows(suite), _labels(suite)
    for tag in [None, *suite._tags]:
        scores = [_score_text(suite, label, tag) for label in labels]
        name = "score" if tag is None else f"score, {tag}"
        rows.append([name, *[""] * (len(rows[0]) - len(labels) - 1), *scores])
    return rows


def notes(suite: Standings) -> list[str]:
    found = []
    for label, pairs in suite._pairs.items():
        by_reason: dict[str, list[str]] = {}
        for task in suite.tasks:
            if task.name not in pairs:
                reason = suite.unplayed.get(label, {}).get(task.name, UNFINISHED)
            elif math.isnan(suite._score(label, None).score) and not pairs[task.name].has_ratio:
                reason = "A mean regret is not above 0, so there is no ratio: run more episodes."
            else:
                continue
            by_reason.setdefault(reason, []).append(task.name)
        found += [
            f"{label!r} has no score in {', '.join(t)}. {why}" for why, t in by_reason.items()
        ]
    for name, results in suite.results.items():
        if gaps := results._unfinished():
            found.append(f"{name} is unfinished: {gaps}.")
    for label, pairs in suite._pairs.items():
        if max(counts := {len(pair.own) for pair in pairs.values()}, default=1) > 1:
            some = f"{max(counts)}" if len(counts) == 1 else f"from {min(counts)} to {max(counts)}"
            found.append(f"{label!r} has {some} training seeds in each task.")
    doubts = (note for results in suite.results.values() for note in results._seed_notes())
    found += dict.fromkeys(doubts)
    if estimated := [task for task, own in suite.results.items() if own.optimum_is_estimate]:
        found.append(f"The supremum is an estimate in {', '.join(estimated)}.")
    return [printable(note) for note in found]


def as_text(suite: Standings) -> str:
    """Columns that a terminal's line cannot hold go into further blocks."""
    first, *columns = zip(*main_rows(suite), strict=True)
    blocks = [[first]]
    for column in columns:
        if (
            len(blocks[-1]) > 1
            and sum(max(map(len, c)) + 3 for c in [*blocks[-1], column]) > _WIDTH
        ):
            blocks.append([first])
        blocks[-1].append(column)
    shown = "\n\n".join(tables.aligned(list(zip(*block, strict=True))) for block in blocks)
    opening = textwrap.fill(f"{suite.name}. {caption(suite)}", 100)
    return "\n".join([opening, shown, *map(tables.as_note, notes(suite))])


def as_markdown(suite: Standings) -> str:
    return tables.markdown_table(main_rows(suite))


def as_latex(suite: Standings) -> str:
    return tables.latex_table(main_rows(suite), rule_after=len(suite.tasks))


def as_csv(suite: Standings) -> str:
    return tables.csv_table(suite.scores())
