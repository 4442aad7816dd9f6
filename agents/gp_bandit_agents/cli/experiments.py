"""`gp-bandit advise` and `gp-bandit suggest`."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import gp_bandit_agents as library
from gp_bandit_agents.cli.options import checked_plot

AsJSON = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Plot = Annotated[Path | None, typer.Option(help="Save a figure: png, svg or pdf.")]
Decimal = Annotated[str | None, typer.Option(help="point or comma, where that is unclear.")]
Encoding = Annotated[
    str | None, typer.Option(help="Such as cp1251. Default: UTF-8, UTF-16 or cp1252.")
]
CaseSensitive = Annotated[
    bool,
    typer.Option("--case-sensitive", help="Keep names apart that differ only by case or a slip."),
]

_FORMS = "temp=20:200, temp=20:200:5, conc=1e-4:0.1:log, stages=1:8:int or solvent=water,ethanol"
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")  # 007 is a name
_RANGE = re.compile(f"{_NUMBER.pattern}:{_NUMBER.pattern}")
_WITH_DECIMAL_COMMAS = re.compile(r"[+-]?[\d,]+:[+-]?[\d,]+(:log|:int)*")


def _answer(ask: Callable[[], Any], as_json: bool, plot: Path | None) -> None:
    checked_plot(plot)
    answer = ask()
    if plot is not None:
        from gp_bandit_agents.benchmark.show.exports import save_figure

        save_figure(answer.plot(), plot)
    print(answer.to_json() if as_json else answer)


def advise(
    measurements: Annotated[
        Path | None,
        typer.Argument(
            help="CSV, TSV or xlsx with the column alternative, and then value, or successes and "
            "trials, or mean, sd and n."
        ),
    ] = None,
    prior: Annotated[
        Path | None, typer.Option(help="With the columns alternative, mean and sd.")
    ] = None,
    cov: Annotated[Path | None, typer.Option(help="A labelled square table.")] = None,
    noise_sd: Annotated[
        float | None, typer.Option(help="Default: each one's own is learned.")
    ] = None,
    remaining: Annotated[
        int | None, typer.Option(help="Measurements left. Uses online KG.")
    ] = None,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower values are better.")] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(help="Stop once choosing now loses no more than this on average."),
    ] = None,
    batch: Annotated[int | None, typer.Option(help="Split this many measurements.")] = None,
    rule: Annotated[
        str | None, typer.Option(help="kg, okg, okg-star, gittins or thompson.")
    ] = None,
    as_json: AsJSON = False,
    plot: Plot = None,
    alternative_column: Annotated[str, typer.Option(help="The column of names.")] = "alternative",
    value_column: Annotated[str, typer.Option(help="The column of values.")] = "value",
    successes: Annotated[str | None, typer.Option(metavar="COLUMN", help="Such as clicks.")] = None,
    trials: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Such as visits. Alone, it divides each value."),
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="Each alternative has a column.")] = False,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="As --wide, with only these columns.")
    ] = None,
    block: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Compare within each week, batch or subject."),
    ] = None,
    no_block: Annotated[bool, typer.Option("--no-block", help="Pool all rows.")] = False,
    running_totals: Annotated[
        bool | None, typer.Option(help="Whether each row of counts includes the earlier ones.")
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    case_sensitive: CaseSensitive = False,
) -> None:
    """Say which alternative is best, whether to stop, and what to measure next.

    \b
    Example:
      gp-bandit advise test.csv --successes clicks --trials visits
    """
    if block and no_block:
        raise ValueError("--block and --no-block cannot be given together.")
    _answer(
        lambda: library.advise(
            measurements, prior, cov, noise_sd=noise_sd, remaining=remaining, minimize=minimize,
            alternative_column=alternative_column, value_column=value_column, decimal=decimal,
            encoding=encoding, case_sensitive=case_sensitive, successes=successes, trials=trials,
            wide=_listed(columns) if columns else wide, tolerance=tolerance, batch=batch, rule=rule,
            block=False if no_block else block or None, running_totals=running_totals,
        ),
        as_json, plot,
    )  # fmt: skip


def _listed(text: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def _number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _setting(item: str) -> tuple[str, object]:
    name, _, text = (part.strip() for part in item.partition("="))
    parts, choices = [part.strip().lower() for part in text.split(":")], _listed(text)
    if _WITH_DECIMAL_COMMAS.fullmatch(text) and len(choices) > 1:
        raise ValueError(f"--setting {item}: write a range with decimal points and no commas.")
    # Ratios and times are fair categories, but not beside a bare number or a word of a range.
    is_mistyped = any(map(_RANGE.match, choices)) and any(
        _NUMBER.fullmatch(choice) or choice.lower() in ("log", "int") for choice in choices
    )
    if name and len(choices) > 1 and all(choices) and not is_mistyped:
        return name, list(map(_number, choices)) if all(
            map(_NUMBER.fullmatch, choices)
        ) else choices
    words = [part for part in parts[2:] if part in ("log", "int")]
    numbers = [part for part in parts if part not in words]
    if name and len(numbers) in (2, 3) and all(map(_NUMBER.fullmatch, [*parts[:2], *numbers])):
        return name, (*map(_number, numbers), *words)
    raise ValueError(f"--setting {item} is not understood: write it like {_FORMS}.")


def _noises(items: list[str]) -> float | dict[str, float] | None:
    pairs = [[part.strip() for part in item.rpartition("=")] for item in items]
    if not all(_NUMBER.fullmatch(sd) and (name or len(items) == 1) for name, _, sd in pairs):
        raise ValueError("Give --noise-sd once as a number, or for each result, as in purity=0.5.")
    noises = {name: float(sd) for name, _, sd in pairs}
    return noises.get("", noises or None)


def suggest(
    settings: Annotated[
        list[str] | None,
        typer.Option("--setting", metavar="NAME=RANGE", help=f"Such as {_FORMS}. Repeat it."),
    ] = None,
    runs: Annotated[
        Path | None,
        typer.Argument(
            help="CSV, TSV or xlsx with a row per run, which is only read. Leave it out to begin."
        ),
    ] = None,
    maximize: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A result, if higher is better. Give up to three."),
    ] = None,
    minimize: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A result, if lower is better.")
    ] = None,
    constraints: Annotated[
        list[str] | None,
        typer.Option(
            "--constraint", help="Such as 'oil + wax = 100' or 'a + 2*b <= 5'. Repeat it."
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(help="A limit on a result, such as 'purity >= 95'. Repeat it."),
    ] = None,
    candidates: Annotated[
        Path | None, typer.Option(help="A table of the runs that can be made.")
    ] = None,
    batch: Annotated[int, typer.Option(help="How many runs to suggest.")] = 1,
    budget: Annotated[int | None, typer.Option(help="The number of runs in all.")] = None,
    noise_sd: Annotated[
        list[str] | None,
        typer.Option(metavar="[RESULT=]SD", help="Between repeats of a run. Default: learned."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another start.")] = 0,
    as_json: AsJSON = False,
    plot: Plot = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    case_sensitive: CaseSensitive = False,
) -> None:
    """Say which settings to try next, from a sheet of the runs so far.

    \b
    Example:
      gp-bandit suggest runs.csv --setting temp=20:200 --maximize yield --batch 4
    """
    if not settings and candidates is None:
        raise ValueError("Describe the runs that can be made, with --setting or --candidates.")
    pairs = [_setting(item) for item in settings or ()]
    for twice in (name for i, (name, _) in enumerate(pairs) if name in dict(pairs[:i])):
        raise ValueError(f"{twice} is set twice.")
    _answer(
        lambda: library.suggest(
            runs, dict(pairs), maximize=maximize, minimize=minimize, batch=batch, budget=budget,
            seed=seed, noise_sd=_noises(noise_sd or []), decimal=decimal, encoding=encoding,
            case_sensitive=case_sensitive, constraints=constraints or (), candidates=candidates,
            require=require or (),
        ),
        as_json, plot,
    )  # fmt: skip
