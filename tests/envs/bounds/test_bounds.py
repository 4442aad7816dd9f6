import math

import numpy as np
import pytest

from gp_bandit_agents import compare
from gp_bandit_envs import gp_lower_bound, gp_upper_bound, lai_robbins_bound, orkg_bound
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, fixed_means, problem_of


def test_lai_robbins():
    problem = problem_of(GAUSSIAN, means=fixed_means(10), horizon=10_000)
    assert lai_robbins_bound(problem, fixed_means(10)) == pytest.approx(57.3, abs=0.05)
    kl = 0.25 * math.log(0.5) + 0.75 * math.log(1.5)
    bound = lai_robbins_bound(problem_of(BERNOULLI, n_arms=3), [0.5, 0.5, 0.25], rounds=[1, math.e])
    assert bound == pytest.approx([0, 0.25 / kl])


def test_orkgs_theorem_keeps_its_constants_outside_the_root():
    root = math.sqrt(8 * 10 * 100 * math.log(2 * 10 * 100 / (0.05 * 6 / (math.pi**2 * 100**2))))
    assert orkg_bound(problem_of(GAUSSIAN, noise_sd=2), 3, delta=0.05) == pytest.approx(6 * root)


def test_theorem_4_1():
    assert gp_upper_bound(problem_of(GP, lengthscale=0.2)) == pytest.approx(5.416500873, rel=1e-9)
    assert gp_upper_bound(problem_of(GP, kernel="brownian")) == pytest.approx(8.256294957, rel=1e-9)
    spread = 150 / 8**2  # 64^(1/3) is 4 cells per axis, not 3
    expected = 4 * math.sqrt(spread * math.log(128)) + 15 * math.sqrt(7.5 * spread) + 2 / 8
    assert gp_upper_bound(problem_of(GP, dim=3, horizon=64), mean_lipschitz=2) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("horizon", "kappa"), [(1, 0), (2, 0.387293), (4, 0.464164), (8, 0.493737)]
)
def test_theorem_4_5_as_published(horizon, kappa):
    bound = gp_lower_bound(problem_of(GP, kernel="bumps", horizon=horizon), corrected=False)
    assert bound * math.sqrt(4 * horizon * math.log(horizon)) == pytest.approx(kappa, abs=1e-6)


class EdgeReader:
    """Reads a bump at its edge, which banks about 0, and then plays its peak or a new one."""

    def reset(self, problem, seed=None):
        self.values = []

    def act(self, observation):
        if not self.values:
            return 1e-6
        height = self.values[0] / (8e-6 * 8**-0.5)
        return 0.125 if height > 0.4 else 0.375

    def update(self, action, value):
        self.values.append(value)


@pytest.mark.slow
@pytest.mark.thorough
def test_a_player_beats_the_published_lower_bound_but_not_the_corrected_one():
    kwargs = {"kernel": "bumps", "horizon": 2}
    problem = problem_of(GP, **kwargs)
    assert gp_lower_bound(problem) / problem.kernel.peak == pytest.approx(0.364718, abs=1e-6)
    row = compare(GP, [EdgeReader()], episodes=20_000, env_kwargs=kwargs).summary().iloc[0]
    assert gp_lower_bound(problem) < row["ci_low"]
    assert row["ci_high"] < gp_lower_bound(problem, corrected=False)


@pytest.mark.parametrize(
    "call",
    [
        lambda: orkg_bound(problem_of(SUBSET), 1),
        lambda: lai_robbins_bound(problem_of(GP), [0]),
        lambda: gp_upper_bound(problem_of(GAUSSIAN)),
        lambda: gp_upper_bound(problem_of(GP, mean=np.sin)),
        lambda: gp_lower_bound(problem_of(GP)),
    ],
)
def test_a_bound_refuses_a_problem_that_it_does_not_cover(call):
    with pytest.raises(ValueError, match=r"Theorem|Lai|mean_lipschitz"):
        call()
