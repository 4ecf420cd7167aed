from fastreg._solver.quadratic import Quadratic
from fastreg._solver.scaled_penalty import Blocks
from fastreg._threads import Team
from fastreg._types import Floats, Indices

GAP: int
LOSS: int
OBJECTIVE: int
NOISE: int
N_NONZERO: int
ITERATIONS: int
SHRINKAGE: int

class Subproblem:
    n_solved: int
    work: float
    swept: float
    def __init__(self, method: str, max_iter: int, team: Team) -> None: ...
    def solve(
        self,
        quadratic: Quadratic,
        terms: Floats,
        lambdas: Floats,
        tolerances: Floats,
        solutions: Floats,
        n_guesses: int = 0,
        largest_supports: Indices | None = None,
        blocks: Blocks | None = None,
        budget: float = ...,
    ) -> Floats: ...
    def forget(self, slots: Indices | None) -> None: ...
