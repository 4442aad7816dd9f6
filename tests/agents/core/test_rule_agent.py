"""A user's rule is played exactly as a built-in one."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from gp_bandit_agents import AgentError, RuleAgent, compare, play, plot_decision
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, problem_of


def my_orkg(belief, round):
    kappa = np.maximum(0.01, belief.knowledge_gradient() / belief.sd)
    pi_t = 6 / (math.pi * (round.t + 1)) ** 2
    rho = math.sqrt(2 * math.log(2 * len(kappa) / (0.01 * pi_t))) / kappa.min(axis=0)
    return belief.mean + rho * belief.sd * kappa


def my_okg(belief, round):
    return belief.mean + round.left * belief.knowledge_gradient()


def optimist(belief, round):
    return belief.mean + 2 * belief.sd


def assert_twins(env_id, mine, built_in, episodes=200, **kwargs):
    regret = compare(
        env_id, {"a": mine, "b": built_in}, episodes=episodes, env_kwargs=kwargs
    ).regret
    assert np.array_equal(regret["a"], regret["b"])


@pytest.mark.parametrize(
    ("env_id", "kwargs"), [(GAUSSIAN, {}), (GAUSSIAN, {"means": [0, 0.5, 1]}), (SUBSET, {})]
)
def test_orkg_as_the_paper_writes_it_has_the_built_in_regrets(env_id, kwargs):
    assert_twins(env_id, RuleAgent(my_orkg), "orkg", 100 if env_id == SUBSET else 5000, **kwargs)


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [(GAUSSIAN, {}), (BERNOULLI, {}), (SUBSET, {}), (GP, {}), (GP, {"candidates": 21})],
)
def test_every_belief_takes_a_rule(env_id, kwargs):
    assert_twins(env_id, RuleAgent(lambda belief, _: belief.mean), "greedy", **kwargs)
    sampler = RuleAgent(lambda belief, round: belief.draw(round.draws), opens_at_centre=False)
    assert_twins(env_id, sampler, "thompson", **kwargs)


def test_assumptions_and_own_points():
    assert_twins(GAUSSIAN, RuleAgent(my_okg, noise_sd=3), "okg:noise_sd=3")
    assert_twins(GP, RuleAgent(my_okg, candidates=9), "okg:candidates=9")


def test_ties_are_uniform_and_unpulled_arms_go_first():
    level = RuleAgent(lambda belief, _: np.zeros(belief.mean.shape))
    actions = play(gym.make(GAUSSIAN, means=range(10), horizon=5000), level).actions
    assert sorted(actions[:10]) == list(range(10))
    assert stats.chisquare(np.bincount(actions)).pvalue > 1e-3


def test_scores_the_round_and_the_picture():
    rounds = []
    agent = RuleAgent(lambda belief, round: rounds.append(round[:4]) or optimist(belief, round))
    agent.reset(problem_of(GAUSSIAN, n_arms=2, horizon=5), history=[(0, 2.0)])
    agent.update(0, 1.0)
    assert agent.scores() == pytest.approx([1 + 2 / math.sqrt(3), 2])
    assert rounds == [(1, 3, 5, 2)]
    assert len(plot_decision(agent).axes) == 2


def test_a_random_rule_is_replayed_at_any_batch_size():
    agent = RuleAgent(
        lambda b, round: b.mean + round.draws.normal(10).T * round.draws.uniform(10).T
    )
    whole, parts = (compare(GAUSSIAN, [agent], episodes=30, batch_size=n) for n in (30, 7))
    assert whole.episodes.equals(parts.episodes)
    assert play(GAUSSIAN, agent, episode=29).regret == whole.episodes["regret"].iloc[29]


@pytest.mark.filterwarnings("ignore:Agent")
def test_a_stored_rule_is_known_by_its_numbers(tmp_path):
    def widened(width):
        return {"mine": RuleAgent(lambda belief, _: belief.mean + width * belief.sd)}

    for width in (1, 2):
        stored = compare(GAUSSIAN, widened(width), episodes=50, out=tmp_path)
        assert stored.episodes.equals(compare(GAUSSIAN, widened(width), episodes=50).episodes)


def adds_in_place(belief, round):
    scores = belief.mean
    scores += belief.sd
    return scores


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (adds_in_place, "read-only"),
        (lambda belief, _: belief.mean.T, r"shape \(1, 10\), and must return \(10, 1\)"),
        (lambda belief, _: belief.mean * math.nan, "NaN"),
    ],
)
def test_a_faulty_rule_is_named(rule, cause):
    with pytest.raises(AgentError, match=f"episode 0 at step 1: .*{cause}"):
        compare(GAUSSIAN, [RuleAgent(rule)], episodes=10)


@pytest.mark.parametrize(
    "rule",
    [
        lambda belief, _: belief.mean + belief.sd * (1 + belief.mean.max()),
        lambda belief, _: belief.mean + np.random.default_rng().random(belief.mean.shape),
    ],
)
def test_a_rule_that_play_could_not_repeat_is_refused(rule):
    with pytest.raises(ValueError, match=r"depend on the other episodes.*axis=0.*round\.draws"):
        compare(GAUSSIAN, [RuleAgent(rule)], episodes=10)
