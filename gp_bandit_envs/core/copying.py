"""Copying episodes between batches, so that the slots of a vector environment can end apart."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Array, Ints


class EpisodeCopy:
    """Calling it copies `rows` of one object into `slots` of another, through all its attributes.

    The two belong to batches with different numbers of episodes, `counts`. So an array has its
    episodes on the axis in which the shapes differ, and one whose shapes agree serves them all.
    A class that keeps its episodes in another way has `copy_episodes(slots, source, rows)`.
    """

    def __init__(self, target: object, source: object, counts: tuple[int, int]) -> None:
        self._roots, self._counts = ({"": target}, {"": source}), counts
        self._searched: list[Iterable[object]] = [[target]]
        self._ids: list[int] = []

    def __call__(self, slots: Ints, rows: Ints) -> None:
        # This runs at almost every step, so it searches again only if an attribute was replaced.
        if [*map(id, chain(*self._searched))] != self._ids:
            self._search()
        for target, source in self._by_row:
            target[slots] = source.take(rows, 0)
        for target, source in self._by_column:
            target[..., slots] = source.take(rows, -1)
        for keeper, other in self._keepers:
            keeper.copy_episodes(slots, other, rows)

    def __reduce__(self) -> tuple[object, ...]:
        return EpisodeCopy, (*(root[""] for root in self._roots), self._counts)

    def _search(self) -> None:
        self._searched = []
        self._by_row: list[tuple[Array, Array]] = []
        self._by_column: list[tuple[Array, Array]] = []
        self._keepers: list[tuple[Any, object]] = []
        self._search_in(*self._roots, set())
        self._held = [*chain(*self._searched)]  # so that no other object can take one of their ids
        self._ids = [*map(id, self._held)]

    def _search_in(
        self, targets: Mapping[Any, object], sources: Mapping[Any, Any], seen: set[int]
    ) -> None:
        self._searched += [targets.values(), sources.values()]
        for name, target in targets.items():
            if target is (source := sources.get(name, target)) or id(target) in seen:
                continue
            seen.add(id(target))
            if isinstance(target, np.ndarray):
                is_own = target.size and id(target.base) not in seen  # a view follows its base
                if is_own and source is not None and target.shape != source.shape:
                    self._list_for(target.shape, source.shape).append((target, source))
            elif hasattr(target, "copy_episodes"):
                self._keepers.append((target, source))
            elif hasattr(target, "__dict__"):
                for cached in vars(target).keys() - vars(source).keys():
                    if isinstance(getattr(type(target), cached, None), cached_property):
                        getattr(source, cached)
                self._search_in(vars(target), vars(source), seen)
            elif isinstance(target, dict):
                self._search_in(target, source, seen)
            elif isinstance(target, list | tuple):
                self._searched += [target, source]
                self._search_in(dict(enumerate(target)), dict(enumerate(source)), seen)

    def _list_for(
        self, mine: tuple[int, ...], theirs: tuple[int, ...]
    ) -> list[tuple[Array, Array]]:
        if (mine[0], theirs[0]) == self._counts and mine[1:] == theirs[1:]:
            return self._by_row
        if (mine[-1], theirs[-1]) == self._counts and mine[:-1] == theirs[:-1]:
            return self._by_column
        raise ValueError(
            f"An array has the shapes {mine} and {theirs} in batches of {self._counts} episodes, "
            "so these are neither its first axis nor its last."
        )
