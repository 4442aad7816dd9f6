"""Arms whose means change from round to round: by drift, in phases, or with a context."""

from abc import abstractmethod

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.truth import ArmsEpisodes, ArmsTruth
from gp_bandit_envs.arrays import ALL, Floats, Ints, Observations
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.numerics.streams import Draws, Role


class ChangingTruth(ArmsTruth):
    """A truth with a hidden state, which is an array of floats with the episodes first.

    A subclass adds `draw_state` and `pay`, and whichever of the other three methods it needs.
    Regret is against the best arm of each round.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.problem.context_size and self.problem.n_initial:
            raise ValueError("A game with contexts takes no n_initial.")
        if self.fixed_means is not None:
            raise ValueError("A changing truth takes no fixed_means.")

    @abstractmethod
    def draw_state(self, draws: Draws) -> Floats:
        """That of the first round."""

    def next_state(self, state: Floats, t: Ints, draws: Draws) -> Floats:
        """That of the round which follows each episode's t finished ones."""
        return state

    def draw_context(self, state: Floats, draws: Draws) -> Floats:
        """What a round shows, as (episodes, context_size)."""
        return np.empty((len(state), 0))

    def means_of(self, state: Floats, context: Observations) -> Floats:
        """A round's true means, as (episodes, arms)."""
        return state

    @property
    def changes(self) -> bool:
        """Whether the means or the context differ from round to round."""
        return True

    def draw_means(self, draws: Draws) -> Floats:
        raise TypeError("The means of a changing truth follow from its state.")

    def departure_from_prior(self) -> str:
        return "means that change"

    def start(self, drawn: Drawn) -> ArmsEpisodes:
        return _ChangingEpisodes(self.really(drawn), drawn)


class _ChangingEpisodes(ArmsEpisodes):
    def __init__(self, truth: ChangingTruth, drawn: Drawn) -> None:
        count = len(drawn.numbers)
        super().__init__(truth, drawn, np.zeros((count, truth.problem.n_arms)))
        self.changes = truth.changes
        self._changing, self._t = truth, np.zeros(count, np.int64)
        self._state = np.array(truth.draw_state(drawn.draws(Role.PROBLEM)), np.float64)
        self._round_keys = drawn.draws(Role.ROUNDS).keys()
        self._begin_round()

    def _draws(self, stream: int) -> Draws:
        return Draws(self._round_keys, 2 * self._t + stream)

    def _begin_round(self) -> None:
        truth, shape = self._changing, (len(self._t), self.told.context_size)
        drawn = truth.draw_context(self._state, self._draws(0))
        # Rounded first, so that an observation holds exactly what the means are made from.
        context = checks.shaped("draw_context", drawn, shape).astype(np.float32)
        self.context = context if context.size else None
        if self.judge is not None and self.context is not None:
            self.judge.see_context(context)
        self.set_means("means_of", truth.means_of(self._state, context))

    def end_round(self) -> None:
        """An episode that is over stays as its last round left it."""
        if not self.changes:
            return
        goes_on = self._t + 1 < self.told.ends
        if not (going := np.count_nonzero(goes_on)):
            return
        rows, truth = ALL if going == len(goes_on) else goes_on, self._changing
        self._t += goes_on
        if type(truth).next_state is not ChangingTruth.next_state:
            moved = truth.next_state(self._state.copy(), self._t.copy(), self._draws(1))
            self._state[rows] = checks.shaped("next_state", moved, self._state.shape)[rows]
        if self.judge is not None:
            self.judge.end_round()
        self._begin_round()
        if self.looks is not None:
            self.looks[rows] = self.judged()[rows]
