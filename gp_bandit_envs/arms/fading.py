"""Beliefs in which old values count for less: under a stated drift, and by choice."""

import math
from collections import deque
from collections.abc import Collection

import numpy as np

from gp_bandit_envs.arms.independent import IndependentGaussian, by_column
from gp_bandit_envs.arrays import ALL, Actions, Bools, Floats, Index, Ints
from gp_bandit_envs.core.belief import Belief, CannotPlay
from gp_bandit_envs.numerics.jit import compiled_in_place


class Kalman(IndependentGaussian):
    """The exact belief about arms that drift."""

    is_independent, set_totals = False, None  # type: ignore[assignment]
    retention: Floats

    def __init__(
        self, mean: Floats, sd: Floats, noise_sd: Floats, count: int, drift: float | Floats
    ) -> None:
        super().__init__(mean, sd, noise_sd, count)
        self.retention, self._level = np.full(count, np.sqrt(1 - drift)), self.mean.copy()
        self._shocks, self._noises = drift * self.sd**2, by_column(noise_sd, count)

    def update(self, actions: Actions, values: Floats) -> None:
        _correct(actions, values, self._noises, self.mean, self.sd)
        self._steps = None

    def end_round(self) -> None:
        _drift(self.retention, self._level, self._shocks, self.mean, self.sd)
        self._steps = None


@compiled_in_place
def _correct(arms: Ints, values: Floats, noise_sd: Floats, mean: Floats, sd: Floats) -> None:
    for e in range(len(arms)):
        at = (arms[e], e)
        variance, noise = sd[at] * sd[at], noise_sd[at] * noise_sd[at]
        gain = variance / max(variance + noise, 1e-300)
        mean[at], sd[at] = mean[at] + gain * (values[e] - mean[at]), math.sqrt(gain * noise)


@compiled_in_place
def _drift(retention: Floats, level: Floats, shocks: Floats, mean: Floats, sd: Floats) -> None:
    for arm in range(len(mean)):
        for e in range(len(retention)):
            if mean[arm, e] > -math.inf:  # or it is a spare
                mean[arm, e] = level[arm, e] + retention[e] * (mean[arm, e] - level[arm, e])
            kept = retention[e] * sd[arm, e]
            sd[arm, e] = math.sqrt(kept * kept + shocks[arm, e])


class Forgetting(Belief):
    """Another belief, of the last `window` values, each weighed by `forget` for every later one."""

    def __init__(self, kept: Belief, forget: float = 1.0, window: float = math.inf) -> None:
        if getattr(kept, "set_totals", None) is None:
            raise CannotPlay("forget and window are for independent arms without doubt or drift")
        self._kept, self._forget, self.mean, self.sd = kept, forget, kept.mean, kept.sd
        kept.retention, kept.window = forget, window
        self._totals = np.zeros((2, *kept.mean.shape))
        self._plays: deque[tuple[Actions, Floats]] = deque()
        self._held = np.zeros(kept.mean.shape, np.int64)
        self._least, self._most = np.full((2, kept.mean.shape[1]), [[math.inf], [-math.inf]])

    def _add(self, actions: Actions, values: Floats, weight: float) -> None:
        at = (actions, np.arange(len(values)))
        self._totals[:, *at] += weight * np.array([np.ones(len(values)), values])
        self._held[at] += 1 if weight > 0 else -1
        self._totals[:, *at] *= self._held[at] > 0  # or rounding would leave a trace

    def update(self, actions: Actions, values: Floats) -> None:
        self._totals *= self._forget
        self._add(actions, values, 1.0)
        if (window := self._kept.window) < math.inf:
            self._plays.append((actions.copy(), values.copy()))
            if len(self._plays) > window:
                self._add(*self._plays.popleft(), -(self._forget**window))
            # Subtracting leaves rounding, by which a rate could fall below 0.
            self._least, self._most = np.fmin(self._least, values), np.fmax(self._most, values)
            pulls, sums = self._totals
            sums.clip(self._least * pulls, self._most * pulls, out=sums)
        self._kept.set_totals(*self._totals)

    def split_for_rules(self, reads: Collection[str]) -> list[tuple[Index, Belief]]:
        return [(ALL, self._kept)]

    def in_own_units(self) -> Belief:
        return self._kept

    def require(self, needs: Collection[str]) -> None:
        self._kept.require(needs)

    def leave_out(self, spare: Bools) -> None:
        self._kept.leave_out(spare)

    def floats_per_episode(self) -> int:
        return 2 * self._kept.floats_per_episode() + 2 * int(min(self._kept.window, 10_000))
