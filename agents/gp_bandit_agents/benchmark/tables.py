"""The summary as text, CSV, Markdown and LaTeX. A label stays text in each."""

import math
import re
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from gp_bandit_agents.benchmark.results import Results

Rows = list[list[str]]
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$",
    "[": "{[}", "]": "{]}", "*": "{*}", **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}  # fmt: skip


def printable(text: str) -> str:
    """Text with control characters spelt out, so that it cannot move a cursor or break a row."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _decimals(half: float, mean: float) -> int:
    """Enough to give the interval two significant digits."""
    size = half if half > 1e-9 * abs(mean) else abs(mean) / 100
    return min(max(1 - math.floor(math.log10(size)), 0), 8) if size > 0 else 0


def ranking(results: Results, baseline: str | None = None) -> Rows:
    """A header, then one row per agent, best first."""
    baseline = results._baseline(baseline)
    regret = results._main_measure == "regret"
    table = results._summary(baseline).sort_values("mean", ascending=regret, kind="stable")
    ragged, marked = table["episodes"].nunique() > 1, "beaten" in table
    measure = "mean regret" if regret else "mean best value"
    header = ["agent", measure + " (estimate)" * results.optimum_is_estimate, "median", "99th pct"]
    rows = [[*header, f"minus {printable(baseline)}"] + ["episodes"] * ragged + ["beaten"] * marked]
    for label, row in table.iterrows():
        half, paired = row["ci_high"] - row["mean"], row["diff_high"] - row["diff"]
        digits, paired_digits = _decimals(half, row["mean"]), _decimals(paired, row["diff"])
        cells = [
            printable(str(label)),
            f"{row['mean']:.{digits}f} ± {half:.{digits}f}",
            f"{row['median']:.{digits}f}",
            f"{row['p99']:.{digits}f}",
            ""
            if label == baseline
            else f"{row['diff']:+.{paired_digits}f} ± {paired:.{paired_digits}f}",
        ]
        cells += [f"{int(row['episodes']):,}"] * ragged + ([str(row["beaten"])] if marked else [])
        rows.append([cell.removesuffix(" ± nan") for cell in cells])
    return rows


def notes(results: Results) -> list[str]:
    found = [f"This run is unfinished: {gaps}."] if (gaps := results._unfinished()) else []
    if results.optimum_is_estimate:
        found.append("The supremum is an estimate, so the true regret may be higher.")
    if results._marks_optimum():
        found.append("'beaten' counts episodes in which a player passed the optimum: regret < 0.")
    return found + results._tail_notes()


def caption(results: Results) -> str:
    episodes = max(len(regret) for regret in results.regret.values())
    counted = f"{episodes:,} episodes, ± is a 95% interval" if episodes > 1 else "1 episode"
    return f"{printable(results.title)}: {counted}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns for a terminal: the first to the left, and the rest to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for first, *rest in rows:
        cells = [" " * (w - cell_len(c)) + c for c, w in zip(rest, widths[1:], strict=True)]
        lines.append("   ".join([first + " " * (widths[0] - cell_len(first)), *cells]).rstrip())
    return "\n".join(lines)


def as_text(results: Results, baseline: str | None = None) -> str:
    remarks = [
        textwrap.fill(f"Note: {note}", 100, subsequent_indent="  ") for note in notes(results)
    ]
    return "\n".join([caption(results), aligned(ranking(results, baseline)), *remarks])


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (
        "| " + " | ".join(re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", cell) for cell in row) + " |"
        for row in rows
    )
    return "\n".join([header, "|---|" + "--:|" * (len(rows[0]) - 1), *body]) + "\n"


def as_markdown(results: Results, baseline: str | None = None) -> str:
    return markdown_table(ranking(results, baseline))


def as_latex(results: Results, baseline: str | None = None) -> str:
    rows = ranking(results, baseline)
    header, *body = (
        " & ".join("".join(_LATEX.get(c, c) for c in cell) for cell in row) + r" \\" for row in rows
    )
    opening = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join(
        [opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )


def as_csv(results: Results, baseline: str | None = None) -> str:
    # A spreadsheet would run a cell that starts like a formula. An apostrophe marks it as text.
    table = results._summary(baseline).rename(index=lambda x: re.sub(r"^(?=\s*[=+@-])", "'", x))
    return "\ufeff" * (not "".join(table.index).isascii()) + table.to_csv(lineterminator="\n")
