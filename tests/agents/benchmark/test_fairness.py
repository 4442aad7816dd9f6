"""An agent's results are its own, whatever is played beside it, or else it is refused."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gp_bandit_agents import (
    EVALUATION_SEED,
    AgentError,
    PolicyAgent,
    RuleAgent,
    check_agent,
    compare,
    optimal_value,
    play,
    regret_floor,
    rollouts,
)
from gp_bandit_envs import RBF, Stationary
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, RoundRobin, problem_of, started, yields

TABLE = "TableBandit-v0"


def optimist(belief, round):
    return belief.mean + belief.sd


def some(**choices):
    return st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in choices.items()})


GAMES = st.one_of(
    st.tuples(
        st.just(GAUSSIAN),
        some(
            goal=["total", "choice"],
            noise_sd=[0, 2],
            vary=[{"horizon": [3, 6]}, {"n_arms": [2, 4], "prior_sd": "uniform(1,2)"}],
            truth=[{"means": "norm(1,3)"}, {"noise_sd": "loguniform(0.1,3)"}],
        ),
    ),
    st.tuples(
        st.just(BERNOULLI),
        some(goal=["choice"], vary=[{"n_arms": [2, 5]}], truth=[{"means": "beta(2,5)"}]),
    ),
    st.tuples(st.just(SUBSET), some(goal=["choice"], noise_sd=[0.1], n_items=[4])),
    st.tuples(
        st.just(GP),
        some(
            goal=["total", "total", "choice"],
            noise_sd=[0.2],
            n_initial=[2],
            candidates=[9],
            vary=[{"horizon": [4, 6]}, {"lengthscale": [0.1, 0.3]}],
            truth=[{"variance": "loguniform(0.1,10)"}, {"kernel": ["matern32", "rbf"]}],
        ),
    ),
    st.tuples(
        st.just(TABLE),
        st.builds(
            lambda inputs, more: {"table": yields(), "value": "y", "inputs": inputs} | more,
            st.sampled_from(["solvent", "solvent,temp"]),
            some(goal=["total", "choice"], n_initial=[1], minimize=[True]),
        ),
    ),
)


def from_the_truth(env, episode):
    """The regret of the episode that `play` has just left in this environment."""
    game, problem = env.unwrapped, env.unwrapped.problem
    actions = np.array([*(action for action, _ in episode.initial), *episode.actions])
    true = (
        game.means[actions]
        if hasattr(game, "means")
        else game.function(problem.coordinates(actions))
    )
    if problem.goal != "choice":
        return (game.optimum - true).sum() if problem.goal == "total" else game.optimum - true.max()
    belief = problem.belief(1)
    for action, value in zip(
        actions, [*(x for _, x in episode.initial), *episode.values], strict=True
    ):
        belief.update(np.array([action]), np.array([value]))
    if problem.n_actions is None:
        return game.optimum - game.function(belief.best_point)[0]
    means = belief.mean[:, 0]
    every = game.means if hasattr(game, "means") else game.function(problem.candidates)
    if problem.family == "gp" and not problem.noise_sd:
        return game.optimum - true.max()
    return game.optimum - every[np.flatnonzero(np.isclose(means, means.max(), 1e-9, 1e-9))].mean()


@given(GAMES, st.integers(1, 5), st.integers(1, 6), st.sampled_from(["thompson", "rule"]))
@settings(max_examples=40)
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_regrets_are_the_same_however_they_are_reached(game, episodes, batch_size, name):
    env_id, kwargs = game[0], {"horizon": 5} | game[1]
    agent = RuleAgent(optimist) if name == "rule" else name
    options = {"episodes": episodes, "env_kwargs": kwargs}
    alone = compare(env_id, {"it": agent}, **options).regret["it"]
    field = {"before": RuleAgent(optimist), "it": agent, "after": "random"}
    found = [
        compare(env_id, field, **options, batch_size=batch_size).regret["it"],
        rollouts(env_id, agent, **options, seed=EVALUATION_SEED).regret,
    ]
    env, played, recomputed = gym.make(env_id, **kwargs), [], []
    for number in range(episodes):
        episode = play(env, agent, episode=number)
        played.append(episode.regret)
        recomputed.append(from_the_truth(env, episode))
    for regrets in (*found, played, recomputed):
        np.testing.assert_allclose(regrets, alone, rtol=1e-6, atol=1e-6)


def test_a_rule_leaves_no_wrong_optimum_for_the_others():
    game = {"goal": "total", "horizon": 5, "truth": {"variance": "loguniform(0.1,10)"}}
    alone, beside = (
        compare(GP, ["ei", *more], episodes=3, env_kwargs=game).regret["ei"]
        for more in ([], [RuleAgent(optimist)])
    )
    np.testing.assert_array_equal(beside, alone)


def test_a_users_kernel_is_not_taken_for_one_with_the_same_fields():
    class Stretched(Stationary):
        def correlation(self, r2):
            return np.exp(-r2 / self.stretch**2 / 2)

        def frequencies(self, dim, chances):
            return RBF().frequencies(dim, chances) / self.stretch

    def gradients(kernel):
        return started("kg", problem_of(GP, kernel=kernel, candidates=15), [(3, 1.0)]).scores()

    for stretch in (1, 4):
        (kernel := Stretched(lengthscale=0.1)).stretch = stretch
        np.testing.assert_allclose(gradients(kernel), gradients(RBF(lengthscale=0.1 * stretch)))


def forgotten_axis(observations):
    means, sds = observations[:, :10], observations[:, 10:20]
    return (means + sds * means.max()).argmax(axis=1)


def normalised_over_the_batch(observations):
    return ((observations - observations.mean(axis=0))[:, :10] + observations[:, 10:20]).argmax(1)


def late_slip(belief, round):
    return belief.mean + belief.sd * (belief.mean.max() if round.t > 20 else 1) ** 2


@pytest.mark.parametrize(
    "agent",
    [
        PolicyAgent(forgotten_axis),
        PolicyAgent(normalised_over_the_batch),
        PolicyAgent(lambda seen: np.random.default_rng().integers(10, size=len(seen))),
        RuleAgent(late_slip),
        RuleAgent(lambda b, _: b.mean + 0.3 * b.sd / b.sd.mean()),
        RuleAgent(
            lambda b, _: np.where(b.mean + 3 * b.sd < (b.mean - 3 * b.sd).max(), -9, b.mean + b.sd)
        ),
    ],
)
@pytest.mark.parametrize("game", [{}, {"vary": {"horizon": "randint(60,90)"}}])
def test_an_agent_that_mixes_episodes_is_refused(agent, game):
    with pytest.raises(ValueError, match="other episodes of a batch"):
        compare(GAUSSIAN, {"mine": agent}, episodes=100, env_kwargs=game)
    with pytest.raises(ValueError, match="other episodes of a batch"):
        check_agent(agent, GAUSSIAN, game)


class Remembers(RoundRobin):
    next = 0

    def reset(self, problem, seed=None):
        self.n, self.next = problem.n_arms, (self.next + 1) % problem.n_arms


class IgnoresItsSeed(RoundRobin):
    def act(self, observation):
        return np.random.default_rng().integers(self.n)


def test_check_agent_names_each_fault_and_passes_a_sound_agent():
    for agent in (Remembers(), IgnoresItsSeed()):
        with pytest.raises(ValueError, match="remembers past episodes or ignores its seed"):
            check_agent(agent, GAUSSIAN)
    with pytest.raises(AgentError, match="from 0 to 9"):
        check_agent(PolicyAgent(lambda seen: np.full(len(seen), 10)), GAUSSIAN)
    sound = [RoundRobin(), "thompson", PolicyAgent(lambda seen: seen[:, :10].argmax(axis=1))]
    assert [check_agent(agent, BERNOULLI) for agent in sound] == [None] * 3


def test_a_truth_that_ignores_its_generator_is_refused():
    with pytest.raises(ValueError, match="would not meet the same episodes"):
        gym.make(GAUSSIAN, truth={"means": lambda rng: np.random.default_rng().normal(size=10)})


@pytest.mark.parametrize(
    ("env_id", "game"),
    [
        (GAUSSIAN, {"truth": {"prior_sd": 0.2}}),
        (GAUSSIAN, {"truth": {"means": "norm(0,0.1)"}, "vary": {"horizon": [5, 9]}}),
        (GAUSSIAN, {"means": [0, 0.1, 0.2]}),
        (BERNOULLI, {"means": [0.5, 0.5], "horizon": 5}),
        (TABLE, {"table": yields(), "value": "y", "inputs": "solvent", "goal": "total"}),
    ],
)
def test_no_floor_is_given_where_the_truth_is_not_the_prior(env_id, game):
    (env := gym.make(env_id, **game)).reset(seed=0)
    for arguments in (
        {"problem": env},
        {"problem": env.unwrapped.problem},
        {"problem": copy.copy(env.unwrapped.problem)},
    ):
        with pytest.raises(ValueError, match="No floor is known"):
            regret_floor(**arguments)
    with pytest.raises(ValueError, match="No floor is known"):
        regret_floor(env_id, env_kwargs=game)
    with pytest.raises(ValueError, match="follows its prior"):
        optimal_value(env.unwrapped.problem)


def test_a_floor_is_the_same_from_an_id_an_environment_and_its_problem():
    env = gym.make(BERNOULLI, horizon=7)
    by_id = regret_floor(BERNOULLI, env_kwargs={"horizon": 7})
    assert by_id == regret_floor(env) == regret_floor(env.unwrapped.problem)


def test_a_tie_that_only_rounding_settles_is_no_mixing():
    def policy(seen):
        rounding = 1e-12 * np.sin(len(seen) * np.arange(10))
        return (seen[:, :10] + seen[:, 10:20] + rounding).argmax(axis=1)

    assert len(compare(GAUSSIAN, [PolicyAgent(policy)], episodes=20).regret["PolicyAgent"]) == 20
