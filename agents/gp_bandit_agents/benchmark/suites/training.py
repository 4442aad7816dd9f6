"""The games that an entrant of each suite may train on. They never change once released."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.suites.tasks import require_current
from gp_bandit_agents.common.environments import default_arguments
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.distributions import from_text, is_scipy, listed

# How a game is shown and paid is the entrant's own affair.
_FREE = ("observation", "reward", "candidates", "track_regret", "render_mode")
_WHEN_UNSET: Record = {"prior_sd": 1.0, "variance": 1.0, "mean": 0.0}


@dataclass(frozen=True)
class TrainingGame:
    """A distribution of games: `gym.make(game.env_id, **game.env_kwargs)`.

    An entrant may train on any part of it, in any proportions.
    """

    name: str
    env_id: str
    env_kwargs: Record

    def covers(self, env_id: str, env_kwargs: Record) -> bool:
        """Whether all that this other game tells and hides lies within the ranges here."""
        if env_id != self.env_id:
            return False
        own, other = _arguments(env_id, self.env_kwargs), _arguments(env_id, env_kwargs)
        hidden, allowed = (x.get("truth") or {} for x in (env_kwargs, self.env_kwargs))
        return hidden.keys() <= allowed.keys() and all(
            _lies_within(theirs[name], mine[name])
            for mine, theirs in zip(own, other, strict=True)
            for name in mine
        )


def _arguments(env_id: str, given: Record) -> tuple[Record, Record]:
    """As they are told, and as they really are."""
    usual = default_arguments(env_id)
    checks.known_names(env_id, given, usual, "argument")
    stated: Record = usual | _WHEN_UNSET | {name: x for name, x in given.items() if x is not None}
    vary, truth = (
        {name: from_text(x) for name, x in (stated.pop(key) or {}).items()}
        for key in ("vary", "truth")
    )
    told = {name: x for name, x in stated.items() if name not in _FREE} | vary
    return told, told | truth


def _lies_within(value: Any, allowed: Any) -> bool:
    ends = value.support() if is_scipy(value) else np.asarray(value, object).flat
    if is_scipy(allowed):
        low, high = allowed.support()
        return all(low <= x <= high for x in ends)
    return not is_scipy(value) and all(x in listed(allowed) for x in ends)


_SIZES = {"n_arms": "randint(2,101)", "horizon": "randint(10,1501)"}
_NOISY = _SIZES | {"noise_sd": "loguniform(0.2,4)"}
_OTHER_PRIORS = {"prior_mean": "uniform(-4,8)", "prior_sd": "loguniform(0.3,10)"}
_GAUSSIAN: dict[str, Record] = {
    "gaussian": {"vary": _NOISY},
    "choice": {"vary": _NOISY | {"horizon": "randint(10,201)"}, "goal": "choice"},
    "hidden-prior": {"vary": _NOISY, "truth": _OTHER_PRIORS},
    "hidden-noise": {"vary": _SIZES, "truth": {"noise_sd": "loguniform(0.25,4)"}},
}
_ARMS = [TrainingGame(name, "GaussianBandit-v0", game) for name, game in _GAUSSIAN.items()]
_ARMS += [TrainingGame("bernoulli", "BernoulliBandit-v0", {"vary": _SIZES})]


def _functions(dim: int, shortest: float, longest: float) -> list[TrainingGame]:
    kernels: Record = {
        "kernel": ["rbf", "matern52", "matern32", *["matern12"] * (dim <= 2)],
        "lengthscale": f"loguniform({shortest},{longest})",
    }
    exact = kernels | {"horizon": "randint(4,41)"}
    noisy = exact | {"noise_sd": "loguniform(0.05,1)"}
    games: dict[str, Record] = {
        "best": {"vary": exact},
        "choice": {"vary": noisy, "goal": "choice"},
        "total": {"vary": noisy, "goal": "total"},
        "hidden-kernel": {"vary": exact, "truth": kernels | {"variance": "loguniform(0.25,4)"}},
    }
    return [TrainingGame(f"{x}-{dim}d", "GPMaxBandit-v0", {"dim": dim} | games[x]) for x in games]


_SCALES = {1: (0.02, 0.2), 2: (0.08, 0.4), 3: (0.2, 0.6), 4: (0.3, 0.8), 6: (0.5, 1.2)}
_GP = [game for dim, scales in _SCALES.items() for game in _functions(dim, *scales)]
_LINEAR = {"n_arms": "randint(2,51)", "horizon": "randint(20,501)", "noise_sd": "loguniform(0.1,3)"}
_CONTEXTS = [
    TrainingGame(f"{name}-{dim}d", env_id, {"dim": dim, "vary": _LINEAR} | arguments)
    for name, env_id, arguments in [
        ("linear", "LinearBandit-v0", {}),
        ("new-arms", "LinearBandit-v0", {"features": "round"}),
        ("contextual", "ContextualBandit-v0", {}),
    ]
    for dim in (2, 5, 10)
] + [
    TrainingGame(
        "drift", "GaussianBandit-v0", {"vary": _NOISY | {"drift": "loguniform(0.001,0.1)"}}
    )
]
_DECLARED = {
    "arms-v1": _ARMS,
    "gp-v2": _GP,
    "shift-v1": _ARMS + _GP,
    "context-v1": _CONTEXTS,
    "text-v1": _ARMS + _GP + _CONTEXTS,
}


def suite_training(name: str) -> list[TrainingGame]:
    """The games that an entrant of this suite may train and tune on."""
    return copy.deepcopy(_DECLARED[require_current(name)])
