"""Warnings that qualify a result, and so are stored with it."""

import contextlib
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

# Not warnings.catch_warnings, which a user's filters would blind, and which threads share.
_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("listeners", default=())


def warn(message: str, category: type[Warning] = UserWarning, stacklevel: int = 1) -> None:
    for heard in _listeners.get():
        if message not in heard:
            heard.append(message)
    warnings.warn(message, category, stacklevel=stacklevel + 1)


@contextlib.contextmanager
def collected(heard: list[str]) -> Iterator[list[str]]:
    """Add to this list what is warned of inside the block."""
    token = _listeners.set((*_listeners.get(), heard))
    try:
        yield heard
    finally:
        _listeners.reset(token)
