"""A belief, a drifting game and a game with a context, each added from outside the library."""

import ast

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from scipy import stats

import gp_bandit_envs
import outside_context  # noqa: F401
import outside_drift
from gp_bandit_agents import (
    AGENT_NAMES,
    EVALUATION_SEED,
    ORKG,
    UCB,
    PolicyAgent,
    RuleAgent,
    Thompson,
    agent_seed,
    check_agent,
    compare,
    make_agent,
    play,
    rollouts,
    save_gif,
)
from gp_bandit_envs import CannotPlay
from outside import GammaBelief
from outside_mixture import Mixture
from support import GAUSSIAN, GP, ROOT, RoundRobin, assert_mean, problem_of, started

DRIFT, CONTEXT, SHORT = "Drift-v0", "Context-v0", {"horizon": 12}


def duds_and_prizes(rng):
    return rng.normal(3.0 * (rng.random(10) < 0.2), 0.5)


PRIZES = {"horizon": 30, "truth": {"means": duds_and_prizes}}


def mixture(problem, count):
    return Mixture(problem.n_arms, count)


def optimist(belief, round):
    return belief.mean + belief.sd


@pytest.mark.parametrize("name", ["mixture", "drift", "context"])
def test_each_addition_is_short_and_uses_public_names_only(name):
    text = (ROOT / f"tests/outside_{name}.py").read_text("utf-8")
    assert len(text.splitlines()) < 60
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gp_bandit"):
            assert {f"{node.module}.{x.name}" for x in node.names} <= {
                f"gp_bandit_envs.{x}" for x in gp_bandit_envs.__all__
            }
        if isinstance(node, ast.Attribute | ast.FunctionDef):
            assert (
                getattr(node, "attr", getattr(node, "name", "")).replace("__init__", "")[:1] != "_"
            )


def test_a_mixture_of_two_equal_components_scores_as_the_built_in_belief():
    def halves(problem, count):
        return Mixture(problem.n_arms, count, (0.5, 0.5), (0.0, 0.0), 1.0)

    problem, history = problem_of(GAUSSIAN), [(0, 1.5), (3, -0.4), (0, 0.7), (5, 0.9)]
    (own := ORKG(belief=halves)).reset(problem, history=history)
    np.testing.assert_allclose(own.scores(), started("orkg", problem, history).scores(), rtol=0.02)


def test_the_mixtures_posterior_is_that_of_a_plain_integral():
    (agent := make_agent("greedy", belief=mixture)).reset(
        problem_of(GAUSSIAN), history=[(2, 1.9), (2, 1.1)]
    )
    x = np.linspace(-4, 7, 4001)
    prior = 0.8 * stats.norm.pdf(x, 0, 0.5) + 0.2 * stats.norm.pdf(x, 3, 0.5)
    posterior = prior * stats.norm.pdf(1.9, x) * stats.norm.pdf(1.1, x)
    assert agent.scores()[2] == pytest.approx(x @ posterior / posterior.sum())


@pytest.mark.parametrize("rule", [ORKG, Thompson])
def test_a_rule_plays_the_mixture_in_compare_a_vector_and_rollouts(rule):
    agent = rule(belief=mixture)
    regret = compare(GAUSSIAN, {"own": agent}, episodes=3, env_kwargs=PRIZES).regret["own"]
    data = rollouts(
        GAUSSIAN, agent, episodes=3, env_kwargs=PRIZES, seed=EVALUATION_SEED, scores=True
    )
    assert data.regret.tolist() == regret.tolist()
    assert (data.scores.argmax(axis=2) == data.actions)[:, 10:].all()
    envs, slots = gym.make_vec(GAUSSIAN, 3, **PRIZES), [rule(belief=mixture) for _ in range(3)]
    envs.reset(seed=EVALUATION_SEED)
    for number, own in enumerate(slots):
        own.reset(envs.get_attr("problem")[number], agent_seed(EVALUATION_SEED, number))
    for _ in range(30):
        info = envs.step(actions := [own.act(None) for own in slots])[4]
        for own, action, value in zip(slots, actions, info["value"], strict=True):
            own.update(action, value)
    assert info["regret"].tolist() == regret.tolist()


