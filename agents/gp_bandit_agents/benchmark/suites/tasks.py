"""The suites as data. A suite's file never changes once it is released."""

import tomllib
from dataclasses import dataclass
from importlib import resources

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record

SUITE_NAMES = ("arms-v1", "gp-v2", "shift-v1", "context-v1", "text-v1")
# Their stored folders still open.
WITHDRAWN = {
    "gp-v1": "The suite 'gp-v1' is withdrawn, since three of its tasks can be won by memorising a "
    "point. Run 'gp-v2' in its place, into a new folder. Their scores cannot be compared."
}
REFERENCE = "reference"


@dataclass(frozen=True)
class SuiteTask:
    """One game of a suite: `gym.make(task.env_id, **task.env_kwargs)`.

    `reference` is the best established rule for it, and `episodes` the default number to play.
    `cap` has the least and the most that its ratio counts for in a score, if the suite has one.
    """

    name: str
    about: str
    tags: tuple[str, ...]
    env_id: str
    env_kwargs: Record
    reference: str
    episodes: int
    cap: tuple[float, float] | None = None


def require_current(name: str) -> str:
    if isinstance(name, str) and name in WITHDRAWN:
        raise ValueError(WITHDRAWN[name])
    return checks.one_of("suite", name, SUITE_NAMES)


def suite_tasks(name: str) -> list[SuiteTask]:
    """The tasks of `"arms-v1"`, `"gp-v2"`, `"shift-v1"`, `"context-v1"` or `"text-v1"`."""
    return tasks_of(require_current(name))


def tasks_of(name: str) -> list[SuiteTask]:
    """Of a withdrawn suite too."""
    tasks = tomllib.loads((resources.files(__package__) / f"{name}.toml").read_text("utf-8"))
    cap = tuple(tasks.pop("cap", ())) or None
    return [
        SuiteTask(task, **entry | {"tags": tuple(entry["tags"])}, cap=cap)
        for task, entry in tasks.items()
    ]
