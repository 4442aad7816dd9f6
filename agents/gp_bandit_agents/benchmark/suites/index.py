"""suite.json: which tasks an agent did not play, and what a rerun has yet to replace."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gp_bandit_agents.benchmark.run.labelled import by_shown_label
from gp_bandit_agents.benchmark.store.folder import MANIFEST, Store, is_sound_agent
from gp_bandit_agents.benchmark.suites.standings import UNFINISHED
from gp_bandit_agents.benchmark.suites.tasks import SUITE_NAMES, WITHDRAWN, tasks_of
from gp_bandit_agents.common import files
from gp_bandit_envs.arrays import Record

FORMAT, VERSION, SUITE_INDEX = "gp-bandit suite", 1, "suite.json"
Reasons = dict[str, dict[str, str]]


@dataclass
class Index:
    """`unplayed` has a reason for each label and task.

    `kept` has, for each label that is being run again, its last finished result: for each task,
    its agents as that task's manifest listed them, or the reason that it had none.
    """

    name: str
    unplayed: Reasons = field(default_factory=dict)
    kept: dict[str, Record] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Index":
        try:
            found = files.read_json(folder / SUITE_INDEX, FORMAT, VERSION)
            index = cls(found.get("suite", ""), found.get("unplayed", ""), found["kept"])
            if not (isinstance(index.name, str) and index.name and index._is_sound()):
                raise files.DamagedError(f"{folder / SUITE_INDEX} is damaged: an entry is wrong.")
        except files.DamagedError as error:
            cure = "Run the suite into this folder again, which writes it anew."
            raise files.DamagedError(f"{error} {cure}") from None
        if index.name not in (*SUITE_NAMES, *WITHDRAWN):
            raise ValueError(
                f"{folder} holds the suite {index.name!r}, which this release does not know."
            )
        return index

    def _is_sound(self) -> bool:
        def holds(table: object, is_right: Callable[[object], bool]) -> bool:
            return isinstance(table, dict) and all(
                isinstance(row, dict) and all(map(is_right, row.values())) for row in table.values()
            )

        return holds(self.unplayed, lambda why: isinstance(why, str)) and holds(
            self.kept,
            lambda x: isinstance(x, str) or (isinstance(x, list) and all(map(is_sound_agent, x))),
        )

    @classmethod
    def before_running(cls, folder: Path, name: str, labels: list[str]) -> "Index":
        """With the finished results of these labels kept."""
        index = cls(name)
        try:
            index = cls.read(folder) if (folder / SUITE_INDEX).exists() else index
        except files.DamagedError:
            warnings.warn(f"{folder / SUITE_INDEX} is damaged, and is written anew.", stacklevel=2)
        stored = {task.name: finished_agents(Store(folder / task.name)) for task in tasks_of(name)}
        for label in labels:
            reasons = index.unplayed.get(label, {})
            own = {task: reasons.get(task) or found.get(label) for task, found in stored.items()}
            if all(own.values()) and UNFINISHED not in own.values():
                index.kept[label] = own
        return index

    def write(self, folder: Path) -> None:
        unplayed = {label: why for label, why in self.unplayed.items() if why}
        content = {"format": FORMAT, "version": VERSION, "suite": self.name, "unplayed": unplayed}
        files.write_json(folder / SUITE_INDEX, content | ({"kept": self.kept} if self.kept else {}))


def finished_agents(store: Store) -> dict[str, list[Record]]:
    listed = store.manifest()["agents"] if (store.folder / MANIFEST).exists() else []
    return {
        label: seeds
        for label, seeds in by_shown_label(listed).items()
        if all(store.count(seed) == seed["episodes"] for seed in seeds)
    }
