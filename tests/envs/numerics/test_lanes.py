"""The loops that fold several actions into one row, against plain numpy."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_envs.numerics.lanes import gaps_to_best_other
from gp_bandit_envs.numerics.streams import uniforms

# Few levels give many ties, and many give none.
TABLES = st.tuples(st.integers(2, 600), st.integers(1, 24), st.sampled_from([1, 3, 300, 10**9]))


def table(actions, count, levels):
    return np.random.default_rng(actions).integers(levels, size=(actions, count)).astype(float)


@given(TABLES)
@example((4999, 1, 10**9))
def test_gaps_to_the_best_other(shape):
    values = table(*shape)
    expected = [abs(row - np.delete(values, i, axis=0).max(axis=0)) for i, row in enumerate(values)]
    np.testing.assert_array_equal(gaps_to_best_other(values), expected)


@given(TABLES)
@example((4999, 1, 10**9))
def test_the_argmax_draws_among_the_leaders_in_their_order(shape):
    scores = table(*shape)
    keys = np.arange(scores.shape[1], dtype=np.uint64)
    leaders = [np.flatnonzero(column == column.max()) for column in scores.T]
    draws = uniforms(keys, 4)[:, 3]
    expected = [tied[int(u * len(tied))] for tied, u in zip(leaders, draws, strict=True)]
    assert random_argmax(scores, keys, 3).tolist() == expected


@pytest.mark.parametrize("action", [0, 37, 100])
def test_a_nan_in_any_lane_is_noticed(action):
    scores = table(101, 2, 300)
    scores[action, 1] = np.nan
    with pytest.raises(FloatingPointError, match="NaN"):
        random_argmax(scores, np.zeros(2, np.uint64), 0)
