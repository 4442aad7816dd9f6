"""The wrappers that a Stable-Baselines3 model was trained under, as far as it shows them."""

import warnings
from abc import ABC
from dataclasses import dataclass, field
from fractions import Fraction

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import FrameStackObservation
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from gp_bandit_agents.common.describe import describe_arguments, fixed_truth
from gp_bandit_agents.common.environments import registered_arguments
from gp_bandit_agents.rl.vec_env import BanditVecEnv
from gp_bandit_envs import FixedInfo, SortedArms, SymmetricActions, checks
from gp_bandit_envs.arrays import Env, Record
from gp_bandit_envs.core.observers import BOUND, SORTED, layout_of

_WATCHING = {
    "Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics",
    "RecordVideo", "RenderCollection", "HumanRendering", "VecMonitor", "VecCheckNan",
    "VecVideoRecorder", "FixedInfo",
}  # fmt: skip
# With those of Gymnasium and Stable-Baselines3 that change rewards, or whose work `SB3Player` does
_KNOWN = _WATCHING | {
    "NormalizeReward", "RescaleAction", "FlattenObservation", "FrameStackObservation",
    "VecFrameStack", "VecNormalize",
}  # fmt: skip


def active_wrappers(env: Env) -> list[type]:
    """Those that do more than watch, innermost first."""
    if not isinstance(env, gym.Wrapper):
        return []
    return active_wrappers(env.env) + [type(env)] * (type(env).__name__ not in _WATCHING)


def _is_known(kind: type) -> bool:
    if kind.__module__.startswith(("gymnasium.", "stable_baselines3.")) and kind.__name__ in _KNOWN:
        return True
    return kind in (SortedArms, SymmetricActions, FixedInfo) or (
        issubclass(kind, gym.Wrapper)
        and kind.reset is gym.Wrapper.reset
        and kind.step in (gym.Wrapper.step, gym.RewardWrapper.step)
        and not hasattr(kind, "action_masks")
    )


class _Unknown(ABC):  # noqa: B024
    """`env_is_wrapped` finds any other wrapper as an instance of this, even in another process."""

    @classmethod
    def __subclasshook__(cls, kind: type) -> bool:
        return not _is_known(kind)


@dataclass
class TrainingWrappers:
    """`lost` has a clause for each wrapper that is neither known nor stated.

    `names` has the active wrappers, if they can be seen. The first `needed` must be stated.
    """

    layout: str | None = None
    vec_normalize: VecNormalize | None = None
    sorted_arms: bool = False
    frame_stack: int | None = None
    frame_padding: str | None = None
    takes_masks: bool = False
    needs_masks: bool = False
    time_left: float | None = None
    is_loaded: bool = False
    pays_values: bool = True
    names: list[str] | None = None
    needed: int = 0
    notes: list[str] = field(default_factory=list)
    truth: Record = field(default_factory=dict)
    seeds: set[int] = field(default_factory=set)
    lost: list[str] = field(default_factory=list)


def training_wrappers(
    model: BaseAlgorithm, *, stated: int | None, is_normalised: bool
) -> TrainingWrappers:
    """`stated` is the number of Gymnasium wrappers that the user has listed, if they have."""
    layout = layout_of(model.policy.observation_space)
    found = TrainingWrappers(
        "posterior" if layout == SORTED else layout, sorted_arms=layout == SORTED
    )
    found.takes_masks = found.needs_masks = "action_masks" in checks.argument_names(
        model.policy.predict
    )
    if model.seed is not None:  # SB3 gives its environments the seeds s, s + 1 and so on
        found.seeds = set(range(model.seed, model.seed + (getattr(model, "n_envs", None) or 1)))
    # A model keeps its last observations, even in a zip, until it is given another environment.
    last, steps = getattr(model, "_last_obs", None), getattr(model, "num_timesteps", 0)
    env, is_moved = getattr(model, "env", None), steps > 0 and last is None
    is_open = env is not None and not getattr(env.unwrapped, "closed", False)
    found.is_loaded = is_moved or (hasattr(model, "env") and not is_open)
    if env is not None:
        found.vec_normalize, env = model.get_vec_normalize_env(), _under_vector_wrappers(found, env)
        if is_open:
            _read_environment(found, env, stated, has_learned=steps > 0)
    found.truth = {} if is_moved else found.truth
    # An environment that the user has since played in shows that seed, and SB3 takes none so large.
    found.seeds = {seed for seed in found.seeds if seed < 2**32}
    if (
        found.is_loaded
        and not (is_normalised or found.vec_normalize or found.lost)
        and stated is None
    ):
        bounds = getattr(model.policy.observation_space, "high", BOUND)
        if (layout is None and not np.allclose(bounds, BOUND)) or _are_changed(last, found):
            found.lost.append("it shows signs of VecNormalize or another observation wrapper")
        elif is_moved and getattr(model, "_last_original_obs", None) is not None:
            found.lost.append(
                "it may have had VecNormalize, and env= has erased whether that changed its "
                "observations, which loading it without env= shows"
            )
    return found


