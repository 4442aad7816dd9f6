"""Users' own kernels, families of arms and registered ids."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

from gp_bandit_agents import (
    AGENT_NAMES,
    AgentError,
    RuleAgent,
    compare,
    load_policy,
    play,
    run_study,
    train,
)
from gp_bandit_agents.cli import main
from gp_bandit_envs import ArmsEnv, GaussianBanditEnv, SortedArms, lai_robbins_bound
from outside import Cauchy, GammaBelief, PoissonProblem, PoissonTruth
from support import GAUSSIAN, GP, assert_mean, problem_of, started

POISSON, CAUCHY, SMALL = "PoissonBandit-v0", "CauchyMax-v0", "SmallBandit-v0"
gym.register(SMALL, "gp_bandit_envs:GaussianBanditEnv", kwargs={"n_arms": 3, "horizon": 7})


def plain_poisson_regret(rng, name):
    means, shape, rate, regret = rng.exponential(size=4), np.ones(4), np.ones(4), 0
    for t in range(30):
        bonus = np.sqrt(2 * np.log(max(t, 1)) * shape) * (name == "ucb")
        scores = (rng.gamma(shape) if name == "thompson" else shape + bonus) / rate
        arm = rng.choice(np.flatnonzero(scores == scores.max()))
        shape[arm] += rng.poisson(means[arm])
        rate[arm] += 1
        regret += means.max() - means[arm]
    return regret


@pytest.mark.parametrize("name", ["greedy", "thompson", "ucb"])
@pytest.mark.slow
def test_poisson_arms_have_the_regret_of_a_plain_simulation(name):
    rng = np.random.default_rng(0)
    plain = [plain_poisson_regret(rng, name) for _ in range(1000)]
    regret = compare(POISSON, [name], episodes=2000).regret[name]
    assert_mean(regret, np.mean(plain), np.std(plain) / np.sqrt(len(plain)))
    assert play(POISSON, name, episode=9).regret == regret[9]


ANY_BELIEF = "random, greedy, thompson, epsilon-greedy, ucb, bayes-ucb, boltzmann-gumbel, gp-ucb"
ANY_BELIEF += ", ids, top-two, auto, lin-ucb"


@pytest.mark.parametrize("name", sorted({*AGENT_NAMES} - {*ANY_BELIEF.split(", ")}))
def test_no_rule_lends_poisson_arms_another_familys_formula(name):
    message = f"cannot play Poisson arms.*These can: {ANY_BELIEF}\\.$"
    with pytest.raises(ValueError, match=message):
        compare(POISSON, [name], episodes=1)


def test_nothing_else_takes_poisson_arms_for_gaussian_ones():
    with pytest.raises(ValueError, match="noise_sd applies to Gaussian arms"):
        started("greedy:noise_sd=1", problem_of(POISSON))
    with pytest.raises((TypeError, ValueError), match="Gaussian"):
        lai_robbins_bound(problem_of(POISSON), [1, 2, 3, 4])
    with pytest.raises(AttributeError, match="knowledge_gradient"):
        play(POISSON, RuleAgent(lambda belief, _: belief.knowledge_gradient()))


@pytest.mark.parametrize("env_id", [POISSON, CAUCHY])
def test_they_are_whole_environments(env_id, tmp_path):
    check_env(gym.make(env_id).unwrapped, skip_render_check=True)
    env = gym.make(env_id, render_mode="rgb_array")
    play(env, "random")
    assert env.render().std() > 0
    results = compare(env_id, ["greedy", "thompson"], episodes=20, out=tmp_path)
    again = compare(env_id, ["greedy", "thompson"], episodes=20, out=tmp_path)
    assert results.episodes.equals(again.episodes)


@pytest.mark.parametrize("candidates", [None, 11])
def test_a_new_kernel_is_drawn_and_believed(candidates):
    env, points = gym.make(CAUCHY, candidates=candidates, track_regret=False), [[0.3], [0.5]]
    products = []
    for episode in range(3000):
        env.reset(seed=0, options={"episode": episode})
        products.append(env.unwrapped.function(points).prod())
    assert_mean(products, 1 / 5)  # RBF would give 0.135, and Brownian motion 0.3
    agent = started("greedy", env.unwrapped.problem, [(3 if candidates else [0.3], 2.0)])
    others = np.abs(agent.points[:, 0] - 0.3) > 1e-9
    expected = 2 / (1 + ((agent.points[others, 0] - 0.3) / 0.1) ** 2)
    assert agent.scores()[others] == pytest.approx(expected)


def test_a_new_kernel_is_played():
    results = compare(CAUCHY, ["random", "thompson", "greedy", "ei"], episodes=100)
    assert (results.summary()["diff_high"][["thompson", "ei"]] < 0).all()
    assert results.episodes["optimum_is_estimate"].all()


def test_a_kernel_with_no_spectrum_needs_candidates():
    with pytest.raises(ValueError, match="needs candidates"):
        gym.make(GP, kernel=Cauchy(), dim=2)
    assert play(gym.make(GP, kernel=Cauchy(), dim=2, candidates=3), "ei").regret == 0


def test_a_registered_id_brings_its_arguments(tmp_path, capsys):
    kwargs = {"n_arms": 3, "horizon": 7}
    expected = compare(GAUSSIAN, ["okg"], episodes=20, env_kwargs=kwargs).regret["okg"]
    assert np.array_equal(compare(SMALL, ["okg"], episodes=20).regret["okg"], expected)
    assert play(SMALL, "okg", episode=4).regret == expected[4]
    (tmp_path / "s.toml").write_text(f'agents = ["okg"]\n[[environments]]\nid = "{SMALL}"')
    assert np.array_equal(
        run_study(tmp_path / "s.toml", episodes=20)[SMALL].regret["okg"], expected
    )
    assert main(["compare", SMALL, "--agent", "okg", "--episodes", "20"]) == 0
    assert f"{expected.mean():.1f}" in capsys.readouterr().out
    longer = compare(SMALL, ["okg"], episodes=1, env_kwargs={"horizon": 9})
    assert longer.record["checkpoints"][-1] == 9


@pytest.mark.parametrize("env_id", [SMALL, POISSON])
def test_a_registered_id_is_trained_on(env_id, tmp_path):
    train(env_id, steps=1, out=tmp_path, eval_episodes=5)
    policy = load_policy(tmp_path)
    assert len(play(env_id, policy).actions) == policy.settings["problem"]["horizon"] < 100


class Doubled(GaussianBanditEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 2 * reward, *rest


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"entry_point": Doubled}, "a step or reset of its own"),
        ({"entry_point": lambda: SortedArms(GaussianBanditEnv())}, "or is wrapped"),
        ({"entry_point": GaussianBanditEnv, "max_episode_steps": 5}, "a limit on steps"),
        ({"entry_point": gym.spec("CartPole-v1").entry_point}, "not one of this library's"),
    ],
)
def test_an_id_whose_episodes_would_be_misplayed_is_refused(settings, cause, monkeypatch):
    monkeypatch.setitem(gym.registry, "Odd-v0", EnvSpec("Odd-v0", **settings))
    with pytest.raises(ValueError, match=cause):
        compare("Odd-v0", ["random"], episodes=1)


class Swapped(PoissonProblem):
    def belief(self, count):
        return GammaBelief(count, self.n_arms)


@pytest.mark.parametrize("episodes", [1, 4, 500])
def test_a_belief_with_swapped_axes_is_refused(episodes, monkeypatch):
    def make():
        return ArmsEnv(PoissonTruth(Swapped(n_arms=4, horizon=5)))

    monkeypatch.setitem(gym.registry, "Odd-v0", EnvSpec("Odd-v0", make))
    with pytest.raises(ValueError, match=r"must be \(actions, episodes\)"):
        compare("Odd-v0", ["greedy"], episodes=episodes)
    with pytest.raises(ValueError, match=r"must be \(actions, episodes\)"):
        make().reset(seed=0)


def test_a_draw_with_swapped_axes_is_refused(monkeypatch):
    monkeypatch.setattr(GammaBelief, "draw", lambda self, draws: draws.uniform(4))
    with pytest.raises(AgentError, match=r"returned the shape \(1, 4\)"):
        compare(POISSON, ["thompson"], episodes=50)


def test_a_familys_arguments_are_checked(monkeypatch):
    problem = PoissonProblem(n_arms=3, horizon=5)
    env = ArmsEnv(PoissonTruth(problem, fixed_means=[1, 2, 3]))
    env.reset(seed=0)
    assert sorted(env.means) == [1, 2, 3]
    with pytest.raises(ValueError, match="fixed_means"):
        PoissonTruth(problem, fixed_means=[1, 2])
    with pytest.raises(ValueError, match="horizon=0"):
        gym.make(POISSON, horizon=0)
    monkeypatch.delattr(PoissonProblem, "family")
    with pytest.raises(TypeError, match="needs a name"):
        gym.make(POISSON)


def test_a_folder_tells_a_new_kernels_parameters_apart(tmp_path):
    def run(lengthscale):
        game = {"kernel": Cauchy(lengthscale=lengthscale), "candidates": 5}
        return compare(GP, ["random"], episodes=2, env_kwargs=game, out=tmp_path)

    assert "lengthscale=0.05" in str(run(0.05).record)
    with pytest.raises(ValueError, match="kernel"):
        run(0.5)


def test_a_new_kernel_does_not_come_back_from_json_as_its_built_in_namesake():
    namesake = type("Matern32", (Cauchy,), {})
    saved = gym.make(GP, kernel=namesake()).spec.to_json()
    with pytest.raises(ValueError, match=r"\.Matern32' is not allowed"):
        gym.make(EnvSpec.from_json(saved))


def test_a_misspelt_id_is_answered_with_the_users_own_too():
    with pytest.raises(ValueError, match=SMALL) as refusal:
        compare("SmalBandit-v0", ["random"], episodes=1)
    assert "Hopper" not in str(refusal.value)


def test_a_game_with_chance_of_its_own_is_refused():
    class Careless(PoissonTruth):
        def pay(self, arms, means, draws):
            return np.random.default_rng().exponential(means)

    gym.register("Careless-v0", lambda: ArmsEnv(Careless(PoissonProblem(n_arms=3, horizon=5))))
    try:
        with pytest.raises(ValueError, match="Careless pays the same plays differently"):
            compare("Careless-v0", ["greedy"], episodes=2)
    finally:
        del gym.registry["Careless-v0"]
