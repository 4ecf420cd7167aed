"""The automatic lambdas."""

import numpy as np

from fastreg._problem.problem import Problem
from fastreg._types import Floats


def geometric_grid(largest: float, ratio: float, length: int) -> Floats:
    return largest * ratio ** (np.arange(length) / max(length - 1, 1))


def lambda_grid(problem: Problem, lambda_max: float) -> Floats:
    """The caller's lambdas, or a grid down from the one at which the first column enters."""
    options = problem.options
    if options.lambdas is not None:
        return options.lambdas
    is_tall = problem.n_rows > problem.design.shape[1]
    ratio = options.lambda_min_ratio or (1e-4 if is_tall else 1e-2)
    # If no column ever enters, every grid gives the same models.
    return geometric_grid(lambda_max or 1.0, ratio, options.n_lambdas)
