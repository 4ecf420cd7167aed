from fastreg._types import Floats

class Quadratic:
    size: int

class GramQuadratic(Quadratic):
    def __init__(self, gram: Floats, zy: Floats, yy: float) -> None: ...

class DenseQuadratic(Quadratic):
    def __init__(self, columns: Floats, y: Floats) -> None: ...
