"""Experiments to tune, each in its own units. All are minimised."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.objectives import OBJECTIVES


class Experiment(NamedTuple):
    settings: dict[str, Any]
    loss: Callable[..., float]
    lowest: float
    highest: float
    noise_sd: float = 0.0
    candidates: Any = None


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


def _cliff(a: float, b: float, c: float) -> float:
    """An error rate that is a shallow bowl, between two plateaus at 0.9."""
    bowl = 0.02 + 0.09 * (a - 0.62) ** 2 + 0.06 * (b - 0.3) ** 2 + 0.03 * (c - 0.7) ** 2
    edges = expit(40 * (a + 0.3 * b - 0.8)) + expit(25 * (0.2 - 0.6 * a - 0.3 * c))
    return float(bowl + min(edges, 1) * (0.9 - bowl))


def _goldstein_price(x: float, y: float) -> float:
    first = 19 - 14 * x + 3 * x * x - 14 * y + 6 * x * y + 3 * y * y
    second = 18 - 32 * x + 12 * x * x + 48 * y - 36 * x * y + 27 * y * y
    return (1 + (x + y + 1) ** 2 * first) * (30 + (2 * x - 3 * y) ** 2 * second)


def _beale(x: float, y: float) -> float:
    return sum((c - x + x * y**n) ** 2 for n, c in [(1, 1.5), (2, 2.25), (3, 2.625)])


def _levy(**x: float) -> float:
    w = 1 + (np.array([*x.values()]) - 1) / 4
    middle = (w[:-1] - 1) ** 2 @ (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return float(np.sin(np.pi * w[0]) ** 2 + middle + last)


def _styblinski_tang(**x: float) -> float:
    return sum(v**4 - 16 * v**2 + 5 * v for v in x.values()) / 2


def _foot_of_the_cliff() -> float:
    def loss(x: Floats) -> float:
        return _cliff(*x)

    return float(minimize(loss, [0.5, 0.3, 0.7], tol=1e-12).fun)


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
    "cliff": Experiment(
        dict.fromkeys("abc", (0, 1)), _cliff, _foot_of_the_cliff(), 0.9, noise_sd=0.002
    ),
    "Goldstein–Price": Experiment(dict.fromkeys("xy", (-2, 2)), _goldstein_price, 3.0, 1.016e6),
}
# No constant of the optimizer was chosen on these.
HELD_OUT = {
    "Beale": Experiment(dict.fromkeys("xy", (-4.5, 4.5)), _beale, 0.0, 1.819e5),
    "Levy 4": Experiment(dict.fromkeys("abcd", (-10, 10)), _levy, 0.0, 254.9),
    "Styblinski–Tang 3": Experiment(
        dict.fromkeys("abc", (-5, 5)), _styblinski_tang, -117.4985, 375
    ),
}
