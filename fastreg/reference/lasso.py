"""The lasso and the elastic net by cyclic coordinate descent."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .certificate import dual_value, primal_value, relative_gap
from .general import GeneralProblem, general_form, is_general
from .norm_bound import at_lambda_or_bound
from .problem import Problem, soft_threshold, standard_form
from .proximal import proximal_steps
from .results import Model, Path

# A gap below this share of the null model's objective cannot be told from rounding error.
ROUNDING_FLOOR = 16 * np.finfo(float).eps
# Most zeros stay zero, so only one sweep in this many visits them.
FULL_SWEEP_PERIOD = 10


def lasso(X: ArrayLike, y: ArrayLike, lam: float | None = None, **options: Any) -> Model:
    """The lasso at one lambda. See `enet` for the options."""
    return enet(X, y, lam, l1_ratio=1.0, **options)


def enet(
    X: ArrayLike, y: ArrayLike, lam: float | None = None, *, l1_ratio: float = 0.5,
    max_norm: float | None = None, **options: Any,
) -> Model:  # fmt: skip
    """The elastic net at one lambda, or within `max_norm`. See `enet_path` for the options."""
    fit_path = partial(enet_path, l1_ratio=l1_ratio)
    return at_lambda_or_bound(fit_path, X, y, lam, max_norm, l1_ratio, options)


def lasso_path(X: ArrayLike, y: ArrayLike, **options: Any) -> Path:
    """The lasso at each of several lambdas. See `enet_path` for the options."""
    return enet_path(X, y, l1_ratio=1.0, **options)


def enet_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    lambdas: ArrayLike | None = None,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    tol: float = 1e-6,
    max_iter: int = 100_000,
    solver: str = "cd",
    **options: Any,
) -> Path:
    """The elastic net at each of several lambdas, in the order given.

    Each fit ends when its relative duality gap is at most `tol`, or after `max_iter` sweeps.
    `solver` is "cd" for coordinate descent, "ista" or "fista".
    `options` are `intercept`, `standardize`, `sample_weight`, `offset`, `penalty_factor` and
    `bounds`, as in `fastreg.enet_path`. With `family`, `groups`, `multi_task` or a 2-D y, the
    solver is always the FISTA of `general.py`.
    """
    form = general_form if is_general(y, options) else standard_form
    problem = form(X, y, l1_ratio=l1_ratio, **options)
    n_rows, n_columns = len(problem.Z), np.shape(X)[1]
    if lambdas is None:
        if l1_ratio == 0:
            raise ValueError("with l1_ratio=0 no lambda zeroes the coefficients: pass lambdas")
        if lambda_min_ratio is None:
            lambda_min_ratio = 1e-4 if n_rows > n_columns else 1e-2
        lambdas = largest_lambda(problem) * np.geomspace(1, lambda_min_ratio, n_lambdas)
    grid = np.atleast_1d(np.asarray(lambdas, dtype=float)).tolist()

    # From the largest lambda down, each solution is a good start for the next.
    b = _zeros(problem)
    models = {}
    for lam in sorted(set(grid), reverse=True):
        models[lam] = Model.of(problem, b, lam, *descend(problem, b, lam, tol, max_iter, solver))

    path = Path.from_models([models[lam] for lam in grid])
    if not path.converged.all():
        message = f"max_iter={max_iter} left a relative duality gap of {path.gaps.max():.1e}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return path


def descend(
    problem: Problem | GeneralProblem, b: np.ndarray, lam: float, tol: float, max_iter: int,
    solver: str = "cd",
) -> tuple[float, bool]:  # fmt: skip
    """Improve `b` in place. Return its relative gap, and whether that is small enough."""
    primal_at: Callable[[np.ndarray, float], float]
    dual_at: Callable[[np.ndarray, float], float]
    if isinstance(problem, GeneralProblem):
        primal_at, dual_at = problem.primal_value, problem.dual_value
        iterations = problem.steps(b, lam)
    else:
        primal_at, dual_at = partial(primal_value, problem), partial(dual_value, problem)
        if solver in ("ista", "fista"):
            iterations = proximal_steps(problem, b, lam, accelerated=solver == "fista")
        else:
            iterations = sweeps(problem, b, lam)
    floor = ROUNDING_FLOOR * primal_at(0 * b, 0)
    sweeps_left = max_iter
    while True:
        primal, dual = primal_at(b, lam), dual_at(b, lam)
        converged = bool(primal - dual <= max(tol * primal, floor))
        if converged or sweeps_left <= 0:
            return relative_gap(primal, dual), converged
        for _ in range(min(FULL_SWEEP_PERIOD, sweeps_left)):
            next(iterations)
        sweeps_left -= FULL_SWEEP_PERIOD


def sweeps(problem: Problem, b: np.ndarray, lam: float) -> Iterator[None]:
    """Improve `b` in place, by one sweep each time that the iterator is advanced."""
    for done in count():
        sweep(problem, b, lam, np.flatnonzero(b if done % FULL_SWEEP_PERIOD else problem.movable))
        yield


def sweep(problem: Problem, b: np.ndarray, lam: float, columns: Iterable[int]) -> None:
    """Minimize over each of `columns` in turn, in place, with the others held fixed."""
    l1, l2 = problem.penalties(lam)
    residual = problem.residual(b)
    for j in columns:
        column = problem.Z[:, j]
        curvature = column @ column
        # The column's product with the residual that the other columns leave.
        pull = column @ residual + curvature * b[j]
        unbounded = soft_threshold(pull, l1[j]) / (curvature + l2[j])
        updated = min(max(unbounded, problem.lower[j]), problem.upper[j])
        residual -= (updated - b[j]) * column
        b[j] = updated


def largest_lambda(problem: Problem | GeneralProblem) -> float:
    """The smallest lambda at which every penalized coefficient is 0; 1 if none ever enters."""
    penalized = problem.l1_factor > 0
    lower, upper = np.where(penalized, 0.0, [problem.lower, problem.upper])
    b = _zeros(problem)
    descend(replace(problem, lower=lower, upper=upper), b, lam=0.0, tol=0.0, max_iter=100_000)

    # A column leaves 0 once its pull exceeds its l1 penalty, if its bounds let it go that way.
    if isinstance(problem, GeneralProblem):
        pull = problem.pull(problem.balanced_residuals(b, ~penalized)[0])
        strength = problem.norms(pull)
    else:
        pull = problem.Z.T @ problem.residual(b)
        strength = np.abs(pull)
    can_enter = penalized & np.where(pull > 0, problem.upper > 0, problem.lower < 0)
    return float(np.divide(strength, problem.l1_factor, out=0 * b, where=can_enter).max()) or 1.0


def _zeros(problem: Problem | GeneralProblem) -> np.ndarray:
    return np.zeros(problem.Z.shape[1] if isinstance(problem, Problem) else problem.blocks.shape)
