"""The highest score in each episode, with ties broken at random."""

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined
from gp_bandit_envs.numerics.lanes import n_lanes, row_length
from gp_bandit_envs.numerics.streams import uniform

_LOW_BITS = 24
_LOW = 2**_LOW_BITS - 1


def random_argmax(scores: Floats, keys: Keys, t: int) -> Ints:
    """Scores are (actions, episodes). Taking the first of tied arms would favour their order."""
    count, width = scores.shape[1], n_lanes(*scores.shape)
    chosen = np.empty(width, np.int64)
    if not _choose(scores.ravel(), count, keys, t, np.empty(width), chosen):
        raise FloatingPointError("An agent's score is NaN.")
    return chosen[:count]


@inlined
def _joined(top: float, tally: int, score: float, mark: int) -> tuple[float, int]:
    """A tally has the sum of the leading actions in its high bits, and their number in its low
    ones. Where one action leads alone, that sum is the action. NaN wins, so that it is noticed."""
    kept = (0 if score > top else tally) + (0 if score < top else mark)
    return score if (score > top) | (score != score) else top, kept


@compiled_in_place
def _choose(flat: Floats, count: int, keys: Keys, t: int, top: Floats, tally: Ints) -> bool:
    """Leaves the choices at the start of `tally`, and says whether there are any."""
    width = len(top)
    for start in range(0, len(flat), width):
        mark = (start // count << _LOW_BITS) + 1
        for i in range(row_length(start, width, len(flat))):
            score = flat[np.uint64(start + i)]
            top[i], tally[i] = _joined(top[i], tally[i], score, mark) if start else (score, 1)
    for i in range(width - 1, count - 1, -1):  # these lanes lie one action further on
        e, mark = i - count, tally[i] + ((tally[i] & _LOW) << _LOW_BITS)
        top[e], tally[e] = _joined(top[e], tally[e], top[i], mark)
    for e in range(count):
        ties, chosen = tally[e] & _LOW, tally[e] >> _LOW_BITS
        if top[e] != top[e]:
            return False
        if ties > 1:
            skip, chosen = np.int64(uniform(keys[e], t) * ties), 0
            for at in range(e, len(flat), count):
                skip -= flat[np.uint64(at)] == top[e]
                chosen += skip >= 0
                if len(flat) > 32 * count and skip < 0:  # among a few, a wrong guess costs more
                    break
        tally[e] = chosen
    return True
