"""Memory stays in proportion to the data."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import fastreg as fr


def fit_and_peak(X, y, **options):
    tracemalloc.start()
    try:
        return fr.lasso_path(X, y, n_threads=2, **options), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(100, 1_000_000), (1_000_000, 8)], ids=str)
def test_nothing_square_is_built_on_the_long_side(shape):
    X = sparse.random_array(
        shape, density=2e5 / np.prod(shape), random_state=np.random.default_rng(0), format="csr"
    )
    y = X @ np.random.default_rng(0).standard_normal(shape[1])
    path, peak = fit_and_peak(X, y)
    assert peak < 24 * 8 * max(shape)
    assert np.var(y - path[-1].predict(X)) < 0.01 * np.var(y)


@pytest.mark.parametrize("shape", [(400, 10_000), (80_000, 50)], ids=["wide", "tall"])
@pytest.mark.parametrize("dtype", ["f4", ">f4", "i1", "?", "i4"])
def test_narrow_types_are_not_copied_to_double(shape, dtype):
    X = np.random.default_rng(0).integers(3, size=shape, dtype=np.int8).astype(dtype)
    path, peak = fit_and_peak(X, X[:, :5].sum(axis=1), lambda_min_ratio=0.05)
    assert peak < 8 * X.size / 3
    assert list(np.flatnonzero(path[-1].coef)) == [0, 1, 2, 3, 4]
