"""The one-dimensional series, against a direct sum and the search that serves other dimensions."""

import numpy as np
import pytest

from gp_bandit_envs.gp.samplers.line import FourierLine
from gp_bandit_envs.gp.samplers.series import FourierSeries
from gp_bandit_envs.numerics.streams import Role, episode_keys


def drawn(scale, count):
    sampler = FourierLine(1.0, np.array([scale]))
    return sampler, sampler.draw(episode_keys(0, np.arange(count), Role.PROBLEM))


@pytest.mark.parametrize("count", [1, 2, 7, 64])
def test_a_value_is_the_sum_of_its_waves(count):
    sampler, draws = drawn(0.1, 5)
    rng = np.random.default_rng(0)
    rows, x = rng.integers(5, size=count), rng.random((count, 1))
    angles, own = 2 * np.pi * x / 1.73 * np.arange(1, 21), draws[rows, 0, 0]
    waves = own[:, 1::2] * np.cos(angles) + own[:, 2::2] * np.sin(angles)
    assert sampler.evaluate(draws, rows, x) == pytest.approx(own[:, 0] + waves.sum(1), abs=1e-13)


@pytest.mark.parametrize("scale", [0.03, 0.1, 0.5])
@pytest.mark.parametrize("shortest", [1, 0.25])
def test_the_general_search_finds_nothing_higher(scale, shortest):
    sampler, draws = drawn(scale, 20_000)
    reach = np.linspace(shortest, 1, len(draws))
    places, values = sampler.peak(draws, reach)
    assert ((places[:, 0] >= 0) & (places[:, 0] <= reach)).all()
    assert (values >= FourierSeries.peak(sampler, draws, reach)[1] - 1e-12).all()
