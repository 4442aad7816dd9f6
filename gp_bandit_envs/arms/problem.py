"""What every family of arms shares."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.observers import Observer, write_posterior
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.rendering.scene import Scene


class _Posterior(Observer):
    """[means, sds, time left]"""

    belief: Belief

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self.belief, self._shape = problem.belief(count), (problem.n_actions, count)
        self.belief._require_shape(self._shape)
        write_posterior(self.belief, self._rows)

    @staticmethod
    def size(problem: Problem) -> int:
        return 2 * (problem.n_actions or 0) + 1

    def _record(self, actions: Actions, values: Floats) -> None:
        self.belief.update(actions, values)
        self.belief._require_shape(self._shape)
        write_posterior(self.belief, self._rows, actions if self.belief.is_independent else None)


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsProblem(Problem):
    """The base of a family of arms, which adds a `family` name, `belief` and `posterior_mean`."""

    n_arms: int
    _has_arms = True
    _posterior_observer = _Posterior

    @abstractmethod
    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        """From totals, each as (episodes, arms). It is −inf at an arm of which nothing is known."""

    @property
    def n_actions(self) -> int:
        return self.n_arms

    def _coordinates(self, actions: Actions) -> Any:
        return actions[:, None]

    def _code(self, actions: Actions) -> Any:
        return actions[:, None] == np.arange(self.n_arms)

    def _settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[dict[str, Any]]:
        if n and size == 2 * n + 1:
            yield {"n_arms": n, "observation": "posterior"}
        if n and size == n + 2:
            yield {"n_arms": n, "observation": "last"}
        if n and size % 3 == 1 and size > 1:
            yield {"n_arms": n, "observation": "history", "horizon": size // 3}

    def _scene(self, belief: Belief, t: int, score: Any) -> Scene:
        scene = super()._scene(belief, t, score)
        if score is None:
            return scene
        title, episodes = f"{scene.title}, regret {score.regret()[0]:.3g}", score.episodes
        return replace(scene, title=title, truth=episodes.means[0], pulls=episodes.pulls[0])
