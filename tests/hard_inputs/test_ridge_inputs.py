"""Ridge on badly scaled and degenerate data, against 80-digit arithmetic."""

import tracemalloc
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fastreg as fr
from fastreg import reference

pytestmark = pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
decimals = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])


def precise_ridge(X, y, lam, weights, standardize, left_out=None):
    """The coefficients and the residuals, by elimination on the normal equations."""
    with localcontext(prec=80):
        X, y, weights = decimals(X), decimals(y), decimals(weights)
        weights /= weights.sum()
        penalties = weights @ (X - weights @ X) ** 2 if standardize else decimals(X[0] * 0 + 1)
        if left_out is not None:
            weights[left_out] *= 0
        X, y = X - weights @ X / weights.sum(), y - weights @ y / weights.sum()
        system = X.T * weights @ np.column_stack([X, y])
        system[:, :-1] += np.diag(penalties * Decimal(lam))
        for j in range(len(system)):
            pivot = system[j] / system[j, j]
            system -= np.outer(system[:, j], pivot)
            system[j] = pivot
        return system[:, -1].astype(float), (y - X @ system[:, -1]).astype(float)


def small(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    return X, X[:, :3].sum(axis=1) + rng.standard_normal(len(X))


def fits(X, y, lambdas, **options):
    """The coefficients of a path, and of single fits, which take another route."""
    yield fr.ridge_path(X, y, lambdas=lambdas, **options).coefs
    yield np.array([fr.ridge(X, y, lam, **options).coef for lam in lambdas])


def unix_time(X):
    X[:, 0] = 1.7e9 + 3600 * X[:, 0]
    return X


HARD_COLUMNS = {
    "shifted": lambda X: X + 1e8,
    "unix time": unix_time,
    "float32": lambda X: (X + 5000).astype(np.float32),
    "one large": lambda X: X * np.append(1e8, np.ones(X.shape[1] - 1)),
    "one small": lambda X: X * np.append(1e-8, np.ones(X.shape[1] - 1)),
    "graded": lambda X: X * np.geomspace(1e-6, 1e6, X.shape[1]),
    "correlated": lambda X: X[:, :1] + 0.01 * X,
    "duplicated": lambda X: np.hstack([X[:, :-4], X[:, :4]]),
    "one-hot": lambda X: np.hstack([X[:, 4:], np.eye(4)[np.arange(len(X)) % 4]]),
}


@pytest.mark.parametrize("shape", [(40, 12), (12, 24)], ids=str)
@pytest.mark.parametrize("kind", HARD_COLUMNS)
def test_hard_columns(shape, kind, form, standardize):
    X, y = small(shape)
    X, y = HARD_COLUMNS[kind](X), y + 1e9
    lambdas, weights, spreads = [1, 1e-4, 0], np.linspace(1, 3, len(y)), X.std(axis=0, dtype=float)
    expected = [precise_ridge(X, y, lam or 1e-40, weights, standardize)[0] for lam in lambdas]
    for coefs in fits(form(X), y, lambdas, standardize=standardize, sample_weight=weights):
        assert_allclose(coefs * spreads, expected * spreads, rtol=1e-6, atol=1e-7)


def test_raw_powers(standardize):
    t = np.linspace(0.01, 1, 100)
    X, y = t[:, None] ** np.arange(1, 13), np.sin(6 * t) + 0.1 * small((100, 3))[1]
    lambdas = [1e-3, 1e-9, 1e-15, 0]
    expected = [precise_ridge(X, y, lam, np.ones(100), standardize)[0] for lam in lambdas]
    for coefs in fits(X, y, lambdas, standardize=standardize):
        assert_allclose(coefs, expected, rtol=1e-6)


@pytest.mark.parametrize("fit", [fr.ridge_path, fr.gd_path])
@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1, 1e-10), (1, 1e10), (1e-6, 1), (1e-150, 1), (1e150, 1)]
)
def test_units_change_nothing_else(fit, data, standardize, x_unit, y_unit):
    X, y = data
    options = {"standardize": standardize, "cv": "loo" if fit is fr.ridge_path else None}
    plain, scaled = fit(X, y, **options), fit(X * x_unit, y * y_unit, **options)
    assert_allclose(scaled.lambdas / (1 if standardize else x_unit**2), plain.lambdas)
    assert_allclose(scaled.coefs * x_unit / y_unit, plain.coefs, atol=1e-9)
    if plain.cv:
        assert_allclose(scaled.cv.mean / y_unit**2, plain.cv.mean)
        model = fr.ridge(X * x_unit, y * y_unit, scaled.lambdas[50], standardize=standardize)
        assert_allclose(model.coef * x_unit / y_unit, plain.coefs[50], atol=1e-9)


