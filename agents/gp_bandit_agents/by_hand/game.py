"""One episode as a person plays it: the moves, and what may be shown before and after the end."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.play import as_env, play
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Env, Floats
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.onlooker import Onlooker
from gp_bandit_envs.rendering.scene import Scene
from gp_bandit_envs.rendering.text import along_the_line, as_text

_Move = int | Floats
_AIMS = {
    "total": "Every value counts, so earn as much as you can.",
    "best": "Only the best that you play counts, so a poor try costs nothing but the round.",
    "choice": "Only what looks best at the end counts, so find out which that is.",
}
_NUMBERED_MOVE = re.compile(r"([0-9]{1,9})(?:\s*[x×*]\s*([0-9]{1,9}))?", re.IGNORECASE)


class HandGame:
    """Until `is_over`, all that it shows is made from the problem and the values seen."""

    def __init__(self, env: Env | str, seed: int | None, episode: int) -> None:
        self._given = as_env(env)[1]
        if not self._given.game.truth.tracks_regret:
            raise ValueError("A game by hand ends with its regret, so it needs track_regret=True.")
        self.seed, self.episode = secrets.randbelow(10**6) if seed is None else seed, episode
        self._env = self._own_env()
        initial = self._env.reset(seed=self.seed, options={"episode": episode})[1].get("initial")
        self.problem: Any = self._env.problem
        self.names = _names(self._given)
        self._sign: float = getattr(self._given, "sign", 1.0)  # a table's, if lower is better
        self._onlooker = Onlooker(self.problem, self._env.score())
        self._belief, self._actions = self._onlooker.belief, list[_Move]()
        self._draws_arms = self.problem.scene(self._belief, 0).points is None
        self._is_numbered = self._draws_arms or self.names is not None
        self._total = 0.0
        for action, value in initial or ():
            self._learn(action, value)

    def _own_env(self) -> BanditEnv:
        """The user's own may be in use, and with a render mode it would draw the truth."""
        return BanditEnv(self._given.game, self._given.observation_kind, None)

    @property
    def rounds_left(self) -> int:
        return int(self.problem.horizon - len(self._actions))

    @property
    def is_over(self) -> bool:
        return not self.rounds_left

    @property
    def aim(self) -> str:
        aim = _AIMS[self.problem.goal]
        if self._sign < 0:
            aim = f"{aim.replace('earn as much', 'keep the total as low')} Lower values are better."
        return f"The game has {self.problem.horizon:,} rounds. {aim}"

    @property
    def measure(self) -> str:
        return "opportunity cost" if self.problem.goal == "choice" else "regret"

    @property
    def how_to_type(self) -> str:
        if self._is_numbered:
            last = self.problem.n_actions - 1
            return f"Type an arm from 0 to {last}, or {last} x5 to play that arm five times."
        dim = self.problem.dim
        numbers = "a number" if dim == 1 else f"{dim} numbers"
        return f"Type {numbers} from 0 to 1, such as {' '.join(['0.25'] * dim)}."

    def type(self, text: str) -> str:
        """Play a typed move, and say what it paid. A wrong one raises and uses no round."""
        try:
            action, times = self._parsed(text.strip())
        except ValueError:
            raise ValueError(f"{checks.brief(text)} is not a move. {self.how_to_type}") from None
        if times > self.rounds_left:
            raise ValueError(f"That takes {times:,} rounds, and you have {self.rounds_left:,}.")
        return self._move(action, times)

    def _parsed(self, text: str) -> tuple[_Move, int]:
        if not self._is_numbered:
            point = [float(word) for word in re.split(r"[,;\s]+", text.strip("()[] "))]
            if len(point) == self.problem.dim and all(0 <= x <= 1 for x in point):
                return self._nearest(point), 1
        elif match := _NUMBERED_MOVE.fullmatch(text):
            arm, times = int(match[1]), int(match[2] or 1)
            if arm < self.problem.n_actions and times:
                return arm, times
        raise ValueError

    def click(self, x: float, y: float) -> str:
        """Play what lies nearest to these coordinates of the picture."""
        return self._move(self._nearest([x, y]), 1)

    @property
    def takes_clicks(self) -> bool:
        return bool(self._draws_arms or self.problem.dim <= 2)

    def _nearest(self, place: list[float]) -> _Move:
        if self._draws_arms:
            return min(max(round(place[0]), 0), self.problem.n_arms - 1)
        nearest: _Move = self.problem.action_nearest(np.clip(place[: self.problem.dim], 0, 1))
        return nearest

    def _move(self, action: _Move, times: int) -> str:
        values = []
        for _ in range(times):
            values.append(self._env.step(action)[4]["value"])
            self._learn(action, values[-1])
        paid = f"{self._sign * np.mean(values):.4g}" + " on average" * (times > 1)
        total = f" Your total is {self._sign * self._total:.4g}." * (self.problem.goal == "total")
        return f"You played {self._named(action)}, which gave {paid}.{total}"

    def _learn(self, action: _Move, value: float) -> None:
        self._onlooker.see(action, value)
        self._actions.append(action)
        self._total += value

    def _named(self, action: _Move) -> str:
        if self._is_numbered:
            return f"arm {action}" + (f" ({self.names[int(action)]})" if self.names else "")
        point = self.problem.coordinates(self.problem.actions.checked(action))[0]
        listed = ", ".join(f"{x:.3g}" for x in point)
        return f"x = {listed}" if len(point) == 1 else f"({listed})"

    def scene(self) -> Scene:
        scene: Scene = self.problem.scene(self._belief, len(self._actions))
        scene = self._env.revealed(scene) if self.is_over else scene
        if not self._is_numbered:
            return scene
        pulls = np.bincount(np.array(self._actions, np.int64), minlength=len(scene.mean))
        scene = replace(scene, pulls=pulls, axes=_axes(self._given, scene))
        if name := getattr(self._given, "value_name", None):
            title = f"{name}: round {len(self._actions)} of {self.problem.horizon}"
            scene = replace(scene, title=checks.printable(title), value_name=checks.printable(name))
        return scene.negated() if self._sign < 0 else scene

    def text(self) -> str:
        scene = self.scene()
        if self._is_numbered:
            # A long list is worth its room only at the start and at the end.
            in_full = self.is_over or len(self._actions) == self.problem.n_initial
            return as_text(replace(scene, points=None), self.names, 2000 if in_full else 40)
        return as_text(scene) + (f"\n{along_the_line(scene)}" if self.problem.dim == 1 else "")

    def outcome(self) -> tuple[str, dict[str, str], str]:
        """For a finished game: the truth, each player's regret, and what to make of them."""
        env, estimated = self._env, self._given.game.truth.optimum_is_estimate
        last = " in the last round" * env.score().episodes.changes
        truth = (
            f"The best{' that a search found' * estimated}{last} was "
            f"{self._named(env.best_action)}, whose true value is {self._sign * env.optimum:.4g}."
        )
        if self.problem.goal == "choice":
            truth = f"{self._what_counted()} {truth}"
        regrets = {"you": f"{env.score().regret()[0]:.4g}", "ORKG": self._regret_of("orkg")}
        regrets["auto, the one to beat"] = self._regret_of("auto")
        episode = f" and episode {self.episode}" * bool(self.episode)
        meaning = {
            "regret": "Regret is the shortfall from playing with the truth known",
            "opportunity cost": "Opportunity cost is the gap between those two true values",
        }
        remark = (
            f"{meaning[self.measure]}, so lower is better. All met the same game and noise, from "
            f"seed {self.seed}{episode}, but one game is largely luck."
        )
        return truth, regrets, remark

    def _what_counted(self) -> str:
        value = self._sign * self._env.score().episodes.chosen()[0]
        if not getattr(self.problem, "knows_scale", True):  # the picture's belief is not the judge
            return f"What counts is what looked best at the end, whose true value is {value:.4g}."
        if self._draws_arms or (self.problem.n_actions and self.problem.noise_sd):
            looks = np.where(np.isinf(self._belief.sd), -np.inf, self._belief.mean)[:, 0]
            leaders: Sequence[_Move] = np.flatnonzero(
                np.isclose(looks, looks.max(), 1e-10, 0)
            ).tolist()
        else:
            leaders = [self._actions[self.scene().leader or 0]]
        named = " and ".join(map(self._named, leaders[:3])) + " and others" * (len(leaders) > 3)
        worth = "whose true value is" if len(leaders) == 1 else "whose true values average"
        return f"What counts is what looked best at the end: {named}, {worth} {value:.4g}."

    def _regret_of(self, name: str) -> str:
        try:
            return f"{play(self._own_env(), name, self.seed, self.episode).regret:.4g}"
        except ValueError:  # the game is beyond this agent's limits
            return "cannot play this game"


