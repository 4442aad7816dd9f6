"""`Optimizer` beside Optuna's samplers, with several objectives or with requirements, in 40 runs.

The problems are in their published forms, and are minimised. The docs say which were held out.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.experiments import EXPERIMENTS
from benchmarks.optimizer import optuna_runs, over_seeds, with_error
from gp_bandit_agents import Optimizer
from gp_bandit_envs.arrays import Floats

RUNS = 40
METHODS = ("Optimizer", "GPSampler", "TPESampler")


class Problem(NamedTuple):
    """On the unit cube. Results beyond those of the `reference` point must be at most 0."""

    dim: int
    results: Callable[[Floats], list[float]]
    reference: tuple[float, ...]
    noise_sd: float = 0.0


def _branin(x: Floats) -> float:
    return EXPERIMENTS["Branin"].loss(x0=15 * x[0] - 5, x1=15 * x[1])


def _branin_currin(x: Floats) -> list[float]:
    ratio = np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])
    return [_branin(x), float((1 - math.exp(-0.5 / max(x[1], 1e-9))) * ratio)]


def _zdt1(x: Floats) -> list[float]:
    g = 1 + 9 * x[1:].mean()
    return [x[0], g - math.sqrt(x[0] * g)]


def _dtlz2(objectives: int, x: Floats) -> list[float]:
    angles, radius = math.pi / 2 * x[: objectives - 1], 1 + ((x[objectives - 1 :] - 0.5) ** 2).sum()
    return [*radius * np.cumprod([1, *np.cos(angles)]) * [*np.sin(angles), 1]]


def _gramacy(x: Floats) -> list[float]:
    wave = 0.5 * math.sin(2 * math.pi * (x[0] ** 2 - 2 * x[1]))
    return [x.sum(), 1.5 - x[0] - 2 * x[1] - wave, float(x @ x) - 1.5]


def _gomez_levy(point: Floats) -> list[float]:
    x, y = 1.75 * point[0] - 1, 2 * point[1] - 1
    camel = 4 * x**2 - 2.1 * x**4 + x**6 / 3 + x * y - 4 * y**2 + 4 * y**4
    return [camel, 2 * math.sin(2 * math.pi * y) ** 2 - math.sin(4 * math.pi * x) - 1.5]


def _hartmann_in_a_ball(x: Floats) -> list[float]:
    loss = EXPERIMENTS["Hartmann 6"].loss(**{f"x{i}": v for i, v in enumerate(x)})
    return [loss, math.sqrt(x @ x) - 1]


def _branin_in_a_disk(x: Floats) -> list[float]:
    return [_branin(x), 225 * ((x - 0.5) ** 2).sum() - 50]


FRONTS = {
    "Branin–Currin": Problem(2, _branin_currin, (18, 6)),
    "ZDT1, 4 settings": Problem(4, _zdt1, (1.1, 1.1)),
    "DTLZ2, 4 settings": Problem(4, partial(_dtlz2, 2), (1.1, 1.1)),
    "DTLZ2, 3 objectives": Problem(4, partial(_dtlz2, 3), (1.1, 1.1, 1.1)),
}
REQUIRED = {
    "Gramacy's toy": Problem(2, _gramacy, (2,)),
    "Gómez–Levy": Problem(2, _gomez_levy, (0,)),
    "Hartmann 6 in a ball": Problem(6, _hartmann_in_a_ball, (0,)),
    "The same, with noise": Problem(6, _hartmann_in_a_ball, (0,), 0.03),
    "Branin–Currin in a disk": Problem(
        2, lambda x: [*_branin_currin(x), _branin_in_a_disk(x)[1]], (80, 12)
    ),
}


def hypervolume(losses: Floats, reference: tuple[float, ...]) -> float:
    """What the rows dominate below the reference, slice by slice."""
    losses = losses[(losses < reference).all(axis=1)]
    if len(reference) == 1:
        return float(reference[0] - losses.min(initial=reference[0]))
    losses = losses[losses[:, 0].argsort()]
    widths = np.diff(losses[:, 0], append=reference[0])
    return float(
        sum(w * hypervolume(losses[: i + 1, 1:], reference[1:]) for i, w in enumerate(widths))
    )


def search(method: str, problem: Problem, seed: int) -> tuple[float, float, float]:
    """The true hypervolume, the share of later runs that pass as measured, and the CPU time."""
    noise, count = np.random.default_rng([seed, 1]), len(problem.reference)
    settings, true, measured = {f"x{axis}": (0, 1) for axis in range(problem.dim)}, [], []

    def measure(run: dict[str, float], trial: Any = None) -> list[float]:
        true.append(problem.results(np.array([*run.values()])))
        measured.append(noise.normal(true[-1], problem.noise_sd).tolist())
        for i, excess in enumerate(measured[-1][count:] if trial else []):
            trial.set_constraint(str(i), excess)
        return [*measured[-1][:count]]

    started = time.process_time()
    if method == "Optimizer":
        names = [f"y{i}" for i in range(len(problem.results(np.zeros(problem.dim))))]
        optimizer = Optimizer(
            settings, objective=dict.fromkeys(names[:count], "min"), budget=RUNS, seed=seed,
            require=[f"{name} <= 0" for name in names[count:]],
        )  # fmt: skip
        while asked := optimizer.ask():
            measure(asked[0])
            optimizer.tell(asked[0], dict(zip(names, measured[-1], strict=True)))
    else:
        optuna_runs(method, settings, measure, seed, RUNS, count)
    seconds, results = time.process_time() - started, np.array(true)
    volume = hypervolume(results[(results[:, count:] <= 0).all(axis=1), :count], problem.reference)
    return volume, (np.array(measured)[RUNS // 2 :, count:] <= 0).all(axis=1).mean(), seconds


def main(seeds: int = 20) -> None:
    print(f"| Hypervolume, and passes | {' | '.join(METHODS)} | Share of GPSampler's time |")
    for name, problem in (FRONTS | REQUIRED).items():
        found = [over_seeds(partial(search, x, problem), range(seeds)) for x in METHODS]
        cells = [
            with_error(x[:, 0]) + f", {x[:, 1].mean():.0%}" * (name in REQUIRED) for x in found
        ]
        share = found[0][:, 2].mean() / found[1][:, 2].mean()
        print(f"| {name} | {' | '.join(cells)} | {share:.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
