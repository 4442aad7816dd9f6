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


class RelativeArms(Relative):
    """Per arm: two measures of its lead, two of its sd, and 1 unless it is a spare."""

    WIDTH = 7
    _by_column = ("_unit",)

    def __init__(self, problem: Any, count: int) -> None:
        super().__init__(problem, count)
        noise, prior = problem._noise_units().T, self.belief.sd
        prior = np.where((prior > 0) & (prior < np.inf), prior, 1.0)
        self._unit = np.where(noise > 0, noise, prior)

    @staticmethod
    def size(problem: Problem) -> int:
        return RelativeArms.WIDTH * (problem.n_actions or 0)

    def _columns(self) -> list[Any]:
        sd, episodes, real = self.belief.sd, np.arange(len(self._rows)), self._problem._of("n_arms")
        places, is_unknown = np.arange(self._frame.n_actions or 0)[:, None], np.isinf(sd)
        mean = np.where(is_unknown | (places[: len(sd)] >= real), -np.inf, self.belief.mean)
        behind = np.where(is_unknown, 0.0, mean - mean.max(axis=0))
        lead = np.where(behind < 0, behind, gaps_to_best_other(mean))
        # Of arms that tie for the lead, the best known counts, so that their order does not.
        leader_sd = np.where(behind == 0, sd, np.inf).min(axis=0)
        columns = [
            np.arcsinh(lead / sd),
            np.arcsinh(3 * behind / self._unit),
            np.log(sd / self._unit),
            np.log(sd / leader_sd),
        ]
        if "n_arms" in self._problem._varies:
            columns = [column[places % real, episodes] for column in columns]
        return [*columns, places < real]
