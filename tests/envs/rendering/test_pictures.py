"""Rendering, with no display, and the pictures of an agent's decisions."""

import gymnasium as gym
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

from gp_bandit_agents import plot_decision, save_gif
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, RoundRobin, problem_of, started

SCENES = [
    (GAUSSIAN, {}),
    (GAUSSIAN, {"means": list(range(60))}),
    (SUBSET, {}),
    (BERNOULLI, {}),
    (GP, {}),
    (GP, {"kernel": lambda a, b: 1 + a @ b.T, "candidates": 5}),
    (GP, {"dim": 2, "lengthscale": 0.3}),
    (GP, {"dim": 2, "candidates": [[0, 0], [1, 1]]}),
    (GP, {"function": "hartmann3"}),
]
every_scene = pytest.mark.parametrize(("env_id", "kwargs"), SCENES)


@every_scene
def test_images_and_text_follow_the_episode_and_leave_it_alone(env_id, kwargs):
    envs = [gym.make(env_id, render_mode=mode, **kwargs) for mode in ("rgb_array", "ansi", None)]
    for env in envs:
        env.reset(seed=0)
    image, text = (env.render() for env in envs[:2])
    assert len({env.step(np.zeros(env.action_space.shape))[1] for env in envs}) == 1
    assert (image.shape, image.dtype) == ((480, 800, 3), np.uint8)
    assert not np.array_equal(envs[0].render(), image)
    assert text.startswith("round 0 of")
    assert envs[1].render().startswith("round 1 of")


def test_the_text_shows_the_belief_and_the_pulls():
    env = gym.make(GAUSSIAN, means=[2, 5], shuffle=False, noise_sd=0, render_mode="ansi")
    env.reset()
    env.step(0)
    rows = [line.split() for line in env.render().splitlines()]
    assert rows[0][-2:] == ["regret", "3"]
    assert rows[2:] == [
        ["0", "2.000", "2.000", "2.000", "to", "2.000", "1", "#"],
        ["1", "5.000", "?", "?", "0"],
    ]


def test_the_shown_belief_drifts_through_the_initial_rounds():
    env = gym.make(GAUSSIAN, n_arms=2, drift=0.5, n_initial=6, render_mode="ansi")
    observation, _ = env.reset(seed=0)
    shown = [float(line.split()[2]) for line in env.render().splitlines()[2:]]
    assert shown == pytest.approx(observation[:2], abs=1e-3)


def test_the_human_mode_draws_in_one_window():
    env, before = gym.make(GP, render_mode="human"), pyplot.get_fignums()
    env.reset(seed=0)
    env.step(0.5)
    assert env.render() is None
    assert len(pyplot.get_fignums()) == len(before) + 1
    assert pyplot.gcf().axes[0].get_title("left").startswith("round 1 of 10")
    env.close()
    assert pyplot.get_fignums() == before


def test_record_video(tmp_path):
    env = gym.wrappers.RecordVideo(
        gym.make(GP, horizon=2, render_mode="rgb_array"), str(tmp_path / "video")
    )
    env.reset(seed=0)
    env.step(0.2)
    env.step(0.7)
    env.close()
    assert next(tmp_path.glob("video/*.mp4")).stat().st_size > 5000


@pytest.mark.parametrize(
    ("name", "env_id"), [("orkg", GAUSSIAN), ("ppo", GAUSSIAN), ("gp-ucb", GP)]
)
def test_a_decision_shows_the_scores_and_the_choice(name, env_id):
    agent = started(name, problem_of(env_id), [(1, 0.5)])
    lines = plot_decision(agent).axes[1].lines
    shown = np.isfinite(agent.scores())
    assert np.array_equal(lines[0].get_ydata()[shown], agent.scores()[shown])
    assert lines[-1].get_xdata()[0] == np.ravel(agent.act(None))[0]
    with pytest.raises(TypeError, match="scores"):
        plot_decision(RoundRobin())


def test_a_decision_in_three_dimensions_shows_the_scores_and_the_choice():
    agent = started("ei", problem_of(GP, dim=3), [([0.2, 0.4, 0.6], 0.5)])
    why, where, bar = plot_decision(agent).axes
    assert np.allclose(why.collections[0].get_array(), np.sort(np.exp(agent.scores())))
    assert bar.get_xlabel() == "expected improvement"
    lines = {line.get_label(): list(line.get_ydata()) for line in where.lines}
    assert (lines["best so far"], lines["next play"]) == ([0.2, 0.4, 0.6], list(agent.act()))


def test_maps_have_named_axes_and_a_key():
    figure = plot_decision(started("ei", problem_of(GP, dim=2), [([0.2, 0.4], 0.5)]))
    assert [(a.get_xlabel(), a.get_ylabel()) for a in figure.axes[:2]] == [("x₁", "x₂")] * 2
    assert [t.get_text() for t in figure.legends[0].texts] == ["played", "best so far", "next play"]


@every_scene
@pytest.mark.slow
def test_a_gif_has_a_frame_for_each_round_and_the_end(tmp_path, env_id, kwargs):
    path = save_gif(gym.make(env_id, horizon=2, **kwargs), "thompson", tmp_path / "episode.gif")
    assert Image.open(path).n_frames == 3


def test_a_gif_of_a_users_agent(tmp_path):
    assert (
        Image.open(
            save_gif(gym.make(GAUSSIAN, horizon=2), RoundRobin(), tmp_path / "a.gif")
        ).n_frames
        == 3
    )
