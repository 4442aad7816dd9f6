"""What is hidden in the linear and the contextual game."""

import math
from dataclasses import dataclass, field

import numpy as np

from gp_bandit_envs.arms.changing import ChangingTruth
from gp_bandit_envs.arrays import Floats, Ints, Observations
from gp_bandit_envs.core.distributions import Distribution
from gp_bandit_envs.linear.problem import LinearProblem
from gp_bandit_envs.numerics.streams import Draws


@dataclass(eq=False)
class LinearTruth(ChangingTruth):
    """The state has each θ in a row, and below them any features that stay.

    `entries` is the distribution of each number of a context, in place of N(0, 1/dim).
    """

    problem: LinearProblem
    entries: Distribution | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        belief = self.problem.belief(1)
        self.floats_per_episode += belief.floats_per_episode() + 4 * self.problem.context_size
        self.batch_size = min(self.batch_size, 1000)

    @property
    def changes(self) -> bool:
        return not self.problem.features_stay

    def departure_from_prior(self) -> str:
        return "features or contexts"

    def _contexts(self, draws: Draws) -> Floats:
        """As (episodes, rows, dim). A spare arm shows the features of the arm that it plays."""
        problem, size = self.problem, self.problem.context_size
        if problem.fixed_context is not None:
            drawn = np.tile(problem.fixed_context.astype(np.float64), (len(draws.keys()), 1))
        elif self.entries is None:
            drawn = draws.normal(size) / math.sqrt(problem.dim)
        else:
            drawn = self.entries.draw(draws.uniform(size))
        rows = drawn.reshape(len(drawn), -1, problem.dim)
        if "n_arms" not in problem.vary:
            return rows
        played = np.arange(rows.shape[1]) % np.reshape(problem.actions.real, (-1, 1))
        return np.asarray(rows[np.arange(len(rows))[:, None], played])

    def draw_state(self, draws: Draws) -> Floats:
        problem = self.problem
        z = draws.normal(
            problem.dim * (1 if problem.context_size > problem.dim else problem.n_arms)
        )
        theta = (np.reshape(problem.prior_sd, (-1, 1)) * z).reshape(len(z), -1, problem.dim)
        return np.hstack([theta, self._contexts(draws)]) if problem.features_stay else theta

    def draw_context(self, state: Floats, draws: Draws) -> Floats:
        rows = state[:, 1:] if self.problem.features_stay else self._contexts(draws)
        return rows.reshape(len(state), -1)

    def means_of(self, state: Floats, context: Observations) -> Floats:
        rows = context.reshape(len(state), -1, self.problem.dim)[:, : self.problem.n_arms]
        return np.asarray((rows * (state[:, :1] if self.problem.features_stay else state)).sum(2))

    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        return np.asarray(means + self.problem.noise_sd * draws.normal(1)[:, 0])


@dataclass(eq=False)
class Wheel(LinearTruth):
    """Riquelme, Tucker and Snoek's (2018) wheel. A context is a point of the unit disc, and 1.

    Arm 0 pays 1.2 and the others 1, but beyond `radius` the arm of the point's quadrant pays 50.
    """

    radius: float = 0.95

    def draw_state(self, draws: Draws) -> Floats:
        return draws.uniform(0)

    def draw_context(self, state: Floats, draws: Draws) -> Floats:
        area, turn = draws.uniform(2).T
        point = np.sqrt(area) * np.exp(1j * math.tau * turn)
        return np.column_stack([point.real, point.imag, np.ones(len(state))])

    def means_of(self, state: Floats, context: Observations) -> Floats:
        x, y = context[:, :2].T.astype(np.float64)
        lucky = np.where(x * x + y * y > self.radius**2, 1 + 2 * (x < 0) + (y < 0), -1)
        return np.where(np.arange(5) == lucky[:, None], 50.0, [1.2, 1, 1, 1, 1])

    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        return means + np.where(means == 50, 0.01, 0.05) * draws.normal(1)[:, 0]


@dataclass(eq=False)
class LabelledRows(LinearTruth):
    """The state is this round's row, drawn with replacement. The arm of its label pays 1."""

    contexts: Floats = field(kw_only=True)
    labels: Ints = field(kw_only=True)

    def draw_state(self, draws: Draws) -> Floats:
        return np.floor(draws.uniform(1)[:, 0] * len(self.labels))

    def next_state(self, state: Floats, t: Ints, draws: Draws) -> Floats:
        return self.draw_state(draws)

    def draw_context(self, state: Floats, draws: Draws) -> Floats:
        return self.contexts[state.astype(np.int64)]

    def means_of(self, state: Floats, context: Observations) -> Floats:
        labels = self.labels[state.astype(np.int64), None]
        return np.asarray(labels == np.arange(self.problem.n_arms), np.float64)

    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        return means
