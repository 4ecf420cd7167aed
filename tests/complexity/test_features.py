"""The feature maps, against monomials and the kernel that they stand for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from fastreg.complexity import Polynomial, RandomFeatures

X = np.random.default_rng(0).uniform(size=(200, 3))


def test_a_polynomial_spans_the_monomials():
    ours, monomials = Polynomial(4)(X), PolynomialFeatures(4).fit_transform(X)
    assert ours.shape[1] == monomials.shape[1] - 1
    basis = np.column_stack([np.ones(len(X)), ours])
    assert_allclose(basis @ np.linalg.lstsq(basis, monomials)[0], monomials, atol=1e-12)


def test_degree_30_is_well_conditioned_in_any_units():
    assert np.linalg.cond(Polynomial(30)(np.linspace(1900, 2020, 300))) < 10


@pytest.mark.parametrize(
    "features", [Polynomial(5), RandomFeatures(5), RandomFeatures(5, "fourier")]
)
def test_sizes_are_nested_and_new_rows_keep_the_first_scaling(features):
    table = pd.DataFrame(X, columns=list("abc"))
    whole, smaller = features(table), features(table[list("cab")][:7], 3)
    assert_allclose(smaller, whole[:7, : smaller.shape[1]], atol=1e-14)
    assert_allclose(features.fit(5 + 100 * X)(5 + 100 * X), whole, atol=1e-12)


def test_fourier_features_tend_to_the_gaussian_kernel():
    rows = (X[:6] - X[:6].mean(axis=0)) / X[:6].std(axis=0)
    features = RandomFeatures(50_000, "fourier", bandwidth=2)(rows)
    kernel = np.exp(-np.mean((rows[:, None] - rows) ** 2, axis=2) / 8)
    assert_allclose(features @ features.T / 50_000, kernel, atol=0.02)


def test_an_expansion_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="degree 400 on 2 x 1000 inputs"):
        Polynomial(400)(np.eye(2, 1000))


def test_too_many_features_are_refused_without_a_read_for_each_column(monkeypatch):
    monkeypatch.setattr("fastreg._design.sparse.SparseDesign.column", None)
    with pytest.raises(MemoryError, match="degree 2 on 3 x 70000"):
        Polynomial(2)(sparse.eye_array(3, 70_000))
