"""The four fitting calls and their options."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_certified, assert_same_fit, least_squares, objectives_and_gaps
from problems import regression

import fastreg as fr
from fastreg import reference


@pytest.mark.parametrize("shape", [(100, 20), (30, 60)], ids=str)
@pytest.mark.parametrize("call", ["lasso_path", "enet_path"])
@pytest.mark.parametrize("solver", ["auto", "cd"])
def test_agrees_with_the_reference(shape, call, solver):
    X, y = regression(*shape)
    options = {"n_lambdas": 8, "lambda_min_ratio": 0.05, "tol": 1e-13}
    path = getattr(fr, call)(X, y, solver=solver, **options)
    assert_same_fit(path, getattr(reference, call)(X, y, **options))


@pytest.mark.parametrize(("call", "l1_ratio"), [("lasso", 1.0), ("enet", 0.5)])
def test_single_fits_equal_the_path(small_or_wide, call, l1_ratio):
    X, y = small_or_wide
    path = fr.enet_path(X, y, l1_ratio=l1_ratio, tol=1e-12)
    for step in (0, 30, 99):
        model = getattr(fr, call)(X, y, path.lambdas[step], tol=1e-12)
        assert model.converged
        assert model.lam == path.lambdas[step]
        assert_allclose(model.coef, path.coefs[step], atol=1e-5)


def test_lambdas_come_back_as_given_with_repeats_and_zero():
    X, y = regression()
    lambdas = [0.1, 0.0, 50.0, 0.5, 0.1, 0.01]
    path = fr.lasso_path(X, y, lambdas=lambdas, tol=1e-13)
    assert_array_equal(path.lambdas, lambdas)
    assert path.converged.all()
    assert_same_fit(path, reference.lasso_path(X, y, lambdas=lambdas, tol=1e-13))
    assert_allclose(path.coefs[1], least_squares(X, y)[1:], atol=1e-6)


def test_shuffled_lambdas_give_the_shuffled_path(small_or_wide):
    X, y = small_or_wide
    path = fr.lasso_path(X, y, n_lambdas=30, tol=1e-10)
    order = np.random.default_rng(0).integers(30, size=40)
    shuffled = fr.lasso_path(X, y, lambdas=path.lambdas[order], tol=1e-10)
    assert_allclose(shuffled.coefs, path.coefs[order], atol=1e-6)


def test_lambda_zero_interpolates_wide_data():
    X, y = regression(40, 200)
    path = fr.lasso_path(X, y, lambdas=[0, 0.1])
    assert path.converged.all()
    assert_allclose(path[0].predict(X), y, atol=1e-5)


@pytest.mark.parametrize("solver", ["auto", "cd"])
def test_warm_start_does_not_change_the_answer(small_or_wide, solver):
    X, y = small_or_wide
    options = {"n_lambdas": 10, "lambda_min_ratio": 0.1, "tol": 1e-10, "solver": solver}
    cold = fr.lasso_path(X, y, **options)
    misleading = fr.lasso_path(X, y[::-1], n_lambdas=10)
    for start in (cold, cold[5], misleading, misleading[9]):
        assert_same_fit(fr.lasso_path(X, y, warm_start=start, **options), cold)


def test_warm_start_at_the_optimum_leaves_nothing_to_do(small_or_wide):
    X, y = small_or_wide
    optimum = fr.lasso(X, y, 0.05, tol=1e-12)
    saved = optimum.coef.copy()
    assert fr.lasso(X, y, 0.05, warm_start=optimum, solver="cd", max_iter=1).converged
    assert_array_equal(optimum.coef, saved)


@pytest.mark.parametrize("max_features", [1, 7, 15])
def test_max_features_ends_the_path_before_the_first_larger_model(small_or_wide, max_features):
    X, y = small_or_wide
    whole = fr.lasso_path(X, y, tol=1e-10)
    kept = np.argmax(whole.n_nonzero > max_features)
    path = fr.lasso_path(X, y, max_features=max_features, tol=1e-10)
    assert len(path) == kept
    assert "max_features" in path.stop_reason
    assert_allclose(path.coefs, whole.coefs[:kept], atol=1e-6)


def test_a_whole_path_has_no_stop_reason():
    X, y = regression()
    for path in (fr.lasso_path(X, y), fr.lasso_path(X, y, max_features=X.shape[1])):
        assert len(path) == 100
        assert path.stop_reason is None


def test_max_iter_warns_once_and_reports_honest_gaps(small_or_wide):
    X, y = small_or_wide
    with pytest.warns(fr.ConvergenceWarning, match="max_iter") as caught:
        path = fr.lasso_path(X, y, n_lambdas=10, solver="cd", max_iter=1)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert len(path) == 10
    assert not path.converged.all()
    assert_array_equal(path.converged, path.gaps <= 1e-6)

    reached, _ = objectives_and_gaps(X, y, path)
    best, _ = objectives_and_gaps(X, y, fr.lasso_path(X, y, n_lambdas=10, tol=1e-10))
    assert np.all((reached - best) / reached <= path.gaps + 1e-12)


def test_max_iter_warns_for_a_single_fit():
    with pytest.warns(fr.ConvergenceWarning) as caught:
        model = fr.lasso(*regression(), 1e-3, solver="cd", max_iter=1)
    assert len(caught) == 1
    assert not model.converged


@pytest.mark.parametrize("tol", [1e-2, 1e-10])
@pytest.mark.parametrize("solver", ["auto", "cd"])
def test_tol_bounds_the_gap(tol, solver):
    X, y = regression(40, 200)
    assert_certified(X, y, fr.lasso_path(X, y, n_lambdas=20, tol=tol, solver=solver), tol=tol)


def test_a_fixed_grid_and_warnings_handed_to_a_function(small_or_wide):
    X, y = small_or_wide
    options = {"n_lambdas": 5, "lambda_min_ratio": 0.5, "cv": 3}
    assert len(fr.lasso_path(X, y, **options, on_warning=id)) > 5
    received = []
    assert len(fr.lasso_path(X, y, **options, extend_grid=False, on_warning=received.append)) == 5
    assert [type(warning) for warning in received] == [fr.GridWarning]


def test_n_iter_counts_up_to_max_iter(small_or_wide):
    path = fr.lasso_path(*small_or_wide, solver="cd", tol=1e-14, max_iter=2, on_warning=id)
    assert path.n_iter.shape == (len(path), 1)
    assert (path.n_iter[~path.converged] == 2).all() and not path.converged.all()
