"""Turning whatever a user passes as an agent into something that can be run and recorded."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import glob
import os
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gp_bandit_agents.adapters.text_agent import TextAgent
from gp_bandit_agents.benchmark.run.agent_files import agent_in, imported, look_first_in
from gp_bandit_agents.benchmark.run.identity import identity, may_set_a_modules_variable
from gp_bandit_agents.catalog import CATALOG, make_agent
from gp_bandit_agents.common.describe import describe, is_plain, restored
from gp_bandit_agents.common.specs import format_spec, parse_spec, parse_value
from gp_bandit_agents.core.agent import Agent, BatchAgent
from gp_bandit_agents.rl.saved import as_agent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record

_CLASS_SPEC = re.compile(r"(?P<where>.+\.py|[\w.]+):(?P<name>[A-Za-z_]\w*)(?::(?P<settings>.*))?")
_METHODS = ("reset", "act", "update")
# A user's code may keep state in its object, a closure, a module or a global generator, and
# threads share all of those.
ONE_AT_A_TIME = threading.RLock()
_before_playing: dict[str, str] = {}  # an identity, by what a run has made of it


@dataclasses.dataclass(frozen=True)
class LabelledAgent:
    """An agent in a comparison. `spec` is the text that makes it again, where there is one.

    `folder` holds the file that it came from, and so any modules that it imports as it plays.
    `seed_of` is the label of the list of training seeds that it is one of.
    """

    label: str
    agent: Any
    spec: str | None = None
    folder: Path | None = None
    seed_of: str | None = None
    identity: str = ""

    def __post_init__(self) -> None:
        if not self.identity:  # before any play changes it
            now = self._identity_now()
            vars(self)["identity"] = _before_playing.get(now, now)

    def _identity_now(self) -> str:
        if (version := getattr(self.agent, "agent_version", None)) is not None:
            return identity(version)
        return identity(self.agent, is_strict=not self.is_batched)

    def note_as_played(self) -> None:
        """So that what a run has added to its caches and logs does not make it another agent."""
        if not self.is_batched:
            _before_playing[self._identity_now()] = self.identity

    @property
    def shown_label(self) -> str:
        return self.seed_of or self.label

    @functools.cached_property
    def is_built_in(self) -> bool:
        """Whether a name and plain parameters say all that there is to say about the agent."""
        return _spec_of(self.agent) is not None

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        turn = contextlib.nullcontext() if self.is_built_in else ONE_AT_A_TIME
        with turn:
            if self.folder is not None and self.folder.is_dir():
                look_first_in(self.folder)
            yield

    @property
    def is_batched(self) -> bool:
        """A subclass that changes or measures its episodes must be played through the methods."""
        return (
            isinstance(self.agent, BatchAgent)
            and not hasattr(self.agent, "episode_measures")
            and all(
                getattr(getattr(self.agent, name), "__func__", None) is getattr(BatchAgent, name)
                for name in _METHODS
            )
        )

    @property
    def makes_calls(self) -> bool:
        return isinstance(self.agent, TextAgent)

    @functools.cached_property
    def stays_here(self) -> bool:
        """A client or a model could not travel to a worker, and a module would change there."""
        return self.makes_calls or (not self.is_built_in and may_set_a_modules_variable(self.agent))

    @property
    def may_mix_episodes(self) -> bool:
        """Whether a user's own code sees whole batches."""
        return self.is_batched and self.agent.runs_users_code()

    def notes(self, seed: int, truth: Record) -> list[str]:
        """What its origin means for results under this seed and fixed truth. Some is warned of."""
        if not isinstance(self.agent, BatchAgent):
            return []
        same_seed = (
            "It was trained with this run's seed, so it is scored on its own training episodes. "
            "Leave seed at its default."
        )
        found = self.agent.caveats(truth) + [same_seed] * (seed in self.agent.training_seeds())
        for caveat in found:
            warnings.warn(f"Agent {self.label!r}: {caveat}", stacklevel=5)
        return found + self.agent.assumptions()

    def record(self) -> Record:
        agent = self.agent
        fields = dataclasses.fields(agent) if dataclasses.is_dataclass(agent) else ()
        parameters = {
            field.name: getattr(agent, field.name, None) for field in fields if field.init
        }
        parameters = agent.recorded_parameters() if isinstance(agent, BatchAgent) else parameters
        if self.makes_calls:  # without its function, whose description could show a key
            parameters = {name: getattr(agent, name) for name in ("version", "scenario", "history")}
        return {
            "label": self.label,
            "spec": self.spec,
            "class": type(agent).__name__,
            "parameters": describe(parameters),
            **({} if self.seed_of is None else {"seed_of": self.seed_of}),
        }


