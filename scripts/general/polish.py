"""Evolution strategies on the last layer of an arms network, after PPO.

PPO's critic cannot resolve the last few percent of regret. Two deterministic policies that differ a
little can, if they play the same episodes: most of their luck cancels.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import loguniform

from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.rl import general_network as network
from gp_bandit_envs.arms.observers import relative_unit
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.game import Batch

_FIRST_SEED = 10_000  # past those that PPO played
_ROWS, _STEP, _NUDGE, _STAGE = 1200, 0.012, 0.25, 500


def _game(family: str, rng: np.random.Generator) -> Any:
    arms, horizon, noise = np.asarray(loguniform([2, 10, 0.2], [60, 400, 4]).rvs(random_state=rng))
    game: dict[str, Any] = {"n_arms": round(arms), "horizon": round(horizon)}
    game |= {"noise_sd": noise} if family == "gaussian" else {}
    is_choice = family == "gaussian" and rng.random() < 0.1
    game |= {"goal": "choice"} if is_choice else {"reward": "expected-regret"}
    return make_env(f"{family.capitalize()}Bandit-v0", game).game


def _returns(
    game: Any,
    seed: int,
    layer: network.Layers,
    lasts: Floats,
    watch: Callable[..., None] | None = None,
) -> Floats:
    """Each row of `lasts` is a last layer. The two halves of them play the same episodes."""
    problem, episodes = game.problem, np.arange(len(lasts))
    batch = Batch(game, game.draw(seed, episodes % (len(lasts) // 2)))
    belief, total = problem.belief(len(lasts)), np.zeros(len(lasts))
    unit = relative_unit(problem.noise_units(), belief)
    for left in reversed(range(problem.horizon)):
        hidden = network.embedded(layer, network.arm_inputs(problem, belief, left, unit))
        scores = (hidden @ lasts[:, :, None].astype(np.float32))[..., 0]
        if watch is not None:
            watch(hidden, scores)
        actions = scores.argmax(axis=1)
        values, rewards = batch.step(actions)
        total += (
            rewards if problem.goal == "total" else belief.knowledge_gradient()[actions, episodes]
        )
        belief.update(actions, values)
    return total


def _nudges(family: str, rng: np.random.Generator, layer: network.Layers, last: Floats) -> Floats:
    """Directions for the last layer that each change the close decisions about equally."""
    close = []

    def watch(hidden: Floats, scores: Floats) -> None:
        rows, (second, first) = np.arange(len(scores)), scores.argsort(axis=1)[:, -2:].T
        close.append(hidden[rows, first] - hidden[rows, second])

    for _ in range(100):
        _returns(_game(family, rng), _FIRST_SEED, layer, np.tile(last, (8, 1)), watch)
    differences = np.concatenate(close)
    margins = differences @ last
    limit = np.quantile(margins[margins > 0], 0.2)
    differences = differences[(margins > 0) & (margins < limit)]
    values, axes = np.linalg.eigh(differences.T @ differences / len(differences))
    kept = values > 1e-5 * values[-1]
    return np.asarray(_NUDGE * limit * (axes[:, kept] / np.sqrt(values[kept] * kept.sum())).T)


def polish(family: str, weights: dict[str, Any], games: int, seed: int) -> dict[str, Any]:
    rng, layer = np.random.default_rng(seed), partial(network.numpy_layer, weights)
    last = weights["score.weight"][0].astype(np.float64)
    for number in range(games):
        if number % _STAGE == 0:
            directions = _nudges(family, rng, layer, last)
        game = _game(family, rng)
        nudges = rng.normal(size=(_ROWS // (game.problem.n_arms + 4), len(directions))) @ directions
        both = np.concatenate([last + nudges, last - nudges])
        up, down = _returns(game, _FIRST_SEED + number, layer, both).reshape(2, -1)
        gains = (up - down) / (np.sqrt(np.mean((up - down) ** 2)) + 1e-12)
        last += _STEP * (1 - number / games) * (gains @ nudges)
    return weights | {"score.weight": last[None].astype(np.float32)}
