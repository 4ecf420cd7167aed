from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._types import Floats, Indices

class CompressedColumns:
    def __init__(self, X: Any) -> None: ...
    def pivot(self, weights: Floats) -> Floats: ...
    def products(self, first: int, shift: Floats, Vt: Floats, square: bool) -> Floats: ...
    def gather(
        self, columns: Indices, shift: Floats, scale: Floats, row_scale: Floats
    ) -> tuple[Floats, NDArray[np.int32], Indices]: ...
