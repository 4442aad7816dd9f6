"""A text agent's episodes, several at a time in this process."""

import contextlib
import dataclasses
import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from gp_bandit_agents.benchmark.run.labelled import ONE_AT_A_TIME, LabelledAgent
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import Advance, Outcome, SeededGame, run_task
from gp_bandit_envs.numerics.covariance import one_blas_thread


class _Stopped(BaseException):
    """It must pass the agent's retries, as Ctrl-C would."""


def on_threads(
    seeded: SeededGame, entrant: LabelledAgent, tasks: list[Task], advance: Advance
) -> Iterator[Outcome]:
    """Only the calls overlap. After an error, the episodes under way are finished and kept."""
    stopped, most = threading.Event(), entrant.agent.concurrency

    @contextlib.contextmanager
    def waiting() -> Iterator[None]:
        if stopped.is_set():
            raise _Stopped
        ONE_AT_A_TIME.release()
        try:
            yield
        finally:
            ONE_AT_A_TIME.acquire()

    def play(task: Task) -> Outcome:
        own = dataclasses.replace(entrant, agent=entrant.agent.beside_others(waiting))
        return run_task(seeded, own, task._replace(foresees=0), advance)

    pool, waiting_tasks = ThreadPoolExecutor(most), iter(tasks)
    running, errors = set[Future[Outcome]](), list[BaseException]()
    try:
        with one_blas_thread(openmp=False):  # the threads' own limits end out of order
            while True:
                room = 0 if errors else most - len(running)
                running |= {pool.submit(play, x) for x in itertools.islice(waiting_tasks, room)}
                if not running:
                    break
                done, running = wait(running, 1, FIRST_COMPLETED)
                errors += filter(None, (future.exception() for future in done))
                yield from (future.result() for future in done if not future.exception())
    finally:
        stopped.set()
        pool.shutdown(wait=False)
    if errors:
        raise errors[0]
