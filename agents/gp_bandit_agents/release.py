"""Which release of this library is running."""

import hashlib
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable

import gp_bandit_envs

_PACKAGES = ("gp_bandit_envs", "gp_bandit_agents")


def _sources(folder: Traversable) -> Iterator[bytes]:
    for item in sorted(folder.iterdir(), key=lambda item: item.name):
        if item.is_dir():
            yield from _sources(item)
        elif item.name.endswith(".py"):
            yield from item.read_bytes().splitlines()


def _source_hash() -> str:
    lines = (line for name in _PACKAGES for line in _sources(resources.files(name)))
    kept = (line for line in lines if not line.startswith(b"__version__"))
    return hashlib.sha256(b"\n".join(kept)).hexdigest()[:12]


# Read on import, so that it describes the code in memory even if the files are edited later.
SOURCE_HASH = _source_hash()


def release() -> str:
    return f"{gp_bandit_envs.__version__} ({SOURCE_HASH})"
