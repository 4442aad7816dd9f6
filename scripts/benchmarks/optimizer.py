"""`Optimizer` beside Optuna's TPE and GP samplers: the mean regret, and the CPU time of a search.

Regret is the lowest true loss among the runs made, less the lowest there is.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.experiments import EXPERIMENTS, HELD_OUT, Experiment
from benchmarks.lookups import PUBLIC, learners, public
from benchmarks.timing import best_times
from gp_bandit_agents import Optimizer, suggest
from gp_bandit_agents.benchmark.show.tables import with_interval
from gp_bandit_envs.arrays import Floats

EVALUATIONS = 30
Measure = Callable[[dict[str, Any]], float]


def ours(
    experiment: Experiment, measure: Measure, seed: int, budget: int | None = EVALUATIONS
) -> None:
    optimizer = Optimizer(
        experiment.settings,
        minimize=True,
        budget=budget,
        seed=seed,
        candidates=experiment.candidates,
    )
    for _ in range(EVALUATIONS):
        (run,) = optimizer.ask()
        optimizer.tell(run, measure(run))


def optuna_runs(
    sampler: str,
    settings: dict[str, Any],
    objective: Callable[..., Any],
    seed: int,
    runs: int,
    objectives: int = 1,
) -> None:
    """It minimises objective(settings, trial). A list of numbers keeps its order, as in ours."""
    import optuna

    def suggested(trial: Any, name: str, given: Any) -> Any:
        if isinstance(given, list) and isinstance(given[0], str):
            return trial.suggest_categorical(name, given)
        if isinstance(given, list):
            return given[trial.suggest_int(name, 0, len(given) - 1)]
        suggest = trial.suggest_int if "int" in given else trial.suggest_float
        return suggest(name, *given[:2], log="log" in given)

    def measure(trial: Any) -> Any:
        return objective({name: suggested(trial, name, x) for name, x in settings.items()}, trial)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        chosen = getattr(optuna.samplers, sampler)(seed=seed)
        optuna.create_study(sampler=chosen, directions=["minimize"] * objectives).optimize(
            measure, runs
        )


def with_optuna(sampler: str, experiment: Experiment, measure: Measure, seed: int) -> None:
    optuna_runs(sampler, experiment.settings, lambda run, _: measure(run), seed, EVALUATIONS)


def over_seeds(search: Callable[[int], tuple[float, ...]], seeds: range) -> Floats:
    """A row for each seed. Two workers each search once beforehand, so that no import is timed."""

    def warmed(own: range) -> list[tuple[float, ...]]:
        return [search(seed) for seed in (10**6, *own)][1:]

    return np.vstack(Parallel(2)(delayed(warmed)(seeds[half::2]) for half in (0, 1)))


def with_error(values: Floats) -> str:
    return with_interval(values.mean(), 1.96 * values.std(ddof=1) / math.sqrt(len(values)))


def search(method: Callable[..., None], experiment: Experiment, seed: int) -> tuple[float, float]:
    """The regret and the CPU seconds. Every method meets the same noise in its n-th run."""
    noise, lowest = np.random.default_rng([seed, 1]), math.inf

    def measure(settings: dict[str, Any]) -> float:
        nonlocal lowest
        lowest = min(lowest, loss := experiment.loss(**settings))
        return loss + experiment.noise_sd * noise.normal()

    started = time.process_time()
    method(experiment, measure, seed)
    return lowest - experiment.lowest, time.process_time() - started


def print_waits() -> None:
    """The whole command, with its imports, once an earlier call has compiled."""
    for runs, dim in [(20, 2), (200, 6), (1000 - 4, 20)]:
        rng, names = np.random.default_rng(0), [f"x{axis}" for axis in range(dim)]
        x = rng.random((runs, dim))
        y = np.sin(5 * x[:, :6]).sum(axis=1) + rng.normal(0, 0.1, runs)
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(
                path := f"{folder}/runs.csv",
                np.c_[x, y],
                "%.4f",
                ",",
                header=",".join([*names, "y"]),
                comments="",
            )
            command = [
                sys.executable,
                "-m",
                "gp_bandit_agents",
                "suggest",
                path,
                "--batch=4",
                "--maximize=y",
            ]
            started = time.perf_counter()
            subprocess.run(
                command + [f"--setting={x}=0:1" for x in names], check=True, capture_output=True
            )
        print(f"suggest, {runs} runs of {dim} settings: {time.perf_counter() - started:.1f} s")


def print_cost_of_candidates() -> None:
    """A batch of 8 after 200 runs of 6 settings, from files, with and without 10,000 candidates."""
    rng, settings = np.random.default_rng(0), {f"x{axis}": (0, 1) for axis in range(6)}
    stock = pd.DataFrame(rng.random((10_000, 6)).round(4), columns=[*settings])
    runs = stock[:200].assign(y=np.sin(5 * stock[:200]).sum(axis=1) + rng.normal(0, 0.1, 200))

    def asked(candidates: Path | None) -> None:
        optimizer = Optimizer(settings, budget=300, candidates=candidates)
        for *run, value in runs.to_numpy():
            optimizer.tell(dict(zip(settings, run, strict=True)), value)
        optimizer.ask(8)

    def suggested(candidates: Path | None) -> None:
        suggest(runs, settings, maximize="y", batch=8, budget=300, candidates=candidates)

    with tempfile.TemporaryDirectory() as folder:
        stock.to_csv(path := Path(folder, "stock.csv"), index=False)
        for name, call in [("Optimizer", asked), ("suggest", suggested)]:
            among, free = best_times(partial(call, path), partial(call, None))
            print(f"{name} with 10,000 candidates: {among / free:.2f} times {free:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in PUBLIC:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE")
    parser.add_argument("--seeds", type=int, default=40)
    given = vars(parser.parse_args())
    methods: dict[str, Callable[..., None]] = {
        "Optimizer": ours,
        "With no budget": partial(ours, budget=None),
    }
    methods |= {
        name: partial(with_optuna, name) for name in ("GPSampler", "TPESampler", "RandomSampler")
    }
    print(f"| Mean regret | Range | {' | '.join(methods)} | Share of GPSampler's time |")
    tables = {name: public(name, given[name]) for name in PUBLIC if given[name]}
    for name, experiment in (EXPERIMENTS | HELD_OUT | dict(learners()) | tables).items():
        found = [
            over_seeds(partial(search, x, experiment), range(given["seeds"]))
            for x in methods.values()
        ]
        regrets = " | ".join(with_error(x[:, 0]) for x in found)
        share = found[0][:, 1].mean() / found[2][:, 1].mean()
        span = experiment.highest - experiment.lowest
        print(f"| {name} | {span:.3g} | {regrets} | {share:.2f} |", flush=True)
    print_cost_of_candidates()
    print_waits()


if __name__ == "__main__":
    main()
