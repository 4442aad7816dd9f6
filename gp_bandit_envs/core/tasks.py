"""Which game episode i plays. A fixed game is the case with nothing to draw."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar, cast

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Array, Index, Ints, Record
from gp_bandit_envs.core.distributions import Check, Distribution, distribution, from_text
from gp_bandit_envs.core.problem import SIZES, Problem
from gp_bandit_envs.numerics.streams import Draws, Role, episode_keys

# Each argument draws from the stream of its place here, so a new one must go last.
PRIORS = ("noise_sd", "prior_mean", "prior_sd", "kernel", "lengthscale", "variance", "drift")
_STREAMS = (*SIZES, *PRIORS)
_Number = TypeVar("_Number", int, float)


@contextlib.contextmanager
def naming(owner: str, name: str) -> Iterator[None]:
    """Say in any error which entry of `vary` or `truth` is at fault."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{owner}[{name!r}] is not allowed: {error}") from None


def entries(owner: str, given: object, allowed: Iterable[str]) -> Record:
    """The entries of `vary` or `truth`, with any text read."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(
            f"{owner}={checks.brief(given)} is not allowed: it must be a dict from an argument's "
            "name to a scipy distribution, a list to choose from, or a constant."
        )
    if owner == "truth" and (sizes := [name for name in SIZES if name in given]):
        raise ValueError(f"{sizes[0]} cannot be hidden from the player: move it to vary.")
    names = [name for name in allowed if owner == "vary" or name not in SIZES]
    for name in given:
        if name not in names:
            raise ValueError(
                f"{owner} cannot draw {name!r} in this game: it takes {', '.join(names)}."
                + checks.nearest(name, names)
            )
    found = {}
    for name, value in given.items():
        with naming(owner, name):
            found[name] = from_text(value)
    return found


def distributions(owner: str, given: Record, rules: Mapping[str, Check]) -> dict[str, Distribution]:
    made = {}
    for name, value in given.items():
        with naming(owner, name):
            made[name] = distribution(value, rules[name], is_size=name in SIZES)
    return made


@dataclass
class Drawn:
    """The games of a batch of episodes. `told` and `hidden` have an array for each argument."""

    seed: int
    numbers: Ints
    problem: Problem
    told: dict[str, Array]
    hidden: dict[str, Array]

    @property
    def real(self) -> dict[str, Array]:
        """The drawn values that generate the episodes."""
        return self.told | self.hidden

    def draws(self, role: Role) -> Draws:
        return Draws(episode_keys(self.seed, self.numbers, role))

    def at(self, rows: Index, mixed: Collection[str] = ()) -> "Drawn":
        """Some episodes, which were told the same but for any arguments that are `mixed`."""
        told, hidden = ({k: v[rows] for k, v in x.items()} for x in (self.told, self.hidden))
        each = {name: values for name, values in told.items() if name in mixed}
        shared = {name: values[0] for name, values in told.items() if name not in mixed}
        shared |= {name: each[name].max() for name in SIZES if name in each}
        problem = self.problem.largest_game.with_arguments(shared, each)
        return Drawn(self.seed, self.numbers[rows], problem, told, hidden)

    def groups(self, mixed: Collection[str] = ()) -> Iterator[Ints]:
        """The rows that were told the same, but for any arguments that may be `mixed`."""
        keys = [values for name, values in self.told.items() if name not in mixed]
        if not {*PRIORS} <= {*mixed}:  # a player that mixes all priors keeps no belief
            keys += self.problem.batch_keys(self.told)
        if not keys:
            yield np.arange(len(self.numbers))
            return
        group = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
        for number in range(group.max() + 1):
            yield np.flatnonzero(group == number)


@dataclass(frozen=True)
class Tasks:
    """The arguments drawn for each episode: `vary` is told to the player, and `hidden` is not."""

    vary: dict[str, Distribution] = field(default_factory=dict)
    hidden: dict[str, Distribution] = field(default_factory=dict)

    def largest(self, name: str, stated: _Number) -> _Number:
        return cast(_Number, self.vary[name].high) if name in self.vary else stated

    def require_room(self, problem: Problem, *, repeats: bool = False) -> None:
        n_initial = problem.n_initial
        shortest = self.vary["horizon"].low if "horizon" in self.vary else problem.horizon
        if n_initial >= shortest:
            raise ValueError(
                f"n_initial={n_initial} is not allowed: those rounds count toward the horizon, "
                f"so it must be below {shortest}."
            )
        checks.integer(
            "n_initial (with candidates)", n_initial, 0, None if repeats else problem.n_actions
        )

    def draw(self, largest: Problem, seed: int, numbers: Ints) -> Drawn:
        told = _draw(self.vary, seed, numbers, Role.TOLD)
        hidden = _draw(self.hidden, seed, numbers, Role.HIDDEN)
        return Drawn(seed, numbers, largest.with_arguments({}, told), told, hidden)


def _draw(wanted: dict[str, Distribution], seed: int, numbers: Ints, role: Role) -> Record:
    if not wanted:
        return {}
    uniforms = Draws(episode_keys(seed, numbers, role)).uniform(len(_STREAMS))
    return {name: each.draw(uniforms[:, _STREAMS.index(name)]) for name, each in wanted.items()}
