"""The flags that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

from gp_bandit_agents.common.files import require_writable
from gp_bandit_agents.common.specs import parse_settings, with_drawn
from gp_bandit_envs.arrays import Record

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An argument of the environment. Repeat it."),
]
Vary = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=CHOICES",
        help="Drawn for each episode and told, as in 'noise_sd=loguniform(0.3,3)'. Repeat it.",
    ),
]
Truth = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=CHOICES",
        help="What really generates an episode, never told, as in kernel=matern12. Repeat it.",
    ),
]
Workers = Annotated[int, typer.Option(help="Processes to use, or -1 for one per core.")]
Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        help="A name such as orkg:delta=0.05, a policy folder, file.py, file.py:Class or "
        "module:Class. "
        "The folders that match 'runs/ppo-*' are one agent's training seeds. Repeat it.",
    ),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", help="One for each --agent, in order.")
]
Seed = Annotated[int | None, typer.Option(help="Default: one reserved for scoring.")]
Out = Annotated[Path | None, typer.Option(help="Store results here, and resume from here.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")]
ExpectedRegret = Annotated[
    bool, typer.Option("--expected-regret", help="Rank by a measure with narrower intervals.")
]
Top = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Draw only the best N and the baseline.")
]
Trust = Annotated[bool, typer.Option("--trust", help="Load SB3 zip files, which can run code.")]


def env_arguments(
    settings: list[str] | None, vary: list[str] | None, truth: list[str] | None
) -> Record:
    drawn = {"vary": parse_settings(vary or []), "truth": parse_settings(truth or [])}
    return with_drawn(parse_settings(settings or []), drawn)


def with_labels(agents: list[str] | None, labels: list[str] | None) -> list[tuple[str, str]]:
    agents = agents or []
    if labels and len(labels) != len(agents):
        raise ValueError(
            f"There are {len(labels)} --label for {len(agents)} --agent: give one each."
        )
    return list(zip(agents, labels or agents, strict=True))


def checked_plot(path: Path | None) -> None:
    """Refuse before the work what could not be saved after it."""
    if path is not None:
        from gp_bandit_agents.benchmark.show.exports import checked_extension

        checked_extension(path)
        require_writable(path)
