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
    ) -> None: ...
    def is_weak(self, positions: Indices, cost: float) -> Flags: ...
    def gaps(
        self, is_held: Flags, lengths: Floats | None = None, leaks: Floats | None = None
    ) -> Floats: ...
