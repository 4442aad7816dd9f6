"""The suites as data. A suite's file never changes once it is released."""

import tomllib
from dataclasses import dataclass
from importlib import resources

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record

SUITE_NAMES = ("arms-v1", "gp-v1", "text-v1")
REFERENCE = "reference"


@dataclass(frozen=True)
class SuiteTask:
    """One game of a suite: `gym.make(task.env_id, **task.env_kwargs)`.

    `reference` is the best established rule for it, and `episodes` the default number to play.
    """

    name: str
    about: str
    tags: tuple[str, ...]
    env_id: str
    env_kwargs: Record
    reference: str
    episodes: int


def suite_tasks(name: str) -> list[SuiteTask]:
    """The tasks of `"arms-v1"`, `"gp-v1"` or `"text-v1"`."""
    path = resources.files(__package__) / f"{checks.one_of('suite', name, SUITE_NAMES)}.toml"
    return [
        SuiteTask(task, **entry | {"tags": tuple(entry["tags"])})
        for task, entry in tomllib.loads(path.read_text("utf-8")).items()
    ]
