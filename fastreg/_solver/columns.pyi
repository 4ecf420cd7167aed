from typing import Any

from fastreg._simd.crew import Crew

class Columns:
    size: int
    n: int

def as_columns(Z: Any, crew: Crew) -> Columns: ...
