"""Names for the types that both packages pass around."""

from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]
Observations: TypeAlias = NDArray[np.float32]
Array: TypeAlias = NDArray[Any]  # of any dtype
# One action per episode: indices of shape (episodes,), or points of shape (episodes, dim).
Actions: TypeAlias = Array
Index: TypeAlias = Ints | slice  # of some episodes of a batch
ALL = slice(None)

# Values of mixed types by name: keyword arguments, an `info`, or what is stored as JSON.
Record: TypeAlias = dict[str, Any]
Space: TypeAlias = gym.Space[Any]
Env: TypeAlias = gym.Env[Any, Any]
