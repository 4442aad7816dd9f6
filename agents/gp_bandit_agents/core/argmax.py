"""The highest score in each episode, with ties broken at random."""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.lanes import actions_per_row
from gp_bandit_envs.numerics.streams import uniform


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

    # Where one action leads alone, the sum of the leading actions is that action.
    chosen, ties = np.zeros(width, np.int64), np.zeros(width, np.int64)
    for action in range(0, actions, per_row):
        row = flat[action * count : action * count + width]
        for i in range(len(row)):
            leads = row[i] == top[i]
            ties[i] += leads
            chosen[i] += action if leads else 0
    for i in range(width - 1, count - 1, -1):
        chosen[i - count] += chosen[i] + ties[i]  # these lanes lie one action further on
        ties[i - count] += ties[i]

    for e in range(count):
        if ties[e] < 1:
            raise FloatingPointError("An agent's score is NaN.")
        if ties[e] > 1:
            skip, action = int(uniform(keys[e], t) * ties[e]), -1
            while skip >= 0:
                action += 1
                skip -= scores[np.uint32(action), e] == top[e]
            chosen[e] = action
    return chosen[:count]
