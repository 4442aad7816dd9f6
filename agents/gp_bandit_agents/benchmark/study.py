"""Studies as data: a TOML file of environments, agents and grids of their parameters."""

from __future__ import annotations

import contextlib
import hashlib
import io
import itertools
import math
import os
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gp_bandit_agents.benchmark.compare import Comparison, checked_workers
from gp_bandit_agents.benchmark.play import EVALUATION_SEED
from gp_bandit_agents.benchmark.results import Results, load_results
from gp_bandit_agents.benchmark.run.calls import announce, calls_in
from gp_bandit_agents.benchmark.run.labelled import (
    LabelledAgent,
    distinct,
    labelled_agents,
    names_a_built_in,
    seeds_from,
    source_of,
    with_settings,
)
from gp_bandit_agents.benchmark.store import folder as store
from gp_bandit_agents.common import files
from gp_bandit_agents.common.specs import DRAWN, format_settings, parse_value, with_drawn
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.sheets.text import read_text

FORMAT, VERSION = "gp-bandit study", 1
SHIPPED = Path(__file__).parent / "studies"
_MAX_COMBINATIONS = 1000


def shipped_studies() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def run_study(
    study: str | Path | Mapping[str, object],
    *,
    agents: Mapping[str, object] | Iterable[object] | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    workers: int = 1,
    out: str | Path | None = None,
    progress: bool | None = None,
    scheduler: str | None = None,
    trust: bool = False,
) -> dict[str, Results]:
    """Run a study, and return each setting's results.

    `study` is a file, a shipped study's name, or a dict of what a file would hold. `agents` are as
    in `compare`, and play every setting after the study's own.
    `episodes` and `seed` override the file's. With `out`, each setting gets a results folder.
    `trust` allows SB3 zip files as agents.
    """
    comparisons = read_study(study, episodes, seed, trust, agents=agents)
    return dict(run_comparisons(comparisons, workers, out, progress, scheduler))


def run_comparisons(
    comparisons: dict[str, Comparison],
    workers: int,
    out: str | Path | None,
    progress: bool | None,
    scheduler: str | None,
    on_opening: Callable[[Path], None] | None = None,
    others: Mapping[str, Comparison] | None = None,
) -> Iterator[tuple[str, Results]]:
    """`on_opening` may write to `out`, once that has been checked and locked.

    `others` are settings of the same study that this run leaves out.
    """
    checked_workers(workers)
    with (
        contextlib.nullcontext()
        if out is None
        else _writing(Path(out).expanduser(), comparisons, others or {})
    ):
        if out is not None and on_opening is not None:
            on_opening(Path(out).expanduser())
        folders = {name: None if out is None else Path(out) / name for name in comparisons}
        calls = Counter[str]()
        for name, comparison in comparisons.items():
            calls.update(_calls_left(comparison, folders[name]))
        announce(calls)
        for name, comparison in comparisons.items():
            yield (
                name,
                comparison.run(workers, folders[name], progress, scheduler, is_announced=True),
            )


def _calls_left(comparison: Comparison, out: Path | None) -> Counter[str]:
    """For each text agent, before the folder is opened."""
    calls = Counter[str]()
    for entrant in (entrant for entrant in comparison.entrants if entrant.makes_calls):
        spans = [] if out is None else store.Store(out).spans(comparison.hash_of(entrant))
        missing = {*range(comparison.episodes)}.difference(*spans)
        calls[entrant.shown_label] += calls_in(comparison.seeded, [*missing])
    comparison.free()
    return calls


def load_study(folder: str | Path) -> dict[str, Results]:
    """Read what `run_study` stored. Settings that have not started are left out, with a warning."""
    found, folder = {}, Path(folder).expanduser()
    for name in _stored_settings(folder):
        if (folder / name / store.MANIFEST).exists() and any(
            (folder / name).glob("blocks/*/[!.]*")
        ):
            found[name] = load_results(folder / name)
        else:
            warnings.warn(f"{name} has not started: run the study again to resume.", stacklevel=2)
    if not found:
        raise ValueError(f"{folder} has no finished episodes yet: run the study again.")
    return found


def _stored_settings(folder: Path) -> list[str]:
    names = files.read_json(folder / store.STUDY_INDEX, FORMAT, VERSION).get("settings")
    if not isinstance(names, list) or any(name != _slug(str(name)) for name in names):
        raise ValueError(f"{folder / store.STUDY_INDEX} is damaged: it lists no valid settings.")
    return names


@contextlib.contextmanager
def _writing(
    folder: Path, comparisons: dict[str, Comparison], others: Mapping[str, Comparison]
) -> Iterator[None]:
    store.require_free_or(folder, store.STUDY_INDEX)
    earlier = _stored_settings(folder) if (folder / store.STUDY_INDEX).exists() else []
    if earlier and not set(earlier) & {*comparisons, *others}:
        raise ValueError(
            f"{folder} holds a different study, and is left as it was: choose another."
        )
    for name, comparison in {**comparisons, **others}.items():
        store.Store(folder / name).require_same_study(comparison.setting())
    with store.locked(folder):
        settings = list(dict.fromkeys([*comparisons, *earlier]))
        index = {"format": FORMAT, "version": VERSION, "settings": settings}
        files.write_json(folder / store.STUDY_INDEX, index)
        yield


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.=_-]+", "_", text).strip("._") or "_"


