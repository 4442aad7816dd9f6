"""The observations that show a belief about arms."""

from typing import Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.arrays import Actions, Floats, Ints, Observations
from gp_bandit_envs.core.actions import Numbered
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.observers import BeliefObserver, Relative, write_posterior
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.lanes import gaps_to_best_other


class _Arms(Protocol):
    def noise_units(self) -> Floats: ...


def _real(problem: Problem) -> int | Ints:
    return cast(Numbered, problem.actions).real


class Posterior(BeliefObserver):
    """[means, sds, time left]"""

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self._real, self._width = np.full(count, _real(problem)), self.largest.n_actions or 0
        self._write(None)

    @staticmethod
    def size(problem: Problem) -> int:
        return 2 * (problem.n_actions or 0) + 1

    def _write(self, changed: Ints | None) -> None:
        self.belief.require_shape(self.problem.n_actions or 0, len(self.rows))
        write_posterior(self.belief, self.rows, self._real, self._width, changed)

    def record(self, actions: Actions, values: Floats, *, uses_round: bool) -> None:
        super().record(actions, values, uses_round=uses_round)
        self._write(actions if self.belief.is_independent else None)

    def see_context(self, context: Observations) -> None:
        super().see_context(context)
        self._write(None)


def relative_unit(noise_units: Floats, prior: Belief) -> Floats:
    """The noise's sd, or where there is none the prior's."""
    noise, sd = noise_units.T, prior.sd
    return np.where(noise > 0, noise, np.where((sd > 0) & (sd < np.inf), sd, 1.0))


def relative_columns(mean: Floats, sd: Floats, unit: Floats) -> list[Floats]:
    """Two measures of each arm's lead and two of its sd. A spare arm has the mean −∞."""
    is_unknown = np.isinf(sd)
    mean = np.where(is_unknown, -np.inf, mean)
    behind = np.where(is_unknown, 0.0, mean - mean.max(axis=0))
    lead = np.where(behind < 0, behind, gaps_to_best_other(mean))
    # Of arms that tie for the lead, the best known counts, so that their order does not.
    leader_sd = np.where(behind == 0, sd, np.inf).min(axis=0)
    return [
        np.arcsinh(lead / sd),
        np.arcsinh(3 * behind / unit),
        np.log(sd / unit),
        np.log(sd / leader_sd),
    ]


class RelativeArms(Relative):
    """Per arm: two measures of its lead, two of its sd, and 1 unless it is a spare."""

    WIDTH = 7

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self._unit = relative_unit(cast(_Arms, problem).noise_units(), self.belief)

    @staticmethod
    def size(problem: Problem) -> int:
        return RelativeArms.WIDTH * (problem.n_actions or 0)

    def columns(self) -> list[ArrayLike]:
        sd, episodes, real = self.belief.sd, np.arange(len(self.rows)), _real(self.problem)
        places = np.arange(self.largest.n_actions or 0)[:, None]
        mean = np.where(places[: len(sd)] >= real, -np.inf, self.belief.mean)
        columns = relative_columns(mean, sd, self._unit)
        if "n_arms" in self.problem.vary:
            columns = [column[places % real, episodes] for column in columns]
        return [*columns, places < real]
