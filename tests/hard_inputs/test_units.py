"""Offsets and units change nothing but the units of the answer."""

import numpy as np
import pytest
from hard_inputs.exact import assert_right_path
from numpy.testing import assert_allclose
from scipy import sparse

import fastreg as fr


def every_column_shifted(X, y):
    return X + 1e8, y


def unix_time(X, y):
    X[:, 0] = 1.7e9 + 3600 * X[:, 0]
    return X, y


def y_shifted(X, y):
    return X, y + 1e9


def single_precision_far_from_zero(X, y):
    return (X + 5000).astype(np.float32), y


def one_huge_column(X, y):
    X[:, 1] *= 1e8
    return X, y


def one_tiny_column(X, y):
    X[:, 1] *= 1e-8
    return X, y


def one_outlying_row(X, y):
    X[0] += 1e4
    return X, y


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize(
    "change",
    [
        every_column_shifted,
        unix_time,
        y_shifted,
        single_precision_far_from_zero,
        one_huge_column,
        one_tiny_column,
        one_outlying_row,
    ],
)
def test_awkward_scales(data, standardize, form, change, l1_ratio):
    X, y = change(*data)
    options = {"standardize": standardize, "l1_ratio": l1_ratio}
    assert_right_path(X, y, fr.enet_path(form(X), y, **options), every=33, **options)


@pytest.mark.parametrize("n_rows", [40, 600])
@pytest.mark.parametrize("weighted", [False, True])
def test_unix_time_among_sparse_columns(n_rows, standardize, weighted):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 60)) * (rng.random((n_rows, 60)) < 30 / n_rows)
    X[:, 0] = rng.standard_normal(n_rows)
    X, y = unix_time(X, X[:, :5].sum(axis=1) + rng.standard_normal(n_rows))
    options = {"standardize": standardize}
    if weighted:
        options["sample_weight"] = rng.integers(0, 3, n_rows)
        X[options["sample_weight"] == 0, 0] = 0
    assert_right_path(X, y, fr.lasso_path(sparse.csr_array(X), y, **options), **options)


@pytest.mark.parametrize(
    ("x_unit", "y_unit"),
    [(1, 1e-10), (1, 1e10), (1e-6, 1), (1e-150, 1), (1e150, 1), (1e-150, 1e-10), (1e150, 1e10)],
)
def test_the_same_path_in_other_units(data, standardize, form, x_unit, y_unit):
    X, y = data
    plain = fr.lasso_path(X, y, standardize=standardize)
    path = fr.lasso_path(form(X * x_unit), y * y_unit, standardize=standardize)
    assert path.converged.all()
    assert_allclose(path.lambdas / y_unit / (1 if standardize else x_unit), plain.lambdas)
    assert_allclose(path.coefs * x_unit / y_unit, plain.coefs, atol=1e-6)
    assert_allclose(path.intercepts / y_unit, plain.intercepts, atol=1e-6)
    assert_allclose(path.predict(form(X * x_unit)) / y_unit, plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_elastic_net_in_extreme_units(data, standardize, unit):
    X, y = data
    options = {"standardize": standardize, "l1_ratio": 0.5}
    assert_right_path(X * unit, y, fr.enet_path(X * unit, y, **options), **options)


@pytest.mark.parametrize("unit", [1e-200, 1e-160, 1e160, 1e200])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_column_whose_squares_leave_the_range_is_named(data, form, unit, intercept):
    X, y = data
    X[:, 3] *= unit
    with pytest.raises(ValueError, match=r"column 3 .*Rescale"):
        fr.lasso_path(form(X), y, intercept=intercept)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_weights_and_factors_have_no_units(data, unit):
    X, y = data
    weights = np.arange(len(y)) % 3
    path = fr.lasso_path(X, y, sample_weight=weights * unit, penalty_factor=unit**0.5)
    assert_right_path(X, y, path, sample_weight=weights, penalty_factor=unit**0.5)
