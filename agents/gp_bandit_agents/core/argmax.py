"""The highest score in each episode, with ties broken at random."""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.lanes import actions_per_row
from gp_bandit_envs.numerics.streams import uniform

_LOW_BITS = 24
_LOW = 2**_LOW_BITS - 1


@inlined
def _higher(score: float, top: float) -> float:
    """NaN wins, so that it is noticed."""
    return score if (score > top) | (score != score) else top


@compiled
def random_argmax(scores: Floats, keys: Keys, t: int) -> Ints:
    """Scores are (actions, episodes). Taking the first of tied arms would favour their order."""
    actions, count = scores.shape
    per_row = actions_per_row(actions, count)
    flat, width = scores.ravel(), count * per_row
    top = np.full(width, -math.inf)
    for start in range(0, len(flat), width):
        row = flat[start : start + width]
        for i in range(len(row)):
            top[i] = _higher(row[i], top[i])
    for i in range(width - 1, count - 1, -1):
        top[i - count] = _higher(top[i], top[i - count])
    for i in range(count, width):
        top[i] = top[i - count]

    # Where one action leads alone, the sum of the leading actions is that action. One number holds
    # that sum in its high bits, and how many lead in its low ones.
    tally = np.zeros(width, np.int64)
    for action in range(0, actions, per_row):
        row, mark = flat[action * count : action * count + width], (action << _LOW_BITS) + 1
        for i in range(len(row)):
            tally[i] += mark if row[i] == top[i] else 0
    for i in range(width - 1, count - 1, -1):  # these lanes lie one action further on
        tally[i - count] += tally[i] + ((tally[i] & _LOW) << _LOW_BITS)

    chosen, unsettled = np.empty(count, np.int64), 0
    for e in range(count):
        chosen[e] = tally[e] >> _LOW_BITS
        unsettled += tally[e] & _LOW != 1
    for e in range(count if unsettled else 0):
        ties = tally[e] & _LOW
        if ties < 1:
            raise FloatingPointError("An agent's score is NaN.")
        if ties > 1:
            skip, passed = int(uniform(keys[e], t) * ties), 0
            for action in range(actions):
                skip -= scores[np.uint32(action), np.uint32(e)] == top[e]
                passed += skip >= 0
                if actions > 32 and skip < 0:  # among a few, a wrong guess here would cost more
                    break
            chosen[e] = passed
    return chosen
