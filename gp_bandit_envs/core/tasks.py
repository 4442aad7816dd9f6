"""Which game episode i plays. A fixed game is the case with nothing to draw."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Ints
from gp_bandit_envs.core.distributions import Check, Distribution, distribution, from_text
from gp_bandit_envs.core.problem import SIZES, Problem
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.numerics.streams import Draws, Role, episode_keys

# Each argument draws from the stream of its place here, so a new one must go last.
PRIORS = ("noise_sd", "prior_mean", "prior_sd", "kernel", "lengthscale", "variance")
_STREAMS = (*SIZES, *PRIORS)


@contextlib.contextmanager
def naming(owner: str, name: str) -> Iterator[None]:
    """Say in any error which entry of `vary` or `truth` is at fault."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{owner}[{name!r}] is not allowed: {error}") from None


def entries(owner: str, given: object, allowed: Iterable[str]) -> dict[str, Any]:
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


def distributions(
    owner: str, given: dict[str, Any], rules: Mapping[str, Check]
) -> dict[str, Distribution]:
    made = {}
    for name, value in given.items():
        with naming(owner, name):
            made[name] = distribution(value, rules[name], is_size=name in SIZES)
    return made


@dataclass
class Drawn(Rows):
    """The games of a batch of episodes. `real` has the drawn values that generate them."""

    seed: int
    numbers: Ints
    problem: Problem
    told: dict[str, Any]
    hidden: dict[str, Any]
    _by_row = ("numbers", "problem")

    @property
    def real(self) -> dict[str, Any]:
        return self.told | self.hidden

    def draws(self, role: Role) -> Draws:
        return Draws(episode_keys(self.seed, self.numbers, role))

    def groups(self, mixed: Collection[str] = ()) -> Iterator[tuple[Ints, "Drawn"]]:
        """The rows that were told the same, but for any arguments that may be `mixed`."""
        names = [name for name in self.told if name not in mixed]
        if not names:
            yield np.arange(len(self.numbers)), self
            return
        group = np.zeros(1, np.int64)
        if len(self.numbers) > 1:
            keys = np.column_stack([self.told[name] for name in names])
            group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        for number in range(group.max() + 1):
            rows = np.flatnonzero(group == number)
            told, hidden = ({k: v[rows] for k, v in x.items()} for x in (self.told, self.hidden))
            problem = self.problem._frame._told({name: told[name][0] for name in names})
            problem = problem._mixing({k: v for k, v in told.items() if k not in names})
            numbers = self.numbers[rows]
            yield rows, replace(self, numbers=numbers, problem=problem, told=told, hidden=hidden)


@dataclass(frozen=True)
class Tasks:
    """The arguments drawn for each episode: `vary` is told to the player, and `hidden` is not."""

    vary: dict[str, Distribution] = field(default_factory=dict)
    hidden: dict[str, Distribution] = field(default_factory=dict)

    def largest(self, name: str, stated: Any) -> Any:
        return self.vary[name].high if name in self.vary else stated

    def require_room(self, problem: Problem, n_initial: int) -> None:
        shortest = self.vary["horizon"].low if "horizon" in self.vary else problem.horizon
        if n_initial >= shortest:
            raise ValueError(
                f"n_initial={n_initial} is not allowed: those rounds count toward the horizon, "
                f"so it must be below {shortest}."
            )
        checks.integer("n_initial (with candidates)", n_initial, 0, problem.n_actions)

    def draw(self, frame: Problem, seed: int, numbers: Ints) -> Drawn:
        told = _draw(self.vary, seed, numbers, Role.TOLD)
        hidden = _draw(self.hidden, seed, numbers, Role.HIDDEN)
        return Drawn(seed, numbers, frame._mixing(told), told, hidden)


def _draw(wanted: dict[str, Distribution], seed: int, numbers: Ints, role: Role) -> dict[str, Any]:
    if not wanted:
        return {}
    uniforms = Draws(episode_keys(seed, numbers, role)).uniform(len(_STREAMS))
    return {name: each.draw(uniforms[:, _STREAMS.index(name)]) for name, each in wanted.items()}
