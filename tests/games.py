"""Games that use `vary`, `truth`, noise, goals and initial rounds, for the tests that play them all."""

from scipy.stats import beta, halfnorm, loguniform, norm, randint, uniform

from support import BERNOULLI, CONTEXTUAL, GAUSSIAN, GP, LINEAR, SUBSET

HORIZON, SCALES = {"horizon": randint(3, 9)}, loguniform(0.05, 0.5)
COV = [[1.0, 0.5, 0.2], [0.5, 1.0, 0.5], [0.2, 0.5, 1.0]]
PRIORS = {"noise_sd": loguniform(0.3, 3), "prior_mean": norm(0, 2), "prior_sd": uniform(0.5, 1)}
SIZES = HORIZON | {"n_arms": randint(2, 7)}
GP_PRIORS = {"lengthscale": SCALES, "noise_sd": [0, 0.1, 0.4], "variance": uniform(0.5, 2)}


def ramp(rng):
    return rng.permutation(4) / 4


def slope(points):
    return points[:, 0]


def own_kernel(a, b):
    return 1 + a @ b.T


GAMES = {
    "arms, all varied": (GAUSSIAN, {"vary": SIZES | PRIORS}),
    "arms, history": (GAUSSIAN, {"vary": SIZES, "observation": "history", "truth": PRIORS}),
    "arms, last": (GAUSSIAN, {"vary": SIZES, "observation": "last", "truth": {"means": norm(1, 3)}}),
    "arms, relative": (GAUSSIAN, {"vary": SIZES | PRIORS, "observation": "relative", "reward": "expected-regret"}),
    "arms, choice": (GAUSSIAN, {"vary": SIZES | PRIORS, "goal": "choice"}),
    "arms, noise alone": (GAUSSIAN, {"horizon": 6, "n_arms": 2, "vary": {"noise_sd": [0.5, [1, 2]]}}),
    "arms, flat": (GAUSSIAN, {"n_arms": 4, "prior_sd": float("inf"), "vary": HORIZON, "truth": {"means": ramp}, "observation": "relative"}),
    "arms, correlated": (GAUSSIAN, {"n_arms": 3, "prior_cov": COV, "goal": "choice", "vary": HORIZON | {"noise_sd": SCALES, "prior_mean": [0, 1]}}),
    "subsets": (SUBSET, {"n_items": 4, "horizon": 5, "goal": "choice", "observation": "relative"}),
    "coins": (BERNOULLI, {"vary": SIZES, "truth": {"means": beta(2, 5)}, "goal": "choice"}),
    "coins, relative": (BERNOULLI, {"vary": SIZES, "observation": "relative", "reward": "expected-regret"}),
    "arms, drift": (GAUSSIAN, {"vary": SIZES | PRIORS | {"drift": [0, 0.1, 1]}, "n_initial": 2, "goal": "choice"}),
    "arms, hidden drift": (GAUSSIAN, {"vary": HORIZON, "truth": {"drift": uniform(0, 0.5)}, "observation": "relative"}),
    "coins, phases": (BERNOULLI, {"phases": [[0.1, 0.9], [0.9, 0.2], [0.5, 0.6]], "vary": HORIZON, "n_initial": 2}),
    "linear": (LINEAR, {"dim": 2, "vary": SIZES | {"noise_sd": SCALES}, "truth": {"prior_sd": [1, 3]}, "goal": "choice"}),
    "linear, new features": (LINEAR, {"dim": 2, "features": "round", "vary": SIZES, "truth": {"features": uniform()}, "observation": "relative"}),
    "contextual": (CONTEXTUAL, {"dim": 3, "vary": SIZES | {"prior_sd": SCALES}, "truth": {"noise_sd": [0, 2]}}),
    "wheel": (CONTEXTUAL, {"function": "wheel", "wheel_radius": 0.5, "vary": HORIZON, "observation": "last"}),
    "gp, all varied": (GP, {"vary": HORIZON | GP_PRIORS | {"kernel": ["rbf", "matern52", "brownian"]}, "n_initial": 2}),
    "gp, square": (GP, {"dim": 2, "noise_sd": 0.1, "goal": "total", "vary": HORIZON | {"lengthscale": loguniform(0.15, 0.5)}}),
    "gp, hidden": (GP, {"reward": "terminal", "vary": HORIZON, "observation": "last", "truth": {"kernel": ["matern12", "matern32"], "lengthscale": SCALES}}),
    "gp, posterior": (GP, {"candidates": 9, "observation": "posterior", "goal": "choice", "n_initial": 1, "vary": HORIZON | GP_PRIORS | {"kernel": ["rbf", "brownian"]}}),
    "gp, relative": (GP, {"dim": 2, "candidates": 3, "observation": "relative", "goal": "total", "vary": HORIZON | {"lengthscale": [0.3, (0.2, 0.6)]}, "truth": {"noise_sd": 0.01}}),
    "gp, objective": (GP, {"function": "branin", "n_initial": 2, "goal": "choice", "vary": HORIZON | {"noise_sd": SCALES}}),
    "gp, own function": (GP, {"function": slope, "horizon": 4, "noise_sd": 0.1, "n_initial": 1}),
    "gp, own kernel": (GP, {"kernel": own_kernel, "candidates": [0.2, 0.5, 0.9], "noise_sd": 0.3, "goal": "choice", "vary": HORIZON}),
    "gp, own and built-in": (GP, {"candidates": [0.2, 0.5, 0.9], "observation": "posterior", "vary": HORIZON | {"kernel": [own_kernel, "rbf"], "noise_sd": halfnorm()}}),
    "gp, untracked": (GP, {"goal": "total", "track_regret": False, "vary": HORIZON | {"lengthscale": SCALES}}),
}  # fmt: skip
