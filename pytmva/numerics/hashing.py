"""Random numbers that are a function of a seed and an index, so that no order of work matters."""

import math

from numba import uint64

from pytmva._jit import inner


@inner
def random_bits(seed: int, index: int) -> int:
    """Return the 64 bits that the SplitMix64 generator gives at this index."""
    bits = uint64(seed) + (uint64(index) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inner
def random_unit(seed: int, index: int) -> float:
    """Return a number from 0 up to, but not including, 1."""
    return (random_bits(seed, index) >> uint64(11)) / 2.0**53


@inner
def random_poisson(seed: int, mean: float) -> int:
    """Count the arrivals, at exponential intervals, that fit into `mean`."""
    count, elapsed = -1, 0.0
    while elapsed <= mean:
        count += 1
        elapsed -= math.log(1 - random_unit(seed, count))
    return count
