"""Playing a user's agent on the side, so that the run itself finds it as it was."""

import contextlib
import copy
import dataclasses
import random
import sys
from collections.abc import Iterator

import numpy as np

from gp_bandit_agents.benchmark.run.identity import reached
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent

_GLOBAL_GENERATORS = (random.random.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]


@contextlib.contextmanager
def dry_run_copy(entrant: LabelledAgent) -> Iterator[LabelledAgent]:
    """A copy where there can be one. Generators that a copy would share are wound back."""
    with entrant.playing(), contextlib.ExitStack() as undo:
        if not entrant.is_built_in:
            for found in (*_GLOBAL_GENERATORS, *reached(entrant.agent)):
                if isinstance(found, np.random.Generator):
                    undo.callback(setattr, found.bit_generator, "state", found.bit_generator.state)
                elif type(found) is np.random.RandomState:
                    undo.callback(found.set_state, found.get_state(legacy=False))
                elif type(found) is random.Random:
                    undo.callback(found.setstate, found.getstate())
            if torch := sys.modules.get("torch"):
                undo.callback(torch.set_rng_state, torch.get_rng_state())
        if entrant.is_batched:  # without any episode that the user has played by hand
            entrant = dataclasses.replace(entrant, agent=copy.copy(entrant.agent))
            entrant.agent.playing = None
        else:
            with contextlib.suppress(Exception):
                agent = copy.deepcopy(entrant.agent, {id(g): g for g in _GLOBAL_GENERATORS})
                entrant = dataclasses.replace(entrant, agent=agent)
        yield entrant
