"""Which episodes go together. A batch is played at once, and a block is sent and stored at once.

Neither ever depends on the number of workers, so neither does any rounding.
"""

from typing import NamedTuple

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.problem import GPProblem

_MEMORY = 12_000_000  # floats in one batch
# Not powers of two: rows of such a length would all compete for the same cache lines.
_BATCH_SIZES = (1, 2, 5, 10, 20, 50, 100, 250, 500, 1000, 2000)
# Early blocks hold one batch, so that a short run spreads over the workers. Later ones hold
# several, because the parent process spends a few milliseconds on each block.
_SINGLE_BATCHES, _BATCHES_PER_BLOCK = 50, 5


class Task(NamedTuple):
    """One block to compute."""

    entrant: int
    episodes: range
    batch_size: int


def usual_batch_size(game: Game, entrant: Entrant) -> int:
    """Enough episodes to keep loops long, and few enough for the cache and for a resume."""
    problem = game.problem
    if not entrant.is_batched:
        wanted = min(50, 20_000 // problem.horizon)
    elif isinstance(problem, GPProblem):
        wanted = 250
    elif problem.n_arms > 16_384:
        wanted = 1  # the arms alone make the loops long
    else:
        for_cache = max(20, 32_768 // problem.n_arms)
        # Smaller for a long game, but not so small that Python's cost per round begins to tell.
        for_resume = 2000 if problem.horizon * problem.n_arms <= 50_000 else 1000
        wanted = min(for_cache, for_resume)
    own = entrant.agent._floats_per_episode(problem) if entrant.is_batched else 0
    most = max(1, min(wanted, _MEMORY // (game.floats_per_episode + own)))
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
