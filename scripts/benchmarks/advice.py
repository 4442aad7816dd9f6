"""How often `advise` is wrong, by seeded simulation: false winners, power, and early stops."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gp_bandit_agents import advise

Rng = np.random.Generator
Sample = Callable[[Rng], pd.DataFrame]
SURE = 0.975
TOLERANCE = 0.01


def rows(*samples: Any) -> pd.DataFrame:
    names = np.repeat([f"arm {i}" for i in range(len(samples))], [len(x) for x in samples])
    return pd.DataFrame({"alternative": names, "value": np.concatenate(samples)})


def summaries(*samples: Any) -> pd.DataFrame:
    figures = [(f"arm {i}", x.mean(), x.std(ddof=1), len(x)) for i, x in enumerate(samples)]
    return pd.DataFrame(figures, columns=["alternative", "mean", "sd", "n"])


def counts(successes: Any, trials: Any) -> pd.DataFrame:
    return pd.DataFrame({"alternative": ["old", "new"], "successes": successes, "trials": trials})


def revenue(rng: Rng, visitors: int) -> Any:
    """One visitor in 20 buys, for a log-normal amount."""
    return (rng.random(visitors) < 0.05) * rng.lognormal(3, 1, visitors)


def normal(sizes: tuple[int, ...], sds: tuple[float, ...] = (1, 1)) -> Sample:
    return lambda rng: rows(*(rng.normal(0, sd, n) for n, sd in zip(sizes, sds, strict=True)))


def paired(rng: Rng) -> pd.DataFrame:
    batches = rng.normal(0, 5, 6)
    return rows(*(batches + rng.normal(size=(2, 6)))).assign(batch=[*range(6)] * 2)


def ramp(rng: Rng) -> pd.DataFrame:
    weeks = [((18_000, 2000), 0.05), ((10_000, 10_000), 0.1)]
    return pd.concat(counts(rng.binomial(n, rate), n).assign(week=rate) for n, rate in weeks)


EQUAL_MEANS: dict[str, Sample] = {
    "2 rows each": normal((2, 2)),
    "3 rows each": normal((3, 3)),
    "30 rows each": normal((30, 30)),
    "20 rows of sd 1, 4 of sd 3": normal((20, 4), (1, 3)),
    "900 rows of sd 1, 100 of sd 2": normal((900, 100), (1, 2)),
    "Heavy tails (t with 3 degrees), 10 rows each": lambda x: rows(*x.standard_t(3, (2, 10))),
    "Heavy tails, 200 rows and 8": lambda x: rows(x.standard_t(3, 200), x.standard_t(3, 8)),
    "Log-normal, 200 rows and 10": lambda x: rows(x.lognormal(size=200), x.lognormal(size=10)),
    "Revenue, 2,000 rows and 200": lambda x: rows(revenue(x, 2000), revenue(x, 200)),
    "Revenue, summaries of 9,000 and 500": lambda x: summaries(revenue(x, 9000), revenue(x, 500)),
    "6 pairs, found without `--block`": paired,
    "Counts at 0.1%, 19,000 and 1,000": lambda x: counts(x.binomial(n := [19_000, 1000], 1e-3), n),
    "Counts under a traffic ramp": ramp,
}


def false_winners(sample: Sample, trials: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    found = [advise(sample(rng)).alternatives["p_best"].max() >= SURE for _ in range(trials)]
    return float(np.mean(found))


def power(effect: float, level: float, trials: int, seed: int) -> tuple[float, float]:
    """Ours and that of Welch's test, with 30 rows each of sd 1."""
    samples = np.random.default_rng(seed).normal([[level], [level + effect]], 1, (trials, 2, 30))
    ours = [advise(rows(*pair)).alternatives["p_best"][1] >= SURE for pair in samples]
    welch = stats.ttest_ind(*samples.swapaxes(0, 1), axis=1, equal_var=False, alternative="less")
    return float(np.mean(ours)), float(np.mean(welch.pvalue <= 1 - SURE))


def loss_at_the_stop(first: int, spread: float, trials: int, seed: int) -> Any:
    """Each trial's real loss and rows. The noise has sd 1, and each batch adds a quarter more."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(trials):
        means = rng.normal(0, spread, (2, 1))
        seen = means + rng.normal(size=(2, first))
        while not (advice := advise(rows(*seen), tolerance=TOLERANCE)).stop:
            seen = np.hstack([seen, means + rng.normal(size=(2, max(seen.shape[1] // 4, 1)))])
        found.append((means.max() - means[int(advice.best_now[-1]), 0], seen.shape[1]))
    return np.array(found)


def rollout(rates: tuple[float, float], trials: int, seed: int) -> tuple[float, float]:
    """The share of stops that chose the worse arm, and the share that `p_best` stated."""
    rng, batch, found = np.random.default_rng(seed), np.array([1900, 100]), []
    for _ in range(trials):
        successes = np.zeros(2)
        for day in range(1, 201):
            successes += rng.binomial(batch, rates)
            advice = advise(counts(successes, day * batch), tolerance=1e-4)
            if advice.stop:
                chosen = int(advice.best_now == "new")
                found.append(
                    (rates[chosen] < max(rates), 1 - advice.alternatives["p_best"][chosen])
                )
                break
    wrong, stated = np.mean(found, axis=0)
    return float(wrong), float(stated)


def main(trials: int = 2000, seed: int = 0) -> None:
    print(f"| Equal means | Some p_best reaches {SURE:.1%} |")
    for name, sample in EQUAL_MEANS.items():
        print(f"| {name} | {false_winners(sample, trials, seed):.1%} |", flush=True)
    print("| Effect, in sds | Level | Power | Welch's |")
    for effect, level in [(0.5, 0), (0.75, 0), (0.75, 3), (1, 0)]:
        ours, welch = power(effect, level, trials, seed)
        print(f"| {effect} | {level} | {ours:.1%} | {welch:.1%} |", flush=True)
    print("| First look | Sd of the means | Real loss ÷ tolerance | Median rows |")
    for first, spread in [*((n, sd) for sd in (1, 0.5) for n in (2, 3, 10)), (2, 0.25)]:
        losses, used = loss_at_the_stop(first, spread, trials, seed).T / [[TOLERANCE], [1]]
        loss = f"{losses.mean():.2f} ± {stats.sem(losses):.2f}"
        print(f"| {first} rows | {spread} | {loss} | {np.median(used):g} |", flush=True)
    print("| Rates of the 95% and the 5% | Wrong stops | Stated |")
    for rates in [(0.002, 0.001), (0.001, 0.002)]:
        wrong, stated = rollout(rates, trials // 4, seed)
        print(f"| {rates[0]:.1%} and {rates[1]:.1%} | {wrong:.1%} | {stated:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
