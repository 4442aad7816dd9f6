"""One episode in words. All that it says comes from the problem, the contexts and the values."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions
from gp_bandit_envs.core.belief import CannotPlay
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.streams import Draws, Role, subkeys
from gp_bandit_envs.rendering.text import in_figures
from gp_bandit_envs.text.replies import action_in

Message = dict[str, str]  # with a "role" and a "content"
WORDING = 1  # raise it when a prompt changes, so that stored episodes of the old one are not reused
MAX_ACTIONS, MAX_ROUNDS = 2000, 10_000


class _Scenario(NamedTuple):
    opening: str
    thing: str
    verb: str
    value: str


_SCENARIOS = {
    "buttons": _Scenario("You are playing a game at a control panel.", "button", "press", "reward"),
    "adverts": _Scenario("You choose the adverts of a website.", "advert", "show", "revenue"),
    "recipes": _Scenario("You are developing a dish in a kitchen.", "recipe", "cook", "rating"),
}
_AIMS = {
    "total": "Every {value} counts, so make their total as high as you can.",
    "best": "Only the best {thing} that you try counts, so a poor try costs nothing but its round.",
    "choice": "Only the {thing} that looks best at the end counts, so find out which that is.",
}


class _Play(NamedTuple):
    number: int | None  # None on the cube
    features: tuple[float, ...]


def check_style(scenario: str, history: str) -> None:
    checks.one_of("scenario", scenario, _SCENARIOS)
    checks.one_of("history", history, ("summary", "raw"))


def require_tellable(problem: Problem) -> None:
    if (problem.n_actions or 0) > MAX_ACTIONS or problem.horizon > MAX_ROUNDS:
        raise CannotPlay(
            f"A prompt holds at most {MAX_ACTIONS:,} actions and {MAX_ROUNDS:,} rounds."
        )


class Dialogue:
    """Each prompt stands alone, so a model needs no memory. `seed` settles the random actions."""

    def __init__(self, problem: Problem, scenario: str, history: str, seed: int) -> None:
        require_tellable(problem)
        problem.require_one_game("A prompt")
        self._problem, self._is_raw, self._words = problem, history == "raw", _SCENARIOS[scenario]
        if problem.n_actions is None:
            self._words = self._words._replace(thing="setting", verb="try")
        self._keys = subkeys(np.array([seed % 2**64], np.uint64), Role.AGENT.value)
        self._context = np.zeros(problem.context_size)
        self._rounds: list[tuple[_Play, float]] = []
        self._values = defaultdict[_Play, list[float]](list)
        self._rules = self._rules_in_words()

    @property
    def is_last_round(self) -> bool:
        return len(self._rounds) + 1 >= self._problem.horizon

    def messages(self, observation: ArrayLike | None) -> list[Message]:
        """This round's prompt. Only the context is read from the observation."""
        if size := self._problem.context_size:
            self._context = np.array(observation, np.float64)[:size]
        lines = [
            f"This is round {len(self._rounds) + 1} of {self._problem.horizon}.",
            *self._history(),
            *self._offer(),
            f"Which {self._words.thing} do you {self._words.verb}?",
        ]
        user = "\n".join(lines)
        return [{"role": "system", "content": self._rules}, {"role": "user", "content": user}]

    def action_for(self, reply: str) -> tuple[Actions, bool]:
        """The action that it names and True, or else a random one and False."""
        if (action := action_in(reply, self._problem)) is not None:
            return action, True
        return self._problem.actions.uniform(Draws(self._keys, len(self._rounds))), False

    def add(self, action: object, value: float) -> None:
        (play,) = self._plays(self._problem.actions.checked(action))
        self._rounds.append((play, value))
        self._values[play].append(value)

    def _plays(self, actions: Actions) -> list[_Play]:
        rows = self._problem.features(actions, self._context).tolist()
        numbers = actions.tolist() if actions.ndim == 1 else [None] * len(rows)
        return [_Play(number, tuple(row)) for number, row in zip(numbers, rows, strict=True)]

    def _rules_in_words(self) -> str:
        problem, (opening, thing, verb, value) = self._problem, self._words
        if problem.n_actions is None:
            (dim,) = problem.actions.shape
            form = "a number" if dim == 1 else f"{dim} numbers, separated by commas,"
            choices, answer = f"A setting is {form} from 0 to 1.", "your setting"
        else:
            choices = f"The {thing}s are numbered from 0 to {problem.n_actions - 1}."
            answer = f"the number of your {thing}"
        sentences = [
            opening,
            f"In each of {problem.horizon} rounds you {verb} one {thing}, and see its {value}.",
            choices,
            problem.in_words(thing, value),
            _AIMS[problem.goal].format(thing=thing, value=value),
            f'End your reply with "Answer:" and {answer}.',
        ]
        return " ".join(filter(None, sentences))

    def _named(self, play: _Play) -> str:
        if play.number is None:
            return f"setting {in_figures(play.features)}"
        features = f" with {in_figures(play.features)}" if play.features else ""
        return f"{self._words.thing} {play.number}{features}"

    def _history(self) -> list[str]:
        if not self._rounds:
            return ["Nothing has been tried yet."]
        value = self._words.value
        if self._is_raw:
            digits = _digits([paid for _, paid in self._rounds])
            return ["The rounds so far:"] + [
                f"- round {t}: {self._named(play)}, {value} {paid:.{digits}g}"
                for t, (play, paid) in enumerate(self._rounds, 1)
            ]
        means = {play: math.fsum(own) / len(own) for play, own in sorted(self._values.items())}
        digits, lines = _digits([*means.values()]), ["The results so far:"]
        for play, mean in means.items():
            tries = "1 try," if (n := len(self._values[play])) == 1 else f"{n} tries, average"
            lines.append(f"- {self._named(play)}: {tries} {value} {mean:.{digits}g}")
        untried = sorted({*range(self._problem.n_actions or 0)} - {play.number for play in means})
        return lines + [f"Not tried yet: {', '.join(map(str, untried))}."] * bool(untried)

    def _offer(self) -> list[str]:
        """What describes the numbered actions in this round, if anything does."""
        if self._problem.n_actions is None:
            return []
        plays = self._plays(np.arange(self._problem.n_actions))
        if not plays[0].features:
            return []
        if self._problem.context_size and len({play.features for play in plays}) == 1:
            return [f"This round's context is {in_figures(plays[0].features)}."]
        return ["You can choose from:", *(f"- {self._named(play)}" for play in plays)]


def _digits(values: list[float]) -> int:
    """Enough to tell the values apart, however far they lie from 0."""
    size, spread = max(map(abs, values)), max(values) - min(values)
    return 4 + math.floor(math.log10(max(size / (spread or 1), 1)))