def shown_label(agent: Record) -> str:
    """The label of a record's agent, or of the list of training seeds that it is one of."""
    return str(agent.get("seed_of", agent["label"]))


def by_shown_label(agents: Iterable[Record]) -> dict[str, list[Record]]:
    grouped: dict[str, list[Record]] = {}
    for agent in agents:
        grouped.setdefault(shown_label(agent), []).append(agent)
    return grouped


def with_their_labels(
    agents: Mapping[str, object] | Iterable[object],
) -> list[tuple[object, str | None]]:
    """(agent, label) from a dict, a list or a single agent."""
    if isinstance(agents, Mapping):
        return [(agent, label) for label, agent in agents.items()]
    is_several = isinstance(agents, Iterable) and not isinstance(agents, str)
    return [(agent, None) for agent in (agents if is_several else [agents])]


def labelled_agents(
    agents: Mapping[str, object] | Iterable[object], trust: bool = False
) -> list[LabelledAgent]:
    return distinct(
        [each for pair in with_their_labels(agents) for each in seeds_from(*pair, trust=trust)]
    )


def seeds_from(
    given: object, label: str | None = None, *, trust: bool = False
) -> list[LabelledAgent]:
    """One entrant, or one for each training seed in a list or in the matches of `runs/ppo-*`."""
    if isinstance(given, str | os.PathLike) and (listed := _listed(os.fspath(given))) is not None:
        label, given = os.fspath(given) if label is None else label, listed
    if not isinstance(given, list | tuple):
        return [labelled_agent(given, label, trust=trust)]
    if not given:
        raise ValueError(f"The list of training seeds{f' of {label!r}' * bool(label)} is empty.")
    seeds = [labelled_agent(each, label, trust=trust) for each in given]
    label = seeds[0].label
    same = [
        os.path.realpath(e.spec) if e.spec else id(x) for e, x in zip(seeds, given, strict=True)
    ]
    if len(set(same)) < len(same):
        raise ValueError(f"The training seeds of {label!r} hold one agent twice.")
    if len(seeds) == 1:
        return seeds
    return [
        dataclasses.replace(seed, label=f"{label}[{number}]", seed_of=label)
        for number, seed in enumerate(seeds)
    ]


def source_exists(text: str) -> bool:
    return bool(_matches(source_of(text)))


def _matches(pattern: str) -> list[str]:
    """Only `*` is special."""
    return sorted(glob.glob(glob.escape(os.path.expanduser(pattern)).replace("[*]", "*")))


def names_a_built_in(spec: str) -> bool:
    return spec.partition(":")[0].strip() in CATALOG


def _listed(text: str) -> Sequence[object] | None:
    if os.path.exists(text) or names_a_built_in(text):
        return None
    if isinstance(listed := parse_value(text), list):
        return listed
    if "*" not in text or _CLASS_SPEC.fullmatch(text):
        return None
    if not (paths := _matches(text)):
        raise ValueError(f"No policy folder or file matches {text}.")
    return paths


