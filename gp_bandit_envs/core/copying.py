"""Copying episodes between batches, so that the slots of a vector environment can end apart."""

from functools import cached_property

import numpy as np

from gp_bandit_envs.arrays import Array, Ints


class EpisodeCopy:
    """Calling it copies `rows` of one object into `slots` of another, through all its attributes.

    The two belong to batches with different numbers of episodes, `counts`. So an array has its
    episodes on the axis in which the shapes differ, and one whose shapes agree serves them all.
    A class that keeps its episodes in another way has a method `copy_episodes(source, copy)`.
    """

    def __init__(self, slots: Ints, rows: Ints, counts: tuple[int, int]) -> None:
        self.slots, self.rows, self._counts = slots, rows, counts
        self._done: set[int] = set()

    def __call__(self, target: object, source: object) -> None:
        if target is source or id(target) in self._done:
            return
        self._done.add(id(target))
        if isinstance(target, np.ndarray) and isinstance(source, np.ndarray):
            if target.shape != source.shape:
                self._copy(target, source)
        elif isinstance(target, dict) and isinstance(source, dict):
            for name, own in target.items():
                if own is not (other := source.get(name, own)):
                    self(own, other)
        elif hasattr(target, "copy_episodes"):
            target.copy_episodes(source, self)
        elif hasattr(target, "__dict__"):
            for name in vars(target).keys() - vars(source).keys():
                if isinstance(getattr(type(target), name, None), cached_property):
                    del vars(target)[name]
            self(vars(target), vars(source))
        elif isinstance(target, list | tuple) and isinstance(source, list | tuple):
            for own, other in zip(target, source, strict=True):
                self(own, other)

    def _copy(self, target: Array, source: Array) -> None:
        if target.shape[1:] == source.shape[1:] and (len(target), len(source)) == self._counts:
            target[self.slots] = source.take(self.rows, axis=0)
        elif (target.shape[:-1], target.shape[-1], source.shape[-1]) == (
            source.shape[:-1],
            *self._counts,
        ):
            target[..., self.slots] = source.take(self.rows, axis=-1)
        else:
            raise ValueError(
                f"An array has the shapes {target.shape} and {source.shape} in batches of "
                f"{self._counts} episodes, so these are neither its first axis nor its last."
            )
