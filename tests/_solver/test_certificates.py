"""Whatever route the solver takes, a gap recomputed over all columns confirms its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_certified, sklearn_coefs
from problems import regression

import fastreg as fr
from fastreg import reference


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "options",
    [{}, {"l1_ratio": 0.3}, {"standardize": False}, {"intercept": False}],
    ids=["default", "enet", "unscaled", "no_intercept"],
)
def test_every_shape_and_memory_order(any_shape, order, options):
    X, y = any_shape
    options = {"l1_ratio": 1.0} | options
    assert_certified(X, y, fr.enet_path(np.asarray(X, order=order), y, **options), **options)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_coordinate_descent_alone(any_shape, l1_ratio):
    X, y = any_shape
    path = fr.enet_path(X, y, l1_ratio=l1_ratio, n_lambdas=30, lambda_min_ratio=0.03, solver="cd")
    assert_certified(X, y, path, l1_ratio=l1_ratio)


def test_long_jumps_between_lambdas(any_shape):
    X, y = any_shape
    assert_certified(X, y, fr.lasso_path(X, y, lambdas=[0.5, 0.002]))


def test_a_wide_path_finds_the_columns_that_scikit_learn_does():
    X, y = regression(120, 6000, n_effects=25)
    path = fr.lasso_path(X, y, n_lambdas=40, lambda_min_ratio=0.1, tol=1e-11)
    assert path.n_nonzero[-1] > 60
    assert_allclose(path.coefs, sklearn_coefs(X, y, path.lambdas), atol=1e-7)


def test_a_column_that_matters_only_beside_another_is_not_screened_out():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3000))
    y = X[:, 0].copy()
    # The last column is orthogonal to y, yet it alone can cancel the nuisance in the first.
    X[:, -1] -= y * (y @ X[:, -1]) / (y @ y)
    X[:, 0] += 0.7 * X[:, -1]
    path = fr.lasso_path(X, y)
    assert path.coefs[-1, -1] < -0.5
    assert_certified(X, y, path)


def test_the_reference_certifies_the_engine(small_or_wide):
    X, y = small_or_wide
    path = fr.lasso_path(X, y, n_lambdas=10)
    assert max(reference.duality_gap(X, y, path[step]) for step in range(10)) <= 1e-6


@pytest.mark.parametrize("name", ["riboflavin", "gasoline", "diabetes64", "diamonds", "golub"])
def test_real_data(load_data, name):
    data = load_data(name)
    assert_certified(data["X"], data["y"], fr.lasso_path(data["X"], data["y"]))
