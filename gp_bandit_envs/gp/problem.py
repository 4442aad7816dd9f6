"""What a player of the GP game may know, and how it sees the game."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.observers import Observer
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.kernel_choice import other_kernel, require_lengthscale
from gp_bandit_envs.gp.observers import Posterior, RelativePoints
from gp_bandit_envs.gp.points import checked_candidates, even_grid, integer_root, sobol
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.rendering.scene import Scene

MAX_DIM = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class GPProblem(Process):
    """A function on [0, 1]^dim with a Gaussian-process prior.

    `candidates` is None on the continuous cube. Otherwise action i plays its row i.
    """

    family = "gp"
    _title = "the GP game"
    _assumable = ("candidates", "kernel", "lengthscale", "noise_sd")
    _observers: ClassVar[dict[str, Any]] = {"posterior": Posterior, "relative": RelativePoints}

    def belief(self, count: int, **assumed: Any) -> GPBelief:
        own = assumed.pop("candidates", None)
        believed = self._assuming(**assumed) if assumed else self
        return GPBelief(believed, count, believed._search_set(own))

    def _assuming(
        self, kernel: Any = None, lengthscale: Any = None, noise_sd: Any = None
    ) -> "GPProblem":
        believed = self.kernel if kernel is None else other_kernel(kernel, self)
        if lengthscale is not None:
            require_lengthscale([believed])
            believed = believed._with(lengthscale)
            believed._require_dim(self.dim)
        noise_sd = self.noise_sd if noise_sd is None else checks.number("noise_sd", noise_sd, 0)
        return replace(self, kernel=believed, noise_sd=noise_sd)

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

    def _through(self, points: Floats) -> "GPProblem":
        """The same game with these candidates."""
        frame = self._largest and self._largest._through(points)
        return self._changed(candidates=points.copy(), _largest=frame)

    def _observer_at(self, points: Floats, kind: str, count: int) -> Observer:
        """For a policy that plays the cube through points of its own."""
        observer = self._observers[kind](self._through(points), count)
        observer.belief.problem = self  # so that it takes any point as an action
        return cast(Observer, observer)

    def _settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[dict[str, Any]]:
        for axes in [dim] if n is None else [self.dim, *range(1, MAX_DIM + 1)]:
            base: dict[str, Any] = {"dim": axes, "candidates": None}
            if n is not None:
                per_axis = integer_root(n, axes)
                base["candidates"] = per_axis if per_axis**axes == n else f"<your {n} points>"
                if size == 3 * n + 2:
                    yield base | {"observation": "posterior"}
                if size == RelativePoints.WIDTH * n:
                    yield base | {"observation": "relative"}
            if size == axes + 2:
                yield base | {"observation": "last"}
            if size % (axes + 2) == 1 and size > 1:
                yield base | {"observation": "history", "horizon": size // (axes + 2)}

    def _prior_record(self) -> dict[str, Any]:
        added = {"noise_sd": self.noise_sd, "n_initial": self.n_initial}
        return {"kernel": self.kernel, "mean": self.mean} | {k: v for k, v in added.items() if v}

    def _record(self) -> dict[str, Any]:
        candidates = None if self.candidates is None else self.candidates.tolist()
        return super()._record() | {"dim": self.dim, "candidates": candidates}

    def _shown_belief(self) -> GPBelief:
        grid = even_grid({1: 401, 2: 51}.get(self.dim, 1), self.dim)
        return GPBelief(self, 1, grid if self.candidates is None else self.candidates)

    def _scene(self, belief: Any, t: int, score: Any) -> Scene:
        scene, values = super()._scene(belief, t, score), belief.values[0].copy()
        leader, title = None, scene.title
        if len(values):
            leader = int((belief.points[0] == belief.best_point[0]).all(axis=1).argmax())
            title += f", best {'estimate' if belief.noise_sd else 'value'} {belief.best[0]:.3g}"
        if self.goal == "total" and score is not None and score.truth.tracks_regret:
            title += f", regret {score.regret()[0]:.3g}"
        return replace(
            scene,
            title=title,
            truth=score.episodes.function(belief.watched) if score and self.dim <= 2 else None,
            points=belief.watched,
            played=belief.points[0],
            values=values,
            leader=leader,
        )
