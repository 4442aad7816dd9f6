"""The entries in a folder of submissions."""

import sys
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from gp_bandit_agents.benchmark.run.agent_files import agent_in, imported, run_file
from gp_bandit_agents.benchmark.run.entrants import Entrant, entrant_from, seeds_from
from gp_bandit_envs import checks

MAX_ENTRIES = 2000


@dataclass(frozen=True)
class Entry:
    """An agent that is still only text, because loading it may run its code."""

    label: str
    spec: str
    folder: Path | None = None  # of submissions, if it came from one

    def load(self, trust: bool) -> list[Entrant]:
        if not (self.folder and self.spec.endswith(".py")):
            return seeds_from(self.spec, self.label, trust=trust)
        # Last on the path, so that a classmate's statistics.py does not stand in for the real one.
        sys.path.append(str(self.folder.resolve()))
        sys.argv = [self.spec]
        run = run_file if Path(self.spec).parent == self.folder else imported
        agent = agent_in(run(self.spec), self.spec, None, {})
        return [replace(entrant_from(agent, self.label), spec=self.spec)]


def entries_in(folder: Path, taken: Collection[str]) -> list[Entry]:
    """Each Python file, policy folder and folder with an agent.py, labelled by its name."""
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder} to take agents from.")
    entries, others, labels = [], [], set(taken)
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")):
            continue
        if (inside := _source(path)) is None:
            others.append(path.name)
            continue
        name = checks.printable(path.name)
        label = name.removesuffix(".py")
        # A list of training seeds also takes its label with [0], [1] and so on.
        if not label.strip() or label in labels or label.rpartition("[")[0] in taken:
            label = name
        while label in labels:
            label += "′"
        labels.add(label)
        entries.append(Entry(label, str(folder / inside), folder))
    wanted = "An entry is a .py file, a folder with an agent.py, or a policy folder."
    if not entries:
        raise ValueError(f"{folder} holds no entry. {wanted}")
    checks.integer(f"the number of entries in {folder}", len(entries), 1, MAX_ENTRIES)
    if others:
        warnings.warn(f"Left out of {folder}: {', '.join(others)}. {wanted}", stacklevel=2)
    return entries


def _source(path: Path) -> Path | None:
    """What to load, relative to the folder of submissions."""
    if (path / "agent.py").is_file():
        return Path(path.name, "agent.py")
    is_entry = (path / "policy.json").is_file() if path.is_dir() else path.suffix == ".py"
    return Path(path.name) if is_entry else None
