"""Our vector environment beside gymnax's, on one core: two Bernoulli arms and 100 rounds."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import gp_bandit_envs  # noqa: F401
from benchmarks.timing import fastest, take_steps

STEPS = 505


def gymnax_runs(slots: int) -> dict[str, Callable[[], object]]:
    import gymnax
    import jax

    env, params = gymnax.make("BernoulliBandit-misc")
    actions, first_key = jax.numpy.ones(slots, int), jax.random.key(0)
    first = jax.vmap(env.reset, (0, None))(jax.random.split(first_key, slots), params)[1]

    def step(carried: Any, _: None = None) -> tuple[Any, Any]:
        key, own = jax.random.split(carried[0])
        observations, state, rewards, *_rest = jax.vmap(env.step, (0, 0, 0, None))(
            jax.random.split(own, slots), carried[1], actions, params
        )
        return (key, state), (observations, rewards)

    compiled_step = jax.jit(step)
    scan = jax.jit(lambda: jax.lax.scan(step, (first_key, first), length=STEPS))

    def from_python() -> None:
        carried = first_key, first
        for _ in range(STEPS):
            carried, seen = compiled_step(carried)
            jax.block_until_ready(seen)

    return {
        "stepped from Python": from_python,
        "with its whole loop compiled": lambda: jax.block_until_ready(scan()),
    }


if __name__ == "__main__":
    if sys.platform == "linux":  # JAX has no setting for one thread
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for slots in (64, 1024):
        envs = gym.make_vec("BernoulliBandit-v0", slots, means=[0.1, 0.9])
        ours = functools.partial(take_steps, envs, np.ones(slots, int), STEPS)
        times = fastest({"ours": ours, **gymnax_runs(slots)})
        own = times.pop("ours")
        print(f"{slots:,} slots: {slots * STEPS / own / 1e6:.1f} million steps a second")
        for name, peer in times.items():
            print(f"  {peer / own:.1f} times as many as gymnax {name}")
