"""A text agent's episodes, several at a time in this process."""

import contextlib
import dataclasses
import itertools
import queue
import threading
from collections.abc import Iterator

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

    def play(task: Task) -> None:
        try:
            own = dataclasses.replace(entrant, agent=entrant.agent.beside_others(waiting))
            finished.put(run_task(seeded, own, task._replace(foresees=0), advance))
        except BaseException as error:
            finished.put(error)

    finished = queue.SimpleQueue[Outcome | BaseException]()
    waiting_tasks, running, errors = iter(tasks), 0, list[BaseException]()
    try:
        with one_blas_thread(openmp=False):  # the threads' own limits end out of order
            while True:
                for task in itertools.islice(waiting_tasks, 0 if errors else most - running):
                    # As a daemon, so that Ctrl-C does not wait for a call whose reply is of no use.
                    threading.Thread(target=play, args=(task,), daemon=True).start()
                    running += 1
                if not running:
                    break
                with contextlib.suppress(queue.Empty):  # Windows hears Ctrl-C only between waits
                    outcome, running = finished.get(timeout=1), running - 1
                    if isinstance(outcome, BaseException):
                        errors.append(outcome)
                    else:
                        yield outcome
    finally:
        stopped.set()
    if errors:
        raise errors[0]
