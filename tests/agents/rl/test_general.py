"""`ppo-general`: how well it plays, and that it is the network that was trained."""

import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

from gp_bandit_agents import compare, make_agent, suite_training
from gp_bandit_agents.common import files
from gp_bandit_agents.rl.general import FOLDER, SEEDS
from gp_bandit_envs.core.game import Batch
from support import BERNOULLI, GAUSSIAN, GP, ROOT, assert_mean, problem_of, started

sys.path.insert(0, str(ROOT / "scripts"))
from general import games, polish, ppo

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arms", "horizon", "noise", "episodes", "most"),
    [(10, 100, 1, 4000, 1.015), (2, 100, 1, 4000, 1.03), (5, 20, 1, 4000, 1.03), (25, 50, 0.5, 2000, 1.03), (10, 100, 2.5, 1000, 1.03), (10, 1000, 1, 300, 1.1)],
)  # fmt: skip
@pytest.mark.thorough
def test_it_is_close_to_gittins_with_the_same_doubt(arms, horizon, noise, episodes, most):
    game = {"n_arms": arms, "horizon": horizon, "noise_sd": noise}
    found = compare(
        GAUSSIAN,
        {"gittins": "gittins:doubt=0.15", "ppo-general": "ppo-general"},
        episodes=episodes,
        env_kwargs=game,
        expected_regret=True,
    )
    means = found.summary(measure="expected_regret")["mean"]
    assert means["ppo-general"] <= most * means["gittins"]


def test_it_earns_enough_on_bernoulli_arms():
    regret = compare(BERNOULLI, ["ppo-general"], episodes=10_000).regret["ppo-general"]
    assert (
        100 * 10 / 11 - regret.mean() >= 83.5
    )  # the best of ten uniform chances has the mean 10/11


@pytest.mark.parametrize("lengthscale", [0.1, 0.15])
@pytest.mark.thorough
def test_it_is_no_worse_than_ei_on_the_plane(lengthscale):
    game = {"dim": 2, "horizon": 25 if lengthscale == 0.1 else 15, "lengthscale": lengthscale}
    regret = compare(GP, ["ei", "ppo-general"], episodes=500, env_kwargs=game).regret
    assert regret["ppo-general"].mean() <= regret["ei"].mean()


def test_its_play_on_the_gp_does_not_depend_on_the_units():
    def points(shift, scale):
        problem = problem_of(GP, dim=2, mean=shift, variance=scale**2, lengthscale=0.3)
        history = [
            ([0.2, 0.3], shift + scale),
            ([0.8, 0.5], shift - scale),
            ([0.3, 0.3], shift + 2 * scale),
        ]
        return started("ppo-general", problem, history).act()

    assert points(0, 1) == pytest.approx(points(-300, 40), abs=1e-4)


def test_it_refuses_the_one_goal_that_it_has_not_learned():
    with pytest.raises(ValueError, match=r"cannot play Bernoulli arms: .* with goal='choice'"):
        make_agent("ppo-general").reset(problem_of(BERNOULLI, goal="choice"))


def test_numpy_scores_points_as_the_trainers_torch_does():
    told = {"dim": 2, "candidates": 9, "kernel": "rbf", "lengthscale": 0.3}
    game = games.Functions(told | {"truth": {"kernel": "matern12"}}, np.random.default_rng(0))
    learner = ppo.Learner(ppo.network.GP_LAYERS)
    learner.actor.load_state_dict(
        {k: torch.tensor(v) for k, v in files.read_arrays(FOLDER / "gp-0.npz").items()}
    )
    for action in (3, 50):
        game.step(np.full(len(game._episodes), action))
    expected = (
        learner.log_chances(torch.from_numpy(game.view().inputs), game.neighbours)[0]
        .detach()
        .numpy()
    )
    agent = started("ppo-general", game._told.problem)
    for pair in zip((3, 50), game._belief.values[0], strict=True):
        agent.update(*pair)
    unplayed = np.isfinite(agent.scores())
    assert np.ptp((agent.scores() - expected)[unplayed]) < 1e-3
    assert unplayed.sum() >= len(expected) - 2


