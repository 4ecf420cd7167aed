"""Fits against the reference's gap and solver, optimality conditions, and other libraries."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_gaps_hold, assert_same_fit
from problems import outcomes, uneven_options
from scipy import sparse, special

import fastreg as fr
from fastreg import reference

FAMILIES = ["binomial", "poisson", "multinomial"]
PEER_OPTIONS = {
    "lasso": {},
    "enet": {"l1_ratio": 0.5},
    "ridge": {"l1_ratio": 0},
    "tied": {"multi_task": True},
    "groups": {"groups": list("aabbbc"), "standardize": False},
}
PEERS = dict(np.load(Path(__file__).parent / "peers" / "values.npz"))


@pytest.mark.parametrize("case", [name for name in PEERS if "_" in name])
def test_values_of_glmnet_and_adelie(library, case):
    family, kind = case.split("_")
    options = {"l1_ratio": 1, "family": family, "tol": 1e-11} | PEER_OPTIONS[kind]
    path = library.enet_path(
        PEERS["X"], PEERS[family], lambdas=PEERS["lambdas"], sample_weight=PEERS["weights"],
        **options,
    )  # fmt: skip
    assert_allclose(path.coefs, PEERS[case], atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_optimality_conditions(family):
    X, y = outcomes(family, 40, 200)
    model = fr.lasso(X, y, 0.02, family=family, tol=1e-10)
    eta = X @ model.coef.T + model.intercept
    if family == "multinomial":
        residuals = np.eye(3)[y] - special.softmax(eta, axis=1)
    else:
        residuals = y - (np.exp if family == "poisson" else special.expit)(eta)
    pulls, used = residuals.T @ (X / X.std(axis=0)) / 40 / 0.02, model.coef != 0
    assert_allclose(residuals.mean(axis=0), 0, atol=1e-9)
    assert_allclose(pulls[used], np.sign(model.coef[used]), atol=1e-6)
    assert abs(pulls).max() < 1 + 1e-6


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_gaps_with_every_option(family, l1_ratio, form):
    X, y = outcomes(family, 80, 100)
    X = np.where(abs(X) > 1, X.astype(np.float32), 0).astype(float)
    options = uneven_options(*X.shape) | {"family": family, "l1_ratio": l1_ratio}
    assert_gaps_hold(X, y, fr.enet_path(form(X), y, n_lambdas=6, **options), **options)


@pytest.mark.parametrize("family", ["gaussian", *FAMILIES])
@pytest.mark.parametrize("multi_task", [False, True])
@pytest.mark.parametrize("plain", [False, True])
def test_groups_in_any_order(family, multi_task, plain):
    X, y = outcomes(family, 50, 90, n_outputs=2)
    options = {"family": family, "multi_task": multi_task, "groups": np.arange(90) % 23}
    options |= {"l1_ratio": 1 if plain else 0.7, "intercept": plain, "standardize": plain}
    assert_gaps_hold(X, y, fr.enet_path(X, y, n_lambdas=8, **options), **options)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("solver", ["auto", "cd", "ista", "fista"])
def test_each_solver_matches_the_reference_and_its_grid(family, solver):
    X, y = outcomes(family)
    options = {"family": family, "n_lambdas": 3, "lambda_min_ratio": 0.1, "tol": 1e-9}
    expected = reference.lasso_path(X, y, **options)
    path = fr.lasso_path(X, y, solver=solver, **options)
    assert_same_fit(path, expected, accuracy=1e-4)
    assert_allclose(path.predict(X), expected.predict(X), rtol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_fista_does_not_overflow_on_steep_counts(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100, 20))
    y = rng.poisson(np.exp(3 + 1.5 * X[:, :5] @ rng.standard_normal(5)))
    options = {"family": "poisson", "n_lambdas": 3, "lambda_min_ratio": 0.03}
    assert_gaps_hold(X, y, fr.lasso_path(X, y, solver="fista", **options), family="poisson")


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("golub", "binomial"),
        ("khan_srbct", "multinomial"),
        ("bikeshare", "poisson"),
        ("wheat", "gaussian"),
        ("we8there", "binomial"),
    ],
)
def test_real_data(load_data, name, family):
    data, options = load_data(name), {"family": family, "multi_task": name == "wheat"}
    X, y = data.get("X"), data["Y" if name == "wheat" else "y"]
    if name == "we8there":
        X = sparse.csc_array((data["data"], data["indices"], data["indptr"]), tuple(data["shape"]))
        X, y = X[::6], y[::6] > 3
    path = fr.lasso_path(X, y, n_lambdas=10, lambda_min_ratio=0.05, **options)
    assert path.converged.all()
    dense = X.toarray() if sparse.issparse(X) else X
    assert reference.duality_gap(dense, y, path[-1], **options) <= 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_groups_that_are_nearly_free_to_shift_all_classes(seed):
    X, y = outcomes("multinomial", 150, 45, seed=seed)
    X, groups = 1.0 * (X > 0.5), np.arange(45) % 11
    options = {"family": "multinomial", "groups": groups, "penalty_factor": 1.0 * (groups > 0)}
    assert_gaps_hold(X, y, fr.lasso_path(X, y, n_lambdas=10, max_iter=3000, **options), **options)
