"""Random numbers that depend on a key and a counter alone, whoever draws them and when."""

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels.jit import inlined


@inlined
def derive(key: np.uint64, counter: int) -> np.uint64:
    """The output of SplitMix64 at a counter. It serves as a further key."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@inlined
def uniform(key: np.uint64, counter: int) -> float:
    """From 0 up to, but not including, 1."""
    return np.int64(derive(key, counter) >> np.uint64(11)) * 2.0**-53


@inlined
def weighted_choice(weights: Array, fraction: float) -> int:
    total = 0.0
    for weight in weights:
        total += weight
    target, total = fraction * total, 0.0
    for choice in range(len(weights)):
        total += weights[choice]
        if total > target:
            return choice
    return len(weights) - 1
