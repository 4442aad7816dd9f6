"""One small network that scores every arm or candidate: its inputs, and a numpy forward pass."""

from types import ModuleType
from typing import Any

import numpy as np

from gp_bandit_agents.rl.perceptron import forward
from gp_bandit_envs.arms.observers import RelativeArms
from gp_bandit_envs.arrays import Array, Floats, Ints, Observations
from gp_bandit_envs.gp.observers import RelativePoints

LOGIT_SCALE = 5.0
ACTOR = "mlp_extractor.actor"
RELATIVE_WIDTHS = (RelativeArms.WIDTH, RelativePoints.WIDTH)


def n_inputs(size: int, n_actions: int) -> int:
    """The inputs per action for a `"posterior"` or `"relative"` observation of this size."""
    if size / n_actions in RELATIVE_WIDTHS:
        return size // n_actions
    if size not in (2 * n_actions + 1, 3 * n_actions + 2):
        raise ValueError(
            "The shared policy needs observation='posterior' or 'relative', and on the GP also "
            f"candidates: {size} numbers for {n_actions} actions is neither layout."
        )
    return 4 if size == 2 * n_actions + 1 else 5


def _input_columns(observations: Any, n: int, xp: ModuleType) -> list[Any]:
    """Each input as (episodes, actions). None is a KG or EI value."""
    width = n_inputs(observations.shape[1], n)
    if width in RELATIVE_WIDTHS:
        return [observations[:, i::width] for i in range(width)]
    mean, sd = observations[:, :n], observations[:, n : 2 * n]
    time_left = xp.broadcast_to(observations[:, -1:], mean.shape)
    if width == 4:
        return [mean - xp.amax(mean, axis=1, keepdims=True), sd, time_left, mean]
    best = xp.broadcast_to(observations[:, -2:-1], mean.shape)
    return [mean - best, sd, time_left, best, observations[:, 2 * n : 3 * n]]


def action_inputs(observations: Any, n: int, xp: ModuleType) -> Any:
    """(episodes, actions, inputs), in numpy or torch as `xp` says."""
    return xp.stack(_input_columns(observations, n, xp), -1)


def actor_layers(weights: dict[str, Array]) -> list[tuple[Array, Array]]:
    return [(weights[f"{ACTOR}.{i}.weight"], weights[f"{ACTOR}.{i}.bias"]) for i in (0, 2, 4)]


def logits(weights: dict[str, Array], observations: Observations, n: int) -> Floats:
    """What `SharedPolicy` computes in torch, as (episodes, actions)."""
    columns = _input_columns(np.asfortranarray(observations), n, np)
    inputs = np.array([column.T for column in columns], np.float32).reshape(len(columns), -1)
    scores = LOGIT_SCALE * forward(actor_layers(weights), inputs)
    return scores.astype(np.float64).reshape(n, -1).T


def first_best(scores: Array) -> Ints:
    """Each row's argmax. Equal arms' float32 scores differ by rounding, which goes by the batch."""
    rounding = 1e-5 * np.abs(scores).max(axis=1, keepdims=True).clip(1)
    return np.asarray((scores >= scores.max(axis=1, keepdims=True) - rounding).argmax(axis=1))
