"""Inputs at the edge of what a double holds, and labelled options."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import regression
from scipy import sparse

import fastreg as fr

shapes = pytest.mark.parametrize("shape", [(100, 20), (40, 200)], ids=str)


@shapes
@pytest.mark.parametrize("level", [1e7, 1e9])
def test_a_shift_of_y_taken_up_by_the_callers_own_intercept(shape, level):
    X, y = regression(*shape, correlation=0.9)
    X[:, 0] = 1
    options = {"intercept": False, "penalty_factor": np.arange(shape[1]) > 0}
    shifted, plain = fr.lasso_path(X, y + level, **options), fr.lasso_path(X, y, **options)
    assert_allclose(shifted.coefs[:, 1:], plain.coefs[:, 1:], atol=1e-3)


@shapes
@pytest.mark.parametrize("solver", ["auto", "cd"])
def test_a_huge_unpenalized_effect(shape, solver):
    X, y = regression(*shape, correlation=0.9, n_effects=12)
    options = {"penalty_factor": np.arange(shape[1]) > 0, "solver": solver}
    huge, plain = fr.lasso_path(X, y + 1e8 * X[:, 0], **options), fr.lasso_path(X, y, **options)
    assert_allclose(huge.coefs[:, 1:], plain.coefs[:, 1:], atol=1e-2)


def test_y_whose_squares_underflow_is_refused_like_y_whose_squares_overflow():
    X, y = regression(83, 3001, correlation=0.9, n_effects=12)
    with pytest.raises(ValueError, match="rescale"):
        fr.lasso_path(X, y * 1e-200)


def test_the_grid_of_l1_ratio_zero_follows_the_units():
    X, y = regression()
    plain, other = (fr.enet_path(X * u, y, l1_ratio=0, standardize=False) for u in (1, 1e4))
    assert_allclose(other.coefs * 1e4, plain.coefs, atol=1e-3)


def test_factors_in_a_labelled_series_go_by_name():
    X, y = regression()
    table = pd.DataFrame(X).add_prefix("x")
    factors = pd.Series(np.linspace(0, 2, 20), table.columns)
    first, second = (fr.lasso(table, y, 0.3, penalty_factor=f) for f in (factors, factors[::-1]))
    assert_allclose(second.coef, first.coef)


@pytest.mark.parametrize(
    ("X", "n_lambdas"), [(sparse.csr_array((3, 10**14)), 100), (np.eye(3), 10**14)]
)
def test_a_memory_error_says_what_needed_it(X, n_lambdas):
    with pytest.raises(MemoryError, match="not enough memory for"):
        fr.lasso_path(X, [1, 2, 4], n_lambdas=n_lambdas)


def test_lambda_zero_is_least_squares_even_on_raw_powers():
    t = np.linspace(0.01, 1, 100)
    X, y = t[:, None] ** np.arange(1, 13), np.sin(9 * t) + regression()[1] / 10
    expected = np.polynomial.Chebyshev.fit(t, y, 12)(t)
    assert_allclose(fr.lasso(X, y, 0).predict(X), expected, atol=1e-5)
