"""Floors that no agent's Bayes regret is below. docs/optimality.md has the argument."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms import hindsight
from gp_bandit_envs.arms.bernoulli import BernoulliProblem
from gp_bandit_envs.arms.charges import BernoulliArm, ChargedArm, GaussianArm, KnownArm
from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arrays import Env, Floats, Record
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.game import Game, departure_of
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.covariance import one_blas_thread
from gp_bandit_envs.numerics.quadrature import legendre

_MAX_HORIZON, _MAX_KINDS = 1000, 20
_TIGHT_HORIZON, _TIGHT_ARMS = 200, 100
_PULLS_SIMULATED, _PULLS_AT_ONCE = 20_000_000, 200_000
_STANDARD_ERRORS = 3.3  # two one-sided limits hold together at 99.9%


@dataclass(frozen=True)
class Floor:
    """No agent's mean regret is below `value`. `method` says how that is known."""

    value: float
    method: str


class _Arms(NamedTuple):
    """Each kind of arm with its number, and a quadrature over the fees from `lowest` up."""

    kinds: list[tuple[ChargedArm, int]]
    lowest: float
    fees: Floats
    weights: Floats


def _allows_tight(problem: ArmsProblem) -> bool:
    return problem.horizon <= _TIGHT_HORIZON and problem.n_arms <= _TIGHT_ARMS


def regret_floor(
    problem: Env | str | Problem,
    tight: bool = False,
    *,
    env_kwargs: Record | None = None,
) -> Floor:
    """A regret that no agent is below on average, where independent arms follow the stated prior.

    `problem` is an environment, an id with its `env_kwargs`, or an environment's problem.
    `tight=True` takes up to half a minute to simulate a higher floor.
    """
    if isinstance(problem, str):
        problem = gym.make(problem, **env_kwargs or {})
    elif env_kwargs is not None:
        raise TypeError("env_kwargs goes with an environment's id.")
    if isinstance(env := getattr(problem, "unwrapped", None), BanditEnv):
        problem = _of_game(env.game)
    problem = _checked(problem)
    if checks.flag("tight", tight) and not _allows_tight(problem):
        raise ValueError(
            f"tight=True takes at most {_TIGHT_ARMS} arms and {_TIGHT_HORIZON} rounds."
        )
    priors = None
    if isinstance(problem, GaussianProblem):
        # A shift changes no regret, and large means would cancel its digits.
        problem = replace(problem, prior_mean=problem.prior_mean - problem.prior_mean.max())
        rows, counts = np.unique(np.column_stack(problem.prior()), axis=0, return_counts=True)
        checks.integer("the number of distinct arms, for a floor", len(rows), 1, _MAX_KINDS)
        priors = tuple(zip(map(tuple, rows.tolist()), counts.tolist(), strict=True))
        # Less an allowance for the quadratures, which matters where the floor is the optimum.
        best = problem.expected_best(1).value().item() - 1e-6 * problem.prior_sd.max()
    else:
        best = problem.n_arms / (problem.n_arms + 1)
    with one_blas_thread():
        rewards = [
            _reward_bound(priors, problem.n_arms, problem.horizon, x) for x in {False, tight}
        ]
    reward, method = min(rewards)
    return Floor(max(float(problem.horizon * best - reward), 0.0), method)


def floor_of_game(game: Game, tight: bool) -> Floor:
    """As `regret_floor`, but `tight` only where that is possible."""
    problem = _of_game(game)
    return regret_floor(problem, tight and _allows_tight(problem))


def _of_game(game: Game) -> ArmsProblem:
    if game.problem.vary:
        raise ValueError("No floor is known for a distribution of games.")
    return _checked(game.problem)


def _checked(problem: object) -> ArmsProblem:
    if not isinstance(problem, Problem):
        raise TypeError(
            f"problem={checks.brief(problem)} is not allowed: pass an environment or its id."
        )
    if not isinstance(problem, GaussianProblem | BernoulliProblem):
        raise ValueError("A floor is known only for Gaussian and Bernoulli arms.")
    problem.require_one_game("A floor")
    faults = {
        f"goal={problem.goal!r}": problem.goal != "total",
        f"more than {_MAX_HORIZON:,} rounds": problem.horizon > _MAX_HORIZON,
        "correlated arms": getattr(problem, "prior_cov", None) is not None,
        "clipped rewards": getattr(problem, "clip", None) is not None,
        "a flat prior": np.isinf(getattr(problem, "prior_sd", 0)).any(),
        str(departure_of(problem)): departure_of(problem),
    }
    for fault in [name for name, is_there in faults.items() if is_there]:
        raise ValueError(f"No floor is known for {fault}.")
    return problem


