"""The fit depends on X's values, not on how they are stored, and X is left alone."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same_fit
from problems import regression

import fastreg as fr

LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "sliced": lambda X: np.pad(X, 1)[1:-1, 1:-1],
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_agree(small_or_wide, layout):
    X, y = small_or_wide
    assert_same_fit(fr.lasso_path(LAYOUTS[layout](X), y, tol=1e-10), fr.lasso_path(X, y, tol=1e-10))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("writeable", [True, False])
def test_inputs_are_not_written_to(small_or_wide, order, writeable):
    X, y = small_or_wide
    given = np.array(X, order=order), y.copy(), np.array([0.1, 0.5])
    for array in given:
        array.flags.writeable = writeable
    fr.lasso_path(*given[:2], lambdas=given[2])
    for array, original in zip(given, (X, y, [0.1, 0.5]), strict=True):
        assert_array_equal(array, original)


@pytest.mark.parametrize("shape", [(400, 10_000), (80_000, 50)], ids=["wide", "tall"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_x_is_not_copied(shape, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.random(shape), order=order)
    y = X[:, :5].sum(axis=1) + 0.1 * rng.standard_normal(len(X))
    tracemalloc.start()
    try:
        fr.lasso_path(X, y, lambda_min_ratio=0.05, n_threads=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize("order", ["C", "F"])
def test_large_means_do_not_change_the_slopes(small_or_wide, order):
    X, y = small_or_wide
    X, y = np.asarray(X + 1e8, order=order), y + 1e9
    shifted, plain = fr.lasso_path(X, y, tol=1e-10), fr.lasso_path(X - 1e8, y - 1e9, tol=1e-10)
    assert_allclose(shifted.coefs, plain.coefs, atol=1e-6)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1e-10), (1, 1e10), (1e-6, 1), (1e8, 1)])
@pytest.mark.parametrize("standardize", [True, False])
def test_units_do_not_change_the_model(x_unit, y_unit, standardize):
    X, y = regression(40, 200)
    plain = fr.lasso_path(X, y, standardize=standardize, tol=1e-10)
    rescaled = fr.lasso_path(X * x_unit, y * y_unit, standardize=standardize, tol=1e-10)
    assert_allclose(rescaled.coefs * x_unit / y_unit, plain.coefs, atol=1e-6)
