"""Each rule for arms against its formula, and the properties that all of them share."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, stats

import gp_bandit_agents
from gp_bandit_agents import AGENT_NAMES, ORKG, compare, make_agent, play
from gp_bandit_agents.catalog import names_that_play
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, assert_mean, problem_of, started

pytestmark = pytest.mark.filterwarnings("ignore:ppo was not trained", "ignore:exp3pp cannot tell")

RULES = [name for name in names_that_play(problem_of(GAUSSIAN)) if name != "ppo"]
BY_PRIOR = [(name, False) for name in RULES] + [
    # A joint draw depends on which square root rounding gives a covariance with equal eigenvalues.
    (name, True)
    for name in names_that_play(problem_of(SUBSET))
    if name not in ("ids", "top-two")
]
PULLS = [(0, 1.0), (1, 0.0), (2, 1.0), (0, 0.0), (0, 1.0), (2, 1.0), (1, 0.0), (0, 1.0)]
N, M, T = np.array([4, 2, 2]), np.array([0.75, 0, 1]), 8
BUDGET = math.log(T) + 3 * math.log(math.log(T))


def after_pulls(name, env_id, seed=0, **kwargs):
    agent = started(name, problem_of(env_id, n_arms=3, **kwargs), seed=seed)
    for pull in PULLS:
        agent.update(*pull)
    return agent


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("greedy", N * M / (N + 4)),
        ("greedy:prior_mean=1,prior_sd=2,noise_sd=4", (4 + N * M) / (N + 4)),
        ("greedy:prior_sd=inf", M),
        ("epsilon-greedy:epsilon=0", M),
        ("ucb", M + 2 * np.sqrt(2 * math.log(T) / N)),
        ("ucb:noise_sd=1", M + np.sqrt(2 * math.log(T) / N)),
        ("kl-ucb", M + 2 * np.sqrt(2 * BUDGET / N)),
        ("imed", -(N * (M - 1) ** 2 / 8 + np.log(N))),
        ("bayes-ucb", stats.norm.ppf(8 / 9, N * M / (N + 4), 2 / np.sqrt(N + 4))),
    ],
)
def test_gaussian_scores(name, expected):
    agent = after_pulls(name, GAUSSIAN, noise_sd=2)
    np.testing.assert_allclose(agent.scores(), expected, rtol=1e-12)
    assert expected[agent.act(None)] == expected.max()


def bernoulli_kl(p, q):
    return stats.entropy([p, 1 - p], [q, 1 - q])


def test_bernoulli_scores():
    def scores(name):
        return after_pulls(name, BERNOULLI).scores()

    a, b = 1 + N * M, 1 + N * (1 - M)
    assert scores("greedy") == pytest.approx(a / (a + b))
    assert scores("bayes-ucb") == pytest.approx(stats.beta.ppf(8 / 9, a, b))
    assert scores("ucb") == pytest.approx(M + np.sqrt(math.log(T) / (2 * N)))
    bounds = [
        optimize.brentq(lambda q, i=i: N[i] * bernoulli_kl(M[i], q) - BUDGET, M[i], 1 - 1e-15)
        for i in (0, 1)
    ]
    assert scores("kl-ucb") == pytest.approx([*bounds, 1], abs=1e-9)
    agent = after_pulls("imed", BERNOULLI)
    agent.update(2, 0)
    expected = [
        -(n * bernoulli_kl(m, 0.75) + math.log(n)) for n, m in [(4, 0.75), (2, 0), (3, 2 / 3)]
    ]
    assert agent.scores() == pytest.approx(expected)


def many(name, problem, pulls=(), count=20_000):
    """One agent in many episodes that differ only in its seed."""
    agent = make_agent(name).start(problem, np.arange(count, dtype=np.uint64))
    for arm, value in pulls:
        agent.learn(np.full(count, arm), np.full(count, value))
    return agent


@pytest.mark.parametrize(
    ("name", "env_id", "laws"),
    [
        (
            "thompson",
            GAUSSIAN,
            [stats.norm(n * m / (n + 1), (n + 1) ** -0.5) for n, m in zip(N, M, strict=True)],
        ),
        ("thompson", BERNOULLI, [stats.beta(4, 2), stats.beta(1, 3), stats.beta(3, 1)]),
        (
            "boltzmann-gumbel",
            GAUSSIAN,
            [stats.gumbel_r(m, n**-0.5) for n, m in zip(N, M, strict=True)],
        ),
    ],
)
def test_random_scores_have_the_right_law(name, env_id, laws):
    scores = many(name, problem_of(env_id, n_arms=3), PULLS).scores()
    uniform = np.array([law.cdf(row) for law, row in zip(laws, scores, strict=True)])
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-3
    assert_mean((uniform[0] - 0.5) * (uniform[1] - 0.5), 0)


def test_thompson_draws_correlated_arms_jointly():
    cov = np.array([[2.0, 1.0], [1.0, 1.0]])
    draws = many("thompson", problem_of(GAUSSIAN, n_arms=2, prior_cov=cov), [(0, 0.0)]).scores()
    expected = cov - np.outer(cov[0], cov[0]) / 3
    for i, j in [(0, 0), (0, 1), (1, 1)]:
        assert_mean(draws[i] * draws[j], expected[i, j])


def assert_choices(agent, chances):
    counts = np.bincount(agent.choose(None), minlength=len(chances))
    assert stats.chisquare(counts, counts.sum() * np.asarray(chances)).pvalue > 1e-3


def test_epsilon_greedy_explores_all_arms_and_follows_a_schedule():
    assert_choices(
        many("epsilon-greedy:epsilon=0.3", problem_of(GAUSSIAN, n_arms=3), PULLS), [0.1, 0.1, 0.8]
    )
    scheduled = make_agent("epsilon-greedy", epsilon=lambda t: float(t < 50))
    actions = play(gym.make(GAUSSIAN, noise_sd=0), scheduled).actions
    assert len(set(actions[10:50])) > 5
    assert len(set(actions[50:])) == 1


def test_exp3pp_against_a_plain_version():
    agent = started("exp3pp:reward_range=(-1,3),c=0.001", problem_of(GAUSSIAN, n_arms=3))
    losses, capped = np.zeros(3), 0
    for t in range(1, 400):
        beta = 0.5 * math.sqrt(math.log(3) / (3 * t))
        gaps = [min(1, (loss - min(losses)) / max(t - 1, 1)) for loss in losses]
        xi = [
            0.001 * math.log(t) ** 2 / (t * gap**2) if gap else math.inf if t > 1 else 0
            for gap in gaps
        ]
        epsilon = np.array([min(1 / 6, beta, x) for x in xi])
        capped += (epsilon < beta).any()
        weights = np.exp(-beta * losses)
        chances = (1 - epsilon.sum()) * weights / weights.sum() + epsilon
        assert agent.probabilities() == pytest.approx(chances)
        arm = agent.act(None)
        agent.update(arm, [-2.0, 1.0, 2.0][arm])
        losses[arm] += [1, 0.5, 0.25][arm] / chances[arm]
    assert capped > 100
    batch = many("exp3pp", problem_of(BERNOULLI, n_arms=3), PULLS)
    assert_choices(batch, batch.chances[:, 0])


@pytest.mark.parametrize(("name", "correlated"), BY_PRIOR)
def test_ties_are_broken_uniformly(name, correlated):
    problem = problem_of(SUBSET if correlated else GAUSSIAN)
    assert_choices(many(name, problem, count=2000), np.full(problem.n_arms, 1 / problem.n_arms))


@pytest.mark.parametrize("name", sorted(set(RULES) - {"random", "exp3pp"}))
def test_unpulled_arms_go_first_under_a_flat_prior(name):
    actions = play(gym.make(GAUSSIAN, means=[50, 60, 70, 80], horizon=4), name).actions
    assert sorted(actions) == [0, 1, 2, 3]


@pytest.mark.parametrize(("name", "correlated"), BY_PRIOR)
def test_shifting_and_scaling_changes_no_choice(name, correlated):
    def actions(shift, scale, episode):
        subset_cov = problem_of(SUBSET, n_items=5, subset_size=2).prior_cov
        prior = {"prior_cov": scale**2 * subset_cov} if correlated else {"prior_sd": scale}
        env = gym.make(GAUSSIAN, prior_mean=shift, noise_sd=0.7 * scale, horizon=40, **prior)
        return play(env, name, episode=episode).actions.tolist()

    for episode in range(3):
        assert actions(0, 1, episode) == actions(-250, 37, episode) == actions(1e-3, 1e-4, episode)


@pytest.mark.parametrize("name", [*RULES, "ppo"])
def test_reordering_the_arms_changes_no_mean_regret(name):
    def regrets(means):
        kwargs = {"means": means, "shuffle": False, "prior_sd": 1, "horizon": 30}
        return compare(GAUSSIAN, [name], episodes=4000, env_kwargs=kwargs).regret[name]

    assert_mean(regrets([1, 0.5, -1]) - regrets([-1, 0.5, 1]), 0)


EDGES = [
    (GAUSSIAN, {"n_arms": 1}, True),
    (GAUSSIAN, {"means": [2.0]}, True),
    (GAUSSIAN, {"horizon": 1}, False),
    (GAUSSIAN, {"means": [1, 1, 1]}, True),
    (GAUSSIAN, {"means": [1, 1, 1], "noise_sd": 0}, True),
    (GAUSSIAN, {"noise_sd": 0}, False),
    (GAUSSIAN, {"prior_sd": 0}, True),
    (GAUSSIAN, {"prior_sd": 0, "noise_sd": 0}, True),
    (GAUSSIAN, {"n_arms": 3, "prior_cov": np.ones((3, 3)), "noise_sd": 0}, True),
    (SUBSET, {"noise_sd": 0}, False),
    (SUBSET, {"subset_size": 7}, True),
    (BERNOULLI, {"n_arms": 1}, True),
    (BERNOULLI, {"means": [0, 1], "horizon": 1}, False),
    (BERNOULLI, {"means": [1, 1]}, True),
]


@pytest.mark.parametrize(("env_id", "kwargs", "all_equal"), EDGES, ids=str)
def test_edge_cases(env_id, kwargs, all_equal):
    names = names_that_play(problem_of(env_id, **kwargs))
    table = compare(env_id, names, episodes=20, env_kwargs=kwargs).episodes
    assert np.isfinite(table.drop(columns="agent").to_numpy()).all()
    assert (table["regret"].max() < 1e-9) == all_equal


def test_noiseless_subsets_are_solved_once_seven_are_known():
    env = gym.make(SUBSET, noise_sd=0)
    for name in ("okg", "orkg", "thompson"):
        values = play(env, name).values
        assert values[7:] == pytest.approx([env.unwrapped.optimum] * 43)


def test_history_informs_the_belief_and_uses_no_round():
    problem = problem_of(GAUSSIAN, n_arms=3, horizon=1)
    informed = started("okg", problem_of(GAUSSIAN, n_arms=3, horizon=5), PULLS)
    assert informed.scores() == pytest.approx(after_pulls("okg", GAUSSIAN, horizon=5 + T).scores())
    assert started("okg", problem, PULLS).scores() == pytest.approx(N * M / (N + 1))


def test_reset_forgets_and_an_unseeded_agent_is_random():
    agent, problem = after_pulls("greedy", GAUSSIAN), problem_of(GAUSSIAN, n_arms=1000)
    choices = {(agent.reset(problem), agent.act(None))[1] for _ in range(5)}
    assert not agent.scores().any()
    assert len(choices) > 1


def test_three_ways_to_make_an_agent():
    assert (
        repr(make_agent("orkg:delta=0.05"))
        == repr(make_agent("orkg", delta=0.05))
        == repr(ORKG(delta=0.05))
    )
    assert make_agent("greedy:prior_mean=[1, 2],correlated=false").parameters() == {
        "prior_mean": [1, 2],
        "correlated": False,
    }


@pytest.mark.slow
def test_each_name_is_a_public_class_and_a_rule_of_its_own():
    public = {getattr(gp_bandit_agents, name) for name in gp_bandit_agents.__all__}
    assert {type(make_agent(name)) for name in AGENT_NAMES if "ppo" not in name} <= public
    played = set()
    for env_id in (GAUSSIAN, GP):
        names = names_that_play(problem_of(env_id))
        games = {
            tuple(play(env_id, n, episode=e).actions.tobytes() for e in range(5)) for n in names
        }
        assert len(games) == len(names)
        played |= set(names)
    assert played == set(AGENT_NAMES)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: make_agent("okrg"), "Did you mean 'o"),
        (lambda: make_agent("orkg:detla=0.1"), "no parameter 'detla'.*Did you mean 'delta'"),
        (lambda: ORKG(delta=1), "delta=1 .*between 0 and 1"),
        (lambda: make_agent("orkg:0.1"), "name=value"),
        (lambda: make_agent("okg:noise_sd=-1"), "noise_sd=-1"),
        (
            lambda: play(GP, "ucb"),
            "ucb cannot play the GP game: it has no sample means. These can: kg,.* ei",
        ),
        (lambda: play(BERNOULLI, "ei"), "has no incumbent. These can: .*gittins"),
        (lambda: play(GAUSSIAN, "ei"), "These can: kg"),
        (lambda: started("okg:prior_sd=1", problem_of(GP)), "Gaussian arms only"),
        (lambda: started("okg", gym.make(GAUSSIAN)), "env.unwrapped.problem"),
        (lambda: started("okg", problem_of(GAUSSIAN)).update(-1, 0.0), "action=-1"),
        (lambda: started("okg", problem_of(GAUSSIAN)).update(0, math.nan), "value=nan"),
        (lambda: started("greedy", problem_of(BERNOULLI)).update(0, 2.0), "from 0 to 1"),
        (lambda: make_agent("okg").act(None), r"call reset\(problem\)"),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        action()
