"""Which release of this library is running."""

import hashlib
from pathlib import Path

import gp_bandit_envs


def _source_hash() -> str:
    roots = (Path(gp_bandit_envs.__file__).parent, Path(__file__).parent)
    digest = hashlib.sha256()
    for root in roots:
        for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
            lines = (root / name).read_bytes().splitlines()
            digest.update(b"\n".join(x for x in lines if not x.startswith(b"__version__")))
    return digest.hexdigest()[:12]


# Read on import, so that it describes the code in memory even if the files are edited later.
SOURCE_HASH = _source_hash()


def release() -> str:
    return f"{gp_bandit_envs.__version__} ({SOURCE_HASH})"
