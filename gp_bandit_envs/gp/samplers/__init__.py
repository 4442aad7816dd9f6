"""Which sampler serves which kernel."""

from gp_bandit_envs.gp import kernels
from gp_bandit_envs.gp.samplers.base import ExactSampler, Sampler
from gp_bandit_envs.gp.samplers.circulant import Circulant
from gp_bandit_envs.gp.samplers.features import Features
from gp_bandit_envs.gp.samplers.finite import BumpHeights, OnCandidates
from gp_bandit_envs.gp.samplers.markov import MarkovNodes
from gp_bandit_envs.gp.samplers.midpoint import Midpoints
from gp_bandit_envs.gp.samplers.series import FourierSeries

__all__ = ["ExactSampler", "Sampler", "sampler_for"]


def sampler_for(kernel: kernels.Kernel, dim: int) -> Sampler:
    if isinstance(kernel, kernels.Tabulated):
        return OnCandidates(kernel)
    if isinstance(kernel, kernels.Bumps):
        return BumpHeights(kernel, dim)
    if isinstance(kernel, kernels.Brownian):
        return Midpoints(kernel)
    assert isinstance(kernel, kernels.Stationary)
    if isinstance(kernel, kernels.RBF):
        if FourierSeries.fits(kernel.scales(dim)):
            return FourierSeries(kernel, dim)
    elif dim == 1:
        return Midpoints(kernel) if isinstance(kernel, kernels.Matern12) else MarkovNodes(kernel)
    elif dim == 2 and isinstance(kernel, kernels.Matern12):
        return Circulant.embed(kernel) or Features(kernel, dim)
    return Features(kernel, dim)
