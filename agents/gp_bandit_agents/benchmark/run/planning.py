"""Which episodes go together. A batch is played at once, and a block is sent and stored at once.

Neither ever depends on the number of workers, so neither does any rounding.
"""

from typing import NamedTuple

import numpy as np

from gp_bandit_envs.arrays import Ints

_MEMORY = 12_000_000  # floats in one batch
# Not powers of two: rows of such a length would all compete for the same cache lines.
_BATCH_SIZES = (1, 2, 5, 10, 20, 50, 100, 250, 500, 1000, 2000, 5000, 10_000, 20_000)
# Early blocks hold one batch, so that a short run spreads over the workers. Later ones hold
# several, because the parent process spends a few milliseconds on each block.
_SINGLE_BATCHES, _BATCHES_PER_BLOCK = 50, 5


class Task(NamedTuple):
    """One block to compute."""

    entrant: int
    episodes: range
    batch_size: int
    foresees: int = 0  # on an agent's first task, all the episodes that it has yet to play


def batch_size(wanted: int, floats_per_episode: int) -> int:
    """Enough episodes to keep loops long, and few enough for the memory."""
    most = max(1, min(wanted, _MEMORY // floats_per_episode))
    return max(size for size in _BATCH_SIZES if size <= most)


def by_size(rows: Ints, sizes: list[Ints], full: int) -> list[Ints]:
    """Groups of similar sizes. Every episode costs as much as the largest of its group.

    Python's cost for each round is that of about an eighth of a `full` batch of those.
    """

    def cost(group: Ints) -> float:
        return float(np.prod([x[group].max() for x in sizes]) * (len(group) + full / 8))

    if len(rows) < 2 or not sizes:
        return [rows]
    splits = [np.array_split(rows[np.argsort(x[rows], kind="stable")], 2) for x in sizes]
    halves = min(splits, key=lambda halves: sum(map(cost, halves)))
    if sum(map(cost, halves)) >= cost(rows) and len(rows) <= full:
        return [rows]
    return [group for half in halves for group in by_size(half, sizes, full)]


def cover(stored: list[range], episodes: int, batch_size: int) -> list[range]:
    """Blocks that tile the episodes: stored ones where they fit, and new ones between them."""
    longest = {span.start: span for span in sorted(stored, key=len) if span.stop <= episodes}
    starts = iter(sorted(longest))
    spans, cursor, upcoming = [], 0, 0
    while cursor < episodes:
        while upcoming <= cursor:
            upcoming = next(starts, episodes)
        size = batch_size * (1 if cursor < _SINGLE_BATCHES * batch_size else _BATCHES_PER_BLOCK)
        new = range(cursor, min((cursor // size + 1) * size, upcoming))
        spans.append(longest.get(cursor, new))
        cursor = spans[-1].stop
    return spans
