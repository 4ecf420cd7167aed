from typing import Any

from fastreg._simd.crew import Crew
from fastreg._types import Floats, Indices

class Columns:
    size: int
    n: int

def as_columns(Z: Any, crew: Crew) -> Columns: ...
def place_symmetrically(gram: Floats, slots: Indices, first: int, products: Floats) -> None: ...
def weighted_residuals(
    targets: Floats, fitted: Floats, roots: Floats, is_centred: bool
) -> Floats: ...
