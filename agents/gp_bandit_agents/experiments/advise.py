"""`advise`: posteriors from measurements, and the knowledge gradient's next step."""

from __future__ import annotations

import json
import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gp_bandit_agents.benchmark.show.tables import aligned
from gp_bandit_agents.experiments.inputs import Measurements, Prior, read_measurements, read_prior
from gp_bandit_agents.experiments.sheets import Habits, Source
from gp_bandit_agents.rules.okg import online_score
from gp_bandit_envs import checks
from gp_bandit_envs.arms.correlated import Conditioned, log_knowledge_gradient
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arms.truth import MAX_ARMS
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.checks import printable
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.core.plausibility import ModelWarning, warn_if_far

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_MOST_PLOTTED = 40


@dataclass(frozen=True, repr=False)
class Advice:
    """What `advise` returns. Printing it gives the table and the advice.

    `alternatives` has the columns name, count, mean, sd and kg.
    """

    measure_next: str
    best_now: str
    alternatives: pd.DataFrame
    noise_sd: float
    notes: tuple[str, ...]

    def to_json(self) -> str:
        content = {
            "measure_next": self.measure_next,
            "best_now": self.best_now,
            "alternatives": self.alternatives.to_dict("records"),
            "noise_sd": self.noise_sd,
            "notes": self.notes,
        }
        return json.dumps(content, indent=1, allow_nan=False)

    def __repr__(self) -> str:
        rows = [["alternative", "count", "mean", "sd", "kg"]]
        for name, count, mean, sd, kg in self.alternatives.itertuples(index=False):
            rows.append([printable(name), f"{count:,}", f"{mean:.6g}", f"{sd:.4g}", f"{kg:.4g}"])
        verdict = [f"Measure next: {self.measure_next}", f"Best now: {self.best_now}"]
        remarks = [f"Note: {note}" for note in self.notes]
        return "\n".join([aligned(rows), "", *map(printable, verdict + remarks)])

    def plot(self) -> Figure:
        """Each posterior beside its knowledge gradient, for up to the 40 most worth measuring."""
        from gp_bandit_envs.rendering import style

        table = self.alternatives
        named = table["name"].isin([self.measure_next, self.best_now])
        table = table.loc[
            table["kg"].mask(named, math.inf).nlargest(_MOST_PLOTTED).index.sort_values()
        ]
        figure = style.new_figure(8, 1.5 + 0.28 * len(table))
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        for height, (name, _, mean, sd, kg) in enumerate(table.itertuples(index=False)):
            colour = style.GREEN if name == self.best_now else style.BLUE
            left.errorbar(mean, height, xerr=1.96 * sd, fmt="o", capsize=3, color=colour)
            right.barh(
                height, kg, color=style.VERMILION if name == self.measure_next else style.SKY
            )
        left.set_yticks(range(len(table)), map(style.shortened, table["name"]), parse_math=False)
        left.set_ylim(len(table) - 0.4, -0.6)
        right.set_xlim(left=0)
        style.finish(
            left,
            f"Best now: {style.shortened(self.best_now)}",
            "posterior mean and 95% interval",
        )
        style.finish(
            right, f"Measure next: {style.shortened(self.measure_next, 20)}", "knowledge gradient"
        )
        return figure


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
) -> Advice:
    """Say which alternative to measure next, and which is best now.

    Args:
        measurements: A DataFrame, or a CSV, TSV or xlsx file, with `alternative` and `value`.
        prior: The same, with `alternative`, `mean` and `sd`. Without it the prior is flat.
        cov: A square table, with the alternatives' names as its header and its first column.
        noise_sd: The sd of one measurement. By default it is pooled from repeated ones.
        remaining: Measurements left, the next one included, when each one's value counts too.
            The rule is then online KG. Without it, only the final choice counts, and it is KG.
        decimal: `"point"` or `"comma"`, for files in which that cannot be told.
        encoding: Such as `"cp1251"`, for text files in none of UTF-8, UTF-16 and Windows-1252.
        case_sensitive: Keep names apart that differ only by case.
    """
    sign = -1.0 if checks.flag("minimize", minimize) else 1.0
    mark = (
        None
        if decimal is None
        else _DECIMAL_MARKS[checks.one_of("decimal", decimal, _DECIMAL_MARKS)]
    )
    habits = Habits(mark, encoding, checks.flag("case_sensitive", case_sensitive))
    if remaining is not None:
        checks.integer("remaining", remaining, 1)
    if cov is not None and prior is None:
        raise ValueError("A covariance needs a prior too, for the means.")
    belief = None if prior is None else read_prior(prior, cov, alternative_column, habits)
    data = read_measurements(measurements, alternative_column, value_column, belief, habits)
    if not data.names:
        raise ValueError("There are no measurements and no prior: give at least one of them.")
    size = checks.integer("the number of alternatives", len(data.names), 1, MAX_ARMS)
    counts = np.bincount(data.alternatives, minlength=size)
    notes = []
    if noise_sd is None:
        noise_sd, freedom = _pooled_noise(data, counts)
        notes.append(
            f"The noise sd, {noise_sd:.4g}, is an estimate pooled from repeats "
            f"(degrees of freedom: {freedom:,})."
        )
    noise_sd = checks.number("noise_sd", noise_sd, 0)
    belief = belief or Prior(data.names, np.zeros(size), np.full(size, math.inf))
    mean, sd, log_kg = _posterior(belief, data, counts, np.full(size, noise_sd), sign)
    if remaining is None:
        scores = restore_ties(log_kg, 1.0)
    else:
        scores = restore_ties(online_score(mean, np.exp(log_kg), remaining - 1), float(sd.max()))
    # The two leaders often tie. The better-looking one goes first, whatever the order of the rows.
    tied = sorted(np.flatnonzero(scores == scores.max()), key=lambda i: (-mean[i], data.names[i]))
    if remaining is None and scores.max() == -math.inf:
        notes.append("No measurement can change which alternative is best.")
    elif len(tied) > 1:
        others = [data.names[i] for i in tied[1:]]
        notes.append(
            f"It is as good to measure {', '.join(others[:5])}{' and others' * (len(others) > 5)}."
        )
    best = min(range(size), key=lambda i: (-mean[i], data.names[i]))
    columns = {"count": counts, "mean": sign * mean + 0.0, "sd": sd, "kg": np.exp(log_kg)}
    table = pd.DataFrame({"name": data.names, **columns})
    return Advice(data.names[tied[0]], data.names[best], table, noise_sd, tuple(notes))