def _are_changed(observations: object, found: TrainingWrappers) -> bool:
    """Ours end in the share of time left, which is a simple fraction unless the game is long."""
    if not isinstance(observations, np.ndarray):
        return False
    if not 0 <= (left := observations.ravel()[-1]) <= 1:
        return True
    found.time_left = float(left)
    return bool(np.float32(Fraction(float(left)).limit_denominator(1000)) != left)


def _under_vector_wrappers(found: TrainingWrappers, env: VecEnv) -> VecEnv:
    applied = set[type]()
    while isinstance(env, VecEnvWrapper):
        if not _is_known(kind := type(env)):
            found.lost.append(f"{kind.__name__} is a vector wrapper that is not known")
        elif kind in applied:
            found.lost.append(f"{kind.__name__} is applied twice")
        applied |= {kind} & {VecFrameStack, VecNormalize}
        if isinstance(env, VecFrameStack):
            found.frame_stack, found.frame_padding = env.stacked_obs.n_stack, "zero"
        env = env.venv
    return env


def _read_environment(
    found: TrainingWrappers, env: VecEnv, stated: int | None, *, has_learned: bool
) -> None:
    def has(kind: type) -> bool:
        return bool(env.env_is_wrapped(kind, 0)[0])

    layers = [env.envs[0]] if isinstance(env, DummyVecEnv) else []
    while layers and isinstance(layers[-1], gym.Wrapper):
        layers.append(layers[-1].env)
    if layers and not found.is_loaded:
        kinds = active_wrappers(layers[0])
        found.names = [kind.__name__ for kind in kinds]
        found.needed = max((n for n, x in enumerate(kinds, 1) if not _is_known(x)), default=0)
    if (has_unknown := has(_Unknown)) and not stated:
        names = [type(layer).__name__ for layer in layers[:-1] if isinstance(layer, _Unknown)]
        found.lost.append(f"{' and '.join(names) or 'one of its wrappers'} is not known")
    found.sorted_arms |= has(SortedArms) or layout_of(env.observation_space) == SORTED
    if has(FrameStackObservation) and not stated:
        padding = env.get_attr("padding_type", 0)[0]
        if found.frame_stack or padding not in ("zero", "reset"):
            found.lost.append("FrameStackObservation has a padding of its own, or a second stack")
        found.frame_stack, found.frame_padding = int(env.get_attr("stack_size", 0)[0]), padding
    if isinstance(env, BanditVecEnv):  # all its slots share one seed
        found.seeds = {min(found.seeds)} if found.seeds else {env.vector.np_random_seed or 0}
    else:
        found.seeds = found.seeds or set(env.get_attr("np_random_seed"))
    if not env.has_attr("observation_kind"):
        found.notes.append(
            f"The model was trained on {type([env, *layers][-1]).__name__}, and whatever that does "
            "to observations or actions is not done here."
        )
        warnings.warn(found.notes[-1], stacklevel=5)
        found.needs_masks &= has_learned or env.has_attr("action_masks")
        return
    found.layout, contents = (
        env.get_attr("observation_kind", 0)[0],
        env.env_method("content_hashes", indices=0)[0],
    )
    given = layers[-1].spec.kwargs if layers and layers[-1].spec else contents
    if isinstance(env, BanditVecEnv):
        given = registered_arguments(env.made_from[0]) | env.made_from[1]
    found.pays_values = given.get("reward") != "expected-regret"
    found.truth = fixed_truth(describe_arguments(given, contents, keep_paths=False))
    # Our own masks hide only spare arms, which the player does by itself. A model that has
    # learned without spare arms may have had masks in an environment that it has since lost.
    own = getattr(type(env), "action_masks", None)
    only_spare = not has_unknown and own in (None, BanditVecEnv.action_masks)
    if found.needs_masks and only_spare:
        found.needs_masks = has_learned and "n_arms" not in env.get_attr("problem", 0)[0].vary
