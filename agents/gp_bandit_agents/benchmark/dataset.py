"""What `rollouts` returns, and its files."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from gp_bandit_agents.common import files
from gp_bandit_agents.common.describe import is_plain, restored
from gp_bandit_agents.common.extras import require_extra
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Array, Floats, Ints, Observations, Record
from gp_bandit_envs.core.observers import BOUND

FORMAT, VERSION = "gp-bandit rollouts", 2


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Rollouts:
    """Arrays with the episodes first. Steps past an episode's length hold zeros.

    Attributes:
        observations: What the agent could see before each of its `actions`.
        optimum, best_action, regret: The truth of each episode, and the agent's final regret.
        initial_actions, initial_values: The rounds that the environment played, by `n_initial`.
        means: The arms' true means. Where they can change, each step has its own.
        arguments: What `vary` and `truth` drew, by such names as `"vary.horizon"`.
        scores: With `scores=True`, the agent's for every action. A spare arm has −inf.
        points: What those scores are of, on the cube.
        record: The environment, the agent, the seed, any `notes` and the library versions.
    """

    observations: Observations
    final_observations: Observations
    actions: Actions
    values: Floats
    rewards: Floats
    lengths: Ints
    optimum: Floats
    best_action: Actions
    regret: Floats
    initial_actions: Actions
    initial_values: Floats
    record: Record
    scores: Floats | None = None
    points: Floats | None = None
    means: Floats | None = None
    arguments: dict[str, Array] = dataclasses.field(default_factory=dict)

    def arrays(self) -> dict[str, Array]:
        held = vars(self) | self.arguments
        return {name: item for name, item in held.items() if isinstance(item, np.ndarray)}

    def __getitem__(self, name: str) -> Array:
        return self.arrays()[name]

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}={array.shape}" for name, array in self.arrays().items())
        return f"Rollouts({shapes})"

    def save(self, path: str | Path) -> Path:
        """Write an .npz file, which `load_rollouts` and `numpy.load` read."""
        path = Path(path).expanduser()
        checks.one_of(f"{path}: extension", path.suffix, [".npz"])
        record = json.dumps({"format": FORMAT, "version": VERSION} | self.record)
        arrays: Record = self.arrays() | {"record": np.array(record)}
        with files.writing(path) as file:
            np.savez(file, **arrays)
        return path

    def to_minari(self, dataset_id: str, **metadata: object) -> Any:
        """Store a local Minari dataset, such as `"bandits/orkg-v0"`, and return it.

        `metadata`, such as `author=`, goes to `minari.create_dataset_from_buffers`.
        """
        require_extra("minari", "to_minari")
        import minari
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.storage import get_dataset_path

        try:  # Minari would make the folder before it refuses the name
            parse_dataset_id(dataset_id)
        except TypeError:
            raise ValueError(f"{dataset_id!r} needs a version, as in '{dataset_id}-v0'.") from None
        record, spec = self.record, self._spec()
        about = f"Episodes of {record['env_id']} with {record['env_kwargs']}."
        settings = {
            "algorithm_name": record["agent"]["spec"] or record["agent"]["label"],
            "description": " ".join([about, *record["notes"]]),
            "env": spec,
            "eval_env": spec,
            "observation_space": gym.spaces.Box(-BOUND, BOUND, self.observations.shape[2:]),
            "action_space": gym.spaces.Box(0, 1, self.actions.shape[2:])
            if record["n_actions"] is None
            else gym.spaces.Discrete(record["n_actions"]),
        }
        episodes = [self._buffer(e) for e in range(len(self.lengths))]
        with contextlib.ExitStack() as undo:
            if not (folder := get_dataset_path(dataset_id)).exists():
                undo.callback(shutil.rmtree, folder, ignore_errors=True)  # it would block a retry
            made = minari.create_dataset_from_buffers(dataset_id, episodes, **settings | metadata)
            undo.pop_all()
        return made

    def _spec(self) -> EnvSpec | None:
        """What lets Minari make the environment again, if its arguments have a text form."""
        spec = gym.registry.get(self.record["env_id"].rpartition(":")[2])
        kwargs = restored(self.record["env_kwargs"])
        if spec is None or not isinstance(spec.entry_point, str) or not is_plain(kwargs):
            return None
        return dataclasses.replace(spec, kwargs=spec.kwargs | kwargs)

    def _buffer(self, e: int) -> object:
        from minari.data_collector import EpisodeBuffer

        length = int(self.lengths[e])
        actions = self.actions[e, :length]
        steps: Record = {
            "observations": np.vstack([self.observations[e, :length], self.final_observations[e]]),
            "actions": actions.astype(np.float32) if actions.ndim > 1 else actions,
            "rewards": self.rewards[e, :length],
            "terminations": np.arange(length) == length - 1,
            "truncations": np.zeros(length, np.bool_),
        }
        return EpisodeBuffer(
            seed=self.record["seed"],
            options={"episode": self.record["first"] + e},
            infos={"value": np.append(0.0, self.values[e, :length])},  # the reset has an entry too
            **steps,
        )


def load_rollouts(path: str | Path) -> Rollouts:
    """Read what `Rollouts.save` wrote. Nothing in it is unpickled or run."""
    path = Path(path).expanduser()
    arrays: Record = files.read_arrays(path)
    record = files.parse_json(str(arrays.pop("record", "null")), path, FORMAT, VERSION)
    del record["format"], record["version"]
    drawn = {name: arrays.pop(name) for name in [*arrays] if name.startswith(("vary.", "truth."))}
    try:
        return Rollouts(**arrays, record=record, arguments=drawn)
    except TypeError:
        raise ValueError(f"{path} is damaged: it does not hold the arrays of rollouts.") from None
