"""Knowledge-gradient rules on a GP work out only the gradients that can matter."""

import gymnasium as gym
import numpy as np
import pytest

from gp_bandit_agents import make_agent
from gp_bandit_agents.core.index_agent import IndexAgent
from support import GP

GAMES = [
    {"horizon": 25},
    {"dim": 2, "candidates": 13, "lengthscale": 0.2, "horizon": 12},
    {"dim": 2, "candidates": 9, "kernel": "matern32", "lengthscale": 0.5, "noise_sd": 0.3},
    {"candidates": 40, "kernel": "brownian", "goal": "total", "horizon": 15},
    {"candidates": 35, "variance": 1e-12, "mean": 1e-3, "horizon": 40},
    {"variance": 1e10, "mean": lambda x: 3e5 * x[:, 0], "n_initial": 2},
]


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", ["kg", "okg", "orkg", "orkg:kappa_r=1e-6"])
def test_the_bounds_hold_and_the_leaders_are_those_of_the_full_scores(game, name):
    env, agent = gym.make(GP, **game), make_agent(name)
    for seed in range(3):
        history, is_over = env.reset(seed=seed)[1].get("initial", ()), False
        agent.reset(env.unwrapped.problem, seed=seed)
        for action, value in history:
            agent.update(action, value)
        player = agent.started()
        while not is_over:
            floors, ceilings = player.belief.gradients().bounds()
            nu = player.belief.knowledge_gradient()
            assert ((floors <= nu) & (nu <= ceilings)).all()
            action, exact = agent.act(None), IndexAgent.choose(agent, player.belief, player.round)
            assert np.array_equal(agent.choose(player.belief, player.round), exact)
            _, _, is_over, _, info = env.step(action)
            agent.update(action, info["value"])
