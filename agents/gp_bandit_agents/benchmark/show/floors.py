"""How far from optimal, at most, the agents of a comparison are."""

import warnings

from scipy.special import gammaincinv

from gp_bandit_agents.common.describe import is_plain, restored
from gp_bandit_agents.common.environments import known_ids, make_env
from gp_bandit_envs import Floor
from gp_bandit_envs.arms.floor import floor_of_game
from gp_bandit_envs.arrays import Record


def floor_for(record: Record, *, tight: bool) -> Floor | str:
    """The floor of a record's game, or a sentence that says why there is none."""
    # Without its module's name: a folder that a user was sent must not make us import anything.
    env_id, arguments = record["env_id"].rpartition(":")[2], restored(record["env_arguments"])
    if env_id not in known_ids() or not is_plain(arguments):
        return "No floor is known for a game that its record alone cannot make again."
    try:
        with warnings.catch_warnings(action="ignore"):  # the run has given them already
            return floor_of_game(make_env(env_id, arguments).game, tight)
    except (ValueError, TypeError) as error:
        return str(error)


def is_below(mean: float, half: float, episodes: int, floor: float) -> bool:
    """Whether chance gives so low a mean less than once in 1,000 times.

    A few episodes often lack the rare large regrets, and so understate their own error. It is
    therefore at least that of exponential regrets whose mean is the floor. Fewer than ten
    show nothing, since they may all be 0.
    """
    luckiest = floor * gammaincinv(episodes, 1e-3) / episodes
    return bool(episodes >= 10 and mean < luckiest and not mean + half * 3.09 / 1.96 >= floor)