def plain_thompson_regret(rng):
    """With each arm's posterior on a grid."""
    means, x, regret = duds_and_prizes(rng), np.linspace(-3, 6, 181), 0.0
    density = np.tile(0.8 * np.exp(-2 * x**2) + 0.2 * np.exp(-2 * (x - 3) ** 2), (10, 1))
    for _ in range(30):
        below = density.cumsum(axis=1) < (rng.random(10) * density.sum(axis=1))[:, None]
        arm = (below.sum(axis=1) + rng.random(10)).argmax()
        density[arm] *= np.exp(-((x - rng.normal(means[arm])) ** 2) / 2)
        regret += means.max() - means[arm]
    return regret


def test_thompson_on_the_mixture_has_the_regret_of_a_plain_simulation():
    rng = np.random.default_rng(0)
    plain = [plain_thompson_regret(rng) for _ in range(800)]
    results = compare(GAUSSIAN, {"own": Thompson(belief=mixture)}, episodes=800, env_kwargs=PRIZES)
    assert_mean(results.regret["own"], np.mean(plain), stats.sem(plain))


@pytest.mark.parametrize("name", [x for x in AGENT_NAMES if "belief" in make_agent(x).defaults()])
def test_every_rule_takes_a_belief(name):
    env_id = GP if name in ("ei", "horizon-ei", "lookahead") else GAUSSIAN
    game = {"horizon": 14, "candidates": 15} if env_id == GP else {"horizon": 14}
    usual = make_agent(name)
    passed = make_agent(name, belief=usual.new_belief)
    regret = compare(env_id, {"usual": usual, "passed": passed}, episodes=3, env_kwargs=game).regret
    assert regret["passed"].tolist() == regret["usual"].tolist()


def test_a_users_belief_gets_plain_sizes_where_they_vary():
    def counts(problem, count):
        assert (problem.horizons, problem.arm_counts) == (None, None)
        return GammaBelief(problem.n_arms, count)

    game = {"vary": {"horizon": [3, 5], "n_arms": [2, 4]}}
    check_agent(UCB(belief=counts), "BernoulliBandit-v0", game)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: ORKG(belief=lambda p, n: GammaBelief(10, n)), CannotPlay, r"GammaBelief, has no knowledge_gradient\.$"),
        (lambda: ORKG(belief=Mixture(10, 1)), TypeError, r"function of \(problem, count\)"),
        (lambda: ORKG(belief=lambda p, n: object()), TypeError, "subclass of gp_bandit_envs.Belief"),
        (lambda: ORKG(belief=lambda p, n: Mixture(9, n)), ValueError, r"must be \(actions, episodes\)"),
        (lambda: ORKG(belief=mixture, noise_sd=2), ValueError, "which belief= replaces"),
    ],
)  # fmt: skip
def test_a_wrong_belief_is_named(make, error, message):
    with pytest.raises(error, match=message):
        compare(GAUSSIAN, [make()], episodes=2)


@pytest.mark.parametrize(
    ("env_id", "expected"),
    [
        (DRIFT, {"thompson": (235.0, 0.6), "greedy": (275, 2), "optimist": (165.8, 1.2)}),
        (CONTEXT, {"thompson": (76.5, 0.3), "greedy": (54.9, 0.3), "optimist": (50.3, 0.3)}),
    ],
)
def test_the_regrets_are_those_of_a_plain_prototype(env_id, expected):
    regret = compare(env_id, ["thompson", "greedy", RuleAgent(optimist)], episodes=600).regret
    for label, figures in expected.items():
        assert_mean(regret[label], *figures)


@pytest.mark.parametrize("env_id", [DRIFT, CONTEXT])
def test_regret_is_against_the_best_arm_of_each_round(env_id):
    env, regret = gym.make(env_id, **SHORT).unwrapped, 0.0
    env.reset(seed=3)
    for t in range(12):
        means = env.means
        regret += means.max() - means[t % 5]
        assert env.step(t % 5)[4]["regret"] == pytest.approx(regret)
        assert np.array_equal(env.means, means) == (t == 11)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("env_id", [DRIFT, CONTEXT])
