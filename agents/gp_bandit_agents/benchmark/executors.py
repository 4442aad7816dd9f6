"""Where blocks run: in this process, in joblib's workers, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import Any

import cloudpickle

from gp_bandit_agents.benchmark.entrants import Entrant
from gp_bandit_agents.benchmark.fingerprint import is_users_module
from gp_bandit_agents.benchmark.planning import Task
from gp_bandit_agents.benchmark.runner import Arena, Block, run_block
from gp_bandit_agents.interrupts import interrupts_deferred

Outcome = tuple[int, Block]  # an entrant's number, and its block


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
            yield task.entrant, run_block(arena, entrants[task.entrant], task, advance)
        return
    packed_arena = _pack(arena, "The environment's arguments")
    packed = [_pack(entrant, f"Agent {entrant.label!r}") for entrant in entrants]
    calls = ((packed_arena, packed[task.entrant], task) for task in tasks)
    outcomes = _on_joblib(calls, workers) if scheduler is None else _on_dask(calls, scheduler)
    with _quiet_cancellation(), contextlib.closing(outcomes):
        for number, block in outcomes:
            advance(block.count * arena.game.problem.horizon)
            yield number, block


def _pack(value: Any, what: str) -> bytes:
    """Pickle with the user's own modules by value, since a worker may not have their files."""
    known = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in known
        and getattr(module, "__dict__", {}).get("__name__") == name
        and str(vars(module).get("__file__")).endswith(".py")
        and is_users_module(name)
    ]
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        with contextlib.suppress(Exception):
            return bytes(cloudpickle.dumps(value))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    try:  # a module that cannot travel may still be importable on the worker
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise TypeError(f"{what} cannot be sent to a worker ({error}): use workers=1.") from error


_unpack_arena = functools.lru_cache(maxsize=1)(cloudpickle.loads)


def _run_packed(arena: bytes, entrant: bytes, task: Task) -> Outcome:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the caller's own check has given them
        return task.entrant, run_block(_unpack_arena(arena), cloudpickle.loads(entrant), task)


@functools.cache
def _freeze_once() -> None:
    gc.collect()
    gc.freeze()


def _run_in_loky(*call: Any) -> Outcome:
    outcome = _run_packed(*call)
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
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib remarks on the tasks that a stop cancels
            outcomes.close()


def _on_dask(calls: Iterator[tuple[Any, ...]], address: str) -> Generator[Outcome, None, None]:
    try:
        from distributed import Client, as_completed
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
        submitted = (client.submit(_run_packed, *call, pure=False) for call in calls)
        window = max(16, 4 * sum(client.nthreads().values()))
        running = as_completed(list(itertools.islice(submitted, window)), loop=client.loop)
        for future in running:
            running.update(list(itertools.islice(submitted, 1)))
            yield future.result()
