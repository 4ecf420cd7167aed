"""The lambda at which a fit's penalty has a given size."""

from functools import cache

import numpy as np

from fastreg._methods.base import Fitter
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._solver.walk import WarmStart
from fastreg._types import EPSILON
from fastreg._warnings import NoFiniteOptimum

STRIDE = 4.0
# If the bound is still slack this far below the first lambda, lambda 0 is tried.
DEEPEST = 1e-7


def fit_within(fitter: Fitter, bound: float) -> tuple[float, Trace]:
    """The smallest lambda whose penalty over lambda is at most `bound`, and its fit."""
    from scipy.optimize import brentq  # slow to import

    penalty = ScaledPenalty(fitter.problem, fitter.sample.moments, fitter.l1_ratio)
    warm = None
    fits: dict[float, Trace] = {}

    def fit(lam: float) -> Trace:
        nonlocal warm
        if lam in fits:
            return fits[lam]
        trace = fits[lam] = fitter.solve(np.array([lam]), warm)
        warm = WarmStart(np.array([lam]), trace.columns, trace.values[0])
        return trace

    def excess(lam: float) -> float:
        return penalty.size(fit(lam).columns, fit(lam).values[0]) - bound

    @cache
    def is_slack() -> bool:
        try:
            return excess(0.0) <= 0
        except NoFiniteOptimum:
            return False

    high = first = float(fitter.grid()[0])
    if bound == 0:
        return first, fit(first)
    while excess(high) > 0:
        high *= STRIDE
    while excess(high / STRIDE) <= 0:
        high /= STRIDE
        if high < DEEPEST * first and is_slack():
            return 0.0, fit(0.0)
        if high < EPSILON**2 * first:  # lambda 0 has many solutions, and that one was too large
            return 0.0, fit(high)
    lam = brentq(excess, high / STRIDE, high, xtol=1e-13 * high)
    # Fits are optimal only to `tol`, so their sizes may jump at the root. The penalty is convex, so
    # a blend of the two fits beside the root keeps the bound, and is as near the optimum as they.
    inside, outside = (
        min((own for own in fits if (excess(own) > 0) == is_over), key=lambda own: abs(own - lam))
        for is_over in (False, True)
    )
    share = excess(inside) / (excess(inside) - excess(outside)) * (1 - 16 * EPSILON)
    return inside, fit(inside).blended(fit(outside), share)
