"""An ask-and-tell optimiser as an agent."""

import secrets
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import CannotPlay, Problem, checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.actions import Cube


class _Study:
    """An Optuna study, which asks with trials and not with points."""

    def __init__(self, study: Any, dim: int) -> None:
        optuna = self._optuna = sys.modules["optuna"]
        self._study, self._trial = study, None
        self._space = {f"x{i}": optuna.distributions.FloatDistribution(0, 1) for i in range(dim)}
        self._sign = 1 if study.direction.name == "MAXIMIZE" else -1

    def ask(self) -> list[float]:
        self._trial = trial = self._study.ask(self._space)
        return [trial.params[name] for name in self._space]

    def tell(self, point: Floats, value: float) -> None:
        trial, self._trial, value = self._trial, None, self._sign * value
        if trial is not None:
            self._study.tell(trial, value)
            return
        params = dict(zip(self._space, point.tolist(), strict=True))
        made = self._optuna.create_trial(params=params, distributions=self._space, value=value)
        self._study.add_trial(made)


class SamplerAgent:
    """Plays an optimiser on the cube, or on the candidates that are nearest to its points.

    Args:
        make: A function `(problem, seed)` that returns a new optimiser for each episode. That is
            an Optuna study, or has `ask()`, which returns a point of [0, 1]^`problem.dim`, and
            `tell(point, value)`, where higher is better. It is told any initial rounds unasked.
    """

    def __init__(self, make: Callable[[Any, int], object]) -> None:
        self.make = checks.function("make", make)

    def require_playable(self, problem: Problem) -> None:
        if not hasattr(problem, "candidates"):
            raise CannotPlay(f"An optimiser needs points, which {problem.title} do not have.")

    def reset(self, problem: Any, seed: int | None = None) -> None:
        self.require_playable(problem)
        made: Any = self.make(problem, secrets.randbits(32) if seed is None else seed)
        if isinstance(made, getattr(sys.modules.get("optuna"), "Study", ())):
            made = _Study(made, problem.dim)
        if not (hasattr(made, "ask") and hasattr(made, "tell")):
            raise TypeError(f"make returned {checks.brief(made)}, which lacks ask or tell.")
        self._problem, self._optimiser = problem, made
        self._asked: Floats | None = None

    def act(self, observation: object = None) -> Any:
        self._asked = point = Cube((self._problem.dim,)).checked(self._optimiser.ask())[0]
        return self._problem.action_nearest(point)

    def update(self, action: ArrayLike, value: float) -> None:
        asked, self._asked = self._asked, None
        played = self._problem.coordinates(self._problem.actions.checked(action))[0]
        self._optimiser.tell(np.array(played) if asked is None else asked, value)
