from fastreg._solver.conditioning import Amplification
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._types import Flags, Floats, Indices

class Rounding:
    noise: Floats
    def __init__(
        self,
        sample: Sample,
        penalty: ScaledPenalty,
        lambdas: Floats,
        trace: Trace,
        objectives: Floats,
        noise: Floats | None = None,
    ) -> None: ...
    def is_weak(self, positions: Indices, cost: float) -> Flags: ...
    def gaps(
        self,
        is_held: Flags,
        positions: Indices | None = None,
        amplification: Amplification | None = None,
    ) -> Floats: ...
