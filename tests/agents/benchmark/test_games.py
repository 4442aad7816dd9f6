"""Drawn games and other goals through `compare`, studies, reports and the command line."""

import shlex
import subprocess

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from games import GAMES, SCALES
from gp_bandit_agents import (
    AGENT_NAMES,
    PolicyAgent,
    RuleAgent,
    compare,
    load_results,
    make_agent,
    play,
    report,
    run_study,
    save_gif,
)  # fmt: skip
from gp_bandit_agents.benchmark.report import repeat_command
from support import COMMAND, GAUSSIAN, GP, assert_mean

pytestmark = pytest.mark.filterwarnings("ignore:.*was not trained on this problem", "ignore:exp3pp")


class Mine:
    """A three-method agent that depends on its problem, its seed and all that it is told."""

    def reset(self, problem, seed=None):
        self.space, self.total = problem.action_space, seed % 7 + problem.horizon

    def act(self, observation):
        share = (self.total + float(observation[-1])) % 1
        return (
            int(share * self.space.n)
            if self.space.shape == ()
            else np.full(self.space.shape, share)
        )

    def update(self, action, value):
        self.total += round(value, 3) + np.sum(action)


def users_agents(space):
    def policy(observations):
        share = np.abs(observations.astype(float).round(2).sum(axis=1) + 0.001) % 1
        return (
            (share * space.n).astype(int)
            if space.shape == ()
            else np.outer(share, np.ones(space.shape))
        )

    rule = RuleAgent(lambda belief, round: belief.mean + round.left / round.horizon * belief.sd)
    return {"mine": Mine(), "policy": PolicyAgent(policy), "rule": rule}


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.slow
def test_every_agent_plays_the_same_episode_alone_and_in_any_batch_or_names_those_that_can(game):
    env_id, kwargs = GAMES[game]
    env, agents, refusals = gym.make(env_id, **kwargs), {}, []
    for name in AGENT_NAMES:
        try:
            compare(env_id, [name], episodes=1, env_kwargs=kwargs)
            agents[name] = name
        except ValueError as error:
            refusals.append(str(error))
    assert all(f"These can: {', '.join(agents)}." in refusal for refusal in refusals)
    agents |= users_agents(env.action_space)
    count = 4 if env.action_space.shape else 12
    whole, pairs = (
        compare(env_id, agents, episodes=count, env_kwargs=kwargs, batch_size=size)
        for size in (None, 2)
    )
    np.testing.assert_allclose(whole.episodes.iloc[:, 2:6], pairs.episodes.iloc[:, 2:6], atol=1e-7)
    np.testing.assert_allclose(whole.curves["mean"], pairs.curves["mean"], atol=1e-7)
    for label, agent in agents.items():
        alone = [play(env, agent, episode=episode).regret for episode in range(count)]
        np.testing.assert_allclose(whole.regret[label], alone, atol=1e-7, err_msg=label)
    ends = whole.curves.groupby("agent", sort=False)["mean"].last()
    np.testing.assert_allclose(ends, whole.summary_table()["mean"], atol=1e-9)


@pytest.mark.parametrize(
    ("env_id", "agent", "name", "values", "stated"),
    [
        (GAUSSIAN, "okg", "horizon", [20, 100], {}),
        (GP, "ei", "lengthscale", [0.03, 0.3], {"candidates": 41}),
    ],
)
def test_regret_under_vary_is_the_average_of_the_fixed_games(env_id, agent, name, values, stated):
    def regrets(seed, **kwargs):
        return compare(
            env_id, [agent], episodes=6000, seed=seed, env_kwargs=stated | kwargs
        ).regret[agent]

    average = (regrets(1, **{name: values[0]}) + regrets(2, **{name: values[1]})) / 2
    assert_mean(regrets(3, vary={name: values}), average.mean(), stats.sem(average))


def test_stretched_draws_give_the_regret_of_the_fixed_games_too():
    def regrets(seed, episodes, **kwargs):
        return compare(GP, ["grid"], episodes=episodes, seed=seed, env_kwargs=kwargs).regret["grid"]

    scales = SCALES.ppf((np.arange(20) + 0.5) / 20)
    average = np.mean([regrets(seed, 2000, lengthscale=x) for seed, x in enumerate(scales)], axis=0)
    assert_mean(
        regrets(99, 40_000, truth={"lengthscale": SCALES}), average.mean(), stats.sem(average)
    )


def test_the_final_choice_has_the_reference_opportunity_costs():
    choice, total = (
        compare(GAUSSIAN, ["kg", "okg"], episodes=20_000, env_kwargs={"goal": goal})
        for goal in ("choice", "total")
    )
    assert_mean(choice.regret["kg"], 0.0270, 0.0003)
    assert_mean(choice.regret["okg"], 0.094, 0.001)
    table = choice.episodes
    np.testing.assert_array_equal(table["regret"], total.episodes["opportunity_cost"])
    np.testing.assert_allclose(
        table["total_reward"], table["optimum"] - table["regret"], atol=1e-12
    )


def test_a_curve_stays_level_once_its_episode_has_ended():
    def curve(**kwargs):
        return (
            compare(GAUSSIAN, ["random"], episodes=4000, env_kwargs=kwargs)
            .curves["mean"]
            .to_numpy()
        )

    slopes = np.diff(curve(vary={"horizon": [10, 30]})) / 1.539  # E max of ten normals
    np.testing.assert_allclose([slopes[:9].mean(), slopes[9:].mean()], [1, 0.5], atol=0.04)


