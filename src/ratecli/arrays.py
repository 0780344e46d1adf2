"""The kinds of NumPy array that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Index = NDArray[np.int64]
Mask = NDArray[np.bool_]

ROUND_OFF = 1e-9  # of an exponent, or of a log error
