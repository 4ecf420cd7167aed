"""Like their namesakes, the adapters pair rows and unnamed columns by position."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, linear_model
from sklearn.model_selection import KFold, PredefinedSplit

from fastreg import sklearn as adapters

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 3))
SIGNAL = X @ [3, -1, 0.5] + rng.standard_normal(60)
WEIGHTS, FACTORS = rng.uniform(0.2, 3, 60), [0.1, 1, 5]
TABLE = pd.DataFrame(X, columns=[2, 0, 1])
NAMES = [name for name in adapters.__all__ if name[0].isupper()]


def target_for(name):
    if name.startswith("MultiTask"):
        return np.c_[SIGNAL, X[:, 0] - SIGNAL]
    return {"Logi": SIGNAL > 0, "Pois": np.round(np.exp(SIGNAL / 4))}.get(name[:4], SIGNAL)


def relabelled(values, seed):
    """In the same order, under a shuffled index."""
    index = np.random.default_rng(seed).permutation(len(values))
    return (pd.Series if np.ndim(values) == 1 else pd.DataFrame)(values, index)


@pytest.mark.parametrize("name", NAMES)
def test_estimators_ignore_indexes_and_integer_labels(name):
    y, estimator = target_for(name), getattr(adapters, name)(penalty_factor=FACTORS)
    expected = clone(estimator).fit(X, y, WEIGHTS)
    estimator.set_params(penalty_factor=pd.Series(FACTORS))
    estimator.fit(TABLE, relabelled(y, 1), relabelled(WEIGHTS, 2))
    assert_allclose(estimator.coef_, expected.coef_, atol=1e-6)
    assert_allclose(estimator.predict(pd.DataFrame(X)), expected.predict(X), atol=1e-5)
    score = estimator.score(TABLE, relabelled(y, 1), sample_weight=relabelled(WEIGHTS, 2))
    assert score == pytest.approx(expected.score(X, y, sample_weight=WEIGHTS))


@pytest.mark.parametrize("name", ["Lasso", "MultiTaskLasso"])
def test_path_functions_ignore_indexes_and_integer_labels(name):
    y = target_for(name)
    expected = adapters.lasso_path(X, y, sample_weight=WEIGHTS, penalty_factor=FACTORS)
    options = {"sample_weight": relabelled(WEIGHTS, 2), "penalty_factor": pd.Series(FACTORS)}
    assert_allclose(adapters.lasso_path(TABLE, relabelled(y, 1), **options)[1], expected[1])


def test_path_functions_take_penalty_factors_by_name():
    table = pd.DataFrame(X, columns=list("cab"))
    expected = adapters.lasso_path(X, SIGNAL, penalty_factor=[1, 5, 1])
    assert_allclose(adapters.lasso_path(table, SIGNAL, penalty_factor={"a": 5})[1], expected[1])
    with pytest.raises(ValueError, match="named columns"):
        adapters.lasso_path(TABLE, SIGNAL, penalty_factor={0: 5})


@pytest.mark.parametrize(
    "cv",
    [
        PredefinedSplit(np.arange(60) % 4 - 1),
        [(np.arange(40), np.arange(-20, 0)), (np.arange(-40, 0), np.arange(20))],
    ],
    ids=["label -1", "negative positions"],
)
def test_folds_are_scikit_learns(cv):
    ours, theirs = (
        library.LassoCV(alphas=5, cv=cv, tol=1e-10).fit(TABLE, relabelled(SIGNAL, 1))
        for library in (adapters, linear_model)
    )
    assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-6, strict=True)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("CV")])
def test_folds_given_as_series(name):
    splits = list(KFold(3).split(X))
    masks = [[relabelled(np.isin(range(60), rows), 3) for rows in split] for split in splits]
    first, second = (
        getattr(adapters, name)(cv=cv).fit(X, target_for(name)) for cv in (splits, masks)
    )
    assert_array_equal(first.coef_, second.coef_)
