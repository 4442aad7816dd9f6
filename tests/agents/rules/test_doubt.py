"""Beliefs that doubt their prior or know no scale, against Bayes' rule written out, and `auto`."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import special, stats

from gp_bandit_agents import RuleAgent, check_agent, compare, make_agent, play, run_suite
from gp_bandit_envs.arms.doubt import BETAS, RIVALS
from gp_bandit_envs.core.mixture import Rival
from gp_bandit_envs.gp.rivals import rivals
from gp_bandit_envs.linear.doubt import MODELS
from gp_bandit_envs.numerics.streams import Draws
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, assert_mean, problem_of, started

DOUBT = 0.3
HISTORY = [(0, 2.5), (2, -1.0), (0, 3.5), (1, 6.0), (2, -0.5)]
MEAN, SD, NOISE = np.array([[0.5, 0, -1, 0, 2], [1, 2, 0.5, 1, 0], [1, 0.5, 1, 2, 1]])
ARMS = {"n_arms": 5, "prior_mean": MEAN, "noise_sd": NOISE}
ON_ANY = "greedy thompson bayes-ucb gp-ucb kg okg okg-star orkg gittins"
ON_ARMS, ON_GP = (
    f"{ON_ANY} kg-star ids top-two".split(),
    f"{ON_ANY} ei horizon-ei lookahead".split(),
)


def by_bayes(models, mean, history):
    """Each model's weight, means and sds, from its (prior weight, covariance, noise, firmness)."""
    seen, values = map(np.array, zip(*history, strict=True))
    logs, means, sds = [], [], []
    for weight, cov, noise, firmness in models:
        joint = cov[np.ix_(seen, seen)] + np.diag(np.broadcast_to(noise, len(mean))[seen] ** 2)
        logs.append(
            np.log(weight) + stats.multivariate_t(mean[seen], joint, firmness).logpdf(values)
        )
        gain, errors = np.linalg.solve(joint, cov[seen]), values - mean[seen]
        factor = (firmness + errors @ np.linalg.solve(joint, errors)) / (firmness + len(seen))
        means.append(mean + errors @ gain)
        sds.append(np.sqrt(factor * np.diag(cov - cov[:, seen] @ gain).clip(0)))
    return special.softmax(logs), np.array(means), np.array(sds)


def assert_is_mixture(problem, history, weights, means, sds):
    mean = weights @ means
    sd = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))
    belief = make_agent("thompson", doubt=DOUBT).new_belief(problem, count := 4000)
    for action, value in history:
        belief.update(np.full(count, action), np.full(count, float(value)))
    np.testing.assert_allclose([belief.mean[:, 0], belief.sd[:, 0]], [mean, sd], 1e-5, 1e-7)
    draws = belief.draw(Draws(np.arange(count, dtype=np.uint64), 0))
    for arm in np.flatnonzero(sd > 1e-6):
        assert_mean(draws[arm], mean[arm])
        assert_mean((draws[arm] - mean[arm]) ** 2, sd[arm] ** 2)


@pytest.mark.parametrize("correlation", [0, 0.4])
def test_gaussian_arms(correlation):
    cov = (1 - correlation) * np.diag(SD**2) + correlation * np.outer(SD, SD)
    total = sum(x.weight for x in RIVALS)
    weights = [1 - DOUBT, *(DOUBT * x.weight / total for x in RIVALS)]
    models = [
        (weight, x.spread**2 * cov + x.level**2 * np.outer(SD, SD), NOISE, x.firmness)
        for weight, x in zip(weights, [Rival(1), *RIVALS], strict=True)
    ]
    prior = {"prior_cov": cov} if correlation else {"prior_sd": SD}
    problem = problem_of(GAUSSIAN, **ARMS, **prior)
    assert_is_mixture(problem, HISTORY, *by_bayes(models, MEAN, HISTORY))