Priors = tuple[tuple[tuple[float, ...], int], ...]  # (mean, sd, noise) and how many arms have it


def _gaussian_arms(priors: Priors, horizon: int) -> _Arms:
    arms = [
        GaussianArm(mean, sd, noise, horizon) if sd else KnownArm(mean, horizon)
        for (mean, sd, noise), _ in priors
    ]
    lowest = max(mean - 6 * sd for (mean, sd, _), _ in priors)
    # The integrand jumps at each arm's first index, and bends at each arm's own scale below it.
    ends = {lowest}
    for arm, ((_, sd, _), _) in zip(arms, priors, strict=True):
        ends |= set(
            np.maximum(arm.index - sd * np.array([0, 0.1, 0.3, 0.6, 1, 1.5, 2, 3, 4, 6]), lowest)
        )
    edges, (nodes, weights) = np.array(sorted(ends)), legendre(12)
    widths = np.diff(edges)[:, None]
    fees = (edges[:-1, None] + widths * nodes).ravel()
    kinds: list[tuple[ChargedArm, int]] = [
        (arm, n) for arm, (_, n) in zip(arms, priors, strict=True)
    ]
    return _Arms(kinds, lowest, fees, (widths * weights).ravel())


def _bernoulli_arms(n_arms: int, horizon: int, tight: bool) -> _Arms:
    """The integrand falls in steps, so each stretch counts at its left end, which is safe."""
    count = min(1000, 10**7 // horizon**2) if tight else min(20_000, 10**9 // horizon**2)
    kinds: list[tuple[ChargedArm, int]] = [(BernoulliArm(horizon, count), n_arms)]
    return _Arms(kinds, 0.0, np.linspace(0, 1, count + 1)[:-1], np.full(count, 1 / count))


@functools.lru_cache(maxsize=32)
def _reward_bound(
    priors: Priors | None, n_arms: int, horizon: int, tight: bool
) -> tuple[float, str]:
    arms = _gaussian_arms(priors, horizon) if priors else _bernoulli_arms(n_arms, horizon, tight)
    bound = horizon * arms.lowest + float(arms.weights @ _expected_pulls(arms, horizon))
    if not tight:
        return bound, "the Whittle integral"
    saving = _hindsight_saving(arms, n_arms * horizon, "gaussian" if priors else "bernoulli")
    return bound - saving, "penalised hindsight, at 99.9% confidence"


def _expected_pulls(arms: _Arms, horizon: int) -> Floats:
    """For each fee, E min(T, Σ pulls before each arm is given up)."""
    from scipy.signal import fftconvolve

    total = np.eye(1, horizon).repeat(len(arms.fees), axis=0)  # the law of that sum, below T
    for arm, count in arms.kinds if len(arms.fees) else ():
        law = arm.stopping_law(arms.fees)[:, :horizon]
        while count:
            if count % 2:
                total = fftconvolve(total, law, axes=1)[:, :horizon]
            law, count = fftconvolve(law, law, axes=1)[:, :horizon], count // 2
    return np.asarray(horizon - total @ np.arange(horizon, 0, -1))


def _hindsight_saving(arms: _Arms, pulls: int, family: str) -> float:
    """The higher of two lower limits, since the learned penalty may not suit an unusual game."""
    size, wanted = max(1, _PULLS_AT_ONCE // pulls), min(50_000, _PULLS_SIMULATED // pulls)
    draws = (hindsight.Futures.drawn(arms.kinds, size, seed) for seed in range(-(-wanted // size)))
    savings = np.hstack([hindsight.savings(futures, arms.lowest, family) for futures in draws])
    errors = savings.std(axis=1, ddof=1) / math.sqrt(savings.shape[1])
    return float((savings.mean(axis=1) - _STANDARD_ERRORS * errors).max())
