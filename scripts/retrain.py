"""Train the weights that ship as the agent `ppo` again: python scripts/retrain.py [FAMILY ...]"""

import sys

from gp_bandit_agents import train
from gp_bandit_agents.rl.saved import SHIPPED

# The default recipe and seed, for longer. Nothing is selected by its held-out score.
RUNS = {
    "gp": ("GPMaxBandit-v0", 1_500_000),
    "bernoulli": ("BernoulliBandit-v0", 4_000_000),
    "gaussian": ("GaussianBandit-v0", 6_000_000),
}

if __name__ == "__main__":
    for family in sys.argv[1:] or RUNS:
        env_id, steps = RUNS[family]
        train(env_id, "ppo", steps=steps, eval_episodes=0).policy.save(SHIPPED / family)
        print(f"Saved {SHIPPED / family}", flush=True)
