"""`gp-bandit suite`."""

from pathlib import Path
from typing import Annotated

import typer

import gp_bandit_agents as library
from gp_bandit_agents.cli.options import (
    Agents,
    Labels,
    Out,
    Scheduler,
    Seed,
    Trust,
    Workers,
    checked_plot,
    with_labels,
)


def suite(
    name: Annotated[str, typer.Argument(help="arms-v1, gp-v2, shift-v1, context-v1 or text-v1.")],
    agents: Agents = None,
    labels: Labels = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--task", help="Run only this task. Repeat it for more.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(help="Default: each task's own.")] = None,
    seed: Seed = None,
    baseline: Annotated[
        str | None, typer.Option(help="Add each agent's paired ratio to this one.")
    ] = None,
    out: Out = None,
    plot: Annotated[
        Path | None, typer.Option(help="Save the scores by tag: png, svg or pdf.")
    ] = None,
    workers: Workers = -1,
    scheduler: Scheduler = None,
    trust: Trust = False,
) -> None:
    """Score agents on a standard suite of tasks.

    An --agent with {task} in its path is one policy per task. With --out, the folder also gets
    report.html, and exports/ with the table as LaTeX and the figure.

    \b
    Example:
      gp-bandit suite arms-v1 --agent orkg --agent ppo-general --out arms
    """
    from gp_bandit_agents.benchmark.play import EVALUATION_SEED
    from gp_bandit_agents.benchmark.suites.running import run_labelled
    from gp_bandit_agents.benchmark.suites.tables import as_text

    if not (named := with_labels(agents, labels)):
        raise ValueError("Name at least one agent, as in --agent orkg.")
    checked_plot(plot)
    seed = EVALUATION_SEED if seed is None else seed
    results = run_labelled(
        name, named, episodes, out, workers, seed, None, scheduler, trust, baseline, tasks
    )
    print(as_text(results, baseline), flush=True)
    if plot is not None:
        results.export(plot)
        print(f"Saved the scores by tag as {plot}")
    if out is not None:
        from gp_bandit_agents.benchmark.report import export_suite

        export_suite(library.load_suite(out), out / "exports", baseline)
        page = library.report(out, baseline=baseline)
        print(f"Saved {page}, and the table and figure in {out / 'exports'}")
