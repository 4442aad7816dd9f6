"""What a Stable-Baselines3 model still shows of the wrappers that it was trained behind."""

import copy
import io
import re
import warnings
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper

from gp_bandit_agents.benchmark.run.fingerprint import Reading
from gp_bandit_agents.benchmark.run.own_code import OURS
from gp_bandit_agents.common.describe import describe_arguments, fixed_truth
from gp_bandit_agents.common.environments import registered_arguments
from gp_bandit_agents.rl.masks import Feed, WrapperMasks, takes_masks
from gp_bandit_agents.rl.sb3_player import is_symmetric
from gp_bandit_agents.rl.vec_env import BanditVecEnv
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.observers import BOUND, SORTED, layout_of
from gp_bandit_envs.core.wrappers import from_symmetric

# By name, because that is all that a SubprocVecEnv tells.
_ONLY_WATCH_OR_REWARD = {
    "Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics",
    "RecordVideo", "RenderCollection", "HumanRendering", "NormalizeReward", "TransformReward",
    "ClipReward", "VecMonitor", "VecCheckNan", "VecVideoRecorder",
}  # fmt: skip
_REPRODUCED = {
    "SortedArms", "SymmetricActions", "RescaleAction", "FlattenObservation", "ActionMasker",
    "FrameStackObservation", "VecFrameStack", "VecNormalize",
}  # fmt: skip
_TRIAL_STEPS = 300


@dataclass
class Upbringing:
    """`lost` has a sentence for each wrapper that `SB3Agent` cannot stand in for."""

    layout: str | None = None
    vec_normalize: Any = None
    sorted_arms: bool = False
    frame_stack: int | None = None
    frame_padding: str | None = None
    needs_masks: bool = False
    masks: WrapperMasks | None = None
    time_left: float | None = None
    is_loaded: bool = False
    notes: list[str] = field(default_factory=list)
    truth: dict[str, Any] = field(default_factory=dict)
    seeds: set[int] = field(default_factory=set)
    lost: list[str] = field(default_factory=list)


def upbringing_of(model: Any, *, is_normalised: bool) -> Upbringing:
    layout = layout_of(model.policy.observation_space)
    found = Upbringing("posterior" if layout == SORTED else layout, sorted_arms=layout == SORTED)
    found.needs_masks = takes_masks(model.policy)
    if model.seed is not None:  # SB3 gives its environments the seeds s, s + 1 and so on
        found.seeds = set(range(model.seed, model.seed + (getattr(model, "n_envs", None) or 1)))
    # A model that has learned in its present environment still has its last observation of it.
    is_moved = getattr(model, "num_timesteps", 0) > 0 and model._last_obs is None
    found.is_loaded = is_moved or (hasattr(model, "env") and model.env is None)
    if getattr(model, "env", None) is not None:
        found.vec_normalize = model.get_vec_normalize_env()
        _read_environment(found, model.env, has_learned=bool(model.num_timesteps))
    found.truth = {} if is_moved else found.truth
    # An environment that the user has since played in shows that seed, and SB3 takes none so large.
    found.seeds = {seed for seed in found.seeds if seed < 2**32}
    bounds = getattr(model.policy.observation_space, "high", BOUND)
    is_foreign = found.layout is None and not np.allclose(bounds, BOUND)
    is_explained = found.lost or is_normalised or found.vec_normalize
    if not is_explained and (is_foreign or _saw_other_observations(model, found)):
        found.lost.append("it shows signs of VecNormalize or another observation wrapper")
    elif not is_explained and is_moved and _may_have_been_normalised(model):
        found.lost.append(
            "it may have had VecNormalize, and env= has erased whether that changed its "
            "observations, which loading it without env= shows"
        )
    return found


def _saw_other_observations(model: Any, found: Upbringing) -> bool:
    """A model keeps its last observations, even in a zip, though under private names."""
    if not isinstance(last := getattr(model, "_last_obs", None), np.ndarray):
        return False
    # Ours end in the share of time left, which is a simple fraction unless the game is long.
    left = last.ravel()[-1]
    if not 0 <= left <= 1:
        return True
    found.time_left = float(left)
    return bool(np.float32(Fraction(float(left)).limit_denominator(1000)) != left)


