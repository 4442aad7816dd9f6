"""The optimal policy's expected total reward on Bernoulli arms, by backward induction.

Arms are exchangeable, so a state is a multiset of (successes, failures). It is named by the sum of
a random 64-bit code for each member, which no order changes.
"""

import numpy as np

from gp_bandit_envs.numerics.streams import Role, episode_keys

_MAX_MOVES, _MAX_HORIZON = 30_000_000, 400


def _moves(n_arms: int, horizon: int) -> float:
    """The states of all rounds, times the arms to try in each."""
    states = np.zeros((n_arms + 1, horizon))  # by the number of arms pulled, and of pulls
    states[0, 0] = 1
    for pulls in range(1, horizon):
        for _ in range(pulls + 1):  # each outcome of that many pulls
            for used in range(1, n_arms + 1):
                states[used, pulls:] += states[used - 1, :-pulls]
    return float(states.sum() * n_arms)


def _fits(n_arms: int, horizon: int) -> bool:
    n_arms = min(n_arms, horizon)
    is_plausible = horizon <= _MAX_HORIZON and (n_arms <= 4 or horizon <= 40)
    return is_plausible and _moves(n_arms, horizon) <= _MAX_MOVES


def optimal_reward(n_arms: int, horizon: int) -> float:
    if not _fits(n_arms, horizon):
        raise ValueError(
            f"optimal_value with {n_arms} arms and horizon={horizon} is too much work to finish. "
            "What fits: 2 arms with horizon=150, 3 with 55, or 10 with 20. Try regret_floor."
        )
    # An arm's state is successes × base + failures. No more than T arms can be pulled.
    base, n_arms = horizon + 1, min(n_arms, horizon)
    wins, losses = np.divmod(np.arange(base**2), base)
    chances, codes = (
        (wins + 1) / (wins + losses + 2),
        episode_keys(0, np.arange(base**2), Role.PROBLEM),
    )
    steps, states, rounds = np.array([base, 1]), np.zeros((1, n_arms), np.int32), []
    for _ in range(horizon - 1):
        others = codes[states].sum(axis=1, keepdims=True) - codes[states]
        names = others[..., None] + codes[states[..., None] + steps]
        _, firsts, successors = np.unique(names.ravel(), return_index=True, return_inverse=True)
        rounds.append((states, successors.astype(np.int32).reshape(names.shape)))
        parents, arms, outcomes = np.unravel_index(firsts, names.shape)
        states = states[parents]
        states[np.arange(len(states)), arms] += steps[outcomes]
    values = chances[states].max(axis=1)
    for states, successors in reversed(rounds):
        p = chances[states]
        values = (p * (1 + values[successors[..., 0]]) + (1 - p) * values[successors[..., 1]]).max(
            1
        )
    return float(values.item())
