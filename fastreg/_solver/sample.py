"""The rows that one path is fitted to, and the route by which their columns are summarized."""

from dataclasses import dataclass

import numpy as np

from fastreg._design.moments import Moments
from fastreg._design.read import refuse_columns
from fastreg._problem.problem import Problem
from fastreg._threads import Team
from fastreg._types import Floats

# Up to here, a whole Gram matrix costs less than choosing among the columns would.
FEW_COLUMNS = 200
# A path that ends this far down holds most columns of tall data.
DEEP_PATH = 0.02


@dataclass
class Sample:
    problem: Problem
    Y: Floats
    weights: Floats  # sum to 1
    moments: Moments


def wants_gram(problem: Problem) -> bool:
    """Whether to form all of X'X at once, as far as can be told before reading X."""
    p, options = problem.design.shape[1], problem.options
    if p <= FEW_COLUMNS:
        return True
    if not problem.design.affords_gram or (options.max_features or p) < p / 8:
        return False
    if options.lambdas is None:
        return (options.lambda_min_ratio or 0) < DEEP_PATH or p <= 4 * FEW_COLUMNS
    is_deep = options.lambdas.min() <= DEEP_PATH * options.lambdas.max()
    return bool(is_deep) or (len(options.lambdas) > 10 and p <= 4 * FEW_COLUMNS)


def summarize(problem: Problem, Y: Floats, weights: Floats, gram: bool, team: Team) -> Sample:
    """One pass over X, which also finds any value that is not finite."""
    design, intercept = problem.design, problem.options.intercept
    if gram:
        (scatter,) = design.scatters(None, Y, weights, intercept, team)
        moments = scatter.into_moments(design.shape[1], intercept)
    else:
        moments = design.moments(Y, weights, intercept, team)
    return Sample(problem, Y, weights, checked(problem, moments))


def checked(problem: Problem, moments: Moments) -> Moments:
    if moments.unusable.any():
        refuse_columns(problem.design, problem.names, np.flatnonzero(moments.unusable))
    if not moments.y_squares.max() < np.inf:
        raise ValueError("y has values whose squares do not fit in a double: rescale it")
    return moments
