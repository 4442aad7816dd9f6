"""Pictures of why an agent chooses as it does."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from gp_bandit_agents.benchmark.play import EVALUATION_SEED, as_env, play
from gp_bandit_agents.benchmark.run.labelled import labelled_agent
from gp_bandit_agents.common import files
from gp_bandit_agents.core.agent import Agent, BatchAgent
from gp_bandit_agents.core.rule_agent import RuleAgent
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arrays import Env, Observations
from gp_bandit_envs.core.onlooker import Onlooker
from gp_bandit_envs.rendering.drawing import Decision, draw, pixels
from gp_bandit_envs.rendering.renderer import FPS

MAX_FRAMES = 200
# What scores are the logarithms of
_LOGARITHMS = {"kg": "knowledge gradient", "kg-star": "rise per pull", "ei": "expected improvement"}


def _has_scores(agent: object) -> bool:
    return isinstance(agent, BatchAgent) and agent.started().belief is not None


def plot_decision(agent: Any, env: Env | None = None) -> Figure:
    """The agent's belief now, its `scores()` beneath, and the action that it plays next.

    With `env`, the picture shows the truth too. Beyond two dimensions it shows each scored point's
    mean against its uncertainty, and the coordinates of the points that score highest.
    """
    if not _has_scores(agent):
        raise TypeError(
            f"agent={checks.brief(agent)} is not allowed: it must be built in and have scores(), "
            "or be a RuleAgent."
        )
    if env is not None and (context := as_env(env)[1].score().episodes.context) is not None:
        agent.playing.see_context(context)
    player, choice, scores = agent.playing, agent.act(None), agent.scores()
    scene = player.problem.scene(player.belief, player.t)
    scene = scene if env is None else as_env(env)[1].revealed(scene)
    if scene.points is not None and player.problem.n_actions is not None:
        choice = scene.points[choice]
    label = f"{getattr(agent, 'settings', {}).get('algo', agent.name)} score"
    if agent.name in _LOGARITHMS:
        label = f"log {_LOGARITHMS[agent.name]}"
        # The far tails of a logarithm would flatten the peaks that decide the choice.
        if abs(scores.max()) < 300:
            label, scores = _LOGARITHMS[agent.name], np.exp(scores)
    if player.belief.in_own_units() is not player.belief and scene.points is not None:
        label += "" if isinstance(agent, RuleAgent) else ", standardised"
    return draw(scene, Decision(label, scores, choice))


class _Filmed:
    """An agent that takes a picture before some of its decisions."""

    def __init__(self, agent: Agent, env: Env) -> None:
        self._agent, self._env, self._bandit = agent, env, as_env(env)[1]
        self.frames: list[Image.Image] = []

    def reset(self, problem: Problem, seed: int | None = None) -> None:
        self._agent.reset(problem, seed=seed)
        self.playing = getattr(self._agent, "playing", None)
        self._onlooker = Onlooker(problem, self._bandit.score())
        self._every = -(-problem.horizon // MAX_FRAMES)

    def act(self, observation: Observations) -> object:
        if self._bandit.score().t % self._every == 0:
            self.snap(with_scores=_has_scores(self._agent))
        return self._agent.act(observation)

    def update(self, action: object, value: float) -> None:
        self._agent.update(action, value)
        self._onlooker.see(action, value)

    def snap(self, *, with_scores: bool) -> None:
        if with_scores:
            figure = plot_decision(self._agent, self._env)
        else:
            figure = draw(self._bandit.scene(self._onlooker.belief))
        self.frames.append(Image.fromarray(pixels(figure)))


def save_gif(
    env: Env | str,
    agent: object,
    path: str | Path,
    *,
    seed: int = EVALUATION_SEED,
    episode: int = 0,
    fps: float = FPS / 2,
) -> Path:
    """Play one episode, as `play` does, and save it as a GIF of at most 201 frames."""
    path = Path(path).expanduser()
    checks.one_of(f"{path}: extension", path.suffix.lower(), [".gif"])
    duration = 1000 / checks.number("fps", fps, 0.1, 50)
    env = as_env(env)[0]
    filmed = _Filmed(labelled_agent(agent).agent, env)
    play(env, filmed, seed, episode)
    filmed.snap(with_scores=False)
    first, *rest = filmed.frames
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    files.write_atomically(path, buffer.getvalue())
    return path
