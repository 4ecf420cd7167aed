"""What a caller should hear about a solution. Each matter is said once."""

from collections.abc import Iterator

import numpy as np

from fastreg._selection.cross_validation import Solution
from fastreg._warnings import ConvergenceWarning, GridWarning, SeparationWarning

MOST_FOLDS_NAMED = 5


def warnings_of(solution: Solution) -> Iterator[Warning]:
    gaps, cv = solution.trace.gaps, solution.cv
    in_folds = solution.folds.worst_gap if solution.folds else 0
    is_certified = max(gaps.max(), in_folds) <= solution.fitter.options.tol
    if not is_certified:
        yield from _of_convergence(solution, in_folds)
    if not is_certified and len(missing := np.isinf(gaps).nonzero()[0]):
        yield SeparationWarning(
            f"no finite refit exists at {len(missing)} of {len(gaps)} lambdas, from "
            f"{solution.lambdas[missing[0]]:.4g} down, as their columns separate the rows. Those "
            "models are left unrelaxed, with a gap of inf, and `best` passes over them"
        )
    if solution.folds and (causes := solution.folds.causes):
        named = [f"in fold {fold}, {cause}" for fold, cause in causes.items()][:MOST_FOLDS_NAMED]
        others = f"; and so on in {len(causes) - len(named)} more" * (len(causes) > len(named))
        yield SeparationWarning(
            f"{'; '.join(named)}{others}. Such a fold takes the limit, in which the separated rows "
            "are fitted perfectly. Held-out rows that no lambda can then predict are not scored"
        )
    if cv is not None and cv.is_still_falling and len(gaps) == len(solution.lambdas):
        remedy = "add smaller lambdas" if solution.fitter.extends_grid else "raise n_steps"
        yield GridWarning(
            f"the held-out loss is still falling at the smallest lambda, {cv.lambdas[-1]:.4g}, so "
            f"a better model may lie beyond it: {remedy}"
        )


def _of_convergence(solution: Solution, in_folds: float) -> Iterator[Warning]:
    options, trace = solution.fitter.options, solution.trace
    is_open = ~(trace.gaps <= options.tol) & (trace.gaps != np.inf)
    if (worst := trace.gaps.max(where=is_open, initial=in_folds)) <= options.tol:
        return
    where = (
        f"at {is_open.sum()} of {len(trace)} lambdas (see `converged`)"
        if is_open.any()
        else "in a fold"
    )
    cause = f"max_iter={options.max_iter} was reached"
    rounding = "rounding errors on nearly collinear or far-off columns stopped the fit"
    if trace.n_iter is None or not is_open.any():
        cause += f", or {rounding},"
    elif trace.n_iter.max() < options.max_iter:
        cause = rounding
    yield ConvergenceWarning(
        f"{cause} {where}, with a relative duality gap of up to {worst:.1e} (tol={options.tol})"
    )
