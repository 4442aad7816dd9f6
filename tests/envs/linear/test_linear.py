"""Games with features or contexts, against regression written out."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gp_bandit_agents import (
    RuleAgent,
    compare,
    load_policy,
    make_agent,
    play,
    plot_decision,
    rollouts,
    train,
)
from gp_bandit_agents.by_hand.game import HandGame
from support import CONTEXTUAL, GAUSSIAN, LINEAR, assert_mean, problem_of, started

FEATURES = np.random.default_rng(0).integers(-8, 9, (6, 3)) / 8  # exact in float32
HISTORY = [(0, 0.4), (3, -1.0), (0, 1.1), (5, 0.2)]
FLOWERS = pd.DataFrame(
    {"length": [1.0, 1.2, 4.0, 4.4, 6.0, 6.3], "soil": [*"ababab"], "kind": [*"ssmmll"]}
)


@pytest.mark.parametrize(
    "name",
    ["greedy", "bayes-ucb", "lin-ucb", "kg", "kg-star", "okg", "okg-star", "orkg", "gittins"],
)
def test_fixed_features_are_the_equal_correlated_bandit(name):
    linear = problem_of(LINEAR, features=FEATURES, prior_sd=2, noise_sd=0.5, horizon=30)
    equal = problem_of(
        GAUSSIAN, n_arms=6, prior_cov=4 * FEATURES @ FEATURES.T, noise_sd=0.5, horizon=30
    )
    np.testing.assert_allclose(*(started(name, x, HISTORY).scores() for x in (linear, equal)), 1e-7)


def played(env_id, agent, rounds, **game):
    """The agent before its next choice, and each round's (arms, parameters) design and outcome."""
    env, rng, designs, data = (
        gym.make(env_id, dim=2, n_arms=3, noise_sd=0.5, prior_sd=2, **game),
        np.random.default_rng(1),
        [],
        [],
    )
    observation, _ = env.reset(seed=0)
    agent.reset(env.unwrapped.problem, seed=0)
    for t in range(rounds + 1):
        agent.act(observation)
        x = observation.astype(float)
        designs.append(x[:6].reshape(3, 2) if env_id == LINEAR else np.kron(np.eye(3), x[:2]))
        if t < rounds:
            observation, value, *_ = env.step(arm := rng.integers(3))
            agent.update(arm, value)
            data.append((designs[-1][arm], value))
    rows, values = map(np.array, zip(*data, strict=True))
    cov = np.linalg.inv(np.eye(rows.shape[1]) / 4 + rows.T @ rows / 0.25)
    return observation, designs, cov @ rows.T @ values / 0.25, cov


GAMES = [(LINEAR, {}), (LINEAR, {"features": "round"}), (CONTEXTUAL, {})]


@pytest.mark.parametrize(("env_id", "game"), GAMES)
def test_the_belief_and_the_observation_are_ridge_regression(env_id, game):
    observation, designs, theta, cov = played(
        env_id, agent := make_agent("lin-ucb:alpha=3"), 12, **game
    )
    mean, sd = designs[-1] @ theta, np.sqrt(np.diag(designs[-1] @ cov @ designs[-1].T))
    np.testing.assert_allclose(agent.scores(), mean + 3 * sd)
    np.testing.assert_allclose(observation[-7:-1], [*mean, *sd], 1e-5)


@pytest.mark.parametrize(("env_id", "game"), GAMES)
@pytest.mark.parametrize("rounds", [2, 20])
def test_the_knowledge_gradient_is_the_mean_rise_over_recent_rounds(env_id, game, rounds):
    agent = RuleAgent(lambda belief, round: belief.knowledge_gradient())
    _, designs, theta, cov = played(env_id, agent, rounds, **game)
    z, recent, rises = (
        stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000),
        np.array(designs[-16:]),
        [],
    )
    for x in designs[-1]:
        moved = theta[:, None] + np.outer(cov @ x / np.sqrt(x @ cov @ x + 0.25), z)
        rises.append((recent @ moved).max(axis=1).mean() - (recent @ theta).max(axis=1).mean())
    np.testing.assert_allclose(agent.scores(), rises, atol=1e-5)


