"""episodes.jsonl: a line for each episode of an agent that plays one at a time."""

import contextlib
import json
from pathlib import Path

import numpy as np

from gp_bandit_agents.benchmark.run.block import Block, Played
from gp_bandit_agents.common import files
from gp_bandit_envs.core.goals import MEASURES

NAME = "episodes.jsonl"


def append(path: Path, block: Block) -> None:
    actions, transcript = block.played[block.first]
    line = {
        "episode": block.first,
        "measures": {name: values.item() for name, values in block.measures.items()},
        "actions": actions.tolist(),
        "curve": block.curve_mean.tolist(),
        "transcript": transcript,
    }
    files.append_line(path, json.dumps(line).encode())


def read(path: Path) -> dict[int, Block]:
    """A line that was cut short or damaged counts as an episode that has not been played."""
    found = {}
    with contextlib.suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(
                ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError
            ):
                block = _block(line)
                found[block.first] = block
    return found


def _block(text: bytes) -> Block:
    line = json.loads(text)
    number, curve = int(line["episode"]), np.array(line["curve"], np.float64)
    measures = {x: np.array([float(line["measures"][x])]) for x in [*MEASURES, *line["measures"]]}
    said = [{key: str(x[key]) for key in ("role", "content")} for x in line["transcript"]]
    played = Played(np.array(line["actions"]), said)
    return Block(number, measures, curve, np.zeros_like(curve), {number: played})
