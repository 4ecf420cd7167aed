"""Sparse fits with little or no penalty are certified where no factor would fit in memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import lsqr

import fastreg as fr
from fastreg._solver.independence import SparseGram
from fastreg._threads import Team

N, P = 60_000, 12_000


def scattered(rng, n=N, p=P):
    rows, columns = rng.integers(n, size=30 * p), np.repeat(np.arange(p), 30)
    return sparse.csc_array((rng.standard_normal(30 * p), (rows, columns)), shape=(n, p))


def one_hot(rng):
    """Two whole factors, so two dependences."""
    levels = np.column_stack([np.arange(N) % P, P + rng.integers(50, size=N)]).ravel()
    return sparse.csc_array((np.ones(2 * N), (np.repeat(np.arange(N), 2), levels)))


@pytest.mark.parametrize("fit", [fr.lasso, fr.ridge])
@pytest.mark.parametrize("draw", [scattered, one_hot])
def test_least_squares(fit, draw):
    rng = np.random.default_rng(0)
    X = draw(rng)
    y = X @ rng.standard_normal(X.shape[1]) + rng.standard_normal(N)
    model, A = fit(X, y, 0, standardize=False), sparse.hstack([X, np.ones((N, 1))])
    assert model.converged
    assert_allclose(model.predict(X), A @ lsqr(A, y, atol=1e-14, btol=1e-14)[0], atol=1e-6)
    if fit is fr.ridge and draw is one_hot:  # the least norm
        assert_allclose([model.coef[:P].mean(), model.coef[P:].mean()], 0, atol=1e-9)


def test_counts():
    rng = np.random.default_rng(0)
    X = scattered(rng)
    y = 1 + rng.poisson(np.exp(X @ rng.normal(0, 0.1, P)))
    model = fr.ridge(X, y, 0, family="poisson")
    assert model.converged
    assert_allclose(X.T @ (y - model.predict(X)), 0, atol=1e-6)


def test_a_nearly_collinear_pair_is_not_certified_short_of_its_optimum():
    rng = np.random.default_rng(0)
    X = scattered(rng)
    hidden = X[:, [0]].multiply(rng.standard_normal((N, 1)))
    y = 100 * hidden.toarray()[:, 0] + rng.standard_normal(N)
    near = sparse.hstack([X, X[:, [0]] + 1e-10 * hidden], "csc")
    plain = sparse.hstack([X, hidden], "csc")
    model = fr.ridge(near, y, 0, max_iter=2000, on_warning=lambda warning: None)
    loss = np.mean((y - model.predict(near)) ** 2)
    least = np.mean((y - fr.ridge(plain, y, 0).predict(plain)) ** 2)
    assert 1 - least / loss <= model.gap + 1e-6


def test_wide_ridge_at_a_tight_tolerance():
    rng = np.random.default_rng(0)
    X, y = scattered(rng, 2500, 40_000), rng.standard_normal(2500)
    assert fr.ridge(X, y, 1e-5, tol=1e-10).converged


@pytest.mark.parametrize("seed", range(8))
def test_the_least_eigenvalue_is_bounded_closely(seed):
    rng = np.random.default_rng(seed)
    Z = scattered(rng, 400, 100).T.toarray() / 100
    Z[0] = Z[1] + 10 ** -(seed / 3) * Z[0]
    weights = rng.lognormal(0, 1, 400)
    least = np.linalg.eigvalsh(Z * weights @ Z.T)[0]
    bound = SparseGram(sparse.csr_array(Z), 10_000, Team(1)).least_eigenvalue(weights)
    assert least / 100 < bound <= least
