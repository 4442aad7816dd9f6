"""Where blocks run: in this process, in joblib's workers, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import itertools
import multiprocessing
import os
import secrets
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from multiprocessing import resource_tracker
from typing import Any

import cloudpickle

from gp_bandit_agents.benchmark.run.labelled import LabelledAgent
from gp_bandit_agents.benchmark.run.packing import pack, users_modules
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import Outcome, SeededGame, run_task
from gp_bandit_agents.benchmark.run.threads import on_threads
from gp_bandit_agents.common.extras import require_extra
from gp_bandit_agents.common.interrupts import interrupts_deferred
from gp_bandit_agents.release import release
from gp_bandit_envs.core.plausibility import ModelWarning

Calls = Iterator[tuple[object, ...]]
Futures = set[Future[Outcome]]
_WORKER_DIED = (
    "A worker process died, from a crash in an agent or from lack of memory. What was stored is "
    "kept. To find the cause, run each agent alone, with one worker and no scheduler."
)
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Workers take seconds to start, so a finished run leaves its pool here for the next one.
_idle_pools: dict[int, Any] = {}


def run_tasks(
    seeded: SeededGame,
    entrants: list[LabelledAgent],
    tasks: list[Task],
    workers: int,
    scheduler: str | None,
    advance: Callable[[int], None],
    warned: set[str],
) -> Generator[Outcome, None, None]:
    """The outcomes, in any order. Closing it stops the work."""
    is_spread = workers > 1 or scheduler is not None
    here = {n for n, e in enumerate(entrants) if (e.stays_here if is_spread else e.makes_calls)}
    others = [task for task in tasks if task.entrant not in here]
    if scheduler is None and workers > 1 and multiprocessing.current_process().daemon:
        warnings.warn("A daemon process cannot start workers, so it plays alone.", stacklevel=4)
        workers = 1
    if scheduler is None and (workers == 1 or len(others) < 2):
        yield from (run_task(seeded, entrants[task.entrant], task, advance) for task in others)
    else:
        calls = _packed_calls(seeded, entrants, others)
        outcomes = (
            _on_dask(calls, scheduler) if scheduler is not None else _on_processes(calls, workers)
        )
        with contextlib.closing(outcomes):
            for number, block, messages in outcomes:
                for message in (x for x in messages if x not in warned):
                    warnings.warn(message, ModelWarning, stacklevel=4)
                warned |= {*messages}
                advance(block.count * seeded.game.problem.horizon)
                yield number, block, messages
    for number in sorted(here):
        entrant, own = entrants[number], [task for task in tasks if task.entrant == number]
        if entrant.makes_calls and entrant.agent.concurrency > 1:
            yield from on_threads(seeded, entrant, own, advance)
        else:
            yield from (run_task(seeded, entrant, task, advance) for task in own)


def _packed_calls(seeded: SeededGame, entrants: list[LabelledAgent], tasks: list[Task]) -> Calls:
    run, game = secrets.token_hex(8), pack(seeded, "The environment's arguments")
    agents = {n: pack(e, f"Agent {e.label!r}") for n, e in enumerate(entrants) if not e.stays_here}
    return ((run, game, agents[task.entrant], *task) for task in tasks)


def _job() -> Callable[..., Outcome]:
    """A nested function travels by value, so even a worker with another release can run it."""
    wanted = release()

    def run_on_same_release(*call: object) -> Any:
        try:
            found = importlib.import_module("gp_bandit_agents.release").release()
        except ImportError:
            found = "none"
        if found != wanted:
            raise ValueError(
                f"A worker has release {found} of gp-bandit-envs, and this process has {wanted}. "
                "Install the same one everywhere, and restart whichever began before that."
            )
        return importlib.import_module("gp_bandit_agents.benchmark.run.packing").run_packed(*call)

    return run_on_same_release


def _outcomes(running: Futures, top_up: Callable[[bool], None]) -> Iterator[Outcome]:
    """Keep workers busy while the caller stores. `top_up` is told whether they seem stalled."""
    done = Futures()
    while True:
        top_up(not done)
        yield from (future.result() for future in done)
        if not running:
            return
        done = wait(running, 1, FIRST_COMPLETED).done
        running -= done


@functools.cache
def _freeze_once() -> None:
    gc.collect()
    gc.freeze()


@functools.lru_cache(maxsize=1)
def _import_afresh(run: str, *path: str) -> None:
    """A worker outlives a run, and the user may have edited what it imported during that one."""
    sys.path[:] = path
    for name in users_modules():
        del sys.modules[name]


def _run_in_loky(run: tuple[str, ...], job: bytes, *call: object) -> Outcome:
    _import_afresh(*run)
    outcome: Outcome = cloudpickle.loads(job)(*call)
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
    resource_tracker.ensure_running()  # starting it later would unblock the signal again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _own_pool(workers: int) -> Any:
    """A pool that no other run is using, so that one run's failure stops no other."""
    from joblib import cpu_count
    from joblib.externals.loky import ProcessPoolExecutor

    with contextlib.suppress(KeyError, BrokenExecutor), _children_ignore_interrupts():
        (pool := _idle_pools.pop(workers)).submit(int).result()
        return pool
    threads = str(max(1, cpu_count() // workers))
    limits = {name: os.environ.get(name, threads) for name in _THREAD_LIMITS}
    return ProcessPoolExecutor(
        workers, timeout=300, initializer=_start_worker, initargs=(os.getpid(),), env=limits
    )


def _on_processes(calls: Calls, workers: int) -> Generator[Outcome, None, None]:
    job = cloudpickle.dumps(_job())  # once, since that takes longer than a cheap episode
    pool, running, run = _own_pool(workers), Futures(), (secrets.token_hex(8), *sys.path)

    def top_up(is_stalled: bool) -> None:
        with interrupts_deferred(), _children_ignore_interrupts():
            for call in itertools.islice(calls, 2 * workers - len(running)):
                running.add(pool.submit(_run_in_loky, run, job, *call))

    try:
        yield from _outcomes(running, top_up)
    except BaseException as error:
        # loky's thread trips over a task that is dropped before it has been passed on.
        while not all(future.running() or future.done() for future in running):
            time.sleep(0.001)
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise ChildProcessError(_WORKER_DIED) from error
        raise
    _idle_pools[workers] = pool


def _on_dask(calls: Calls, address: str) -> Generator[Outcome, None, None]:
    require_extra("cluster", "A scheduler")
    import dask
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from None
    patience = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    with client:
        pool, job, running, window = client.get_executor(pure=False), _job(), Futures(), 0

        def top_up(is_stalled: bool) -> None:
            nonlocal window
            if is_stalled:  # Dask runs a lost worker's tasks again. A window bounds what it holds.
                window = max(16, 4 * _threads(client, address, patience))
            for call in itertools.islice(calls, max(0, window - len(running))):
                running.add(pool.submit(job, *call))

        try:
            yield from _outcomes(running, top_up)
        except KilledWorker as error:
            raise ChildProcessError(_WORKER_DIED) from error
        except (CancelledError, OSError) as error:
            if isinstance(error, TimeoutError):
                raise
            message = f"The Dask scheduler at {address} has gone. What was stored is kept."
            raise ConnectionError(message) from error


def _threads(client: Any, address: str, patience: float) -> int:
    """The cluster's threads, once it has any."""
    if not client.nthreads():
        warnings.warn(f"{address} has no worker: waiting up to {patience:g} s.", stacklevel=2)
        deadline = time.monotonic() + patience
        while not client.nthreads():
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"The Dask scheduler at {address} has had no worker for {patience:g} s. Start "
                    "one and run this again, or raise DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT. "
                    "What was stored is kept."
                )
            time.sleep(0.2)
    return sum(client.nthreads().values())
