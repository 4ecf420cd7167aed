from fastreg._simd.crew import Crew
from fastreg._solver.columns import Columns
from fastreg._types import Floats

class Quadratic:
    size: int
    y_norm: float

class GramQuadratic(Quadratic):
    def __init__(self, gram: Floats, zy: Floats, yy: float, crew: Crew) -> None: ...

class ModelQuadratic(GramQuadratic):
    statistic: float

class ResidualQuadratic(Quadratic):
    def __init__(self, columns: Columns, means: Floats, y: Floats) -> None: ...

class StackedQuadratic(Quadratic):
    def __init__(self, parts: list[Quadratic]) -> None: ...
