"""Finding out, by one episode, whether a user's agent can play a task."""

from collections.abc import Callable
from pathlib import Path

from gp_bandit_agents.benchmark.compare import Comparison
from gp_bandit_agents.benchmark.run.dry_run import dry_run_copy
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import AgentError, SeededGame, run_block
from gp_bandit_agents.benchmark.store.folder import Store

_FIRST = Task(0, range(1), 1)


def refusal(attempt: Callable[[], None]) -> str | None:
    """Why an agent cannot play, if it cannot. An accident is no such reason."""
    try:
        try:
            attempt()
        except AgentError:
            attempt()
    except (ValueError, AgentError) as error:
        if isinstance(error.__cause__, OSError | MemoryError):  # such as a time-out
            raise
        return str(error)
    return None


def _on_the_side(seeded: SeededGame, entrant: LabelledAgent) -> None:
    with dry_run_copy(entrant) as trial:
        run_block(seeded, trial, _FIRST)


def try_if_batched(seeded: SeededGame, entrant: LabelledAgent) -> None:
    if entrant.is_batched and not entrant.is_built_in:
        _on_the_side(seeded, entrant)


def try_and_keep(comparison: Comparison, entrant: LabelledAgent, out: Path | None) -> None:
    """For an agent that may be costly. A folder keeps the episode, and spares a second trial."""
    try:
        if out is None:
            _on_the_side(comparison.seeded, entrant)
        elif not (store := Store(out)).spans(name := comparison.hash_of(entrant)):
            store.write(name, run_block(comparison.seeded, entrant, _FIRST))
    finally:
        entrant.note_as_played()
