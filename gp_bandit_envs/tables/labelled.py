"""From a user's labelled table to contexts. Importing this loads pandas."""

from __future__ import annotations

import math
import os
from typing import NamedTuple

import numpy as np
import pandas as pd

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import ReadOptions, Source
from gp_bandit_envs.sheets.headers import key, tidy
from gp_bandit_envs.tables.reading import input_names, read_input, sheet_with
from gp_bandit_envs.tables.table import hash_of


class Labelled(NamedTuple):
    """Row i has `contexts[i]`, and the label `names[labels[i]]`."""

    contexts: Floats
    labels: Ints
    names: list[str]

    def content_hash(self) -> str:
        return hash_of(str(self.contexts.shape), np.append(self.contexts.round(9), self.labels))


def read_labelled(
    source: Source | os.PathLike[str], label: str, inputs: object, options: ReadOptions, most: int
) -> Labelled:
    """A number is standardised, and a category has a 1 in a place of its own. All are divided by
    the root of the number of inputs, and the last place holds 1.
    """
    names = [] if inputs is None else input_names(inputs)
    sheet = sheet_with(source, [*names, label], options)
    names = names or [x for x in map(tidy, sheet.header) if x and key(x) != key(label)]
    if not (names and len(sheet.cells)):
        raise ValueError(f"{sheet.name} needs rows, and columns besides {label}.")
    labels, classes = pd.factorize(read_input(sheet, label, options)[1], sort=True)
    if len(classes) < 2:
        raise ValueError(f"Every row has the same {label}, so there is nothing to learn.")
    if len(classes) > max(len(labels) / 2, 20):
        raise ValueError(
            f"{label} has {len(classes):,} different values in {len(labels):,} rows, and each "
            "would be an arm: name a column of categories as the label."
        )
    columns: list[Floats] = []
    for name in names:
        places, _, is_text = read_input(sheet, name, options)
        levels = np.unique(places) if is_text else places[:1]
        if len(columns) + len(levels) >= most:
            raise ValueError(
                f"With {name}, which takes {len(levels):,}, a context would have over {most} "
                "numbers: name fewer columns in inputs=."
            )
        standard = (places - places.mean()) / (places.std() or 1)
        columns += [1.0 * (places == x) for x in levels] if is_text else [standard]
    scaled = np.column_stack(columns) / math.sqrt(len(names))
    shown = [f"{x:.10g}" if isinstance(x, float) else str(x) for x in classes]
    return Labelled(np.column_stack([scaled, np.ones(len(labels))]), labels, shown)
