"""`run_suite`: every agent through every task that it can play, beside the task's reference."""

import functools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from gp_bandit_agents.benchmark.compare import Comparison, checked_workers
from gp_bandit_agents.benchmark.play import EVALUATION_SEED
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.run.labelled import (
    LabelledAgent,
    distinct,
    labelled_agent,
    seeds_from,
    source_exists,
    with_their_labels,
)
from gp_bandit_agents.benchmark.run.planning import batch_size
from gp_bandit_agents.benchmark.store.folder import Store
from gp_bandit_agents.benchmark.study import run_comparisons
from gp_bandit_agents.benchmark.suites import trials
from gp_bandit_agents.benchmark.suites.index import Index, Reasons, finished_agents
from gp_bandit_agents.benchmark.suites.results import SuiteResults
from gp_bandit_agents.benchmark.suites.standings import NOT_CHOSEN, UNFINISHED
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE, SuiteTask, suite_tasks
from gp_bandit_envs import checks

ByTask = dict[str, list[LabelledAgent]]
_PLACEHOLDER = "{task}"
_FEWEST_BLOCKS = 4


def run_suite(
    name: str,
    agents: Mapping[str, object] | Iterable[object],
    *,
    tasks: Iterable[str] | None = None,
    episodes: int | None = None,
    out: str | Path | None = None,
    workers: int = 1,
    seed: int = EVALUATION_SEED,
    progress: bool | None = None,
    scheduler: str | None = None,
    trust: bool = False,
) -> SuiteResults:
    """Score agents on `"arms-v1"`, `"gp-v2"`, `"shift-v1"`, `"context-v1"` or `"text-v1"`.

    Args:
        agents: As in `compare`. An agent may also be given per task, as a dict from task names to
            agents, or as a path with `{task}` in it.
        tasks: The names of the only tasks to play. The results are then marked as partial.
        episodes: For every task, in place of its own number.
        out: A folder to store results in. Running again computes only what is missing.
        trust: Allow SB3 zip files as agents.
    """
    named = with_their_labels(agents)
    return run_labelled(
        name, named, episodes, out, workers, seed, progress, scheduler, trust, None, tasks
    )


def run_labelled(
    name: str,
    agents: Sequence[tuple[object, str | None]],
    episodes: int | None,
    out: str | Path | None,
    workers: int,
    seed: int,
    progress: bool | None,
    scheduler: str | None,
    trust: bool,
    baseline: str | None = None,
    chosen: Iterable[str] | None = None,
) -> SuiteResults:
    whole = suite_tasks(name)
    tasks = _chosen(whole, chosen)
    checked_workers(workers)
    field = [_by_task(given, label, whole, trust) for given, label in agents]
    firsts = [next(iter(own.values()))[0] for own in field]
    if REFERENCE in [first.shown_label for first in distinct(firsts)]:
        raise ValueError(f"The label {REFERENCE!r} is the suite's own: choose another.")
    unplayed: Reasons = {first.shown_label: {} for first in firsts}
    if baseline is not None:
        checks.one_of("baseline", baseline, [*unplayed, REFERENCE])
    by_label = dict(zip(unplayed, field, strict=True))
    comparisons = {
        task.name: _comparison(task, by_label, episodes, seed, unplayed) for task in tasks
    }
    _require_some_task(name, by_label, comparisons, unplayed)
    left_out = {
        task.name: Comparison(task.env_id, [], 1, seed, task.env_kwargs)
        for task in whole
        if task not in tasks
    }
    results, index = dict[str, Results](), Index(name)

    def begin(folder: Path | None) -> None:
        """Trials in which an agent may be costly wait for the folder, which keeps them."""
        nonlocal index
        for task, comparison in comparisons.items():
            _try_own_agents(task, comparison, by_label, unplayed, folder and folder / task)
        _require_some_task(name, by_label, comparisons, unplayed)
        if folder is not None:
            _leave_out(left_out, by_label, unplayed, folder)
            index = Index.before_running(folder, name, [*unplayed])
            note_progress(folder)

    def note_progress(folder: Path) -> None:
        """A task that this run has yet to finish may hold another agent under the same label."""
        waiting = {task: UNFINISHED for task in comparisons if task not in results}
        index.unplayed |= {label: waiting | reasons for label, reasons in unplayed.items()}
        index.kept = {x: own for x, own in index.kept.items() if waiting or x not in unplayed}
        index.write(folder)

    if out is None:
        begin(None)
    for done, found in run_comparisons(
        comparisons, workers, out, progress, scheduler, begin, left_out
    ):
        results[done] = found
        if out is not None:
            note_progress(Path(out).expanduser())
    absent = dict.fromkeys(left_out, NOT_CHOSEN)
    return SuiteResults(
        name, results, {x: why | absent for x, why in unplayed.items() if why or absent}
    )


