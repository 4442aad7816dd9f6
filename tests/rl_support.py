"""What the tests of Stable-Baselines3 models share."""

import torch

from gp_bandit_agents import EVALUATION_SEED


def own_loop(model, env, episode, transform=lambda observation: observation):
    """What an SB3 user would write, with no help from this library."""
    observation, state, done = (
        env.reset(seed=EVALUATION_SEED, options={"episode": episode})[0],
        None,
        False,
    )
    while not done:
        action, state = model.predict(transform(observation), state, deterministic=True)
        observation, _, done, _, info = env.step(action)
    return info["regret"]


def scrambled(model):
    """Large weights make an untrained policy depend on what it sees."""
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_(0, 0.25)
    return model
