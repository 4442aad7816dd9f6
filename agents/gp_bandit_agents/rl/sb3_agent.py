"""Any Stable-Baselines3 model as an agent."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from gp_bandit_agents.common.describe import if_seen
from gp_bandit_agents.common.extras import require_extra
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arrays import Env, Ints, Keys, Observations, Record
from gp_bandit_envs.core.observers import OBSERVATIONS
from gp_bandit_envs.core.tasks import PRIORS


def is_sb3_model(candidate: object) -> bool:
    """Asks without importing torch: whoever holds a model has imported it already."""
    module = sys.modules.get("stable_baselines3.common.base_class")
    return module is not None and isinstance(candidate, module.BaseAlgorithm)


def bare_model(policy: Any, seed: int | None = None, exploration_rate: float = 0.0) -> Any:
    """The part of a model that acting needs, without its buffers and environments."""
    return SimpleNamespace(policy=policy, seed=seed, exploration_rate=exploration_rate)


@dataclass(eq=False)
class SB3Agent(BatchAgent):
    """A Stable-Baselines3 or sb3-contrib model. Actions on [−1, 1] are rescaled to the cube.

    A model that still has its environment supplies `vec_normalize`, `sorted_arms` and its frame
    stack. `PPO.load` brings no environment back, so a loaded model must be told.

    Args:
        deterministic: Play the most likely action. False samples one, from the agent's seed.
        vec_normalize: The `VecNormalize` that the model was trained in.
        observation: Build this observation, whatever the environment's.
        sorted_arms: The model was trained on sorted arms.
        frame_stack: The number of observations that it sees at once.
        frame_padding: What comes before the first observation: `"zero"`, as in `VecFrameStack`, or
            `"reset"`, as in `FrameStackObservation`. By default the model's shape tells which.
        action_masks: For `MaskablePPO`, a function `(observations, counts)` that returns which
            actions are allowed. `counts` is how often each has been played. All have one row per
            episode.
        wrappers: Every Gymnasium wrapper that it was trained under, innermost first, each as a
            class or a function from an environment to the wrapped one. They may change actions or
            supply masks. `[]` says that there was none but those that the other arguments name.
        ignore_wrappers: Play even though the model shows a wrapper that is not applied.
    """

    model: Any
    deterministic: bool = True
    vec_normalize: Any = None
    _: KW_ONLY
    observation: str | None = None
    sorted_arms: bool | None = None
    frame_stack: int | None = None
    frame_padding: str | None = None
    action_masks: Callable[[Observations, Ints], object] | None = None
    wrappers: Sequence[Callable[[Env], Env]] | None = None
    ignore_wrappers: bool = False
    name = "sb3"

    def __post_init__(self) -> None:
        self._check_parameters()
        from gp_bandit_agents.rl.training_wrappers import training_wrappers

        stated = None if self.wrappers is None else len(self.wrappers)
        self.found = found = training_wrappers(
            self.model, stated=stated, is_normalised=self.vec_normalize is not None
        )
        self.vec_normalize = self.vec_normalize or found.vec_normalize
        if self.sorted_arms is None:
            self.sorted_arms = found.sorted_arms and not stated
        self.frame_stack = self.frame_stack or found.frame_stack
        self.frame_padding = self.frame_padding or found.frame_padding
        if self.action_masks is not None and not (
            found.takes_masks and callable(self.action_masks)
        ):
            raise TypeError(
                f"action_masks={checks.brief(self.action_masks)} is not allowed: it must be a "
                "function of (observations, counts), for a model that takes masks."
            )
        if found.lost and not self.ignore_wrappers:
            warnings.warn(self.wrappers_lost(), stacklevel=3)

    def _check_parameters(self) -> None:
        if not is_sb3_model(self.model) and not isinstance(self.model, SimpleNamespace):
            raise TypeError(
                f"model={checks.brief(self.model)} is not allowed: it must be a Stable-Baselines3 "
                "model. For a zip file, use SB3Agent.load(path, trust=True)."
            )
        checks.flag("deterministic", self.deterministic)
        checks.flag("ignore_wrappers", self.ignore_wrappers)
        if self.observation is not None:
            checks.one_of("observation", self.observation, OBSERVATIONS)
        if self.frame_stack is not None:
            checks.integer("frame_stack", self.frame_stack, 1)
        if self.frame_padding is not None:
            checks.one_of("frame_padding", self.frame_padding, ("zero", "reset"))
        if self.vec_normalize is not None and not hasattr(self.vec_normalize, "normalize_obs"):
            raise TypeError(
                f"vec_normalize={checks.brief(self.vec_normalize)} is not allowed: it must be a "
                "VecNormalize object. VecNormalize.load reads one from a file that you trust."
            )
        listed = [] if self.wrappers is None else self.wrappers
        if not isinstance(listed, list | tuple) or not all(map(callable, listed)):
            raise TypeError(
                f"wrappers={checks.brief(self.wrappers)} is not allowed: it must be a list, as in "
                "[MyWrapper, lambda env: TransformAction(env, ...)]."
            )
        if listed and (self.sorted_arms or self.action_masks):
            raise ValueError(
                "With wrappers=, list SortedArms and the wrapper with the masks there."
            )

    @classmethod
    def load(cls, path: str | Path, *, trust: bool = False, **settings: Any) -> SB3Agent:
        """Read an SB3 zip file. That unpickles, so it needs `trust=True`."""
        if not checks.flag("trust", trust):
            raise ValueError(
                f"{path} is a Stable-Baselines3 zip, and loading one can run any code that is in "
                "it. If you trust it, pass --trust, or use SB3Agent.load(path, trust=True)."
            )
        require_extra("rl", "Loading an SB3 zip")
        from gp_bandit_agents.rl.models import load_zip

        return cls(load_zip(Path(path)), **settings)

    def __getstate__(self) -> Record:
        model = self.model
        light = bare_model(model.policy, model.seed, getattr(model, "exploration_rate", 0.0))
        return vars(self) | {"model": light}

    def wrappers_lost(self) -> str:
        return (
            f"The model would not play as it was trained: {'; '.join(self.found.lost)}. State its "
            "Gymnasium wrappers, as in SB3Agent(model, wrappers=[MyWrapper]), and any "
            "vec_normalize=, or do their work in a PolicyAgent. If they change no observation or "
            "action, pass ignore_wrappers=True."
        )

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        from gp_bandit_agents.rl.sb3_player import SB3Player

        return SB3Player(self, problem, seeds)

    def runs_users_code(self) -> bool:
        return True

    def parameters(self) -> Record:
        return super().parameters() | {"model": self.model.policy}

    def recorded_parameters(self) -> Record:
        model, is_normalised = type(self.model.policy).__name__, self.vec_normalize is not None
        found = {"model": model, "vec_normalize": is_normalised, "training_seed": self.model.seed}
        return self.parameters() | found

    def mixes(self, problem: Problem) -> Collection[str]:
        return () if self.wrappers else (*PRIORS, "n_arms")  # a wrapper may read its problem

    def training_seeds(self) -> set[int]:
        return self.found.seeds

    def caveats(self, truth: Record) -> list[str]:
        return if_seen(truth, [self.found.truth])

    def assumptions(self) -> list[str]:
        wrappers = {
            "VecNormalize": self.vec_normalize is not None,
            "sorted arms": self.sorted_arms,
            f"a stack of {self.frame_stack} frames": self.frame_stack,
            "action masks": self.action_masks,
            "those that were stated": self.wrappers,
        }
        applied = " and ".join(name for name, is_on in wrappers.items() if is_on)
        assumed = f"no wrapper but {applied}" if applied else "no wrapper"
        loaded = f"It was loaded from a file, and is assumed to have been trained with {assumed}."
        ignored = f"It is played although {'; '.join(self.found.lost)}."
        is_ignored = bool(self.found.lost and self.ignore_wrappers)
        return [loaded] * self.found.is_loaded + [ignored] * is_ignored + self.found.notes