def test_linear_arms():
    features = np.array([[1, 0], [0.5, 0.5], [-1, 2]])
    problem = problem_of("LinearBandit-v0", features=features, prior_sd=0.5, noise_sd=0.8)
    shares = np.array([x.weight for x in MODELS[1:]])
    models = [
        (weight, (0.5 * x.spread) ** 2 * features @ features.T, 0.8 * x.noise, x.firmness)
        for weight, x in zip([1 - DOUBT, *DOUBT * shares / shares.sum()], MODELS, strict=True)
    ]
    assert_is_mixture(problem, HISTORY, *by_bayes(models, np.zeros(3), HISTORY))


def test_bernoulli_arms():
    history = [(0, 0)] * 9 + [(0, 1), (1, 0), (1, 0), (1, 0)]
    shares, a, b = np.array([(0, 1, 1), *BETAS], float).T
    prior = np.append(1 - DOUBT, DOUBT * shares[1:] / shares.sum())
    after = a[:, None] + [1, 0, 0], b[:, None] + [9, 3, 0]
    logs = np.log(prior) + special.betaln(*after).sum(axis=1) - 3 * special.betaln(a, b)
    law, problem = stats.beta(*after), problem_of(BERNOULLI, n_arms=3)
    assert_is_mixture(problem, history, special.softmax(logs), law.mean(), law.std())


def test_the_gp_and_its_expected_improvement():
    problem = problem_of(GP, candidates=9, lengthscale=0.3, noise_sd=0.2, mean=1.0, variance=4.0)
    points = problem.candidates
    models = [
        (x.weight, p.kernel(points, points), p.noise_sd, x.firmness)
        for p, x in rivals(problem, DOUBT)
    ]
    weights, means, sds = by_bayes(models, np.ones(9), HISTORY)
    assert_is_mixture(problem, HISTORY, weights, means, sds)
    z = (means - (weights @ means)[:3].max()) / sds
    gains = weights @ (sds * (z * stats.norm.cdf(z) + stats.norm.pdf(z)))
    scores = started(f"ei:doubt={DOUBT}", problem, HISTORY).scores()
    np.testing.assert_allclose(np.exp(scores), gains, rtol=1e-4)


@pytest.mark.parametrize(
    ("env_id", "game", "history", "names"),
    [
        (GAUSSIAN, ARMS | {"prior_sd": SD}, HISTORY, ON_ARMS),
        (SUBSET, {"n_items": 4, "subset_size": 2}, HISTORY, ON_ARMS),
        (BERNOULLI, {"n_arms": 4}, [(0, 1), (0, 0), (1, 1), (2, 0)], ON_ARMS),
        (GP, {"candidates": 40, "noise_sd": 0.5}, [(3, 0.5), (20, 1.0)], ON_GP),
        (GP, {"dim": 2}, [([0.5, 0.5], 0.3), ([0.4, 0.6], 0.8)], ON_GP),
    ],
    ids=["gaussian", "subset", "bernoulli", "candidates", "cube"],
)
def test_the_least_doubt_leaves_each_rule_as_it_was(env_id, game, history, names):
    problem = problem_of(env_id, **game)
    for name in {*names} - {"thompson", "ids", "top-two"}:  # which spend their draws differently
        plain, doubting = (started(x, problem, history) for x in (name, f"{name}:doubt=1e-25"))
        top = np.argsort(plain.scores())[-3:]
        np.testing.assert_allclose(doubting.scores()[top], plain.scores()[top], 1e-4, err_msg=name)


GAMES = [
    (GAUSSIAN, {"vary": {"n_arms": [2, 5], "horizon": [4, 9], "noise_sd": [0, 2], "prior_sd": [1, 3]}}),
    (GAUSSIAN, {"means": [0, 1, 5], "horizon": 8}),
    (GAUSSIAN, {"n_arms": 1, "horizon": 3, "goal": "choice"}),
    (SUBSET, {"n_items": 4, "subset_size": 2, "horizon": 9, "noise_sd": 0, "goal": "choice"}),
    (BERNOULLI, {"vary": {"n_arms": [2, 5], "horizon": [4, 9]}, "goal": "choice"}),
    (BERNOULLI, {"vary": {"n_arms": [2, 5], "horizon": [4, 9]}}),
    (GP, {"kernel": "brownian", "vary": {"horizon": [2, 4]}}),
    (GP, {"candidates": 7, "horizon": 9, "goal": "total", "vary": {"noise_sd": [0, 1]}}),
    (GP, {"function": lambda x: 1.0 * (x[:, 0] > 0.9), "candidates": 12, "horizon": 4, "noise_sd": 0.1}),
]  # fmt: skip


