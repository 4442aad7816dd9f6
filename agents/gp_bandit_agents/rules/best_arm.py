"""Rules built on the chance that each arm is the best."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_ndtr, softmax

from gp_bandit_agents.core.index_agent import ArmsPosteriorAgent, Rule, RulePlayer
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.ucb import gumbels
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arms.best_arm import best_arm_law, beta_densities, normal_densities
from gp_bandit_envs.arrays import Floats

MAX_ARMS = 300
Law = tuple[Floats, Floats]


def ids(belief: Any, round: Round, law: Law) -> Floats:
    """1 at the arm drawn from the best mixture of two, and at any arm that is just like it."""
    (chances, shifts), mean, episodes = law, belief.mean.T, np.arange(len(law[0]))
    # By episode, arm a and best arm j: E[(θ_j − θ_a) 1(j is best)].
    gaps = chances[:, None] * (mean[:, None] - mean[..., None]) - shifts
    regret = np.maximum((gaps + np.einsum("ejj->ej", shifts)[:, None]).sum(axis=2), 0)
    information = (shifts**2 / np.maximum(chances, 1e-150)[:, None]).sum(axis=2)

    # Arm a with the chance q, and otherwise arm b. The ratio is convex in q.
    b_regret, b_information = regret[:, None], information[:, None]
    more_regret, more = regret[..., None] - b_regret, information[..., None] - b_information
    q = np.fmin(np.fmax(b_regret / more_regret - 2 * b_information / more, 0), 1)
    ratio = np.fmin((b_regret + q * more_regret) ** 2 / (b_information + q * more), math.inf)
    ratio[more_regret < 0] = math.inf  # each pair comes twice, and rounding must not pick the order
    a, b = np.divmod(ratio.reshape(len(mean), -1).argmin(axis=1), len(belief.mean))
    drawn: Any = np.where(round.draws.uniform(1)[:, 0] < q[episodes, a, b], a, b)
    has_nothing_to_learn = ~(information.max(axis=1) > 0) | (regret.min(axis=1) == 0)
    drawn = np.where(has_nothing_to_learn, mean.argmax(axis=1), drawn)
    is_alike = (belief.mean == belief.mean[drawn, episodes]) & (
        belief.sd == belief.sd[drawn, episodes]
    )
    return np.asarray(is_alike, np.float64)


def top_two(belief: Any, round: Round, law: Law, *, beta: float) -> Floats:
    """The log of the chance that two draws lead to each arm, plus a Gumbel draw."""
    chances, mean, sd = law[0], belief.mean.T, belief.sd.T
    chances = np.where(
        chances.sum(axis=1, keepdims=True) > 0, chances, mean == mean.max(1)[:, None]
    )
    leads = np.arange(len(belief.mean)) == chances.argmax(axis=1)[:, None]
    others = np.where(leads, 0.0, chances)
    rest = others.sum(axis=1, keepdims=True)
    # Beyond the quadrature's reach, an arm challenges by its chance of passing the leader.
    z = (mean - mean[leads][:, None]) / np.hypot(sd, sd[leads][:, None])
    far = softmax(np.where(leads, -math.inf, log_ndtr(np.fmax(z, -1e100))), axis=1)
    challengers = np.nan_to_num(np.where(rest > 1e-8, others / rest, far))
    odds = others / np.maximum(1 - others, 0.5)
    second = chances[leads][:, None] * challengers + chances * (odds.sum(axis=1)[:, None] - odds)
    played = np.maximum(beta * chances + (1 - beta) * second, 1e-300)
    return np.asarray(np.log(played.T) + gumbels(round, len(belief.mean)))


def _n_nodes(problem: Any, seen: int = 0) -> int:
    """A normal's nodes follow it. A Beta's are fixed, and must resolve its narrowest state."""
    if problem.family == "gaussian":
        return math.ceil(40 * (1 + 0.45 * math.log(problem.n_arms)))
    pulls = problem.horizon if seen < problem.horizon else 1 << seen.bit_length()  # with a history
    return math.ceil(5 * math.sqrt(problem.n_arms + pulls)) + 10


class _Player(RulePlayer):
    def floats_per_episode(self) -> int:
        n_arms = len(self.belief.mean)
        return 100 * n_arms * (n_arms + _n_nodes(self.problem))  # small batches stay in the cache


@dataclass(eq=False, kw_only=True)
class _BestArmAgent(ArmsPosteriorAgent):
    _families: ClassVar[Any] = ("gaussian", "bernoulli")
    _player: ClassVar[Any] = _Player

    @classmethod
    def _plays(cls, problem: Any) -> bool:
        is_independent = getattr(problem, "prior_cov", None) is None
        return super()._plays(problem) and is_independent and problem.n_arms <= MAX_ARMS

    def _unplayable(self, problem: Problem) -> str:
        detail = f" that are correlated, or more than {MAX_ARMS}" * super()._plays(problem)
        return super()._unplayable(problem) + detail

    def _rule_for(self, problem: Problem) -> Rule:
        rule: Any = super()._rule_for(problem)
        densities: Any = {
            "gaussian": lambda belief, n: normal_densities(belief.mean, belief.sd, n),
            "bernoulli": lambda belief, n: beta_densities(belief.a, belief.b, n),
        }[problem.family]
        return lambda belief, round: rule(
            belief, round, best_arm_law(densities(belief, _n_nodes(problem, round.seen)))
        )


@dataclass(eq=False, kw_only=True)
class IDS(_BestArmAgent):
    """a draw from the mixture of arms with the least (expected regret)² / information

    Russo and Van Roy's information-directed sampling, in which an arm's information is the variance
    of its mean given which arm is best.
    """

    name, _rule = "ids", ids


@dataclass(eq=False, kw_only=True)
class TopTwo(_BestArmAgent):
    """Thompson's choice with the chance β, and otherwise its next different choice

    Russo's top-two Thompson sampling, which is made for `goal="choice"`.
    """

    beta: float = 0.5
    name, _rule = "top-two", top_two

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("beta", self.beta, 0, 1)
