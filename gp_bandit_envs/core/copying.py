"""Copying episodes between batches, so that the slots of a vector environment can end apart."""

import ctypes
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from operator import is_
from typing import Any

import numpy as np
from numba.core import cgutils

from gp_bandit_envs.arrays import Array, Ints
from gp_bandit_envs.numerics.jit import compiled_in_place, in_llvm

_END = object()


class EpisodeCopy:
    """Calling it copies `rows` of one object into `slots` of another, through all its attributes.

    The two belong to batches with different numbers of episodes, `counts`. So an array has its
    episodes on the axis in which the shapes differ, and one whose shapes agree serves them all.
    A class that keeps its episodes in another way has `copy_episodes(slots, source, rows)`.
    """

    def __init__(self, target: object, source: object, counts: tuple[int, int]) -> None:
        self._roots, self._counts = ({"": target}, {"": source}), counts
        self._searched: list[Iterable[object]] = [[target]]
        self._held: list[object] = [_END]

    def __call__(self, slots: Ints, rows: Ints) -> None:
        # This runs at almost every step, so it searches again only if an attribute was replaced.
        if not all(map(is_, chain(*self._searched, [_END]), self._held)):
            self._search()
        _copy_blocks(self._blocks, slots, rows)
        for target, source in self._others:
            target[slots] = source[rows]
        for keeper, other in self._keepers:
            keeper.copy_episodes(slots, other, rows)

    def __reduce__(self) -> tuple[object, ...]:
        return EpisodeCopy, (*(root[""] for root in self._roots), self._counts)

    def _search(self) -> None:
        self._searched = []
        self._plain: list[tuple[int, ...]] = []
        self._others: list[tuple[Array, Array]] = []
        self._keepers: list[tuple[Any, object]] = []
        self._search_in(*self._roots, set())
        self._held = [*chain(*self._searched, [_END])]  # which keeps each array at its address
        self._blocks = np.array(self._plain, np.int64).reshape(-1, 6)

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
                    self._add(target, source)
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

    def _add(self, target: Array, source: Array) -> None:
        mine, theirs = target.shape, source.shape
        if (mine[0], theirs[0]) == self._counts and mine[1:] == theirs[1:]:
            axis = 0
        elif (mine[-1], theirs[-1]) == self._counts and mine[:-1] == theirs[:-1]:
            axis = len(mine) - 1
        else:
            raise ValueError(
                f"An array has the shapes {mine} and {theirs} in batches of {self._counts} "
                "episodes, so these are neither its first axis nor its last."
            )
        is_alike = target.dtype == source.dtype and not target.dtype.hasobject
        if is_alike and target.flags.carray and source.flags.c_contiguous:
            blocks, size = math.prod(mine[:axis]), math.prod(mine[axis + 1 :]) * target.itemsize
            self._plain.append(
                (target.ctypes.data, source.ctypes.data, blocks, size, *self._counts)
            )
        else:
            self._others.append((np.moveaxis(target, axis, 0), np.moveaxis(source, axis, 0)))


def _emit_move(builder: Any, to: Any, origin: Any, size: Any) -> None:
    target, source = (builder.inttoptr(x, cgutils.voidptr_t) for x in (to, origin))
    cgutils.raw_memmove(builder, target, source, size, 1)


# It goes by address, so that one loop serves arrays of any type.
_move_bytes = in_llvm(_emit_move, lambda *numbers: ctypes.memmove(*map(int, numbers)))


@compiled_in_place
def _copy_blocks(table: Ints, slots: Ints, rows: Ints) -> None:
    """Each array is so many blocks, and a block has `size` bytes for each episode."""
    for at in range(len(table)):
        target, source, blocks, size, mine, theirs = table[at]
        for block in range(blocks):
            for i in range(len(slots)):
                to = target + (block * mine + slots[i]) * size
                origin = source + (block * theirs + rows[i]) * size
                if size == 8:  # a known size needs no call
                    _move_bytes(to, origin, 8)
                else:
                    _move_bytes(to, origin, size)