def _pooled_noise(data: Measurements, counts: Ints) -> tuple[float, int]:
    freedom = len(data.values) - int(np.count_nonzero(counts))
    means = np.bincount(data.alternatives, data.values, len(counts)) / np.maximum(counts, 1)
    squares = float(((data.values - means[data.alternatives]) ** 2).sum())
    if not freedom or squares <= 1e-28 * float((data.values**2).sum()):
        why = "all repeats are equal" if freedom else "no alternative is measured twice"
        raise ValueError(
            f"The noise cannot be estimated, because {why}: "
            "pass --noise-sd (noise_sd= in Python), the sd of one measurement."
        )
    return math.sqrt(squares / freedom), freedom


def _posterior(
    prior: Prior, data: Measurements, counts: Ints, noise: Floats, sign: float
) -> tuple[Floats, Floats, Floats]:
    """The mean, sd and log KG of sign × value."""
    sums = np.bincount(data.alternatives, sign * data.values, len(counts)).astype(np.float64)
    seen = counts > 0
    spread = np.hypot(prior.sd[seen], noise[seen] / np.sqrt(counts[seen]))
    cure = "check the units of both tables, or widen the prior's sd"
    warn_if_far(
        "Some measured means are", sign * sums[seen] / counts[seen], prior.mean[seen], spread, cure
    )
    if prior.cov is None:
        belief = IndependentGaussian(sign * prior.mean, prior.sd, noise, 1)
        belief.update_all(data.alternatives, sign * data.values)
        return belief.mean[:, 0], belief.sd[:, 0], belief.log_knowledge_gradient()[:, 0]
    posterior = Conditioned(sign * prior.mean, prior.cov, noise, counts, sums)
    if not posterior.is_precise:
        warnings.warn(
            "The covariance is so much wider than the noise, between alternatives so closely "
            "correlated, that rounding spoils these figures: scale the covariance down.",
            ModelWarning,
            stacklevel=3,
        )
    cov = posterior.covariance()
    sd = np.sqrt(np.diag(cov).clip(0))
    return posterior.mean, sd, log_knowledge_gradient(posterior.mean, sd, cov, noise)
