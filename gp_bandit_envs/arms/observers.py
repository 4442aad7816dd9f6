"""The observations that show a belief about arms."""

from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.observers import Observer, Relative, write_posterior
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.lanes import gaps_to_best_other


class Posterior(Observer):
    """[means, sds, time left]"""

    belief: Belief
    _by_row = (*Observer._by_row, "_real")

    def __init__(self, problem: Any, count: int) -> None:
        super().__init__(problem, count)
        self.belief, self._shape = problem.belief(count), (problem.n_arms, count)
        self.belief._require_shape(self._shape)
        self._real, self._width = np.full(count, problem._of("n_arms")), problem._frame.n_arms
        write_posterior(self.belief, self._rows, self._real, self._width)

    @staticmethod
    def size(problem: Problem) -> int:
        return 2 * (problem.n_actions or 0) + 1

    def _record(self, actions: Actions, values: Floats) -> None:
        self.belief.update(actions, values)
        self.belief._require_shape(self._shape)
        changed = actions if self.belief.is_independent else None
        write_posterior(self.belief, self._rows, self._real, self._width, changed)


def relative_unit(problem: Any, prior: Belief) -> Floats:
    """The noise's sd, or where there is none the prior's."""
    noise, sd = problem._noise_units().T, prior.sd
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
    _by_column = ("_unit",)

    def __init__(self, problem: Any, count: int) -> None:
        super().__init__(problem, count)
        self._unit = relative_unit(problem, self.belief)

    @staticmethod
    def size(problem: Problem) -> int:
        return RelativeArms.WIDTH * (problem.n_actions or 0)

    def _columns(self) -> list[Any]:
        sd, episodes, real = self.belief.sd, np.arange(len(self._rows)), self._problem._of("n_arms")
        places = np.arange(self._frame.n_actions or 0)[:, None]
        mean = np.where(places[: len(sd)] >= real, -np.inf, self.belief.mean)
        columns = relative_columns(mean, sd, self._unit)
        if "n_arms" in self._problem._varies:
            columns = [column[places % real, episodes] for column in columns]
        return [*columns, places < real]
