"""`advise`: which alternative is best, whether to stop, and what to measure next."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments import allocation
from gp_bandit_agents.experiments.advice import Advice, as_percent
from gp_bandit_agents.experiments.layouts import MAX_COUNT, Layout, read_measurements
from gp_bandit_agents.experiments.posterior import Posterior
from gp_bandit_agents.experiments.priors import read_prior
from gp_bandit_agents.experiments.verdict import Question, judged
from gp_bandit_envs import checks
from gp_bandit_envs.arms.truth import MAX_ARMS
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import ReadOptions, Source
from gp_bandit_envs.sheets.numbers import looks_numeric

_SETTLED = 0.99  # the leader's chance of being best, below which it has a contender
_BLIND = 1e-3  # the knowledge gradient, as a share of the leader's expected loss
_FEWEST_ASSUMED = 100


def advise(
    measurements: Source | None = None,
    prior: Source | None = None,
    cov: Source | None = None,
    *,
    noise_sd: float | None = None,
    remaining: int | None = None,
    minimize: bool = False,
    alternative_column: str = "alternative",
    value_column: str = "value",
    decimal: str | None = None,
    encoding: str | None = None,
    case_sensitive: bool = False,
    successes: str | None = None,
    trials: str | None = None,
    wide: bool | Sequence[str] = False,
    tolerance: float | None = None,
    batch: int | None = None,
    rule: str | None = None,
    block: str | Sequence[str] | bool | None = None,
    running_totals: bool | None = None,
) -> Advice:
    """Say which alternative is best now, how sure that is, and which to measure next.

    Args:
        measurements: A DataFrame, or a CSV, TSV or xlsx file. Beside `alternative` it has `value`,
            or `successes` and `trials`, or `mean`, `sd` and `n`.
        prior: The same, with `alternative`, `mean` and `sd`. Without it, values have a flat prior,
            and counts share a level that is learned.
        cov: A square table, with the alternatives' names as its header and its first column.
        noise_sd: The sd of one measurement. By default each alternative's own is learned.
        remaining: Measurements left, the next one included, when each one's value counts too.
            The rule is then online KG. Without it, only the final choice counts, and it is KG.
        decimal: `"point"` or `"comma"`, for files in which that cannot be told.
        encoding: Such as `"cp1251"`, for text files in none of UTF-8, UTF-16 and Windows-1252.
        case_sensitive: Keep names apart that differ only by case, or as a slip would.
        successes, trials: The columns of a table of counts, if they have other names. With `trials`
            alone, each value is a total over so many, and is divided by that.
        wide: True for a column per alternative, or the names of those columns.
        tolerance: Stop once choosing the best alternative loses no more than this on average.
        batch: Split this many measurements among the alternatives.
        rule: `"kg"`, `"okg"`, `"okg-star"`, `"gittins"` or `"thompson"`, in place of the default.
        block: The column, or columns, within whose groups to compare, or False to pool all rows.
            By default it is the rows of a wide table, or a column that changes the verdict.
        running_totals: Whether each row of counts includes the earlier ones, if that is unclear.
    """
    sign = -1.0 if checks.flag("minimize", minimize) else 1.0
    options = ReadOptions.stated(decimal, encoding, case_sensitive)
    if remaining is not None:
        checks.integer("remaining", remaining, 1)
    if batch is not None:
        checks.integer("batch", batch, 1, min(remaining or int(MAX_COUNT), int(MAX_COUNT)))
    if tolerance is not None:
        checks.number("tolerance", tolerance, 0)
    if noise_sd is not None:
        noise_sd = checks.number("noise_sd", noise_sd, 0)
    if running_totals is not None:
        checks.flag("running_totals", running_totals)
    if block is True:
        raise TypeError("block=True is not allowed: name a column, or pass False to pool.")
    blocks = None if block is None else [block] if isinstance(block, str) else list(block or ())
    usual = "kg" if remaining is None else "okg"
    rule = usual if rule is None else checks.one_of("rule", rule, allocation.RULES)
    if cov is not None and prior is None:
        raise ValueError("A covariance needs a prior too, for the means.")
    belief = None if prior is None else read_prior(prior, cov, alternative_column, options)
    columns = [name.strip() for name in wide.split(",")] if isinstance(wide, str) else wide
    data = read_measurements(
        measurements,
        Layout(
            alternative_column,
            value_column,
            successes,
            trials,
            columns,
            blocks or (),
            running_totals,
        ),
        belief,
        options,
    )
    if not data.names:
        raise ValueError("There are no measurements and no prior: give at least one of them.")
    checks.integer("the number of alternatives", len(data.names), 1, MAX_ARMS)

    verdict = judged(Question(data, belief, noise_sd, sign, tolerance), blocks)
    posterior, order, chances = verdict.posterior, verdict.order, verdict.chances
    losses, stop, notes = verdict.losses, verdict.stop, [*data.notes, *verdict.notes]
    measured = int(verdict.counts.sum())
    if remaining is None and rule not in ("kg", "thompson"):
        remaining = max(measured, _FEWEST_ASSUMED) + (batch or 0)
        notes.append(
            f"{rule} plans for {remaining:,} more measurements: say how many with --remaining."
        )
    if rule == "thompson":
        chosen = allocation.drawn_by_chance(chances, order, measured)
    else:
        chosen = _choice(rule, posterior, remaining or 1, order, data.names, notes)
    if rule in ("kg", "okg") and not stop:
        notes += _if_blind(posterior, data.names[order[0]], chances[order[0]], losses[order[0]])
    if len(data.names) > 2 and belief is None and all(map(looks_numeric, data.names)):
        notes.append(
            "The alternatives are numbers, and are read as unrelated names. If they are a setting, "
            "such as a temperature, gp-bandit suggest also looks between them."
        )
    split = None
    if batch is not None:
        counts = (
            np.arange(len(order)) == chosen
            if batch == 1
            else _split(rule, posterior, chances, remaining or 1, batch, order)
        )
        split = dict(zip(data.names, map(int, counts), strict=True))

    is_flipped_chance = posterior.beta is not None and minimize
    table = pd.DataFrame(
        {
            "name": data.names,
            "count": verdict.counts,
            "mean": sign * posterior.mean + float(is_flipped_chance),
            "sd": posterior.sd,
            "kg": np.exp(posterior.log_kg),
            "p_best": chances,
            "expected_loss": losses,
        }
    )
    best = data.names[order[0]]
    return Advice(
        data.names[chosen],
        best,
        table,
        verdict.noise_sd,
        tuple(notes),
        stop,
        split,
        posterior.reach,
    )


def _choice(
    rule: str, posterior: Posterior, remaining: int, order: Ints, names: list[str], notes: list[str]
) -> int:
    scores = allocation.scores(rule, posterior, remaining)
    first, *tied = order[scores[order] == scores.max()]
    if scores.max() == -math.inf:
        notes.append("No measurement can change which alternative is best.")
    elif tied:
        others = ", ".join(names[i] for i in tied[:5])
        notes.append(f"It is as good to measure {others}{' and others' * (len(tied) > 5)}.")
    return int(first)


def _if_blind(posterior: Posterior, leader: str, chance: float, loss: float) -> list[str]:
    if chance >= _SETTLED or np.exp(posterior.log_kg.max()) >= _BLIND * loss:
        return []
    return [
        "One measurement can hardly change the lead, so every kg is about 0. That is no reason to "
        f"stop: {leader} is only {as_percent(chance)} likely to be best. Use --tolerance to "
        "decide, and --batch or --rule okg-star, gittins or thompson to look further ahead."
    ]


def _split(
    rule: str, posterior: Posterior, chances: Floats, remaining: int, batch: int, order: Ints
) -> Ints:
    if rule == "kg":
        return allocation.split_to_choose(posterior, chances, batch, order)
    if rule == "thompson":
        return allocation.in_whole_numbers(chances, batch, order)
    return allocation.split_by_rule(rule, posterior, remaining, batch, order)
