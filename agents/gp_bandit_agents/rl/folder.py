"""The policy folder: settings in policy.json, and plain arrays in weights.npz."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
from pathlib import Path

import numpy as np

from gp_bandit_agents.common import files
from gp_bandit_agents.common.describe import describe
from gp_bandit_agents.rl.shared_network import actor_layers, n_inputs
from gp_bandit_envs.arrays import Array, Record
from gp_bandit_envs.core.observers import OBSERVATIONS
from gp_bandit_envs.core.problem import Problem

FORMAT, VERSION = "gp-bandit policy", 1
SETTINGS, WEIGHTS = "policy.json", "weights.npz"
# A folder may come from anyone, so only these names reach a constructor.
_NETWORK_SETTINGS = {"width", "net_arch", "lstm_hidden_size", "log_std_init", "relu", "ortho_init"}
_FIELDS = {
    "algo": str, "env_id": str, "seed": int, "steps": int, "problem": dict, "learner": str,
    "network": str, "network_settings": dict, "observation": str, "observation_size": int,
    "sorted_arms": bool, "symmetric_actions": bool, "deterministic": bool, "weights_sha256": str,
}  # fmt: skip


def describe_problem(problem: Problem) -> Record:
    """What a policy was trained on, in a form that can be stored and compared."""
    record = problem.largest_game.record()
    return record | {"prior": describe(record["prior"])}


@dataclasses.dataclass(frozen=True)
class Policy:
    settings: Record
    weights: dict[str, Array]

    def save(self, folder: Path) -> None:
        """At every moment the settings name weights that are there, whole."""
        packed = files.pack_arrays(self.weights)
        digest = hashlib.sha256(packed).hexdigest()
        files.write_atomically(_waiting(folder, digest), packed)
        header = {"format": FORMAT, "version": VERSION}
        files.write_json(folder / SETTINGS, header | self.settings | {"weights_sha256": digest})
        _waiting(folder, digest).replace(folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> Policy:
        settings = files.read_json(folder / SETTINGS, FORMAT, VERSION)
        if (fault := _settings_fault(settings)) is not None:
            raise ValueError(f"{folder / SETTINGS} is damaged: {fault} is missing or wrong.")
        waiting = _waiting(folder, settings["weights_sha256"])
        weights = files.read_arrays(path := waiting if waiting.is_file() else folder / WEIGHTS)
        if hashlib.sha256(path.read_bytes()).hexdigest() != settings["weights_sha256"]:
            raise ValueError(f"{folder / WEIGHTS} is not the file that {SETTINGS} was saved with.")
        if not all(
            array.dtype.kind == "f" and np.isfinite(array).all() for array in weights.values()
        ):
            raise ValueError(f"{folder / WEIGHTS} is damaged: not all weights are finite numbers.")
        fits = _is_shared_actor if settings["network"] == "shared" else _is_large_enough
        if not fits(weights, settings):
            raise ValueError(f"{folder / WEIGHTS} does not hold the network that {SETTINGS} names.")
        return cls(settings, weights)


def _waiting(folder: Path, digest: str) -> Path:
    """Where weights lie until the settings name them."""
    return folder / f".weights-{''.join(filter(str.isalnum, digest[:16]))}.npz"


def _settings_fault(settings: Record) -> str | None:
    for name, kind in _FIELDS.items():
        if not isinstance(settings.get(name), kind):
            return name
    problem = settings["problem"]
    sound = {
        "earlier_seeds": isinstance(seeds := settings["earlier_seeds"], list)
        and all(isinstance(seed, int) for seed in seeds),
        "env_kwargs": isinstance(settings["env_kwargs"], dict),
        "earlier_truths": isinstance(settings["earlier_truths"], list),
        "observation": settings["observation"] in OBSERVATIONS,
        "network_settings": settings["network_settings"].keys() <= _NETWORK_SETTINGS,
        "problem": problem.keys() >= {"horizon", "dim", "n_actions", "candidates"}
        and isinstance(problem.get("family"), str)
        and isinstance(problem.get("prior"), dict),
    }
    return next((name for name, holds in sound.items() if not holds), None)


def _is_shared_actor(weights: dict[str, Array], settings: Record) -> bool:
    try:
        shapes = [(weight.shape, bias.shape) for weight, bias in actor_layers(weights)]
        inputs = n_inputs(
            settings["observation_size"] - settings["context_size"],
            settings["problem"]["n_actions"],
        )
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return False
    width = settings["network_settings"].get("width")
    return shapes == [((width, inputs), (width,)), ((width, width), (width,)), ((1, width), (1,))]


def _is_large_enough(weights: dict[str, Array], settings: Record) -> bool:
    """Building a network allocates what the settings claim, so the weights must first back that."""
    network, problem = settings["network_settings"], settings["problem"]
    if settings["network"] == "shared-cell":
        width = network.get("width")
        return type(width) is int and 0 < width**2 <= sum(array.size for array in weights.values())
    memory = [network["lstm_hidden_size"]] * 2 if "lstm_hidden_size" in network else []
    layers = network.get("net_arch", [64, 64])
    if not isinstance(layers, list) or len(layers) > len(weights):
        return False
    outputs = problem["dim" if settings["symmetric_actions"] else "n_actions"]
    widths = [settings["observation_size"], *memory, *layers, outputs]
    return all(type(width) is int and width > 0 for width in widths) and sum(
        a * b for a, b in itertools.pairwise(widths)
    ) <= sum(array.size for array in weights.values())
