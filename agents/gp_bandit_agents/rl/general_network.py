"""The networks of `ppo-general`: their inputs, and one forward pass for both numpy and torch.

Arrays are (episodes, actions, features). No input is a KG, EI or Gittins value, or a true mean.
"""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.rl.shared_network import LOGIT_SCALE
from gp_bandit_envs import Belief, Problem
from gp_bandit_envs.arms.observers import relative_columns
from gp_bandit_envs.arrays import Array, Floats, Index, Observations
from gp_bandit_envs.core.observers import Relative
from gp_bandit_envs.gp.belief import GPBelief

Layers = Callable[[str, Any], Any]  # applies the layer of this name to the last axis
# Each layer's (inputs, outputs).
ARM_LAYERS = {"first": (9, 32), "second": (32, 32), "score": (41, 3)}
GP_LAYERS = {
    "first": (12, 16), "second": (16, 16), "promise": (16, 2),
    "third": (20, 16), "score": (16, 1),
}  # fmt: skip
WITHOUT_RELU = ("promise", "score")
_DOUBT = 0.15


def _stacked(columns: Sequence[ArrayLike]) -> Observations:
    """From columns that broadcast to the first one's (actions, episodes)."""
    # A climb takes differences of single points' logits, which need the further digits.
    shape = np.shape(columns[0])
    stack = np.empty((len(columns), *shape), np.float32 if shape[0] > 1 else np.float64)
    for layer, column in zip(stack, columns, strict=True):
        layer[:] = np.clip(column, -Relative.REACH, Relative.REACH)
    stack[np.isnan(stack)] = 0.0
    return np.ascontiguousarray(stack.T)


def belief_to_read(problem: Problem, count: int) -> Belief:
    """Gaussian arms come with doubt. On the GP that would cost too much, and surprises serve."""
    if problem.family == "gaussian" and "doubt" in problem.assumable:
        return problem.assumed_belief(count, {"doubt": _DOUBT})
    return problem.belief(count)


def arm_inputs(problem: Problem, belief: Belief, left: float | Array, unit: Floats) -> Observations:
    refuted = 0.0
    if (evidence := getattr(belief, "evidence", None)) is not None:
        refuted, unit = 1 - _DOUBT - evidence.weights[0], unit * evidence.stretch
    with np.errstate(divide="ignore", invalid="ignore"):  # known and unknown arms
        columns = relative_columns(belief.mean, belief.sd, unit)
        tail = 3 * np.log1p(getattr(belief, "excess", 0.0) / belief.sd)
    # A chance has little room to rise when it is near 1, and a Gaussian mean always has the same.
    level = 4 * (belief.mean - 0.5) if problem.value_range == (0, 1) else 0.0
    rounds, is_choice = np.log1p(left) / 2 - 1, problem.goal == "choice"
    return _stacked([*columns, rounds, is_choice, level, tail, refuted])


def point_inputs(
    belief: GPBelief, left: int, mean: Floats, sd: Floats, reach: Floats, episodes: Index
) -> Observations:
    """Of points with this mean and sd, whose columns belong to these `episodes` of the belief.

    `reach` is a point's squared correlation with all points, as a share of the most that any has.
    """
    unit, problem = belief.scale, belief.problem
    incumbent = belief.incumbent[episodes]
    lead, sd = (mean - incumbent) / unit, np.maximum(sd / unit, 1e-4)
    squares, weight = belief.surprises**2, belief.seen + 2
    # Two sizes of the surprises so far, near 0 if the prior holds. The second ignores outliers.
    size = np.arcsinh(np.log((2 + squares.sum(axis=1)) / weight))
    usual_size = (np.log(squares.clip(0.01, 25)) + 1.1).sum(axis=1) / weight
    return _stacked([
        np.arcsinh(lead / sd),
        np.arcsinh(3 * lead),
        np.log(sd) / 2,
        2 * sd,
        2 * np.log(reach + 0.01) + 1,
        (incumbent - belief.prior_level) / unit,
        np.arcsinh(3 * belief.noise_sd / unit),
        np.log1p(left) - 2,
        left == 0,
        problem.goal == "total",
        size[episodes],
        usual_size[episodes],
    ])  # fmt: skip


def numpy_layer(weights: Mapping[str, Array], name: str, x: Array) -> Array:
    flat = x.reshape(-1, x.shape[-1]) @ weights[f"{name}.weight"].T
    flat += weights[f"{name}.bias"]
    if name not in WITHOUT_RELU:
        np.maximum(flat, 0, out=flat)
    return np.asarray(flat.reshape(*x.shape[:-1], -1))


def embedded(layer: Layers, inputs: object) -> Any:
    return layer("second", layer("first", inputs))


def arm_index(bonus: Any, inputs: Any, xp: ModuleType) -> Any:
    """The mean and a learned number of sds, less the highest mean, in units of the noise."""
    return xp.sinh(inputs[..., 1]) / 3 + xp.exp(inputs[..., 2]) * (1 + bonus)


def arm_logits(layer: Layers, inputs: Any, xp: ModuleType) -> Any:
    # The bonus, how sure of it a policy in training is, and the logit for a final choice
    outputs = layer("score", arm_features(layer, inputs, xp))
    index = arm_index(outputs[..., 0], inputs, xp)
    lead = (index - xp.amax(index, axis=1, keepdims=True)) / xp.exp(inputs[..., 2])
    sure = xp.arcsinh(lead) * xp.exp(outputs[..., 1].clip(-2, 2))
    return LOGIT_SCALE * xp.where(inputs[..., 5] > 0, outputs[..., 2], sure)


def arm_features(layer: Layers, inputs: object, xp: ModuleType) -> Any:
    """What the last layer reads."""
    return xp.concatenate([embedded(layer, inputs), inputs], axis=-1)


def promise(layer: Layers, embedding: object, xp: ModuleType) -> tuple[Any, Any]:
    """Two learned ways to share out attention over the points, and the top rating in each.

    They are (episodes, 2, points) and (episodes, 2, 1).
    """
    ratings = LOGIT_SCALE * layer("promise", embedding).swapaxes(1, 2)
    top = xp.amax(ratings, axis=2, keepdims=True)
    shares = xp.exp((ratings - top).clip(-30))  # subnormal numbers would be slow
    return shares / shares.sum(axis=2, keepdims=True), top / LOGIT_SCALE


def surroundings(nearby: Any, top: Any, xp: ModuleType) -> Any:
    """What a point knows of the others. `nearby` is the shares, pooled by squared correlation."""
    both = [xp.log(nearby + 1e-3) / 2 + 1, xp.broadcast_to(top, nearby.shape)]
    return xp.concatenate(both, axis=1).swapaxes(1, 2)


def point_logits(layer: Layers, embedding: object, around: object, xp: ModuleType) -> Any:
    hidden = layer("third", xp.concatenate([embedding, around], axis=-1))
    return LOGIT_SCALE * layer("score", hidden)[..., 0]


def pooled(shares: Any, neighbours: Any) -> Any:
    """`neighbours` is the squared prior correlation of each pair of points."""
    return (shares.reshape(-1, len(neighbours)) @ neighbours).reshape(shares.shape)


def grid_logits(layer: Layers, inputs: object, neighbours: object, xp: ModuleType) -> Any:
    embedding = embedded(layer, inputs)
    shares, top = promise(layer, embedding, xp)
    return point_logits(layer, embedding, surroundings(pooled(shares, neighbours), top, xp), xp)
