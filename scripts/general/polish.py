"""Evolution strategies on the last layer of an arms network's bonus, after PPO.

PPO's critic cannot resolve the last few percent of regret. Two deterministic policies that differ a
little can, if they play the same episodes: most of their luck cancels.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.stats import loguniform

from general.games import DECLARED, Watch, narrowed
from gp_bandit_agents.benchmark.suites.training import TrainingGame
from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.rl import general_network as network
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.game import Batch

_FIRST_SEED = 10_000  # past those that PPO played
_ROWS, _STEP, _NUDGE, _LONGEST_STEP = 1500, 0.025, 0.3, 4.0


def drawn_game(family: str, rng: np.random.Generator) -> TrainingGame:
    names, chances = ["gaussian", "hidden-prior", "hidden-noise"], [0.82, 0.16, 0.02]
    name = str(rng.choice(names, p=chances)) if family == "gaussian" else family
    sizes = np.rint(loguniform([2, 10], [100, 1200]).rvs(random_state=rng))
    arms, horizon = sizes.astype(int).tolist()
    game = narrowed(DECLARED[name], min(arms, horizon), [horizon])
    if name == "hidden-prior" and rng.random() < 0.75:
        # A wrong level shows at once. A wide spread alone is the hard case, and would be too rare.
        game.env_kwargs["truth"] = {"prior_sd": loguniform(1.5, 10)}
    return game


def _play(
    drawn: TrainingGame, seed: int, layer: network.Layers, lasts: Floats
) -> tuple[Floats, Floats]:
    """The regrets, and the hidden layers of the first episode's two best arms in each round.

    Each row of `lasts` is a last layer, with its bias. The two halves play the same episodes.
    """
    game: Any = make_env(drawn.env_id, drawn.env_kwargs).game
    batch = Batch(game, game.draw(seed, np.arange(len(lasts)) % (len(lasts) // 2)))
    watch, regrets, seen = Watch(batch), np.zeros(len(lasts)), []
    lasts = lasts[:, :, None].astype(np.float32)
    for t in range(horizon := game.problem.horizon):
        if t % (1 + t // 6) == 0:  # it is costly, and soon hardly moves
            best = watch.best.value()
        hidden = network.arm_features(layer, inputs := watch.inputs(horizon - t - 1), np)
        index = network.arm_index((hidden @ lasts[:, :-1] + lasts[:, -1:])[..., 0], inputs, np)
        regrets -= watch.play(batch, index.argmax(axis=1), best)
        seen.append(hidden[0, index[0].argsort()[-2:]])
    return regrets, np.concatenate(seen)


def _directions(
    family: str, rng: np.random.Generator, layer: network.Layers, last: Floats
) -> Floats:
    """Changes to the last layer that each move the bonus by about 1, and each in its own way."""
    moments = []
    for seed in range(60):
        seen = _play(drawn_game(family, rng), _FIRST_SEED + seed, layer, np.tile(last, (2, 1)))[1]
        seen = np.column_stack([seen, np.ones(len(seen))])
        early = 1 / np.sqrt(np.arange(len(seen)) + 4)  # late rounds have few close decisions
        moments.append(seen.T * early @ seen / early.sum())
    values, axes = np.linalg.eigh(np.mean(moments, axis=0))
    kept = values > 1e-4 * values[-1]
    return np.asarray((axes[:, kept] / np.sqrt(values[kept])).T)


def polish(family: str, weights: dict[str, Any], games: int, seed: int) -> dict[str, Any]:
    rng, layer = np.random.default_rng(seed), partial(network.numpy_layer, weights)
    matrix, bias = weights["score.weight"].copy(), weights["score.bias"].copy()
    last = np.append(matrix[0], bias[0]).astype(np.float64)
    directions = _directions(family, rng, layer, last)
    size, path = _NUDGE / np.sqrt(len(directions)), []
    for number in range(games):
        game = drawn_game(family, rng)
        z = rng.normal(size=(_ROWS // (game.env_kwargs["n_arms"] + 4), len(directions)))
        both = last + size * np.concatenate([z, -z]) @ directions
        regrets = _play(game, _FIRST_SEED * (1 + seed) + number, layer, both)[0]
        up, down = regrets.reshape(2, -1) / regrets.mean()
        slope = (down - up) @ z / (2 * size * len(z))
        slope /= max(1, np.linalg.norm(slope) / _LONGEST_STEP)
        last += _STEP * slope @ directions
        path.append(last.copy())
    last = np.mean(path[games // 3 :], axis=0)  # which is far less noisy than the end
    matrix[0], bias[0] = last[:-1], last[-1]
    return weights | {"score.weight": matrix, "score.bias": bias}
