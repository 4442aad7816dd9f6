"""Whether `Optimizer.best` is right: its 95% interval, and its choice beside diverged runs."""

import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.experiments import EXPERIMENTS, Experiment
from gp_bandit_agents import Optimizer


class Case(NamedTuple):
    """The noise sd is `fixed`, plus a `share` of the true value."""

    experiment: Experiment
    fixed: float
    share: float = 0.0


def _gentle_slopes(**x: float) -> float:
    return x["x0"] + 0.5 * x["x1"] - 2 * x["x2"] * (1 - x["x2"])


_WEAK = Experiment({f"x{i}": (0, 1) for i in range(6)}, _gentle_slopes, -0.5, 1.5)
CASES = {
    f"{name}, {times} × its noise": Case(EXPERIMENTS[name], times * EXPERIMENTS[name].noise_sd)
    for name in ("reactor", "training")
    for times in (1, 4, 16)
} | {
    "Branin, noise of 10% of the range": Case(EXPERIMENTS["Branin"], 30.8),
    "Hartmann 3, noise of 10% of the range": Case(EXPERIMENTS["Hartmann 3"], 0.386),
    "Hartmann 3, noise of 15% of the value": Case(EXPERIMENTS["Hartmann 3"], 0, 0.15),
    "training, noise of 15% of the value": Case(EXPERIMENTS["training"], 0, 0.15),
    "Hartmann 6, noise of 10% of the range": Case(EXPERIMENTS["Hartmann 6"], 0.332),
    "Six settings, noise as large as the signal": Case(_WEAK, 0.35),
}


def searched(case: Case, seed: int) -> Iterator[Optimizer]:
    """After 8, 16 and 32 runs, which are made in fours."""
    optimizer = Optimizer(case.experiment.settings, minimize=True, budget=32, seed=seed)
    noise = np.random.default_rng([seed, 1])
    for batches in (2, 2, 4):
        for _ in range(batches):
            for run in optimizer.ask(4):
                loss = case.experiment.loss(**run)
                optimizer.tell(run, loss + (case.fixed + case.share * abs(loss)) * noise.normal())
        yield optimizer


def holds_the_truth(optimizer: Optimizer, loss: Callable[..., float]) -> bool:
    best = optimizer.best()
    return abs(best.mean - loss(**best.settings)) <= 1.96 * best.sd


def names_the_lowest(diverged: float, seed: int, budget: int = 25) -> bool:
    """On an exact loss of 0.2 to 1, which is `diverged` wherever the rate is too high."""

    def loss(rate: float, dropout: float) -> Any:
        shape = math.log10(rate / 3e-3) ** 2 / 3 + 4 * (dropout - 0.2) ** 2
        return diverged if rate > 0.03 else 0.2 + 0.8 * math.tanh(shape)

    settings = {"rate": (1e-5, 1, "log"), "dropout": (0, 0.7)}
    optimizer, losses = Optimizer(settings, minimize=True, budget=budget, seed=seed), []
    while asked := optimizer.ask():
        losses.append(loss(**asked[0]))
        optimizer.tell(asked[0], losses[-1])
    return bool(loss(**optimizer.best().settings) == min(losses))


def main(seeds: int = 400, first: int = 0) -> None:
    print("| Intervals that hold the truth | 8 runs | 16 | 32 |")
    for name, case in CASES.items():
        held = [
            [holds_the_truth(x, case.experiment.loss) for x in searched(case, first + seed)]
            for seed in range(seeds)
        ]
        print(f"| {name} | {' | '.join(f'{x:.1%}' for x in np.mean(held, axis=0))} |", flush=True)
    for diverged in (100, 10_000):
        share = np.mean([names_the_lowest(diverged, first + seed) for seed in range(seeds // 4)])
        print(f"With diverged runs at {diverged:,}, the lowest run is named in {share:.0%}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