@pytest.mark.parametrize(("env_id", "game"), GAMES, ids=range(len(GAMES)))
def test_each_rule_with_doubt_plays_an_episode_of_a_batch_as_it_does_alone(env_id, game):
    names = ["auto", *(f"{x}:doubt=0.5" for x in (ON_GP if env_id == GP else ON_ARMS[:-2]))]
    regrets, env = (
        compare(env_id, names, episodes=6, env_kwargs=game).regret,
        gym.make(env_id, **game),
    )
    for name in names:
        alone = [play(env, name, episode=episode).regret for episode in (2, 5)]
        np.testing.assert_allclose(regrets[name][[2, 5]], alone, atol=1e-6, err_msg=name)


def test_auto_keeps_the_rules_for_agents_and_plays_beyond_the_limits_of_its_first_choice():
    check_agent(make_agent("auto"), GAUSSIAN)
    for game in ({"goal": "best"}, {"goal": "choice", "noise_sd": 0.1}, {"goal": "total"}):
        assert play(gym.make(GP, dim=2, candidates=70, horizon=2, **game), "auto").regret > 0


@pytest.mark.parametrize(
    ("env_id", "game"),
    [
        ("LinearBandit-v0", {"vary": {"n_arms": [2, 5], "noise_sd": [0, 2]}}),
        ("LinearBandit-v0", {"goal": "choice"}),
        ("ContextualBandit-v0", {"vary": {"n_arms": [2, 5]}}),
    ],
)
def test_doubt_with_contexts_plays_an_episode_of_a_batch_as_it_does_alone(env_id, game):
    names, game = ["auto", "okg:doubt=0.5", "thompson:doubt=0.5"], game | {"horizon": 8}
    regrets = compare(env_id, names, episodes=4, env_kwargs=game).regret
    for name in names:
        assert play(gym.make(env_id, **game), name, episode=3).regret == pytest.approx(
            regrets[name][3]
        )


