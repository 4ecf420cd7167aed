"""Each adapter against its namesake, which is solved to a tight tolerance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import fastreg as fr
from fastreg import sklearn as adapters

rng = np.random.default_rng(0)
X = rng.standard_normal((63, 6)) * [1, 2, 0.5, 1, 1, 1] + 0.3
SIGNAL = X[:, :3] @ [1, -0.5, 2] + rng.standard_normal(len(X))
WEIGHTS = rng.uniform(0.5, 3, len(X))
TARGETS = {
    "real": SIGNAL,
    "column": SIGNAL[:, None],
    "tasks": np.c_[SIGNAL, X[:, 4] + 3 * rng.standard_normal(len(X))],
    "counts": rng.poisson(np.exp(SIGNAL / 3)),
    "binary": np.where(SIGNAL > 1, "yes", "no"),
    "classes": np.digitize(SIGNAL, [0, 1.5]),
}
SAGA = {"solver": "saga", "random_state": 0}
NEWTON = {"solver": "newton-cholesky"}
SEARCH = {"Cs": [0.02, 5, 0.3], "l1_ratios": (0,), "use_legacy_attributes": False, **NEWTON}
CASES = [
    ("Lasso", "real", {"alpha": 0.1}),
    ("Lasso", "column", {"alpha": 0.1, "positive": True}),
    ("ElasticNet", "tasks", {"alpha": 0.1, "fit_intercept": False}),
    ("MultiTaskLasso", "column", {"alpha": 0.2}),
    ("MultiTaskElasticNet", "tasks", {"alpha": 0.5}),
    ("LassoCV", "real", {"alphas": 12, "eps": 0.3}),
    ("LassoCV", "real", {"alphas": [0.01, 1, 0.1], "positive": True}),
    ("ElasticNetCV", "real", {"alphas": 8, "l1_ratio": [0.2, 0.9], "cv": 4}),
    ("MultiTaskLassoCV", "tasks", {"alphas": 8}),
    ("MultiTaskElasticNetCV", "tasks", {"alphas": [0.1, 1], "l1_ratio": [0.2, 0.9]}),
    ("Ridge", "column", {"alpha": 20}),
    ("Ridge", "tasks", {"alpha": np.array([1, 30])}),
    ("Ridge", "real", {"alpha": 20, "positive": True}),
    ("RidgeCV", "real", {}),
    ("RidgeCV", "tasks", {"alpha_per_target": True, "store_cv_results": True}),
    ("RidgeCV", "tasks", {"scoring": "neg_mean_absolute_error", "store_cv_results": True}),
    ("RidgeCV", "tasks", {"cv": 4, "alphas": [30, 0.1, 3]}),
    ("PoissonRegressor", "counts", {"alpha": 0.3, **NEWTON}),
    ("LogisticRegression", "binary", {"class_weight": "balanced", **NEWTON}),
    ("LogisticRegression", "binary", {"C": np.inf, "fit_intercept": False, **NEWTON}),
    ("LogisticRegression", "classes", {"class_weight": {0: 3}, **NEWTON}),
    ("LogisticRegression", "classes", {"C": 0.1, "l1_ratio": 0.5, **SAGA}),
    ("LogisticRegressionCV", "binary", {**SEARCH, "scoring": None, "class_weight": "balanced"}),
    ("LogisticRegressionCV", "binary", {**SEARCH, "scoring": "roc_auc", "fit_intercept": False}),
    ("LogisticRegressionCV", "classes", {**SEARCH, "scoring": "neg_log_loss", "refit": False}),
]
BY_ALPHA = {"scoring": "neg_log_loss", **NEWTON}
NEW_IN_1_10 = [
    ("PoissonRegressor", "counts", {"alpha": 0.3, "l1_ratio": 0.7, "solver": "newton-cd-gram"}),
    ("LogisticRegression", "binary", {"alpha": 0, **NEWTON}),
    ("LogisticRegression", "classes", {"alpha": 7, "l1_ratio": 0.5, "solver": "newton-cd"}),
    ("LogisticRegressionCV", "classes", {**BY_ALPHA, "alphas": 4, "class_weight": {0: 3}}),
    ("LogisticRegressionCV", "binary", {**BY_ALPHA, "alphas": [30, 0.2, 3], "refit": False}),
    ("LogisticRegressionCV", "binary", {**BY_ALPHA, "refit": False}),
    ("LogisticRegressionCV", "binary", {**BY_ALPHA, "Cs": 10, "refit": False}),
]
if hasattr(linear_model.LogisticRegression(), "alpha"):
    CASES += NEW_IN_1_10
# These describe the run and not the model.
OF_THE_SOLVER = {"dual_gap_", "eps_", "n_iter_", "solver_"}


def fitted_attributes(estimator):
    names = (name for name in dir(estimator) if name.endswith("_") and name[0] != "_")
    return {name for name in names if hasattr(estimator, name)}


def tight(library, name, parameters):
    estimator = getattr(library, name)(**parameters)
    return estimator if name == "RidgeCV" else estimator.set_params(tol=1e-10, max_iter=100_000)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("name", "target", "parameters"), CASES)
def test_fitted_attributes(name, target, parameters, weights):
    y = TARGETS[target]
    theirs = tight(linear_model, name, parameters).fit(X, y, sample_weight=weights)
    for form in (X, sparse.csr_array(X)):
        ours = tight(adapters, name, parameters).fit(form, y, sample_weight=weights)
        assert fitted_attributes(theirs) - fitted_attributes(ours) <= {"eps_"}
        for attribute in fitted_attributes(theirs) - OF_THE_SOLVER - {"sparse_coef_"}:
            found, expected = getattr(ours, attribute), getattr(theirs, attribute)
            assert np.shape(found) == np.shape(expected), attribute
            if attribute == "classes_":
                assert found.tolist() == expected.tolist()
            else:
                assert_allclose(found, expected, rtol=1e-4, atol=1e-4, err_msg=attribute)
        assert ours.score(form, y) == pytest.approx(theirs.score(X, y), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "target", "parameters"),
    [
        ("lasso_path", "real", {"alphas": 7, "positive": True}),
        ("lasso_path", "column", {"alphas": [0.1, 1], "coef_init": np.ones((1, 6))}),
        ("enet_path", "tasks", {"alphas": 5, "eps": 0.1, "l1_ratio": 0.3}),
    ],
)
def test_path_functions(name, target, parameters):
    ours, theirs = (
        getattr(library, name)(X, TARGETS[target], tol=1e-10, **parameters)
        for library in (adapters, linear_model)
    )
    for found, expected in zip(ours, theirs, strict=True):
        assert_allclose(found, expected, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", ["Lasso", "LassoCV", "Ridge", "RidgeCV", "PoissonRegressor"])
def test_float32_stays_float32(name):
    fitted = getattr(adapters, name)().fit(X.astype(np.float32), TARGETS["counts"])
    assert fitted.coef_.dtype == fitted.intercept_.dtype == np.float32


@pytest.mark.parametrize("tol", [1e-1, 1e-4, 1e-8])
def test_no_less_accurate_at_the_same_tol(tol):
    wide = np.random.default_rng(1).standard_normal((len(X), 200)) + X[:, :1]

    def objective(library):
        fitted = library.Lasso(0.05, tol=tol, max_iter=10**6).fit(wide, SIGNAL)
        return np.mean((fitted.predict(wide) - SIGNAL) ** 2) / 2 + 0.05 * abs(fitted.coef_).sum()

    assert objective(adapters) <= objective(linear_model) * (1 + 1e-14)


@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize(("l1_ratio", "promised"), [(0, 1e-12), (1, 1e-6)])
@pytest.mark.parametrize("target", ["binary", "classes", "counts"])
def test_one_accuracy_at_every_size(target, l1_ratio, promised, copies):
    """The fit is the one that the main call makes at the documented `tol`."""
    rows, y = np.tile(X, (copies, 1)), np.tile(TARGETS[target], copies)
    name = "PoissonRegressor" if target == "counts" else "LogisticRegression"
    path = getattr(adapters, name)(alpha=0.1, l1_ratio=l1_ratio).fit(rows, y).path_
    family = {"binary": "binomial", "classes": "multinomial", "counts": "poisson"}[target]
    options = {"family": family, "l1_ratio": l1_ratio, "standardize": False}
    options["tol"] = 1e-8 if name == "LogisticRegression" and not l1_ratio else 1e-6
    expected = fr.enet_path(rows, y, lambdas=path.lambdas, **options)
    assert path.gaps[0] <= promised
    assert path.n_iter.tolist() == expected.n_iter.tolist()
    assert_allclose(path.coefs, expected.coefs, rtol=0, atol=1e-12)


def test_a_low_max_iter_gives_scikit_learns_warning():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        adapters.LogisticRegression(max_iter=1).fit(X, TARGETS["binary"])


def test_separable_classes_without_a_penalty():
    with pytest.warns(ConvergenceWarning, match="no unpenalized fit is finite"):
        fitted = adapters.LogisticRegression(C=np.inf).fit(X, X[:, 0] > 0)
    assert fitted.score(X, X[:, 0] > 0) == 1


def test_no_other_error_is_taken_for_separation(monkeypatch):
    def fail_without_a_penalty(*data, lambdas, **options):
        if not np.all(lambdas):
            raise ValueError("another fault")
        return enet_path(*data, lambdas=lambdas, **options)

    enet_path = fr.enet_path
    monkeypatch.setattr(fr, "enet_path", fail_without_a_penalty)
    with pytest.raises(ValueError, match="another fault"):
        adapters.LogisticRegression(alpha=0).fit(X, TARGETS["binary"])


@pytest.mark.parametrize(
    ("name", "target"),
    [("Lasso", "tasks"), ("LogisticRegression", "classes"), ("PoissonRegressor", "counts")],
)
def test_a_warm_start_reaches_the_same_model_sooner(name, target):
    parameters = {"alpha": 0.01} if name == "Lasso" else {}
    estimator = getattr(adapters, name)(warm_start=True, **parameters).fit(X, TARGETS[target])
    coef, n_iter = estimator.coef_, estimator.n_iter_
    estimator.fit(X, TARGETS[target])
    assert_allclose(estimator.coef_, coef, atol=1e-5)
    assert np.sum(estimator.n_iter_) < np.sum(n_iter)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Lasso", {"alpha": -1}),
        ("Lasso", {"selection": "best"}),
        ("Lasso", {"tol": np.nan}),
        ("ElasticNetCV", {"l1_ratio": 0}),
        ("LassoCV", {"alphas": []}),
        ("LassoCV", {"rule": "2se"}),
        ("Ridge", {"alpha": [1, 2]}),
        ("RidgeCV", {"alphas": [0, 1]}),
        ("LogisticRegression", {"C": 0}),
        ("LogisticRegression", {"alpha": -1}),
        ("LogisticRegression", {"alpha": 2, "C": 2}),
        ("LogisticRegressionCV", {"alphas": [1], "Cs": [1]}),
        ("LogisticRegressionCV", {"alphas": 0}),
        ("LogisticRegressionCV", {"Cs": 0}),
        ("PoissonRegressor", {"l1_ratio": 2}),
        ("LogisticRegressionCV", {"use_legacy_attributes": True}),
    ],
)
def test_a_bad_parameter_is_named(name, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        getattr(adapters, name)(**parameters).fit(X, TARGETS["classes"])
