import numpy as np
import pytest

from gp_bandit_agents.rl.perceptron import forward


@pytest.mark.parametrize(
    ("widths", "count"), [((4, 32, 32), 700), ((5, 7, 10), 257), ((9, 1, 1), 1)]
)
def test_it_equals_plain_matrix_products(widths, count):
    rng = np.random.default_rng(0)
    layers = [
        (rng.normal(size=(after, before)).astype("f"), rng.normal(size=after).astype("f"))
        for before, after in zip(widths, (*widths[1:], 1), strict=True)
    ]
    x = inputs = rng.normal(size=(widths[0], count)).astype("f")
    for weight, bias in layers:
        output = weight.astype(float) @ x + bias[:, None]
        x = np.maximum(output, 0)
    np.testing.assert_allclose(forward(layers, inputs), output[0], atol=1e-4)
