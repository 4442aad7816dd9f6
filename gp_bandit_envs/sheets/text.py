"""A user's text file, within the limit on its size."""

import math
from pathlib import Path

from gp_bandit_envs import caveats

MAX_BYTES = 100_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def checked_size(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path} has {size / 1e6:,.1f} MB, and the limit is 100 MB.")
    return path


def read_text(path: Path, encoding: str | None = None, *, cure: str = "save it as UTF-8") -> str:
    """Text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252, or `encoding`."""
    from charset_normalizer import from_bytes

    data = checked_size(path).read_bytes()
    if encoding is not None:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path} cannot be read with encoding={encoding!r}: {error}") from None
    readings = from_bytes(
        data, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # Its own ranking can take a short UTF-8 file, such as one with a true minus sign, for cp1252.
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if best is None or "\0" in (text := str(best)):
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252: {cure}.")
    if best.encoding == "cp1252":
        message = f"{path} was read as Windows-1252 (cp1252). If its letters look wrong, {cure}."
        caveats.warn(message, stacklevel=2)
    return text