def _chosen(whole: list[SuiteTask], names: Iterable[str] | None) -> list[SuiteTask]:
    if names is None:
        return whole
    known = [task.name for task in whole]
    given = [names] if isinstance(names, str) else names
    if not (wanted := [checks.one_of("task", name, known) for name in given]):
        raise ValueError("tasks is empty: name at least one, or leave it out.")
    return [task for task in whole if task.name in wanted]


def _require_some_task(
    suite: str, field: dict[str, ByTask], tasks: Collection[str], unplayed: Reasons
) -> None:
    for label, reasons in unplayed.items():
        if len(reasons) == len(tasks):
            task = next(task for task in [*field[label], *tasks] if task in reasons)
            raise ValueError(f"{label!r} can play no task of {suite}. In {task}: {reasons[task]}")


def _leave_out(
    games: dict[str, Comparison], field: dict[str, ByTask], unplayed: Reasons, folder: Path
) -> None:
    """What the same agent finished in these tasks still counts, and what another did does not."""
    for task, game in games.items():
        for label, own in field.items():
            if not (task in own and _is_listed(game, own[task], folder / task)):
                unplayed[label][task] = NOT_CHOSEN


def _is_listed(game: Comparison, seeds: list[LabelledAgent], out: Path) -> bool:
    """Whether these very agents are listed under their label, with all their episodes."""
    own = finished_agents(Store(out)).get(seeds[0].shown_label, [])
    return [agent["hash"] for agent in own] == [game.hash_of(seed) for seed in seeds]


def _by_task(given: object, label: str | None, tasks: list[SuiteTask], trust: bool) -> ByTask:
    names = [task.name for task in tasks]
    if isinstance(given, str | os.PathLike) and _PLACEHOLDER in (text := os.fspath(given)):
        paths = {name: text.replace(_PLACEHOLDER, name) for name in names}
        given = {name: path for name, path in paths.items() if source_exists(path)}
        if not given:
            raise ValueError(f"There is nothing at {text} for any task, such as {paths[names[0]]}.")
        label = text if label is None else label
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, seeds_from(given, label, trust=trust))
    if label is None or not given:
        raise ValueError(
            f"Give an agent per task with a label, as in {{'mine': {{{names[0]!r}: agent}}}}."
        )
    checks.known_names(f"Agent {label!r}", given, names, "task")
    return {name: seeds_from(agent, label, trust=trust) for name, agent in given.items()}


def _comparison(
    task: SuiteTask, field: dict[str, ByTask], episodes: int | None, seed: int, unplayed: Reasons
) -> Comparison:
    """Of those that can play the task. The others' reasons go into `unplayed`."""
    reference, count = (
        labelled_agent(task.reference, REFERENCE),
        task.episodes if episodes is None else episodes,
    )
    comparison = Comparison(task.env_id, [reference], count, seed, task.env_kwargs)
    for label, own in field.items():
        if task.name not in own:
            unplayed[label][task.name] = "No agent was given for the task."
            continue
        if why := trials.refusal(
            functools.partial(comparison.admit, own[task.name], trials.try_if_batched)
        ):
            unplayed[label][task.name] = why
    distinct(comparison.entrants)
    # Even a task of few episodes is then shared among the workers.
    most = task.episodes // _FEWEST_BLOCKS
    comparison.sizes = [batch_size(min(size, most), 1) for size in comparison.sizes]
    comparison.free()
    return comparison


def _try_own_agents(
    task: str, comparison: Comparison, field: dict[str, ByTask], unplayed: Reasons, out: Path | None
) -> None:
    for label in (label for label in field if task not in unplayed[label]):
        seeds = field[label][task]
        for seed in (seed for seed in seeds if not (seed.is_batched or seed.makes_calls)):
            if why := trials.refusal(functools.partial(trials.try_and_keep, comparison, seed, out)):
                unplayed[label][task] = why
                comparison.dismiss(seeds)
                break
    comparison.free()
