"""Type aliases and constants shared by the whole package."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
