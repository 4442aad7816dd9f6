"""The KG family against reference values, high-precision arithmetic and numerical integration."""

import itertools

import mpmath
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import integrate, stats

from gp_bandit_agents import knowledge_gradient
from gp_bandit_envs.numerics import normal
from support import BERNOULLI, GAUSSIAN, GP, problem_of, started

MEAN, SD = [1, 0.6, -0.2, 0.9], [0.3, 1, 2, 0.1]
NU = np.array([0.005246302101189, 0.1260637957191606, 0.2684598445947893, 4.46762946049e-27])
FOUR_ARMS = {"n_arms": 4, "prior_mean": MEAN, "prior_sd": SD}


def close(actual, expected, rtol=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=0)


def test_the_loss_function_against_high_precision():
    loss = numba.njit(lambda z: normal.loss(z))
    log_scaled_loss = numba.njit(lambda scale, z: normal.log_scaled_loss(scale, z))
    with pytest.raises(TypeError, match="only from compiled code"):
        normal.loss(1.0)
    with mpmath.workdps(60):
        for z in [*np.linspace(0, 36.9, 400), 40, 1e3, 1e8]:
            exact = mpmath.npdf(z) - mpmath.mpf(z) * mpmath.ncdf(-z)
            close(log_scaled_loss(1.0, float(z)), float(mpmath.log(exact)), 1e-12)
            close(loss(float(z)), float(exact), 1e-12)
    close(
        [log_scaled_loss(1.0, z) for z in (10.0, 40.0, 1000.0)],
        [-55.55312203612235, -808.29856835662, -500014.73445209116],
    )


def test_independent_reference_values():
    close(knowledge_gradient(MEAN, sd=SD, noise_sd=1), NU)
    tail = {"sd": [60**-0.5, 50**-0.5], "noise_sd": 1}
    assert not knowledge_gradient([0, 1], **tail).any()
    close(knowledge_gradient([0, 1], **tail, log=True), [-1843.2275850625, -1287.6858863504])


def test_correlated_reference_values():
    nu = knowledge_gradient([20, 16, 22], cov=[[12, 6, 3], [6, 7, 4], [3, 4, 15]], noise_sd=3)
    assert [f"{nu[0]:.8f}", f"{nu[1]:.5e}", f"{nu[2]:.8f}"] == [
        "0.15799008",
        "3.57263e-06",
        "0.28598182",
    ]


@pytest.mark.parametrize(
    "prior", [FOUR_ARMS, {"n_arms": 4, "prior_mean": MEAN, "prior_cov": np.diag(SD) ** 2}]
)
def test_scores_of_the_three_agents(prior):
    problem = problem_of(GAUSSIAN, **prior)
    close(started("kg", problem).scores(), np.log(NU))
    close(started("okg", problem).scores(), MEAN + 99 * NU)
    close(
        started("okg:discount=0.9", problem).scores(),
        MEAN + sum(0.9**k for k in range(1, 100)) * NU,
    )
    close(
        started("orkg", problem).scores(),
        [2.9883847675, 48.3790501399, 101.5481371418, 1.2790069137],
    )


def plain_orkg(mean, sd, nu, t, kappa_r=0.01, delta=0.01):
    kappa = nu / sd
    rho = np.sqrt(2 * np.log(2 * len(mean) / (delta * 6 / (np.pi**2 * (t + 1) ** 2))))
    return mean + rho / max(kappa_r, kappa.min()) * sd * np.maximum(kappa_r, kappa)


def test_orkg_later_on_and_above_the_floor():
    agent = started("orkg:kappa_r=0.001,delta=0.2", problem_of(GAUSSIAN, n_arms=2))
    for value in (0.3, -0.2):
        agent.update(0, value)
    mean, sd = np.array([0.1 / 3, 0]), np.array([3**-0.5, 1])
    nu = knowledge_gradient(mean, sd=sd, noise_sd=1)
    assert (nu / sd).min() > 0.001
    close(agent.scores(), plain_orkg(mean, sd, nu, 2, 0.001, 0.2))


