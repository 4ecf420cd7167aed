"""The adapters inside scikit-learn's tools, and the parameters that they add."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context, linear_model
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastreg as fr
from fastreg import sklearn as adapters

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 8)) * np.geomspace(0.3, 3, 8)
y = X[:, 4:6] @ [2, -1] + rng.standard_normal(60)
GROUPS, WEIGHTS = rng.integers(6, size=60), rng.uniform(0.2, 3, 60)
NAMES = [name for name in adapters.__all__ if name[0].isupper()]


def target_for(name):
    if name.startswith("MultiTask"):
        return np.c_[y, X[:, 0] - y]
    return {"Logi": y > 0, "Pois": np.round(np.exp(y / 4))}.get(name[:4], y)


@pytest.mark.parametrize("name", NAMES)
def test_grid_search_over_a_pipeline_in_processes(name):
    estimator = getattr(adapters, name)()
    estimator.set_params(**{"alphas": 5} if hasattr(estimator, "eps") else {})
    pipeline, target = make_pipeline(StandardScaler(), estimator), target_for(name)
    grid = {f"{name.lower()}__fit_intercept": [True, False]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, target)
    scores = cross_val_score(clone(search.best_estimator_), X, target, cv=2)
    assert search.best_score_ == pytest.approx(scores.mean())
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Lasso", {"alpha": 0.05}),
        ("ElasticNetCV", {"l1_ratio": 1, "alphas": 10}),
        ("MultiTaskLasso", {"alpha": 0.1}),
        ("Ridge", {}),
        ("LogisticRegression", {"l1_ratio": 1, "solver": "liblinear", "fit_intercept": False}),
    ],
)
def test_select_from_model(name, parameters):
    ours, theirs = (
        SelectFromModel(getattr(library, name)(**parameters)).fit(X, target_for(name))
        for library in (adapters, linear_model)
    )
    assert_array_equal(ours.get_support(), theirs.get_support())


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("CV")])
def test_groups_and_weights_are_routed(name):
    def fit(library):
        estimator = getattr(library, name)(cv=GroupKFold(3)).set_fit_request(sample_weight=True)
        if name == "LogisticRegressionCV":
            estimator.set_params(Cs=[0.01, 1], l1_ratios=[0], use_legacy_attributes=False)
        if hasattr(estimator, "scoring"):
            scorer = get_scorer("r2" if name == "RidgeCV" else "neg_log_loss")
            estimator.set_params(scoring=scorer.set_score_request(sample_weight=True))
        estimator.set_params(**{"tol": 1e-9} if hasattr(estimator, "tol") else {})
        make_pipeline(estimator).fit(X, target_for(name), groups=GROUPS, sample_weight=WEIGHTS)
        return next(v for k, v in vars(estimator).items() if k in scores)

    scores = "mse_path_", "best_score_", "scores_"
    with config_context(enable_metadata_routing=True):
        assert_allclose(fit(adapters), fit(linear_model), rtol=1e-5)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        getattr(adapters, name)().fit(X, target_for(name), groups=GROUPS)


def test_metadata_that_nothing_requests_is_refused():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        adapters.LogisticRegression().fit(X, y > 0, weights=WEIGHTS)
    with config_context(enable_metadata_routing=True), pytest.raises(TypeError, match="weights"):
        adapters.LogisticRegression().fit(X, y > 0, weights=WEIGHTS)


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("CV")])
def test_standardize_is_a_scaler_in_front(name):
    estimator, target = getattr(adapters, name)(), target_for(name)
    scaled = make_pipeline(StandardScaler(), clone(estimator)).fit(X, target)
    estimator.set_params(standardize=True).fit(X, target)
    assert_allclose(estimator.coef_ * X.std(axis=0), scaled[-1].coef_, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_penalty_factor_by_name_and_the_path(name, tmp_path):
    table, target = pd.DataFrame(X, columns=list("abcdefgh")), target_for(name)
    fitted = getattr(adapters, name)(penalty_factor={"e": np.inf}).fit(table, target)
    without = getattr(adapters, name)().fit(table.drop(columns="e"), target)
    assert_allclose(fitted.coef_, np.insert(without.coef_, 4, 0, axis=-1), atol=1e-4)
    fitted.path_.save(tmp_path / "path.npz")
    path = fr.load(tmp_path / "path.npz")
    assert any(np.allclose(coef, fitted.coef_) for coef in path.coefs)
    assert "".join(path.feature_names) == "abcdefgh"
    assert "8 features" in repr(path)


def test_one_standard_error_rule():
    fitted = adapters.LassoCV(rule="1se").fit(X, y)
    path = fr.lasso_path(X, y, lambdas=fitted.alphas_, standardize=False, cv=KFold(5))
    assert fitted.alpha_ == path.cv.lambda_1se > path.cv.lambda_min
    assert_allclose(fitted.coef_, path.best("1se").coef, atol=1e-6)

    fitted = adapters.RidgeCV(np.geomspace(0.01, 100, 30), rule="1se").fit(X, y)
    assert fitted.alpha_ == pytest.approx(len(y) * fitted.path_.cv.lambda_1se)

    fitted = adapters.LogisticRegressionCV(rule="1se", scoring="neg_log_loss").fit(X, y > 0)
    scores = fitted.scores_[:, 0]
    best = scores[:, scores.mean(axis=0).argmax()]
    is_near = scores.mean(axis=0) >= best.mean() - best.std(ddof=1) / len(best) ** 0.5
    assert fitted.Cs_[is_near].min() == fitted.C_


def test_the_import_names_the_missing_extra():
    script = "import sys; sys.modules['sklearn'] = None; import fastreg.sklearn"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'fastreg[sklearn]'" in result.stderr
