"""`suggest`: the optimizer, with a user's sheet of runs as its only state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gp_bandit_agents.experiments.aims import Aims
from gp_bandit_agents.experiments.candidates import CandidateTable
from gp_bandit_agents.experiments.optimizer import Optimizer
from gp_bandit_agents.experiments.runs_sheet import RunsSheet, open_runs, read_runs
from gp_bandit_agents.experiments.settings import settings_from
from gp_bandit_agents.experiments.suggestions import Suggestions
from gp_bandit_agents.experiments.totals import found_totals
from gp_bandit_envs import checks
from gp_bandit_envs.sheets.cells import ReadOptions, Source
from gp_bandit_envs.sheets.columns import require_distinct


def suggest(
    runs: Source | None,
    settings: Mapping[str, object] | None = None,
    *,
    maximize: str | Sequence[str] | None = None,
    minimize: str | Sequence[str] | None = None,
    batch: int = 1,
    budget: int | None = None,
    seed: int = 0,
    noise_sd: float | Mapping[str, float] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    case_sensitive: bool = False,
    constraints: Sequence[str] = (),
    candidates: object = None,
    objective: str | Mapping[str, str] | None = None,
    require: Sequence[str] = (),
) -> Suggestions:
    """Say which settings to try next, from a table of the runs so far. The table is not changed.

    Args:
        runs: A DataFrame, or a CSV, TSV or xlsx file, with a column for each setting and each
            result. An empty result is pending, and the word `failed` says that none will come.
        settings, budget, seed, noise_sd, constraints, candidates, require: As in `Optimizer`.
            Settings that add up to one total in every run keep it, unless a constraint on their
            sum says otherwise.
        maximize, minimize, objective: The columns to optimise, up to three in all.
        decimal, encoding, case_sensitive: How the files are written, as in `advise`.
    """
    checks.integer("batch", batch, 1)
    objective, given = _objectives(maximize, minimize, objective), settings_from(settings)
    results = Aims(objective, False, require).names
    options = ReadOptions.stated(decimal, encoding, case_sensitive)
    table = None if candidates is None else CandidateTable(candidates, given, results, options)
    names = (table.names if table else [setting.name for setting in given]) + results
    cells = open_runs(runs, names, options, titled=bool(table or results[1:]))
    optimizer = Optimizer(
        settings, budget=budget, seed=seed, noise_sd=noise_sd, constraints=constraints,
        candidates=table and table.read(cells), objective=objective, require=require,
    )  # fmt: skip
    sheet = read_runs(cells, optimizer.space, results, options)
    notes = [*_keep_totals(sheet), *_tell(optimizer, sheet)]
    return Suggestions(optimizer, sheet, batch, notes, table)


def _objectives(maximize: Any, minimize: Any, objective: Any) -> Any:
    named = [
        (name, way)
        for way, given in [("max", maximize), ("min", minimize)]
        for name in (given if isinstance(given, list | tuple) else [given] * bool(given))
    ]
    if bool(named) == bool(objective) or not all(isinstance(name, str) for name, _ in named):
        raise ValueError(
            "Name the columns of results with --maximize or --minimize "
            "(in Python, either those or objective=)."
        )
    require_distinct([name for name, _ in named], "among the objectives")
    return objective or dict(named)


def _keep_totals(sheet: RunsSheet) -> list[str]:
    """All but those whose parts all come from the candidates, which have their own sums."""
    space, found = sheet.space, found_totals(sheet.space, [x.settings for x in sheet.entries])
    totals = [total for total in found if total.weights[space.sliding].any()]
    notes = [
        f"In these runs {total.text}, so the suggestions keep that. To let the sum vary, give it a "
        f"limit, as in --constraint '{total.text.replace(' = ', ' <= ')}'."
        for total in totals
    ]
    try:
        space.constrain(totals)
    except ValueError as error:
        raise ValueError(" ".join([str(error), *notes])) from None
    return notes


def _tell(optimizer: Optimizer, sheet: RunsSheet) -> list[str]:
    """Pending runs come last, so that no finished row settles a pending repeat of it."""
    for entry in sorted(sheet.entries, key=lambda entry: entry.is_pending):
        (optimizer.begin if entry.is_pending else optimizer.tell)(entry.settings, entry.results)
    notes = []
    for result, runs in enumerate(optimizer.results()):
        if doubt := optimizer.noise_doubt(result, runs):
            optimizer.noises[result] = None
            notes.append(doubt)
    return notes
