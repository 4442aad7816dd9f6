"""The results folder: study.json, and one .npz file per finished block of episodes."""

from __future__ import annotations

import contextlib
import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gp_bandit_agents import files
from gp_bandit_agents.benchmark.planning import cover
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.runner import MEASURES, Block
from gp_bandit_envs import checks

FORMAT, VERSION = "gp-bandit results", 1
MANIFEST, STUDY_INDEX, _LOCK = "study.json", "settings.json", ".lock"
_CALLER_OF_COMPARE = 7
_BLOCK_NAME = re.compile(r"(\d+)-(\d+)\.npz")


def require_free_or(folder: Path, marker: str) -> None:
    """Refuse a folder that holds anything but this kind of output."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"out={folder} is a file: name a folder.")
    if folder.exists() and not (folder / marker).exists():
        for path in folder.iterdir():
            if not path.name.startswith(".") and path.suffix != files.PARTIAL_SUFFIX:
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
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser()

    def manifest(self) -> dict[str, Any]:
        path = self.folder / MANIFEST
        manifest = files.read_json(path, FORMAT, VERSION)
        try:
            sound = manifest.keys() >= set(Results.RECORD_KEYS) and all(
                agent.keys() >= {"label", "spec", "class", "parameters"}
                and agent["episodes"] > 0
                and agent["fingerprint"].isalnum()
                for agent in manifest["agents"]
            )
        except (KeyError, TypeError, AttributeError):
            sound = False
        if not sound:
            raise ValueError(f"{path} is damaged: some of its entries are missing or wrong.")
        return manifest

    def earlier_agents(self, record: dict[str, Any]) -> list[dict[str, Any]]:
        """The agents stored for this same study. Raises ValueError for any other content."""
        require_free_or(self.folder, MANIFEST)
        if not (self.folder / MANIFEST).exists():
            return []
        manifest = self.manifest()
        was, now = _identity(manifest), _identity(record)
        for name in now:
            if was.get(name, now[name]) != now[name]:
                raise ValueError(
                    f"{self.folder} holds a different study, with {name}={checks.brief(was[name])} "
                    f"and not {checks.brief(now[name])}. It is left as it was: choose another."
                )
        return list(manifest["agents"])

    @contextlib.contextmanager
    def writing(self, record: dict[str, Any]) -> Iterator[None]:
        self.earlier_agents(record)  # a refused folder gets not even a lock file
        with locked(self.folder):
            agents = self._merged(self.earlier_agents(record), record)
            header = {"format": FORMAT, "version": VERSION}
            files.write_json(self.folder / MANIFEST, header | record | {"agents": agents})
            yield

    def _merged(self, stored: list[dict[str, Any]], record: dict[str, Any]) -> list[dict[str, Any]]:
        """This run's agents, then the earlier ones. Earlier runs count for what they finished."""
        if stored and self.manifest().get("env_fingerprint") != record["env_fingerprint"]:
            message = "The environment's code has changed, so no stored result is used or listed."
            warnings.warn(message, stacklevel=_CALLER_OF_COMPARE)
            stored = []
        earlier = {a["label"]: a | {"episodes": sum(map(len, self.finished(a)))} for a in stored}
        agents = []
        for agent in record["agents"]:
            before = earlier.pop(agent["label"], agent)
            if before["fingerprint"] != agent["fingerprint"]:
                message = f"Agent {agent['label']!r} has changed, so it is run afresh."
                warnings.warn(message, stacklevel=_CALLER_OF_COMPARE)
                before = agent
            agents.append(agent | {"episodes": max(before["episodes"], agent["episodes"])})
        return agents + [agent for agent in earlier.values() if agent["episodes"]]

    def _path(self, fingerprint: str, span: range) -> Path:
        return self.folder / "blocks" / fingerprint / f"{span.start:09}-{span.stop:09}.npz"

    def spans(self, fingerprint: str) -> list[range]:
        paths = (self.folder / "blocks" / fingerprint).glob("*.npz")
        matches = (_BLOCK_NAME.fullmatch(path.name) for path in paths)
        return [span for m in matches if m and (span := range(int(m[1]), int(m[2])))]

    def finished(self, agent: dict[str, Any]) -> list[range]:
        """An agent's stored blocks, up to the first gap."""
        stored = self.spans(agent["fingerprint"])
        wanted = cover(stored, agent["episodes"], agent["episodes"])
        return list(itertools.takewhile(set(stored).__contains__, wanted))

    def write(self, fingerprint: str, block: Block) -> None:
        span = range(block.first, block.first + block.count)
        arrays: dict[str, Any] = dict(zip(MEASURES, block.measures, strict=True))
        arrays |= {"curve_mean": block.curve_mean, "curve_squares": block.curve_squares}
        arrays |= {"first_episode": np.array(span.start), "fingerprint": np.array(fingerprint)}
        files.write_atomically(self._path(fingerprint, span), files.pack_arrays(arrays))

    def read(self, fingerprint: str, span: range) -> Block:
        path = self._path(fingerprint, span)
        arrays = files.read_arrays(path)
        with contextlib.suppress(KeyError, ValueError):
            measures = np.array([arrays[name] for name in MEASURES])
            found = (arrays["fingerprint"].item(), arrays["first_episode"].item(), measures.shape)
            if found == (fingerprint, span.start, (len(MEASURES), len(span))):
                return Block(span.start, measures, arrays["curve_mean"], arrays["curve_squares"])
        raise ValueError(f"{path} is damaged (it does not hold the block that its name says).")


def _identity(record: dict[str, Any]) -> dict[str, Any]:
    return {"env_id": record["env_id"], "seed": record["seed"], **record["env_arguments"]}


def load_results(folder: str | Path) -> Results:
    """Read what `out=` wrote. An unfinished run gives its finished episodes, with a warning."""
    store = Store(Path(folder))
    if (store.folder / STUDY_INDEX).exists():
        raise ValueError(
            f"{folder} holds a study of several settings: use load_study, "
            "or give load_results one of its subfolders."
        )
    manifest = store.manifest()
    blocks = {}
    for agent in manifest["agents"]:
        try:
            found = [store.read(agent["fingerprint"], span) for span in store.finished(agent)]
        except ValueError as error:
            raise ValueError(f"{error} Run the comparison again to recompute it.") from None
        if found:
            blocks[agent["label"]] = Block.join(found)
    if not blocks:
        raise ValueError(f"{folder} has no finished episodes yet: run the comparison again.")
    results = Results(manifest, blocks)
    if gaps := results._unfinished():
        warnings.warn(f"{folder} is unfinished: {gaps}. Run it again to resume.", stacklevel=2)
    return results
