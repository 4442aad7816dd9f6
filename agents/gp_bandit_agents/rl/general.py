"""`ppo-general`: one trained policy for each family of games."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.common import files
from gp_bandit_agents.core.index_agent import IndexAgent, RulePlayer
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_agents.rl import general_network as network
from gp_bandit_agents.rl.saved import SHIPPED
from gp_bandit_agents.rules.ei import ClimbingPlayer
from gp_bandit_envs import Problem
from gp_bandit_envs.arms.observers import relative_unit
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys, Observations
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.gp.search import Functions, climb

FOLDER = SHIPPED / "general"
_MOST_LEFT = 600  # training saw few longer games, and the network explores too much in them
_ROWS_AT_ONCE = 4096  # so that the hidden layers stay in the processor's cache


@functools.cache
def _layers(family: str) -> network.Layers:
    # In float32, rounding would depend on an action's place in the batch, and decide ties.
    weights = files.read_arrays(FOLDER / f"{family}.npz")
    return functools.partial(network.numpy_layer, {k: v.astype(float) for k, v in weights.items()})


def _in_parts(function: Any, *arrays: Any) -> Any:
    count, actions = arrays[0].shape[:2]
    size = max(1, _ROWS_AT_ONCE // actions)
    parts = [function(*(x[at : at + size] for x in arrays)) for at in range(0, count, size)]
    return np.concatenate(parts)


def _as_scores(logits: Any) -> Floats:
    # Mirror-image points can have inputs that differ in their last float32 digit.
    return restore_ties(np.array(logits.T, np.float64, order="C"), 1e5)


class _ArmsPlayer(RulePlayer):
    def __init__(self, agent: IndexAgent, problem: Problem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        self.rule, self._unit = self._logits, relative_unit(problem, self.belief)

    def _logits(self, belief: Any, round: Round) -> Floats:
        inputs = network.arm_inputs(self.problem, belief, min(round.left, _MOST_LEFT), self._unit)
        forward = functools.partial(network.arm_logits, _layers(self.problem.family))
        return _as_scores(_in_parts(forward, inputs))


class _PointsPlayer(ClimbingPlayer):
    """Scores the usual set of points, and on the cube one more that it finds beside the best."""

    def __init__(self, agent: IndexAgent, problem: Any, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        self.rule, self._layer = self._logits, _layers("gp")
        self._neighbours = self.belief._prior().squared_correlation
        self._totals = self._neighbours.sum(axis=1, keepdims=True)

    def _embedded(self, mean: Floats, sd: Floats, totals: Floats, episodes: Any) -> Any:
        reach = totals / self._totals.max()
        inputs = network.point_inputs(self.belief, self.round.left, mean, sd, reach, episodes)
        return _in_parts(functools.partial(network.embedded, self._layer), inputs)

    def _logits(self, belief: Any, round: Round) -> Floats:
        embedding = self._embedded(belief.mean, belief.sd, self._totals, slice(None))
        self._shares, self._top = network.promise(self._layer, embedding, np)
        around = network.surroundings(network.pooled(self._shares, self._neighbours), self._top, np)
        logits = _in_parts(
            functools.partial(network.point_logits, self._layer, xp=np), embedding, around
        )
        return _as_scores(logits)

    def _rating_near(self, centres: Floats) -> Functions:
        """The logits of any points, given the surroundings of one centre in each episode."""
        belief, kernel = self.belief, self.belief.problem.kernel
        variances = np.outer(kernel.formula(centres, centres), belief.prior_sd**2)
        squares = kernel(centres, belief.watched) ** 2 / np.maximum(variances, 1e-300)
        around = network.surroundings(self._shares @ squares[:, :, None], self._top, np)
        totals = np.minimum(squares.sum(axis=1), self._totals.max())

        def rating(episodes: Ints, points: Floats) -> Floats:
            mean, sd = belief.predict(episodes, points)
            embedding = self._embedded(mean[None], sd[None], totals[episodes], episodes)
            logits = network.point_logits(self._layer, embedding, around[episodes], np)
            return self._without_repeats(logits[:, 0], mean, sd, episodes)

        return rating

    def choose(self, observations: Observations | None) -> Actions:
        if not (self._climbs and self.belief.seen):
            return RulePlayer.choose(self, observations)
        scores, episodes = self.scores(), np.arange(self.count)
        # Pooling costs a pass over all points, so a climb keeps the surroundings of its start.
        rating = self._rating_near(self.belief.best_point)
        found, _ = climb(
            rating, episodes, self._beside_best(rating), self._unit, tolerance=4e-3, rounds=6
        )
        is_better = self._rating_near(found)(episodes, found) > scores.max(axis=0)
        return np.where(is_better[:, None], found, self.belief.watched[self.argmax(scores)])


@dataclass(eq=False, kw_only=True)
class GeneralPPO(IndexAgent):
    """a small network's score, trained by PPO on a distribution of games

    It runs without torch, and reads only the posterior means and sds, the rounds left and the goal.
    On the GP each point also pools a learned rating of the others by its squared correlation.
    """

    name, _score_unit, _opens_at_centre = "ppo-general", 1.0, False
    _needs_joint_prior = True
    _families = ("gaussian", "bernoulli", "gp")

    @classmethod
    def _plays(cls, problem: Problem) -> bool:
        return super()._plays(problem) and (problem.family, problem.goal) != ("bernoulli", "choice")

    def _unplayable(self, problem: Problem) -> str:
        return f"{super()._unplayable(problem)} with goal={problem.goal!r}"

    def _rule_for(self, problem: Problem) -> Any:
        """Its players bring their own."""

    def _new_player(self, problem: Problem, seeds: Keys) -> Player:
        if problem._has_arms:
            return _ArmsPlayer(self, problem, seeds)
        return _PointsPlayer(self, problem, seeds)
