"""Batched policies with memory and random draws."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from gp_bandit_agents import AgentError, PolicyAgent, compare, play
from support import BERNOULLI, GAUSSIAN, GP, problem_of


def stay_if_won(observations, arms, draws):
    won = observations[:, -2] == 1
    arms = np.where(won, arms, (draws.uniform(1)[:, 0] * 10).astype(int))
    return arms, arms


def win_stay():
    return PolicyAgent(stay_if_won, observation="last", initial_state=lambda n: np.zeros(n, int))


@pytest.mark.parametrize("game", [{}, {"dim": 2, "vary": {"lengthscale": [0.1, 0.3]}}])
def test_on_the_cube_a_policy_chooses_among_the_points_that_rules_search(game):
    def most_uncertain(observations):
        rows = observations.reshape(len(observations), -1, 8)
        return (rows[..., 2] - 1e-2 * rows[..., 4]).argmax(axis=1)

    agent = PolicyAgent(most_uncertain, observation="relative")
    regrets = compare(GP, [agent], episodes=6, env_kwargs=game).episodes["regret"]
    episode = play(gym.make(GP, **game), agent, episode=5)
    assert episode.regret == pytest.approx(regrets.iloc[5])
    assert (episode.actions[0] == 0.5).all()
    assert len(np.unique(episode.actions, axis=0)) == 10


def test_memory_and_draws_belong_to_the_episode():
    whole, parts = (compare(BERNOULLI, [win_stay()], episodes=40, batch_size=n) for n in (40, 3))
    assert whole.episodes.equals(parts.episodes)
    episode = play(BERNOULLI, win_stay(), episode=31)
    assert episode.regret == whole.episodes["regret"].iloc[31]
    stayed = episode.actions[1:] == episode.actions[:-1]
    assert stayed[episode.values[:-1] == 1].all()
    assert not stayed.all()


def test_each_call_round_and_episode_has_new_draws():
    seen = []

    def policy(observations, state, draws):
        normal = stats.norm.cdf(draws.normal(2))
        seen.append(np.hstack([draws.uniform(2), draws.uniform(2), normal]))
        return draws.uniform(1), state

    compare(GP, [PolicyAgent(policy, initial_state=lambda _: None)], episodes=200, batch_size=200)
    draws = np.concatenate([part for part in seen if len(part) == 200])
    assert len(np.unique(draws)) == 200 * 10 * 6
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 1e-3
    assert np.abs(np.corrcoef(draws.T) - np.eye(6)).max() < 4 / np.sqrt(len(draws))


def test_asking_twice_does_not_advance_the_memory():
    agent = PolicyAgent(lambda _, t, draws: (t, t + 1), initial_state=lambda n: np.zeros(n, int))
    for _ in range(2):
        agent.reset(problem_of(GAUSSIAN))
        assert [agent.act(np.zeros(21)), agent.act(np.zeros(21))] == [0, 0]
        agent.update(0, 1.0)
        assert agent.act(np.zeros(21)) == 1


def test_a_torch_gru_plays_as_it_does_in_a_plain_loop():
    import torch

    torch.manual_seed(0)
    cell, head = torch.nn.GRUCell(21, 8).double(), torch.nn.Linear(8, 10).double()

    @torch.no_grad()
    def policy(observations, hidden, draws):
        hidden = cell(torch.from_numpy(observations).double(), hidden)
        return head(hidden).argmax(dim=1), hidden

    agent = PolicyAgent(policy, initial_state=lambda n: torch.zeros(n, 8).double())
    (regret,) = compare(GAUSSIAN, [agent], episodes=5, seed=3).regret.values()
    env = gym.make(GAUSSIAN)
    for episode in range(5):
        observation, hidden = env.reset(seed=3, options={"episode": episode})[0], None
        for _ in range(100):
            action, hidden = policy(observation[None], hidden, None)
            observation, _, _, _, info = env.step(action.item())
        assert info["regret"] == regret[episode]


def test_a_policy_that_forgets_to_return_its_state():
    agent = PolicyAgent(lambda o, state, draws: np.zeros(len(o), int), initial_state=np.zeros)
    with pytest.raises(AgentError, match=r"must return \(actions, state\)"):
        compare(GAUSSIAN, [agent], episodes=2)


def test_a_bare_policy_in_a_file_is_told_of_the_wrapper_and_a_maker_is_called(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "from gp_bandit_agents import PolicyAgent\n"
        "def policy(observations): return observations[:, :10].argmax(axis=1)\n"
        "def make(observation='posterior'): return PolicyAgent(policy, observation=observation)\n"
    )
    with pytest.raises(ValueError, match=r"agent = PolicyAgent\(policy\)"):
        compare(GAUSSIAN, [f"{path}:policy"], episodes=2)
    assert len(compare(GAUSSIAN, [f"{path}:make"], episodes=2).episodes) == 2
