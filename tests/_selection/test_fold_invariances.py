"""What must leave a cross-validation unchanged."""

import numpy as np
import pytest
from loops import assert_same_scores, looped, splits_of
from numpy.testing import assert_allclose, assert_array_equal
from problems import regression
from scipy import sparse

import fastreg as fr
from fastreg import _threads


@pytest.fixture(params=[(61, 12, 1), (41, 230, 1), (61, 12, 34), (41, 230, 3)], ids=str)
def data(request):
    n, p, n_responses = request.param
    X, y = regression(n, p)
    return X, (y[:, None] + np.random.default_rng(3).normal(size=(n, n_responses))).squeeze()


def test_integer_weights_are_repeated_rows(fit, data, short):
    X, y = data
    counts, labels = np.arange(len(y)) % 4, np.arange(len(y)) % 3
    options = short | ({} if fit is fr.gd_path else {"lambda_min_ratio": 0.01})
    weighted = fit(X, y, sample_weight=counts, cv=labels, **options)
    repeated = fit(X.repeat(counts, 0), y.repeat(counts, 0), cv=labels.repeat(counts), **options)
    assert_allclose(weighted.lambdas, repeated.lambdas, rtol=1e-6)
    assert_same_scores(weighted.cv, repeated.cv)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("by_label", [False, True])
def test_a_row_without_weight_is_a_dropped_row(fit, data, short, by_label, form):
    X, y = (array.copy() for array in data)
    labels = np.arange(len(y)) % 4
    kept = (labels != 2) & (np.arange(len(y)) > 0)
    X[~kept], y[~kept] = -1e12, 1e12
    weighted = fit(form(X), y, sample_weight=kept, cv=labels if by_label else 3, **short)
    dropped = fit(X[kept], y[kept], cv=labels[kept] if by_label else 3, **short)
    assert_allclose(weighted.lambdas, dropped.lambdas, rtol=1e-6)
    assert_same_scores(weighted.cv, dropped.cv)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("size", [3, 1e12])
@pytest.mark.parametrize("row", [0, 7])
def test_a_held_out_row_leaves_its_folds_model_alone(fit, data, row, size, form):
    X, y = (array.copy() for array in data)
    labels = np.arange(len(y)) % 3
    options = {"lambdas": [1, 0.3, 0.1], "tol": 1e-11}
    if fit is fr.gd_path:
        options = {"step": 0.004, "n_steps": 20}
    before = fit(form(X), y, cv=labels, cv_predictions=True, **options).cv.predictions
    X[row, :5], y[row] = size, -size
    after = fit(form(X), y, cv=labels, cv_predictions=True, **options).cv.predictions
    others = (labels == labels[row]) & (np.arange(len(y)) != row)
    assert_allclose(after[others], before[others], atol=1e-6)


def test_threads_change_only_rounding_and_a_repeat_changes_nothing(fit, data, short, monkeypatch):
    monkeypatch.setattr(_threads, "WORK_PER_THREAD", 1)
    alone, first, second = (fit(*data, cv=5, n_threads=count, **short) for count in (1, 3, 3))
    assert_same_scores(first.cv, alone.cv)
    assert_array_equal(first.cv.fold_losses, second.cv.fold_losses)
    assert_array_equal(first.coefs, second.coefs)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-100, 1e10), (1e100, 1e-100), (1, 1e100)])
def test_units_do_not_matter(fit, data, short, x_unit, y_unit):
    X, y = data
    options = short | {"cv": 3} | ({"l1_ratio": 1} if fit is fr.enet_path else {})
    path, scaled = fit(X, y, **options), fit(X * x_unit, y * y_unit, **options)
    assert_allclose(scaled.cv.mean / y_unit**2, path.cv.mean, rtol=1e-6)
    assert_allclose(scaled.cv.se / y_unit**2, path.cv.se, rtol=1e-5)


def test_a_column_that_is_constant_in_a_fold(fit, data, short):
    X, y = data
    labels = np.arange(len(y)) % 3
    X = np.column_stack([0.1 + (labels == 0), 1e6 + 0.1 * (np.arange(len(y)) == 1), X])
    path = fit(X, y, cv=labels, **short)
    assert_same_scores(path.cv, looped(fit, X, y, path, splits_of(labels), **short))


@pytest.mark.parametrize("n", [2, 3, 30])
def test_a_constant_response_is_predicted_exactly(fit, data, short, n):
    path = fit(data[0][:n], np.full_like(data[1][:n], 0.1), cv=2, **short)
    assert_allclose(path.cv.mean, 0, atol=1e-30)
    for rule in "min", "1se", "aic", "bic", "gcv":
        assert not path.best(rule).coef.any()