@pytest.mark.parametrize(("env_id", "game"), GAMES)
def test_the_means_are_linear_in_exactly_what_is_shown_and_regret_is_round_by_round(env_id, game):
    data = rollouts(env_id, "random", episodes=400, env_kwargs=game | {"horizon": 8, "prior_sd": 3})
    shown = data.observations[..., : problem_of(env_id).context_size].astype(float)
    assert data.means.ndim == (2 if env_id == LINEAR and not game else 3)
    thetas, by_round = [], data.means.reshape(400, -1, data.means.shape[-1]) * np.ones((8, 1))
    for x, means in zip(shown, by_round, strict=True):
        x, y = (x.reshape(-1, 5), means.ravel()) if env_id == LINEAR else (x, means)
        thetas.append(np.linalg.lstsq(x, y)[0])
        np.testing.assert_allclose(x @ thetas[-1], y, atol=1e-12)
    assert_mean(np.ravel(thetas) ** 2, 9)
    assert_mean(shown[:, 0].ravel() ** 2, 1 / 5)
    assert (shown[:, 0] == shown[:, 1]).all() == (env_id == LINEAR and not game)
    chosen = np.take_along_axis(by_round, data.actions[..., None], 2)[..., 0]
    np.testing.assert_allclose(data.regret, (by_round.max(axis=2) - chosen).sum(axis=1))
    assert_mean((data.values - chosen).ravel() ** 2, 1)


def test_without_noise_a_few_pulls_settle_theta():
    game = {"noise_sd": 0, "dim": 3, "features": "round", "horizon": 30}
    for name in ("auto", "thompson", "okg", "orkg"):
        data = rollouts(LINEAR, name, episodes=5, env_kwargs=game)
        assert (data.actions == data.means.argmax(axis=2))[:, 3:].all()


def test_a_prior_that_is_nearly_flat_gives_least_squares():
    history = [(0, 5.0)] + [(0, 0.0)] * 99
    agent = started("lin-ucb:prior_sd=1e9", problem_of(LINEAR, features=np.eye(2)), history)
    assert agent.scores()[0] == pytest.approx(0.05 + 0.1, rel=1e-5)


@pytest.mark.parametrize("name", ["ucb", "boltzmann-gumbel"])
def test_a_rule_of_sample_means_reads_the_context_whatever_noise_it_assumes(name):
    usual, stated = (play(CONTEXTUAL, x).actions.tolist() for x in (name, f"{name}:noise_sd=1"))
    assert usual == stated


def test_a_context_that_is_too_short_or_missing_from_a_history_is_refused():
    with pytest.raises(ValueError, match="the 5 numbers of the context"):
        started("greedy", problem_of(CONTEXTUAL)).act([1.0])
    with pytest.raises(ValueError, match="holds no contexts"):
        started("greedy", problem_of(LINEAR), HISTORY)


def test_the_wheel():
    data = rollouts(CONTEXTUAL, "random", episodes=100, env_kwargs={"function": "wheel"})
    (x, y, one), means = data.observations[..., :3].reshape(-1, 3).T, data.means.reshape(-1, 5)
    is_far = np.hypot(x, y) > 0.95
    assert_mean(is_far, 1 - 0.95**2)
    assert (one == 1).all()
    assert (means[~is_far] == [1.2, 1, 1, 1, 1]).all()
    assert (means[is_far].max(axis=1) == 50).all()
    kinds = np.unique([x[is_far] > 0, y[is_far] > 0, means[is_far].argmax(axis=1)], axis=1)
    assert sorted(kinds[2]) == [1, 2, 3, 4]
    assert data.values[data.values > 40].std() == pytest.approx(0.01, rel=0.15)


def test_a_labelled_table_pays_for_the_label_and_is_learned(tmp_path):
    FLOWERS.to_csv(path := tmp_path / "flowers.csv", index=False, sep=";", decimal=",")
    game = {"table": FLOWERS, "label": "kind", "noise_sd": 0.3}
    assert gym.make(CONTEXTUAL, **game).unwrapped.labels == ["l", "m", "s"]
    data = rollouts(CONTEXTUAL, "auto", episodes=20, env_kwargs=game)
    lengths = (
        data.observations[..., 0] * 2**0.5 * FLOWERS["length"].std(ddof=0)
        + FLOWERS["length"].mean()
    )
    assert (data.values == (data.actions == 2 - np.digitize(lengths, [3, 5]))).all()
    assert data.values[:, 100:].mean() > 0.6
    from_file = compare(
        CONTEXTUAL, ["auto"], episodes=20, seed=0, env_kwargs=game | {"table": path}
    )
    assert from_file.regret["auto"].tolist() == data.regret.tolist()


