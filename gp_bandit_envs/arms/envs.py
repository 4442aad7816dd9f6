"""The three environments with arms: their arguments and what they mean."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arms.bernoulli import BernoulliProblem, BernoulliTruth
from gp_bandit_envs.arms.drift import BernoulliPhases, Drifting, GaussianPhases
from gp_bandit_envs.arms.expected import ExpectedRegret
from gp_bandit_envs.arms.gaussian import RANGES, GaussianProblem, GaussianTruth, subsets_of
from gp_bandit_envs.arms.tasks import ArmsTasks
from gp_bandit_envs.arms.truth import (
    MAX_ARMS,
    ArmsEpisodes,
    ArmsTruth,
    checked_arms,
    checked_horizon,
)
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import FinalChoice, Goal, Total
from gp_bandit_envs.core.plausibility import warn_if_far
from gp_bandit_envs.core.tasks import Tasks
from gp_bandit_envs.numerics.covariance import checked_covariance

MAX_CORRELATED_ARMS = 2_000
_DEFAULT_ARMS = 10
_GOALS: dict[str, type[Goal]] = {"total": Total, "choice": FinalChoice}


class ArmsEnv(BanditEnv):
    """The base of an environment with arms, which a truth defines. Its problem names the goal."""

    def __init__(
        self,
        truth: ArmsTruth,
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        reward: str = "value",
    ) -> None:
        problem = truth.problem
        if problem.goal == "best":
            raise ValueError("goal='best' is for the GP only: on arms, choose 'total' or 'choice'.")
        goal = _GOALS[checks.one_of("goal", problem.goal, _GOALS)]
        if checks.one_of("reward", reward, ("value", "expected-regret")) != "value":
            truth.goal_with_expected_regret("reward='expected-regret'")
            goal = ExpectedRegret
        super().__init__(Game(problem, truth, goal), observation, render_mode)

    @property
    def means(self) -> Floats:
        """The true means of the current episode. They are for plots and checks, not for players."""
        episodes = self.score().episodes
        assert isinstance(episodes, ArmsEpisodes)
        return np.array(episodes.means[self.row, : self.problem.n_actions])


class GaussianBanditEnv(ArmsEnv):
    """`GaussianBandit-v0`: arms with normal noise, whose means each `reset` draws from the prior.

    Action: `Discrete(n_arms)`. Reward: the arm's mean plus noise. The episode terminates after
    `horizon` pulls. `info["regret"]` is Σ (best mean − mean of the arm played) so far.

    Args:
        noise_sd, prior_mean, prior_sd: One number, or one per arm. `prior_sd=None` is 1 for drawn
            means, and flat (inf) for fixed ones.
        prior_cov: A covariance of the means, in place of `prior_sd`. It may be singular.
        means: Fixed means in place of drawn ones. They set `n_arms`.
        shuffle: Permute the fixed means in each episode. Noise and prior stay with the position.
        clip: `(low, high)` for the rewards. Regret still counts the unclipped means.
        observation: `"posterior"`, `"relative"`, `"history"` or `"last"`.
        goal: `"total"`, or `"choice"`, which pays the mean of the arm that looks best at the end.
        reward: `"expected-regret"` pays μ of the arm played minus E[best mean | history].
        drift: The share d of a mean's variance that each round draws anew. The player is told it.
        phases: A row of means for each of equal stretches of the horizon, in place of `means`.
        n_initial: Rounds that `reset` plays, on each arm in turn in a random order, and lists in
            `info["initial"]`.
        vary: Arguments to draw for each episode and tell the player: `horizon`, `n_arms`,
            `noise_sd`, `prior_mean`, `prior_sd`, `drift`. Each is a distribution, a list or a
            constant.
        truth: What really generates an episode, which is never told: the last four, or `means`.
    """

    def __init__(
        self,
        n_arms: int = _DEFAULT_ARMS,
        horizon: int = 100,
        noise_sd: ArrayLike = 1.0,
        prior_mean: ArrayLike = 0.0,
        prior_sd: ArrayLike | None = None,
        prior_cov: ArrayLike | None = None,
        means: ArrayLike | None = None,
        shuffle: bool = True,
        clip: tuple[float, float] | None = None,
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        goal: str = "total",
        reward: str = "value",
        drift: float = 0.0,
        phases: ArrayLike | None = None,
        n_initial: int = 0,
        vary: Mapping[str, object] | None = None,
        truth: Mapping[str, object] | None = None,
        **unknown: object,
    ) -> None:
        self.refuse_unknown(unknown)
        tasks = ArmsTasks(vary, truth, [*RANGES, "drift"])
        fixed, stages = _fixed(means, phases, -checks.LARGEST, checks.LARGEST)
        drift = checks.number("drift", drift, 0, 1)
        drifts = drift or "drift" in tasks.vary or "drift" in tasks.truth
        if drifts and (fixed is not None or prior_cov is not None or "means" in tasks.truth):
            raise ValueError("drift is not allowed with means, phases or prior_cov.")
        n_arms, horizon = _sizes(n_arms, horizon, fixed, tasks)
        cov = None
        if prior_cov is not None:
            tasks.refuse("vary", ["n_arms", "prior_sd"], "with prior_cov, which sets it")
            tasks.refuse("truth", ["prior_sd"], "with prior_cov, which sets it")
            if prior_sd is not None:
                raise ValueError("prior_sd and prior_cov are both given: pass one of them.")
            checks.integer("n_arms (with prior_cov)", n_arms, 1, MAX_CORRELATED_ARMS)
            cov = checked_covariance("prior_cov", prior_cov, n_arms, f"n_arms={n_arms}")
            prior_sd = np.sqrt(np.maximum(np.diag(cov), 0))
        elif prior_sd is None:
            prior_sd = 1.0 if fixed is None else math.inf
        widest = checks.LARGEST if drifts or tasks.prior_draws_means(fixed) else math.inf
        problem = GaussianProblem(
            n_arms=n_arms,
            horizon=horizon,
            noise_sd=checks.one_or_each("noise_sd", noise_sd, n_arms, "arm", 0),
            prior_mean=checks.one_or_each("prior_mean", prior_mean, n_arms, "arm"),
            prior_sd=checks.one_or_each("prior_sd", prior_sd, n_arms, "arm", 0, widest),
            prior_cov=cov,
            clip=None if clip is None else checks.interval("clip", clip),
            goal=goal,
            drift=drift,
            n_initial=checks.integer("n_initial", n_initial, 0),
        )
        made = tasks.applied_to(
            (Drifting if drifts else GaussianTruth)(problem, fixed, shuffle)
            if stages is None
            else GaussianPhases(problem, shuffle=shuffle, phases=stages)
        )
        if fixed is not None and not tasks.vary.keys() & {"prior_mean", "prior_sd"}:
            # Shuffled, the lowest and the highest mean can each meet any arm's prior.
            met = np.array([[fixed.min()], [fixed.max()]]) if shuffle else fixed
            cure = "change prior_mean= and prior_sd=, or leave them out for a flat prior"
            warn_if_far("Some means are", met, problem.prior_mean, problem.prior_sd, cure)
        super().__init__(made, observation, render_mode, reward=reward)


class SubsetBanditEnv(ArmsEnv):
    """`SubsetBandit-v0`: online subset selection (Ryzhov and Powell 2009).

    Each item has a value drawn from N(0, item_sd²). An arm is a subset of `subset_size` items, in
    the order of `problem.subsets`, and its mean is the sum of their values. Arms that share items
    are therefore correlated. Actions, reward, end and regret are those of `GaussianBandit-v0`.

    Args:
        item_sd: One number, or one per item.
        noise_sd: One number, or one per arm.
    """

    def __init__(
        self,
        n_items: int = 7,
        subset_size: int = 3,
        item_sd: ArrayLike = 1.0,
        noise_sd: ArrayLike = 1.0,
        horizon: int = 50,
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        goal: str = "total",
        n_initial: int = 0,
        **unknown: object,
    ) -> None:
        self.refuse_unknown(unknown)
        n_items = checks.integer("n_items", n_items, 1, MAX_CORRELATED_ARMS)
        subset_size = checks.integer("subset_size", subset_size, 1, n_items)
        n_arms = math.comb(n_items, subset_size)
        if n_arms > MAX_CORRELATED_ARMS:
            raise ValueError(
                f"n_items={n_items} and subset_size={subset_size} make {checks.brief(n_arms)} "
                f"arms, and the limit for correlated arms is {MAX_CORRELATED_ARMS:,}."
            )
        horizon = checked_horizon(horizon)
        variances = checks.one_or_each("item_sd", item_sd, n_items, "item", 0) ** 2
        subsets = subsets_of(n_items, subset_size)
        membership = np.zeros((n_arms, n_items))
        np.put_along_axis(membership, subsets, 1.0, axis=1)
        cov = (membership * variances) @ membership.T
        problem = GaussianProblem(
            n_arms=n_arms,
            horizon=horizon,
            noise_sd=checks.one_or_each("noise_sd", noise_sd, n_arms, "arm", 0),
            prior_mean=np.zeros(n_arms),
            prior_sd=np.sqrt(np.diag(cov)),
            prior_cov=cov,
            subsets=subsets,
            goal=goal,
            n_initial=checks.integer("n_initial", n_initial, 0),
        )
        Tasks().require_room(problem, repeats=True)
        super().__init__(GaussianTruth(problem), observation, render_mode)


class BernoulliBanditEnv(ArmsEnv):
    """`BernoulliBandit-v0`: arms that pay 1 or 0, with chances drawn uniformly from [0, 1].

    Actions, end and regret are those of `GaussianBandit-v0`. `means` fixes the chances, and
    `shuffle` permutes them in each episode. The player's prior stays uniform. `goal`, `reward`,
    `phases` and `n_initial` are as there too. `vary` takes `horizon` and `n_arms`, and `truth`
    takes `means`.
    """

    def __init__(
        self,
        n_arms: int = _DEFAULT_ARMS,
        horizon: int = 100,
        means: ArrayLike | None = None,
        shuffle: bool = True,
        observation: str = "posterior",
        render_mode: str | None = None,
        *,
        goal: str = "total",
        reward: str = "value",
        phases: ArrayLike | None = None,
        n_initial: int = 0,
        vary: Mapping[str, object] | None = None,
        truth: Mapping[str, object] | None = None,
        **unknown: object,
    ) -> None:
        self.refuse_unknown(unknown)
        tasks = ArmsTasks(vary, truth, ())
        fixed, stages = _fixed(means, phases, 0, 1)
        n_arms, horizon = _sizes(n_arms, horizon, fixed, tasks)
        n_initial = checks.integer("n_initial", n_initial, 0)
        problem = BernoulliProblem(n_arms=n_arms, horizon=horizon, goal=goal, n_initial=n_initial)
        made = tasks.applied_to(
            BernoulliTruth(problem, fixed, shuffle)
            if stages is None
            else BernoulliPhases(problem, shuffle=shuffle, phases=stages)
        )
        super().__init__(made, observation, render_mode, reward=reward)


def _fixed(
    means: ArrayLike | None, phases: ArrayLike | None, low: float, high: float
) -> tuple[Floats | None, Floats | None]:
    """The first round's means, if they are fixed, and any phases."""
    if phases is None:
        return None if means is None else checks.vector("means", means, low, high), None
    stages = checks.floats("phases", phases, low, high)
    if means is not None or stages.ndim != 2 or not stages.size:
        raise ValueError(
            f"phases={checks.brief(phases)} is not allowed: it takes the place of means, and must "
            "have a row of means for each phase, as in [[0.2, 0.8], [0.8, 0.2]]."
        )
    return stages[0], stages


def _sizes(n_arms: int, horizon: int, means: Floats | None, tasks: ArmsTasks) -> tuple[int, int]:
    """The largest game's."""
    if means is not None:
        tasks.refuse("vary", ["n_arms"], "with means=, whose length is the number of arms")
    horizon = checked_horizon(horizon)
    return tasks.largest("n_arms", _count_arms(n_arms, means)), tasks.largest("horizon", horizon)


def _count_arms(n_arms: int, means: Floats | None) -> int:
    n_arms = checked_arms(n_arms)
    if means is None:
        return n_arms
    if n_arms not in (_DEFAULT_ARMS, len(means)):
        raise ValueError(
            f"n_arms={n_arms} disagrees with means or phases, which give {len(means)} arms: "
            "leave n_arms out."
        )
    return checks.integer("len(means)", len(means), 1, MAX_ARMS)
