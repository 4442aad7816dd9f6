"""The summary as text, CSV, Markdown and LaTeX. A label stays text in each."""

import math
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from gp_bandit_agents.benchmark.show import latex
from gp_bandit_agents.benchmark.show.intervals import never_varies
from gp_bandit_agents.benchmark.show.statistics import Statistics, best_first
from gp_bandit_envs import Floor
from gp_bandit_envs.checks import printable

if TYPE_CHECKING:
    import pandas as pd

Rows = list[list[str]]
_FINEST = 1e-5  # of a mean, below which an interval is too narrow to share its digits


def _format(half: float, mean: float) -> Callable[[float], str]:
    """With enough digits to give the interval two significant ones."""
    size = max(half, _FINEST * abs(mean)) if half > 0 else abs(mean) / 100
    last = math.floor(math.log10(size)) - 1 if size > 0 else 0
    if last >= -8:
        return lambda number: f"{number:.{max(-last, 0)}f}"
    power = math.floor(math.log10(max(abs(mean), size)))
    return lambda number: f"{number / 10.0**power:.{power - last}f}e{power}"


def with_interval(mean: float, half: float) -> str:
    if math.isnan(mean):
        return ""
    shown = _format(half, mean)
    if 0 < half < _FINEST * abs(mean):
        return f"{shown(mean)} ± {half:.1e}"
    return shown(mean) if math.isnan(half) else f"{shown(mean)} ± {shown(half)}"


def rounded_down(floor: float, digits: int) -> str:
    last = math.floor(math.log10(floor or 1)) - digits + 1
    return f"{math.floor(floor / 10**last) * 10**last:.{digits + 1}g}"


def ranking(
    results: Statistics,
    baseline: str | None = None,
    floor: Floor | str | None = None,
    *,
    places: bool = False,
) -> Rows:
    """A header, then one row per agent, best first. A tournament always has `places`."""
    baseline = results.checked_baseline(baseline)
    table = results.summary_rows(baseline)
    ranked = best_first({label: row["mean"] for label, row in table.items()}, results.main_measure)
    ragged, marked = len({row["episodes"] for row in table.values()}) > 1, results.marks_optimum()
    measure = f"mean {results.measure_name}"
    header = ["agent", measure + " (estimate)" * results.optimum_is_estimate, "median", "99th pct"]
    counts = ["episodes"] * ragged + ["seeds"] * results.has_seeds + ["beaten"] * marked
    rows = [[*header, f"minus {printable(baseline)}", *counts]]
    for label in ranked:
        row = table[label]
        half, paired = row["ci_high"] - row["mean"], row["diff_high"] - row["diff"]
        shown, sign = _format(half, row["mean"]), "+" * bool(row["diff"] >= 0)
        cells = [
            printable(label) + " (below the floor)" * (label in results.below_floor),
            with_interval(row["mean"], half),
            *("" if math.isnan(row[name]) else shown(row[name]) for name in ("median", "p99")),
            "" if label == baseline else sign + with_interval(row["diff"], paired),
        ]
        cells += [f"{int(row[name]):,}" for name in counts]
        if isinstance(floor, Floor):
            distance = row["ci_high"] - floor.value  # below 0, the sample is a lucky one
            cells.append(shown(distance) if distance >= 0 else "")
        rows.append(cells)
    rows[0] += ["from optimal, at most"] * isinstance(floor, Floor)
    if places or results.has_secret_seed:
        found = results.places
        rows[0].insert(1, "place")
        for cells, name in zip(rows[1:], ranked, strict=True):
            cells[4] = cells[4] if name != baseline else "baseline"
            cells.insert(1, found.get(name, ""))
    return rows


def notes(results: Statistics, floor: Floor | str | None = None) -> list[str]:
    found = results.caveats()
    found += [f"{label!r} is not ranked. {why}" for label, why in results.failed.items()]
    if results.optimum_is_estimate:
        found.append("The supremum is an estimate, so the true regret may be higher.")
    if results.marks_optimum():
        found.append("'beaten' counts episodes in which a player passed the optimum: regret < 0.")
    if isinstance(floor, Floor):
        found.append(
            f"In the long run, no agent's mean regret is below {rounded_down(floor.value, 4)}, "
            f"by {floor.method}. 'from optimal' is the top of an agent's interval minus that "
            "floor. The floor has slack, so the true distance is usually far smaller."
        )
    elif floor is not None:
        found.append(floor)
    return [printable(note) for note in found + results.interval_notes()]


