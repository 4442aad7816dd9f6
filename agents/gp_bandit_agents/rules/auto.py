"""The agent that chooses its own belief and rule."""

import contextlib
from collections.abc import Collection

import numpy as np

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_agents.rules.bayesian import LinUCB
from gp_bandit_agents.rules.ei import EI, GPUCB
from gp_bandit_agents.rules.gittins import Gittins
from gp_bandit_agents.rules.horizon_ei import HorizonEI
from gp_bandit_agents.rules.kg import KG, KGStar
from gp_bandit_agents.rules.lookahead import Lookahead
from gp_bandit_envs import Belief, CannotPlay, Problem, checks
from gp_bandit_envs.arms.change import MayChange
from gp_bandit_envs.arrays import Keys


class _WatchingForChange(Gittins):
    def new_belief(self, problem: Problem, count: int) -> Belief:
        return MayChange(super().new_belief(problem, count), problem, self.options["doubt"] / 10)


class Auto(BatchAgent):
    """the score of our best rule for the problem and its goal, with doubt about the prior"""

    name = "auto"

    def __init__(self, *, doubt: float = 0.15) -> None:
        checks.number("doubt", doubt, 0, 1)
        self.doubt = doubt

    def _first_that_plays(self, problem: Problem, seeds: Keys) -> tuple[IndexAgent, Player]:
        options: BeliefOptions = {"doubt": self.doubt} if "doubt" in problem.assumable else {}
        belief = problem.largest_game.belief(1)
        ranked: list[IndexAgent]
        if problem.goal == "total" and belief.repeats_pay:
            may_change = options.get("doubt") and getattr(belief, "set_totals", None)
            ranked = [(_WatchingForChange if may_change else Gittins)(**options)]
        elif problem.goal == "total":  # each round has new arms
            ranked = [LinUCB(**options)]
        elif belief.repeats_pay:
            # KG(*) reads each action alone, and so would miss what correlations teach.
            rules = (KGStar, KG) if belief.is_independent else (KG, KGStar)
            ranked = [Lookahead(**options), *(rule(**options) for rule in rules)]
        else:
            ranked = [HorizonEI(**options), EI(**options)]
        for agent in ranked:
            with contextlib.suppress(CannotPlay):
                return agent, agent.new_player(problem, seeds)
        agent = GPUCB(beta=4, **options)  # which needs only a mean and an sd
        return agent, agent.new_player(problem, seeds)

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return self._first_that_plays(problem, seeds)[1]

    def mixes(self, problem: Problem) -> Collection[str]:
        return self._first_that_plays(problem, np.zeros(1, np.uint64))[0].mixes(problem)
