"""What a player of the GP game may know, and how it sees the game."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.observers import Observer, write_posterior
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.points import checked_candidates, even_grid, integer_root, sobol
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.rendering.scene import Scene

MAX_DIM = 10


class _Posterior(Observer):
    """[means, sds, distances from the centre, best value seen, time left]"""

    belief: GPBelief

    def __init__(self, problem: "GPProblem", count: int) -> None:
        super().__init__(problem, count)
        self.belief = belief = problem.belief(count)
        self._rows[:, 2 * len(belief.mean) : -2] = np.linalg.norm(belief.watched - 0.5, axis=1)
        self._rows[:, -2] = belief.mean.max()
        write_posterior(belief, self._rows)

    @staticmethod
    def size(problem: Problem) -> int:
        if problem.n_actions is None:
            raise ValueError(
                "observation='posterior' needs candidates on the GP: pass candidates=51, "
                "or choose 'history' or 'last'."
            )
        return 3 * problem.n_actions + 2

    def _record(self, actions: Actions, values: Floats) -> None:
        self.belief.update(actions, values)
        write_posterior(self.belief, self._rows)
        self._rows[:, -2] = self.belief.best


class _OwnPosterior(_Posterior):
    """For a policy that plays the cube through points of its own."""

    def __init__(self, problem: "GPProblem", count: int, points: Floats) -> None:
        super().__init__(replace(problem, candidates=points.copy()), count)
        self.belief.problem = problem  # so that it takes any point as an action


@dataclass(frozen=True, eq=False, kw_only=True)
class GPProblem(Process):
    """A noiseless function on [0, 1]^dim with a Gaussian-process prior.

    `candidates` is None on the continuous cube. Otherwise action i plays its row i.
    """

    family = "gp"
    _title = "the GP game"
    _assumable = ("candidates",)
    _posterior_observer = _Posterior

    def belief(self, count: int, **assumed: Any) -> GPBelief:
        return GPBelief(self, count, self._search_set(assumed.get("candidates")))

    def _search_set(self, own: ArrayLike | None = None) -> Floats:
        """The points that an agent scores: the candidates, or else its `own`, or a default."""
        if self.candidates is not None:
            if own is not None:
                raise ValueError(
                    "An agent's candidates are for the cube, and this game has its own."
                )
            return self.candidates
        if own is not None:
            return checked_candidates(own, self.dim)
        if (peaks := self.kernel.peaks(self.dim)) is not None:
            return peaks
        if self.dim == 1:
            half = max(50, math.ceil(5 / self.kernel.scales(1)[0]), self.horizon)
            return even_grid(2 * min(half, 1024) + 1, 1)
        return even_grid(33, 2) if self.dim == 2 else sobol(10, self.dim)

    def _posterior_at(self, points: Floats, count: int) -> Observer:
        return _OwnPosterior(self, count, points)

    def _settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[dict[str, Any]]:
        for axes in [dim] if n is None else [self.dim, *range(1, MAX_DIM + 1)]:
            base: dict[str, Any] = {"dim": axes, "candidates": None}
            if n is not None:
                per_axis = integer_root(n, axes)
                base["candidates"] = per_axis if per_axis**axes == n else f"<your {n} points>"
                if size == 3 * n + 2:
                    yield base | {"observation": "posterior"}
            if size == axes + 2:
                yield base | {"observation": "last"}
            if size % (axes + 2) == 1 and size > 1:
                yield base | {"observation": "history", "horizon": size // (axes + 2)}

    def _prior_record(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "mean": self.mean}

    def _record(self) -> dict[str, Any]:
        candidates = None if self.candidates is None else self.candidates.tolist()
        return super()._record() | {"dim": self.dim, "candidates": candidates}

    def _shown_belief(self) -> GPBelief:
        grid = even_grid({1: 401, 2: 51}.get(self.dim, 1), self.dim)
        return GPBelief(self, 1, grid if self.candidates is None else self.candidates)

    def _scene(self, belief: Any, t: int, score: Any) -> Scene:
        scene, values = super()._scene(belief, t, score), np.array([x[0] for x in belief.values])
        return replace(
            scene,
            title=scene.title + (f", best value {values.max():.3g}" if len(values) else ""),
            truth=score.episodes.function(belief.watched) if score and self.dim <= 2 else None,
            points=belief.watched,
            played=belief.points[0],
            values=values,
        )
