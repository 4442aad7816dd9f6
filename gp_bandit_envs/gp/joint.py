"""The prior over all watched points at once, which only some rules need."""

import functools
import hashlib

import numpy as np

from gp_bandit_envs.arrays import Floats, Observations
from gp_bandit_envs.gp.kernel import Kernel
from gp_bandit_envs.numerics.covariance import one_blas_thread


def single(values: Floats) -> Observations:
    """As float32, without the numbers whose products would be subnormal, and so slow."""
    return np.where(np.abs(values) > 1e-15, values, 0.0).astype(np.float32)


class JointPrior:
    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self._kernel, self._points = kernel, points

    @functools.cached_property
    def cov(self) -> Floats:
        return self._kernel(self._points, self._points)

    @functools.cached_property
    def largest_sd(self) -> float:
        return float(np.sqrt(np.diag(self.cov).max())) or 1.0

    @functools.cached_property
    def rough_cov(self) -> Observations:
        """In units of the largest variance."""
        return single(self.cov / self.largest_sd**2)

    @functools.cached_property
    def squared_correlation(self) -> Floats:
        variances = np.outer(np.diag(self.cov), np.diag(self.cov))
        squares = np.divide(self.cov**2, variances, out=np.eye(len(self.cov)), where=variances > 0)
        return np.where(squares > 1e-30, squares, 0.0)  # subnormal numbers would be slow

    @functools.cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        with one_blas_thread():
            values, vectors = np.linalg.eigh(self.cov)
        kept = values > 1e-14 * values[-1]
        return np.sqrt(values[kept]), vectors[:, kept]


def joint_priors(kernels: tuple[Kernel, ...], points: Floats) -> list[JointPrior]:
    """A user's kernel may depend on more than its fields, so its covariances join the key."""
    own = b"".join(kernel(points, points).tobytes() for kernel in kernels if kernel.is_users())
    return _remembered(kernels, points.tobytes(), points.shape[1], hashlib.sha256(own).digest())


@functools.lru_cache(maxsize=2)
def _remembered(
    kernels: tuple[Kernel, ...], points: bytes, dim: int, digest: bytes
) -> list[JointPrior]:
    return [JointPrior(kernel, np.frombuffer(points).reshape(-1, dim)) for kernel in kernels]
