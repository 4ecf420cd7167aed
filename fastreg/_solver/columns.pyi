from typing import Any

class Columns:
    size: int
    n: int

def as_columns(Z: Any) -> Columns: ...
