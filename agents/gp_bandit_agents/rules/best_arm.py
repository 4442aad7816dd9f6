"""Rules built on the chance that each arm is the best."""

import math
from typing import Unpack

import numpy as np
from scipy.special import log_ndtr, softmax

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, CannotPlay, Problem, checks
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.numerics.jit import compiled_in_place

MAX_ARMS, DRAWS = 300, 500


def sampled_law(belief: Belief, round: Round) -> tuple[Floats, Floats]:
    """What `Belief.best_arm_law` gives, from joint draws."""
    draws = np.array([belief.draw(round.draws).T for _ in range(DRAWS)]).transpose(1, 2, 0)
    is_best = draws == draws.max(axis=1, keepdims=True)
    shares = is_best / is_best.sum(axis=1, keepdims=True) / DRAWS
    return shares.sum(axis=2), (draws - draws.mean(axis=2, keepdims=True)) @ shares.swapaxes(1, 2)


def _best_arm_law(belief: Belief, round: Round) -> tuple[Floats, Floats]:
    if not hasattr(belief, "best_arm_law"):
        return sampled_law(belief, round)
    is_within = round.seen < round.horizon  # a history can take it beyond
    return belief.best_arm_law(round.horizon if is_within else 1 << round.seen.bit_length())


def ids(belief: Belief, round: Round) -> Floats:
    """1 at the arm drawn from the best mixture of two, and at any arm that is just like it."""
    (chances, shifts), mean = _best_arm_law(belief, round), belief.mean.T
    episodes = np.arange(len(mean))
    # By episode, arm a and best arm j: E[(θ_j − θ_a) 1(j is best)].
    gaps = chances[:, None] * (mean[:, None] - mean[..., None]) - shifts
    regret = np.maximum((gaps + np.einsum("ejj->ej", shifts)[:, None]).sum(axis=2), 0)
    information = (shifts**2 / np.maximum(chances, 1e-150)[:, None]).sum(axis=2)

    drawn = np.empty(len(mean), np.int64)
    whole, chance = np.ascontiguousarray, round.draws.uniform(1).ravel()
    _draw_from_best_pairs(whole(regret), whole(information), chance, drawn)
    has_nothing_to_learn = ~(information.max(axis=1) > 0) | (regret.min(axis=1) == 0)
    drawn = np.where(has_nothing_to_learn, mean.argmax(axis=1), drawn)
    is_alike = (belief.mean == belief.mean[drawn, episodes]) & (
        belief.sd == belief.sd[drawn, episodes]
    )
    return np.asarray(is_alike, np.float64)


@compiled_in_place
def _draw_from_best_pairs(regret: Floats, information: Floats, u: Floats, drawn: Ints) -> None:
    """Arm a with the chance q, and otherwise arm b. The ratio is convex in q."""
    for e in range(len(drawn)):
        least, drawn[e] = math.inf, 0
        for a in range(regret.shape[1]):
            for b in range(regret.shape[1]):
                more_regret = regret[e, a] - regret[e, b]
                more = information[e, a] - information[e, b]
                q = regret[e, b] / more_regret - 2 * information[e, b] / more
                q = min(q, 1.0) if q > 0 else 0.0
                mixed = regret[e, b] + q * more_regret
                ratio = mixed * mixed / (information[e, b] + q * more)
                # Each pair comes twice, and rounding must not pick the order.
                if (more_regret >= 0) & (ratio < least):
                    least, drawn[e] = ratio, a if u[e] < q else b


def top_two(belief: Belief, round: Round, *, beta: float) -> Floats:
    """The log of the chance that two draws lead to each arm, plus a Gumbel draw."""
    chances, mean, sd = _best_arm_law(belief, round)[0], belief.mean.T, belief.sd.T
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
    return np.asarray(np.log(played.T) + round.gumbels(len(belief.mean)))


class _BestArmAgent(IndexAgent):
    needs, sizes = ("draw",), ()

    def require(self, problem: Problem, belief: Belief) -> None:
        super().require(problem, belief)
        if len(belief.mean) > MAX_ARMS:
            raise CannotPlay(f"it takes at most {MAX_ARMS} arms")

    def floats_per_episode(self, belief: Belief) -> int:
        drawn = 0 if hasattr(belief, "best_arm_law") else 16 * DRAWS  # small batches stay in cache
        return len(belief.mean) * (50 * len(belief.mean) + drawn)


class IDS(_BestArmAgent):
    """a draw from the mixture of arms with the least (expected regret)² / information

    Russo and Van Roy's information-directed sampling, in which an arm's information is the variance
    of its mean given which arm is best.
    """

    name, rule = "ids", staticmethod(ids)


class TopTwo(_BestArmAgent):
    """Thompson's choice with the chance β, and otherwise its next different choice

    Russo's top-two Thompson sampling, which is made for `goal="choice"`.
    """

    name, rule = "top-two", staticmethod(top_two)

    def __init__(self, *, beta: float = 0.5, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.number("beta", beta, 0, 1)
        self.beta = beta
