"""Where blocks run: in this process, in joblib's workers, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from typing import Any

from gp_bandit_agents.benchmark.entrants import Entrant
from gp_bandit_agents.benchmark.own_code import importable
from gp_bandit_agents.benchmark.packing import Outcome, pack_arena, pack_entrant, run_packed
from gp_bandit_agents.benchmark.planning import Task
from gp_bandit_agents.benchmark.runner import Arena, run_block
from gp_bandit_agents.interrupts import interrupts_deferred

_WORKER_DIED = (
    "A worker process died, from a crash in an agent or from lack of memory. What was stored is "
    "kept. To find the cause, run each agent alone, with one worker and no scheduler."
)


def run_tasks(
    arena: Arena,
    entrants: list[Entrant],
    tasks: list[Task],
    workers: int,
    scheduler: str | None,
    advance: Callable[[int], None],
) -> Generator[Outcome, None, None]:
    """Finished blocks, in any order. Closing the generator stops the work."""
    if scheduler is None and (workers == 1 or len(tasks) < 2):
        for task in tasks:
            with importable(entrants[task.entrant].helpers):
                block = run_block(arena, entrants[task.entrant], task, advance)
            yield task.entrant, block
        return
    packed_arena, packed = pack_arena(arena), [pack_entrant(entrant) for entrant in entrants]
    calls = ((packed_arena, packed[task.entrant], task) for task in tasks)
    outcomes = _on_joblib(calls, workers) if scheduler is None else _on_dask(calls, scheduler)
    with _quiet_cancellation(), contextlib.closing(outcomes):
        for number, block in outcomes:
            advance(block.count * arena.game.problem.horizon)
            yield number, block


@functools.cache
def _freeze_once() -> None:
    gc.collect()
    gc.freeze()


def _run_in_loky(*call: Any) -> Outcome:
    outcome = run_packed(*call)
    # Without psutil, loky collects garbage every second, and numba's objects make that 0.1 s.
    _freeze_once()
    return outcome


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _children_ignore_interrupts() -> Iterator[None]:
    """A child inherits a blocked SIGINT, and so prints no traceback while it is still starting."""
    if os.name != "posix":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    # Starting either tracker would unblock the signal again.
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def _quiet_cancellation() -> Iterator[None]:
    """After killing its workers, loky's thread can trip over a task that it has just cancelled."""
    before = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        name = getattr(failure.thread, "name", "")
        if failure.exc_type is not KeyError or name != "ExecutorManagerThread":
            before(failure)

    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = before


def _on_joblib(calls: Iterator[tuple[Any, ...]], workers: int) -> Generator[Outcome, None, None]:
    from joblib import Parallel, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    parallel = Parallel(
        workers,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        pre_dispatch="4*n_jobs",
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )
    with interrupts_deferred(), _children_ignore_interrupts():
        outcomes = parallel(delayed(_run_in_loky)(*call) for call in calls)
    try:
        for outcome in outcomes:  # noqa: UP028
            yield outcome
    except TerminatedWorkerError as error:
        raise ChildProcessError(_WORKER_DIED) from error
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib remarks on the tasks that a stop cancels
            outcomes.close()


def _on_dask(calls: Iterator[tuple[Any, ...]], address: str) -> Generator[Outcome, None, None]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ImportError(
            'A scheduler needs Dask. In a clone of gp-bandit-envs, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        # Dask runs a lost worker's tasks again. A bounded window bounds what it must hold.
        submitted = (client.submit(run_packed, *call, pure=False) for call in calls)
        window = max(16, 4 * sum(client.nthreads().values()))
        running = as_completed(list(itertools.islice(submitted, window)), loop=client.loop)
        try:
            for future in running:
                outcome = future.result()
                running.update(list(itertools.islice(submitted, 1)))
                yield outcome
        except KilledWorker as error:
            raise ChildProcessError(_WORKER_DIED) from error
        except CancelledError as error:
            message = f"The Dask scheduler at {address} has gone. What was stored is kept."
            raise ConnectionError(message) from error
