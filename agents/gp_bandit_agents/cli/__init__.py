"""The `gp-bandit` command."""

import contextlib
import gc
import io
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence

import gp_bandit_agents as library
from gp_bandit_envs.checks import printable


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {printable(' '.join(str(message).split()))}", file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _say("warning", message)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say("note", record.getMessage())


def _interrupted(error: BaseException | None) -> bool:
    """Compiled code wraps a Ctrl-C that arrives while it runs in a SystemError."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """A Ctrl-C that lands in one of the compiler's callbacks would be printed and then dropped."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)


@contextlib.contextmanager
def _as_a_command() -> Iterator[None]:
    """Settings of the whole process, which a program that calls `main` gets back afterwards."""
    log, notes = logging.getLogger(library.__name__), _Notes()
    with warnings.catch_warnings(), contextlib.ExitStack() as undo:
        undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        undo.callback(log.setLevel, log.level)
        undo.callback(log.removeHandler, notes)
        undo.callback(gc.set_threshold, *gc.get_threshold())
        warnings.showwarning, sys.unraisablehook = _show_warning, _repeat_lost_interrupt
        log.setLevel(logging.INFO)
        log.addHandler(notes)
        # Importing and compiling make millions of lasting objects, which are not worth sweeping.
        gc.set_threshold(100_000)
        yield


def main(arguments: Sequence[str] | None = None) -> int:
    """A user's mistake is one line on standard error, and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        # Few other encodings have both ± and μ. On a terminal, ASCII means that no locale is set.
        if isinstance(stream, io.TextIOWrapper):
            keeps_own = stream.isatty() and stream.encoding != "ascii"
            stream.reconfigure(encoding=None if keeps_own else "utf-8", errors="backslashreplace")
    try:
        import typer

        from gp_bandit_agents.cli.app import app

        arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
        with _as_a_command():
            status = app(arguments, prog_name="gp-bandit", standalone_mode=False)
    except BaseException as error:
        if _interrupted(error):
            status = 130
        elif isinstance(error, typer.TyperException):
            _say("error", error.format_message())
            status = 2
        elif isinstance(error, ValueError | TypeError | ImportError | OSError | library.AgentError):
            own_text = isinstance(error, OSError) and error.strerror and not error.filename
            _say("error", getattr(error, "strerror", "") if own_text else error)
            status = 2
        else:
            raise
    if status == 128 + signal.SIGINT:
        _say("interrupted", "what was finished is kept in --out, if you gave one.")
    return int(status or 0)
