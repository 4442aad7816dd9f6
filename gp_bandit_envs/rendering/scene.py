"""What one picture of an episode shows."""

from dataclasses import dataclass

import numpy as np

from gp_bandit_envs.arms.truth import ArmsEpisodes
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.beliefs import Belief, BetaBelief, GPBelief
from gp_bandit_envs.core.game import Episodes
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.truth import GPEpisodes


@dataclass(frozen=True)
class Scene:
    """A belief with its 95% band for each arm or point. `points` is None for arms."""

    title: str
    mean: Floats
    low: Floats
    high: Floats
    truth: Floats | None
    pulls: Ints | None
    points: Floats | None
    played: Floats
    values: Floats


def scene_of(problem: Problem, belief: Belief, t: int, episodes: Episodes | None) -> Scene:
    """The first episode of a belief, with the truth and the regret where `episodes` is given."""
    title = f"round {t} of {problem.horizon}"
    truth, pulls, points, played, values = None, None, None, np.empty((0, 0)), np.empty(0)
    if isinstance(belief, GPBelief):
        points, played = belief.watched, belief.points[0]
        values = np.array([value[0] for value in belief.values])
        title += f", best value {values.max():.3g}" if len(values) else ""
        if isinstance(episodes, GPEpisodes) and belief.problem.dim <= 2:
            truth = episodes.function(points)
    elif isinstance(episodes, ArmsEpisodes):
        truth, pulls = episodes.means[0], episodes.pulls[0]
        title += f", regret {episodes.regret()[0]:.3g}"
    mean = belief.mean[:, 0]
    if not isinstance(belief, BetaBelief):
        mean = np.where(np.isinf(belief.sd[:, 0]), np.nan, mean)
    low, high = belief.quantile(0.025)[:, 0], belief.quantile(0.975)[:, 0]
    return Scene(title, mean, low, high, truth, pulls, points, played, values)
