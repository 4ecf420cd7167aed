"""Problems whose Gram matrix has no digits left along some direction are solved all the same."""

from decimal import Decimal

import numpy as np
import pytest
from hard_inputs.decimal_optimum import DecimalProblem
from numpy.testing import assert_allclose
from scipy import sparse

import fastreg as fr
from fastreg.sklearn import LogisticRegression

rng = np.random.default_rng(0)
(u, v), (e, z1, z2) = rng.random((2, 500)), rng.standard_normal((3, 500))
start, year = 1.7e9 + 3.15e7 * v, rng.integers(1990, 2025, 500).astype(float)
t = (year - 2007) / 17
RAW = {"standardize": False}
PROBLEMS = {
    "start and end": ([start, start + 100 * u], 100 * u + e, 0.01, RAW | {"intercept": False}),
    "a second apart": ([start, start + u], 30 * u + e, 0.01, RAW),
    "powers of a year": (
        [year, year**2, year**3, year**4, z1],
        8 * t**4 - 6 * t**2 + t + 0.3 * e,
        0.1,
        {"penalty_factor": [0, 0, 0, 0, 1]},
    ),
    "the caller's own intercept": (
        [np.ones(500), 1.7e9 + 600 * u],
        10 * u + e,
        0.01,
        RAW | {"intercept": False, "penalty_factor": [0, 1]},
    ),
    "y far from zero": ([1e7 + z1, 1e7 + z2], 2e7 + z1 + z2 + e, 1e-9, {"intercept": False}),
}


def assert_within_its_gap(X, y, model, **options):
    problem = DecimalProblem(X, y, **options)
    objective = problem.objective(model)
    assert model.converged
    assert 1 - problem.minimum(model.lam) / objective <= Decimal(model.gap + 1e-15)


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_fit_reaches_the_optimum(name, form):
    columns, y, lam, options = PROBLEMS[name]
    X = np.column_stack(columns)
    assert_within_its_gap(X, y, fr.lasso(form(X), y, lam, **options), **options)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_path_does_so_among_many_other_columns(name, l1_ratio):
    columns, y, lam, options = PROBLEMS[name]
    X = np.column_stack(columns)[:60]
    factors = np.append(options.get("penalty_factor", [1] * len(columns)), np.full(200, 1e30))
    wide = np.hstack([X, np.random.default_rng(1).standard_normal((60, 200))])
    given = options | {"penalty_factor": factors, "lambdas": [10 * lam, lam], "l1_ratio": l1_ratio}
    model = fr.enet_path(wide, y[:60], **given)[1]
    assert abs(model.coef[len(columns) :]).max() < 1e-12
    model.coef = model.coef[: len(columns)]
    assert_within_its_gap(X, y[:60], model, l1_ratio=l1_ratio, **options)


def test_the_grid_and_the_folds_do_not_depend_on_the_basis_of_unpenalized_columns():
    columns, y, _, options = PROBLEMS["powers of a year"]
    tame = np.column_stack([t, t**2, t**3, t**4, z1])
    raw, clean = (
        fr.lasso_path(X, y + z1, cv=3, n_lambdas=6, **options)
        for X in (np.column_stack(columns), tame)
    )
    assert_allclose(raw.lambdas, clean.lambdas, rtol=1e-6)
    assert_allclose(raw.cv.mean, clean.cv.mean, rtol=1e-5)


def test_a_memory_map_is_solved_too(tmp_path):
    columns, y, lam, options = PROBLEMS["start and end"]
    np.save(tmp_path / "X.npy", X := np.column_stack(columns))
    model = fr.lasso(np.load(tmp_path / "X.npy", mmap_mode="r"), y, lam, **options)
    assert_within_its_gap(X, y, model, **options)


@pytest.mark.parametrize("fit", [fr.lasso, fr.ridge])
def test_what_doubles_cannot_hold_is_not_claimed(fit):
    X, y = np.column_stack([1e13 + 1e12 * v, 1e13 + 1e12 * v + u]), 1e3 * u + 1e-3 * e
    with pytest.warns(fr.ConvergenceWarning, match="rounding"):
        model = fit(X, y, 0)
    assert not model.converged


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_outlier_on_its_own_classs_side_changes_nothing(form):
    X, y = np.column_stack([z1, z2]), np.random.default_rng(1).logistic(2 * z1 + z2) > 0
    X[y.argmax(), 0] = 1e12
    others = np.arange(500) != y.argmax()
    expected = LogisticRegression().fit(X[others], y[others]).coef_
    assert_allclose(LogisticRegression().fit(form(X), y).coef_, expected, rtol=1e-5)


@pytest.mark.parametrize("n_shares", [300, 3000])
@pytest.mark.parametrize("fit", [fr.lasso, fr.ridge])
def test_a_sum_of_shares_is_a_constant(fit, form, n_shares):
    total = sum(np.random.default_rng(0).dirichlet(np.ones(n_shares), 500).T)
    assert np.ptp(total) > 0
    assert fit(form(np.column_stack([total, z1])), z1 + e, 1e-3).coef[0] == 0


@pytest.mark.parametrize("fit", [fr.lasso, fr.ridge])
def test_a_difference_of_times_adds_nothing_to_the_times(fit):
    X = np.column_stack([start, start + 1e6 * u, 1e6 * u])
    model = fit(X, u + e, 0)
    assert model.converged
    assert_allclose(model.predict(X), fr.ridge(X[:, ::2], u + e, 0).predict(X[:, ::2]), atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_norm_bound_holds_though_the_objective_hardly_feels_it(seed):
    rng = np.random.default_rng(seed)
    X, factors = rng.standard_normal((200, 30)), 10 ** rng.uniform(-2, 2, 30)
    y, factors[:3] = rng.poisson(np.exp(3 + X[:, 0])), 0
    for bound in 10 ** rng.uniform(-7, -2, 3):
        model = fr.lasso(X, y, family="poisson", penalty_factor=factors, max_norm=bound)
        assert bound * (1 - 1e-9) < factors @ abs(model.coef * X.std(axis=0)) <= bound * (1 + 1e-13)
