"""The natively batched environment that `gym.make_vec` returns."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Array, Bools, Floats, Ints, Observations, Record
from gp_bandit_envs.core.env import BanditEnv, checked_seed
from gp_bandit_envs.core.slots import Slots

MAX_NUMBERS = 10**9
WHOLE_VECTOR_ONLY = ("reset", "step", "close")
_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)
_NONE: Ints = np.empty(0, np.int64)


class BanditVectorEnv(VectorEnv[Observations, Any, Any]):
    """`num_envs` copies of an environment. Slot j plays episodes j, j + num_envs, and so on.

    Slots end together unless the horizon varies. With next-step autoreset, the step after a slot's
    end ignores its action and begins its next episode. With same-step autoreset the last step
    does, and reports the old episode in `final_obs` and `final_info`.
    """

    def __init__(
        self,
        env: BanditEnv,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if autoreset_mode not in (*_MODES, *(mode.value for mode in _MODES)):
            raise ValueError(
                f"autoreset_mode={checks.brief(autoreset_mode)} is not allowed in the native "
                "vector environment: choose AutoresetMode.NEXT_STEP or AutoresetMode.SAME_STEP."
            )
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        if env.render_mode is not None:
            raise ValueError(
                f"render_mode={env.render_mode!r} is not allowed in the native vector "
                'environment: add vectorization_mode="sync" to render.'
            )
        assert env.observation_space.shape is not None
        per_slot = env.game.truth.floats_per_episode + 3 * env.observation_space.shape[0]
        per_slot *= 3 if "horizon" in env.game.truth.tasks.vary else 1  # for those drawn ahead
        self.num_envs = checks.integer("num_envs", num_envs, 1, max(1, MAX_NUMBERS // per_slot))
        self.problem = env.game.problem
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, num_envs)
        self.action_space = batch_space(env.action_space, num_envs)
        self.slots = Slots(env.game, env.observation_kind, self.num_envs)
        self.single, self._ended, self._all = env, _NONE, np.ones(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observations, Record]:
        seed = checked_seed(seed)
        self.slots.reset(self, seed, options)
        super().reset(seed=seed)
        self._ended = _NONE
        return self.slots.observations(), self._reset_info(np.arange(self.num_envs))

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, Record]:
        count, starting, batch = self.num_envs, self._ended, self.slots.batch
        if batch is None:
            raise gym.error.ResetNeeded("step() was called before reset(): call reset() first.")
        over = np.zeros(count, np.bool_)
        info: Record = {}
        if len(starting) == count:
            rewards, self._ended = np.zeros(count), _NONE
        else:
            # Slots that wait to start are stepped with the rest, and nothing comes of it.
            if len(starting) and (given := np.asarray(actions)).shape[:1] == (count,):
                actions = _without(given, starting)
            values, rewards = batch.step(batch.problem.actions.checked_batch(actions, count))
            rewards, over[:] = _without(rewards, starting), batch.score.is_over
            ended, entries = over.nonzero()[0], {"value": values, **batch.score.info()}
            final = batch.score.final_info() if len(ended) else {}
            if self.autoreset_mode is AutoresetMode.NEXT_STEP:
                info, self._ended = _only(final, ended, over), ended
            elif len(starting := ended):
                last = self._each_of(ended, batch.observations(ended))
                info = {"final_obs": last, "final_info": _only(entries | final, ended, over)}
                info |= {"_final_obs": over.copy(), "_final_info": over.copy()}
            playing = _without(self._all, starting)
            for name, each in entries.items() if len(starting) < count else ():
                info[name], info[f"_{name}"] = _without(each, starting), playing.copy()
        if len(starting):
            self.slots.restart(starting)
            info |= self._reset_info(starting)
        return self.slots.observations(), rewards, over, np.zeros(count, np.bool_), info

    def _each_of(self, slots: Ints, items: Iterable[object]) -> Array:
        """An object for some of the slots and None for the others, as Gymnasium's infos have it."""
        found = np.empty(self.num_envs, object)  # of None
        found[slots] = np.fromiter(items, object, len(slots))
        return found

    def _reset_info(self, slots: Ints) -> Record:
        batch = self.slots.current()
        if batch.initial_values is None:
            return {}
        initial = self._each_of(slots, map(batch.initial, slots.tolist()))
        return {"initial": initial, "_initial": np.isin(np.arange(self.num_envs), slots)}

    def action_masks(self) -> Bools:
        """(slots, actions): False where a slot's episode has no such arm."""
        return self.slots.current().problem.actions.masks(self.num_envs)

    def slot_view(self, row: int) -> BanditEnv:
        """A single environment that shows this slot's episode."""
        view = copy.copy(self.single)
        view.slots, view.row = self.slots, row
        vars(view).update(_np_random=self.np_random, _np_random_seed=self.np_random_seed)
        return view

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each slot, such as `problem`, `means`, `optimum` or `best_action`."""
        return self.call(name)

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """For each slot, what a method returns, or an attribute that is not one."""
        if name in WHOLE_VECTOR_ONLY:
            raise ValueError(f"{name} cannot be called for each slot: call the vector's own.")
        found = (getattr(self.slot_view(row), name) for row in range(self.num_envs))
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)


def _without(each: Array, slots: Ints) -> Array:
    """A copy with 0 at these slots."""
    each = each.copy()
    if len(slots):
        each[slots] = 0
    return each


def _only(entries: Record, slots: Ints, mask: Bools) -> Record:
    """An info for these slots alone. As in Gymnasium's, entries and masks are 0 elsewhere."""
    info = {}
    for name, each in entries.items():
        info[name], info[f"_{name}"] = np.zeros(len(each), each.dtype), mask.copy()
        info[name][slots] = each[slots]
    return info


def vector_entry_point(env_class: Callable[..., BanditEnv]) -> Callable[..., BanditVectorEnv]:
    """What `gym.register` takes under this name, so that `gym.make_vec` steps whole batches."""

    def make(
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **kwargs: object,
    ) -> BanditVectorEnv:
        return BanditVectorEnv(env_class(**kwargs), num_envs, autoreset_mode)

    return make
