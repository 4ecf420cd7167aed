"""The degrees of freedom of a path from the working-set solver."""

import numpy as np

from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L2, ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Floats
from fastreg.results.criteria import RidgedSupport

# The most columns whose Gram matrix a path keeps for its degrees of freedom.
LARGEST_KEPT_GRAM = 1500


def degrees_of_freedom(
    sample: Sample, l1_ratio: float, trace: Trace, team: Team
) -> Floats | RidgedSupport | None:
    """With a ridge term, they need the Gram matrix of the columns in use."""
    problem, moments, columns = sample.problem, sample.moments, trace.columns
    bounds = None if problem.bounds is None else problem.bounds[:, columns]
    if l1_ratio == 0 and not problem.is_gaussian:
        return np.full(len(trace), np.nan)
    if l1_ratio == 1 or not problem.is_gaussian or problem.groups is not None:
        return None if bounds is None else RidgedSupport(None, None, bounds)
    if len(columns) > LARGEST_KEPT_GRAM:
        return np.full(len(trace), np.nan)
    if moments.gram is not None:
        gram = moments.gram[columns[:, None], columns]
    else:
        gram = problem.design.gram(columns, moments, sample.root_weights, team)
    return RidgedSupport(
        gram, ScaledPenalty(problem, moments, l1_ratio).terms(columns)[:, L2], bounds
    )
