"""Ridge regression against scikit-learn, and against the bare linear algebra."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve
from sklearn.linear_model import Ridge, RidgeCV

import fastreg as fr
from bench.jobs.job import Contest, Job, difference, regression

TALL, WIDE = (20_000, 500), (500, 20_000)
LAMBDAS = np.geomspace(1e3, 1e-3, 100)
LAMBDA = 0.1


def leave_one_out(n: int, p: int) -> Contest:
    """Both sides must find the same least error over the grid."""
    X, y = regression(n, p)
    return Contest(
        lambda: fr.ridge_path(X, y, lambdas=LAMBDAS, standardize=False, cv="loo").cv.mean.min(),
        lambda: -RidgeCV(alphas=n * LAMBDAS).fit(X, y).best_score_,
        difference,
    )


def by_sklearn(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the coefficients of `Ridge`."""
    return Ridge(alpha=len(y) * LAMBDA).fit(X, y).coef_


def by_lapack(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Factor the Gram matrix of the short side, with no checks. The columns arrive centred."""
    tall = X.shape[0] >= X.shape[1]
    gram = blas.dsyrk(1.0, X, trans=tall)
    gram[np.diag_indices_from(gram)] += len(y) * LAMBDA
    factor = cho_factor(gram, overwrite_a=True, check_finite=False)
    solve = partial(cho_solve, factor, check_finite=False)
    # SciPy's BLAS throughout: NumPy's has threads of its own, which would compete with it.
    correlate = partial(blas.dgemv, 1.0, X, trans=1)
    return solve(correlate(y)) if tall else correlate(solve(y - y.mean()))


def single_fit(rival: Callable[..., np.ndarray], n: int, p: int) -> Contest:
    """Both sides must find the same coefficients."""
    X, y = regression(n, p)
    return Contest(
        lambda: fr.ridge(X, y, LAMBDA, standardize=False).coef, partial(rival, X, y), difference
    )


JOBS = [
    Job("loo_tall", leave_one_out, TALL, "RidgeCV", speedup=20),
    Job("loo_wide", leave_one_out, WIDE, "RidgeCV", speedup=2),
    Job("fit_tall", partial(single_fit, by_sklearn), TALL, "Ridge", speedup=1.5),
    Job("fit_tall_floor", partial(single_fit, by_lapack), TALL, "dsyrk, Cholesky", cost=1.2),
    Job("fit_wide", partial(single_fit, by_sklearn), WIDE, "Ridge", speedup=1.5),
    Job("fit_wide_floor", partial(single_fit, by_lapack), WIDE, "dsyrk, Cholesky", cost=1.2),
]
