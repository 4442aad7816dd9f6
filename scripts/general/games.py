"""The games that the suites declare for training, as streams of experience for `ppo-general`.

Each reward is replaced by its expectation given the history and the true prior, up to a term that
no action changes. That leaves the best policy as it is, and removes most of the noise. The true
prior serves the rewards and the critic alone.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.stats import qmc

from gp_bandit_agents.benchmark.suites.training import TrainingGame, suite_training
from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.rl.general_network import arm_inputs, belief_to_read, point_inputs
from gp_bandit_agents.rules.ei import log_ei_over
from gp_bandit_envs import Belief
from gp_bandit_envs.arms.observers import relative_unit
from gp_bandit_envs.arrays import Bools, Floats, Ints, Observations, Record
from gp_bandit_envs.core.distributions import from_text, is_scipy
from gp_bandit_envs.core.game import Batch
from gp_bandit_envs.core.slots import Slots

_NODES, _CHANCES = np.polynomial.hermite_e.hermegauss(20)
_CHANCES /= _CHANCES.sum()
DECLARED = {game.name: game for suite in ("arms-v1", "gp-v2") for game in suite_training(suite)}
_POINTS = 8192  # of all the episodes of one GP game
TRUE_INPUTS = 4  # the first inputs, which the critic also gets under the true prior


class View(NamedTuple):
    """The policy's `inputs` and then the critic's, `facts` about the game, and a value's size."""

    inputs: Observations
    facts: Floats
    scale: Floats


def _joined(told: Observations, real: Observations) -> Observations:
    return np.concatenate([told, real[..., :TRUE_INPUTS]], axis=2)


class Outcome(NamedTuple):
    """`surprises` have the mean 0 whatever was played, so any multiple may be taken off."""

    rewards: Floats
    surprises: Floats
    ended: Bools


def narrowed(game: TrainingGame, arms: int, horizons: list[int]) -> TrainingGame:
    vary = {name: x for name, x in game.env_kwargs["vary"].items() if name != "n_arms"}
    changes = {"n_arms": arms, "vary": vary | {"horizon": horizons}}
    return TrainingGame(game.name, game.env_id, game.env_kwargs | changes)


class Watch:
    """A batch of arms as the policy believes it to be, and as its true prior has it."""

    def __init__(self, batch: Batch) -> None:
        count, self._problem = len(batch.drawn.numbers), cast(Any, batch.problem)
        real = self._problem.with_arguments({}, batch.drawn.hidden)
        self.told, self.best = belief_to_read(self._problem, count), real.expected_best(count)
        self.real = self.best.belief
        # Regret grows with the true spread, and each episode is to count alike.
        self.spread = np.full(count, batch.drawn.hidden.get("prior_sd", 1.0))
        self.told_unit, self.real_unit = (
            relative_unit(problem.noise_units(), self.real) for problem in (self._problem, real)
        )

    def inputs(self, left: int | Ints) -> Observations:
        return arm_inputs(self._problem, self.told, left, self.told_unit)

    def play(self, batch: Batch, actions: Ints, best: Floats | None = None) -> Floats:
        """Returns the rewards. `best` is E[best mean] as of any round so far, by default this."""
        played = (actions, np.arange(len(actions)))
        if self._problem.goal == "total":
            rewards = self.real.mean[played] - (self.best.value() if best is None else best)
        else:
            rewards = self.real.knowledge_gradient()[played]
        values = batch.step(actions)[0]
        self.told.update(actions, values)
        self.best.update(actions, values)
        return np.asarray(rewards / self.spread)


class Arms(Slots):
    """Slots with one number of arms, each with a horizon and a noise of its own."""

    neighbours, steps = None, 24

    def __init__(self, game: TrainingGame, slots: int, seed: int) -> None:
        env: Any = make_env(game.env_id, game.env_kwargs)
        super().__init__(env.game, "", slots)
        self.reset(env, seed, None)
        self._t = np.zeros(slots, np.int64)

    def _start(self, numbers: Ints) -> Batch:
        batch: Any = super()._start(numbers)
        batch.watch = Watch(batch)  # a slot's next episode is copied with all that its batch holds
        return cast(Batch, batch)

    def view(self) -> View:
        batch: Any = self.batch
        problem, watch, left = batch.problem, batch.watch, batch.problem.ends - self._t - 1
        real = arm_inputs(problem, watch.real, left, watch.real_unit)
        facts = np.broadcast_arrays(
            math.log(problem.n_arms),
            np.log(watch.real_unit[0] / watch.spread),
            np.log(watch.spread),
        )
        scale = np.sqrt(left + 1) if problem.goal == "total" else watch.real.sd.mean(axis=0)
        scale *= 0.3 if problem.family == "bernoulli" else 1.0
        return View(_joined(watch.inputs(left), real), np.stack(facts, axis=1), scale)

    def step(self, actions: Ints) -> Outcome:
        batch: Any = self.batch
        belief, played = batch.watch.real, (actions, np.arange(len(actions)))
        mean, top = belief.mean[played], belief.mean.max(axis=0)
        rewards = batch.watch.play(batch, actions)
        luck = (belief.mean.max(axis=0) - top - rewards) * (batch.problem.goal != "total")
        self._t += 1
        ended = self._t == batch.problem.ends
        moved = (belief.mean[played] - mean) / batch.watch.spread
        if ended.any():
            self.restart(np.flatnonzero(ended))
            self._t[ended] = 0
        return Outcome(rewards, np.stack([moved, luck], axis=1) * ~ended[:, None], ended)


