"""The task distributions that `ppo-general` is trained on, as streams of experience.

Each reward is replaced by its expectation given the history, up to a term that no action changes.
That leaves the best policy as it is, removes most of the noise, and needs no true mean.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from scipy.stats import loguniform, qmc

from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.rl.general_network import arm_inputs, point_inputs
from gp_bandit_agents.rules.ei import log_ei_over
from gp_bandit_envs import Belief
from gp_bandit_envs.arms.observers import relative_unit
from gp_bandit_envs.arrays import Bools, Floats, Ints, Observations

_NODES, _CHANCES = np.polynomial.hermite_e.hermegauss(20)
_CHANCES /= _CHANCES.sum()
# No length scale in this range is trained on, so that it can test the policy.
HELD_OUT = (0.13, 0.18)


class View(NamedTuple):
    """The policy's `inputs`, with `facts` about the game and the size of a value for the critic."""

    inputs: Observations
    facts: Floats
    scale: Floats


class Outcome(NamedTuple):
    """`surprises` have the mean 0 whatever was played, so any multiple may be taken off."""

    rewards: Floats
    surprises: Floats
    ended: Bools


class Arms:
    """Slots with one number of arms, each with a horizon and a noise of its own."""

    neighbours, steps = None, 24

    def __init__(self, family: str, arms: int, slots: int, goal: str, seed: int) -> None:
        # Long games are rare, so that they do not take up nearly all of the steps.
        ends = (10**-0.4, (1500 if goal == "total" else 200) ** -0.4)
        vary: dict[str, Any] = {"horizon": [round(x**-2.5) for x in np.linspace(*ends, 200)]}
        vary |= {"noise_sd": loguniform(0.2, 4)} if family == "gaussian" else {}
        self._envs: Any = gym.make_vec(
            f"{family.capitalize()}Bandit-v0", slots, autoreset_mode=AutoresetMode.SAME_STEP,
            n_arms=arms, vary=vary, goal=goal,
            reward="expected-regret" if goal == "total" else "value",
        )  # fmt: skip
        self._envs.reset(seed=seed)
        self._is_total, self._slots = goal == "total", np.arange(slots)

    @property
    def _observer(self) -> Any:
        return self._envs.slots.batch.observer

    def view(self) -> View:
        observer = self._observer
        problem, belief = observer.problem, observer.belief
        left, unit = problem.ends - observer.t - 1, relative_unit(problem.noise_units(), belief)
        facts = np.broadcast_arrays(math.log(problem.n_arms), np.log(unit[0]), 0.0)
        scale = np.sqrt(left + 1) if self._is_total else belief.sd.mean(axis=0)
        scale *= 0.3 if problem.family == "bernoulli" else 1.0
        return View(arm_inputs(problem, belief, left, unit), np.stack(facts, axis=1), scale)

    def step(self, actions: Ints) -> Outcome:
        belief, played = self._observer.belief, (actions, self._slots)
        mean, top = belief.mean[played], belief.mean.max(axis=0)
        rise = None if self._is_total else belief.knowledge_gradient()[played]
        _, rewards, ended, _, _ = self._envs.step(actions)
        after = self._observer.belief.mean
        luck = np.zeros_like(top) if rise is None else after.max(axis=0) - top - rise
        surprises = np.stack([after[played] - mean, luck], axis=1) * ~ended[:, None]
        return Outcome(rewards if rise is None else rise, surprises, ended)


