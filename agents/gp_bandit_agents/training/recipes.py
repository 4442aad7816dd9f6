"""The tuned training defaults in recipes.toml."""

import functools
import tomllib
from dataclasses import dataclass, field
from importlib import resources

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.observers import PER_ACTION
from gp_bandit_envs.core.problem import Problem

# The settings that size each kind of network. The stock ones take net_arch alone.
_SIZED_BY = {
    "shared": ["width"],
    "shared-cell": ["width"],
    "MlpLstmPolicy": ["net_arch", "lstm_hidden_size"],
}
SIZES = ("width", "net_arch", "lstm_hidden_size")
_WIDEST, _DEEPEST = 2048, 8


@dataclass(frozen=True)
class Recipe:
    learner: str
    network: str
    observation: str
    steps: int
    num_envs: int
    settings: Record
    network_settings: Record = field(default_factory=dict)
    reward_scale: float = 1.0
    sorted_arms: bool = False
    symmetric_actions: bool = False
    deterministic: bool = True


@functools.cache
def _tables() -> Record:
    return tomllib.loads(resources.files(__package__).joinpath("recipes.toml").read_text("utf-8"))


def algorithms() -> list[str]:
    return list(_tables())


def _resized(algo: str, recipe: Record, name: str, value: object) -> Record:
    if name not in (own := _SIZED_BY.get(recipe["network"], ["net_arch"])):
        raise ValueError(
            f"algo={algo!r} has no use for {name}: set its size with {' and '.join(own)}."
        )
    if name != "net_arch":
        value = checks.integer(name, value, 1, _WIDEST)
    elif isinstance(value, list | tuple) and len(value) <= _DEEPEST:
        value = [checks.integer("a layer of net_arch", width, 1, _WIDEST) for width in value]
    else:
        raise ValueError(
            f"net_arch={checks.brief(value)} is not allowed: it must list the widths of up to "
            f"{_DEEPEST} layers, as in [64, 64]."
        )
    return {**recipe.get("network_settings", {}), name: value}


def recipe_for(
    algo: str, problem: Problem, overrides: Record, observation: str | None = None
) -> Recipe:
    """The algorithm's table, then those of the problem's family, then the user's `overrides`."""
    table = _tables()[checks.one_of("algo", algo, _tables())]
    if algo == "sac" and problem.n_actions is not None:
        raise ValueError("algo='sac' needs continuous actions: GPMaxBandit-v0 without candidates.")
    # From the most general to the problem's own, as in ["arms", "gaussian"].
    families = [vars(x)["family"] for x in reversed(type(problem).__mro__) if "family" in vars(x)]
    if table["learner"] == "Imitation" and (
        not hasattr(problem, "n_arms") or "n_arms" in problem.vary or problem.context_size
    ):
        raise ValueError(
            f"algo={algo!r} needs a fixed number of arms and no context: try 'recurrent-ppo'."
        )
    merged = {name: value for name, value in table.items() if name in Recipe.__annotations__}
    for layer in (table[family] for family in families if family in table):
        merged |= layer | {"settings": merged["settings"] | layer.get("settings", {})}
    for name, value in overrides.items():
        if name in ("num_envs", "reward_scale", "deterministic"):
            merged[name] = value
        elif name in SIZES:
            merged["network_settings"] = _resized(algo, merged, name, value)
        else:
            merged["settings"] = merged["settings"] | {name: value}
    if "batch_size" in overrides:
        merged["settings"].pop("minibatches", None)
    if observation not in (None, merged["observation"]):
        is_per_action = observation in PER_ACTION
        readable = {"shared": is_per_action, "shared-cell": False}
        if not readable.get(merged["network"], algo != "sac" or not is_per_action):
            raise ValueError(
                f"algo={algo!r} cannot read observation={observation!r}: try 'ppo-mlp'."
            )
        merged |= {"observation": observation, "sorted_arms": False}
    if problem.context_size:  # which belongs to the arms in their own order
        merged["sorted_arms"] = False
    # DQN, and any policy that reads the posterior, picks among candidates even on the cube.
    picks = merged["observation"] in PER_ACTION or algo == "dqn"
    merged["symmetric_actions"] = problem.n_actions is None and not picks
    return Recipe(**merged)
