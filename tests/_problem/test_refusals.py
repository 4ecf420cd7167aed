"""Bad input raises an error that says what is wrong, and where."""

import numpy as np
import pytest
from problems import regression

import fastreg as fr


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("order", ["C", "F"])
def test_non_finite_x(small_or_wide, order, value):
    X, y = small_or_wide
    X[41, 17] = value
    with pytest.raises(ValueError, match=r"\bX\b.*\b17\b"):
        fr.lasso_path(np.asarray(X, order=order), y)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_y(value):
    X, y = regression()
    y[41] = value
    with pytest.raises(ValueError, match=r"\by\b.*\b41\b"):
        fr.lasso(X, y, 0.1)


@pytest.mark.parametrize(
    ("x_shape", "y_shape", "named"),
    [
        ((10, 3), (9,), "y"),
        ((10, 3), (10, 1, 1), "y"),
        ((10,), (10,), "X"),
        ((10, 3, 2), (10,), "X"),
        ((0, 3), (0,), "X"),
        ((10, 0), (10,), "X"),
    ],
    ids=str,
)
def test_shapes(x_shape, y_shape, named):
    with pytest.raises(ValueError, match=rf"\b{named}\b"):
        fr.lasso_path(np.ones(x_shape), np.ones(y_shape))


@pytest.mark.parametrize("dtype", [complex, str])
def test_x_that_is_not_real_numbers(dtype):
    X, y = regression()
    with pytest.raises((TypeError, ValueError), match=r"\bX\b"):
        fr.lasso_path(X.astype(dtype), y)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("lambdas", [0.1, -0.1]),
        ("lambdas", [np.nan]),
        ("lambdas", []),
        ("n_lambdas", 0),
        ("lambda_min_ratio", 0),
        ("lambda_min_ratio", 2),
        ("l1_ratio", -0.1),
        ("l1_ratio", 1.1),
        ("tol", -1),
        ("tol", np.nan),
        ("max_iter", -1),
        ("max_features", -1),
        ("n_threads", 0),
        ("solver", "simplex"),
        ("warm_start", "yes"),
        ("no_such_option", 1),
    ],
    ids=str,
)
def test_options(option, value):
    with pytest.raises((TypeError, ValueError), match=option):
        fr.enet_path(*regression(), **{option: value})


def test_negative_lambda():
    with pytest.raises(ValueError, match="lam"):
        fr.lasso(*regression(), -1)


def test_warm_start_with_other_columns():
    X, y = regression()
    with pytest.raises(ValueError, match="warm_start"):
        fr.lasso_path(X, y, warm_start=fr.lasso(X[:, :5], y, 0.1))
