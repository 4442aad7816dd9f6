"""The outcome of a comparison, and its statistics."""

from __future__ import annotations

import copy
import functools
import math
import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import stdtrit

from gp_bandit_agents.benchmark.run.runner import Block
from gp_bandit_agents.common.describe import OPAQUE, restored
from gp_bandit_agents.common.specs import format_settings, spelt_out
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.goals import ALL_MEASURES

if TYPE_CHECKING:
    import pandas as pd


def measure_name(goal: str, tracks_regret: bool) -> str:
    """What agents are ranked by."""
    paid = {"best": "best value", "total": "total reward", "choice": "chosen value"}
    return "regret" if tracks_regret else paid.get(goal, "total reward")


def _named(described: Any) -> Any:
    """With each object in a list as its name."""
    if isinstance(described, list):
        return [_named(item) for item in described]
    return described.get(OPAQUE) if isinstance(described, dict) else described


def half_width(squares: Any, count: int) -> Any:
    """Half of Student's 95% interval for a mean, from the sum of squared deviations."""
    if count < 2:
        return squares * math.nan
    return stdtrit(count - 1, 0.975) * np.sqrt(squares / (count * (count - 1)))


def never_varies(values: Floats) -> bool:
    """Whether only rounding tells the episodes apart, so that they are no sample of anything."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def _interval(values: Floats, *sources: Floats) -> tuple[float, float, float]:
    mean = float(values.mean())
    half = float(half_width(((values - mean) ** 2).sum(), len(values)))
    half = math.nan if all(map(never_varies, sources)) else half
    return mean, mean - half, mean + half


class Statistics:
    """`Results` without its tables and figures, which are built on this."""

    _shown: str | None = None

    def __init__(self, record: dict[str, Any], blocks: dict[str, Block]) -> None:
        self.record = record
        self._blocks = blocks
        self.regret: dict[str, Floats] = {label: b.measures[0] for label, b in blocks.items()}

    @property
    def title(self) -> str:
        """The environment and the arguments that were set."""
        shown = []
        for flag, name, value in spelt_out(restored(self.record["env_kwargs"])):
            text = format_settings({name: _named(value)})[0]
            text = f"{name}={value.get(OPAQUE)}" if isinstance(value, dict) else text
            text = text if len(text) <= 40 else f"{text[:37]}..."
            shown.append(text if flag == "set" else f"{flag} {text}")
        return str(self.record["env_id"]) + (f" ({', '.join(shown)})" if shown else "")

    @property
    def optimum_is_estimate(self) -> bool:
        """Whether regret is measured against a supremum that a search only estimated."""
        return bool(self.record["optimum_is_estimate"] and self.record["tracks_regret"])

    @property
    def _main_measure(self) -> str:
        return self._shown or ("regret" if self.record["tracks_regret"] else "total_reward")

    def _showing(self, measure: str | None) -> Self:
        """These results, with tables and figures of another measure."""
        if measure is None or measure == self._main_measure:
            return self
        self._values(measure)
        shown = copy.copy(self)
        shown._shown = measure
        return shown

    @property
    def _measure_name(self) -> str:
        if self._shown:
            return self._shown.replace("_", " ")
        return measure_name(self.record["goal"], self.record["tracks_regret"])

    def _values(self, measure: str | None = None) -> dict[str, Floats]:
        name = checks.one_of("measure", measure or self._main_measure, ALL_MEASURES)
        row = ALL_MEASURES.index(name)
        for label in [label for label, block in self._blocks.items() if len(block.measures) <= row]:
            raise ValueError(
                f"{name} was not measured for {label!r}, or not in all of its episodes: "
                f"compare them all with {name}=True."
            )
        if not self.record["tracks_regret"] and name != "total_reward":
            raise ValueError(f"measure={measure!r} was not measured, because track_regret=False.")
        return {label: block.measures[row] for label, block in self._blocks.items()}

    def _unfinished(self) -> str:
        """Which agents lack some of their episodes, or are still to be replaced, if any are."""
        gaps = []
        for agent in self.record["agents"]:
            label, wanted = agent["label"], agent["episodes"]
            if agent.get("outdated"):
                gaps.append(f"{label!r} is shown as it was before a change")
            elif (done := len(self.regret.get(label, ()))) < wanted:
                gaps.append(f"{label!r} has {done:,} of {wanted:,} episodes")
        return ", ".join(gaps)

    def _marks_optimum(self) -> bool:
        return self.optimum_is_estimate or any((r < 0).any() for r in self.regret.values())

    @functools.cached_property
    def episodes(self) -> pd.DataFrame:
        """One row per agent and episode.

        Where the optimum is an estimate or was beaten, two more columns say so.
        """
        import pandas as pd

        counts = [block.count for block in self._blocks.values()]
        measures = Block.join(list(self._blocks.values())).measures
        columns: dict[str, Any] = {
            "agent": np.repeat(np.array(list(self._blocks), object), counts),
            "episode": np.concatenate([np.arange(count) for count in counts]),
            **dict(zip(ALL_MEASURES, measures, strict=False)),
        }
        if self._marks_optimum():
            columns["optimum_is_estimate"] = self.optimum_is_estimate
            columns["optimum_beaten"] = measures[0] < 0
        return pd.DataFrame(columns, copy=False)

    @property
    def curves(self) -> pd.DataFrame:
        """The mean regret so far, and its 95% interval, at up to 200 steps for each agent."""
        import pandas as pd

        frames = []
        for label, block in self._blocks.items():
            mean, half = block.curve_mean, half_width(block.curve_squares, block.count)
            half = half * (math.nan if never_varies(self._values()[label]) else 1)
            columns = {"mean": mean, "ci_low": mean - half, "ci_high": mean + half}
            frames.append(
                pd.DataFrame({"agent": label, "step": self.record["checkpoints"], **columns})
            )
        return pd.concat(frames, ignore_index=True)

    def _baseline(self, baseline: str | None) -> str:
        labels = list(self._blocks)
        return labels[0] if baseline is None else checks.one_of("baseline", baseline, labels)

    def summary(self, baseline: str | None = None, measure: str | None = None) -> pd.DataFrame:
        """Per agent: the mean with its 95% interval, the median and the 99th percentile.

        `diff` is the mean of (agent − baseline) over the same episodes, with its own interval. The
        baseline is the first agent by default. `measure` is `"regret"`, `"opportunity_cost"`,
        `"total_reward"` or `"expected_regret"`. It warns when a few episodes carry most of an
        agent's mean, and when all have the same result, which makes the interval NaN.
        """
        table = self._summary(baseline, measure)
        for note in self._interval_notes(measure):
            warnings.warn(note, stacklevel=2)
        return table

    def _summary(self, baseline: str | None = None, measure: str | None = None) -> pd.DataFrame:
        import pandas as pd

        values = self._values(measure)
        reference = values[self._baseline(baseline)]
        rows = {}
        for label, own in values.items():
            shared = min(len(own), len(reference))
            paired = _interval(own[:shared] - reference[:shared], own, reference)
            rows[label] = (*_interval(own, own), *np.quantile(own, [0.5, 0.99]), *paired, len(own))
        names = ["mean", "ci_low", "ci_high", "median", "p99", "diff", "diff_low", "diff_high"]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=[*names, "episodes"])
        if self._marks_optimum():
            table["optimum"] = "estimate" if self.optimum_is_estimate else "given"
            table["beaten"] = [int((regret < 0).sum()) for regret in self.regret.values()]
        if (measure or self._main_measure) == "expected_regret":
            table[["median", "p99"]] = math.nan  # it has the regret's mean, but not its quantiles
        return table.rename_axis("agent")

    def _interval_notes(self, measure: str | None = None) -> list[str]:
        notes, measured = [], self._values(measure)
        if alike := [repr(name) for name, x in measured.items() if len(x) > 1 and never_varies(x)]:
            notes.append(
                f"Every episode has the same result for {', '.join(alike)}, so no interval is "
                "given. In a fixed game, more episodes of an agent without randomness add nothing."
            )
        for label, values in measured.items():
            few = max(math.ceil(len(values) / 100), min(5, len(values) // 20))
            if len(values) >= 20 and values.min() >= 0 and values.sum() > 0:
                share = np.partition(values, -few)[-few:].sum() / values.sum()
                if share > 0.5:
                    notes.append(
                        f"The worst {few:,} of {len(values):,} episodes carry {share:.0%} of the "
                        f"mean of {label!r}, so its interval may be too narrow: see the median "
                        "and the tail, or run more episodes."
                    )
        return notes
