"""What a player may know: the prior, the noise, the horizon and the actions. Never the truth."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from gymnasium import spaces

from gp_bandit_envs.arrays import Actions, Array, Floats, Ints, Observations, Record, Space
from gp_bandit_envs.core.actions import ActionSet
from gp_bandit_envs.core.belief import Belief, CannotPlay
from gp_bandit_envs.rendering.scene import Scene

SIZES = ("horizon", "n_arms")


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(ABC):
    """The base of every problem. All that depends on a family is asked of its problem.

    Attributes:
        n_initial: The rounds that the environment plays itself.
        context_size: The numbers that each round shows before its action is chosen.
        fixed_context: The context, where every round of every episode has the same.
        vary, drawn_from: The distributions of the arguments that are drawn for each episode, and
            the largest game of them all, for which the spaces are made.
        horizons: One for each episode of a batch, where they differ. `horizon` is then the longest.
    """

    horizon: int
    goal: str = "total"
    n_initial: int = 0
    context_size: int = 0
    fixed_context: Observations | None = field(default=None, repr=False)
    vary: Mapping[str, object] = field(default_factory=dict, repr=False)
    drawn_from: Self | None = field(default=None, repr=False)
    horizons: Ints | None = field(default=None, repr=False)

    family: ClassVar[str]
    value_range: ClassVar[tuple[float, float]] = (-1e100, 1e100)
    observers: ClassVar[Mapping[str, type]]  # the family's own, by name

    def __post_init__(self) -> None:
        if self.drawn_from is None:
            self.freeze()

    def freeze(self) -> None:
        """No player may change a problem. Only a batch's arrays do, as its episodes end."""
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: Record) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    @abstractmethod
    def n_actions(self) -> int | None:
        """The number of arms or candidates, or None on the continuous cube."""

    @cached_property
    @abstractmethod
    def actions(self) -> ActionSet: ...

    @property
    def action_space(self) -> Space:
        if self.n_actions is None:
            return spaces.Box(0.0, 1.0, self.actions.shape, np.float32)
        return spaces.Discrete(self.n_actions)

    @property
    def title(self) -> str:
        return f"{self.family.capitalize()} arms"

    # Beliefs

    @property
    def assumable(self) -> tuple[str, ...]:
        """What `assumed_belief` takes."""
        return ()

    @abstractmethod
    def belief(self, count: int) -> Belief:
        """The prior, once for each of `count` episodes."""

    def assumed_belief(self, count: int, assumed: Record) -> Belief:
        """That of a rule, which believes these values of what is `assumable`."""
        return self.belief(count)

    def sample_means(self, count: int, noise_sd: object = None) -> Belief:
        """The belief of a rule that trusts no prior."""
        raise CannotPlay("it has no sample means")

    def belief_mixes(self, used: Collection[str]) -> Collection[str]:
        """The drawn arguments in which one belief's episodes may differ, if a rule uses these."""
        return ()

    def batch_keys(self, told: Mapping[str, Array]) -> list[Array]:
        """What the episodes of one belief must share, even of the arguments that it mixes."""
        return []

    def reward_range(self) -> tuple[float, float]:
        raise CannotPlay("the size of its rewards is not known")

    def warn_if_implausible(self, actions: Actions, values: Floats) -> None:  # noqa: B027
        """Say so if these values contradict the prior."""

    def optimal_value(self) -> float:
        raise ValueError(
            "optimal_value needs a GP game with candidates, such as candidates=21, or Bernoulli "
            "arms with goal='total', and no n_initial."
        )

    # Drawn games

    @property
    def largest_game(self) -> Self:
        return self.drawn_from or self

    @property
    def ends(self) -> int | Ints:
        """The horizon, or each episode's."""
        return self.horizon if self.horizons is None else self.horizons

    def with_arguments(self, shared: Record, each: Mapping[str, Array]) -> Self:
        """The problem of a batch that drew these. `each` has arrays with the episodes first."""
        if not (shared or each):
            return self
        made = replace(self, **self.fields_from(shared, each), drawn_from=self.largest_game)
        if not each:
            made.freeze()
        return made

    def fields_from(self, shared: Record, each: Mapping[str, Array]) -> Record:
        """A drawn argument is the field of its name, unless a family says otherwise."""
        plural = {"horizon": "horizons", "n_arms": "arm_counts"}
        sizes = {name: int(shared[name]) for name in SIZES if name in shared}
        return shared | sizes | {plural.get(name, name): x for name, x in each.items()}

    def variants(self) -> list[Self]:
        """An agent that takes all of these takes any episode's problem."""
        return [self]

    def require_one_game(self, who: str) -> None:
        if self.vary and self.drawn_from is None:
            raise ValueError(
                f"{who} needs one episode's problem, and under vary= there is none before the "
                "first reset: call env.reset(), and then read env.unwrapped.problem."
            )

    # Observations, records and pictures

    @abstractmethod
    def coordinates(self, actions: Actions) -> Array:
        """A row for each action, as the observation `"history"` shows it."""

    def encoded(self, actions: Actions) -> Array:
        """A row for each action, as `"last"` shows it."""
        return self.coordinates(actions)

    @cached_property
    def action_widths(self) -> tuple[int, int]:
        """The lengths of a row of `coordinates`, and of one of `encoded`."""
        action = self.actions.checked(np.zeros(self.actions.shape))
        return self.coordinates(action).size, self.encoded(action).size

    @abstractmethod
    def settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[Record]:
        """The arguments that give observations of this size, and n actions or else `dim` axes."""

    def features(self, actions: Actions, context: Floats) -> Floats:
        """A row for each action, with the numbers on which its value depends in this round."""
        return np.tile(context, (len(actions), 1))

    def in_words(self, thing: str, value: str) -> str:
        """What a prompt says of the prior and the noise, with its nouns for action and value."""
        return ""

    def prior_record(self) -> Record:
        left_out = {*SIZES, "arm_counts", *(each.name for each in fields(Problem))}
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in left_out}

    def record(self) -> Record:
        """What a saved policy keeps of the problem that it was trained on."""
        sizes = {"horizon": self.horizon, "dim": None, "n_actions": self.n_actions}
        prior = self.prior_record() | ({"vary": self.vary} if self.vary else {})
        prior |= {"n_initial": self.n_initial} if self.n_initial else {}
        prior |= {} if self.goal == type(self).goal else {"goal": self.goal}
        return {"family": self.family, **sizes, "candidates": None, "prior": prior}

    def belief_to_draw(self) -> Belief:
        return self.belief(1)

    def scene(self, belief: Belief, t: int) -> Scene:
        """The first episode of a belief, after t rounds."""
        belief = belief.in_own_units()
        mean = np.where(np.isinf(belief.sd[:, 0]), np.nan, belief.mean[:, 0])
        low, high = belief.mean - 1.96 * belief.sd, belief.mean + 1.96 * belief.sd
        if hasattr(belief, "quantile"):
            low, high = belief.quantile(0.025), belief.quantile(0.975)
        return Scene(f"round {t} of {self.horizon}", mean, low[:, 0], high[:, 0])