@pytest.mark.parametrize(
    ("env_id", "game", "message"),
    [
        (LINEAR, {"dim": 201}, "dim=201"),
        (LINEAR, {"n_arms": 10**6}, "n_arms=1000000|n_arms=1,000,000"),
        (LINEAR, {"features": "rounds"}, "Did you mean 'round'"),
        (LINEAR, {"features": FEATURES, "n_arms": 4}, "set n_arms and dim"),
        (LINEAR, {"features": FEATURES, "vary": {"n_arms": [2, 3]}}, "cannot draw 'n_arms'"),
        (LINEAR, {"features": "round", "goal": "choice"}, "arms that stay"),
        (CONTEXTUAL, {"n_arms": 1000, "dim": 100}, "n_arms × dim²"),
        (CONTEXTUAL, {"function": "wheel", "truth": {"noise_sd": 1}}, "not allowed with function"),
        (CONTEXTUAL, {"wheel_radius": 0.5}, "needs function='wheel'"),
        (CONTEXTUAL, {"prior_sd": 1e11}, "at most 1e.10 times"),
        (CONTEXTUAL, {"table": pd.DataFrame({"x": 1, "y": np.arange(30) / 7}), "label": "y"}, "30 different values"),
        (CONTEXTUAL, {"table": FLOWERS}, "needs table= and label="),
        (CONTEXTUAL, {"table": FLOWERS, "label": "knd"}, "kind"),
        (CONTEXTUAL, {"table": FLOWERS[:2], "label": "kind"}, "same kind"),
        (CONTEXTUAL, {"table": pd.DataFrame({"id": [f"n{i}" for i in range(300)], "y": [0, 1] * 150}), "label": "y"}, "With id, which takes 300"),
    ],
)  # fmt: skip
def test_mistakes_are_named(env_id, game, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **game)


def test_scores_wait_for_the_context_which_a_picture_takes_from_the_game():
    (env := gym.make(CONTEXTUAL)).reset(seed=0)
    with pytest.raises(TypeError, match="needs this round's context"):
        (agent := started("lin-ucb", env.unwrapped.problem)).scores()
    assert "context" in plot_decision(agent, env).axes[0].get_title("left")


def test_a_person_sees_each_rounds_context_and_is_judged_as_an_agent_is():
    env = gym.make(CONTEXTUAL, table=FLOWERS, label="kind", horizon=8)
    episode, game, seen = play(env, "auto", 3), HandGame(env, 3, 0), set()
    for action in episode.actions:
        seen.add(game.text().splitlines()[1])
        game.type(str(action))
    assert len(seen) > 2
    regrets = game.outcome()[1]
    assert float(regrets["you"]) == float(regrets["auto, the one to beat"]) == episode.regret


@pytest.mark.parametrize("algo", ["ppo", "ppo-mlp"])
@pytest.mark.slow
def test_a_trained_policy_plays_alike_as_a_model_and_from_its_folder(algo, tmp_path):
    game = {"horizon": 6, "n_arms": 3, "features": "round"}
    agent = train(
        LINEAR,
        algo,
        steps=64,
        env_kwargs=game,
        eval_episodes=0,
        out=tmp_path,
        settings={"num_envs": 8},
    )
    found = compare(
        LINEAR, {"a": agent.model, "b": load_policy(tmp_path)}, episodes=30, env_kwargs=game
    )
    np.testing.assert_allclose(*found.regret.values())


@pytest.mark.slow
@pytest.mark.thorough
def test_a_trained_ppo_beats_thompson():
    results = compare(
        LINEAR, {"thompson": "thompson", "ppo": train(LINEAR, eval_episodes=0)}, episodes=2000
    )
    assert results.summary()["diff_high"]["ppo"] < 0
