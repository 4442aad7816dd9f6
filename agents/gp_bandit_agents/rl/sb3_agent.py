"""Any Stable-Baselines3 model as an agent."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from gp_bandit_agents.common.describe import if_seen
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.rl.extra import require_rl
from gp_bandit_agents.rl.masks import WrapperMasks, takes_masks
from gp_bandit_agents.rl.sb3_player import SB3Player
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arrays import Ints, Observations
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

    A model that still has its environment supplies `vec_normalize`, `sorted_arms`, its frame stack
    and its masks. `PPO.load` brings no environment back, so a loaded model must be told.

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
    action_masks: Callable[[Observations, Ints], Any] | WrapperMasks | None = None
    ignore_wrappers: bool = False
    name, _player, _wraps_users_code = "sb3", SB3Player, True

    def __post_init__(self) -> None:
        self._check_parameters()
        from gp_bandit_agents.rl.upbringing import upbringing_of

        found = upbringing_of(self.model, is_normalised=self.vec_normalize is not None)
        self.vec_normalize = self.vec_normalize or found.vec_normalize
        self.sorted_arms = found.sorted_arms if self.sorted_arms is None else self.sorted_arms
        self.frame_stack = self.frame_stack or found.frame_stack
        self.frame_padding = self.frame_padding or found.frame_padding
        self.action_masks = self.action_masks or found.masks
        self._layout, self._seeds, self._lost = found.layout, found.seeds, found.lost
        self._needs_masks, self._time_left = found.needs_masks, found.time_left
        self._is_loaded, self._truth, self._notes = found.is_loaded, found.truth, found.notes
        if self._lost and not self.ignore_wrappers:
            warnings.warn(self._wrappers_lost(), stacklevel=3)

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
        masks = self.action_masks
        if masks is not None and not (
            takes_masks(self.model.policy) and (callable(masks) or isinstance(masks, WrapperMasks))
        ):
            raise TypeError(
                f"action_masks={checks.brief(masks)} is not allowed: it must be a function of "
                "(observations, counts), for a model that takes masks, such as MaskablePPO."
            )

    @classmethod
    def load(cls, path: str | Path, *, trust: bool = False, **settings: Any) -> SB3Agent:
        """Read an SB3 zip file. That unpickles, so it needs `trust=True`."""
        if not checks.flag("trust", trust):
            raise ValueError(
                f"{path} is a Stable-Baselines3 zip, and loading one can run any code that is in "
                "it. If you trust it, pass --trust, or use SB3Agent.load(path, trust=True)."
            )
        require_rl("Loading an SB3 zip")
        from gp_bandit_agents.rl.models import load_zip

        return cls(load_zip(Path(path)), **settings)

    def __getstate__(self) -> dict[str, Any]:
        model = self.model
        light = bare_model(model.policy, model.seed, getattr(model, "exploration_rate", 0.0))
        return vars(self) | {"model": light}

    def _wrappers_lost(self) -> str:
        return (
            f"The model would not play as it was trained: {'; '.join(self._lost)}. Give SB3Agent "
            "its vec_normalize=, or do the wrapper's work in a PolicyAgent. If the wrapper changes "
            "no observation or action, pass SB3Agent(model, ignore_wrappers=True)."
        )

    def _parameters(self) -> dict[str, Any]:
        model, is_normalised = type(self.model.policy).__name__, self.vec_normalize is not None
        found = {"model": model, "vec_normalize": is_normalised, "training_seed": self.model.seed}
        return super()._parameters() | found

    def _mixes(self, problem: Problem) -> tuple[str, ...]:
        return (*PRIORS, "n_arms")

    def _training_seeds(self) -> set[int]:
        return self._seeds

    def _caveats(self, truth: dict[str, Any]) -> list[str]:
        return if_seen(truth, [self._truth])

    def _assumptions(self) -> list[str]:
        wrappers = {
            "VecNormalize": self.vec_normalize is not None,
            "sorted arms": self.sorted_arms,
            f"a stack of {self.frame_stack} frames": self.frame_stack,
            "action masks": self.action_masks,
        }
        applied = " and ".join(name for name, is_on in wrappers.items() if is_on)
        assumed = f"no wrapper but {applied}" if applied else "no wrapper"
        loaded = f"It was loaded from a file, and is assumed to have been trained with {assumed}."
        ignored = f"It is played although {'; '.join(self._lost)}."
        is_ignored = bool(self._lost and self.ignore_wrappers)
        return [loaded] * self._is_loaded + [ignored] * is_ignored + self._notes