def hills(x):
    return (np.sin(9 * x + 1) * np.cos(4 * x[:, ::-1]) + x).sum(axis=1)


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("ei", {}),
        ("ei", {"dim": 2, "horizon": 14, "lengthscale": 0.2}),
        ("auto", {"dim": 2, "horizon": 8, "lengthscale": 0.2}),
        ("orkg", {"goal": "total"}),
        ("ei", {"kernel": lambda a, b: 2 + np.minimum(a, b.T), "candidates": 30, "horizon": 5}),
        ("thompson", {"noise_sd": 0.3, "goal": "choice", "candidates": 21}),
        ("lookahead", {"noise_sd": 0.3, "goal": "choice", "horizon": 5}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_regret_is_the_same_in_any_units_of_a_users_function(name, game):
    def regret(unit, level):
        own = {
            "function": lambda x: unit * hills(x) + level,
            "noise_sd": unit * game.get("noise_sd", 0),
        }
        return compare(GP, [name], episodes=3, env_kwargs=game | own).regret[name] / unit

    for unit, level in [(1 / 1000, 0), (1 / 2, 9), (1, 500)]:
        np.testing.assert_allclose(regret(unit, level), regret(1, 0), atol=1e-7)


def test_learning_the_scale_finds_the_peak_that_a_wrong_scale_misses():
    game = {"function": lambda x: hills(x) / 1000, "dim": 2, "horizon": 30, "lengthscale": 0.2}
    learned, told = (play(gym.make(GP, **game, **x), "ei").regret for x in ({}, {"variance": 1}))
    assert learned < told / 10


@pytest.mark.parametrize("name", ["auto", "thompson", "kg"])
def test_a_narrow_peak_is_climbed_from_its_faintest_tail(name):
    game = {"function": lambda x: np.exp(-(((x[:, 0] - 0.2) / 0.012) ** 2)), "candidates": 101}
    assert play(gym.make(GP, **game, horizon=40, lengthscale=0.03), name).regret < 0.6


def test_at_an_unknown_scale_only_a_played_point_can_look_best_and_no_band_comes_early():
    game = {"function": lambda x: np.exp(-(((x[:, 0] - 0.3) / 0.1) ** 2)), "candidates": 21}
    env = gym.make(GP, **game, noise_sd=0.1, goal="choice", horizon=30, render_mode="rgb_array")
    for others in ([], [0, 10, 15, 20]):
        env.reset(seed=len(others))
        env.render()
        assert [env.step(x)[4] for x in [*others, *[6] * 30][:30]][-1]["regret"] == 0
    belief = (problem := env.unwrapped.problem).belief_to_draw()
    belief.update(np.array([3]), np.array([5.0]))
    assert np.isnan(problem.scene(belief, 1).high).all()


def test_doubt_refuses_more_covariances_than_memory_holds():
    with pytest.raises(ValueError, match="15 covariances of all candidates"):
        play(gym.make(GP, dim=2, candidates=60), "kg:doubt=0.1")


def test_a_users_rule_and_a_picture_see_the_functions_own_units():
    problem = problem_of(GP, function=lambda x: 500 + hills(x), candidates=5, goal="total")
    agent = RuleAgent(lambda belief, round: belief.mean)
    agent.reset(problem, history=[(0, 501.0), (2, 504.0), (4, 499.5)])
    for means in (agent.scores(), problem.scene(agent.playing.belief, 3).mean):
        np.testing.assert_allclose(means[::2], [501, 504, 499.5], atol=1e-5)


def mean_regrets(env_id, other, episodes, **game):
    found = compare(env_id, ["auto", other], episodes=episodes, env_kwargs=game).regret
    return found["auto"].mean(), found[other].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    "truth",
    [{"prior_sd": 3}, {"prior_sd": 10}, {"prior_mean": 3}, {"prior_mean": -3}, {"noise_sd": 3}],
    ids=str,
)
def test_auto_is_as_safe_as_ucb_under_a_wrong_prior(truth):
    auto, ucb = mean_regrets(GAUSSIAN, "ucb", 4000, truth=truth)
    assert auto < 1.1 * ucb


@pytest.mark.parametrize(
    ("env_id", "other", "game"),
    [
        (BERNOULLI, "gittins", {"phases": [[0.9, 0.5], [0.1, 0.5]], "horizon": 400}),
        (GAUSSIAN, "gittins", {"phases": [[2, 1], [0, 1]], "horizon": 400}),
        ("ContextualBandit-v0", "lin-ucb", {"function": "wheel", "wheel_radius": 0.5}),
    ],
)
@pytest.mark.slow
def test_auto_notices_a_change_and_a_jackpot(env_id, other, game):
    auto, trusting = mean_regrets(env_id, other, 40, **game)
    assert auto < 0.6 * trusting


@pytest.mark.slow
def test_auto_loses_little_to_gittins_under_a_true_prior():
    auto, gittins = mean_regrets(GAUSSIAN, "gittins", 20_000)
    assert auto < 1.05 * gittins


@pytest.mark.slow
@pytest.mark.thorough
def test_auto_on_a_hidden_kernel_and_on_the_suite_of_arms():
    truth = {"kernel": ["rbf", "matern52", "matern32"], "lengthscale": stats.loguniform(0.02, 0.2)}
    auto, plain = mean_regrets(GP, "horizon-ei", 4000, horizon=15, truth=truth)
    assert auto < 0.7 * plain
    suite = run_suite("arms-v1", ["auto"])
    assert suite.scores()["score"]["auto"] >= 97
    assert suite.by_seed()["auto"].mean(axis=0).min() >= 0.9