def test_an_episode_is_the_same_in_compare_play_rollouts_and_a_vector(env_id, mode):
    regret = compare(env_id, ["thompson"], episodes=6, env_kwargs=SHORT).regret["thompson"]
    assert play(gym.make(env_id, **SHORT), "thompson", episode=4).regret == regret[4]
    data = rollouts(env_id, "thompson", episodes=6, env_kwargs=SHORT, seed=EVALUATION_SEED)
    assert data.regret.tolist() == regret.tolist()
    envs = gym.make_vec(env_id, 3, autoreset_mode=mode, **SHORT)
    observations, _ = envs.reset(seed=EVALUATION_SEED)
    for episodes in (slice(3), slice(3, 6)):
        for t in range(12):
            assert np.array_equal(observations, data.observations[episodes, t])
            observations, rewards, *_ = envs.step(data.actions[episodes, t])
            assert np.array_equal(rewards, data.rewards[episodes, t])
        if mode is AutoresetMode.NEXT_STEP:
            observations = envs.step([0, 0, 0])[0]


@pytest.mark.parametrize("observation", ["posterior", "history", "last", "relative"])
def test_every_observation_begins_with_the_context_that_a_rule_is_given(observation):
    class Plain(RoundRobin):
        def act(self, observation):
            return observation[:5].argmax()

    agents = {
        "rule": RuleAgent(lambda belief, round: round.context.T),
        "policy": PolicyAgent(lambda observations: observations[:, :5].argmax(axis=1)),
        "own view": PolicyAgent(lambda x: x[:, :5].argmax(axis=1), observation="last"),
        "plain": Plain(),
    }
    game = SHORT | {"observation": observation}
    regret = compare(CONTEXT, agents, episodes=4, env_kwargs=game).regret
    for label, agent in agents.items():
        assert regret[label].tolist() == regret["plain"].tolist()
        assert play(gym.make(CONTEXT, **game), agent, episode=2).regret == regret[label][2]


def test_a_value_without_its_context_is_refused():
    with pytest.raises(ValueError, match="holds no contexts"):
        started("greedy", problem_of(CONTEXT), [(0, 1.0)])
    with pytest.raises(TypeError, match="needs this round's context"):
        started("greedy", problem_of(CONTEXT)).act(None)


@pytest.mark.parametrize("env_id", [DRIFT, CONTEXT])
def test_they_are_whole_environments(env_id, tmp_path):
    check_env(gym.make(env_id, **SHORT).unwrapped, skip_render_check=True)
    play(env := gym.make(env_id, horizon=2, render_mode="ansi"), "thompson")
    assert "round 2 of 2" in env.render()
    assert save_gif(gym.make(env_id, horizon=2), "thompson", tmp_path / "a.gif").is_file()


def test_a_belief_over_numbered_actions_is_refused_on_the_cube():
    with pytest.raises(CannotPlay, match="candidates="):
        compare(GP, [Thompson(belief=lambda problem, count: Mixture(5, count))], episodes=2)


def test_an_option_that_is_set_afterwards_counts():
    agents = {"given": ORKG(noise_sd=5.0), "set": ORKG(), "plain": ORKG()}
    agents["set"].noise_sd = 5.0
    regret = compare(GAUSSIAN, agents, episodes=5).regret
    assert regret["given"].tolist() == regret["set"].tolist() != regret["plain"].tolist()


def test_a_state_of_whole_numbers_may_drift_to_fractions():
    class FromFive(outside_drift.DriftTruth):
        def draw_state(self, draws):
            return np.full(draws.normal(2).shape, 5)

        def next_state(self, state, t, draws):
            return state + 0.25

    env = gp_bandit_envs.ArmsEnv(
        FromFive(outside_drift.DriftProblem(n_arms=2, horizon=5)), "posterior", None
    )
    env.reset(seed=0)
    env.step(0)
    assert env.means.tolist() == [5.25, 5.25]
