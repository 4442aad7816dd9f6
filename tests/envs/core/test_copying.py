from types import SimpleNamespace

import numpy as np

from gp_bandit_envs.core.copying import EpisodeCopy


def batch(count, seed):
    """Arrays of every layout, each with the axis of its episodes."""
    numbers = np.random.default_rng(seed).integers(100, size=(3, 2, count))
    return {
        "columns": (numbers.astype(float), 2),
        "rows": (numbers.T.astype(np.float32, order="C"), 0),
        "flags": (numbers[0] > 50, 1),
        "transposed": (numbers.copy().T, 0),
        "strided": (numbers.copy()[:, 0], 1),
        "objects": (numbers[0, 0].astype(object), 0),
    }


def test_episodes_are_copied_as_numpy_would_copy_them():
    before, others, slots, rows = batch(5, 0), batch(7, 1), np.array([4, 1]), np.array([6, 0])
    target, source = (
        SimpleNamespace(**{name: x for name, (x, _) in own.items()})
        for own in (batch(5, 0), others)
    )
    copy = EpisodeCopy(target, source, (5, 7))
    copy(slots[:1], rows[:1])
    target.columns = target.columns.copy()  # which moves it to another address
    copy(slots[1:], rows[1:])
    for name, (expected, axis) in before.items():
        np.moveaxis(expected, axis, 0)[slots] = np.moveaxis(others[name][0], axis, 0)[rows]
        np.testing.assert_array_equal(getattr(target, name), expected, name)
