"""A bound on the penalty in place of a lambda."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .problem import data_options, standard_form
from .results import Model, Path


def at_lambda_or_bound(
    fit_path: Callable[..., Path], X: ArrayLike, y: ArrayLike, lam: float | None,
    bound: float | None, l1_ratio: float, options: dict[str, Any],
) -> Model:  # fmt: skip
    """The fit at `lam`, or else at the smallest lambda whose penalty over lambda is within `bound`.

    The penalty over lambda only falls as lambda grows, so bisection finds that lambda.
    """

    def fit(lam: float | None) -> Model:
        return fit_path(X, y, lambdas=[lam], **options)[0]

    if bound is None:
        return fit(lam)
    problem = standard_form(X, y, l1_ratio=l1_ratio, **data_options(options))

    def fits_within(lam: float) -> bool:
        return problem.penalty(fit(lam).coef * problem.column_scales, 1.0) <= bound

    if fits_within(0.0):
        return fit(0.0)
    low, high = 0.0, 1.0
    while not fits_within(high):
        low, high = high, 2 * high
    while not np.isclose(low, high, rtol=1e-10, atol=0):
        middle = (low + high) / 2
        low, high = (low, middle) if fits_within(middle) else (middle, high)
    return fit(high)
