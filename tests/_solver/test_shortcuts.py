"""The routes that only larger or harder problems take give certified answers too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_certified, assert_gaps_hold
from problems import outcomes, regression
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import fastreg as fr
from fastreg import _threads
from fastreg._solver import check, lanes, walk


@pytest.fixture
def calls_of(monkeypatch):
    """Gives a list that grows by the arguments of each call of a function."""

    def watch(owner, name):
        calls, function = [], getattr(owner, name)

        def watched(*arguments):
            calls.append(arguments)
            return function(*arguments)

        monkeypatch.setattr(owner, name, watched)
        return calls

    return watch


@pytest.mark.parametrize("weights", [None, np.arange(120) % 4], ids=["even", "weighted"])
def test_columns_that_a_sketch_cannot_clear_are_checked_exactly(calls_of, monkeypatch, weights):
    monkeypatch.setattr(walk, "SPARE_COLUMNS", 1)  # so that forecasts miss some columns
    monkeypatch.setattr(walk, "SPARE_SHARE", 0)
    settled = calls_of(check.Check, "_settle")
    X, y = regression(120, 2500, n_effects=40)
    path = fr.lasso_path(X, y, lambda_min_ratio=0.1, sample_weight=weights)
    assert settled
    assert_gaps_hold(X, y, path, sample_weight=weights)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("max_features", [None, 30])
def test_two_lanes_give_the_same_bits_in_any_number_of_threads(
    calls_of, monkeypatch, form, max_features
):
    monkeypatch.setattr(lanes, "WORTH_TWO_LANES", 1)
    monkeypatch.setattr(_threads, "WORK_PER_THREAD", 1)
    merged = calls_of(lanes, "_interleaved")
    X, y = regression(60, 1500)
    options = {"solver": "cd", "lambda_min_ratio": 0.03, "max_features": max_features}
    alone, first, second = (fr.lasso_path(form(X), y, n_threads=n, **options) for n in (1, 3, 3))
    assert merged
    assert_certified(X, y, first)
    assert_array_equal(first.coefs, second.coefs)
    assert_allclose(first.coefs, alone.coefs, atol=1e-4)


def test_a_crew_shares_the_kernels_of_a_large_support(calls_of, monkeypatch):
    monkeypatch.setattr(_threads, "WORK_PER_THREAD", 1)
    started = calls_of(_threads.Team, "_start")
    X, y = regression(700, 400, n_effects=400)
    first, second = (fr.lasso_path(X, y, n_lambdas=15, n_threads=4) for _ in range(2))
    assert any(task.__name__ == "serve" for _, task, _ in started)
    assert_certified(X, y, first)
    assert_array_equal(first.coefs, second.coefs)


def test_newton_steps_for_tied_responses():
    X, _ = regression(60, 120, correlation=0.99)
    Y = X[:, ::10] @ np.random.default_rng(0).standard_normal((12, 4))
    options = {"multi_task": True, "n_lambdas": 10, "lambda_min_ratio": 1e-3}
    path, swept = (fr.lasso_path(X, Y, solver=solver, **options) for solver in ("auto", "cd"))
    assert_gaps_hold(X, Y, path, multi_task=True)
    assert path.n_iter.sum() < swept.n_iter.sum() / 2


def test_logistic_ridge_with_too_many_columns_for_newton_steps_to_pay():
    X, y = outcomes("binomial", 300, 200)
    path = fr.ridge_path(X, y, lambdas=[0.1], family="binomial", standardize=False)
    peer = LogisticRegression(C=1 / 30, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(path.coefs, peer.coef_, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("multi_task", [False, True])
@pytest.mark.parametrize("groups", [None, np.arange(20) // 2], ids=["lone", "grouped"])
def test_nearly_separated_classes_do_not_run_off_along_flat_directions(seed, multi_task, groups):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100, 20))
    y = rng.gumbel(5 * X[:, 2:7] @ rng.standard_normal((5, 5))).argmax(axis=1)
    options = {"family": "multinomial", "multi_task": multi_task, "groups": groups}
    options["penalty_factor"] = np.arange(20) >= 2
    path = fr.lasso_path(X, y, n_lambdas=3, max_iter=3000, **options)
    assert_gaps_hold(X, y, path, **options)
    assert_allclose(path.coefs[..., :2].sum(axis=1), 0, atol=1e-9)
    assert abs(path.coefs).max() < 100
