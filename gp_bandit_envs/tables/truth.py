"""A table as the truth behind arms, or behind a GP's candidates."""

import numpy as np

from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arms.truth import ArmsTruth
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.core.tasks import Drawn, Tasks
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.truth import GPTruth, Peaks
from gp_bandit_envs.numerics.streams import Draws, uniforms_at
from gp_bandit_envs.tables.table import Measured


class TableArms(ArmsTruth):
    def __init__(self, problem: GaussianProblem, table: Measured) -> None:
        super().__init__(problem, table.means, shuffle=False)
        self._table, self.is_noiseless = table, not table.noise_sd

    def draw_means(self, draws: Draws) -> Floats:
        return np.tile(self._table.means, (len(draws.keys()), 1))

    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        return self._table.repeat(arms, draws.uniform(1)[:, 0])


class TablePoints(GPTruth):
    def __init__(self, problem: Process, table: Measured) -> None:
        super().__init__(problem, Tasks(), track_regret=True)
        self.table = table
        self.floats_per_episode += len(table.means)
        self._actions = {point.tobytes(): action for action, point in enumerate(table.points)}

    def departure_from_prior(self) -> str:
        return "a table"

    def draw(self, drawn: Drawn) -> None:
        return None

    def evaluate(self, draws: None, rows: Ints, points: Floats) -> Floats:
        return self.table.means[[self._actions[point.tobytes()] for point in points]]

    def play(self, draws: None, rows: Ints, actions: Actions) -> Floats:
        return np.asarray(self.table.means[actions])

    def with_noise(
        self, actions: Actions, true_values: Floats, noise_sd: Floats, keys: Keys, rounds: Ints
    ) -> Floats:
        return self.table.repeat(actions, uniforms_at(keys, rounds))

    def peaks(self, draws: None, drawn: Drawn) -> Peaks:
        best = np.full(len(drawn.numbers), self.table.means.argmax())
        return best, self.table.means[best]
