"""The table environment: its arguments and what they mean."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arrays import Floats, Record
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import GOALS
from gp_bandit_envs.core.truth import Truth
from gp_bandit_envs.gp.categories import kernel_for
from gp_bandit_envs.gp.fit import unfitted
from gp_bandit_envs.gp.points import MAX_CANDIDATES
from gp_bandit_envs.gp.problem import GPProblem
from gp_bandit_envs.gp.tasks import checked_horizon
from gp_bandit_envs.tables.table import Measured
from gp_bandit_envs.tables.truth import TableArms, TablePoints

if TYPE_CHECKING:
    import pandas as pd

MAX_INPUTS = 20


class TableBanditEnv(BanditEnv):
    """`TableBandit-v0`: a table of real measurements, played as if they were still to be made.

    Each distinct row of inputs is an action, in order of first appearance. A play returns one of
    its repeats at random, and its truth is their mean. Regret is in the table's units. One text
    column makes independent Gaussian arms, and any other inputs make the candidates of a GP game.
    The stated prior has the mean and the spread of the actions' means.

    Args:
        table: A DataFrame, or a CSV, TSV or xlsx file.
        value: The column of results.
        inputs: The columns that an experimenter sets, as a list or separated by commas.
        goal: `"best"` counts the best true value played, `"total"` every value, and `"choice"` the
            true value of what looks best at the end.
        minimize: Lower is better. Players then see each value with its sign changed.
        n_initial: Rounds that `reset` plays at random actions, and lists in `info["initial"]`.
        observation: `"posterior"`, `"relative"`, `"history"` or `"last"`.
        decimal, encoding, case_sensitive: How the file is written, as in `advise`.
    """

    def __init__(
        self,
        table: str | os.PathLike[str] | pd.DataFrame | None = None,
        value: str | None = None,
        inputs: str | Sequence[str] | None = None,
        horizon: int = 50,
        goal: str = "best",
        minimize: bool = False,
        n_initial: int = 0,
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        decimal: str | None = None,
        encoding: str | None = None,
        case_sensitive: bool = False,
        **unknown: object,
    ) -> None:
        from gp_bandit_envs.sheets.cells import ReadOptions
        from gp_bandit_envs.tables.reading import input_names, read_table

        self.refuse_unknown(unknown)
        if table is None or value is None or inputs is None:
            raise ValueError(
                "TableBandit-v0 needs table, value and inputs, as in table='yields.csv', "
                "value='yield', inputs=['solvent', 'temp']."
            )
        scoring = GOALS[checks.one_of("goal", goal, GOALS)]
        sign = -1.0 if checks.flag("minimize", minimize) else 1.0
        n_initial = checks.integer("n_initial", n_initial, 0)
        names = input_names(inputs)
        checks.integer("the number of inputs", len(names), 1, MAX_INPUTS)
        self._table = read_table(
            table, str(value), names, sign, ReadOptions.stated(decimal, encoding, case_sensitive)
        )
        self.value_name, self.sign = str(value), sign
        if not np.ptp(self._table.means):
            raise ValueError(
                f"Every action has the same mean {value}, so there is nothing to find."
            )
        has_arms = len(names) == len(self._table.categorical) == 1
        truth = (_arms if has_arms else _points)(self._table, horizon, goal, n_initial)
        truth.tasks.require_room(truth.problem)
        super().__init__(Game(truth.problem, truth, scoring), observation, render_mode)

    @property
    def inputs(self) -> list[Record]:
        """What each action sets."""
        return [dict(row) for row in self._table.inputs]

    @property
    def means(self) -> Floats:
        """The true value of each action. They are for plots and checks, not for players."""
        return self._table.means.copy()

    def content_hashes(self) -> dict[str, str]:
        return {"table": self._table.content_hash()}


def _arms(table: Measured, horizon: int, goal: str, n_initial: int) -> Truth:
    ones = np.ones(len(table.means))
    problem = GaussianProblem(
        n_arms=len(ones),
        horizon=horizon,
        noise_sd=ones * table.noise_sd,
        prior_mean=ones * table.means.mean(),
        prior_sd=ones * table.means.std(),
        goal=goal,
        n_initial=n_initial,
    )
    return TableArms(problem, table)


def _points(table: Measured, horizon: int, goal: str, n_initial: int) -> Truth:
    size, dim = table.points.shape
    checks.integer("the number of distinct rows of inputs", size, 1, MAX_CANDIDATES)
    spread = checks.number(
        "the spread of the table's values", float(table.means.std()), 1e-10, 1e10
    )
    levels = [len(np.unique(axis)) for axis in table.points.T]
    kernel = unfitted(kernel_for(levels, table.categorical), dim)
    problem = GPProblem(
        dim=dim,
        horizon=checked_horizon(horizon),
        kernel=kernel.changed(variance=spread**2),
        mean=float(table.means.mean()),
        candidates=table.points,
        noise_sd=table.noise_sd,
        n_initial=n_initial,
        goal=goal,
    )
    return TablePoints(problem, table)
