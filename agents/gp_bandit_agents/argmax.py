"""The highest score in each episode, with ties broken at random."""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.jit import compiled
from gp_bandit_envs.streams import uniform


@compiled
def random_argmax(scores: Floats, keys: Keys, t: int) -> Ints:
    """Scores are (actions, episodes). Taking the first of tied arms would favour their order."""
    actions, count = scores.shape
    top = np.full(count, -math.inf)
    for action in range(actions):
        for e in range(count):
            score = scores[action, e]
            top[e] = score if (score > top[e]) | (score != score) else top[e]
    chosen, ties = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for action in range(actions):
        for e in range(count):
            leads = scores[action, e] == top[e]
            ties[e] += leads
            chosen[e] += action if leads else 0
    for e in range(count):
        if ties[e] < 1:
            raise FloatingPointError("An agent's score is NaN.")
        if ties[e] > 1:
            skip, action = int(uniform(keys[e], t) * ties[e]), -1
            while skip >= 0:
                action += 1
                skip -= scores[action, e] == top[e]
            chosen[e] = action
    return chosen
