"""Separation is found where a linear program finds it, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog, minimize

import fastreg as fr

BINOMIAL = {"family": "binomial"}


def logistic(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 2))
    return X, rng.logistic(X.sum(axis=1) - 1) > 0


def likeliest(X, y):
    def loss(b):
        return np.logaddexp(0, (1 - 2 * y) * (b[0] + X @ b[1:])).sum()

    return minimize(loss, np.ones(3), method="Nelder-Mead", tol=1e-10).x[1:]


def separates(X, y, family, lower=-np.inf):
    """Whether a direction brings some row nearer its outcome, and none further from it."""
    A = np.column_stack([np.ones(len(X)), X])
    K = y.max() + 1 if family == "multinomial" else 1
    if family == "multinomial":
        rows = [
            np.outer(own, a).ravel()
            for a, k in zip(A, y, strict=True)
            for own in np.eye(K)[k] - np.eye(K)
        ]
    else:
        rows = np.vstack([A[y > 0], -A[(y == 0) | (family == "poisson")]])
    bounds = ([(-1, 1)] + [(max(lower, -1), 1)] * X.shape[1]) * K
    return (
        linprog(-np.sum(rows, 0), -np.array(rows), np.zeros(len(rows)), bounds=bounds).fun < -1e-7
    )


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
@pytest.mark.parametrize("lower", [-np.inf, 0])
def test_the_verdict_is_that_of_a_linear_program(family, lower):
    verdicts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n = rng.integers(8, 30)
        X = rng.integers(0, 3, (n, 3)) if seed % 2 else rng.standard_normal((n, 3))
        y = rng.gumbel(X * rng.uniform(0, 4)).argmax(axis=1)
        y = {"binomial": y % 2, "poisson": y * (rng.random(n) < 0.3)}.get(family, y)
        y[:3] = (0, 1, 2) if family == "multinomial" else (0, 1, 0)
        given = (sparse.csc_array if seed % 3 else np.asarray)(X * 10.0 ** rng.integers(-6, 7, 3))
        verdicts.append(separates(X, y, family, lower))
        options = {"family": family, "bounds": (lower, np.inf)}
        if verdicts[-1]:
            with pytest.raises(fr.NoFiniteOptimum):
                fr.lasso(given, y, 0, **options)
        else:
            assert fr.lasso(given, y, 0, **options).converged
    assert 0 < sum(verdicts) < len(verdicts)


@pytest.mark.parametrize("outlier", [9999, 999_999, 1e12])
@pytest.mark.parametrize(
    ("lam", "options"), [(0, {}), (1e-9, {"penalty_factor": [0, 1]}), (1e-14, {"relax": True})]
)
def test_a_large_predictor_is_no_separation(outlier, lam, options):
    X, y = logistic()
    X[0, 0], y[0] = outlier, True
    model = fr.lasso(X, y, lam, **BINOMIAL, **options)
    assert_allclose(model.coef, likeliest(X[1:], y[1:]), atol=1e-5)


def test_nor_is_a_heavy_tail():
    X, _ = logistic()
    X[:, 0] = np.exp(3 * X[:, 0])
    y = np.random.default_rng(1).logistic(X.sum(axis=1) - 1) > 0
    assert_allclose(fr.lasso(X, y, 0, **BINOMIAL).coef, likeliest(X, y), atol=1e-5)


@pytest.mark.parametrize("kind", ["threshold", "level"])
def test_the_error_names_the_column_and_no_other(kind):
    X, y = logistic()
    table = pd.DataFrame(X, columns=["age", "dose"])
    table["leak"] = y + np.linspace(5, 5.5, 400) if kind == "threshold" else y & (X[:, 1] > 2)
    with pytest.raises(fr.NoFiniteOptimum, match="column 'leak' separates the classes") as caught:
        fr.lasso_path(table, y, penalty_factor=0, cv=3, **BINOMIAL)
    assert_array_equal(caught.value.columns, [2])


def test_a_few_weighted_rows_that_many_free_columns_separate_are_refused():
    rng = np.random.default_rng(0)
    X, groups = rng.standard_normal((30, 80)), np.arange(80) // 4
    options = {"sample_weight": rng.lognormal(0, 3, 30), "penalty_factor": groups > 3}
    with pytest.raises(fr.NoFiniteOptimum):
        fr.lasso_path(X, np.arange(30) % 4, family="multinomial", groups=groups, **options)


def rare_indicator():
    """Seven cases and one control have it, so the fold that holds out the control separates."""
    X, y = logistic(200)
    table = pd.DataFrame(np.hstack([X, np.random.default_rng(1).standard_normal((200, 10))]))
    table = table.add_prefix("x").assign(rare=0)
    table.loc[[*y.nonzero()[0][:7], y.argmin()], "rare"] = 1
    return table, y


@pytest.mark.parametrize("l1_ratio", [1, 0])
def test_a_separated_fold_takes_the_limit(l1_ratio):
    (table, y), caught = rare_indicator(), []
    options = {"penalty_factor": {"rare": 0}, "standardize": False, "l1_ratio": l1_ratio} | BINOMIAL
    path = fr.enet_path(
        table, y, cv=10, n_lambdas=12, cv_predictions=True, on_warning=caught.append, **options
    )
    fold = path.cv.folds[y.argmin()]
    assert [type(warning) for warning in caught] == [fr.SeparationWarning]
    assert f"in fold {fold}, column 'rare' separates" in str(caught[0])
    assert path.cv.predictions[y.argmin()].min() > 1 - 1e-6
    assert path.cv.se.max() < 0.2 and path.best("1se").coef[0] > 0

    # In the limit, the separated rows add nothing to the loss, but still count among the rows.
    trains, others = path.cv.folds != fold, table.rare == 0
    lambdas = path.lambdas * trains.sum() / (trains & others).sum()
    rest = fr.enet_path(table[trains & others], y[trains & others], lambdas=lambdas, **options)
    assert_allclose(
        path.cv.predictions[~trains & others], rest.predict(table[~trains & others]), atol=1e-4
    )


def test_a_fold_that_separates_only_at_lambda_zero():
    table, y = rare_indicator()
    with pytest.warns(fr.SeparationWarning, match="'rare'"):
        path = fr.lasso_path(table, y, lambdas=[0.1, 0.01, 0], cv=10, **BINOMIAL)
    assert path.cv.mean.argmax() == 2


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize("family", ["multinomial", "binomial"])
def test_a_class_with_one_row_does_not_steer_the_choice(family):
    X, y = logistic(150)
    X, y, folds = np.hstack([X, X**2]), 1 * y, np.arange(150) % 5
    expected = fr.lasso_path(X[1:], y[1:], cv=folds[1:], family=family, n_lambdas=20)
    y[0] = 2
    Y = y if family == "multinomial" else np.column_stack([y % 2, y == 2])
    path = fr.lasso_path(X, Y, cv=folds, family=family, lambdas=expected.lambdas[:12])
    se = path.cv.se if family == "multinomial" else path.cv.se[:, 0]
    assert_allclose(se, expected.cv.se[:12], atol=0.02)
    assert path.cv.se.max() < 0.2 and path.best("1se").coef.any()


@pytest.mark.parametrize("is_separating", [False, True])
def test_a_slight_factor_leaves_the_grid_its_reach(is_separating):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 1000))
    y = rng.logistic(2 * X[:, 0] + X[:, 1]) > 0
    X[:, 0] = y & (X[:, 0] > 1) if is_separating else X[:, 0]
    slight = fr.lasso_path(X, y, penalty_factor=np.append(1e-3, np.ones(999)), **BINOMIAL)
    assert slight.n_nonzero[0] == 0 and slight.n_nonzero[-1] > 30
    if not is_separating:
        free = fr.lasso_path(X, y, penalty_factor=np.arange(1000) > 0, **BINOMIAL)
        assert_allclose(slight.lambdas[-1], free.lambdas[-1])


@pytest.mark.parametrize("cv", [None, 5])
def test_refits_that_do_not_exist_are_marked_and_never_chosen(cv):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 200))
    y = 1 * (rng.logistic(2 * X[:, 0] + 2 * X[:, 1]) > 0)
    with pytest.warns(fr.SeparationWarning, match="no finite refit"):
        path = fr.lasso_path(X, y, relax=1, cv=cv, n_lambdas=25, **BINOMIAL)
    plain = fr.lasso_path(X, y, n_lambdas=25, **BINOMIAL)
    is_missing = np.array([separates(X[:, coef != 0], y, "binomial") for coef in plain.coefs])
    assert_array_equal(np.isinf(path.gaps), is_missing)
    assert_array_equal(path.converged, ~is_missing)
    assert_array_equal(path.coefs[is_missing], plain.coefs[is_missing])
    assert "no refit exists" in repr(path)
    for rule in ["aic", "bic", "gcv", *["min", "1se"] * bool(cv)]:
        assert path.best(rule).converged


def test_relaxing_on_the_leukaemia_data(load_data):
    data = load_data("golub")
    with pytest.warns(fr.SeparationWarning):
        path = fr.lasso_path(data["X"], data["y"], relax=True, **BINOMIAL)
    expected = [separates(data["X"][:, coef != 0], data["y"], "binomial") for coef in path.coefs]
    assert_array_equal(np.isinf(path.gaps), expected)


@pytest.mark.parametrize("cv", [None, 3])
def test_wide_ridge_at_lambda_zero_names_the_columns_of_x(cv):
    X = np.random.default_rng(0).standard_normal((20, 300))
    with pytest.raises(fr.NoFiniteOptimum, match="and 292 more separate"):
        fr.ridge_path(X, np.arange(20) % 2, lambdas=[1, 0], cv=cv, **BINOMIAL)


@pytest.mark.parametrize("shape", [(60, 4), (10, 15), (10, 100)], ids=str)
def test_ridge_at_lambda_zero_is_the_fit_of_least_norm(shape):
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.standard_normal(shape), 2), rng.uniform(1, 3, shape[0])
    model = fr.ridge(X, y, 0, family="poisson", standardize=False)
    expected = np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ model.linear_predictor(X)
    assert model.converged
    assert_allclose(model.coef, expected, atol=1e-9)


@pytest.mark.parametrize("factor", [None, [0, 0, 1]])
def test_a_difference_of_timestamps_separates(factor):
    rng = np.random.default_rng(0)
    start, z = 1.7e9 + rng.integers(0, 3e7, 3000), rng.standard_normal(3000)
    is_long = np.arange(3000) < 12
    X, y = np.column_stack([start, start + 60 + 60 * is_long, z]), (rng.logistic(z) > 0) & ~is_long
    with pytest.raises(fr.NoFiniteOptimum) as caught:
        fr.lasso(X, y, 0.01 if factor else 0, penalty_factor=factor, **BINOMIAL)
    assert sorted(caught.value.columns) == [0, 1]
