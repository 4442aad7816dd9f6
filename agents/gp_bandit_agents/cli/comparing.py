"""`gp-bandit compare`."""

import functools
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import gymnasium as gym
import typer

import gp_bandit_agents as library
from gp_bandit_agents.cli.options import (
    Agents,
    ExpectedRegret,
    Labels,
    Out,
    Scheduler,
    Seed,
    Settings,
    Top,
    Trust,
    Truth,
    Vary,
    Workers,
    checked_plot,
    env_arguments,
    with_labels,
)
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record

_USUAL = {
    "GaussianBandit-v0": ("orkg", "okg", "ppo", "ucb", "thompson", "greedy"),
    "SubsetBandit-v0": ("orkg", "okg", "thompson", "ucb", "greedy"),
    "BernoulliBandit-v0": ("thompson", "ppo", "gittins", "bayes-ucb", "kl-ucb", "greedy"),
    "GPMaxBandit-v0": ("orkg", "ei", "ppo", "grid", "random"),
    "LinearBandit-v0": ("orkg", "okg", "auto", "lin-ucb", "thompson", "greedy"),
    "ContextualBandit-v0": ("orkg", "okg", "auto", "lin-ucb", "thompson", "greedy"),
    "TableBandit-v0": ("random", "ei", "top-two", "okg-star", "thompson"),
}
_EPISODES = 1000
_MOST_PANELS = 3


def _usual_agents(env_id: str, kwargs: Record) -> list[tuple[str, str]]:
    from gp_bandit_agents.catalog import names_that_play
    from gp_bandit_agents.common.environments import make_env

    usual = _USUAL.get(env_id, ("orkg", "okg", "ei", "thompson", "greedy", "random"))
    able = names_that_play(make_env(env_id, kwargs).problem, usual)
    # The shipped policy is a fair baseline only on the game that it was trained on.
    return [(name, name) for name in able if not (name == "ppo" and kwargs)]