def test_okg_is_greedy_in_the_last_round_and_beyond():
    agent = started("okg", problem_of(GAUSSIAN, horizon=1, **FOUR_ARMS))
    assert agent.scores().tolist() == MEAN
    agent.update(1, 0.6)
    close(agent.scores(), MEAN)


def by_integration(mean, cov, noise_sd):
    values = []
    for x in range(len(mean)):
        spread = np.sqrt(cov[x, x] + noise_sd**2)
        b = cov[x] / spread if spread else np.zeros(len(mean))
        pairs = itertools.combinations(range(len(mean)), 2)
        kinks = {round((mean[i] - mean[j]) / (b[j] - b[i]), 12) for i, j in pairs if b[i] != b[j]}
        edges = sorted({-10, -3, 3, 10, *(kink for kink in kinks if abs(kink) < 10)})

        def gain(z, b=b):
            return ((mean + np.outer(z, b)).max(axis=1) - mean.max()) * stats.norm.pdf(z)

        values.append(
            sum(integrate.fixed_quad(gain, *span, n=40)[0] for span in itertools.pairwise(edges))
        )
    return values


@st.composite
def beliefs(draw):
    """Small whole numbers make tied means, tied slopes and singular matrices common."""
    size, rank = draw(st.integers(1, 6)), draw(st.integers(1, 6))
    entries = draw(
        st.sampled_from([st.integers(-2, 2), st.integers(-2000, 2000).map(lambda n: n / 997)])
    )
    root = draw(arrays(float, (size, rank), elements=entries))
    return draw(arrays(float, size, elements=entries)), root @ root.T


@given(beliefs(), st.sampled_from([0.0, 0.3, 2.0]))
def test_correlated_kg_equals_numerical_integration(belief, noise_sd):
    mean, cov = belief
    nu = knowledge_gradient(mean, cov=cov, noise_sd=noise_sd)
    np.testing.assert_allclose(nu, by_integration(mean, cov, noise_sd), rtol=1e-8, atol=1e-11)


@given(beliefs(), st.sampled_from([0.0, 0.3, 20.0]))
def test_a_diagonal_covariance_gives_the_independent_formula(belief, noise_sd):
    mean, variance = belief[0], np.diag(belief[1])
    joint = knowledge_gradient(mean, cov=np.diag(variance), noise_sd=noise_sd, log=True)
    close(joint, knowledge_gradient(mean, sd=np.sqrt(variance), noise_sd=noise_sd, log=True))


def conditioned(mean, cov, seen, values, noise_sd):
    gain = cov[:, seen] @ np.linalg.pinv(
        cov[np.ix_(seen, seen)] + noise_sd**2 * np.eye(len(seen)), 1e-12
    )
    return mean + gain @ (values - mean[seen]), cov - gain @ cov[seen]


@pytest.mark.parametrize("noise_sd", [0.0, 0.7])
def test_the_correlated_belief_equals_batch_conditioning(noise_sd):
    rng = np.random.default_rng(0)
    root, mean, seen = rng.normal(size=(6, 4)), rng.normal(size=6), [0, 3, 0, 5]
    values = (mean + root @ rng.normal(size=4))[seen] + noise_sd * rng.normal(size=4)
    problem = problem_of(
        GAUSSIAN, n_arms=6, prior_mean=mean, prior_cov=root @ root.T, noise_sd=noise_sd
    )
    mean, cov = conditioned(mean, root @ root.T, seen, values, noise_sd)
    cov[np.abs(cov) < 1e-12] = 0
    history = list(zip(seen, values, strict=True))
    close(
        started("okg", problem, history).scores(),
        mean + 99 * np.array(by_integration(mean, cov, noise_sd)),
        1e-7,
    )


