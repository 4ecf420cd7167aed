"""Metrics for which higher is better, against the same metrics as losses."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import outcomes, regression
from sklearn import metrics
from sklearn.metrics import get_scorer, r2_score, roc_auc_score

import fastreg as fr

X, y = regression(60, 8)


def closeness(y, predicted):
    return -np.mean((y - predicted) ** 2)


@pytest.mark.parametrize("metric", [closeness, get_scorer("neg_mean_squared_error")])
@pytest.mark.parametrize(
    ("call", "options"),
    [
        (fr.lasso_path, {"cv": 3, "n_lambdas": 6, "relax": True}),
        (fr.enet_path, {"cv": 3, "n_lambdas": 6, "l1_ratio": [0.01, 1, 0.1]}),
        (fr.ridge_path, {"cv": "loo", "n_lambdas": 6}),
        (fr.gd_path, {"validation": 0.3, "patience": 5, "n_steps": 200}),
    ],
)
def test_a_negated_loss_makes_the_same_choices(call, options, metric):
    path, expected = call(X, y, metric=metric, **options), call(X, y, **options)
    assert path.cv.higher_is_better and not expected.cv.higher_is_better
    assert_allclose(path.cv.mean, -expected.cv.mean)
    assert_allclose(path.best().coef, expected.best().coef)
    assert path.best().coef.any()


def test_the_direction_is_printed_drawn_and_saved():
    path, stream = fr.lasso_path(X, y, cv=3, n_lambdas=8, metric=r2_score), io.BytesIO()
    path.save(stream)
    stream.seek(0)
    path, best = fr.load(stream), path.cv.mean.argmax()
    assert path.best().lam == path.lambdas[best] < path.cv.lambda_1se < path.lambdas[0]
    assert f"at index {best}," in str(path)
    plt.switch_backend("agg")
    assert "higher is better" in path.cv.plot().get_ylabel()
    plt.close("all")


@pytest.mark.parametrize("metric", [r2_score, get_scorer("r2")])
@pytest.mark.parametrize("call", [fr.ridge_path, fr.lasso_path])
def test_r2_scores_the_rows_left_out_together(call, metric):
    path, plain = (call(X, y, cv="loo", n_lambdas=6, metric=each) for each in (metric, "mse"))
    assert_allclose(path.cv.mean, 1 - plain.cv.mean / y.var())
    assert path.best().lam == plain.best().lam
    assert path.cv.predictions is None


@pytest.mark.parametrize(
    ("family", "metric", "name", "sign"),
    [
        ("binomial", roc_auc_score, "auc", 1),
        ("binomial", get_scorer("roc_auc"), "auc", 1),
        ("binomial", get_scorer("neg_log_loss"), "deviance", -2),
        ("multinomial", get_scorer("neg_log_loss"), "deviance", -2),
        ("poisson", get_scorer("neg_mean_poisson_deviance"), "deviance", -1),
        ("poisson", metrics.mean_poisson_deviance, "deviance", 1),
    ],
)
def test_families(family, metric, name, sign):
    X, y = outcomes(family)
    y = y if family == "poisson" else np.array(["ash", "elm", "oak"])[y]
    options = {"family": family, "cv": 3, "n_lambdas": 6, "sample_weight": 1 + np.arange(80) % 3}
    path, expected = (fr.lasso_path(X, y, metric=each, **options) for each in (metric, name))
    assert_allclose(sign * path.cv.mean, expected.cv.mean)
    assert path.best().lam == expected.best().lam


@pytest.mark.parametrize(
    ("metric", "is_gain"),
    [
        (metrics.median_absolute_error, False),
        (metrics.max_error, False),
        (metrics.log_loss, False),
        (lambda y, p: np.mean(p - y), False),
        (lambda y, p: 1.0, False),
        (lambda y, p: np.mean((p > 0.5) == y), True),
        (lambda y, p: np.corrcoef(y, p)[0, 1] ** 2, True),
        (metrics.average_precision_score, True),
    ],
)
def test_which_way_a_function_runs(metric, is_gain):
    X, y = outcomes("binomial")
    options = {"family": "binomial", "cv": 3, "n_lambdas": 4, "on_warning": lambda warning: None}
    assert fr.ridge_path(X, y, metric=metric, **options).cv.higher_is_better is is_gain


def test_a_ranking_of_classes_refuses_to_leave_one_out():
    with pytest.raises(ValueError, match="cannot take cv='loo'"):
        fr.lasso_path(X, y > 3, family="binomial", cv="loo", metric=roc_auc_score)
