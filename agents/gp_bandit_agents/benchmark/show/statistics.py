"""The outcome of a comparison, and its statistics."""

from __future__ import annotations

import copy
import functools
import math
import warnings
from typing import TYPE_CHECKING, Self

import numpy as np

from gp_bandit_agents.benchmark.run.block import BUILT_IN, Block
from gp_bandit_agents.benchmark.run.labelled import by_shown_label, names_a_built_in, shown_label
from gp_bandit_agents.benchmark.show.floors import floor_for, is_below
from gp_bandit_agents.benchmark.show.intervals import combined, half_width, never_varies
from gp_bandit_agents.benchmark.show.recorded import Recorded
from gp_bandit_envs import Floor, checks
from gp_bandit_envs.arrays import Floats, Record
from gp_bandit_envs.core.goals import ALL_MEASURES

if TYPE_CHECKING:
    import pandas as pd


BELOW_FLOOR = (
    "Its mean regret is below a proved floor by more than chance allows, so it may know more than "
    "the game tells it."
)
_CURES = {"expected_regret": "compare them all with expected_regret=True"} | dict.fromkeys(
    ["suffix_failure", "least_share"],
    "it needs arms, and a new folder if an earlier release filled this one",
)
_AT_RANDOM = {
    "invalid": "Its reply named no action in {} of its rounds, which were played at random.",
    "unanswered": "Every call failed in {} of its rounds, which were played at random.",
}


def measure_name(goal: str, tracks_regret: bool) -> str:
    """What agents are ranked by."""
    paid = {"best": "best value", "total": "total reward", "choice": "chosen value"}
    return "regret" if tracks_regret else paid.get(goal, "total reward")


def _interval(own: Floats, less: Floats | None = None) -> tuple[float, float, float]:
    """Of the mean of a (seeds, episodes) table, or of its difference from another's."""
    tables = [own]
    if less is not None:
        shared = min(own.shape[1], less.shape[1])
        tables = [own[:, :shared], -less[:, :shared]]
    mean = float(np.sum([table.mean(axis=0) for table in tables], axis=0).mean())
    half = 0.0 if less is own and own.shape[1] > 1 else half_width(tables)
    half = math.nan if all(map(never_varies, tables)) else half
    return mean, mean - half, mean + half


def best_first(means: dict[str, float], measure: str) -> list[str]:
    return sorted(means, key=means.__getitem__, reverse=measure == "total_reward")


