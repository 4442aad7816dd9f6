"""Moving episodes between batches, so that the slots of a vector environment can end apart."""

from typing import Any, ClassVar

import numpy as np

from gp_bandit_envs.arrays import Ints


class Rows:
    """Names the attributes that hold something for each episode.

    Those in `_by_row` have the episodes on their first axis, or are `Rows` themselves. Those in
    `_by_column` have them on their last. A number, or an axis of length 1, serves all episodes.
    """

    _by_row: ClassVar[tuple[str, ...]] = ()
    _by_column: ClassVar[tuple[str, ...]] = ()

    def _put(self, slots: Ints, other: Any, rows: Ints) -> None:
        """Take the episodes at these rows of another batch into these slots."""
        for name in self._by_row:
            own = getattr(self, name)
            if isinstance(own, np.ndarray):
                if len(own) > 1:
                    own[slots] = getattr(other, name).take(rows, axis=0)
            elif isinstance(own, Rows):
                own._put(slots, getattr(other, name), rows)
        for name in self._by_column:
            own = getattr(self, name)
            if own.shape[-1] > 1:
                own[..., slots] = getattr(other, name).take(rows, axis=-1)
