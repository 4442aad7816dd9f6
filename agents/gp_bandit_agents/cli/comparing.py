"""`gp-bandit compare`."""

from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import typer

from gp_bandit_agents.benchmark.compare import Comparison
from gp_bandit_agents.benchmark.play import EVALUATION_SEED
from gp_bandit_agents.benchmark.run.entrants import distinct, entrant_from
from gp_bandit_agents.benchmark.show import tables
from gp_bandit_agents.benchmark.show.floors import floor_for
from gp_bandit_agents.benchmark.study import read_study, run_comparisons, shipped_studies
from gp_bandit_agents.common.environments import checked_id, known_ids, make_env
from gp_bandit_agents.common.files import require_writable
from gp_bandit_agents.common.specs import parse_settings, with_drawn
from gp_bandit_agents.core.catalog import names_that_play
from gp_bandit_envs import checks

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

_USUAL = {
    "GaussianBandit-v0": ("orkg", "okg", "ppo", "ucb", "thompson", "greedy"),
    "SubsetBandit-v0": ("orkg", "okg", "thompson", "ucb", "greedy"),
    "BernoulliBandit-v0": ("thompson", "ppo", "gittins", "bayes-ucb", "kl-ucb", "greedy"),
    "GPMaxBandit-v0": ("orkg", "ei", "ppo", "grid", "random"),
}
_TOUR = ("GaussianBandit-v0", "GPMaxBandit-v0")
_EPISODES = 1000
_MOST_PANELS = 3


def env_arguments(
    settings: list[str] | None, vary: list[str] | None, truth: list[str] | None
) -> dict[str, Any]:
    drawn = {"vary": parse_settings(vary or []), "truth": parse_settings(truth or [])}
    return with_drawn(parse_settings(settings or []), drawn)


def _usual_agents(env_id: str, kwargs: dict[str, Any]) -> list[str]:
    able = names_that_play(make_env(env_id, kwargs).problem)
    # The shipped policy is a fair baseline only on the game that it was trained on.
    usual = _USUAL.get(env_id, ("orkg", "okg", "ei", "thompson", "greedy", "random"))
    return [name for name in usual if name in able and not (name == "ppo" and kwargs)]


def compare(
    what: Annotated[
        str | None,
        typer.Argument(
            help="An environment id, a study.toml or a shipped study. Default: a short tour."
        ),
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            help="A name such as orkg:delta=0.05, a policy folder, module:Class or "
            "file.py:Class. Repeat it.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option("--label", help="One for each --agent, in order.")
    ] = None,
    settings: Settings = None,
    vary: Vary = None,
    truth: Truth = None,
    episodes: Annotated[int | None, typer.Option(help="Default: 1000, or the study's.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: one reserved for scoring.")] = None,
    baseline: Annotated[str | None, typer.Option(help="Default: the first agent.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Store results here, and resume from here.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Save the regret curves: png, svg or pdf.")
    ] = None,
    workers: Workers = 1,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Load SB3 zip files, which can run code.")
    ] = False,
    floor: Annotated[
        bool, typer.Option("--floor", help="Show how far from optimal each agent is, at most.")
    ] = False,
    expected_regret: Annotated[
        bool,
        typer.Option("--expected-regret", help="Rank by a measure with narrower intervals."),
    ] = False,
) -> None:
    """Play agents through the same episodes, and rank them."""
    if labels and len(labels) != len(agents or []):
        raise ValueError(
            f"There are {len(labels)} --label for {len(agents or [])} --agent: give one each."
        )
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
        for env_id in [what] if what else _TOUR:
            specs = agents or _usual_agents(env_id, kwargs)
            pairs = zip(specs, labels or specs, strict=True)
            comparisons[env_id] = Comparison(
                env_id,
                distinct([entrant_from(spec, label, trust=trust) for spec, label in pairs]),
                _EPISODES if episodes is None else episodes,
                EVALUATION_SEED if seed is None else seed,
                kwargs,
                expected_regret,
            )
    if what is None and plot is None:
        plot = Path("comparison.png")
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
        checks.one_of("baseline", baseline, [entrant.label for entrant in comparison.entrants])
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
