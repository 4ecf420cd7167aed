"""Where many refits are equally good, the one of least norm is taken."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import outcomes, regression
from scipy.optimize import minimize

import fastreg as fr

X, y = regression(24, 90)
OPTIONS = {"l1_ratio": 0.1, "relax": 1, "lambdas": [1, 0.1]}


@pytest.mark.parametrize("standardize", [True, False])
def test_more_columns_than_rows(standardize):
    path = fr.enet_path(X, y, standardize=standardize, **OPTIONS)
    used = path.coefs[1] != 0
    scales = X[:, used].std(axis=0) if standardize else 1
    expected = np.linalg.pinv((X - X.mean(axis=0))[:, used] / scales) @ y / scales
    assert used.sum() > 24
    assert_allclose(path.coefs[1, used], expected, atol=1e-9)
    assert_allclose(path.predict(X)[:, 1], y)


def test_within_bounds():
    options = {"bounds": (-0.1, np.inf), "standardize": False, "l1_ratio": 0.01}
    model, used = fr.enet(X, y, 0.1, relax=1, **options), fr.enet(X, y, 0.1, **options).coef != 0
    Z, target = (X - X.mean(axis=0))[1:, used], (y - y.mean())[1:]
    fits = {"type": "eq", "fun": lambda b: Z @ b - target, "jac": lambda b: Z}
    start, bounds = np.zeros(used.sum()), [(-0.1, None)] * used.sum()
    best = minimize(lambda b: b @ b, start, bounds=bounds, constraints=fits, tol=1e-12)
    assert best.success and best.x.min() == pytest.approx(-0.1)
    assert_allclose(model.coef[used], best.x, atol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial"])
def test_copies_of_a_column_share_its_coefficient(family):
    X, y = outcomes(family, 200, 4)
    twice = fr.enet(np.hstack([X, X]), y, 1e-3, family=family, relax=1)
    assert_allclose(twice.coef[..., :4], twice.coef[..., 4:], atol=1e-7)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
def test_cross_validation_equals_a_loop_whatever_the_order_of_the_columns():
    folds = np.arange(24) % 4
    path = fr.enet_path(X, y, cv=folds, cv_predictions=True, **OPTIONS)
    for fold in range(4):
        own = fr.enet_path(X[folds != fold, ::-1], y[folds != fold], **OPTIONS)
        assert_allclose(path.cv.predictions[folds == fold], own.predict(X[folds == fold, ::-1]))
