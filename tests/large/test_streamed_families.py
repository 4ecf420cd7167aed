"""Families on tall data whose working set would exceed the budget."""

import numpy as np
import pytest
from problems import regression, uneven_options
from scipy.special import xlogy

import fastreg as fr

da = pytest.importorskip("dask.array")


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "1")


def draw(family, strength=0.5):
    X, signal = regression(4000, 25)
    rng, eta = np.random.default_rng(0), strength * (signal - 4)
    y = rng.poisson(np.exp(eta)) if family == "poisson" else rng.logistic(size=len(X)) < eta
    return X, y


def objectives(X, y, path):
    eta, y, scaled = path.linear_predictor(X), 1.0 * y[:, None], path.coefs * X.std(axis=0)
    losses = np.logaddexp(0, eta) if path.family == "binomial" else np.exp(eta) + xlogy(y, y) - y
    penalties = path.l1_ratio * abs(scaled) + (1 - path.l1_ratio) * scaled**2 / 2
    return (losses - y * eta).mean(axis=0) + path.lambdas * penalties.sum(axis=1)


def assert_gaps_hold(X, y, path):
    """Against a far tighter fit in memory."""
    options = dict(family=path.family, l1_ratio=path.l1_ratio, lambdas=path.lambdas, tol=1e-11)
    least = objectives(X, y, fr.enet_path(X, y, **options))
    assert (1 - least / objectives(X, y, path) <= path.gaps + 1e-10).all()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_a_whole_path_takes_few_passes(family, l1_ratio, passes, assert_same):
    X, y = draw(family)
    options = dict(family=family, l1_ratio=l1_ratio, n_lambdas=40)
    path = fr.enet_path(da.from_array(X, ((1, 1500, 0, 2499), 15)), y, **options)
    assert 3 <= passes() <= 15
    assert_gaps_hold(X, y, path)
    assert_same(path, fr.enet_path(X, y, **options), atol=1e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("intercept", [True, False])
def test_options_on_a_memory_map(tmp_path, family, intercept, assert_same):
    X, y = draw(family)
    X += 1e8 * intercept
    X[:, 7] = 2
    options = uneven_options(*X.shape)
    options["penalty_factor"][:3] = 0.1
    options |= dict(family=family, intercept=intercept, n_lambdas=15, tol=1e-10, max_features=15)
    np.save(tmp_path / "X.npy", X)
    path = fr.lasso_path(np.load(tmp_path / "X.npy", mmap_mode="r"), y, **options)
    assert_same(path, fr.lasso_path(X, y, **options), atol=1e-5)


@pytest.mark.parametrize("family, strength", [("binomial", 50), ("poisson", 1.5)])
def test_strong_signals(family, strength):
    X, y = draw(family, strength)
    assert_gaps_hold(
        X, y, fr.lasso_path(da.from_array(X, (2000, -1)), y, family=family, n_lambdas=22)
    )


def test_a_fit_that_is_cut_short_bounds_its_true_distance():
    X, y = draw("binomial", 2)
    options = dict(family="binomial", n_lambdas=30)
    with pytest.warns(fr.ConvergenceWarning):
        rough = fr.lasso_path(da.from_array(X, (2000, -1)), y, max_iter=4, **options)
    assert_gaps_hold(X, y, rough)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
def test_cross_validation(assert_same):
    X, y = draw("poisson")
    options = dict(family="poisson", cv=3, lambdas=[0.3, 0.1, 0.01], tol=1e-10, offset=X[:, 0] / 9)
    path = fr.lasso_path(da.from_array(X, (2000, -1)), y, **options)
    assert_same(path, fr.lasso_path(X, y, **options))


@pytest.mark.parametrize(
    "options",
    [{"groups": np.arange(25) // 5}, {"relax": True}, {"cv": 3, "metric": "auc"}],
    ids=["groups", "relax", "metric"],
)
def test_an_option_that_needs_the_columns_is_refused_by_name(options):
    X, y = draw("binomial")
    with pytest.raises(MemoryError, match=f"family='binomial' and .*{list(options)[-1]}"):
        fr.lasso_path(da.from_array(X, (2000, -1)), y, family="binomial", **options)