class Functions:
    """Whole episodes of one drawn GP game. A value is drawn from the posterior as it is played."""

    def __init__(self, game: Record, rng: np.random.Generator) -> None:
        told = {name: value for name, value in game.items() if name != "truth"}
        problem: Any = make_env("GPMaxBandit-v0", told).problem
        count = _POINTS // len(problem.candidates)
        self._rng, self._episodes = rng, np.arange(count)
        self._told = self._belief = problem.belief(count)
        if "truth" in game:
            self._belief = make_env("GPMaxBandit-v0", told | game["truth"]).problem.belief(count)
        self.steps, self._is_total = problem.horizon, problem.goal == "total"
        self.neighbours = self._told.joint_prior().squared_correlation.astype(np.float32)
        totals = self.neighbours.sum(axis=1, keepdims=True)
        self._reach = totals / totals.max()
        cells = math.log((1 / self._belief.joint_prior().squared_correlation.sum(axis=1)).sum())
        roughness = float(game.get("truth", game)["kernel"] in ("matern12", "matern32"))
        self._facts = np.tile([cells, math.log(problem.dim), roughness], (count, 1))

    @property
    def _left(self) -> int:
        return max(int(self.steps - self._belief.seen - 1), 0)

    def view(self) -> View:
        inputs = [
            point_inputs(x, self._left, x.mean, x.sd, self._reach, self._episodes)
            for x in dict.fromkeys([self._told, self._belief])
        ]
        size = (self._left + 1) / 4 if self._is_total else 0.3
        return View(_joined(inputs[0], inputs[-1]), self._facts, np.full(len(self._facts), size))

    def step(self, actions: Ints) -> Outcome:
        belief, left, played = self._belief, self._left, (actions, self._episodes)
        mean, incumbent, is_first = belief.mean.copy(), belief.incumbent, not belief.seen
        gain = np.exp(log_ei_over(incumbent, cast(Belief, _At(mean[played], belief.sd[played]))))
        z = self._rng.normal(size=len(actions))
        values = mean[played] + np.hypot(belief.sd[played], belief.noise_sd) * z
        for each in {belief, self._told}:
            each.update(actions, values)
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
        luck = np.stack([moved, surprise], axis=1)
        return Outcome(rewards / belief.scale, luck / belief.scale, np.full(len(z), not left))


class _At(NamedTuple):
    mean: Floats
    sd: Floats


def _drawn(ranges: Record, rng: np.random.Generator) -> Record:
    """A list's first choices are the likeliest."""

    def one(given: Any) -> Any:
        if is_scipy(given):
            return np.asarray(given.rvs(random_state=rng)).item()
        return given[int(len(given) * rng.random() ** 1.6)]

    return {name: one(from_text(given)) for name, given in ranges.items()}


def gp_game(rng: np.random.Generator) -> Record:
    dim = rng.choice([1, 2, 3, 4, 6], p=[0.27, 0.4, 0.16, 0.08, 0.09]).item()
    kind = rng.choice(["best", "choice", "total", "hidden-kernel"], p=[0.55, 0.13, 0.12, 0.2])
    game = dict(DECLARED[f"{kind}-{dim}d"].env_kwargs)
    game |= _drawn(game.pop("vary"), rng)
    game |= {"truth": _drawn(game["truth"], rng)} if "truth" in game else {}
    if dim == 1 and "noise_sd" not in game:  # a longer game would be solved
        game["horizon"] = max(4, game["horizon"] // 2)
    grids = {1: int(rng.integers(101, 202)), 2: int(rng.integers(17, 23))}
    candidates = grids.get(dim) or qmc.Sobol(dim, rng=rng).random_base2(9)
    return game | {"candidates": candidates, "track_regret": False}


def arm_games(family: str) -> list[tuple[TrainingGame, int]]:
    """Each with its number of slots."""
    sizes = [(family, *x) for x in [(2, 64), (4, 96), (10, 192), (25, 64), (100, 16)]]
    if family == "gaussian":
        sizes += [("choice", 15, 64), ("hidden-prior", 5, 24), ("hidden-prior", 15, 40)]
        sizes += [("hidden-noise", 8, 16)]
    found = []
    for name, arms, slots in sizes:
        # Long games are rare, so that they do not take up nearly all of the steps.
        ends = np.power(from_text(DECLARED[name].env_kwargs["vary"]["horizon"]).support(), -0.4)
        horizons = [round(x**-2.5) for x in np.linspace(ends[0], ends[1], 200)]
        found.append((narrowed(DECLARED[name], arms, horizons), slots))
    return found


def games(family: str, seed: int) -> Iterator[list[Any]]:
    """For each update, the games that it learns from."""
    if family == "gp":
        rng = np.random.default_rng(seed)
        while True:
            yield [Functions(gp_game(rng), rng) for _ in range(4)]
    kept = [Arms(*game, 100 * seed + number) for number, game in enumerate(arm_games(family))]
    while True:
        yield kept