def test_the_kg_family_on_the_gp():
    problem = problem_of(GP, candidates=9, lengthscale=0.2)
    seen, values = [1, 6], np.array([0.4, -0.3])
    mean, cov = conditioned(
        np.zeros(9), problem.kernel(problem.candidates, problem.candidates), seen, values, 0
    )
    cov[np.abs(cov) < 1e-12] = 0
    nu, open_ = np.array(by_integration(mean, cov, 0)), np.diag(cov) > 0
    scores = {
        name: started(name, problem, zip(seen, values, strict=True)).scores()
        for name in ("kg", "okg", "orkg")
    }
    close(scores["kg"][open_], np.log(nu[open_]), 1e-6)
    close(scores["okg"][open_], (mean + 9 * nu)[open_], 1e-6)
    # K counts all 9 candidates, which a smaller δ stands in for here.
    expected = plain_orkg(
        mean[open_], np.sqrt(np.diag(cov)[open_]), nu[open_], 0, delta=0.01 * 7 / 9
    )
    close(scores["orkg"][open_], expected, 1e-6)
    assert all(np.isneginf(own[seen]).all() for own in scores.values())


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({}, "either sd"),
        ({"sd": 1, "cov": np.eye(2)}, "either sd"),
        ({"sd": [1, -1]}, "sd="),
        ({"cov": np.eye(3)}, "wrong size"),
        ({"cov": [[1, 1], [0, 1]]}, "symmetric"),
        ({"cov": [[1, 2], [2, 1]]}, "indefinite"),
    ],
)
def test_bad_arguments(kwargs, message):
    with pytest.raises(ValueError, match=message):
        knowledge_gradient([0, 1], noise_sd=1, **kwargs)


@pytest.mark.parametrize("left", [0, 1, 30, 5000])
def test_okg_star_values_the_best_number_of_repeats(left):
    """Its closed form for m does about as well as a search over every m."""
    mean, sd = np.array([1.0, 0.9, 0.6, -0.5, 0.0]), np.array([0.05, 1.0, 0.2, 0.7, 0.0])
    problem = problem_of(
        GAUSSIAN, n_arms=5, prior_mean=mean, prior_sd=sd, noise_sd=2, horizon=left + 1
    )
    bonus = started("okg-star:weight=3", problem).scores() - mean
    repeats = np.geomspace(1, max(left, 1), 300)
    searched = (
        3
        * left
        * np.max(
            [knowledge_gradient(mean, sd=sd, noise_sd=2 / m**0.5) / m for m in repeats], axis=0
        )
    )
    np.testing.assert_allclose(bonus, searched, rtol=0.1, atol=1e-15)
    assert (bonus <= searched * 1.001 + 1e-15).all()


@pytest.mark.parametrize("left", [1, 7, 150])
def test_the_star_rules_on_bernoulli_arms_search_every_number_of_pulls(left):
    rng = np.random.default_rng(0)
    for _ in range(20):
        wins, losses = rng.integers(0, [[30], [rng.choice([3, 30])]], (2, 4))
        history = [(k, x) for k in range(4) for x in [1] * wins[k] + [0] * losses[k]]
        mean, rates = (wins + 1) / (wins + losses + 2), np.zeros((left + 1, 4))
        for m, k in itertools.product(range(1, left + 2), range(4)):
            a, b, seen = wins[k] + 1, losses[k] + 1, np.arange(m + 1)
            after = np.maximum((a + seen) / (a + b + m), np.delete(mean, k).max())
            rates[m - 1, k] = stats.betabinom.pmf(seen, m, a, b) @ (after - mean.max()) / m
        problem = problem_of(BERNOULLI, n_arms=4, horizon=left + 1)
        online, offline = (started(x, problem, history).scores() for x in ("okg-star", "kg-star"))
        np.testing.assert_allclose(online, mean + left * rates[:left].max(axis=0), atol=1e-10)
        np.testing.assert_allclose(np.exp(offline), rates.max(axis=0), atol=1e-10)


def test_beyond_200_pulls_the_bernoulli_rise_is_close_to_the_exact_one():
    history = [(0, 1)] * 299 + [(0, 0)] * 199 + [(1, 1)] * 159 + [(1, 0)] * 139
    found = started("kg-star", problem_of(BERNOULLI, n_arms=2, horizon=5000), history).scores()
    rates = [
        stats.betabinom.pmf(seen, m, 160, 140) @ ((160 + seen) / (300 + m) - 0.6).clip(0) / m
        for m in range(100, 5000, 100)
        for seen in [np.arange(m + 1)]
    ]
    assert np.exp(found[1]) == pytest.approx(max(rates), rel=0.05)
