from fastreg._solver.quadratic import Quadratic
from fastreg._threads import Team
from fastreg._types import Floats

def descend(
    quadratic: Quadratic,
    terms: Floats,
    curvatures: Floats,
    coefs: Floats,
    n_steps: int,
    team: Team,
) -> float: ...
