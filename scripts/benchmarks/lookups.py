"""Experiments that look their results up: in a public table, or in a learner's grid of errors."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.experiments import Experiment

CONDITIONS = ["Base_SMILES", "Ligand_SMILES", "Solvent_SMILES", "Concentration", "Temp_C"]
PUBLIC = {
    "arylation": (CONDITIONS, "yield"),
    "ligands": (["ligand_name", "electrophile_id", "nucleophile_id"], "yield"),
    "barrels": (["n", "theta", "r", "t"], "toughness"),
}


def looked_up(losses: pd.Series) -> Experiment:
    """The index has the settings. A peer that asks for no row of it gets the nearest one."""
    designs = losses.index.to_frame(index=False)
    settings = {str(name): sorted(designs[name].unique().tolist()) for name in designs}
    ranks = np.transpose([designs[name].map(x.index) for name, x in settings.items()])
    sizes, values = np.array([*map(len, settings.values())]), losses.to_numpy()

    def loss(**run: Any) -> float:
        asked = [x.index(run[name]) for name, x in settings.items()]
        return float(values[np.square((ranks - asked) / sizes).sum(axis=1).argmin()])

    return Experiment(settings, loss, values.min(), values.max(), candidates=designs)


def public(name: str, path: Path) -> Experiment:
    inputs, value = PUBLIC[name]
    return looked_up(-pd.read_csv(path).groupby(inputs)[value].mean())


def _errors(learner: Callable[..., Any], data: Any, rows: int, **grid: list[Any]) -> Experiment:
    """Each learner is trained on so many rows, and scored on the rest."""
    from sklearn.model_selection import train_test_split

    x, later_x, y, later_y = train_test_split(*data, train_size=rows, random_state=0)
    runs = [*itertools.product(*grid.values())]
    with warnings.catch_warnings(action="ignore"):
        errors = [1 - learner(*run).fit(x, y).score(later_x, later_y) for run in runs]
    return looked_up(pd.Series(errors, pd.MultiIndex.from_tuples(runs, names=[*grid])))


def learners() -> Iterator[tuple[str, Experiment]]:
    """Real errors on data that comes with scikit-learn. No constant was chosen on them."""
    from sklearn import datasets, ensemble, linear_model, svm

    def powers(base: float, low: int, high: int) -> list[float]:
        return [base**power for power in range(low, high + 1)]

    yield "SVM on tumours", _errors(
        lambda c, gamma: svm.SVC(C=c, gamma=gamma), datasets.load_breast_cancer(return_X_y=True),
        200, c=powers(2.0, -5, 20), gamma=powers(2.0, -30, 3),
    )  # fmt: skip
    yield "SGD on digits", _errors(
        lambda loss, rate, alpha, epochs: linear_model.SGDClassifier(
            loss, learning_rate="constant", eta0=rate, alpha=alpha, max_iter=epochs, random_state=0
        ),
        datasets.load_digits(return_X_y=True), 400, loss=["hinge", "log_loss", "modified_huber"],
        rate=powers(4.0, -12, 0), alpha=powers(10.0, -6, 2), epochs=[1, 3, 9, 27],
    )  # fmt: skip
    yield "Boosting on diabetes", _errors(
        lambda rate, trees, depth, share: ensemble.GradientBoostingRegressor(
            learning_rate=rate, n_estimators=trees, max_depth=depth, subsample=share, random_state=0
        ),
        datasets.load_diabetes(return_X_y=True), 200, rate=powers(2.0, -10, 0),
        trees=[5, 10, 20, 40, 80, 160], depth=[1, 2, 3, 4, 6], share=[0.25, 0.5, 0.75, 1.0],
    )  # fmt: skip
