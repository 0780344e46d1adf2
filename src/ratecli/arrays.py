"""The kinds of NumPy array that pass between modules, and the random numbers that fill them."""

import zlib

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]
Index = NDArray[np.int64]
Mask = NDArray[np.bool_]

ROUND_OFF = 1e-9  # of an exponent, or of a log error


def stream(seed: int, purpose: str) -> Generator:
    """Random numbers that depend on nothing else, so every arm and size sees the same ones."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])
