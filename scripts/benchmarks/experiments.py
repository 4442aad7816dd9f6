"""Experiments to tune, each in its own units. All are minimised."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gp_bandit_envs.gp.objectives import OBJECTIVES


class Experiment(NamedTuple):
    settings: dict[str, Any]
    loss: Callable[..., float]
    lowest: float
    highest: float
    noise_sd: float = 0.0


def _classic(name: str, ranges: list[tuple[float, float]], highest: float) -> Experiment:
    objective, (low, high) = OBJECTIVES[name], np.transpose(ranges)

    def loss(**x: float) -> float:
        point = np.array([x[f"x{axis}"] for axis in range(len(ranges))])
        return float(objective.loss(((point - low) / (high - low))[None])[0])

    lowest = float(objective.loss(objective.peak()[0])[0])
    return Experiment({f"x{i}": span for i, span in enumerate(ranges)}, loss, lowest, highest)


def _reactor(temp: float, conc: float, stages: int, solvent: str) -> float:
    """The percentage that is wasted. Each solvent has its own ceiling and best temperature."""
    ceiling, best_temp = {"water": (70, 90), "ethanol": (92, 120), "toluene": (80, 150)}[solvent]
    heat = math.exp(-(((temp - best_temp) / 55) ** 2))
    dose = 1 / (1 + (math.log10(conc / 0.006) / 1.1) ** 2)
    return 100 - ceiling * heat * dose * (1 - ((stages - 5) / 6) ** 2)


def _training(rate: float, decay: float, layers: int, dropout: float, method: str) -> float:
    """A validation loss that climbs steeply once the rate is too high for the method and depth."""
    floor, best_rate = {"sgd": (0.36, 3e-2), "adam": (0.3, 1e-3), "rmsprop": (0.33, 5e-4)}[method]
    excess = math.log10(rate / best_rate) + 0.1 * (layers - 4)
    pace = 0.9 * math.tanh((0.6 if excess > 0 else 0.15) * excess**2)
    shape = 0.012 * (layers - 4) ** 2 + 0.8 * (dropout - 0.2) ** 2
    return floor + pace + shape + 0.015 * math.log10(decay / 1e-4) ** 2


_REACTOR = {
    "temp": (20, 200), "conc": (1e-4, 1e-1, "log"), "stages": (1, 8, "int"),
    "solvent": ["water", "ethanol", "toluene"],
}  # fmt: skip
_TRAINING = {
    "rate": (1e-5, 1.0, "log"), "decay": (1e-7, 1e-2, "log"), "layers": (1, 8, "int"),
    "dropout": (0, 0.7), "method": ["sgd", "adam", "rmsprop"],
}  # fmt: skip
EXPERIMENTS = {
    "Branin": _classic("branin", [(-5, 10), (0, 15)], 308.13),
    "Hartmann 3": _classic("hartmann3", [(0, 1)] * 3, 0.0),
    "Hartmann 6": _classic("hartmann6", [(0, 1)] * 6, 0.0),
    "reactor": Experiment(_REACTOR, _reactor, 8.0, 100.0, noise_sd=2.0),
    "training": Experiment(_TRAINING, _training, 0.3, 1.79, noise_sd=0.02),
}
