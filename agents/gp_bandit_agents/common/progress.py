"""A progress bar on standard error, and a note in the log when the wait is for the compiler."""

import contextlib
import functools
import logging
import sys
from collections.abc import Callable, Iterator

from gp_bandit_envs.numerics.jit import compiling


@functools.cache  # so that it is said once
def _say_compiling() -> None:
    logging.getLogger(__name__).info(
        "Compiling for this processor, which takes some seconds. Later runs start sooner."
    )


def _mention_compiling(_: int = 0) -> None:
    if compiling.is_set():
        _say_compiling()


@contextlib.contextmanager
def progress_bar(title: str, total: int, shown: bool | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. By default it shows on a terminal only."""
    _mention_compiling()
    if not (sys.stderr.isatty() if shown is None else shown):
        yield _mention_compiling
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=total)

        def advance(amount: int) -> None:
            _mention_compiling()
            bar.advance(task, amount)

        yield advance
