"""Reading and writing files so that a crash or a foreign file loses nothing."""

import codecs
import contextlib
import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PARTIAL_SUFFIX = ".partial"
MAX_BYTES = 100_000_000


def write_atomically(path: Path, data: bytes) -> None:
    """The file is afterwards either whole or as it was."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        message = f"Could not write {path}: {error.strerror}. What was finished is kept."
        raise OSError(error.errno, message) from None


def write_json(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    write_atomically(path, f"{text}\n".encode())


def read_json(path: Path, format_name: str, version: int) -> dict[str, Any]:
    """A JSON file of one of this library's formats, no newer than `version`."""
    if not path.is_file():
        why = f"it has no {path.name}" if path.parent.is_dir() else "there is no such folder"
        raise ValueError(f"{path.parent} is not a {format_name} folder: {why}.")
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}.") from None
    if not isinstance(content, dict) or content.get("format") != format_name:
        raise ValueError(f"{path} is not a {format_name} file.")
    if content.get("version") not in range(1, version + 1):
        raise ValueError(
            f"{path} has format version {content.get('version')!r}, and this release reads up to "
            f"version {version}: upgrade gp-bandit-envs."
        )
    return content


def pack_arrays(arrays: dict[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """An .npz file, with no unpickling. The zip format's checksums reveal damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): np.load(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged or missing ({error}).") from None


def checked_size(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path} has {size / 1e6:,.1f} MB, and the limit is 100 MB.")
    return path


def read_text(path: Path) -> str:
    """Text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    data = checked_size(path).read_bytes()
    # Tried in a fixed order: guessing from statistics misreads short files.
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if utf16 else ["utf-8-sig", "cp1252"]:
        with contextlib.suppress(UnicodeDecodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text
    raise ValueError(f"{path} is not text in UTF-8, Windows-1252, or UTF-16 with a BOM.")