def compare(
    what: Annotated[
        str | None,
        typer.Argument(
            help="An environment id, a study.toml or a shipped study. Default: the study tour."
        ),
    ] = None,
    agents: Agents = None,
    labels: Labels = None,
    settings: Settings = None,
    vary: Vary = None,
    truth: Truth = None,
    episodes: Annotated[int | None, typer.Option(help="Default: 1000, or the study's.")] = None,
    seed: Seed = None,
    baseline: Annotated[str | None, typer.Option(help="Default: the first agent.")] = None,
    out: Out = None,
    plot: Annotated[
        Path | None, typer.Option(help="Save the regret curves: png, svg or pdf.")
    ] = None,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    trust: Trust = False,
    floor: Annotated[
        bool, typer.Option("--floor", help="Show how far from optimal each agent is, at most.")
    ] = False,
    expected_regret: ExpectedRegret = False,
    agents_from: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Enter each .py file in DIR. This runs their code."),
    ] = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="List the agents that fail, and rank the rest.")
    ] = False,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For all the episodes of one agent.")
    ] = None,
    top: Top = None,
) -> None:
    """Play agents through the same episodes, and rank them.

    \b
    Examples:
      gp-bandit compare GaussianBandit-v0 --agent orkg --agent okg --episodes 200
      gp-bandit compare --agents-from entries --keep-going --time-limit 60
    """
    from gp_bandit_agents.benchmark.compare import Comparison
    from gp_bandit_agents.benchmark.play import EVALUATION_SEED
    from gp_bandit_agents.benchmark.run.labelled import distinct, seeds_from
    from gp_bandit_agents.benchmark.study import read_study, run_comparisons, shipped_studies
    from gp_bandit_agents.benchmark.tournament.running import Tournament, secret_seed

    named, kwargs = with_labels(agents, labels), env_arguments(settings, vary, truth)
    is_tournament = agents_from is not None or keep_going or time_limit is not None
    if what is None and is_tournament:
        what = "GaussianBandit-v0"
    elif what is None:
        if agents or kwargs:
            raise ValueError("Name the game, as in gp-bandit compare GaussianBandit-v0 --agent ucb")
        what, plot = "tour", plot or Path("comparison.png")
    is_study = what.lower().endswith(".toml") or what in shipped_studies()
    what = what if is_study else _checked_id(what)
    checked_plot(plot)
    is_drawn = seed is None and agents_from is not None
    seed = secret_seed(out) if is_drawn else seed
    blank = functools.partial(
        Comparison,
        entrants=[],
        episodes=_EPISODES if episodes is None else episodes,
        seed=EVALUATION_SEED if seed is None else seed,
        env_kwargs=kwargs,
        expected_regret=expected_regret,
    )
    if is_tournament:
        if is_study or scheduler:
            raise ValueError(
                "--agents-from, --keep-going and --time-limit are for one environment on this "
                "machine, and not for a study or a --scheduler."
            )
        tournament = Tournament(
            functools.partial(blank, what),
            named if named or agents_from else _usual_agents(what, kwargs),
            agents_from,
            time_limit,
            keep_going=keep_going,
            trust=trust,
        )
        _require_baseline(baseline, tournament.labels)
        outcomes: Iterable[library.Results] = [tournament.run(workers, out)]
    else:
        if is_study:
            if agents or kwargs:
                raise ValueError(
                    "--agent, --set, --vary and --truth do not apply to a study: edit its file."
                )
            comparisons = read_study(what, episodes, seed, trust, expected_regret)
        else:
            pairs = named or _usual_agents(what, kwargs)
            entrants = [each for pair in pairs for each in seeds_from(*pair, trust=trust)]
            comparisons = {what: blank(what, entrants=distinct(entrants))}
        if plot is not None and len(comparisons) > _MOST_PANELS:
            raise ValueError(
                f"--plot holds {_MOST_PANELS} settings at most: use --out, then gp-bandit report."
            )
        for comparison in comparisons.values():
            _require_baseline(baseline, [entrant.shown_label for entrant in comparison.entrants])
        if not is_study:
            outcomes = [comparisons[what].run(workers, out, None, scheduler)]
        else:
            outcomes = (r for _, r in run_comparisons(comparisons, workers, out, None, scheduler))
    drawn, measure = [], "expected_regret" if expected_regret else None
    for results in outcomes:
        if baseline in results.failed:
            warnings.warn(f"The baseline {baseline!r} failed, so another is used.", stacklevel=1)
            baseline = None
        _print(results.showing(measure), baseline, floor)
        drawn.append(results.only_best(top, baseline, measure))
    if plot is not None:
        _save_curves(drawn, plot)
    if is_drawn and out is None:
        print(f"The secret seed was {seed}. To play the same games again, give it as --seed.")
    if out is not None and (out.expanduser() / "report.html").is_file():
        exports = (out.expanduser() / "exports").is_dir()
        top = top or (8 if is_tournament else None)
        page = library.report(
            out, baseline=baseline, exports=exports, top=top, expected_regret=expected_regret
        )
        print(f"Stored in {out}, and brought {page} up to date.")
    elif out is not None:
        flags = " --top 8" * is_tournament + " --expected-regret" * expected_regret
        print(f"Stored in {out}. For a page with figures: gp-bandit report {out}{flags}")


def _checked_id(what: str) -> str:
    from gp_bandit_agents.benchmark.study import shipped_studies
    from gp_bandit_agents.common.environments import checked_id, known_ids

    if ":" not in what and what not in gym.registry:
        checks.one_of("environment or study", what, [*known_ids(), *shipped_studies()])
    return checked_id(what)


def _require_baseline(baseline: str | None, labels: list[str]) -> None:
    if baseline is not None:
        checks.one_of("baseline", baseline, labels)


def _print(results: "library.Results", baseline: str | None, floor: bool) -> None:
    from gp_bandit_agents.benchmark.show.floors import floor_for
    from gp_bandit_agents.benchmark.show.tables import as_text

    known = floor_for(results.record, tight=True) if floor else None
    print(as_text(results, baseline, known), end="\n\n", flush=True)


def _save_curves(several: "list[library.Results]", plot: Path) -> None:
    from gp_bandit_agents.benchmark.show.exports import save_figure
    from gp_bandit_agents.benchmark.show.plots import side_by_side

    save_figure(side_by_side(several), plot)
    print(f"Saved the regret curves as {plot}")
