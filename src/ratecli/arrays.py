"""The kinds of NumPy array that pass between modules, their random numbers and their rounding."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]
Index = NDArray[np.int64]
Mask = NDArray[np.bool_]

ROUND_OFF = 1e-9  # of an exponent, or of a log error


def stream(seed: int, purpose: str) -> Generator:
    """Return a generator fixed by the seed and purpose, so every curve and size draws alike."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])


@contextmanager
def subnormals(kept: bool) -> Iterator[None]:
    """Make this thread keep the tiniest numbers, or flush them to 0, which is faster.

    Other people's code expects them. SciPy's k-d tree, for one, crashes without.
    """
    if (were_kept := sys.float_info.min / 2 > 0) == kept:
        yield
        return
    set_flush = sys.modules["torch"].set_flush_denormal if "torch" in sys.modules else bool
    set_flush(not kept)
    try:
        yield
    finally:
        set_flush(not were_kept)