def _may_have_been_normalised(model: Any) -> bool:
    """VecNormalize leaves the last raw observation. Off-policy models else keep the one before."""
    if (raw := model._last_original_obs) is None or not hasattr(model, "buffer_size"):
        return raw is not None
    try:
        problem = model.env.get_attr("problem", 0)[0]._frame
    except AttributeError:  # it is not one of our environments, or has been given none
        return True
    steps = problem.horizon - getattr(problem, "n_initial", 0)
    left_before = steps - (model.num_timesteps // len(raw) - 1) % steps
    return "horizon" in problem._varies or not _alike(
        raw.ravel()[-1], left_before / problem.horizon
    )


def _read_environment(found: Upbringing, env: Any, *, has_learned: bool) -> None:
    has_masks = found.needs_masks and env.has_attr("action_masks")
    vector_layers, layers = [], []
    while isinstance(env, VecEnvWrapper):
        vector_layers.append(env)
        env = env.venv
    bare = env.envs[0] if isinstance(env, DummyVecEnv) else env
    while isinstance(bare, gym.Wrapper):
        layers.append(bare)
        bare = bare.env
    names = [type(layer).__name__ for layer in (*vector_layers, *layers)]
    if isinstance(env, SubprocVecEnv) and not env.closed:
        shown = env.env_method("__str__", indices=0)[0]
        for name in re.findall(r"<(\w+)(?<!Env)(?=<)", shown):
            names.append(name)
            if name not in _ONLY_WATCH_OR_REWARD | _REPRODUCED:
                found.lost.append(f"{name} is in a SubprocVecEnv, where it cannot be examined")
    if isinstance(env, DummyVecEnv | SubprocVecEnv) and not getattr(env, "closed", False):
        found.seeds = found.seeds or set(env.get_attr("np_random_seed"))
    elif isinstance(env, BanditVecEnv):  # all its slots share one seed
        found.seeds = {min(found.seeds)} if found.seeds else {env._env.np_random_seed or 0}
    if isinstance(bare, gym.Env) and not isinstance(bare, BanditEnv):
        found.notes.append(
            f"The model was trained on {type(bare).__name__}, and whatever that does to "
            "observations or actions is not done here."
        )
        warnings.warn(found.notes[-1], stacklevel=5)
    layout, problem = layout_of(bare.observation_space), getattr(bare, "problem", None)
    found.truth = _fixed_truth_of(bare)
    found.sorted_arms |= "SortedArms" in names or layout == SORTED
    found.layout = "posterior" if layout == SORTED else layout
    _find_frames(found, names, vector_layers, env)
    for layer in (*vector_layers, *layers):
        if change := _change_made_by(layer, problem):
            found.lost.append(f"{type(layer).__name__} {change}")
    maskers = [i for i, layer in enumerate(layers) if _has_own_masks(layer)]
    # The masks of our environments hide only spare arms, which the player does by itself.
    is_ours = isinstance(bare, BanditEnv | BanditVecEnv)
    only_spare = is_ours and not any(map(_has_own_masks, [*vector_layers, *layers, bare]))
    if has_learned:  # it may have had masks in an environment that it has since lost
        found.needs_masks &= not (only_spare and "n_arms" in getattr(problem, "_varies", ()))
    else:
        found.needs_masks = has_masks and not only_spare
    if found.needs_masks and maskers:
        found.masks = _copied_masks(layers[maskers[0] :], problem)


def _fixed_truth_of(bare: Any) -> dict[str, Any]:
    if isinstance(bare, BanditVecEnv):
        given = registered_arguments(bare._game[0]) | bare._game[1]
        contents = bare._env._env._contents()
    elif isinstance(bare, BanditEnv):
        contents = bare._contents()
        given = bare.spec.kwargs if bare.spec else contents
    elif isinstance(bare, SubprocVecEnv) and not bare.closed and bare.has_attr("_contents"):
        given = contents = bare.env_method("_contents", indices=0)[0]
    else:
        return {}
    return fixed_truth(describe_arguments(given, contents, keep_paths=False))


def _has_own_masks(layer: Any) -> bool:
    """Whether it has masks other than this library's, of itself and not from a layer below."""
    if isinstance(layer, VecEnvWrapper):
        return any(name in vars(type(layer)) for name in ("action_masks", "env_method"))
    method = getattr(layer, "action_masks", None)
    return method is not None and not str(getattr(method, "__module__", "")).startswith(OURS)


def _find_frames(found: Upbringing, names: list[str], vector_layers: list[Any], env: Any) -> None:
    if "FrameStackObservation" in names:
        found.frame_stack = int(env.get_attr("stack_size", 0)[0])
        found.frame_padding = env.get_attr("padding_type", 0)[0]
        if found.frame_padding not in ("zero", "reset"):
            found.frame_padding = None
            found.lost.append("FrameStackObservation has a padding of its own")
    for layer in vector_layers:
        if type(layer).__name__ == "VecFrameStack":
            found.frame_stack, found.frame_padding = layer.stacked_obs.n_stack, "zero"
    stacks = names.count("FrameStackObservation") + names.count("VecFrameStack")
    if stacks > 1 or names.count("VecNormalize") > 1:
        found.lost.append("a frame stack or VecNormalize is applied twice")


def _change_made_by(layer: Any, problem: Any) -> str | None:
    """What a copy of the wrapper does to random observations and actions, if anything."""
    kind = type(layer)
    if kind.__name__ in _ONLY_WATCH_OR_REWARD | _REPRODUCED or (
        getattr(kind, "reset", None) is gym.Wrapper.reset
        and kind.step in (gym.Wrapper.step, gym.RewardWrapper.step)
    ):
        return None
    try:
        return _trial(layer, problem)
    except Exception as error:
        return f"cannot be examined ({type(error).__name__}: {error})"


def _trial(layer: Any, problem: Any) -> str | None:
    inner: Any
    if isinstance(layer, VecEnvWrapper):
        inner = layer.venv
        feeds = [Feed(inner, problem) for _ in range(layer.num_envs)]
        twin: Any = object.__new__(type(layer))  # deepcopy would recurse in its __getattr__
        own = {name: item for name, item in vars(layer).items() if name != "class_attributes"}
        source = DummyVecEnv([lambda feed=feed: feed for feed in feeds])  # type: ignore[misc]
        vars(twin).update(vars(layer) | copy.deepcopy(own, _no_files(layer) | {id(inner): source}))
    else:
        inner, truth = layer.env, copy.deepcopy(layer.unwrapped)
        truth.reset(seed=0)
        feeds = [Feed(inner, problem, truth)]
        memo = _no_files(layer) | {id(inner): feeds[0], id(layer.unwrapped): truth}
        twin = DummyVecEnv([lambda: copy.deepcopy(layer, memo)])
    rng, space = np.random.default_rng(0), copy.deepcopy(layer.action_space)
    space.seed(0)
    rescales = is_symmetric(space, inner.action_space)
    for count in range(_TRIAL_STEPS):
        step = count % (getattr(problem, "horizon", _TRIAL_STEPS) + 1)
        given = rng.normal(0, 2, (len(feeds), *inner.observation_space.shape)).astype(np.float32)
        for feed, observation in zip(feeds, given, strict=True):
            feed.observation, feed.value, feed.received = observation.copy(), rng.normal(), []
        actions = np.array([space.sample() for _ in feeds])
        seen = twin.step(actions.copy())[0] if step else twin.reset()
        if not _alike(seen, given):
            return "changes observations, as an observation wrapper does"
        sent = from_symmetric(actions) if rescales else actions
        if not _alike([feed.received for feed in feeds], sent if step else []):
            return "changes actions"
    return None


def _no_files(layer: Any) -> dict[int, Any]:
    """For deepcopy: a copy of a wrapper writes to nowhere in place of its open files."""
    files = [item for item in vars(layer).values() if isinstance(item, io.IOBase)]
    writers = [item for item in vars(layer).values() if hasattr(type(item), "writerow")]
    return {id(item): mock.Mock() for item in files + writers}


def _alike(a: Any, b: Any) -> bool:
    a, b = np.ravel(a), np.ravel(b)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=1e-6)


