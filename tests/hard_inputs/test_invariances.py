"""What must hold under every combination of options."""

from unittest.mock import patch

import numpy as np
from hard_inputs.exact import Exact, assert_right_path
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same_fit
from problems import orthogonal, regression
from scipy import sparse

import fastreg as fr
from fastreg import _threads

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
shapes = st.sampled_from([(100, 20, 1), (40, 200, 1), (60, 70, 0.4), (400, 16, 0.06)])
forms = st.sampled_from([np.asarray, np.asfortranarray, sparse.csc_array, sparse.csr_array])


@st.composite
def cases(draw):
    """X, y and the options that define the objective. The optimum is unique."""
    seed = draw(st.integers(0, 2**16))
    rng = np.random.default_rng(seed)
    n, p, density = draw(shapes)
    X, y = regression(n, p, seed=seed)
    X *= rng.random((n, p)) < density
    lower = rng.choice([-np.inf, -0.1, 0], p)
    upper = rng.choice([np.inf, 0.2, 0], p, p=[0.6, 0.3, 0.1])
    factors = rng.uniform(0.3, 3, p)
    factors[rng.permutation(p)[:6]] = rng.choice([0, np.inf], 6)
    optional = {
        "sample_weight": st.just(rng.integers(0, 4, n)),
        "offset": st.just(rng.standard_normal(n)),
        "penalty_factor": st.just(factors),
        "bounds": st.sampled_from([(lower, upper), (0, np.inf), (-0.2, 0.1)]),
    }
    always = {
        "l1_ratio": st.sampled_from([1, 0.5, 0.05]),
        "standardize": st.booleans(),
        "intercept": st.booleans(),
    }
    return X, y, draw(st.fixed_dictionaries(always, optional=optional))


def fit(X, y, options, **more):
    return fr.enet_path(X, y, **{"n_lambdas": 12, "tol": 1e-12} | options | more)


@quick
@given(cases(), forms, st.sampled_from(["auto", "cd"]))
def test_the_grid_and_the_models_are_right_at_the_default_tolerance(case, form, solver):
    X, y, options = case
    path = fr.enet_path(form(X), y, n_lambdas=12, solver=solver, **options)
    assert_right_path(X, y, path, every=3, accuracy=1e-2, **options)
    lower, upper = options.get("bounds", (-np.inf, np.inf))
    assert np.all((lower <= path.coefs) & (path.coefs <= upper))
    factors = options.get("penalty_factor", np.ones(X.shape[1]))
    assert not path.coefs[0, factors > 0].any()
    assert not path.coefs[:, factors == np.inf].any()


@quick
@given(cases(), forms)
def test_integer_weights_repeat_rows_and_zero_drops_wild_ones(case, form):
    X, y, options = case
    counts = options.pop("sample_weight", np.arange(len(y)) % 3)
    X[counts == 0] *= 1e9
    y[counts == 0] = 1e12
    rows = np.repeat(np.arange(len(y)), counts)
    offset = {"offset": options["offset"][rows]} if "offset" in options else {}
    weighted = fit(form(X), y, options, sample_weight=counts, lambda_min_ratio=0.01)
    repeated = fit(X[rows], y[rows], options | offset, lambda_min_ratio=0.01)
    assert_same_fit(weighted, repeated)
    assert_allclose(weighted.deviance_ratio, repeated.deviance_ratio, atol=1e-6)


@quick
@given(cases(), forms, st.integers(2, 5))
def test_storage_and_threads_change_only_the_rounding(case, form, n_threads):
    X, y, options = case
    with patch.object(_threads, "WORK_PER_THREAD", 1):
        first, again = (fit(form(X), y, options, n_threads=n_threads) for _ in range(2))
    assert_same_fit(first, fit(X, y, options, n_threads=1))
    assert_array_equal(first.coefs, again.coefs)


@quick
@given(cases(), forms, st.integers(0, 99))
def test_a_lambda_has_one_model_however_it_is_reached(case, form, i):
    X, y, options = case
    path = fit(form(X), y, options, n_lambdas=100)
    atol = 1e-6 * abs(path.coefs).max()
    few = fit(form(X), y, options, lambdas=path.lambdas[i % 20 :: 20])
    assert_allclose(few.coefs, path.coefs[i % 20 :: 20], atol=atol)
    for start in None, path[99 - i], fr.lasso(X, -y, 0.05):
        model = fr.enet(form(X), y, path.lambdas[i], tol=1e-12, warm_start=start, **options)
        assert_allclose(model.coef, path.coefs[i], atol=atol)


def test_the_grid_ignores_a_huge_effect_that_the_bounds_forbid(standardize, form):
    X, _ = orthogonal(n_columns=2)
    path = fr.lasso_path(form(X), X @ [1, -5000], bounds=(0, np.inf), standardize=standardize)
    assert_allclose(path.lambdas[0], 1)
    assert_allclose(path.coefs, np.outer(1 - path.lambdas, [1, 0]), atol=1e-9)


def test_weights_from_zero_to_1e11(data, standardize, form):
    X, y = data
    weights = np.append(0, np.geomspace(1, 1e11, len(y) - 1))
    options = {"sample_weight": weights, "standardize": standardize}
    assert_right_path(X, y, fr.lasso_path(form(X), y, **options), **options)


def test_unpenalized_columns_that_repeat_each_other(data, standardize, form):
    X, y = data
    factors = np.ones(X.shape[1])
    factors[:2] = 0
    options = {"standardize": standardize, "penalty_factor": np.append(factors, 0)}
    path = fr.lasso_path(form(np.column_stack([X, X[:, 0]])), y, **options)
    exact = Exact(X, y, standardize=standardize, penalty_factor=factors)
    merged = path.coefs[-1, :-1] + path.coefs[-1, -1] * np.eye(len(factors))[0]
    assert path.converged.all()
    assert_allclose(path.lambdas[0], exact.lambda_max())
    assert_allclose(merged, exact.solve(path.lambdas[-1], merged), atol=1e-3)