def _names(env: Any) -> list[str] | None:
    """What each numbered action stands for, where it has more than a number."""
    if labels := getattr(env, "labels", None):
        return list(map(checks.printable, labels))
    if hasattr(env, "inputs"):
        rows = (", ".join(f"{name} {_cell(x)}" for name, x in row.items()) for row in env.inputs)
        return list(map(checks.printable, rows))
    subsets = getattr(env.problem, "subsets", None)
    return None if subsets is None else [f"items {' '.join(map(str, s))}" for s in subsets]


def _cell(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _axes(env: Any, scene: Scene) -> list[tuple[str, dict[float, str]]]:
    """Each axis of the picture with its name, and what stands at its places."""
    if (subsets := getattr(env.problem, "subsets", None)) is not None:
        return [("items", {arm: " ".join(map(str, items)) for arm, items in enumerate(subsets)})]
    if getattr(env, "labels", None):
        return [("label", dict(enumerate(_names(env) or ())))]
    if not hasattr(env, "inputs"):
        return []
    rows = env.inputs
    places = np.arange(len(rows))[:, None] if scene.points is None else scene.points
    return [
        (name, dict(sorted(zip(own.tolist(), (_cell(row[name]) for row in rows), strict=True))))
        for name, own in zip(rows[0], places.T, strict=True)
    ]
