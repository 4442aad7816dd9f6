"""Reading and writing files so that a crash or a foreign file loses nothing."""

import contextlib
import errno
import io
import json
import math
import os
import secrets
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gp_bandit_agents.common.upgrades import upgraded_arrays, upgraded_record
from gp_bandit_envs.arrays import Array, Record
from gp_bandit_envs.sheets.text import MAX_BYTES

PARTIAL_SUFFIX = ".partial"


class DamagedError(ValueError):
    """A file does not hold what its name says."""


def write_atomically(path: Path, data: bytes) -> None:
    with writing(path) as file:
        file.write(data)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The file is afterwards either whole or as it was, however many write to it at once."""
    path = path.expanduser()
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise _not_written(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def append_line(path: Path, line: bytes) -> None:
    """A line that a crash has cut short does not spoil the next."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            file.write(b"\n" * (file.read(1) not in b"\n") + line + b"\n")
    except OSError as error:
        raise _not_written(path, error) from None


def _not_written(path: Path, error: OSError) -> OSError:
    message = f"Could not write {path}: {error.strerror}. What was finished is kept."
    return OSError(error.errno, message)


def write_json(path: Path, content: Record) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    # A file name that is not Unicode holds surrogates, which this writes as JSON's own escapes.
    write_atomically(path, f"{text}\n".encode(errors="backslashreplace"))


def read_json(path: Path, format_name: str, version: int) -> Record:
    """A JSON file of one of this library's formats, no newer than `version`."""
    if not path.is_file():
        why = f"it has no {path.name}" if path.parent.is_dir() else "there is no such folder"
        raise ValueError(f"{path.parent} is not a {format_name} folder: {why}.")
    return parse_json(path.read_bytes(), path, format_name, version)


def parse_json(text: str | bytes, path: Path, format_name: str, version: int) -> Record:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"{path} is damaged: {error}.") from None
    if not isinstance(content, dict) or content.get("format") != format_name:
        raise DamagedError(f"{path} is not a {format_name} file.")
    if content.get("version") not in range(1, version + 1):
        raise ValueError(
            f"{path} has format version {content.get('version')!r}, and this release reads up to "
            f"version {version}: upgrade gp-bandit-envs."
        )
    return upgraded_record(content)


def require_writable(path: Path) -> None:
    """Refuse now what `write_atomically` would refuse after the work. Nothing is left behind."""
    try:
        if path.is_dir():
            raise OSError(errno.EISDIR, "it is a folder")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror}.") from None


def pack_arrays(arrays: Record) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def read_arrays(path: Path) -> dict[str, Array]:
    """An .npz file, with no unpickling. The zip format's checksums reveal damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Ours are not compressed, so this limit refuses none of them.
            size = sum(member.file_size for member in archive.infolist())
            if size > max(MAX_BYTES, path.stat().st_size):
                raise ValueError(f"it unpacks to {size / 1e6:,.0f} MB, and the limit is 100 MB")
            members = archive.infolist()
            arrays = {x.filename.removesuffix(".npy"): _read_array(archive, x) for x in members}
            return upgraded_arrays(arrays)
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged or missing ({error}).") from None


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("numpy did not compress it")  # other methods unpack without a bound
    with archive.open(member) as file:
        data = io.BytesIO(file.read(member.file_size + 1))
    np.lib.format.read_magic(data)
    shape, _, dtype = np.lib.format.read_array_header_1_0(data)
    if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
        raise ValueError(f"{member.filename} claims the shape {shape}, and holds less")
    data.seek(0)
    return np.lib.format.read_array(data, allow_pickle=False)
