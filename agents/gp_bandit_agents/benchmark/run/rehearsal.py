"""Playing a user's agent on the side, so that the run itself finds it as it was."""

import contextlib
import copy
import dataclasses
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.fingerprint import GLOBAL_GENERATORS, Reading
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import Arena, run_block, start
from gp_bandit_envs.core.game import Batch


@contextlib.contextmanager
def rehearsed(entrant: Entrant) -> Iterator[Entrant]:
    """A copy where there can be one. Generators that a copy would share are wound back."""
    with entrant.playing(), contextlib.ExitStack() as undo:
        if not entrant.is_built_in:
            for found in (*GLOBAL_GENERATORS, *Reading(entrant.agent).objects()):
                if isinstance(found, np.random.BitGenerator):
                    undo.callback(setattr, found, "state", found.state)
                elif type(found) is np.random.RandomState:
                    undo.callback(found.set_state, found.get_state(legacy=False))
                elif type(found) is random.Random:
                    undo.callback(found.setstate, found.getstate())
            if torch := sys.modules.get("torch"):
                undo.callback(torch.set_rng_state, torch.get_rng_state())
        if entrant.is_batched:  # without any episode that the user has played by hand
            entrant = dataclasses.replace(entrant, agent=copy.copy(entrant.agent))
            vars(entrant.agent).pop("_playing", None)
        else:
            with contextlib.suppress(Exception):
                agent = copy.deepcopy(entrant.agent, {id(g): g for g in GLOBAL_GENERATORS})
                entrant = dataclasses.replace(entrant, agent=agent)
        yield entrant


def require_separate_episodes(arena: Arena, entrant: Entrant) -> None:
    """Refuse a rule that scores an episode differently in a batch than alone."""
    # A square batch would hide scores with their axes swapped.
    batch = range(4 if arena.game.problem.n_actions == 3 else 3)
    with rehearsed(entrant) as trial:
        try:
            is_separate = _scores_agree(arena, trial, batch)
        except Exception:
            run_block(arena, trial, Task(0, batch, len(batch)))  # which names the episode at fault
            raise
    if not is_separate:
        raise ValueError(
            "its scores depend on the other episodes of a batch. Reduce over the actions with "
            "axis=0, as in belief.mean.max(axis=0), and take random numbers from round.draws."
        )


def _scores_agree(arena: Arena, entrant: Entrant, batch: range) -> bool:
    # All take the first episode's problem, which `vary` would not give them.
    (_, one), (_, alike) = (
        next(arena.game.draw(arena.seed, np.zeros(count, np.int64)).groups())
        for count in (1, len(batch))
    )
    alike.numbers = np.array(batch)
    played = Batch(arena.game, alike)
    together: Any = start(entrant, alike)
    alone: list[Any] = [
        start(entrant, dataclasses.replace(one, numbers=np.array([e]))) for e in batch
    ]
    for _ in range(min(alike.problem.horizon, 20)):
        apart = np.hstack([player.scores() for player in alone])
        # A score near 0 may carry the rounding of the larger terms that it is made of.
        rounding = 1e-8 + 1e-5 * np.abs(apart).max(where=np.abs(apart) < 1e30, initial=0)
        if not np.allclose(together.scores(), apart, rtol=1e-5, atol=rounding, equal_nan=True):
            return False
        actions = together.choose(None)
        values = played.step(actions)[0]
        together.learn(actions, values)
        for e, player in enumerate(alone):
            player.learn(actions[e : e + 1], values[e : e + 1])
    return True
