"""Which episodes go together. A batch is played at once, and a block is sent and stored at once.

Neither ever depends on the number of workers, so neither does any rounding.
"""

from typing import NamedTuple

_MEMORY = 12_000_000  # floats in one batch
# Not powers of two: rows of such a length would all compete for the same cache lines.
_BATCH_SIZES = (1, 2, 5, 10, 20, 50, 100, 250, 500, 1000, 2000, 5000)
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
