"""Pictures of why an agent chooses as it does."""

import io
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from gp_bandit_agents.benchmark.play import EVALUATION_SEED, as_env, checked_player, play
from gp_bandit_agents.common import files
from gp_bandit_agents.core.policy_agent import ObservingAgent
from gp_bandit_agents.core.rule_agent import IndexAgent
from gp_bandit_agents.rules.ei import EI
from gp_bandit_agents.rules.kg import KG
from gp_bandit_envs import checks
from gp_bandit_envs.beliefs import Belief
from gp_bandit_envs.core.problem import GPProblem
from gp_bandit_envs.rendering.drawing import Decision, draw, pixels
from gp_bandit_envs.rendering.renderer import FPS, display_belief
from gp_bandit_envs.rendering.scene import scene_of

MAX_FRAMES = 200


def _belief_behind_scores(agent: Any) -> Belief | None:
    if isinstance(agent, IndexAgent):
        belief: Belief = agent._belief
        return belief
    if isinstance(agent, ObservingAgent) and getattr(agent, "_shared", False) and agent._observer:
        return agent._observer.belief
    return None


def plot_decision(agent: Any, env: gym.Env[Any, Any] | None = None) -> Figure:
    """The agent's belief now, its `scores()` beneath, and the action that it plays next.

    With `env`, the picture shows the truth too. Beyond two dimensions it shows the values seen.
    """
    if hasattr(agent, "_require_reset"):
        agent._require_reset()
    belief = _belief_behind_scores(agent)
    if belief is None:
        raise TypeError(
            f"agent={checks.brief(agent)} is not allowed: it must be built in and have scores()."
        )
    problem, choice = agent._problem, agent.act(None)
    if isinstance(problem, GPProblem):
        choice = problem.points(problem.checked_action(choice))[0]
    episodes = None if env is None else as_env(env)[1]._current()
    label, scores = (
        f"{getattr(agent, 'settings', {}).get('algo', agent.name)} score",
        agent.scores(),
    )
    # The far tails of a logarithm would flatten the peaks that decide the choice.
    if type(agent) in (KG, EI) and abs(scores.max()) < 300:
        label, scores = f"exp({label})", np.exp(scores)
    return draw(scene_of(problem, belief, agent._t, episodes), Decision(label, scores, choice))


class _Filmed:
    """An agent that takes a picture before some of its decisions."""

    def __init__(self, agent: Any, env: gym.Env[Any, Any]) -> None:
        self._agent, self._env = agent, env
        self.frames: list[Any] = []

    def reset(self, problem: Any, seed: int | None = None) -> None:
        self._agent.reset(problem, seed=seed)
        self._belief = display_belief(problem)
        self._every = -(-problem.horizon // MAX_FRAMES)

    def act(self, observation: Any) -> Any:
        if as_env(self._env)[1]._current().t % self._every == 0:
            self.snap(with_scores=_belief_behind_scores(self._agent) is not None)
        return self._agent.act(observation)

    def update(self, action: Any, value: float) -> None:
        self._agent.update(action, value)
        self._belief.update(as_env(self._env)[1].problem.checked_action(action), np.array([value]))

    def snap(self, *, with_scores: bool) -> None:
        bandit = as_env(self._env)[1]
        if with_scores:
            figure = plot_decision(self._agent, self._env)
        else:
            episodes = bandit._current()
            figure = draw(scene_of(bandit.problem, self._belief, episodes.t, episodes))
        self.frames.append(Image.fromarray(pixels(figure)))


def save_gif(
    env: gym.Env[Any, Any] | str,
    agent: Any,
    path: str | Path,
    *,
    seed: int = EVALUATION_SEED,
    episode: int = 0,
    fps: float = FPS / 2,
) -> Path:
    """Play one episode, as `play` does, and save it as a GIF of at most 201 frames."""
    path = Path(path)
    checks.one_of(f"{path}: extension", path.suffix.lower(), [".gif"])
    duration = 1000 / checks.number("fps", fps, 0.1, 50)
    env = as_env(env)[0]
    filmed = _Filmed(checked_player(env, agent), env)
    play(env, filmed, seed, episode)
    filmed.snap(with_scores=False)
    first, *rest = filmed.frames
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    files.write_atomically(path, buffer.getvalue())
    return path
