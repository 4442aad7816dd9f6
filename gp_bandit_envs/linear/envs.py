"""The linear and the contextual environment: their arguments and what they mean."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arms.envs import MAX_CORRELATED_ARMS, ArmsEnv
from gp_bandit_envs.arms.truth import checked_horizon
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.distributions import Check, Distribution
from gp_bandit_envs.core.problem import SIZES
from gp_bandit_envs.core.tasks import Tasks, distributions, entries
from gp_bandit_envs.linear.problem import SDS, ContextualProblem, LinearProblem
from gp_bandit_envs.linear.truth import LabelledRows, LinearTruth, Wheel

if TYPE_CHECKING:
    import pandas as pd

MAX_DIM, MAX_COVARIANCES = 200, 2_000_000
_RULES: dict[str, Check] = {
    "horizon": checked_horizon,
    "n_arms": lambda value: checks.integer("n_arms", value, 2, MAX_CORRELATED_ARMS),
    **{name: functools.partial(checks.number, name, low=0) for name in SDS},
    "features": functools.partial(checks.number, "features"),
}
_USUAL_ARMS, _USUAL_DIM, _USUAL_RADIUS = 10, 5, 0.95


def _stated(
    kind: type[LinearProblem], given: Record, dim: int, vary: object, truth: object, is_fixed: bool
) -> tuple[LinearProblem, Tasks, Distribution | None]:
    """The largest game, what is drawn, and any law of the features."""
    told = entries("vary", vary, ["horizon", *["n_arms"] * (not is_fixed), *SDS])
    hidden = entries("truth", truth, [*SDS, *["features"] * (not is_fixed)])
    drawn = distributions("truth", hidden, _RULES)
    law = drawn.pop("features", None)
    tasks = Tasks(distributions("vary", told, _RULES), drawn)
    sizes: Record = {name: _RULES[name](value) for name, value in given.items()}
    sizes |= {name: tasks.largest(name, sizes[name]) for name in SIZES}
    problem = kind(**sizes, dim=checks.integer("dim", dim, 1, MAX_DIM), vary=told)
    return replace(problem, context_size=problem.context_rows * dim), tasks, law


class LinearBanditEnv(ArmsEnv):
    """`LinearBandit-v0`: an arm pays its features · θ plus noise, with θ ~ N(0, prior_sd² I).

    Every observation begins with this round's features, arm by arm. Actions, reward and end are
    those of `GaussianBandit-v0`, and regret is against the best arm of each round.

    Args:
        features: They are N(0, I/dim), drawn once for each `"episode"` or anew each `"round"`. An
            (n_arms, dim) array fixes them, and sets both sizes.
        goal: `"choice"` needs features that stay.
        vary: Arguments to draw and tell the player: `horizon`, `n_arms`, `noise_sd`, `prior_sd`.
        truth: What really generates an episode: those sds, or the distribution of each of the
            `features`.
    """

    def __init__(
        self,
        n_arms: int = _USUAL_ARMS,
        dim: int = _USUAL_DIM,
        horizon: int = 200,
        noise_sd: float = 1.0,
        prior_sd: float = 1.0,
        features: str | ArrayLike = "episode",
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        goal: str = "total",
        vary: Mapping[str, object] | None = None,
        truth: Mapping[str, object] | None = None,
        **unknown: object,
    ) -> None:
        self.refuse_unknown(unknown)
        fixed, stay = None, True
        if isinstance(features, str):
            stay = checks.one_of("features", features, ("episode", "round")) == "episode"
        else:
            rows = checks.floats("features", features)
            if (
                rows.ndim != 2
                or n_arms not in (_USUAL_ARMS, len(rows))
                or dim not in (_USUAL_DIM, rows.shape[1])
            ):
                raise ValueError(
                    f"features of the shape {rows.shape} are not allowed: they must have a row for "
                    "each arm, and they set n_arms and dim, so leave those out."
                )
            (n_arms, dim), fixed = rows.shape, rows.astype(np.float32).ravel()
        if goal == "choice" and not stay:
            raise ValueError("goal='choice' needs arms that stay, and so not features='round'.")
        given = {"n_arms": n_arms, "horizon": horizon, "noise_sd": noise_sd, "prior_sd": prior_sd}
        problem, tasks, law = _stated(LinearProblem, given, dim, vary, truth, fixed is not None)
        made = LinearTruth(
            replace(problem, goal=goal, features_stay=stay, fixed_context=fixed), entries=law
        )
        made.tasks = tasks
        super().__init__(made, observation, render_mode)


class ContextualBanditEnv(ArmsEnv):
    """`ContextualBandit-v0`: each round has a context x, and an arm pays x · its own θ plus noise.

    Contexts are N(0, I/dim), and each θ is N(0, prior_sd² I). Every observation begins with this
    round's context. The rest, with `vary` and `truth`, is as in `LinearBandit-v0`.

    Args:
        function: `"wheel"` makes the truth Riquelme's wheel, with this `wheel_radius`.
        table, label: A DataFrame or a CSV, TSV or xlsx file, and its column of labels. Each round
            is a random row, and the arm that names its label pays 1. `labels` lists the arms.
        inputs: The table's columns that make the context, if not all the others.
        decimal, encoding, case_sensitive: How the file is written, as in `advise`.
    """

    def __init__(
        self,
        n_arms: int = 5,
        dim: int = _USUAL_DIM,
        horizon: int = 200,
        noise_sd: float = 1.0,
        prior_sd: float = 1.0,
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        function: str | None = None,
        wheel_radius: float = _USUAL_RADIUS,
        table: str | os.PathLike[str] | pd.DataFrame | None = None,
        label: str | None = None,
        inputs: str | Sequence[str] | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        case_sensitive: bool = False,
        vary: Mapping[str, object] | None = None,
        truth: Mapping[str, object] | None = None,
        **unknown: object,
    ) -> None:
        self.refuse_unknown(unknown)
        kind: Callable[..., LinearTruth] = LinearTruth
        sizes, source = (n_arms, dim), ""
        own: Record = {}
        self.labels: list[str] | None = None
        self._hashes = {}
        if function is not None:
            source, sizes = f"function={checks.one_of('function', function, ['wheel'])!r}", (5, 3)
            kind, own = Wheel, {"radius": checks.number("wheel_radius", wheel_radius, 0, 1)}
        elif wheel_radius != _USUAL_RADIUS:
            raise ValueError("wheel_radius needs function='wheel'.")
        if any(x is not None for x in (table, label, inputs)):
            if table is None or label is None or source:
                raise ValueError(
                    "A table needs table= and label=, as in table='irises.csv', label='species', "
                    "and takes the place of function=."
                )
            from gp_bandit_envs.sheets.cells import ReadOptions
            from gp_bandit_envs.tables.labelled import read_labelled

            options = ReadOptions.stated(decimal, encoding, case_sensitive)
            rows = read_labelled(table, str(label), inputs, options, MAX_DIM)
            self.labels, self._hashes = rows.names, {"table": rows.content_hash()}
            source, sizes = "a table", (len(rows.names), rows.contexts.shape[1])
            kind, own = LabelledRows, {"contexts": rows.contexts, "labels": rows.labels}
        if source and (truth or n_arms not in (5, sizes[0]) or dim not in (_USUAL_DIM, sizes[1])):
            raise ValueError(
                f"n_arms, dim and truth are not allowed with {source}, which sets them."
            )
        given = {"n_arms": sizes[0], "horizon": horizon, "noise_sd": noise_sd, "prior_sd": prior_sd}
        problem, tasks, law = _stated(ContextualProblem, given, sizes[1], vary, truth, bool(source))
        checks.integer("n_arms × dim²", problem.n_arms * problem.dim**2, 1, MAX_COVARIANCES)
        made = kind(problem, entries=law, **own)
        made.tasks = tasks
        super().__init__(made, observation, render_mode)

    def content_hashes(self) -> dict[str, str]:
        return self._hashes