DRAWN = {
    "vary": {"lengthscale": SCALES, "horizon": [4, 6]},
    "truth": {"kernel": ["matern32", "rbf"]},
}


@pytest.mark.slow
def test_a_record_names_the_distributions_and_its_command_gives_the_results_again(tmp_path):
    results = compare(
        GP, ["ei", "grid"], episodes=6, env_kwargs=DRAWN, out=tmp_path / "a", workers=2
    )
    assert results.record["env_kwargs"]["vary"]["lengthscale"] == "loguniform(0.05,0.5)"
    command = repeat_command(results)
    assert "--vary 'lengthscale=loguniform(0.05,0.5)'" in command
    subprocess.run([*COMMAND, *shlex.split(command)[1:], "--out", tmp_path / "b"], check=True)
    np.testing.assert_array_equal(load_results(tmp_path / "b").regret["ei"], results.regret["ei"])
    assert "vary lengthscale=loguniform(0.05,0.5)" in report(tmp_path / "a").read_text("utf-8")
    other = DRAWN | {"vary": DRAWN["vary"] | {"lengthscale": stats.loguniform(0.05, 0.4)}}
    with pytest.raises(ValueError, match="different study"):
        compare(GP, ["ei"], episodes=6, env_kwargs=other, out=tmp_path / "a")


def test_a_study_takes_distributions_as_text(tmp_path):
    (tmp_path / "study.toml").write_text(
        'episodes = 5\nagents = ["grid"]\n[[environments]]\nid = "GPMaxBandit-v0"\n'
        'vary = { lengthscale = "loguniform(0.05, 0.5)", horizon = [4, 6] }\n'
        'truth = { kernel = "[matern32, rbf]" }\n'
    )
    (found,) = run_study(tmp_path / "study.toml", out=tmp_path / "out").values()
    np.testing.assert_array_equal(
        found.regret["grid"], compare(GP, ["grid"], episodes=5, env_kwargs=DRAWN).regret["grid"]
    )


def test_a_folder_is_not_resumed_once_the_function_for_the_means_has_changed(tmp_path):
    def regrets(spread, **kwargs):
        game = {"truth": {"means": lambda rng: rng.normal(0, spread, 10)}}
        return compare(GAUSSIAN, ["okg"], episodes=20, env_kwargs=game, **kwargs).regret["okg"]

    regrets(1, out=tmp_path)
    with pytest.warns(UserWarning, match="code has changed"):
        np.testing.assert_array_equal(regrets(2, out=tmp_path), regrets(2))


@pytest.mark.parametrize(
    ("goal", "name"),
    [("best", "best value"), ("total", "total reward"), ("choice", "chosen value")],
)
def test_without_regret_tables_and_figures_name_what_the_goal_pays(goal, name):
    results = compare(
        GP, ["grid"], episodes=3, env_kwargs={"goal": goal, "noise_sd": 0.1, "track_regret": False}
    )
    assert f"mean {name}" in str(results)
    assert name in results.plot().axes[0].get_ylabel()
    assert results.curves["mean"].iloc[-1] == pytest.approx(results.episodes["total_reward"].mean())


@pytest.mark.parametrize("game", GAMES)
def test_a_rendered_episode_shows_its_own_game(game):
    env = gym.make(GAMES[game][0], **GAMES[game][1], render_mode="ansi")
    env.reset(seed=0)
    assert env.render().startswith(f"round {env.unwrapped.problem.n_initial} of")
    initial = len(play(env, "thompson").initial)
    title, _, *rows = (x for x in env.render().splitlines() if not x.startswith("context"))
    problem = env.unwrapped.problem
    assert title.startswith(f"round {problem.horizon} of {problem.horizon}")
    assert len(rows) == getattr(problem, "n_arms", problem.horizon)
    assert initial == getattr(problem, "n_initial", 0)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["arms, choice", "gp, posterior"])
def test_a_gif_has_a_frame_for_each_of_the_agents_rounds(game, tmp_path):
    from PIL import Image

    env = gym.make(GAMES[game][0], **GAMES[game][1])
    with Image.open(save_gif(env, make_agent("okg"), tmp_path / "a.gif")) as gif:
        assert gif.n_frames == len(play(env, "okg").actions) + 1


def test_a_distribution_without_a_name_is_known_by_its_quantiles(tmp_path):
    def run(rare):
        game = {"truth": {"prior_sd": stats.rv_discrete(values=([1, rare], [0.999, 0.001]))}}
        compare(GAUSSIAN, ["okg"], episodes=5, env_kwargs=game, out=tmp_path)

    run(5)
    run(5)
    with pytest.raises(ValueError, match="different study"):
        run(100)


def test_a_record_reads_back_and_does_not_depend_on_spelling():
    first = compare(
        GAUSSIAN,
        ["okg"],
        episodes=5,
        env_kwargs={"n_arms": 2, "truth": {"means": [stats.norm(0, 1), stats.cauchy()]}},
    )
    for kwargs in (
        first.record["env_kwargs"],
        {"n_arms": 2, "truth": {"means": "[norm(0, 1), cauchy()]"}},
    ):
        again = compare(GAUSSIAN, ["okg"], episodes=5, env_kwargs=kwargs)
        assert again.record == first.record
        np.testing.assert_array_equal(again.regret["okg"], first.regret["okg"])
