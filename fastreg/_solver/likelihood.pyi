from fastreg._solver.columns import Columns
from fastreg._solver.predictions import Predictions
from fastreg._solver.quadratic import Quadratic
from fastreg._types import Floats

class Likelihood(Quadratic):
    intercepts: list[Floats]
    residuals: list[Floats]
    def __init__(self, columns: Columns, fit: Predictions, keeps_residuals: bool) -> None: ...
