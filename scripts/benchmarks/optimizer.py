"""`Optimizer` beside Optuna's TPE and GP samplers: the median regret, and the CPU time of a search.

Regret is the lowest true loss among the runs made, less the lowest there is.
"""

import math
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.experiments import EXPERIMENTS, Experiment
from gp_bandit_agents import Optimizer

EVALUATIONS = 30
Measure = Callable[[dict[str, Any]], float]


def ours(
    experiment: Experiment, measure: Measure, seed: int, budget: int | None = EVALUATIONS
) -> None:
    optimizer = Optimizer(experiment.settings, minimize=True, budget=budget, seed=seed)
    for _ in range(EVALUATIONS):
        (run,) = optimizer.ask()
        optimizer.tell(run, measure(run))


def with_optuna(sampler: str, experiment: Experiment, measure: Measure, seed: int) -> None:
    import optuna

    def suggested(trial: Any, name: str, given: Any) -> Any:
        if isinstance(given, list):
            return trial.suggest_categorical(name, given)
        suggest = trial.suggest_int if "int" in given else trial.suggest_float
        return suggest(name, *given[:2], log="log" in given)

    def objective(trial: Any) -> float:
        return measure({name: suggested(trial, name, x) for name, x in experiment.settings.items()})

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
        study.optimize(objective, n_trials=EVALUATIONS)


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


def main(seeds: int = 20, first: int = 0) -> None:
    methods: dict[str, Callable[..., None]] = {"Optimizer": ours}
    methods |= {
        name: partial(with_optuna, name) for name in ("GPSampler", "TPESampler", "RandomSampler")
    }
    methods["Optimizer with no budget"] = partial(ours, budget=None)
    print(f"| Median regret | Range | {' | '.join(methods)} | Share of GPSampler's time |")
    for name, experiment in EXPERIMENTS.items():
        for method in methods.values():  # so that no import or compilation is timed
            search(method, experiment, 10**6)
        found = np.array(
            [[search(x, experiment, first + n) for x in methods.values()] for n in range(seeds)]
        )
        regrets = " | ".join(f"{regret:.2g}" for regret in np.median(found[..., 0], axis=0))
        own, peer = found[:, :2, 1].mean(axis=0)
        span = experiment.highest - experiment.lowest
        print(
            f"| {name} | {span:.3g} | {regrets} | {own / peer:.2f}, of {peer:.1f} s |", flush=True
        )
    print_waits()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
