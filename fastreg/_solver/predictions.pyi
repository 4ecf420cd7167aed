from fastreg._families.losses import Family
from fastreg._simd.crew import Crew
from fastreg._types import Floats

class Predictions:
    n: int
    n_outputs: int
    y_norm: float
    null_loss: float
    def __init__(
        self,
        family: Family,
        Y: Floats,
        weights: Floats,
        offset: Floats,
        has_intercept: bool,
        crew: Crew,
    ) -> None: ...