def _copied_masks(layers: list[Any], problem: Any) -> WrapperMasks | None:
    """The wrappers that decide the masks, over a feed. None if they need more than that."""
    env: Any = Feed(layers[-1].env, problem)
    memo = {id(layers[-1].env): env}
    try:
        for layer in reversed(layers):
            if type(layer).__name__ not in _ONLY_WATCH_OR_REWARD:
                env = copy.deepcopy(layer, memo)
            memo[id(layer)] = env
        env.reset()
        originals = {id(x) for x in (*layers, layers[0].unwrapped)}
        is_separate = not originals & set(map(id, Reading(env).objects()))
        return WrapperMasks(env) if is_separate and _needs_only_the_feed(env, problem) else None
    except Exception:
        return None


def _needs_only_the_feed(env: Any, problem: Any) -> bool:
    """Whether copies keep their masks apart, and ignore a reward that may not be the value."""
    one, other = copy.deepcopy(env), copy.deepcopy(env)
    pays_values = problem._has_arms
    for value in np.random.default_rng(0).normal(size=min(problem.horizon - 1, 30)).tolist():
        before = np.array(other.action_masks())
        one.unwrapped.value = one.unwrapped.reward = other.unwrapped.value = value
        other.unwrapped.reward = value * pays_values
        one.step(int(before.argmax()))
        is_apart = np.array_equal(other.action_masks(), before)
        other.step(int(before.argmax()))
        if not is_apart or not np.array_equal(one.action_masks(), other.action_masks()):
            return False
    return True
