"""The reference on the whole objective, against a general-purpose optimizer."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same_fit
from problems import orthogonal, regression, uneven_options
from scipy.optimize import minimize

from fastreg import reference

X, y = regression(60, 12)
OPTIONS = uneven_options(*X.shape)


def optimize(lam, *, l1_ratio, intercept, standardize):
    """The optimum and its objective by L-BFGS-B: with beta = up - down, the problem is smooth."""
    weights = OPTIONS["sample_weight"] / OPTIONS["sample_weight"].sum()
    centred = X - intercept * (weights @ X)
    scales = np.sqrt(weights @ centred**2) if standardize else 1.0
    included = np.isfinite(OPTIONS["penalty_factor"])
    factors = np.where(included, OPTIONS["penalty_factor"], 0)
    l1, l2 = lam * factors * l1_ratio * scales, lam * factors * (1 - l1_ratio) * scales**2

    def value_and_gradient(variables):
        up, down = variables[1:].reshape(2, -1)
        beta = up - down
        residual = y - OPTIONS["offset"] - variables[0] - X @ beta
        slope = l2 * beta - X.T @ (weights * residual)
        value = weights @ residual**2 / 2 + l1 @ (up + down) + l2 @ beta**2 / 2
        return value, np.concatenate([[-weights @ residual], l1 + slope, l1 - slope])

    lower, upper = (np.where(included, bound, 0) for bound in OPTIONS["bounds"])
    box = [(None, None) if intercept else (0, 0), *((0, limit) for limit in (*upper, *-lower))]
    precisely = {"ftol": 0, "gtol": 1e-11}
    found = minimize(
        value_and_gradient, np.zeros(len(box)), jac=True, bounds=box, options=precisely
    )
    coef = np.subtract(*found.x[1:].reshape(2, -1))
    return reference.Model(coef, found.x[0], lam, gap=np.nan, converged=True), found.fun


def test_soft_threshold():
    assert_array_equal(reference.soft_threshold([-3, -1, 0, 0.5, 2], 1), [-2, 0, 0, 0, 1])


@pytest.mark.parametrize("lam", [0.0, 0.1])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_all_options_together(lam, l1_ratio, intercept, standardize):
    form = {"l1_ratio": l1_ratio, "intercept": intercept, "standardize": standardize}
    expected, minimum = optimize(lam, **form)
    model = reference.enet(X, y, lam, tol=1e-13, **form, **OPTIONS)
    assert_allclose([model.intercept, *model.coef], [expected.intercept, *expected.coef], atol=1e-5)
    assert reference.objective(X, y, model, **form, **OPTIONS) == pytest.approx(minimum, rel=1e-10)
    assert reference.duality_gap(X, y, model, **form, **OPTIONS) < 1e-12


@pytest.mark.parametrize("lam", [0.0, 0.1])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_the_gap_never_understates_the_distance_to_the_minimum(lam, l1_ratio):
    optimum, minimum = optimize(lam, l1_ratio=l1_ratio, intercept=True, standardize=True)
    rng = np.random.default_rng(0)
    for size in np.geomspace(1e-6, 1, 30):
        moved = np.isfinite(OPTIONS["penalty_factor"]) & (rng.random(12) < 0.5)
        coef = np.clip(optimum.coef + moved * rng.normal(0, size, 12), *OPTIONS["bounds"])
        model = replace(optimum, coef=coef, intercept=optimum.intercept + rng.normal(0, size))
        value = reference.objective(X, y, model, l1_ratio=l1_ratio, **OPTIONS)
        gap = reference.duality_gap(X, y, model, l1_ratio=l1_ratio, **OPTIONS)
        assert (value - minimum) / value - 1e-12 <= gap < np.inf


def test_a_model_outside_the_bounds_is_not_certified():
    model = reference.lasso(X, y, 0.1)
    assert model.coef.min() < 0
    assert reference.duality_gap(X, y, model, bounds=(0, np.inf)) == np.inf


def test_integer_weights_equal_repeated_rows():
    counts = np.arange(len(y)) % 4
    options = {"n_lambdas": 5, "tol": 1e-12}
    weighted = reference.lasso_path(X, np.where(counts, y, 1e12), sample_weight=counts, **options)
    repeated = reference.lasso_path(X.repeat(counts, axis=0), y.repeat(counts), **options)
    assert_same_fit(weighted, repeated)


def test_constant_columns_stay_at_zero_under_uneven_weights():
    padded = np.column_stack([np.full((len(y), 3), [0, 0.1, 1e6 + 0.1]), X])
    assert not reference.lasso(padded, y, 0, sample_weight=OPTIONS["sample_weight"]).coef[:3].any()


def test_the_grid_starts_where_the_first_penalized_column_enters():
    path = reference.lasso_path(X, y, n_lambdas=2, lambda_min_ratio=0.999, tol=1e-13, **OPTIONS)
    largest = np.abs(path.coefs[:, OPTIONS["penalty_factor"] > 0]).max(axis=1)
    assert largest[0] < 1e-7 < 1e-5 < largest[1]


def test_the_grid_ignores_directions_that_the_bounds_forbid():
    columns, _ = orthogonal(n_columns=2)
    path = reference.lasso_path(columns, columns @ [1, -5000], bounds=(0, np.inf), n_lambdas=1)
    assert path.lambdas[0] == pytest.approx(1)


def test_running_out_of_sweeps_warns():
    with pytest.warns(RuntimeWarning, match="max_iter"):
        assert not reference.lasso(X, y, 1e-3, max_iter=1).converged
