"""`ppo-general`: one trained policy for each family of games."""

import functools
from collections.abc import Callable, Collection
from typing import cast

import numpy as np

from gp_bandit_agents.common import files
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_agents.rl import general_network as network
from gp_bandit_agents.rl.saved import SHIPPED
from gp_bandit_agents.rules.climbing import beside_best, without_repeats
from gp_bandit_envs import ArmsProblem, Belief, CannotPlay, Problem, checks
from gp_bandit_envs.arms.observers import relative_unit
from gp_bandit_envs.arrays import ALL, Actions, Array, Floats, Index, Ints, Keys
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.core.observers import Relative
from gp_bandit_envs.core.tasks import PRIORS
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.search import Functions, climb

FOLDER = SHIPPED / "general"
SEEDS = (0, 1, 2)
# Training saw few long games, and the networks explore too much in them. So they are told of fewer.
_ROUNDS_LEFT = (0, 200, 500, 1500, 10_000)
_TOLD_LEFT = {"gaussian": (0, 200, 250, 350, 700), "bernoulli": (0, 200, 500, 1500, 1500)}
_LEAST_NOISE = 0.1  # of the prior's sd: training saw none that was less
# The most that an arm's log sd may exceed the leader's, and what it is beside a known leader
_MOST_SD_GAP, _KNOWN_SD_GAP = 3.5, 1.5
_ROWS_AT_ONCE = 4096  # so that the hidden layers stay in the processor's cache


@functools.cache
def _layers(family: str, seed: int) -> network.Layers:
    # In float32, rounding would depend on an action's place in the batch, and decide ties.
    weights = files.read_arrays(FOLDER / f"{family}-{seed}.npz")
    return functools.partial(network.numpy_layer, {k: v.astype(float) for k, v in weights.items()})


