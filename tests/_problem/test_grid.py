"""The automatic lambdas."""

import pytest
from numpy.testing import assert_allclose
from oracles import centre_and_scale
from problems import regression

import fastreg as fr


@pytest.mark.parametrize("l1_ratio", [1.0, 0.2])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_starts_where_the_first_column_enters(small_or_wide, l1_ratio, intercept, standardize):
    X, y = small_or_wide
    options = {"intercept": intercept, "standardize": standardize}
    path = fr.enet_path(X, y, l1_ratio=l1_ratio, n_lambdas=2, lambda_min_ratio=0.99, **options)
    Z, target, _ = centre_and_scale(X, y, **options)
    assert_allclose(path.lambdas[0], abs(Z.T @ target).max() / (len(y) * l1_ratio))
    assert path.n_nonzero[0] == 0 < path.n_nonzero[1]


@pytest.mark.parametrize(("n_columns", "ratio"), [(19, 1e-4), (20, 1e-2), (21, 1e-2)])
def test_is_geometric_and_ends_lower_when_rows_outnumber_columns(n_columns, ratio):
    lambdas = fr.lasso_path(*regression(20, n_columns)).lambdas
    assert len(lambdas) == 100
    assert_allclose(lambdas[1:] / lambdas[:-1], ratio ** (1 / 99))


def test_can_have_one_lambda(library):
    assert library.lasso_path(*regression(), n_lambdas=1).n_nonzero.tolist() == [0]
