"""What every family of arms shares."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gp_bandit_envs.arms.observers import Posterior, RelativeArms
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.rendering.scene import Scene


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsProblem(Problem):
    """The base of a family of arms, which adds a `family` name, `belief` and `posterior_mean`."""

    n_arms: int
    _has_arms = True
    _observers: ClassVar[dict[str, Any]] = {"posterior": Posterior, "relative": RelativeArms}

    @abstractmethod
    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        """From totals, each as (episodes, arms). It is −inf at an arm of which nothing is known."""

    @property
    def n_actions(self) -> int:
        return self.n_arms

    def _noise_units(self) -> Floats:
        """The size of the noise, as (1 or episodes, arms). It is 0 where a family does not say."""
        return np.zeros((1, self.n_arms))

    def _expected_best(self, count: int) -> Any:
        """What keeps E[best mean | history] for a batch."""
        raise ValueError("reward='expected-regret' is for Gaussian and Bernoulli arms.")

    def _coordinates(self, actions: Actions) -> Any:
        return actions[:, None]

    def _code(self, actions: Actions) -> Any:
        return actions[:, None] == np.arange(self.n_arms)

    def _settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[dict[str, Any]]:
        if n and size == 2 * n + 1:
            yield {"n_arms": n, "observation": "posterior"}
        if n and size == RelativeArms.WIDTH * n:
            yield {"n_arms": n, "observation": "relative"}
        if n and size == n + 2:
            yield {"n_arms": n, "observation": "last"}
        if n and size % 3 == 1 and size > 1:
            yield {"n_arms": n, "observation": "history", "horizon": size // 3}

    def _scene(self, belief: Belief, t: int, score: Any) -> Scene:
        scene = super()._scene(belief, t, score)
        if score is None:
            return scene
        measure = "choosing now would cost" if self.goal == "choice" else "regret"
        title, episodes = f"{scene.title}, {measure} {score.regret()[0]:.3g}", score.episodes
        return replace(scene, title=title, truth=episodes.means[0], pulls=episodes.pulls[0])
