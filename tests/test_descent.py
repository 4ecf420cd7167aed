"""Gradient descent, the proximal solvers and norm bounds."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import centre_and_scale
from problems import regression, uneven_options
from scipy import optimize, sparse

import fastreg as fr
from fastreg import reference

tall_and_wide = pytest.mark.parametrize("shape", [(60, 12), (25, 60)], ids=str)


@pytest.fixture(params=["data", "gram", "spectrum"])
def route(request, monkeypatch):
    monkeypatch.setattr("fastreg._methods.descent.Schedule.route", lambda *_: request.param)
    return request.param


@tall_and_wide
def test_iterates_are_the_spectral_filter(library, route, shape):
    X, y = regression(*shape)
    path = library.gd_path(X, y, n_steps=300)
    Z, target, scales = centre_and_scale(X, y)
    H, identity = Z.T @ Z / len(y), np.eye(shape[1])
    assert_allclose(path.step, 1 / np.linalg.eigvalsh(H)[-1])
    assert_allclose(path.lambdas, 1 / (path.step * path.steps))
    limit = np.linalg.pinv(H, rtol=1e-10) @ Z.T @ target / len(y)
    for count, coef in zip(path.steps, path.coefs, strict=True):
        passed = identity - np.linalg.matrix_power(identity - path.step * H, count)
        assert_allclose(coef * scales, passed @ limit, atol=1e-9)


@tall_and_wide
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("plain", [True, False])
def test_every_route_matches_the_plain_loop(route, shape, form, plain):
    X, y = regression(*shape)
    options = uneven_options(*shape) | {"standardize": plain, "intercept": plain}
    options["penalty_factor"][:3] = 0.3
    if route == "spectrum":
        del options["bounds"]
    path = fr.gd_path(form(X), np.column_stack([y[::-1], y]), n_steps=200, **options)
    expected = reference.gd_path(X, y, steps=path.steps, **options)
    assert_allclose(path.coefs[:, 1], expected.coefs, atol=1e-8)
    assert_allclose(path.intercepts[:, 1], expected.intercepts, atol=1e-8)
    squares = (expected.predict(X) + (options["offset"] - y)[:, None]) ** 2
    assert_allclose(path.deviances[:, 1], np.average(squares, 0, options["sample_weight"]), 0, 1e-8)


@pytest.mark.parametrize("n_steps", [1, 2, 100, 101, 137, 1000, 10**9])
def test_a_hundred_steps_are_recorded_and_the_last(n_steps):
    steps = fr.gd_path(*regression(), n_steps=n_steps).steps
    assert (len(steps), steps[0], steps[-1]) == (min(n_steps, 100), 1, n_steps)
    assert (np.diff(steps) > 0).all()


def test_on_wide_data_it_tends_to_the_interpolant_of_least_norm(route):
    X, y = regression(25, 100)
    path = fr.gd_path(X, y, n_steps=3000, standardize=False)
    assert_allclose(path.coefs[-1], np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10) @ y, atol=1e-9)


@tall_and_wide
def test_its_risk_is_close_to_that_of_ridge(shape):
    """Ali, Kolter and Tibshirani (2019) bound the ratio by 1.69 for small steps."""
    X = regression(*shape)[0]
    truth = np.random.default_rng(0).standard_normal(shape[1]) / 3
    # Both are linear in y, so the fits of unit responses give the exact variance.
    Y = np.column_stack([X @ truth, np.eye(len(X))])
    descent = fr.gd_path(X, Y, step=1e-3, n_steps=10**6, standardize=False)
    ridge = fr.ridge_path(X, Y, lambdas=descent.lambdas, standardize=False)
    risks = [
        np.sum((path.coefs[:, 0] - truth) ** 2, axis=1) + np.sum(path.coefs[:, 1:] ** 2, (1, 2))
        for path in (descent, ridge)
    ]
    assert 1.01 < np.max(risks[0] / risks[1]) < 1.69


def test_a_step_that_overshoots_matches_the_plain_loop(route):
    X, y = regression()
    step = 1.9 * reference.gd_path(X, y, n_steps=1).step
    path = fr.gd_path(X, y, step, 50)
    assert_allclose(path.coefs, reference.gd_path(X, y, step, steps=path.steps).coefs, atol=1e-10)


def test_unscaled_columns_converge_or_name_the_largest_safe_step(route):
    X, y = np.random.default_rng(0).uniform(0, 100, (100, 20)), regression()[1]
    expected = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    assert_allclose(fr.gd_path(X, y, standardize=False).coefs[-1], expected)
    with pytest.raises(ValueError, match="largest safe step") as error:
        fr.gd_path(X, y, step=0.01, standardize=False)
    safe = float(re.search(r"under (\S+)\. ", str(error.value))[1])
    assert_allclose(safe, 2 / np.linalg.eigvalsh(np.cov(X.T, bias=True))[-1], rtol=1e-5)
    assert_allclose(fr.gd_path(X, y, step=0.98 * safe, standardize=False).coefs[-1], expected)


def test_early_stopping(route):
    X, y = regression(140, 30, noise=3)
    X, y, held_out = X[:40], y[:40], (X[40:], y[40:])
    whole = fr.gd_path(X, y, validation=held_out)
    expected = reference.gd_path(X, y, steps=whole.steps)
    losses = np.mean((expected.predict(held_out[0]) - held_out[1][:, None]) ** 2, axis=0)
    assert_allclose(whole.cv.mean, losses)
    stopped, best = fr.gd_path(X, y, validation=held_out, patience=20), losses.argmin()
    assert_allclose(stopped.best().coef, expected.coefs[best])
    assert stopped.steps[-2] < whole.steps[best] + 20 <= stopped.steps[-1]
    assert "patience" in stopped.stop_reason


def test_a_validation_fraction_is_kept_out_of_training(route):
    X, y = regression(60, 30, noise=3)
    path = fr.gd_path(X, y, validation=0.25)
    held = path.cv.folds == 0
    expected = fr.gd_path(X[~held], y[~held], validation=(X[held], y[held]))
    assert held.sum() == 15
    assert_allclose(path.coefs, expected.coefs, atol=1e-9)
    assert_allclose(path.cv.mean, expected.cv.mean)


def test_cross_validated_descent_equals_a_loop(route):
    (X, y), folds = regression(60, 30, noise=3), np.arange(60) % 3
    path, errors = fr.gd_path(X, y, step=0.05, n_steps=300, cv=folds), 0
    for held in folds == np.arange(3)[:, None]:
        own = reference.gd_path(X[~held], y[~held], 0.05, steps=path.steps)
        errors += np.sum((own.predict(X[held]) - y[held, None]) ** 2, axis=0)
    assert_allclose(path.cv.mean, errors / 60)


@tall_and_wide
@pytest.mark.parametrize("solver", ["ista", "fista"])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("is_uneven", [True, False])
def test_proximal_solvers_reach_the_optimum(library, shape, solver, l1_ratio, is_uneven):
    X, y = regression(*shape)
    options = (uneven_options(*shape) if is_uneven else {}) | {"l1_ratio": l1_ratio}
    path = library.enet_path(X, y, lambdas=[1, 0.2], solver=solver, tol=1e-11, **options)
    expected = reference.enet_path(X, y, lambdas=[1, 0.2], tol=1e-13, **options)
    assert_allclose(path.coefs, expected.coefs, atol=1e-4)
    assert reference.duality_gap(X, y, path[1], **options) < 2e-11


@pytest.mark.filterwarnings("ignore:max_iter")
def test_momentum_saves_iterations(library):
    X, y = regression(correlation=0.98)
    assert library.lasso(X, y, 0.01, solver="fista", max_iter=2000).converged
    assert not library.lasso(X, y, 0.01, solver="ista", max_iter=2000).converged


@pytest.mark.parametrize("solver", ["ista", "fista"])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_proximal_solvers_do_not_mind_units_or_sparsity(solver, unit):
    X, y = regression(40, 300)
    path = fr.lasso_path(
        sparse.csr_array(X * unit), y * unit, n_lambdas=5, lambda_min_ratio=0.1, solver=solver,
        standardize=False, tol=1e-10,
    )  # fmt: skip
    lambdas = path.lambdas / unit**2
    expected = reference.lasso_path(X, y, lambdas=lambdas, standardize=False, tol=1e-12)
    assert_allclose(path.coefs, expected.coefs, atol=1e-6)


NORMS = {
    "lasso": lambda b: np.abs(b).sum(),
    "ridge": np.linalg.norm,
    "enet": lambda b: np.abs(b).sum() / 2 + b @ b / 4,
}


@tall_and_wide
@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("bound", [1e-6, 1.0])
def test_a_tight_bound_is_met_at_the_matching_lambda(shape, name, bound):
    X, y = regression(*shape)
    model = getattr(fr, name)(X, y, max_norm=bound)
    assert_allclose(NORMS[name](model.coef * X.std(axis=0)), bound, rtol=1e-6)
    assert_allclose(model.coef, getattr(reference, name)(X, y, model.lam, tol=1e-14).coef, 0, 1e-5)


@pytest.mark.parametrize("name", NORMS)
def test_a_bound_with_every_option_matches_the_reference(name):
    (X, y), options = regression(40, 8), uneven_options(40, 8)
    model, expected = (
        getattr(each, name)(X, y, max_norm=0.1, tol=1e-12, **options) for each in (fr, reference)
    )
    assert_allclose([model.lam, *model.coef], [expected.lam, *expected.coef], atol=1e-5)


def test_a_bound_gives_the_constrained_minimum(library):
    X, y = regression(40, 6)
    ball = optimize.NonlinearConstraint(lambda b: b @ b, 0, 0.25)
    best = optimize.minimize(
        lambda b: np.var(y - X @ b), np.zeros(6), method="SLSQP", constraints=ball, tol=1e-13
    )
    assert_allclose(library.ridge(X, y, max_norm=0.5, standardize=False).coef, best.x, atol=1e-5)


@tall_and_wide
@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("room", [1.2, 100])
def test_a_slack_bound_gives_lambda_zero(shape, name, room):
    X, y = regression(*shape)
    fit = getattr(fr, name)
    bound = room * NORMS[name](fit(X, y, 1e-6).coef * X.std(axis=0))
    model = fit(X, y, max_norm=bound)
    assert model.lam == 0
    assert NORMS[name](model.coef * X.std(axis=0)) <= bound
    assert_allclose(model.predict(X), reference.ridge(X, y, 0).predict(X), atol=1e-4)


def test_a_bound_of_zero_or_a_constant_y_gives_no_coefficients():
    X, y = regression()
    assert_array_equal(fr.lasso(X, y, max_norm=0).coef, 0)
    for fit in fr.lasso, fr.ridge:
        model = fit(X, 0 * y + 2, max_norm=1)
        assert (model.lam, model.intercept, model.coef.any()) == (0, 2, False)


@pytest.mark.parametrize("name", ["lasso", "enet"])
def test_a_bound_that_only_some_interpolants_meet(name):
    fit = getattr(fr, name)
    for seed in range(10):
        X, y = regression(2, 8, seed=seed)
        bound = 1.001 * NORMS[name](fit(X, y, 1e-7, standardize=False).coef)
        model = fit(X, y, max_norm=bound, standardize=False)
        assert NORMS[name](model.coef) <= bound * (1 + 1e-6)
        assert_allclose(model.predict(X), y, atol=1e-5)
