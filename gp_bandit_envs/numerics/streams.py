"""Counter-based random numbers: each is a pure function of a key and a counter.

A key stands for (seed, episode, role), so nothing depends on the order of draws, on the size of a
batch or on the process that asks. The mixing function is SplitMix64's (Steele, Lea and Flood 2014).
Changing anything here changes every episode, which calls for new environment ids.
"""

import functools
import hashlib
import math
from enum import IntEnum

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Index, Ints, Keys
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined

LAST_EPISODE = 2**62
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_TAIL = 3.6541528853610088  # where a ziggurat of 256 boxes hands over to its tail


class Role(IntEnum):
    PROBLEM = 1
    NOISE = 2
    AGENT = 3
    TIES = 4
    TOLD = 5
    HIDDEN = 6
    INITIAL = 7
    ROUNDS = 8


@inlined
def bits(key: np.uint64, counter: int) -> np.uint64:
    """64 random bits, which also serve as the key of a further stream."""
    z = key + np.uint64(counter + 1) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform_of(word: np.uint64) -> float:
    """Uniform on the open interval (0, 1)."""
    return (float(np.int64(word >> np.uint64(12))) + 0.5) * 2.0**-52


@inlined
def uniform(key: np.uint64, counter: int) -> float:
    return uniform_of(bits(key, counter))


def _ziggurat_edges() -> Floats:
    """The right edges of 256 stacked boxes of equal area that cover exp(−x²/2), widest first."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < 256:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    # Rounded, so that the last bit of a platform's logarithm does not change every draw.
    return np.round([*edges, 0.0], 9)


_EDGES = _ziggurat_edges()


@inlined
def _in_box(word: np.uint64) -> tuple[np.uint64, float]:
    box = word & np.uint64(255)
    return box, float(np.int64(word) >> 11) * 2.0**-52 * _EDGES[box]


@compiled_in_place
def _normal_from_overhang(word: np.uint64) -> float:
    while True:
        box, x = _in_box(word)
        outer, inner = _EDGES[box], _EDGES[box + np.uint64(1)]
        if abs(x) < inner:
            return x
        if box == 0:
            counter = 1
            while True:
                excess = -math.log(uniform(word, counter)) / _TAIL
                if -2 * math.log(uniform(word, counter + 1)) > excess * excess:
                    return math.copysign(_TAIL + excess, x)
                counter += 2
        floor, ceiling = math.exp(-outer * outer / 2), math.exp(-inner * inner / 2)
        if floor + uniform(word, 1) * (ceiling - floor) < math.exp(-x * x / 2):
            return x
        word = bits(word, 0)


@inlined
def normal_of(word: np.uint64) -> float:
    """Standard normal, by Marsaglia and Tsang's ziggurat (2000). 98.5% of draws end at once."""
    box, x = _in_box(word)
    return x if abs(x) < _EDGES[box + np.uint64(1)] else _normal_from_overhang(word)


@inlined
def normal(key: np.uint64, counter: int) -> float:
    return normal_of(bits(key, counter))


@inlined
def gamma(key: np.uint64, shape: float) -> float:
    """Gamma(shape) for shape ≥ 1, by Marsaglia and Tsang's method. It uses up the key."""
    d = shape - 1 / 3
    counter = 0
    while True:
        x = normal(key, counter)
        cube = (1 + x / math.sqrt(9 * d)) ** 3
        u = uniform(key, counter + 1)
        if cube > 0 and math.log(u) < x * x / 2 + d * (1 - cube + math.log(cube)):
            return float(d * cube)
        counter += 2


@compiled_in_place
def _descend(keys: Keys, counters: Ints) -> None:
    for e in range(len(keys)):
        keys[e] = bits(keys[e], counters[e if len(counters) > 1 else 0])


def subkeys(keys: Keys, counters: int | Ints) -> Keys:
    """An independent stream for each key, such as the one for a round."""
    children = keys.copy()
    _descend(children, np.array(counters, np.int64, ndmin=1))
    return children


@compiled_in_place
def _write_normals(keys: Keys, draws: Floats) -> None:
    for e in range(len(keys)):
        for i in range(draws.shape[1]):
            draws[e, i] = normal(keys[e], i)


def normals(keys: Keys, count: int) -> Floats:
    """The first normals of each stream, as (streams, count)."""
    draws = np.empty((len(keys), count))
    _write_normals(keys, draws)
    return draws


@compiled
def normals_at(keys: Keys, counters: Ints) -> Floats:
    draws = np.empty(len(keys))
    for e in range(len(keys)):
        draws[e] = normal(keys[e], counters[e])
    return draws


@compiled
def uniforms_at(keys: Keys, counters: Ints) -> Floats:
    draws = np.empty(len(keys))
    for e in range(len(keys)):
        draws[e] = uniform(keys[e], counters[e])
    return draws


@compiled
def uniforms(keys: Keys, count: int) -> Floats:
    """The first uniforms of each stream, as (streams, count)."""
    draws = np.empty((len(keys), count))
    for e in range(len(keys)):
        for i in range(count):
            draws[e, i] = uniform(keys[e], i)
    return draws


class Draws:
    """Random numbers that belong to each episode, whatever its batch. Each call gives new ones."""

    def __init__(self, keys: Keys, counter: int | Ints | None = None) -> None:
        self._keys, self._counter, self._calls = keys, counter, 0

    def uniform(self, n: int) -> Floats:
        """Uniform on (0, 1), as (episodes, n)."""
        return uniforms(self.keys(), checks.integer("n", n, 0))

    def normal(self, n: int) -> Floats:
        """Standard normal, as (episodes, n)."""
        return normals(self.keys(), checks.integer("n", n, 0))

    def of(self, episodes: Index) -> "Draws":
        """Those of some episodes, from the first call on."""
        counter = self._counter
        return Draws(
            self._keys[episodes], counter[episodes] if isinstance(counter, np.ndarray) else counter
        )

    def keys(self) -> Keys:
        """One 64-bit seed per episode."""
        keys = self._keys if self._counter is None else subkeys(self._keys, self._counter)
        self._calls += 1
        # Further calls take counters that no first call's stream can reach.
        return keys if self._calls == 1 else subkeys(keys, 2**48 + self._calls)


@functools.lru_cache(maxsize=64)
def root_key(seed: int, role: Role) -> np.uint64:
    digest = hashlib.blake2b(f"{seed}/{role.value}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


def episode_keys(seed: int, numbers: Ints, role: Role) -> Keys:
    return subkeys(root_key(seed, role).repeat(len(numbers)), numbers)


def agent_seeds(seed: int, numbers: Ints) -> Keys:
    # 32 bits suit every library's seeding call. Each step is one-to-one, so episodes never share.
    z = (root_key(seed, Role.AGENT) + numbers.astype(np.uint64)).astype(np.uint32)
    for _ in range(3):
        z = (z ^ (z >> 16)) * np.uint32(0x45D9F3B)
    return z.astype(np.uint64)


def agent_seed(seed: int, episode: int) -> int:
    """The seed that `compare` and `play` give an agent for one episode, below 2³²."""
    seed = checks.integer("seed", seed, 0)
    episode = checks.integer("episode", episode, 0, LAST_EPISODE)
    return int(agent_seeds(seed, np.array([episode]))[0])