def distinct(entrants: list[LabelledAgent]) -> list[LabelledAgent]:
    if not entrants:
        raise ValueError("agents is empty: name at least one, such as 'orkg'.")
    lists = [e.seed_of for e in entrants if e.seed_of and e.label == f"{e.seed_of}[0]"]
    require_distinct([*lists, *(entrant.label for entrant in entrants)])
    return entrants


def require_distinct(labels: list[str]) -> None:
    for label in labels:
        if labels.count(label) > 1:
            raise ValueError(f"Two agents have the label {label!r}: give each a label of its own.")


def labelled_agent(
    given: object, label: str | None = None, *, trust: bool = False
) -> LabelledAgent:
    if label is not None and (not isinstance(label, str) or not label.strip()):
        raise TypeError(f"label={checks.brief(label)} is not allowed: it must be some text.")
    if label is not None and any(unicodedata.category(c) in ("Cc", "Cs") for c in label):
        raise ValueError(f"label={checks.brief(label)} is not allowed: it has a control character.")
    if isinstance(given, str | os.PathLike):
        spec = os.fspath(given)
        agent = _from_text(spec, trust) if isinstance(given, str) else _from_path(Path(spec), trust)
        file = Path(source_of(spec))
        is_file = file.suffix.lower() == ".py" and not names_a_built_in(spec)
        return LabelledAgent(label or spec, agent, spec, file.resolve().parent if is_file else None)
    if (model := as_agent(given, trust)) is not None:
        return LabelledAgent(label or type(given).__name__, model)
    if isinstance(given, type):
        name = given.__name__
        raise TypeError(f"{name} is a class, and an agent is an instance: pass {name}().")
    if not isinstance(given, Agent):
        missing = ", ".join(name for name in _METHODS if not hasattr(given, name))
        raise TypeError(
            f"{checks.brief(given)} is not an agent: it lacks {missing}. An agent is a name, a "
            "policy folder, an SB3 model, or an object with reset, act and update. Put a "
            "function into RuleAgent(rule) or PolicyAgent(policy)."
        )
    own_spec = _spec_of(given)
    name = given.label() if isinstance(given, BatchAgent) else type(given).__name__
    return LabelledAgent(label or own_spec or name, given, own_spec)


def _spec_of(agent: object) -> str | None:
    if not isinstance(agent, BatchAgent) or type(agent) not in CATALOG.values():
        return None
    described, defaults = describe(agent.parameters()), agent.defaults()
    changed = {name: restored(x) for name, x in described.items() if x != defaults[name]}
    return format_spec(agent.name, changed) if all(map(is_plain, changed.values())) else None


def with_settings(spec: str, settings: str) -> str:
    """An agent's text with further settings, which follow a colon or the ones that it has."""
    match = None if names_a_built_in(spec) else _CLASS_SPEC.fullmatch(spec)
    has_some = match["settings"] is not None if match else ":" in spec
    return spec + ("," if has_some else ":") + settings if settings else spec


def source_of(spec: str) -> str:
    """The file, folder, module or name that an agent's text begins with."""
    match = _CLASS_SPEC.fullmatch(spec)
    return match["where"] if match else spec


def _from_text(spec: str, trust: bool) -> object:
    if names_a_built_in(spec):
        return make_agent(spec)
    if os.path.exists(spec):
        return _from_path(Path(spec), trust)
    if match := _CLASS_SPEC.fullmatch(spec):
        settings = parse_spec(f":{match['settings'] or ''}")[1]
        return _own_agent(match["where"], match["name"], settings)
    if "=" not in spec and ("/" in spec or "\\" in spec or spec.endswith((".zip", ".py"))):
        raise ValueError(f"There is no policy folder or file {spec}.")
    return make_agent(spec)


def _from_path(path: Path, trust: bool) -> object:
    return (
        _own_agent(str(path), None, {}) if path.suffix.lower() == ".py" else as_agent(path, trust)
    )


def _own_agent(where: str, name: str | None, settings: Record) -> object:
    return labelled_agent(agent_in(imported(where), where, name, settings)).agent
