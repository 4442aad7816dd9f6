"""An agent that sees nothing, and plays the sequence that suits a task's very episodes best."""

from typing import Any

import numpy as np

from gp_bandit_agents import EVALUATION_SEED, SuiteTask
from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import Problem
from gp_bandit_envs.arrays import Actions, Keys, Observations
from gp_bandit_envs.core.game import Batch


class _Reciting(Player):
    plan: Actions

    def choose(self, observations: Observations | None) -> Actions:
        return self.plan.take([self.t] * self.count, axis=0)


class Blind(BatchAgent):
    name = "blind"

    def __init__(self, *, plan: list[Any]) -> None:
        self.plan = plan

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        player = _Reciting(problem, seeds)
        player.plan = np.array(self.plan)
        return player


def fitted(task: SuiteTask, episodes: int) -> Blind:
    game: Any = make_env(task.env_id, task.env_kwargs).game
    batch: Any = Batch(game, game.draw(EVALUATION_SEED, range(episodes)))
    problem, truth, plan = game.problem, batch.score.episodes, []
    if problem.family != "gp":
        for _ in range(problem.horizon):
            plan.append(int(truth.means.mean(axis=0).argmax()))
            batch.step(np.full(episodes, plan[-1]))
        return Blind(plan=plan)
    points, best = problem.search_set(), np.full((episodes, 1), -np.inf)
    values = np.array([truth.function(points, row) for row in range(episodes)])
    for t in range(problem.horizon):
        plan.append(int(np.maximum(values, best).mean(axis=0).argmax()))
        if problem.goal != "total" and t >= problem.n_initial:
            best = np.maximum(best, values[:, plan[-1:]])
    return Blind(plan=points[plan].tolist() if problem.candidates is None else plan)