class Functions:
    """Whole episodes of one drawn GP game. A value is drawn from the posterior as it is played."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, game = rng, _gp_game(rng)
        problem: Any = make_env("GPMaxBandit-v0", game).problem
        count = 8192 // len(problem.candidates)
        self._belief, self._episodes = problem.belief(count), np.arange(count)
        self.steps, self._is_total = problem.horizon, problem.goal == "total"
        self.neighbours = self._belief.joint_prior().squared_correlation.astype(np.float32)
        totals = self.neighbours.sum(axis=1, keepdims=True)
        self._reach, cells = totals / totals.max(), math.log((1 / totals).sum())
        roughness = float(game["kernel"] in ("matern12", "matern32"))
        self._facts = np.tile([cells, math.log(problem.dim), roughness], (count, 1))

    @property
    def _left(self) -> int:
        return max(int(self.steps - self._belief.seen - 1), 0)

    def view(self) -> View:
        belief, left = self._belief, self._left
        inputs = point_inputs(belief, left, belief.mean, belief.sd, self._reach, self._episodes)
        scale = np.full(len(inputs), (left + 1) / 4 if self._is_total else 0.3)
        return View(inputs, self._facts, scale)

    def step(self, actions: Ints) -> Outcome:
        belief, left, played = self._belief, self._left, (actions, self._episodes)
        mean, incumbent, is_first = belief.mean.copy(), belief.incumbent, not belief.seen
        gain = np.exp(log_ei_over(incumbent, cast(Belief, _At(mean[played], belief.sd[played]))))
        z = self._rng.normal(size=len(actions))
        belief.update(actions, mean[played] + np.hypot(belief.sd[played], belief.noise_sd) * z)
        moved = belief.mean[played] - mean[played]
        if self._is_total or belief.noise_sd:
            rivals = mean if self._is_total else np.where(belief.played, mean, -np.inf)
            slopes = belief.loadings[:, belief.seen - 1].T
            tops = np.array([(rivals + slopes * node).max(axis=0) for node in _NODES])
            expected, found = _CHANCES @ tops, (rivals + slopes * z).max(axis=0)
        else:
            expected, found = incumbent + gain * (not is_first), belief.best
        rewards, surprise = expected - incumbent, found - expected
        if self._is_total:  # a rise in the highest mean is worth that much in each later round
            top = mean.max(axis=0)
            rewards, surprise = mean[played] - top + left * (expected - top), left * surprise
        return Outcome(rewards, np.stack([moved, surprise], axis=1), np.full(len(z), not left))


class _At(NamedTuple):
    mean: Floats
    sd: Floats


def _gp_game(rng: np.random.Generator) -> dict[str, Any]:
    dim = int(rng.choice([1, 2, 3, 4, 6], p=[0.25, 0.45, 0.15, 0.08, 0.07]))
    low, high = {1: (0.02, 0.2), 2: (0.08, 0.4), 3: (0.2, 0.6), 4: (0.3, 0.8), 6: (0.5, 1.2)}[dim]
    while HELD_OUT[0] < (lengthscale := loguniform(low, high).rvs(random_state=rng)) < HELD_OUT[1]:
        pass
    goal = rng.choice(["best", "choice", "total"], p=[0.7, 0.15, 0.15])
    is_noisy = goal == "choice" or (goal == "total" and rng.random() < 0.8)
    grids = {1: int(rng.integers(101, 202)), 2: int(rng.integers(17, 23))}
    return {
        "dim": dim,
        "lengthscale": lengthscale,
        "kernel": rng.choice(["rbf", "matern52", "matern32", "matern12"], p=[0.5, 0.3, 0.1, 0.1]),
        "horizon": int(rng.integers(4, 21 if dim == 1 and not is_noisy else 41)),
        "candidates": grids.get(dim) or qmc.Sobol(dim, rng=rng).random_base2(9),
        "goal": str(goal),
        "noise_sd": loguniform(0.05, 1).rvs(random_state=rng) if is_noisy else 0.0,
        "track_regret": False,
    }


def games(family: str, seed: int) -> Iterator[list[Any]]:
    """For each update, the games that it learns from."""
    if family == "gp":
        rng = np.random.default_rng(seed)
        while True:
            yield [Functions(rng) for _ in range(4)]
    sizes = [(2, 64, "total"), (4, 96, "total"), (10, 256, "total"), (25, 64, "total")]
    sizes += [(100, 16, "total"), (15, 64, "choice")]
    kept = [
        Arms(family, arms, slots, goal, 100 * seed + number)
        for number, (arms, slots, goal) in enumerate(sizes)
        if goal == "total" or family == "gaussian"
    ]
    while True:
        yield kept
