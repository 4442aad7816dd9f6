"""Playing a game yourself, in a terminal or a notebook, with the truth hidden until the end."""

from typing import Any

from gp_bandit_agents.common.extras import require_extra
from gp_bandit_envs.arrays import Env


def play_widget(env: Env | str, seed: int | None = None, episode: int = 0) -> Any:
    """A notebook widget in which you play one episode by clicking, with the truth hidden.

    At the end it shows the truth, and the regrets of you, ORKG and a top agent on that episode.
    Without a `seed` each game is new. Beyond two dimensions, moves are typed. `env` is not changed.
    """
    require_extra("labs", "The widget")
    from gp_bandit_agents.by_hand.widget import Board

    return Board(env, seed, episode).box
