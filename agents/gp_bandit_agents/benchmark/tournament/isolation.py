"""Running jobs that may crash or hang, each in a process group of its own. It is no sandbox."""

import contextlib
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gp_bandit_agents.common.interrupts import interrupts_deferred

Job = Callable[[], object]
# A fork inherits the imports and the compiled loops, which saves each job some two seconds.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@dataclass(frozen=True)
class Failure:
    reason: str


def run_apart(
    jobs: Mapping[str, Job], prepare: Job, workers: int, time_limit: float | None
) -> Generator[tuple[str, Any], None, None]:
    """Each job's name with its result or a `Failure`, as they finish. Closing it stops the rest.

    The time that `prepare` takes is not counted against any job.
    """
    prepare()
    waiting, running = enumerate(jobs.items()), dict[str, _Child]()
    with tempfile.TemporaryDirectory() as folder:
        try:
            while True:
                for number, (name, job) in itertools.islice(waiting, workers - len(running)):
                    with interrupts_deferred():
                        running[name] = _Child(job, prepare, Path(folder, str(number)))
                if not running:
                    return
                time.sleep(0.01)
                for name, child in list(running.items()):
                    if (outcome := child.outcome(time_limit)) is not None:
                        child.stop()
                        del running[name]
                        yield name, outcome
        finally:
            for child in running.values():
                child.stop()


class _Child:
    """It makes its file when its time begins, and has filled it if it ends with status 0."""

    def __init__(self, job: Job, prepare: Job, file: Path) -> None:
        self._file = file
        self._began: float | None = None
        context: Any = multiprocessing.get_context(_START_METHOD)
        own_start = None if _START_METHOD == "fork" else prepare
        self._process = context.Process(target=_work, args=(job, own_start, file))
        self._process.start()

    def outcome(self, time_limit: float | None) -> object:
        """None while it may go on."""
        if (status := self._process.exitcode) is not None:
            if status == 0 and (data := self._file.read_bytes()):
                return pickle.loads(data)
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return Failure(f"Its process ended before it had finished ({how}).")
        if not self._began and self._file.exists():
            self._began = time.monotonic()
        if time_limit and self._began and time.monotonic() - self._began > time_limit:
            return Failure(f"It did not finish within the time limit of {time_limit:g} s.")
        return None

    def stop(self) -> None:
        """With whatever processes it has started."""
        self._process.kill()
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()


def _work(job: Job, prepare: Job | None, file: Path) -> None:
    if sys.platform != "win32":
        os.setsid()
    _end_with_the_parent()
    nowhere = open(os.devnull, "r+", encoding="utf-8", errors="replace")  # noqa: SIM115
    sys.stdin = sys.stdout = sys.stderr = nowhere
    for descriptor in range(3):
        os.dup2(nowhere.fileno(), descriptor)
    if prepare is not None:
        prepare()
    file.touch()
    try:
        data = pickle.dumps(job())
    except BaseException as error:
        data = pickle.dumps(Failure(f"It raised {type(error).__name__}: {error}"))
    file.write_bytes(data)
    os._exit(0)  # without waiting for any thread that the job left running


def _end_with_the_parent() -> None:
    """When the parent's pipe closes, Linux sends the group a fatal SIGIO.

    A watching thread would not do: a job that is stuck in compiled code never lets it run.
    """
    if sys.platform == "linux":
        import fcntl

        parent: Any = multiprocessing.parent_process()
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
        if not parent.is_alive():
            os._exit(1)