def _folder_name(env_id: str, kwargs: Record) -> str:
    """A name that follows from the setting alone, so that reordering the file changes nothing."""
    settings = sorted(format_settings(kwargs))
    plain = "_".join([env_id, *settings])
    if plain == _slug(plain) and len(plain) <= 80:
        return plain
    # Stored folders have these names, so the text that is hashed must stay as it is.
    words = ["tuple 1", f"tuple {len(settings) + 1}", "'list'", *map(repr, settings)]
    text = "".join(f"{len(word)}:{word}" for word in words).encode(errors="replace")
    return _slug(f"{_slug(plain)[:60]}_{hashlib.sha256(text).hexdigest()[:8]}")


def _table(value: object, where: str, keys: tuple[str, ...] | None = None) -> Record:
    if not isinstance(value, Mapping):
        raise TypeError(f"{where} must be a table, not {checks.brief(value)}.")
    if keys is not None:
        checks.known_names(where, value, keys, "key")
    return dict(value)


def _entries(value: object, name: str) -> list[Any]:
    if not isinstance(value, list | tuple) or not value:
        raise ValueError(
            f"{name} must be a list with at least one entry, not {checks.brief(value)}."
        )
    return list(value)


def _combinations(entry: Record) -> list[Record]:
    fixed, grid = _table(entry.get("set", {}), "set"), _table(entry.get("grid", {}), "grid")
    for name in fixed.keys() & grid.keys():
        raise ValueError(f"{name} is in both set and grid.")
    axes = [_entries(values, f"grid.{name}") for name, values in grid.items()]
    checks.integer("the size of the grid", math.prod(map(len, axes)), 1, _MAX_COMBINATIONS)
    return [fixed | dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]


def _entrants(listed: object, beside: Path, trust: bool) -> list[LabelledAgent]:
    if isinstance(listed, Mapping) and "name" not in listed:  # from label to agent
        listed = [{"name": name, "label": label} for label, name in listed.items()]
    entrants = []
    for item in _entries(listed, "agents"):
        entry = item if isinstance(item, Mapping) else {"name": item}
        entry = _table(entry, "an agent", ("name", "label", "set", "grid"))
        if (name := entry.get("name")) is None:
            raise TypeError(f"an agent needs a name, and {checks.brief(entry)} has none.")
        if isinstance(name, str) and isinstance(seeds := parse_value(name), list):
            name = seeds
        if not isinstance(name, str):
            if entry.keys() & {"set", "grid"}:
                raise ValueError(f"set and grid need one agent's name, not {checks.brief(name)}.")
            is_list = isinstance(name, list | tuple)
            given = [_located(each, beside) for each in name] if is_list else name
            label = entry.get(
                "label", name[0] if is_list and name and isinstance(name[0], str) else None
            )
            entrants += seeds_from(given, label, trust=trust)
            continue
        for parameters in _combinations(entry):
            text = ",".join(format_settings(parameters))
            label = with_settings(name, text)
            if "label" in entry:
                varied = format_settings({key: parameters[key] for key in entry.get("grid", {})})
                label = " ".join([str(entry["label"]), *varied])
            entrants += seeds_from(with_settings(_located(name, beside), text), label, trust=trust)
    return entrants


def _located(name: object, beside: Path) -> Any:
    """Files and folders are relative to the study file."""
    if not isinstance(name, str) or names_a_built_in(name):
        return name
    is_path = "*" in source_of(name) or os.path.exists(beside / source_of(name))
    return str(beside / name) if is_path else name


def _table_beside(kwargs: Record, beside: Path) -> dict[str, str]:
    table = kwargs.get("table")
    return {"table": str(beside / Path(table).expanduser())} if isinstance(table, str) else {}


def read_study(
    study: str | Path | Mapping[str, Any],
    episodes: int | None = None,
    seed: int | None = None,
    trust: bool = False,
    expected_regret: bool = False,
    agents: Any = None,
) -> dict[str, Comparison]:
    """Every comparison in the file, each checked. Any fault is one error that says where."""
    if isinstance(study, Mapping):
        source, text, beside = "The study", None, Path()
    else:
        path = SHIPPED / f"{study}.toml" if study in shipped_studies() else Path(study)
        source, text, beside = str(path), read_text(path), path.parent
    where, added = source, [] if agents is None else labelled_agents(agents, trust)
    comparisons: dict[str, Comparison] = {}
    try:
        top = _table(
            study if text is None else tomllib.loads(io.StringIO(text, newline=None).read()),
            "the study",
            ("episodes", "seed", "agents", "environments"),
        )
        for number, item in enumerate(_entries(top.get("environments"), "environments"), 1):
            where = f"{source}, environment {number}"
            entry = _table(
                item, "an environment", ("id", "set", "grid", *DRAWN, "agents", "episodes")
            )
            entry = top | entry
            if episodes is None and "episodes" not in entry:
                raise ValueError("episodes is missing: set it at the top of the file.")
            has_own = "agents" in entry or not added
            entrants = distinct(
                [*(_entrants(entry.get("agents"), beside, trust) if has_own else ()), *added]
            )
            drawn = {name: _table(entry[name], name) for name in DRAWN if name in entry}
            for kwargs in _combinations(entry):
                kwargs = with_drawn(kwargs, drawn)
                comparison = Comparison(
                    entry.get("id", ""),
                    entrants,
                    entry["episodes"] if episodes is None else episodes,
                    entry.get("seed", EVALUATION_SEED) if seed is None else seed,
                    kwargs | _table_beside(kwargs, beside),
                    expected_regret,
                )
                comparison.free()
                name = _folder_name(comparison.env_id, kwargs)
                if comparisons.setdefault(name, comparison) is not comparison:
                    raise ValueError(f"the setting {name} appears twice.")
    except (ValueError, TypeError) as error:
        raise ValueError(f"{where}: {error}") from None
    return comparisons
