"""The subcommands. Each parses its flags, calls the library and prints."""

import functools
import textwrap
from pathlib import Path
from typing import Annotated

import typer

import gp_bandit_agents as library
from gp_bandit_agents.cli.comparing import compare
from gp_bandit_agents.cli.experiments import advise, suggest
from gp_bandit_agents.cli.listing import list_all
from gp_bandit_agents.cli.options import (
    ExpectedRegret,
    Settings,
    Top,
    Truth,
    Vary,
    Workers,
    env_arguments,
)
from gp_bandit_agents.cli.playing import play
from gp_bandit_agents.cli.suites import suite
from gp_bandit_agents.common.files import require_writable
from gp_bandit_agents.common.specs import parse_settings
from gp_bandit_envs import checks

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(play)
app.command()(compare)
app.command()(suite)
app.command()(advise)
app.command()(suggest)
app.command("list")(list_all)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gp-bandit-envs {library.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Play bandit games, compare and train agents, and plan your own experiments.

    \b
    Examples:
      gp-bandit play GaussianBandit-v0 --set horizon=20
      gp-bandit compare
      gp-bandit compare --help
    """


@app.command()
def train(
    env_id: Annotated[str, typer.Argument(help="Such as GaussianBandit-v0.")],
    out: Annotated[Path, typer.Option(help="A new folder for the policy.")],
    algo: Annotated[
        str, typer.Option(help="ppo, ppo-mlp, a2c, dqn, sac, recurrent-ppo or recurrent-imitation.")
    ] = "ppo",
    steps: Annotated[int | None, typer.Option(help="Default: the algorithm's own.")] = None,
    seed: Annotated[int, typer.Option(help="The training seed.")] = 0,
    settings: Settings = None,
    vary: Vary = None,
    truth: Truth = None,
    hyper: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="A training setting, such as learning_rate=1e-3 or width=64."
        ),
    ] = None,
    eval_episodes: Annotated[int, typer.Option(help="Per point of the learning curve.")] = 1000,
    resume: Annotated[Path | None, typer.Option(help="A policy folder to go on from.")] = None,
    tensorboard_log: Annotated[Path | None, typer.Option(help="A folder for its logs.")] = None,
    device: Annotated[str, typer.Option(help="Where torch trains, such as cuda.")] = "cpu",
) -> None:
    """Train an RL baseline and save it as a policy folder.

    \b
    Example:
      gp-bandit train GaussianBandit-v0 --algo ppo --out my-policy
    """
    agent = library.train(
        env_id,
        algo,
        steps=steps,
        seed=seed,
        env_kwargs=env_arguments(settings, vary, truth),
        out=out,
        settings=parse_settings(hyper or []),
        eval_episodes=eval_episodes,
        resume=resume,
        tensorboard_log=tensorboard_log,
        device=device,
    )
    record = agent.settings
    print(f"Trained {algo} for {record['steps']:,} steps, and saved it in {out}")
    if record["learning_curve"]:
        scores = {algo: record["learning_curve"][-1]["mean"], **record["rivals"]}
        listed = ", ".join(f"{name} {score:.4g}" for name, score in scores.items())
        print(f"Mean {record['measure']} on {eval_episodes:,} held-out episodes: {listed}")


@app.command()
def reproduce(
    paper: Annotated[
        str,
        typer.Argument(
            help="lee-powell, grunewalder, russo-van-roy, besson, dpt or krishnamurthy."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="A folder for the tables and figures. Default: PAPER.")
    ] = None,
    episodes: Annotated[int, typer.Option(help="Per agent and setting.")] = 500,
    workers: Workers = -1,
) -> None:
    """Run a paper's experiments again.

    \b
    Example:
      gp-bandit reproduce lee-powell --episodes 100 --out lee-powell
    """
    from gp_bandit_agents.benchmark.compare import checked_workers
    from gp_bandit_agents.reproduce import grunewalder, lee_powell, published

    papers = {"lee-powell": lee_powell.reproduce, "grunewalder": grunewalder.reproduce}
    papers |= {name: functools.partial(published.reproduce, name) for name in published.PAPERS}
    run, out = papers[checks.one_of("paper", paper, papers)], out or Path(paper)
    require_writable(out / "tables.csv")
    table = run(out, checks.integer("episodes", episodes, 2), checked_workers(workers))
    digits = table.attrs.get("digits", 2)
    print(table.to_string(index=False, na_rep="", float_format=lambda x: f"{x:.{digits}f}"))
    if source := table.attrs.get("source"):
        print(f"\n{textwrap.fill(f'Source: {source}', 100)}")
    if "z" in table:
        close = int((table["z"].abs() <= 3).sum())
        print(f"\n{close} of {len(table)} cells lie within three standard errors of the paper's.")
    print(f"Saved the tables and figures in {out}")


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="What compare or suite --out wrote.")],
    out: Annotated[Path | None, typer.Option(help="Default: FOLDER/report.html.")] = None,
    baseline: Annotated[str | None, typer.Option(help="Default: the first agent.")] = None,
    export: Annotated[
        bool,
        typer.Option("--export", help="Also write CSV, Markdown, LaTeX, PNG, SVG and PDF files."),
    ] = False,
    top: Top = None,
    expected_regret: ExpectedRegret = False,
) -> None:
    """Turn stored results into one self-contained HTML page.

    \b
    Example:
      gp-bandit report run --top 8 --export
    """
    page = library.report(
        folder, out, baseline=baseline, exports=export, top=top, expected_regret=expected_regret
    )
    print(f"Saved {page}" + f" and {page.parent / 'exports'}" * export)


@app.command()
def labs(
    folder: Annotated[Path, typer.Argument(help="Where the notebooks go.")],
    solutions: Annotated[bool, typer.Option("--solutions", help="The instructor's set.")] = False,
    nbgrader: Annotated[
        bool, typer.Option("--nbgrader", help="The instructor's set, as an nbgrader course.")
    ] = False,
) -> None:
    """Write the ten Jupyter notebooks of a course. No existing file is changed.

    \b
    Example:
      gp-bandit labs course
    """
    from gp_bandit_agents.labs import write_labs

    for path, written in write_labs(folder, solutions=solutions, nbgrader=nbgrader).items():
        print(
            checks.printable(f"Wrote {path}" if written else f"Kept {path}, which is there already")
        )
