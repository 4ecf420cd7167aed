"""Data on which Gram matrices are singular, or nearly so."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_certified
from problems import regression

import fastreg as fr


@pytest.mark.parametrize("standardize", [True, False])
def test_constant_columns_stay_at_zero(small_or_wide, standardize):
    X, y = small_or_wide
    X[:, :3] = 0, 0.1, 1e6 + 0.1
    options = {"lambdas": [0.5, 0.05], "standardize": standardize, "tol": 1e-10}
    path = fr.lasso_path(X, y, **options)
    assert not path.coefs[:, :3].any()
    assert_allclose(path.coefs[:, 3:], fr.lasso_path(X[:, 3:], y, **options).coefs, atol=1e-6)


@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_constant_response_gives_the_null_model(library, n_rows):
    X, _ = regression(n_rows, 5)
    path = library.lasso_path(X, np.full(n_rows, 0.1))
    assert path.converged.all()
    assert np.isfinite([path.lambdas, path.gaps]).all()
    assert not path.coefs.any()
    assert_allclose(path.intercepts, 0.1)


@pytest.mark.parametrize("shape", [(2, 1), (2, 9), (3, 500), (50, 1)], ids=str)
def test_the_smallest_shapes(shape):
    X, y = regression(*shape)
    assert_certified(X, y, fr.lasso_path(X, y))


def test_duplicate_columns(small_or_wide):
    X, y = small_or_wide
    X = np.hstack([X, X, -2 * X[:, :10]])
    assert_certified(X, y, fr.lasso_path(X, y))


def test_full_one_hot_blocks():
    X, y = regression(200, 4)
    X = np.hstack([np.eye(5)[np.digitize(column, [-1, 0, 1, 2])] for column in X.T])
    assert_certified(X, y, fr.lasso_path(X, y))


@pytest.mark.parametrize("shape", [(100, 20), (40, 200)], ids=str)
def test_all_correlations_near_one(shape):
    X, y = regression(*shape)
    X = y[:, None] / y.std() + 0.01 * X
    assert_certified(X, y, fr.lasso_path(X, y))


def test_raw_powers():
    t = np.linspace(0.01, 0.99, 100)
    X, y = t[:, None] ** np.arange(1, 13), np.sin(7 * t)
    assert_certified(X, y, fr.lasso_path(X, y))


def test_a_cold_start_at_a_tiny_lambda_recovers_a_noiseless_model():
    X = np.random.default_rng(0).standard_normal((50, 100))
    model = fr.lasso(X, X[:, :5].sum(axis=1), 1e-5)
    assert model.converged
    assert_array_equal(np.flatnonzero(np.abs(model.coef) > 1e-4), np.arange(5))