class Statistics(Recorded):
    """`Results` without its tables and figures, which are built on this."""

    shown_measure: str | None = None

    def __init__(self, record: Record, blocks: dict[str, Block]) -> None:
        self.record = record
        self.blocks = blocks
        names = {agent["label"]: shown_label(agent) for agent in record["agents"]}
        self.seed_blocks: dict[str, list[Block]] = {}
        for label, block in blocks.items():
            self.seed_blocks.setdefault(names.get(label, label), []).append(block)
        self.regret: dict[str, Floats] = {
            label: table[0] if len(table) == 1 else table.mean(axis=0)
            for label, table in self._tables("regret").items()
        }

    def _tables(self, name: str) -> dict[str, Floats]:
        """(seeds, episodes) for each label, as far as all its seeds have come."""
        tables = {}
        for label, blocks in self.seed_blocks.items():
            rows = [block.measure(name)[: min(b.count for b in blocks)] for block in blocks]
            tables[label] = rows[0][None] if len(rows) == 1 else np.array(rows)
        return tables

    @functools.cached_property
    def below_floor(self) -> dict[str, float]:
        """Each agent whose mean regret is below a proved floor beyond its error, with that floor.

        Only one that knows more than the game tells can be. Built-in agents do not.
        """
        if not self.record["tracks_regret"]:
            return {}
        agents = by_shown_label(self.record["agents"])
        intervals = {label: _interval(table) for label, table in self._tables("regret").items()}
        ours = [x for x in intervals if all(names_a_built_in(a["spec"] or "") for a in agents[x])]
        # A floor takes a second to work out, and none lies above a built-in agent's regret.
        ceiling = np.fmin.reduce([math.inf, *(intervals[label][2] for label in ours)])

        def those_below(level: float) -> list[str]:
            return [
                label
                for label, (mean, _, high) in intervals.items()
                if label not in ours and is_below(mean, high - mean, len(self.regret[label]), level)
            ]

        floor = floor_for(self.record, tight=False) if those_below(ceiling) else None
        return (
            dict.fromkeys(those_below(floor.value), floor.value) if isinstance(floor, Floor) else {}
        )

    def notes_on(self, label: str) -> list[str]:
        """Those that were stored, and how many of its rounds were not its own choice."""
        found, blocks = self.stored_notes(label), self.seed_blocks.get(label, ())
        for name, what in _AT_RANDOM.items():
            if count := sum(np.nansum(block.measures.get(name, 0.0)) for block in blocks):
                found.append(what.format(f"{count:,.0f}"))
        return found

    def caveats(self, label: str | None = None) -> list[str]:
        """What qualifies the results: all of it, or what holds for one agent."""
        found = [f"This run is unfinished: {gaps}."] if (gaps := self.unfinished()) else []
        found += self.record.get("notes", ())
        for own in self.regret if label is None else [label]:
            notes = self.notes_on(own) + [BELOW_FLOOR] * (own in self.below_floor)
            found += [f"Agent {own!r}: {note}" for note in notes]
        return [self._discreetly(note) for note in found]

    @property
    def places(self) -> dict[str, str]:
        """Best first. Those within the noise of a group's leader share its place, as in "2="."""
        tables = self.by_seed()
        ranked = best_first({label: own.mean() for label, own in tables.items()}, self.main_measure)
        groups: list[list[str]] = []
        for label in (label for label in ranked if label not in self.below_floor):
            gap, _, high = _interval(tables[label], tables[groups[-1][0]]) if groups else (1, 0, 1)
            if abs(gap) > high - gap or (gap and math.isnan(high) and tables[label].shape[1] > 1):
                groups.append([])
            groups[-1].append(label)
        places: dict[str, str] = {}
        for group in groups:
            places |= dict.fromkeys(group, f"{len(places) + 1}{'=' * (len(group) > 1)}")
        return places

    def only_best(self, top: int | None, baseline: str | None, measure: str | None = None) -> Self:
        """These results with only the baseline and the `top` best agents by a measure."""
        if top is None or checks.integer("top", top, 1) >= len(self.regret):
            return self
        means = {label: own.mean() for label, own in self.all_values(measure).items()}
        ranked = best_first(means, measure or self.main_measure)
        kept = {*ranked[:top], self.checked_baseline(baseline)}
        fewer = copy.copy(self)
        vars(fewer).pop("episodes", None)
        vars(fewer)["below_floor"] = {x: y for x, y in self.below_floor.items() if x in kept}
        fewer.seed_blocks = {label: own for label, own in self.seed_blocks.items() if label in kept}
        fewer.regret = {label: self.regret[label] for label in fewer.seed_blocks}
        return fewer

    @property
    def main_measure(self) -> str:
        return self.shown_measure or ("regret" if self.record["tracks_regret"] else "total_reward")

    def showing(self, measure: str | None) -> Self:
        """These results, with tables and figures of another measure."""
        if measure is None or measure == self.main_measure:
            return self
        self.by_seed(measure)
        shown = copy.copy(self)
        shown.shown_measure = measure
        return shown

    @property
    def measure_name(self) -> str:
        if self.shown_measure:
            return self.shown_measure.replace("_", " ")
        return measure_name(self.record["goal"], self.record["tracks_regret"])

    def all_values(self, measure: str | None = None) -> dict[str, Floats]:
        """Every episode of every seed."""
        return {label: table.ravel() for label, table in self.by_seed(measure).items()}

    def by_seed(self, measure: str | None = None) -> dict[str, Floats]:
        """For each label, an array of (training seeds, episodes). A single agent is one seed."""
        known = dict.fromkeys(
            [*BUILT_IN, *(x for own in self.blocks.values() for x in own.measures)]
        )
        name = checks.one_of("measure", measure or self.main_measure, known)
        for label, block in self.blocks.items() if name in _CURES else ():
            if np.isnan(block.measure(name)).any():
                raise ValueError(
                    f"{name} was not measured for {label!r}, or not in all of its episodes: "
                    f"{_CURES[name]}."
                )
        if not self.record["tracks_regret"] and name in ("regret", "optimum", "opportunity_cost"):
            raise ValueError(f"measure={measure!r} was not measured, because track_regret=False.")
        return self._tables(name)

    def unfinished(self) -> str:
        """Which agents lack some of their episodes, or are still to be replaced, if any are."""
        gaps = []
        for agent in self.record["agents"]:
            label, wanted = agent["label"], agent["episodes"]
            if agent.get("outdated"):
                gaps.append(f"{label!r} is shown as it was before a change")
            elif (done := getattr(self.blocks.get(label), "count", 0)) < wanted:
                gaps.append(f"{label!r} has {done:,} of {wanted:,} episodes")
        return ", ".join(gaps)

    def marks_optimum(self) -> bool:
        return self.optimum_is_estimate or any(
            (r < 0).any() for r in self._tables("regret").values()
        )

    @property
    def has_seeds(self) -> bool:
        return len(self.seed_blocks) < len(self.blocks)

    @functools.cached_property
    def episodes(self) -> pd.DataFrame:
        """One row per agent and episode.

        Where the optimum is an estimate or was beaten, two more columns say so. For a list of
        training seeds, `run` is the place in the list.
        """
        import pandas as pd

        labels, runs, blocks = zip(
            *((label, *each) for label, own in self.seed_blocks.items() for each in enumerate(own)),
            strict=True,
        )
        counts, measures = [block.count for block in blocks], Block.join(blocks).measures
        columns: Record = {
            "agent": np.repeat(np.array(labels, object), counts),
            **({"run": np.repeat(runs, counts)} if self.has_seeds else {}),
            "episode": np.concatenate([np.arange(count) for count in counts]),
            **measures,
        }
        if self.marks_optimum():
            columns["optimum_is_estimate"] = self.optimum_is_estimate
            columns["optimum_beaten"] = measures["regret"] < 0
        return pd.DataFrame(columns, copy=False)

    @property
    def curves(self) -> pd.DataFrame:
        """The mean regret so far, and its 95% interval, at up to 200 steps for each agent."""
        import pandas as pd

        frames = []
        for label, blocks in self.seed_blocks.items():
            # Only each seed's spread is kept, which bounds what the episodes give to all alike.
            means, count = np.array([b.curve_mean for b in blocks]), min(b.count for b in blocks)
            spread = np.mean([b.curve_squares / max(b.count - 1, 1) for b in blocks], axis=0)
            seeds = len(blocks)
            of_seeds = [(means.var(axis=0, ddof=1) / seeds, seeds)] if seeds > 1 else []
            mean, half = means.mean(axis=0), combined(spread / count, count, of_seeds)
            half = half * (math.nan if never_varies(self.all_values()[label]) else 1)
            columns = {"mean": mean, "ci_low": mean - half, "ci_high": mean + half}
            frames.append(
                pd.DataFrame({"agent": label, "step": self.record["checkpoints"], **columns})
            )
        return pd.concat(frames, ignore_index=True)

    def checked_baseline(self, baseline: str | None) -> str:
        labels = list(self.seed_blocks)
        return labels[0] if baseline is None else checks.one_of("baseline", baseline, labels)

    def summary(self, baseline: str | None = None, measure: str | None = None) -> pd.DataFrame:
        """Per agent: the mean with its 95% interval, the median and the 99th percentile.

        `diff` is the mean of (agent − baseline) over the same episodes, with its own interval. The
        baseline is the first agent by default. `measure` is `"regret"`, `"opportunity_cost"`,
        `"total_reward"`, `"expected_regret"`, `"suffix_failure"`, `"least_share"`, `"invalid"` or
        an agent's own. It warns when a few episodes carry most of an agent's mean, and when all
        have the same result, which makes the interval NaN. For a list of training seeds, intervals
        cover the seeds too, and quantiles are of all episodes.
        """
        table = self.summary_table(baseline, measure)
        for note in self.interval_notes(measure):
            warnings.warn(note, stacklevel=2)
        return table

    def summary_table(
        self, baseline: str | None = None, measure: str | None = None
    ) -> pd.DataFrame:
        import pandas as pd

        table = pd.DataFrame.from_dict(self.summary_rows(baseline, measure), orient="index")
        return table.rename_axis("agent")

    def summary_rows(self, baseline: str | None, measure: str | None = None) -> dict[str, Record]:
        """The same without pandas, which takes longer to import than a short run takes to play."""
        values = self.by_seed(measure)
        reference = values[self.checked_baseline(baseline)]
        names = ["mean", "ci_low", "ci_high", "median", "p99", "diff", "diff_low", "diff_high"]
        # The expected regret has the regret's mean, but not its quantiles.
        has_quantiles = (measure or self.main_measure) != "expected_regret"
        regrets, rows = self._tables("regret") if self.marks_optimum() else {}, dict[str, Record]()
        for label, own in values.items():
            quantiles = np.quantile(own, [0.5, 0.99]) if has_quantiles else [math.nan] * 2
            figures = (*_interval(own), *quantiles, *_interval(own, reference))
            rows[label] = row = dict(zip(names, figures, strict=True), episodes=own.shape[1])
            if self.has_seeds:
                row["seeds"] = len(own)
            if regrets:
                row["optimum"] = "estimate" if self.optimum_is_estimate else "given"
                row["beaten"] = int((regrets[label] < 0).sum())
            if self.below_floor:
                row["below_floor"] = label in self.below_floor
        return rows

    def seed_notes(self) -> list[str]:
        notes = []
        for label, table in self.by_seed().items():
            if len(table) == 2:
                notes.append(f"With two training seeds, the interval of {label!r} is rough.")
            if len({row.tobytes() for row in table}) < len(table) and table.shape[1] >= 10:
                notes.append(
                    f"Some training seeds of {label!r} have the same result in every episode. If "
                    "they were trained with the same seed, its interval is too narrow."
                )
        return notes

    def interval_notes(self, measure: str | None = None) -> list[str]:
        if (measure or self.main_measure) not in ALL_MEASURES:  # a count is often 0 throughout
            return self.seed_notes()
        notes, measured = [], self.all_values(measure)
        if alike := [repr(name) for name, x in measured.items() if len(x) > 1 and never_varies(x)]:
            notes.append(
                f"Every episode has the same result for {', '.join(alike)}, so no interval is "
                "given. In a fixed game, more episodes of an agent without randomness add nothing."
            )
        notes += self.seed_notes()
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