def _in_parts(function: Callable[..., Array], *arrays: Array) -> Array:
    count, actions = arrays[0].shape[:2]
    size = max(1, _ROWS_AT_ONCE // actions)
    parts = [function(*(x[at : at + size] for x in arrays)) for at in range(0, count, size)]
    return np.concatenate(parts)


def _as_scores(logits: Array) -> Floats:
    # Mirror-image points can have inputs that differ in their last float32 digit.
    return restore_ties(np.array(logits.T, np.float64, order="C"), 1e5)


class _Network(IndexAgent):
    """The rule for one batch of one problem."""

    name, score_unit, opens_at_centre = "ppo-general", 1.0, False

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__()
        self._problem, self._layer = problem, _layers(problem.family, seed)

    def new_belief(self, problem: Problem, count: int) -> Belief:
        """The one that it was trained on, even where a rule would learn the scale."""
        return network.belief_to_read(problem, count)


class _OnArms(_Network):
    def require(self, problem: Problem, belief: Belief) -> None:
        least = np.where(belief.sd < np.inf, _LEAST_NOISE * belief.sd, 0.0).T
        self._unit = relative_unit(
            np.maximum(cast(ArmsProblem, problem).noise_units(), least), belief
        )

    def formula(self, belief: Belief, round: Round) -> Floats:
        left = np.interp(round.left, _ROUNDS_LEFT, _TOLD_LEFT[self._problem.family])
        inputs = network.arm_inputs(self._problem, belief, left, self._unit)
        gaps = inputs[..., 3]
        gaps[:] = np.where(gaps < Relative.REACH, np.minimum(gaps, _MOST_SD_GAP), _KNOWN_SD_GAP)
        if self._problem.goal == "choice":
            return _as_scores(
                _in_parts(functools.partial(network.arm_logits, self._layer, xp=np), inputs)
            )
        units = (self._unit / self._unit.max(axis=0)).T  # which may differ between the arms
        return _as_scores(units * _in_parts(self._index, inputs.astype(float)))

    def _index(self, inputs: Floats) -> Array:
        bonus = self._layer("score", network.arm_features(self._layer, inputs, np))[..., 0]
        return np.asarray(network.arm_index(bonus, inputs, np))


class _OnPoints(_Network):
    """Scores the usual set of points, and on the cube one more that it finds beside the best."""

    def require(self, problem: Problem, belief: Belief) -> None:
        self._belief = cast(GPBelief, belief)
        self._neighbours = self._belief.joint_prior().squared_correlation
        self._totals = self._neighbours.sum(axis=1, keepdims=True)

    def _embedded(self, left: int, mean: Floats, sd: Floats, totals: Floats, rows: Index) -> Array:
        inputs = network.point_inputs(
            self._belief, left, mean, sd, totals / self._totals.max(), rows
        )
        return _in_parts(functools.partial(network.embedded, self._layer), inputs)

    def formula(self, belief: Belief, round: Round) -> Floats:
        embedding = self._embedded(int(round.left), belief.mean, belief.sd, self._totals, ALL)
        self._shares, self._top = network.promise(self._layer, embedding, np)
        around = network.surroundings(network.pooled(self._shares, self._neighbours), self._top, np)
        logits = _in_parts(
            functools.partial(network.point_logits, self._layer, xp=np), embedding, around
        )
        return _as_scores(logits)

    def _rating_near(self, centres: Floats, left: int) -> Functions:
        """The logits of any points, given the surroundings of one centre in each episode."""
        belief, kernel = self._belief, self._belief.problem.kernel
        variances = np.outer(kernel.formula(centres, centres), belief.prior_sd**2)
        squares = kernel(centres, belief.watched) ** 2 / np.maximum(variances, 1e-300)
        around = network.surroundings(self._shares @ squares[:, :, None], self._top, np)
        totals = np.minimum(squares.sum(axis=1), self._totals.max())

        def rating(episodes: Ints, points: Floats) -> Floats:
            mean, sd = belief.predict(episodes, points)
            embedding = self._embedded(left, mean[None], sd[None], totals[episodes], episodes)
            logits = network.point_logits(self._layer, embedding, around[episodes], np)
            return without_repeats(belief, logits[:, 0], mean, sd, episodes)

        return rating

    def choose(self, belief: Belief, round: Round) -> Actions:
        belief, left = self._belief, int(round.left)
        if not (belief.can_climb and belief.seen):
            return super().choose(belief, round)
        scores, episodes = self.masked_scores(belief, round), np.arange(len(belief.best))
        # Pooling costs a pass over all points, so a climb keeps the surroundings of its start.
        rating = self._rating_near(belief.best_point, left)
        starts = beside_best(belief, rating)
        found, _ = climb(rating, episodes, starts, belief.search_unit, tolerance=4e-3, rounds=6)
        is_better = self._rating_near(found, left)(episodes, found) > scores.max(axis=0)
        return np.where(is_better[:, None], found, belief.watched[round.argmax(scores)])


# What there are weights for: each family's network, and the goals that it was not trained on.
_TRAINED = {"gaussian": (_OnArms, ()), "bernoulli": (_OnArms, ("choice",)), "gp": (_OnPoints, ())}


class GeneralPPO(BatchAgent):
    """a small network's score, trained by PPO on a distribution of games

    It runs without torch, and reads the posterior means and sds, how well the prior has predicted,
    the rounds left and the goal. On the GP each point also pools a learned rating of the others by
    its squared correlation. `training_seed` chooses among three runs of one recipe.
    """

    name = "ppo-general"

    def __init__(self, *, training_seed: int = 0) -> None:
        checks.integer("training_seed", training_seed, 0, max(SEEDS))
        self.training_seed = training_seed

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        kind, untrained = _TRAINED.get(problem.family, (None, ()))
        if kind is None or problem.goal in untrained or problem.context_size:
            raise CannotPlay(f"it was not trained on those with goal={problem.goal!r}")
        return kind(problem, self.training_seed).new_player(problem, seeds)

    def mixes(self, problem: Problem) -> Collection[str]:
        kind, _ = _TRAINED.get(problem.family, (None, ()))
        return (*PRIORS, "horizon") if kind is _OnArms else ()
