"""The entries in a folder of submissions."""

import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from gp_bandit_agents.benchmark.run.agent_files import agent_in, imported, run_file
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent, labelled_agent, seeds_from
from gp_bandit_envs import checks

MAX_ENTRIES = 2000
_WANTED = (
    "An entry is a .py file, a folder with an agent.py or just one .py file, or a policy folder."
)


@dataclass(frozen=True)
class Entry:
    """An agent that is still only text, because loading it may run its code."""

    label: str
    spec: str
    folder: Path | None = None  # of submissions, if it came from one

    def load(self, trust: bool) -> list[LabelledAgent]:
        if not (self.folder and _is_python(Path(self.spec))):
            return seeds_from(self.spec, self.label, trust=trust)
        # Last on the path, so that a classmate's statistics.py does not stand in for the real one.
        sys.path.append(str(self.folder.resolve()))
        sys.argv = [self.spec]
        run = run_file if Path(self.spec).parent == self.folder else imported
        agent = agent_in(run(self.spec), self.spec, None, {})
        return [replace(labelled_agent(agent, self.label), spec=self.spec)]


def entries_in(folder: Path, taken: Collection[str]) -> tuple[list[Entry], dict[str, str]]:
    """The entries, each labelled by its name, and for all else the reason that it is none."""
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder} to take agents from.")
    entries, others, labels = [], {}, set(taken)
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")):
            continue
        name = checks.printable(path.name)
        label = name[:-3] if _is_python(path) else name
        # A list of training seeds also takes its label with [0], [1] and so on.
        if not label.strip() or label in labels or label.rpartition("[")[0] in taken:
            label = name
        while label in labels:
            label += "′"
        labels.add(label)
        if (inside := _source(path)) is None:
            others[label] = f"It is no entry. {_WANTED}"
        else:
            entries.append(Entry(label, str(folder / inside), folder))
    if not entries:
        raise ValueError(f"{folder} holds no entry. {_WANTED}")
    checks.integer(f"the number of entries in {folder}", len(entries), 1, MAX_ENTRIES)
    return entries, others


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _source(path: Path) -> Path | None:
    """What to load, relative to the folder of submissions."""
    if not path.is_dir():
        return Path(path.name) if _is_python(path) else None
    files = [x for x in path.iterdir() if _is_python(x) and not x.name.startswith((".", "_"))]
    named = [file for file in files if file.name.lower() == "agent.py"]
    if not named and (path / "policy.json").is_file():
        return Path(path.name)
    return Path(path.name, files[0].name) if len(files := named or files) == 1 else None
