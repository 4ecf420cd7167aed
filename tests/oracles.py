"""Answers worked out from the definitions, sharing no code with fastreg's solvers."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn import linear_model

from fastreg.reference import duality_gap


def centre_and_scale(X, y, *, intercept=True, standardize=True):
    """The columns that the penalty sees, the response, and the columns' scales."""
    if intercept:
        X, y = X - X.mean(axis=0), y - y.mean()
    scales = np.sqrt(np.mean(X**2, axis=0)) if standardize else np.ones(X.shape[1])
    return X / np.where(scales > 0, scales, 1), y, scales


def objectives_and_gaps(X, y, path, *, l1_ratio=1.0, **options):
    """The objective and the relative duality gap at each of the path's positive lambdas."""
    Z, target, scales = centre_and_scale(X, y, **options)
    l1, l2 = l1_ratio * path.lambdas, (1 - l1_ratio) * path.lambdas
    b = (path.coefs * scales).T
    residuals = y[:, None] - path.intercepts - X @ path.coefs.T
    loss, ridge = np.mean(residuals**2, axis=0) / 2, l2 * np.sum(b**2, axis=0) / 2
    primal = loss + l1 * np.abs(b).sum(axis=0) + ridge

    # An elastic net is a lasso with extra rows, whose dual point is the residual shrunk to fit.
    pull, fit = Z.T @ residuals / len(y), target @ residuals / len(y)
    shrink = l1 / np.maximum(l1, np.abs(pull - l2 * b).max(axis=0))
    dual = shrink * fit - shrink**2 * (loss + ridge)
    if l1_ratio < 1:
        # Its own dual accepts the residual as it is. Either is a valid bound.
        conjugates = np.sum(np.maximum(np.abs(pull) - l1, 0) ** 2, axis=0) / (2 * l2)
        dual = np.maximum(dual, fit - loss - conjugates)
    return primal, (primal - dual) / primal


def assert_certified(X, y, path, *, tol=1e-6, **options):
    """The path claims a gap within `tol` at every lambda, and the data bear that out."""
    assert path.converged.all()
    assert np.all((path.gaps >= 0) & (path.gaps <= tol))
    assert objectives_and_gaps(X, y, path, **options)[1].max() <= tol + 1e-11


def assert_gaps_hold(X, y, path, **options):
    """As `assert_certified`, but for any family and penalty, by the reference's duality gap."""
    assert path.converged.all()
    assert max(duality_gap(X, y, model, **options) for model in path) <= 1e-6


def assert_same_fit(actual, expected, *, accuracy=1e-6):
    """Two paths agree, to `accuracy` times the largest coefficient."""
    atol = accuracy * np.abs(expected.coefs).max()
    assert_allclose(actual.lambdas, expected.lambdas, rtol=1e-9)
    assert_allclose(actual.coefs, expected.coefs, rtol=0, atol=atol)
    assert_allclose(actual.intercepts, expected.intercepts, rtol=accuracy, atol=10 * atol)


def sklearn_coefs(X, y, lambdas, *, l1_ratio=1.0, **options):
    """scikit-learn's coefficients at decreasing lambdas, solved to rounding level."""
    Z, target, scales = centre_and_scale(X, y, **options)
    _, coefs, _ = linear_model.enet_path(
        Z, target, l1_ratio=l1_ratio, alphas=lambdas, tol=1e-13, max_iter=1_000_000
    )
    return coefs.T / scales


def least_squares(X, y):
    """The intercept, then the slopes."""
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y)[0]
