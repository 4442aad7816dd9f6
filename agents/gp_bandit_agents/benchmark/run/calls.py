"""Saying before a run how many calls its text agents will make."""

import logging
from collections.abc import Mapping

import numpy as np

from gp_bandit_agents.benchmark.run.runner import SeededGame


def calls_in(seeded: SeededGame, episodes: list[int]) -> int:
    problem, rounds = seeded.game.problem, seeded.game.problem.horizon * len(episodes)
    if episodes and "horizon" in problem.vary:
        rounds = int(seeded.game.draw(seeded.seed, np.array(episodes)).told["horizon"].sum())
    return rounds - problem.n_initial * len(episodes)


def announce(calls: Mapping[str, int]) -> None:
    for label, count in calls.items():
        said = f"{count:,} calls, besides any retries" if count else "no call, since all is stored"
        logging.getLogger(__name__).warning(f"{label!r} will make {said}.")