def test_constant_columns_get_exactly_zero(data, form, standardize):
    X, y = data
    options = {"standardize": standardize, "sample_weight": np.linspace(0.1, 3, len(y))}
    padded = form(np.hstack([np.tile([0, 0.1, 1e6 + 0.1], (len(y), 1)), X]))
    expected = reference.ridge_path(X, y, lambdas=[1, 0], **options).coefs
    for coefs in fits(padded, y, [1, 0], **options):
        assert not coefs[:, :3].any()
        assert_allclose(coefs[:, 3:], expected, atol=1e-10)
    assert not fr.gd_path(padded, y, **options).coefs[:, :3].any()


@pytest.mark.parametrize("fit", [fr.ridge_path, fr.gd_path])
@pytest.mark.parametrize("kind", ["constant y", "constant X", "one row"])
def test_nothing_to_learn(fit, data, form, kind):
    X, y = data
    X, y = {"constant y": (X, 0 * y + 0.1), "constant X": (0 * X + 3, y)}.get(kind, (X[:1], y[:1]))
    path = fit(form(X), y)
    assert not path.coefs.any()
    assert_allclose(path.intercepts, y.mean())
    assert not fr.ridge(form(X), y, 0).coef.any()


@pytest.mark.parametrize("shape", [(2, 5), (2, 1), (30, 1), (6, 5), (5, 5)], ids=str)
def test_lambda_zero_has_least_norm(shape, form):
    X, y = small(shape)
    expected = np.linalg.pinv(X - X.mean(axis=0), rtol=1e-12) @ y
    for coefs in fits(form(X), y, [0], standardize=False):
        assert_allclose(coefs[0], expected)


@pytest.mark.parametrize("shape", [(10, 16), (12, 9), (20, 5)], ids=str)
@pytest.mark.parametrize("heaviest", [1, 1e5, 1e11])
@pytest.mark.parametrize("spread", ["one heavy", "graded"])
def test_leave_one_out_near_lambda_zero(shape, standardize, heaviest, spread):
    X, y = small(shape)
    weights = np.geomspace(1, heaviest, len(y))
    weights[: -1 if spread == "one heavy" else 0], weights[0] = 1, 0
    path = fr.ridge_path(
        X, y, lambdas=[1, 1e-12], cv="loo", cv_predictions=True, sample_weight=weights,
        standardize=standardize,
    )  # fmt: skip
    for lam, predictions in zip(path.lambdas, path.cv.predictions.T, strict=True):
        expected = [precise_ridge(X, y, lam, weights, standardize, i)[1][i] for i in range(len(y))]
        assert_allclose((y - predictions)[1:], expected[1:], rtol=1e-6)


def test_leave_one_out_of_a_row_with_its_own_column_or_a_twin(standardize):
    for shape in (20, 5), (10, 16):
        X, y = small(shape)
        X[:, 0], X[2] = np.arange(len(y)) == 0, X[3] * (np.arange(shape[1]) > 0)
        options = {"lambdas": [1e-12, 0], "standardize": standardize}
        path = fr.ridge_path(X, y, cv="loo", cv_predictions=True, **options)
        assert_allclose(path.cv.predictions, reference.leave_one_out(X, y, **options), atol=1e-7)


def test_weights_are_repeated_or_dropped_rows(data):
    X, y = data
    counts = np.random.default_rng(0).integers(3, size=len(y))
    for fit in fr.ridge_path, fr.gd_path:
        weighted = fit(X, np.where(counts, y, 1e12), sample_weight=counts)
        repeated = fit(X.repeat(counts, axis=0), y.repeat(counts))
        assert_allclose(weighted.lambdas, repeated.lambdas)
        assert_allclose(weighted.coefs, repeated.coefs, atol=1e-9)


@pytest.mark.parametrize("shape", [(100, 1_000_000), (1_000_000, 8)], ids=str)
@pytest.mark.parametrize("call", ["ridge", "path", "loo", "descent"])
def test_long_sparse_data_needs_little_memory(shape, call):
    rng = np.random.default_rng(0)
    X = sparse.random_array(shape, density=5e4 / np.prod(shape), random_state=rng, format="csr")
    y = X @ rng.standard_normal(shape[1])
    calls = {
        "ridge": lambda: fr.ridge(X, y, 1e-3, n_threads=2),
        "path": lambda: fr.ridge_path(X, y, n_threads=2)[-1],
        "loo": lambda: fr.ridge_path(X, y, lambdas=[1, 1e-3], cv="loo", n_threads=2)[-1],
        "descent": lambda: fr.gd_path(X, y, n_threads=2)[-1],
    }
    tracemalloc.start()
    try:
        model, peak = calls[call](), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 24 * 8 * max(shape)
    assert np.var(y - model.predict(X)) < 0.01 * np.var(y)
