"""Train the shipped weights again: python scripts/retrain.py ppo|ppo-general [FAMILY ...]

ppo has the seed 0, and ppo-general three seeds. Each run keeps its last weights. Nothing is
selected by its held-out score.
"""

import sys

from general import polish, ppo
from gp_bandit_agents import train
from gp_bandit_agents.common import files
from gp_bandit_agents.rl.general import FOLDER, SEEDS
from gp_bandit_agents.rl.saved import SHIPPED

# The default recipe, for longer.
PPO = {
    "gp": ("GPMaxBandit-v0", 1_500_000),
    "bernoulli": ("BernoulliBandit-v0", 4_000_000),
    "gaussian": ("GaussianBandit-v0", 6_000_000),
}
GENERAL = {
    "gaussian": ppo.Recipe(updates=160, epochs=2, gae=0.9, learning_rate=3e-3, entropy=0.01),
    "bernoulli": ppo.Recipe(updates=150, epochs=2, gae=0.9, learning_rate=3e-3, entropy=0.01),
    "gp": ppo.Recipe(updates=1500, epochs=1, gae=0.98, learning_rate=2e-3, entropy=0.05),
}
POLISHING_GAMES = 1200


def retrain_ppo(family: str) -> None:
    env_id, steps = PPO[family]
    train(env_id, "ppo", steps=steps, eval_episodes=0).policy.save(SHIPPED / family)


def retrain_general(family: str) -> None:
    for seed in SEEDS:
        weights, steps = ppo.train(family, GENERAL[family], seed)
        if family != "gp":
            weights = polish.polish(family, weights, POLISHING_GAMES, seed)
        files.write_atomically(FOLDER / f"{family}-{seed}.npz", files.pack_arrays(weights))
        print(f"PPO played {steps:,} steps with the seed {seed}.", flush=True)


if __name__ == "__main__":
    trainers = {"ppo": retrain_ppo, "ppo-general": retrain_general}
    if len(sys.argv) < 2 or sys.argv[1] not in trainers or set(sys.argv[2:]) - PPO.keys():
        sys.exit(__doc__)
    for family in sys.argv[2:] or PPO:
        trainers[sys.argv[1]](family)
        print(f"Saved the {family} weights of {sys.argv[1]}.", flush=True)
