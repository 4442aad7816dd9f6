"""`gp-bandit compare`."""

from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import typer

from gp_bandit_agents.cli.options import (
    Agents,
    Labels,
    Out,
    Scheduler,
    Seed,
    Settings,
    Trust,
    Truth,
    Vary,
    Workers,
    env_arguments,
    with_labels,
)
from gp_bandit_agents.common.files import require_writable
from gp_bandit_envs import checks

_USUAL = {
    "GaussianBandit-v0": ("orkg", "okg", "ppo", "ucb", "thompson", "greedy"),
    "SubsetBandit-v0": ("orkg", "okg", "thompson", "ucb", "greedy"),
    "BernoulliBandit-v0": ("thompson", "ppo", "gittins", "bayes-ucb", "kl-ucb", "greedy"),
    "GPMaxBandit-v0": ("orkg", "ei", "ppo", "grid", "random"),
    "TableBandit-v0": ("random", "ei", "top-two", "okg-star", "thompson"),
}
_DEFAULT_GAMES = ("GaussianBandit-v0", "GPMaxBandit-v0")
_EPISODES = 1000
_MOST_PANELS = 3


def _usual_agents(env_id: str, kwargs: dict[str, Any]) -> list[str]:
    from gp_bandit_agents.common.environments import make_env
    from gp_bandit_agents.core.catalog import names_that_play

    able = names_that_play(make_env(env_id, kwargs).problem)
    # The shipped policy is a fair baseline only on the game that it was trained on.
    usual = _USUAL.get(env_id, ("orkg", "okg", "ei", "thompson", "greedy", "random"))
    return [name for name in usual if name in able and not (name == "ppo" and kwargs)]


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
    expected_regret: Annotated[
        bool,
        typer.Option("--expected-regret", help="Rank by a measure with narrower intervals."),
    ] = False,
) -> None:
    """Play agents through the same episodes, and rank them."""
    from gp_bandit_agents.benchmark.compare import Comparison
    from gp_bandit_agents.benchmark.play import EVALUATION_SEED
    from gp_bandit_agents.benchmark.run.entrants import distinct, seeds_from
    from gp_bandit_agents.benchmark.show import tables
    from gp_bandit_agents.benchmark.show.floors import floor_for
    from gp_bandit_agents.benchmark.study import read_study, run_comparisons, shipped_studies
    from gp_bandit_agents.common.environments import checked_id, known_ids

    named = with_labels(agents, labels)
    if what is None:
        plot = plot or Path("comparison.png")
        # Flags that speak of particular agents or games have always applied to the default games.
        what = None if agents or settings or vary or truth or baseline or out else "tour"
    is_study = what is not None and (what.lower().endswith(".toml") or what in shipped_studies())
    if what is not None and is_study:
        if agents or settings or vary or truth:
            raise ValueError(
                "--agent, --set, --vary and --truth do not apply to a study: edit its file."
            )
        comparisons = read_study(what, episodes, seed, trust, expected_regret)
    else:
        if what is not None and ":" not in what and what not in gym.registry:
            checks.one_of("environment or study", what, [*known_ids(), *shipped_studies()])
        what = what and checked_id(what)
        kwargs, comparisons = env_arguments(settings, vary, truth), {}
        for env_id in [what] if what else _DEFAULT_GAMES:
            pairs = named or with_labels(_usual_agents(env_id, kwargs), None)
            comparisons[env_id] = Comparison(
                env_id,
                distinct([each for pair in pairs for each in seeds_from(*pair, trust=trust)]),
                _EPISODES if episodes is None else episodes,
                EVALUATION_SEED if seed is None else seed,
                kwargs,
                expected_regret,
            )
    if plot is not None:
        from gp_bandit_agents.benchmark.show.exports import checked_extension, save_figure
        from gp_bandit_agents.benchmark.show.plots import side_by_side

        checked_extension(plot)
        require_writable(plot)
        if len(comparisons) > _MOST_PANELS:
            raise ValueError(
                f"--plot holds {_MOST_PANELS} settings at most: use --out, then gp-bandit report."
            )
    for comparison in comparisons.values() if baseline is not None else ():
        checks.one_of(
            "baseline", baseline, [entrant.shown_label for entrant in comparison.entrants]
        )
    if what is not None and not is_study:
        outcomes = iter([(what, comparisons[what].run(workers, out, None, scheduler))])
    else:
        outcomes = run_comparisons(comparisons, workers, out, None, scheduler)
    several = []
    for _, results in outcomes:
        known = floor_for(results.record, tight=True) if floor else None
        shown = results._showing("expected_regret" if expected_regret else None)
        print(tables.as_text(shown, baseline, known), end="\n\n", flush=True)
        several.append(results)
    if plot is not None:
        save_figure(side_by_side(several), plot)
        print(f"Saved the regret curves as {plot}")
    if out is not None:
        print(f"Stored in {out}. For a page with figures: gp-bandit report {out}")
