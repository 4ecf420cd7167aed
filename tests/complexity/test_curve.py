"""Curves against a fresh solve at each size."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import TimeSeriesSplit

import fastreg as fr
from fastreg.complexity import Polynomial, RandomFeatures, curve, nested

rng = np.random.default_rng(0)
X, X_TEST = rng.normal(size=(2, 40, 6))
Y, Y_TEST = (5 + np.sin(rows[:, 0]) + rng.normal(0, 0.3, 40) for rows in (X, X_TEST))
TEST = X_TEST, Y_TEST


def least_norm(features, y):
    means = features.mean(axis=0)
    coef = np.linalg.lstsq(features - means, y - y.mean(), rcond=1e-12)[0]
    return coef, y.mean() - means @ coef


def leading(X, size):
    return X[:, :size]


def not_nested(X, size):
    return np.tanh(X @ np.random.default_rng(size).normal(size=(X.shape[1], size)))


def degenerate(X, size):
    """A constant, a repeated and a dead column come first."""
    first = [np.full(len(X), 0.1), X[:, 0], X[:, 0], 0 * X[:, 0]]
    return np.column_stack([*first, not_nested(X, 90)])[:, :size]


@pytest.mark.parametrize("rows", [np.arange(40), np.arange(40) % 33], ids=["distinct", "repeated"])
@pytest.mark.parametrize(
    "features", [RandomFeatures(90), RandomFeatures(90, "fourier"), not_nested, degenerate]
)
def test_every_size_is_the_fit_of_least_norm(features, rows):
    sizes = [90, 1, 3, 20, 38, 39, 40, 41, 20, 60]
    result = curve(X[rows], Y, features, test=TEST, sizes=sizes)
    expand = features.fit(X[rows]) if isinstance(features, RandomFeatures) else features
    for i, size in enumerate(sizes):
        coef, intercept = least_norm(expand(X[rows], size), Y)
        train, test = (
            np.mean((y - expand(inputs, size) @ coef - intercept) ** 2)
            for inputs, y in ((X[rows], Y), TEST)
        )
        found = result.train[i], result.test[i], result.gap[i], result.norm[i]
        assert_allclose(found, [train, test, test - train, np.linalg.norm(coef)], 1e-8, 1e-12)
    assert result.threshold == 39


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("size", [10, 39, 80])
def test_a_penalty_is_ridge_on_the_features(size, standardize):
    features = RandomFeatures(size)
    model = curve(X, Y, features, lam=0.1, sizes=[size], standardize=standardize)
    ridge = fr.ridge(features(X), Y, 0.1, standardize=standardize)
    assert_allclose(model.best_model.predict(X_TEST), ridge.predict(features(X_TEST)), 1e-9)


def test_an_ill_conditioned_peak_matches_exact_arithmetic():
    left, right = (np.linalg.qr(rng.normal(size=(n, 8)))[0] for n in (8, 9))
    A = np.round(left * np.geomspace(1, 1e-9, 8) @ right.T * 2**45)
    features, y = np.vstack([A, -A.sum(axis=0)]), np.r_[1.0, np.zeros(7), -1]
    exact = np.vectorize(Fraction)(A)
    system = np.column_stack([exact @ exact.T, list(map(Fraction, y[:8]))])
    for i in range(8):
        pivot = system[i] / system[i, i]
        system -= np.outer(system[:, i], pivot)
        system[i] = pivot
    coef = (system[:, -1] @ exact).astype(float)
    result = curve(features, y, leading, sizes=[9])
    assert np.linalg.norm(result.best_model.coef - coef) < 1e-6 * np.linalg.norm(coef)
    assert result.train[0] < 1e-13


def test_nested_sizes_take_in_each_column_once(monkeypatch):
    absorbed, absorb = [], nested._absorb
    monkeypatch.setattr(nested, "_least_norm", None)
    monkeypatch.setattr(nested, "_absorb", lambda R, A: absorbed.append(len(A)) or absorb(R, A))
    curve(not_nested(X, 90), Y, leading, sizes=range(91))
    assert absorbed == [39, 40] + [1] * 50


@pytest.mark.parametrize("cv", [np.arange(40) % 3, TimeSeriesSplit(3)])
def test_each_fold_scales_its_own_inputs(cv):
    splits = cv.split(X) if hasattr(cv, "split") else [(cv != k, cv == k) for k in range(3)]
    errors = []
    for train, test in splits:
        features = RandomFeatures(50).fit(X[train])
        coef, intercept = least_norm(features(X[train]), Y[train])
        errors.extend(Y[test] - features(X[test]) @ coef - intercept)
    result = curve(X, Y, RandomFeatures, cv=cv, sizes=[50])
    assert_allclose(result.test, np.mean(np.square(errors)))


def test_cv_finds_the_degree_and_the_model_predicts_by_name():
    table = pd.DataFrame({"year": 2000 + X[:, 0], "dose": 1e-3 * X[:, 1]})
    y = X[:, 0] ** 2 * X[:, 1] - X[:, 0]
    result = pickle.loads(pickle.dumps(curve(table, y, Polynomial(5), cv="loo")))
    assert_array_equal(result.sizes, range(6))
    assert result.best_size == 3
    assert_allclose(result.best_model.predict(table[["dose", "year"]][:5]), y[:5], atol=1e-9)


def test_noise_is_fitted_exactly_from_the_threshold_on():
    result = curve(np.linspace(0, 1, 20), Y[:20], Polynomial(30))
    assert result.threshold == 19
    assert result.train[0] == pytest.approx(Y[:20].var())
    assert result.train[19:].max() < 1e-20 < 1e-6 < result.train[:19].min()
    assert result.test is None
    with pytest.raises(ValueError, match="needs held-out rows"):
        _ = result.best_size


def test_a_degree_that_overflows_on_test_rows_spoils_no_other():
    result = curve(X[:, 0], Y, Polynomial, test=([1e6], [5]), sizes=[0, 100])
    assert_allclose(result.test, [(Y.mean() - 5) ** 2, np.inf])


def test_default_sizes_are_dense_around_both_thresholds_which_the_plot_marks():
    result = curve(X, Y, RandomFeatures(1000), cv=4)
    assert {1, 28, 29, 30, 38, 39, 40, 1000} <= set(result.sizes)
    ax = result.plot(Figure().add_subplot())
    assert [line.get_xdata()[0] for line in ax.lines[-2:]] == [39, 29]
    assert_array_equal(ax.lines[1].get_ydata(), result.test)
    norms = result.plot(Figure().add_subplot(), norm=True).lines[0]
    assert_array_equal(norms.get_ydata(), result.norm)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"X": np.where(X > 2, np.nan, X)}, ValueError, "X must be finite.*row"),
        ({"y": Y[1:]}, ValueError, "y must have one value"),
        ({"lam": -1}, ValueError, "lam must be at least 0"),
        ({"cv": 3, "test": TEST}, ValueError, "not both"),
        ({"cv": 41}, ValueError, "needs that many rows"),
        ({"test": X_TEST}, TypeError, "test must be a pair"),
        ({"test": (X_TEST[:, 1:], Y_TEST)}, ValueError, "in test, X has 5 columns"),
        ({"features": "cubic"}, TypeError, "features must be"),
        ({"features": Polynomial}, TypeError, "give sizes"),
        ({"features": Polynomial(10**12)}, MemoryError, "a curve to degree"),
        ({"features": lambda X, size: X[1:], "sizes": [1]}, ValueError, "with 40 rows"),
        ({"features": lambda X, size: X * np.inf, "sizes": [1]}, ValueError, "must be finite"),
        ({"sizes": [1.5]}, TypeError, "sizes must be integers"),
        ({"sizes": [-1]}, ValueError, "sizes must be at least 0"),
        ({"sizes": []}, ValueError, "non-empty"),
    ],
)
def test_bad_input_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        curve(**{"X": X, "y": Y, "features": Polynomial(2)} | change)
