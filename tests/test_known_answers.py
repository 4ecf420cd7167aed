"""Closed forms and published results, for the engine and the reference alike."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import centre_and_scale, least_squares, sklearn_coefs
from problems import orthogonal, regression
from sklearn.datasets import load_diabetes


@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
def test_orthogonal_design_soft_thresholds_least_squares_at_lambda(library, l1_ratio):
    X, y = orthogonal()
    path = library.enet_path(X, y, l1_ratio=l1_ratio, n_lambdas=20, standardize=False, tol=1e-12)
    slopes, lam = least_squares(X, y)[1:], path.lambdas[:, None]
    thresholded = np.sign(slopes) * np.maximum(np.abs(slopes) - l1_ratio * lam, 0)
    assert_allclose(path.coefs, thresholded / (1 + (1 - l1_ratio) * lam), atol=1e-9)
    assert_allclose(path.intercepts, y.mean())


def test_lambda_zero_is_least_squares(library):
    X, y = regression()
    model = library.lasso(X, y, 0, tol=1e-14)
    assert model.converged
    assert_allclose([model.intercept, *model.coef], least_squares(X, y), atol=1e-6)


def test_l1_ratio_zero_is_ridge(library):
    X, y = regression()
    Z, target, scales = centre_and_scale(X, y)
    expected = np.linalg.solve(Z.T @ Z + len(y) * 0.3 * np.eye(X.shape[1]), Z.T @ target) / scales
    assert_allclose(library.enet(X, y, 0.3, l1_ratio=0, tol=1e-14).coef, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(100, 20), (30, 60)], ids=str)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_agrees_with_scikit_learn(library, shape, l1_ratio, intercept, standardize):
    X, y = regression(*shape)
    options = {"l1_ratio": l1_ratio, "intercept": intercept, "standardize": standardize}
    path = library.enet_path(X, y, n_lambdas=6, lambda_min_ratio=0.05, tol=1e-13, **options)
    expected = sklearn_coefs(X, y, path.lambdas, **options)
    assert_allclose(path.coefs, expected, atol=1e-5 if l1_ratio < 1 else 1e-8)
    assert_allclose(path.intercepts, intercept * (y.mean() - path.coefs @ X.mean(axis=0)))


def test_elastic_net_groups_correlated_columns_where_the_lasso_picks_among_them(library):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(200)
    X = rng.standard_normal((200, 10))
    X[:, :3] = signal[:, None] + 0.02 * X[:, :3]
    y = 3 * signal + rng.standard_normal(200)

    grouped = library.enet(X, y, 0.5, l1_ratio=0.5, tol=1e-10).coef[:3]
    assert grouped.min() > 0.97 * grouped.max() > 0
    assert np.count_nonzero(library.lasso(X, y, 0.5).coef[:3]) < 3


def test_elastic_net_gives_identical_columns_identical_coefficients(library):
    X, y = regression()
    coef = library.enet(np.hstack([X, X]), y, 0.2, tol=1e-13).coef
    assert coef.any()
    assert_allclose(coef[:20], coef[20:], atol=1e-5)


def test_diabetes_columns_enter_in_the_order_of_the_lars_paper(library):
    X, y = load_diabetes(return_X_y=True)
    path = library.lasso_path(X, y, n_lambdas=150, lambda_min_ratio=4e-3)
    first_step = (path.coefs != 0).argmax(axis=0)
    in_published_order = first_step[np.array([3, 9, 4, 7, 2, 10, 5, 8, 6, 1]) - 1]
    assert np.all(np.diff(in_published_order) > 0)


@pytest.mark.parametrize(("method", "lam"), [("lasso", 0.2092), ("ls", 0.0)])
def test_table_3_3_of_the_elements_of_statistical_learning(
    library, data_folder, load_data, method, lam
):
    published = json.loads((data_folder / "esl_table_3_3.json").read_text())[method]
    prostate = load_data("prostate")
    X, y, train = prostate["X"], prostate["y"], prostate["train"]
    # The book scales over all 97 rows, and its lasso standardizes the training rows again.
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    model = library.lasso(X[train], y[train], lam, tol=1e-12)

    expected = np.array([float(entry or 0) for entry in published["coef"]])
    assert_allclose([model.intercept, *model.coef], expected, atol=5e-4)
    assert np.array_equal(model.coef != 0, expected[1:] != 0)
    test_error = np.mean((y[~train] - model.predict(X[~train])) ** 2)
    assert test_error == pytest.approx(float(published["test_error"]), abs=5e-4)
