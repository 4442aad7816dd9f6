"""Names for the array types that both packages pass around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]
Observations: TypeAlias = NDArray[np.float32]
# One action per episode: indices of shape (episodes,), or points of shape (episodes, dim).
Actions: TypeAlias = NDArray[Any]
