"""Degrees of freedom, against how far the fitted means follow y, and against plain formulas."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import outcomes, regression
from scipy import sparse

import fastreg as fr
from fastreg._methods import degrees, support


def divergence(X, y, n_intercepts=1, step=1e-5, **options):
    """The sum of each fitted mean's slope in its own y (Stein, 1981), less the intercepts'."""

    def fitted(y):
        path = fr.enet_path(X, y, tol=1e-15, on_warning=lambda warning: None, **options)
        return path.predict(X, offset=options.get("offset")).swapaxes(0, 1).reshape(len(path), -1)

    base, nudges = fitted(y), step * np.eye(y.size).reshape(-1, *y.shape)
    slopes = [(fitted(y + nudge) - base)[:, i] / step for i, nudge in enumerate(nudges)]
    return np.sum(slopes, axis=0) - n_intercepts


def inner_response(family, n, p, n_outputs=1):
    """A y that can move either way."""
    X, y = outcomes(family, n, p, n_outputs=n_outputs)
    noise = np.random.default_rng(2).uniform(0.05, 0.15, y.shape)
    return X, 0.8 * y + noise


OPTIONS = {
    "net": {"l1_ratio": 0.4},
    "ridge": {"l1_ratio": 0},
    "lasso": {"l1_ratio": 1},
    "groups": {"l1_ratio": 1, "groups": True},
    "groups in raw units": {"l1_ratio": 0.6, "groups": True, "standardize": False},
    "no intercept": {"l1_ratio": 0.4, "intercept": False},
    "bounds": {"l1_ratio": 0.4, "bounds": (-0.1, 0.2)},
    "bounded ridge": {"l1_ratio": 0, "bounds": (-0.1, 0.2)},
    "free columns": {"l1_ratio": 0, "penalty_factor": True},
}


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("shape", [(24, 7), (12, 60)])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_df_is_the_divergence_of_the_fitted_means(family, shape, name):
    (X, y), (n, p) = inner_response(family, *shape), shape
    options = OPTIONS[name] | {"family": family, "lambdas": [0.03, 0.3, 0.1]}
    options |= {"sample_weight": np.arange(n) % 5 / 2, "offset": np.linspace(-0.3, 0.3, n)}
    if "groups" in options:
        options["groups"] = np.arange(p) // 3
    if "penalty_factor" in options:
        options["penalty_factor"] = np.arange(p) / 4
    expected = divergence(X, y, options.get("intercept", True), **options)
    assert_allclose(fr.enet_path(X, y, tol=1e-12, **options).df, expected, atol=5e-3)


@pytest.mark.parametrize(("l1_ratio", "groups"), [(1, None), (0.5, [0, 0, 1, 1, 2]), (0, None)])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_multi_task(family, l1_ratio, groups):
    X, Y = inner_response(family, 15, 5, n_outputs=3)
    options = {"family": family, "l1_ratio": l1_ratio, "groups": groups, "lambdas": [0.3, 0.05]}
    path = fr.enet_path(X, Y, multi_task=True, tol=1e-12, **options)
    assert_allclose(path.df, divergence(X, Y, 3, multi_task=True, **options), atol=5e-3)


@pytest.mark.parametrize("bounds", [None, (-0.5, 0.5)])
def test_a_relaxed_fit(bounds):
    X, y = regression(25, 8)
    options = {"l1_ratio": 0.5, "relax": 0.3, "lambdas": [0.2, 1, 0.5], "bounds": bounds}
    assert_allclose(fr.enet_path(X, y, **options).df, divergence(X, y, **options), atol=5e-3)


@pytest.mark.parametrize("multi_task", [False, True])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_multinomial_df_is_the_divergence(l1_ratio, multi_task):
    """Each row stands once for each class, so that its weights are its shares of the classes."""
    X, y = outcomes("multinomial", 14, 4)
    shares = 0.1 + 0.7 * np.eye(3)[y]
    options = {"l1_ratio": l1_ratio, "multi_task": multi_task, "lambdas": [0.1, 0.02], "tol": 1e-13}

    def fit(shares):
        rows = X.repeat(3, axis=0), np.tile(np.arange(3), len(X))
        return fr.enet_path(*rows, sample_weight=shares.ravel(), family="multinomial", **options)

    path, total = fit(shares), 0
    for i, k in np.ndindex(len(X), 2):
        nudged = shares.copy()
        nudged[i, [k, 2]] += 1e-4, -1e-4
        total += (fit(nudged).predict(X) - path.predict(X))[i, :, k] / 1e-4
    assert_allclose(path.df, total - 2, atol=1e-2)


def test_without_a_penalty_df_is_the_rank():
    X, y = outcomes("multinomial", 200, 4)
    dummies, twice = np.eye(4)[np.arange(200) % 4], np.hstack([X, X])
    assert fr.lasso_path(X, y, family="multinomial", lambdas=[0]).df == 8
    assert fr.lasso_path(twice, y, family="multinomial", lambdas=[0]).df == 8
    assert fr.lasso_path(dummies, y, groups=[0] * 4, lambdas=[0]).df == 3
    assert fr.lasso_path(dummies, y, groups=[0] * 4, lambdas=[1e-8]).df == pytest.approx(3, 1e-5)
    assert fr.lasso_path(dummies, y, family="poisson", lambdas=[0]).df == 3
    assert fr.lasso_path(twice, y, lambdas=[0]).df == 4
    assert fr.enet_path(twice, X.sum(axis=1), lambdas=[1e-3], relax=True).df == pytest.approx(4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("shape", [(60, 4), (40, 150), (9000, 40)])
def test_a_lassos_df_is_the_rank_of_its_support(shape, family, form):
    X, y = outcomes(family, *shape)
    X = np.hstack([X, -2 * X])
    # Proximal steps treat the copies alike, so both come in.
    options = {"n_lambdas": 4, "lambda_min_ratio": 0.02, "solver": "fista", "tol": 1e-4}
    path = fr.lasso_path(form(X), y, family=family, **options)
    ranks = [np.linalg.matrix_rank((X - X.mean(axis=0)) * (coef != 0)) for coef in path.coefs]
    assert path.df.tolist() == ranks
    assert path.n_nonzero[-1] > ranks[-1]


def test_a_sample_of_many_rows_estimates_the_trace():
    X, y = outcomes("binomial", 20_000, 30)
    path = fr.ridge_path(X, y, family="binomial", lambdas=[0.1])
    chances, Z = path.predict(X), np.column_stack([X / X.std(axis=0), np.ones(len(X))])
    hessian = Z.T @ (chances * (1 - chances) * Z) / len(X)
    exact = np.linalg.solve(hessian + np.diag([0.1] * 30 + [0]), hessian).trace() - 1
    assert path.df[0] == pytest.approx(exact, rel=0.01)


def test_groups_too_large_to_keep_count_as_if_uncorrelated(monkeypatch):
    monkeypatch.setattr(support, "ROOM", 1000)
    X = sparse.eye_array(4000, format="csc")[:, :1800]
    y = np.random.default_rng(0).standard_normal(4000)
    path = fr.lasso_path(X, y, groups=np.arange(1800) // 3, intercept=False, n_lambdas=5)
    norms = np.linalg.norm(path.coefs.reshape(5, -1, 3), axis=2)
    shrunk = norms / np.linalg.norm(y[:1800].reshape(-1, 3), axis=1)
    assert_allclose(path.df, ((norms > 0) + 2 * shrunk).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_df_does_not_need_the_callers_arrays(family):
    X, y = outcomes(family, 30, 300)
    offset = np.linspace(0, 1, 30)
    path, twin = (fr.enet_path(X, y, family=family, offset=offset, n_lambdas=5) for _ in range(2))
    expected, reference = twin.df, weakref.ref(X)
    X[:], offset[:] = 0, 9
    del X
    gc.collect()
    assert reference() is None
    assert_allclose(path.df, expected)


@pytest.mark.parametrize("shape", [(60, 12), (15, 90)])
@pytest.mark.parametrize("penalty", ["net", "groups", "relaxed"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_sparse_columns_have_the_df_of_dense_ones(family, penalty, shape):
    X, y = outcomes(family, *shape)
    X = X * (X > 0.3)
    options = {"family": family, "l1_ratio": 0.1, "lambdas": [0.3, 0.03], "tol": 1e-12}
    options["groups"] = np.arange(shape[1]) // 3 if penalty == "groups" else None
    options["relax"] = 0.5 if (penalty, family) == ("relaxed", "gaussian") else False
    dense, thin = (fr.enet_path(form(X), y, **options) for form in (np.array, sparse.csc_array))
    assert_allclose(thin.df, dense.df, atol=1e-3)


def test_a_sparse_ridge_beyond_the_dense_room_has_its_exact_df(monkeypatch):
    monkeypatch.setattr(support, "ROOM", 2000)
    X = sparse.random_array((200, 100), density=0.05, rng=0)
    y = np.random.default_rng(0).random(200) < 0.5
    path = fr.ridge_path(X, y, family="binomial", lambdas=[1, 0.05])
    Z = np.column_stack([X.toarray() / X.toarray().std(axis=0), np.ones(200)])
    for lam, df, chances in zip(path.lambdas, path.df, path.predict(X).T, strict=True):
        hessian = Z.T * chances * (1 - chances) @ Z / 200
        hat = np.linalg.solve(hessian + np.diag([lam] * 100 + [0]), hessian)
        assert df == pytest.approx(hat.trace() - 1)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_dear_traces_are_interpolated(l1_ratio, monkeypatch):
    X, y = outcomes("binomial", 400, 60)
    lambdas = np.random.default_rng(0).permutation(np.geomspace(0.1, 1e-3, 30))
    options = {"family": "binomial", "l1_ratio": l1_ratio, "lambdas": lambdas}
    exact = fr.enet_path(X, y, **options).df
    monkeypatch.setattr(degrees, "DEAR", 0)
    interpolated = fr.enet_path(X, y, **options).df
    assert_allclose(interpolated, exact, rtol=0.02)
    assert (interpolated != exact).sum() > 20


def test_pickling_a_large_ridge_neither_works_out_df_nor_loses_it(monkeypatch):
    monkeypatch.setattr(degrees, "TOO_DEAR_TO_SAVE", 0)
    path = fr.ridge_path(*outcomes("binomial"), family="binomial", n_lambdas=3)
    assert np.isnan(pickle.loads(pickle.dumps(path)).df).all()
    assert np.isfinite(path.df).all()
    assert_allclose(pickle.loads(pickle.dumps(path)).df, path.df)
