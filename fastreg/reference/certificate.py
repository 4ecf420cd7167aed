"""The objective, and the duality gap: a bound on how far it is above its minimum.

Write the standard form as P(b) = |target - Z b|^2 / 2 + sum_j g_j(b_j), where g_j is column j's
penalty inside its bounds and infinite outside. For every vector theta,

    D(theta) = theta.target - |theta|^2 / 2 - sum_j g_j*(z_j.theta)

is at most min P. Here g*(u) = max_b (u b - g(b)) is the convex conjugate. The two meet when theta
is the optimum's residual, so a theta near b's own residual makes P(b) - D(theta) a tight bound.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .general import general_form, is_general
from .problem import Problem, soft_threshold, standard_form


class Fitted(Protocol):
    """A model from this package, from fastreg's own solver, or from anywhere else."""

    @property
    def coef(self) -> np.ndarray: ...
    @property
    def intercept(self) -> float: ...
    @property
    def lam(self) -> float: ...


def objective(X: ArrayLike, y: ArrayLike, model: Fitted, **options: Any) -> float:
    """The objective at `model`. `options` are those of `general_form`; the default is a lasso."""
    return _primal_and_dual(X, y, model, options)[0]


def duality_gap(X: ArrayLike, y: ArrayLike, model: Fitted, **options: Any) -> float:
    """An upper bound on (objective - minimum) / objective at `model`, from the data alone."""
    return relative_gap(*_primal_and_dual(X, y, model, options))


def relative_gap(primal: float, dual: float) -> float:
    if primal == np.inf:
        return np.inf
    return max(primal - dual, 0.0) / primal if primal > 0 else 0.0


def primal_value(problem: Problem, b: np.ndarray, lam: float) -> float:
    """P(b), for b inside the bounds."""
    residual = problem.residual(b)
    return float(residual @ residual / 2 + problem.penalty(b, lam))


def dual_value(problem: Problem, b: np.ndarray, lam: float) -> float:
    """D(theta), where theta is b's residual, changed just enough to make every g* finite."""
    l1, l2 = problem.penalties(lam)
    theta, pull = _project_residual(problem, b, unpenalized=(l1 == 0) & (l2 == 0))

    # With no quadratic term and no bound in the way, g*(u) is finite only for |u| <= l1.
    too_strong = (l2 == 0) & np.isinf(_bound_ahead(problem, pull)) & (np.abs(pull) > l1)
    shrink = np.min(l1[too_strong] / np.abs(pull[too_strong]), initial=1.0)
    theta, pull = shrink * theta, shrink * pull

    # The b that attains the maximum in g*(pull). If l2 is 0, that is either 0 or a bound.
    excess, bound = soft_threshold(pull, l1), _bound_ahead(problem, pull)
    best = np.where((excess != 0) & np.isfinite(bound), bound, 0.0)
    np.divide(excess, l2, out=best, where=l2 > 0)
    best = np.clip(best, problem.lower, problem.upper)

    conjugates = pull @ best - problem.penalty(best, lam)
    return float(theta @ problem.target - theta @ theta / 2 - conjugates)


def _project_residual(
    problem: Problem, b: np.ndarray, unpenalized: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return theta and Z'theta, with no pull on an unpenalized column that is free to follow it.

    Shrinking cannot achieve that short of theta = 0, so such columns are projected out.
    """
    theta = residual = problem.residual(b)
    projected = np.zeros(len(b), dtype=bool)
    while True:
        pull = np.where(projected, 0.0, problem.Z.T @ theta)
        free = unpenalized & (pull != 0) & (b != _bound_ahead(problem, pull))
        if not free.any():
            return theta, pull
        projected |= free
        columns = problem.Z[:, projected]
        theta = residual - columns @ np.linalg.lstsq(columns, residual)[0]


def _bound_ahead(problem: Problem, pull: np.ndarray) -> np.ndarray:
    return np.where(pull > 0, problem.upper, problem.lower)


def _primal_and_dual(
    X: ArrayLike, y: ArrayLike, model: Fitted, options: dict[str, Any]
) -> tuple[float, float]:
    if is_general(y, options):
        general = general_form(X, y, **options)
        B = general.from_caller_units(model.coef, model.intercept)
        if not _is_within(B, general.lower, general.upper):
            return np.inf, -np.inf
        return general.primal_value(B, model.lam), general.dual_value(B, model.lam)
    problem = standard_form(X, y, **options)
    b = model.coef * problem.column_scales
    if not _is_within(b, problem.lower, problem.upper):
        return np.inf, -np.inf
    excess = (model.intercept - problem.best_intercept(model.coef)) ** 2 / 2
    return primal_value(problem, b, model.lam) + excess, dual_value(problem, b, model.lam)


def _is_within(b: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> bool:
    # Scaling there and back can carry a coefficient a rounding error past its bound.
    return np.allclose(b, np.clip(b, lower, upper), rtol=1e-14, atol=0)
