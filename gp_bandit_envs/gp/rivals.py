"""The Gaussian processes that a player weighs, if it doubts its prior or knows no scale."""

import math
from dataclasses import dataclass, replace

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.mixture import Rival, beside_stated
from gp_bandit_envs.gp.kernel import LONGEST, SHORTEST, Kernel, Stationary
from gp_bandit_envs.gp.kernels import RBF, Matern32, Matern52
from gp_bandit_envs.gp.process import Process

# Each is a kind of kernel, or None for the stated one, what multiplies the stated length scales,
# and the rest of the model.
_MILD = Rival(1, level=0.5, firmness=10)
_RIVALS: list[tuple[type[Stationary] | None, float, Rival]] = [
    *((RBF, stretch, _MILD) for stretch in (0.2, 0.35, 0.6, 2, 4)),
    *((Matern52, stretch, _MILD) for stretch in (0.125, 0.3, 0.7)),
    *((Matern32, stretch, _MILD) for stretch in (0.5, 1.5)),
    (None, 1, Rival(1, level=10, firmness=1)),
    (Matern52, 3, Rival(0.5, level=10, firmness=1)),
    (None, 1, _MILD._replace(weight=0.3, noise=3)),
    (Matern52, 1, _MILD._replace(weight=0.2, noise=10)),
]
_SMALL_NOISE = 0.03  # of the prior's sd: what a rival takes for the stated noise, where that is 0
# A function of unknown scale may vary by any of these multiples of a stated noise.
_SPREADS = (1, 3, 10, 40, 300)


@dataclass(frozen=True, kw_only=True)
class WithLevel(Kernel):
    """A `shape`, and a level that all points share, whose sd is `level` times the shape's."""

    shape: Kernel
    level: float

    def formula(self, a: Floats, b: Floats) -> Floats:
        return (self.shape.formula(a, b) / self.shape.variance + self.level**2) * self.variance

    def is_users(self) -> bool:
        return self.shape.is_users()


def _doubted(problem: Process, doubt: float) -> list[tuple[Kernel, Rival]]:
    """With each noise in units of the stated one, or of `_SMALL_NOISE`."""
    stated = problem.kernel
    if not doubt:
        return [(stated, Rival(1))]
    shapes = [stated]
    for kind, stretch, _ in _RIVALS:
        scales = tuple((stretch * stated.scales(problem.dim)).clip(SHORTEST, LONGEST))
        shapes.append(stated.replaced_by(kind(lengthscale=scales)) if kind else stated)
    models = [Rival(1), *(model for _, _, model in _RIVALS)]
    weights = beside_stated(doubt, [model.weight for model in models[1:]])
    return [(k, x._replace(weight=w)) for k, x, w in zip(shapes, models, weights, strict=True)]


def rivals(problem: Process, doubt: float) -> list[tuple[Process, Rival]]:
    """Where the scale is unknown, they are in units of the noise, if there is any."""
    found, variance, noise_sd = _doubted(problem, doubt), problem.kernel.variance, problem.noise_sd
    if not problem.knows_scale:
        firmness = 10.0 if noise_sd else 0.01
        variance, noise_sd, problem = 1.0, float(noise_sd > 0), replace(problem, mean=0.0)
        # The stated kernel tries each spread, and a rival only two, since each costs a whole GP.
        tried = [
            _SPREADS if noise_sd else (1,),
            *[_SPREADS[1::2] if noise_sd else (1,)] * len(found),
        ]
        found = [
            (shape, Rival(model.weight / len(spreads), spread, 3, model.noise, firmness))
            for (shape, model), spreads in zip(found, tried, strict=False)
            for spread in spreads
        ]

    def process(shape: Kernel, model: Rival) -> Process:
        kernel = WithLevel(shape=shape, level=model.level, variance=variance * model.spread**2)
        noise = noise_sd or _SMALL_NOISE * math.sqrt(variance) * (model.noise > 1)
        return replace(problem, kernel=kernel, noise_sd=noise * model.noise, knows_scale=True)

    return [(process(shape, model), model) for shape, model in found]
