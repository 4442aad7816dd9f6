"""Each exercise's answer, its test inputs and its usual mistakes.

Every function here takes a last argument, `slip`, that names a mistake to make on purpose.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr

from gp_bandit_envs.arrays import Floats

_Function = Callable[..., Any]


@dataclass(frozen=True)
class Exercise:
    solution: _Function
    cases: list[tuple[Any, ...]]
    hint: str
    slips: dict[str, str]

    def mistakes(self) -> Iterator[tuple[_Function, str]]:
        for slip, hint in self.slips.items():
            yield functools.partial(self.solution, slip=slip), hint


EXERCISES: dict[str, Exercise] = {}


def _exercise(
    cases: list[tuple[Any, ...]], hint: str, **slips: str
) -> Callable[[_Function], _Function]:
    def register(solution: _Function) -> _Function:
        arrays = [tuple(np.array(x) if isinstance(x, list) else x for x in case) for case in cases]
        EXERCISES[solution.__name__] = Exercise(solution, arrays, hint, slips)
        return solution

    return register


def _f(z: Floats) -> Floats:
    return np.asarray(z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(math.tau))


_VARIANCE = "A variance and a standard deviation have changed places: check each square and root."
_BELIEFS = [
    ([1.0, 0.6, -0.2, 0.9], [0.3, 1.0, 2.0, 0.1]),
    ([0.0, 0.5], [2.0, 0.5]),
    ([-1.0, -1.0, -3.0], [0.7, 1.5, 4.0]),
]


@_exercise(
    [(2.0, 3, 6.0), (0.0, 0, -1.5), (-0.4, 9, 0.6)],
    "The old total is mean × count. Add the reward, and divide by the new count.",
    count="`count` is the number of rewards before this one, so divide by count + 1.",
    halves="That weighs the new reward as much as all earlier ones together.",
)
def running_mean(mean: float, count: int, reward: float, slip: str = "") -> float:
    return mean + (reward - mean) / {"count": max(count, 1), "halves": 2}.get(slip, count + 1)


@_exercise(
    [([0.2, 1.0, -0.5, 0.4], 0.2), ([1.0, 1.0, 0.0], 0.3), ([-2.0, -1.0], 0.0)],
    "Every arm gets ε/K, and the arms with the highest mean share 1 − ε.",
    ties="When arms tie for the best mean they must share: argmax takes only the first.",
    others="An exploring pull is uniform over all arms, the best one included.",
)
def epsilon_greedy_chances(means: Floats, epsilon: float, slip: str = "") -> Floats:
    best = np.arange(len(means)) == means.argmax() if slip == "ties" else means == means.max()
    explored = ~best if slip == "others" else np.ones(len(means))
    return np.asarray(epsilon * explored / explored.sum() + (1 - epsilon) * best / best.sum())


@_exercise(
    [(0.0, 2.0, 3.0, 0.5), (1.0, 0.5, -1.0, 2.0), (-3.0, 1.0, [0.0, 2.0], 1.0)],
    "Precisions 1/sd² add, and the new mean is the precision-weighted average. Return (mean, sd). "
    "`value` may be an array, which gives one new mean for each entry, so use numpy.",
    variance="You return the variance. The second value must be its square root.",
    unsquared=_VARIANCE,
)
def update_belief(
    mean: float, sd: float, value: float, noise_sd: float, slip: str = ""
) -> tuple[float, float]:
    power = 1 if slip == "unsquared" else 2
    precision = sd**-power + noise_sd**-power
    new_mean = (mean * sd**-power + value * noise_sd**-power) / precision
    return new_mean, precision ** (-1 if slip == "variance" else -1 / power)


@_exercise(
    [(*belief, noise) for belief, noise in zip(_BELIEFS, (1.0, 2.0, 0.5), strict=True)],
    "Take it in steps: σ̃, the best mean among the other arms, z = −|gap|/σ̃, and then σ̃ f(z).",
    sign="The absolute value is lost: z = −|gap|/σ̃ is never positive.",
    other_sign="The absolute value is lost: z = −|gap|/σ̃ is never positive, for the leader too.",
    own="The leader must be compared with the best of the other arms, not with itself.",
    sd="That uses σ, the sd of the truth. It needs σ̃, the sd of the change in the mean.",
    variance=_VARIANCE,
    noise=_VARIANCE,
)
def kg_values(mean: Floats, sd: Floats, noise_sd: float, slip: str = "") -> Floats:
    step = sd**2 / np.sqrt(sd**2 + (noise_sd if slip == "noise" else noise_sd**2))
    step = {"sd": sd, "variance": step**2}.get(slip, step)
    gap = mean - [
        mean.max() if slip == "own" else np.delete(mean, i).max() for i in range(len(mean))
    ]
    return step * _f({"sign": -gap, "other_sign": gap}.get(slip, -np.abs(gap)) / step)


@_exercise(
    [([1.0, 0.6], [0.01, 0.2], 0, 10), ([0.0, -1.0, 2.0], [0.3, 0.1, 0.05], 9, 10)],
    "It is μ + rν, where r counts the rounds after this one.",
    count="t rounds are finished and this one is under way, so T − t − 1 come after it.",
)
def okg_scores(mean: Floats, nu: Floats, t: int, horizon: int, slip: str = "") -> Floats:
    return mean + (horizon - t - (slip != "count")) * nu


@_exercise(
    [
        ([1.0, 0.6, -0.2], [0.3, 1.0, 2.0], [0.001, 0.13, 0.27], 0, 0.01, 0.01),
        ([0.0, 0.5], [2.0, 0.5], [0.4, 0.05], 7, 0.02, 0.1),
    ],
    "Follow the four lines in order: κ, ν_R, π_t and ρ.",
    root="max(κ_R, min κ) divides the square root. It does not stand under it.",
    floor="ν_R needs its floor: σ max(κ_R, κ), arm by arm, which is np.maximum.",
    variance=_VARIANCE,
)
def orkg_scores(
    mean: Floats, sd: Floats, nu: Floats, t: int, kappa_r: float, delta: float, slip: str = ""
) -> Floats:
    kappa = nu / (sd**2 if slip == "variance" else sd)
    width = math.sqrt(2 * math.log(2 * len(mean) * (math.pi * (t + 1)) ** 2 / (6 * delta)))
    rho = width / max(kappa_r, kappa.min()) ** (0.5 if slip == "root" else 1)
    return np.asarray(mean + rho * (nu if slip == "floor" else sd * np.maximum(kappa_r, kappa)))


@_exercise(
    [([[0, 1], [0, 2], [2, 3]], 2.0), ([[0, 1, 2], [1, 2, 3]], 0.5)],
    "Entry (i, j) is item_sd² times the number of items that subsets i and j share.",
    unsquared=_VARIANCE,
)
def subset_covariance(subsets: Floats, item_sd: float, slip: str = "") -> Floats:
    shared = np.array([[len(set(a) & set(b)) for b in subsets] for a in subsets], np.float64)
    return shared * (item_sd if slip == "unsquared" else item_sd**2)


@_exercise(
    [
        ([20.0, 16.0, 22.0], [[12.0, 6.0, 3.0], [6.0, 7.0, 4.0], [3.0, 4.0, 15.0]], 2, 19.0, 3.0),
        ([0.0, 1.0], [[1.0, -0.5], [-0.5, 2.0]], 0, 2.0, 0.5),
        ([1.0, 0.0, 2.0], [[1.0, 0.0, 1.0], [0.0, 1.0, 1.0], [1.0, 1.0, 2.0]], 2, 4.0, 1.0),
    ],
    "Both updates use column `arm` of Σ, divided by Σ[arm, arm] + σε². Return (mean, cov). "
    "Σ may be singular, as this lab's is, so a form that inverts it will not do.",
    unsquared=_VARIANCE,
    inner="Σ falls by an outer product, np.outer(column, column), not by column * column.",
)
def update_correlated(
    mean: Floats, cov: Floats, arm: int, value: float, noise_sd: float, slip: str = ""
) -> tuple[Floats, Floats]:
    column = cov[:, arm]
    spread = column[arm] + (noise_sd if slip == "unsquared" else noise_sd**2)
    product = column * column if slip == "inner" else np.outer(column, column)
    return mean + column * (value - mean[arm]) / spread, cov - product / spread


@_exercise(
    [(4,), (1,), (10,)],
    "Cut [0, 1] into `horizon` equal cells, and return the centre of each.",
    ends="Those points include 0 and 1. The strategy plays the centres of the cells.",
    left="Those are the left edges of the cells. Add half a cell.",
)
def grid_points(horizon: int, slip: str = "") -> Floats:
    if slip == "ends":
        return np.linspace(0, 1, horizon)
    return (np.arange(horizon) + 0.5 * (slip != "left")) / horizon


@_exercise(
    [(*belief, best) for belief, best in zip(_BELIEFS, (0.8, 1.0, -2.0), strict=True)],
    "With z = (μ − best)/σ, it is σ (z Φ(z) + φ(z)).",
    absolute="Unlike KG, EI takes no absolute value: a mean above the best counts in full.",
    chance="That is the chance of an improvement. EI also weighs its size.",
    variance=_VARIANCE,
)
def expected_improvement(mean: Floats, sd: Floats, best: float, slip: str = "") -> Floats:
    sd = sd**2 if slip == "variance" else sd
    z = (mean - best) / sd
    return np.asarray(
        ndtr(z) if slip == "chance" else sd * _f(-abs(z) if slip == "absolute" else z)
    )


@_exercise(
    [([3.0, 5.0, 10.0, 4.0], [2.0, 5.5, 8.0, 3.0]), ([0.1, 0.9, 0.5], [0.3, 1.0, 0.9])],
    "With d = a − b, return (d.mean(), 1.96 × d.std(ddof=1) / √n).",
    unpaired="That treats a and b as independent. Subtract first, episode by episode.",
    spread="That is the spread of one episode. The error of a mean is √n times smaller.",
    biased="Use ddof=1, the sample standard deviation.",
    variance=_VARIANCE,
)
def paired_interval(a: Floats, b: Floats, slip: str = "") -> tuple[float, float]:
    variance = (
        a.var(ddof=1) + b.var(ddof=1)
        if slip == "unpaired"
        else (a - b).var(ddof=int(slip != "biased"))
    )
    spread = variance if slip == "variance" else math.sqrt(variance)
    return float((a - b).mean()), float(
        1.96 * spread / math.sqrt(1 if slip == "spread" else len(a))
    )


@_exercise(
    [([0.5, 0.2, 1.0], [4, 10, 1], 15), ([[0.0, 1.0], [0.6, 0.5]], [[1, 2], [5, 4]], 6)],
    "It is m + √(2 ln t / n), with the given t, in numpy and without a loop.",
    root="Only n's square root divides the bonus: n stands under the root.",
    base="The logarithm is the natural one, np.log.",
)
def ucb_scores(means: Floats, counts: Floats, t: int, slip: str = "") -> Floats:
    log = math.log10(t) if slip == "base" else math.log(t)
    return np.asarray(means + math.sqrt(2 * log) / counts ** (1 if slip == "root" else 0.5))


@_exercise(
    [([3, 1, 10], [1, 4, 2], [0.5, 0.9, 0.1]), ([[0, 2]], [[0, 7]], [[0.3, 0.6]])],
    "It is beta.ppf(u, a, b), where the posterior is Beta(a, b).",
    swapped="The successes belong in a, and the failures in b.",
    prior="The uniform prior adds 1 to both counts.",
)
def thompson_draws(successes: Floats, failures: Floats, u: Floats, slip: str = "") -> Floats:
    a, b = (failures, successes) if slip == "swapped" else (successes, failures)
    return np.asarray(betaincinv(a + (slip != "prior"), b + (slip != "prior"), u))


@_exercise(
    [(1, 1, 0.55, 3), (2, 1, 0.5, 1), (1, 4, 0.6, 4), (3, 2, 0.62, 6), (1, 1, 0.2, 0)],
    "Return 0 for no rounds. Otherwise call the function twice, for a success and for a failure.",
    stopping="You may stop for nothing, so take the larger of 0 and the value of pulling.",
    learning="After a success a is one higher, and after a failure b is.",
)
def stopping_value(a: int, b: int, fee: float, rounds: int, slip: str = "") -> float:
    if not rounds:
        return 0.0
    p, step = a / (a + b), int(slip != "learning")
    won = stopping_value(a + step, b, fee, rounds - 1, slip)
    lost = stopping_value(a, b + step, fee, rounds - 1, slip)
    return max(-math.inf if slip == "stopping" else 0, p - fee + p * won + (1 - p) * lost)


@_exercise(
    [([0.0, 0.3], [0.0, 0.1, 0.5], 0.2), ([0.9], [0.4, 0.7], 0.5)],
    "x[:, None] - y[None, :] holds the difference of every pair.",
    half="The exponent is −r²/2, and the half is missing.",
    unsquared="The length scale is squared too: r = (x − y)/l, and then r².",
)
def rbf_kernel(x: Floats, y: Floats, lengthscale: float, slip: str = "") -> Floats:
    squares = (x[:, None] - y) ** 2 / lengthscale ** (1 if slip == "unsquared" else 2)
    return np.asarray(np.exp(-squares / (1 if slip == "half" else 2)))


@_exercise(
    [
        ([[1.0, 0.5], [0.5, 1.0]], [[0.8, 0.1, 0.4], [0.6, 0.3, 0.0]], [1.0, -0.5], 0.5),
        ([[1.0]], [[0.6, 0.2]], [2.0], 0.1),
    ],
    "Solve (K + σε² I) w = k once. The mean is wᵀy, and the variance 1 − Σ w k down each column.",
    variance="You return the variance. The second value must be its square root.",
    noise=_VARIANCE,
)
def gp_posterior(
    among: Floats, across: Floats, values: Floats, noise_sd: float, slip: str = ""
) -> tuple[Floats, Floats]:
    noise = noise_sd ** (1 if slip == "noise" else 2) * np.eye(len(values))
    weights = np.linalg.solve(among + noise, across)
    variance = 1 - (weights * across).sum(axis=0)
    return weights.T @ values, variance if slip == "variance" else np.sqrt(variance)


@_exercise(
    [
        ([[2.0, 0.5], [0.5, 1.0]], [1.0, -1.0], [[1.0, 0.0], [0.5, 2.0], [-1.0, 1.0]], 2.0),
        ([[4.0]], [2.0], [[1.0], [-3.0]], 0.5),
    ],
    "Solve A θ = b. Each row x of `features` then scores x · θ + α √(xᵀ A⁻¹ x).",
    root="xᵀ A⁻¹ x is a variance, so the bonus needs its square root.",
    inverse="The bonus uses A⁻¹ and not A, so that it falls as data come in.",
)
def lin_ucb_scores(
    gram: Floats, moment: Floats, features: Floats, alpha: float, slip: str = ""
) -> Floats:
    spread = gram if slip == "inverse" else np.linalg.inv(gram)
    bonus = (features @ spread * features).sum(axis=1) ** (1 if slip == "root" else 0.5)
    return np.asarray(features @ np.linalg.solve(gram, moment) + alpha * bonus)


@_exercise(
    [([3.0, 1.0], [1.5, -2.0], 1, 0.5, 0.9), ([0.0, 2.0, 4.0], [0.0, 1.0, 1.0], 0, 2.0, 0.5)],
    "Multiply every count and sum by `forget`, and then add the new pull. Return (counts, sums).",
    one="Every arm's old values fade in each round, and not only those of the arm that was pulled.",
    new="The new value has the weight 1, so add it after the old ones have faded.",
)
def faded_totals(
    counts: Floats, sums: Floats, arm: int, value: float, forget: float, slip: str = ""
) -> tuple[Floats, Floats]:
    pulled = np.arange(len(counts)) == arm
    old = np.where(pulled, forget, 1) if slip == "one" else forget
    new = pulled * (forget if slip == "new" else 1)
    return old * counts + new, old * sums + new * value
