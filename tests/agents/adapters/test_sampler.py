"""Ask-and-tell optimisers as agents."""

import gymnasium as gym
import numpy as np
import optuna
import pytest

from gp_bandit_agents import AgentError, SamplerAgent, compare, play
from support import GAUSSIAN, GP

optuna.logging.set_verbosity(optuna.logging.ERROR)


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_a_study_plays_as_it_does_in_optunas_own_loop(direction):
    def study(problem, seed, direction=direction):
        sampler = optuna.samplers.TPESampler(seed=3, n_startup_trials=4)
        return optuna.create_study(sampler=sampler, direction=direction)

    env = gym.make(GP, dim=2, horizon=12, n_initial=2, lengthscale=0.3)
    episode, own = play(env, SamplerAgent(study)), study(None, 0, "maximize")
    for point, _ in episode.initial:
        own.enqueue_trial({"x0": point[0], "x1": point[1]})
    function = env.unwrapped.function
    own.optimize(lambda t: function([[t.suggest_float(x, 0, 1) for x in ("x0", "x1")]])[0], 12)
    np.testing.assert_allclose([[*t.params.values()] for t in own.trials[2:]], episode.actions)


class Listed:
    def __init__(self, *points):
        self.points, self.told = iter(points), []

    def ask(self):
        return next(self.points)

    def tell(self, point, value):
        self.told.append((point.item(), value))


def test_on_candidates_the_nearest_is_played_and_the_asked_point_is_told():
    env, optimiser = gym.make(GP, candidates=11, horizon=3, n_initial=1), Listed(0.33, [0.96])
    episode = play(env, SamplerAgent(lambda problem, seed: optimiser))
    ((first, value),) = episode.initial
    assert episode.actions.tolist() == [3, 10]
    expected = [(first / 10, value), *zip([0.33, 0.96], episode.values, strict=True)]
    np.testing.assert_allclose(optimiser.told, expected)


@pytest.mark.parametrize(
    ("env_id", "made", "error", "message"),
    [
        (GAUSSIAN, Listed(), ValueError, "needs points"),
        (GP, Listed(1.5), AgentError, "coordinates from 0 to 1"),
        (GP, None, AgentError, "lacks ask or tell"),
    ],
)
def test_mistakes_are_named(env_id, made, error, message):
    with pytest.raises(error, match=message):
        compare(env_id, [SamplerAgent(lambda problem, seed: made)], episodes=1)