def caption(results: Statistics) -> str:
    episodes = max(len(regret) for regret in results.regret.values())
    counted = f"{episodes:,} episodes" if episodes > 1 else "1 episode"
    counted += ", ± is a 95% interval" * (not all(map(never_varies, results.all_values().values())))
    counted += " over training seeds and episodes" * (results.has_seeds and episodes > 1)
    return f"{printable(results.title)}: {counted}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns for a terminal: the first to the left, and the rest to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for first, *rest in rows:
        cells = [" " * (w - cell_len(c)) + c for c, w in zip(rest, widths[1:], strict=True)]
        lines.append("   ".join([first + " " * (widths[0] - cell_len(first)), *cells]).rstrip())
    return "\n".join(lines)


def as_note(note: str) -> str:
    return textwrap.fill(f"Note: {note}", 100, subsequent_indent="  ", break_on_hyphens=False)


def as_text(
    results: Statistics, baseline: str | None = None, floor: Floor | str | None = None
) -> str:
    remarks = map(as_note, notes(results, floor))
    return "\n".join([caption(results), aligned(ranking(results, baseline, floor)), *remarks])


def for_stdout(text: str) -> str:
    """With escapes for what a legacy console cannot print."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", text)


def markdown_table(
    rows: Sequence[Sequence[str]], above: Sequence[str] = (), notes: Sequence[str] = ()
) -> str:
    header, *body = ("| " + " | ".join(map(_markdown, row)) + " |" for row in rows)
    table = "\n".join([header, "|---|" + "--:|" * (len(rows[0]) - 1), *body])
    below = [f"Note: {_markdown(note)}" for note in notes]
    return "\n\n".join([*map(_markdown, above), table, *below]) + "\n"


def as_markdown(results: Statistics, baseline: str | None = None) -> str:
    return markdown_table(ranking(results, baseline), notes=notes(results))


def as_latex(results: Statistics, baseline: str | None = None) -> str:
    return latex_table(ranking(results, baseline), notes=notes(results))


def latex_table(
    rows: Rows, rule_after: int | None = None, above: Sequence[str] = (), notes: Sequence[str] = ()
) -> str:
    """One tabular, which can be boxed or scaled as a whole. Its remarks are rows of it."""
    header, *body = (" & ".join(map(latex.escaped, row)) + r" \\" for row in rows)
    if rule_after is not None:
        body.insert(rule_after, r"\hline")
    width = max(sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True)), 50)

    def across(texts: Sequence[str]) -> list[str]:
        return [
            rf"\multicolumn{{{len(rows[0])}}}{{l}}{{\footnotesize {latex.escaped(line)}}} \\"
            for text in texts
            for line in textwrap.wrap(text, width)
        ]

    opening = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    table = [r"\hline", header, r"\hline", *body, r"\hline"]
    below = across([f"Note: {note}" for note in notes])
    return "\n".join([opening, *across(above), *table, *below, r"\end{tabular}", ""])


def as_csv(results: Statistics, baseline: str | None = None) -> str:
    table = results.summary_table(baseline)
    shared = [note for note in notes(results) if note not in map(printable, results.caveats())]
    return csv_table(table, [[*results.caveats(label), *shared] for label in table.index])


def as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe marks it as text."""
    return re.sub(r"^(?=\s*[=+@-])", "'", printable(text))


def csv_table(table: "pd.DataFrame", notes: Sequence[Sequence[str]] = ()) -> str:
    """Of a DataFrame whose index holds the users' labels, with any notes on each row."""
    table = table.rename(index=as_text_cell)
    if any(notes):
        table["notes"] = [as_text_cell(" ".join(own)) for own in notes]
    text: str = table.to_csv(lineterminator="\n")
    return "\ufeff" * (not text.isascii()) + text
