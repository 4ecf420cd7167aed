"""Ridge in closed form, and its leave-one-out predictions by refitting."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .general import is_general
from .lasso import enet_path
from .norm_bound import at_lambda_or_bound
from .problem import data_options, standard_form
from .results import Model, Path


def ridge(
    X: ArrayLike, y: ArrayLike, lam: float | None = None, *, max_norm: float | None = None,
    **options: Any,
) -> Model:  # fmt: skip
    """Ridge at one lambda, or under a bound on the L2 norm of the scaled coefficients."""
    bound = None if max_norm is None else max_norm**2 / 2
    return at_lambda_or_bound(ridge_path, X, y, lam, bound, 0.0, options)


def ridge_path(
    X: ArrayLike, y: ArrayLike, *, lambdas: ArrayLike | None = None, n_lambdas: int = 100,
    **options: Any,
) -> Path:  # fmt: skip
    """Ridge at each of several lambdas. At 0 it is the least-squares fit of least penalty.

    Each singular direction of X is fitted by least squares, then shrunk by
    sigma^2 / (sigma^2 + lambda). The automatic lambdas reach 100 times past both ends of sigma^2.
    Other families and several responses go to `enet_path`, and need `lambdas`.
    """
    if is_general(y, options):
        return enet_path(X, y, l1_ratio=0.0, lambdas=lambdas, **options)
    problem = standard_form(X, y, l1_ratio=0.0, **data_options(options))
    free = problem.movable & (problem.l2_factor == 0)
    penalized = problem.l2_factor > 0
    roots = np.sqrt(problem.l2_factor[penalized])

    # The unpenalized columns fit what they can, and the others see only what is left.
    Q, free_sigma, free_Vt = _svd(problem.Z[:, free], np.linalg.norm(problem.Z[:, free]))
    A = problem.Z[:, penalized] / roots
    condition = free_sigma[0] / free_sigma[-1] if free.any() else 1  # magnifies rounding in Q
    U, sigma, Vt = _svd(A - Q @ (Q.T @ A), condition * np.linalg.norm(A))

    if lambdas is None:
        lambdas = np.geomspace(100 * sigma[0] ** 2, sigma[-1] ** 2 / 100, n_lambdas)
    if options.get("bounds") is not None or "solver" in options:
        return enet_path(X, y, l1_ratio=0.0, lambdas=lambdas, **options)

    models = []
    for lam in np.atleast_1d(np.asarray(lambdas, dtype=float)):
        b = np.zeros(len(free))
        b[penalized] = (problem.target @ U * sigma / (sigma**2 + lam)) @ Vt / roots
        b[free] = (problem.residual(b) @ Q / free_sigma) @ free_Vt
        models.append(Model.of(problem, b, lam, gap=0.0, converged=True))
    return Path.from_models(models)


def leave_one_out(
    X: ArrayLike, y: ArrayLike, lambdas: ArrayLike, *, sample_weight: ArrayLike = 1.0,
    offset: ArrayLike = 0.0, **options: Any,
) -> np.ndarray:  # fmt: skip
    """Each row's prediction by ridge on all the other rows, as (rows, lambdas).

    Every refit has its own intercept, but keeps the full data's column scales and total penalty.
    """
    full = standard_form(X, y, sample_weight=sample_weight, **options)
    scaled = np.asarray(X, dtype=float) / full.column_scales
    weights, offsets = np.full(len(scaled), sample_weight), np.full(len(scaled), offset)
    predictions = []
    for i, row in enumerate(scaled):
        others = np.where(np.arange(len(scaled)) == i, 0, weights)
        path = ridge_path(
            scaled, y, lambdas=np.multiply(lambdas, weights.sum() / others.sum()),
            sample_weight=others, offset=offsets, **options | {"standardize": False},
        )  # fmt: skip
        predictions.append(path.predict(row) + offsets[i])
    return np.array(predictions)


def _svd(matrix: np.ndarray, size: np.floating) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Without the directions that are only the rounding error of numbers of this `size`."""
    U, sigma, Vt = np.linalg.svd(matrix, full_matrices=False)
    real = sigma > 10 * np.finfo(float).eps * max(matrix.shape) * size
    return U[:, real], sigma[real], Vt[real]
