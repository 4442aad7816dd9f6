"""The results folder: study.json, and for each agent its finished blocks or single episodes."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from gp_bandit_agents.benchmark.run.block import BUILT_IN, Block
from gp_bandit_agents.benchmark.run.planning import cover
from gp_bandit_agents.benchmark.store import journal
from gp_bandit_agents.common import files
from gp_bandit_agents.common.describe import describe
from gp_bandit_agents.common.environments import default_arguments
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.goals import MEASURES

FORMAT, VERSION = "gp-bandit results", 2
MANIFEST, STUDY_INDEX, _LOCK = "study.json", "settings.json", ".lock"
_RECORD = {
    "env_id": str, "env_kwargs": dict, "env_arguments": dict, "seed": int, "checkpoints": list,
    "tracks_regret": bool, "optimum_is_estimate": bool, "agents": list, "libraries": dict,
}  # fmt: skip
_AGENT = {
    "label": str, "spec": str | None, "class": str, "parameters": dict, "episodes": int,
    "fingerprint": str,
}  # fmt: skip
_TOURNAMENT = {"agents_from": str | None, "submitted": list, "time_limit": float | int | None}
_BLOCKS, _OWN = "blocks", "own."  # the latter marks an agent's own measure in an .npz file
_BLOCK_NAME = re.compile(r"(\d+)-(\d+)\.npz")


def require_free_or(folder: Path, marker: str) -> None:
    """Refuse a folder that holds anything but this kind of output."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"out={folder} is a file: name a folder.")
    if folder.exists() and not (folder / marker).exists():
        for path in folder.iterdir():
            # A suite stores the episode in which it tries an agent before the task has begun.
            is_tried = marker == MANIFEST and any(path.glob(f"*/{journal.NAME}"))
            if not (path.name.startswith(".") or path.suffix == files.PARTIAL_SUFFIX or is_tried):
                raise ValueError(
                    f"{folder} holds something else ({path.name}), and is left as it was: "
                    "choose an empty or new folder."
                )


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system drops this lock when a run dies, so none is ever stale."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another run is writing to {folder}: wait, or choose another.") from None
    try:
        yield
    finally:
        lock.release()


class Store:
    """`before` is the manifest as a run found it, or {} in a new folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser()
        self.before: Record = {}
        self._journals: dict[str, dict[int, Block]] = {}

    def manifest(self, name: str = MANIFEST) -> Record:
        path = self.folder / name
        manifest = files.read_json(path, FORMAT, VERSION)
        faults = _wrong_entries(manifest, _RECORD)
        faults += _wrong_entries({"failed": {}} | manifest, {"failed": dict})
        if _wrong_entries(rules := manifest.get("tournament"), _TOURNAMENT) and rules is not None:
            faults += ["tournament"]
        if not faults and not all(map(is_sound_agent, manifest["agents"])):
            faults = ["agents"]
        faults += ["notes"] * (not _are_texts(manifest["notes"]))
        if faults or not all(type(step) is int for step in manifest["checkpoints"]):
            fault = [*faults, "checkpoints"][0]
            raise ValueError(f"{path} is damaged: {fault} is missing or wrong.")
        return manifest

    def write_manifest(self, record: Record, name: str = MANIFEST) -> None:
        files.write_json(self.folder / name, {"format": FORMAT, "version": VERSION} | record)

    def require_same_study(self, setting: Record) -> None:
        require_free_or(self.folder, MANIFEST)
        if not (self.folder / MANIFEST).exists():
            return
        self.before = self.manifest()
        # An older release lacks a newer argument, and played as that argument's default does.
        defaults = describe(default_arguments(setting["env_id"]))
        was, now = (
            {"env_id": r["env_id"], "seed": r["seed"], **defaults, **r["env_arguments"]}
            for r in (self.before, setting)
        )
        for name in now | was:
            if was.get(name) != now.get(name):
                raise ValueError(
                    f"{self.folder} holds a different study, with {name}={checks.brief(was[name])} "
                    f"and not {checks.brief(now.get(name))}. It is left as it was: choose another."
                )

    @contextlib.contextmanager
    def opened(self, setting: Record) -> Iterator[None]:
        self.require_same_study(setting)  # a refused folder gets not even a lock file
        with locked(self.folder):
            self.require_same_study(setting)
            yield

    def _path(self, fingerprint: str, span: range) -> Path:
        return self.folder / _BLOCKS / fingerprint / f"{span.start:09}-{span.stop:09}.npz"

    def _journal(self, fingerprint: str) -> dict[int, Block]:
        if fingerprint not in self._journals:
            path = self.folder / _BLOCKS / fingerprint / journal.NAME
            self._journals[fingerprint] = journal.read(path)
        return self._journals[fingerprint]

    def spans(self, fingerprint: str) -> list[range]:
        paths = (self.folder / _BLOCKS / fingerprint).glob("*.npz")
        matches = (_BLOCK_NAME.fullmatch(path.name) for path in paths)
        found = [span for m in matches if m and (span := range(int(m[1]), int(m[2])))]
        return found + [range(number, number + 1) for number in self._journal(fingerprint)]

    def finished(self, agent: Record) -> list[range]:
        """An agent's stored blocks, up to the first gap."""
        stored = self.spans(agent["fingerprint"])
        wanted = cover(stored, agent["episodes"], agent["episodes"])
        return list(itertools.takewhile(set(stored).__contains__, wanted))

    def count(self, agent: Record) -> int:
        return sum(map(len, self.finished(agent)))

    def write(self, fingerprint: str, block: Block) -> None:
        if block.played and block.count == 1:
            stored = self._journal(fingerprint)
            journal.append(self.folder / _BLOCKS / fingerprint / journal.NAME, block)
            stored[block.first] = block
            return
        span = range(block.first, block.first + block.count)
        arrays: Record = {_OWN * (x not in BUILT_IN) + x: own for x, own in block.measures.items()}
        arrays |= {"curve_mean": block.curve_mean, "curve_squares": block.curve_squares}
        arrays |= {"first_episode": np.array(span.start), "fingerprint": np.array(fingerprint)}
        files.write_atomically(self._path(fingerprint, span), files.pack_arrays(arrays))

    def read(self, fingerprint: str, span: range) -> Block:
        if len(span) == 1 and span.start in self._journal(fingerprint):
            return self._journal(fingerprint)[span.start]
        path = self._path(fingerprint, span)
        arrays = files.read_arrays(path)
        with contextlib.suppress(KeyError, ValueError):
            names = [*MEASURES, *(x for x in arrays if x in BUILT_IN or x.startswith(_OWN))]
            measures = {name.removeprefix(_OWN): arrays[name] for name in names}
            shapes = {values.shape for values in measures.values()}
            found = (arrays["fingerprint"].item(), arrays["first_episode"].item(), shapes)
            if found == (fingerprint, span.start, {(len(span),)}):
                return Block(span.start, measures, arrays["curve_mean"], arrays["curve_squares"])
        raise ValueError(f"{path} is damaged (it does not hold the block that its name says).")


def is_sound_agent(agent: Record) -> bool:
    return (
        not _wrong_entries(agent, _AGENT)
        and agent["episodes"] > 0
        and agent["fingerprint"].isalnum()
        and all(_are_texts(agent.get(key, [])) for key in ("notes", "notes_of_play"))
    )


def _are_texts(notes: object) -> bool:
    return isinstance(notes, list) and all(isinstance(note, str) for note in notes)


def _wrong_entries(found: object, kinds: Record) -> list[str]:
    entries = found if isinstance(found, dict) else {}
    return [name for name, kind in kinds.items() if not isinstance(entries.get(name, ...), kind)]
