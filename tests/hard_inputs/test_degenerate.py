"""Singular and nearly singular problems have the optimum's coefficients, not only its objective."""

import numpy as np
import pytest
from hard_inputs.exact import Exact, assert_optimal, assert_right_path
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_certified, least_squares

import fastreg as fr


def test_constant_columns_under_uneven_weights_and_at_lambda_zero(data, standardize, form):
    X, y = data
    weights = np.random.default_rng(1).lognormal(0, 2, len(y))
    weights[::9] = 0
    X[:, 5:9] = 0, 0.1, 1e6 + 0.1, 0.3
    X[::9, 8] = 7  # constant wherever there is weight
    options = {"standardize": standardize, "sample_weight": weights}
    path = fr.lasso_path(form(X), y, lambdas=[0.3, 0.01, 0], **options)
    assert path.converged.all()
    assert not path.coefs[:, 5:9].any()
    assert_optimal(X, y, fr.lasso_path(form(X), y, lambdas=[0.3, 0.01], **options), **options)


@pytest.mark.parametrize(("mean", "spread"), [(0, 1e-30), (1, 1e-12), (1e6, 1e-7)])
def test_a_tiny_but_real_spread_survives(data, form, mean, spread):
    X, y = data
    X[:, 0] = mean + spread * X[:, 0]
    path = fr.lasso_path(form(X), y)
    assert path.coefs[-1, 0] * spread > 1
    assert_right_path(X, y, path)


def test_a_constant_column_stands_in_for_a_missing_intercept(data, standardize, form):
    X, y = data
    X[:, 7] = 0.1
    options = {"standardize": standardize, "intercept": False}
    assert_right_path(X, y + 30, fr.lasso_path(form(X), y + 30, **options), **options)


@pytest.mark.parametrize("level", [0, 0.1, 1e9 + 0.1])
def test_y_that_is_constant_where_it_has_weight(data, standardize, form, level):
    X, y = data
    weights = np.arange(len(y)) % 4 / 7
    y[weights > 0] = level
    path = fr.lasso_path(form(X), y, sample_weight=weights, standardize=standardize)
    assert path.converged.all()
    assert not path.coefs.any()
    assert_array_equal(path.intercepts, level)
    assert np.isfinite([path.lambdas, path.gaps, path.deviance_ratio]).all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (2, 1), (2, 7), (40, 1)], ids=str)
def test_the_smallest_shapes(shape, standardize, form, intercept):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    options = {"standardize": standardize, "intercept": intercept, "l1_ratio": 0.5}
    assert_right_path(X, y, fr.enet_path(form(X), y, **options), every=33, **options)


def test_duplicates_share_the_coefficient_of_the_original(data, standardize, form):
    X, y = data
    path = fr.lasso_path(form(np.hstack([X, -X, X])), y, standardize=standardize)
    assert path.converged.all()
    first, negated, last = np.split(path.coefs, 3, axis=1)
    exact, merged = Exact(X, y, standardize=standardize), first - negated + last
    assert_allclose(abs(first) + abs(negated) + abs(last), abs(merged), atol=1e-6)
    for lam, coef in zip(path.lambdas[::11], merged[::11], strict=True):
        assert_allclose(coef, exact.solve(lam, coef), atol=1e-3)


@pytest.mark.parametrize("n_rows", [40, 300])
def test_full_one_hot_blocks(n_rows, standardize, form):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(k)[rng.integers(k, size=n_rows)] for k in (2, 2, 3, 10, 50)])
    y = X @ rng.standard_normal(X.shape[1]) + rng.standard_normal(n_rows)
    path = fr.lasso_path(form(X.astype(bool)), y, standardize=standardize)
    assert_certified(X, y, path, standardize=standardize)


@pytest.mark.parametrize("l1_ratio", [1, 0.9])
def test_genotypes_with_thousands_of_repeats(standardize, form, l1_ratio):
    rng = np.random.default_rng(0)
    distinct = rng.binomial(2, rng.uniform(0.02, 0.5, 100), (40, 100)).astype(np.int8)
    X = distinct[:, rng.integers(100, size=2100)]
    y = distinct[:, :5].sum(axis=1) + rng.standard_normal(40)
    options = {"standardize": standardize, "l1_ratio": l1_ratio}
    assert_certified(X, y, fr.enet_path(form(X), y, n_lambdas=20, **options), **options)


def all_correlations_near_one(rng, n, p):
    return rng.standard_normal((n, 1)) + 0.01 * rng.standard_normal((n, p))


def raw_powers(rng, n, p):
    return rng.random((n, 1)) ** np.arange(1, 13)


def spectra(rng, n, p):
    peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((6, 1))) / 0.15) ** 2))
    return 1 + rng.random((n, 6)) @ peaks + 1e-4 * rng.standard_normal((n, p))


@pytest.mark.parametrize("make", [all_correlations_near_one, raw_powers, spectra])
def test_nearly_collinear_columns_have_the_support_of_the_optimum(data, standardize, form, make):
    rng = np.random.default_rng(0)
    X = make(rng, *data[0].shape)
    y = X[:, :: X.shape[1] // 5][:, :5] @ [2, -1.5, 1, 1, -0.5] + 0.01 * data[1]
    path = fr.lasso_path(form(X), y, standardize=standardize)
    assert_right_path(X, y, path, standardize=standardize)
    exact = Exact(X, y, standardize=standardize)
    for lam, coef in zip(path.lambdas[1::7], path.coefs[1::7], strict=True):
        assert_array_equal(coef != 0, exact.solve(lam, coef) != 0)


def test_a_cold_start_on_noiseless_data_has_exactly_the_optimum(standardize, form):
    X = np.random.default_rng(0).standard_normal((50, 100))
    y = X[:, :5].sum(axis=1)
    model = fr.lasso(form(X), y, 1e-5, standardize=standardize)
    best = Exact(X, y, standardize=standardize).solve(1e-5, np.arange(100) < 5)
    assert_array_equal(model.coef != 0, best != 0)
    assert_allclose(model.coef, best, atol=1e-9)


def test_lambda_zero_with_a_repeated_column_has_the_least_squares_fit(data, standardize, form):
    X, y = data
    X[:, 6] = X[:, 0]
    model = fr.lasso(form(X), y, 0, standardize=standardize)
    best = least_squares(X, y)
    assert model.converged
    assert_allclose(model.predict(X), best[0] + X @ best[1:], atol=1e-8)