@pytest.mark.parametrize("goal", ["best", "choice", "total"])
def test_the_training_rewards_add_up_to_what_the_game_pays_on_average(goal):
    game = {
        "candidates": 4,
        "horizon": 3,
        "kernel": "rbf",
        "goal": goal,
        "noise_sd": 0.5 * (goal != "best"),
    }
    played, rewards, surprises = games.Functions(game, np.random.default_rng(0)), 0, 0
    for t in range(3):
        belief = played._belief
        outcome = played.step(
            (belief.mean + belief.sd - 9 * belief.played * (t < 2)).argmax(axis=0)
        )
        rewards, surprises = rewards + outcome.rewards, surprises + outcome.surprises
    assert_mean(rewards - (belief.values.sum(axis=1) if goal == "total" else belief.best), 0)
    for each in surprises.T:
        assert_mean(each, 0)


def test_under_a_hidden_prior_the_rewards_add_up_to_minus_the_regret_on_average():
    declared = games.narrowed(games.DECLARED["hidden-prior"], 3, [6])
    game = gym.make(declared.env_id, **declared.env_kwargs).unwrapped.game
    watch = games.Watch(batch := Batch(game, game.draw(0, range(4000))))
    means, missed = batch.score.episodes.means, 0
    for _ in range(6):
        actions = (watch.told.mean + watch.told.sd).argmax(axis=0)
        regret = means.max(axis=1) - means[np.arange(4000), actions]
        missed += watch.play(batch, actions) + regret / watch.spread
    assert_mean(missed, 0)


def test_a_slot_of_the_trainer_forgets_its_last_episode():
    arms = games.Arms(games.narrowed(games.DECLARED["hidden-noise"], 3, [2, 5]), 7, seed=0)
    first = arms.view().inputs[0]
    for _ in range(12):
        ended = arms.step(np.zeros(7, int)).ended
        assert (arms.view().inputs[ended, :, 7:9] == first[:, 7:9]).all()
        assert (arms.batch.watch.told.mean[:, ended] == 0).all()
        assert arms.batch.watch.told.mean[0, ~ended].all()


def test_it_trains_on_nothing_but_the_declared_games():
    rng = np.random.default_rng(0)
    played = [(GP, games.gp_game(rng)) for _ in range(100)]
    for family in ("gaussian", "bernoulli"):
        own = [x for x, _ in games.arm_games(family)] + [
            polish.drawn_game(family, rng) for _ in range(40)
        ]
        played += [(game.env_id, game.env_kwargs) for game in own]
    declared = suite_training("arms-v1") + suite_training("gp-v2")
    for game in played:
        assert any(each.covers(*game) for each in declared), game


@pytest.mark.parametrize("seed", SEEDS)
def test_it_notices_a_wrong_prior(seed):
    agents = {"gittins": "gittins", "it": f"ppo-general:training_seed={seed}"}
    regret = compare(GAUSSIAN, agents, episodes=400, env_kwargs={"truth": {"prior_sd": 5}}).regret
    assert regret["it"].mean() < regret["gittins"].mean() / 2


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("noise", [1, [0, 0, 1], 1e-4], ids=str)
def test_it_copes_with_a_known_arm_and_with_exact_values(seed, noise):
    agents = {"gittins": "gittins", "it": f"ppo-general:training_seed={seed}"}
    game = {"n_arms": 3, "prior_sd": [0, 1, 1], "noise_sd": noise}
    regret = compare(GAUSSIAN, agents, episodes=500, env_kwargs=game).regret
    assert regret["it"].mean() < 1.5 * regret["gittins"].mean()


@pytest.mark.thorough
def test_a_short_training_run_learns(monkeypatch):
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)
    weights, _ = ppo.train("bernoulli", ppo.Recipe(8, 2, 0.9, 3e-3, 0.01), seed=0)
    polished = polish.polish("bernoulli", weights, games=3, seed=0)
    assert not np.array_equal(polished["score.weight"], weights["score.weight"])
    monkeypatch.setattr(
        "gp_bandit_agents.rl.general._layers",
        lambda *_: lambda *x: ppo.network.numpy_layer(polished, *x),
    )
    regret = compare(BERNOULLI, ["random", "ppo-general"], episodes=200).regret
    assert regret["ppo-general"].mean() < regret["random"].mean() / 2
