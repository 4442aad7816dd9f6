"""`fit=true`: agents that learn the kernel, the mean and the noise."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, stats

from gp_bandit_agents import RuleAgent, compare, play, plot_decision
from gp_bandit_envs import RBF, Matern12, Matern52
from gp_bandit_envs.gp.evidence import Repeats, log_evidence, squared_steps
from gp_bandit_envs.gp.fit import fit, standardised
from support import GAUSSIAN, GP, assert_mean, problem_of, started

pytestmark = pytest.mark.filterwarnings("ignore:The function has values")


@pytest.mark.parametrize("family", [RBF, Matern12, Matern52])
def test_the_evidence_and_its_gradient(family):
    rng = np.random.default_rng(0)
    points, values, logs = rng.random((12, 2)), rng.normal(size=12), np.log([0.2, 0.5, 1.5, 0.3])
    evidence, slopes, mean = log_evidence(
        family(), squared_steps(family(), points), values, Repeats(np.ones(12, int), 0.0), logs
    )

    def plain(logs, level=mean):
        *scales, variance, noise = np.exp(logs)
        cov = family(lengthscale=scales, variance=variance)(points, points) + noise**2 * np.eye(12)
        return stats.multivariate_normal(np.full(12, level), cov).logpdf(values) + 6 * np.log(
            2 * np.pi
        )

    assert evidence == pytest.approx(plain(logs))
    np.testing.assert_allclose(slopes, optimize.approx_fprime(logs, plain), atol=1e-5)
    assert evidence > max(plain(logs, mean - 0.01), plain(logs, mean + 0.01))


@pytest.mark.slow
def test_many_values_give_back_the_length_scales_and_the_noise():
    rng, kernel = np.random.default_rng(0), Matern52(lengthscale=(0.1, 0.5), variance=9)
    errors = []
    for _ in range(30):  # one function says little of a length scale that is half the cube
        points = rng.random((200, 2))
        cov = kernel(points, points) + 0.25 * np.eye(200)
        values, _, spread = standardised(rng.multivariate_normal(np.full(200, 70), cov))
        found, _ = fit(Matern52(), points, values)
        errors.append(
            np.log([*found.kernel.lengthscale, spread * found.noise_sd]) - np.log([0.1, 0.5, 0.5])
        )
    for own in np.transpose(errors):
        assert_mean(own, 0)


@pytest.mark.parametrize(
    ("agent", "candidates"),
    [("ei", None), ("gp-ucb", None), ("horizon-ei", 8), ("orkg", 8), ("thompson", 8)],
)
def test_neither_the_objectives_units_nor_the_stated_prior_change_a_choice(agent, candidates):
    def points(shift, scale, **prior):
        def function(x):
            return shift + scale * (np.sin(9 * x[:, 0]) * np.cos(4 * x[:, 1] - 1) + x[:, 0])

        env = gym.make(
            GP,
            dim=2,
            horizon=15,
            function=function,
            candidates=candidates,
            track_regret=False,
            **prior,
        )
        return play(env, f"{agent}:fit=true").actions

    first = points(0, 1)
    np.testing.assert_allclose(
        points(500, 100, kernel="matern32", lengthscale=0.7, mean=3), first, atol=1e-9
    )
    assert len(np.unique(first, axis=0)) == 15


def test_an_episode_is_the_same_alone_and_in_a_batch():
    game = {"horizon": 6, "n_initial": 2, "noise_sd": 0.1}
    together = compare(GP, ["ei:fit=true"], episodes=3, env_kwargs=game).regret["ei:fit=true"]
    np.testing.assert_allclose(
        together,
        [play(gym.make(GP, **game), "ei:fit=true", episode=e).regret for e in range(3)],
        atol=1e-7,
    )


@pytest.mark.parametrize("game", [{"candidates": 7, "dim": 2}, {"candidates": 40, "noise_sd": 0.3}])
def test_episodes_that_share_one_belief_play_as_with_a_belief_each(game):
    # A user's rule is shown each episode's own fitted process.
    alone = RuleAgent(lambda belief, _: belief.mean + 2 * belief.sd, fit=True)
    agents = {"alone": alone, "together": "gp-ucb:beta=4,fit=true"}
    regret = compare(GP, agents, episodes=12, env_kwargs=game | {"n_initial": 2}).regret
    assert regret["alone"].any()
    np.testing.assert_allclose(regret["together"], regret["alone"], atol=1e-12)


def test_scores_are_in_the_standardised_units_that_a_users_rule_sees():
    history = [([x], 100 + 30 * np.sin(5 * x)) for x in (0.1, 0.3, 0.35, 0.6, 0.9)]
    mine = RuleAgent(lambda belief, _: belief.mean, fit=True)
    mine.reset(problem_of(GP), seed=0, history=history)
    built_in = started("greedy:fit=true", problem_of(GP), history)
    np.testing.assert_allclose(built_in.scores(), mine.scores())


def test_the_picture_shows_the_fit_in_the_values_own_units():
    x = np.linspace(0, 1, 11)
    agent = started("ei:fit=true", problem_of(GP), [([a], 500 + 100 * np.sin(4 * a)) for a in x])
    line = next(
        line for line in plot_decision(agent).axes[0].lines if line.get_label() == "posterior mean"
    )
    np.testing.assert_allclose(line.get_ydata(), 500 + 100 * np.sin(4 * line.get_xdata()), atol=2)


@pytest.mark.slow
@pytest.mark.thorough
def test_it_beats_a_wrong_length_scale():
    game = {
        "dim": 2,
        "horizon": 30,
        "lengthscale": 0.5,
        "truth": {"lengthscale": "loguniform(0.05,0.5)"},
    }
    results = compare(GP, ["ei", "ei:fit=true"], episodes=100, env_kwargs=game)
    assert results.summary_table("ei")["diff_high"]["ei:fit=true"] < 0


@pytest.mark.parametrize(
    ("env_id", "agent", "reason"),
    [
        (GAUSSIAN, "okg:fit=true", "GP game only"),
        (GP, "ei:fit=true,lengthscale=0.2", "learns it"),
        (GP, "ei:fit=true,kernel=brownian", "length scales"),
        (GP, "lookahead:fit=true", "no fit"),
        (GP, "ei:fit=yes", "True or False"),
    ],
)
def test_what_cannot_be_fitted_is_refused(env_id, agent, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        compare(env_id, [agent], episodes=1)
