"""The adapters take what their namesakes take, in whichever scikit-learn is installed."""

import pickle
from inspect import Parameter, signature

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, linear_model

from fastreg import sklearn as adapters

NAMES = [name for name in adapters.__all__ if name[0].isupper()]
EXTRAS = {"standardize", "penalty_factor"}
NEW_IN_1_10 = {
    "LogisticRegression": {"alpha"},
    "LogisticRegressionCV": {"alphas"},
    "PoissonRegressor": {"l1_ratio"},
}
DEPRECATED_IN_1_9 = {
    "LogisticRegression": {"penalty", "n_jobs"},
    "LogisticRegressionCV": {"penalty"},
    "enet_path": {"n_alphas"},
}

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 4))
y = (X[:, 0] > rng.logistic(size=60)).astype(int)


def parameters(function, name=None):
    """Whether each parameter may be positional, and its default."""
    return {
        key: (each.kind, each.default)
        for key, each in signature(function).parameters.items()
        if key not in DEPRECATED_IN_1_9.get(name, ())
    }


@pytest.mark.parametrize("name", [*NAMES, "enet_path"])
def test_parameters_and_defaults(name):
    ours, theirs = (parameters(getattr(each, name), name) for each in (adapters, linear_model))
    extras = EXTRAS | {"rule"} if name.endswith("CV") else EXTRAS
    assert ours.keys() == theirs.keys() | extras | NEW_IN_1_10.get(name, set())
    for key, (kind, default) in theirs.items():
        is_changing = default == "warn" or key == "use_legacy_attributes"
        assert ours[key] == (kind, ours[key][1] if is_changing else default), key


@pytest.mark.parametrize("name", NAMES)
def test_parameters_of_fit(name):
    ours, theirs = (parameters(getattr(each, name).fit) for each in (adapters, linear_model))
    assert list(ours.items())[: len(theirs)] == list(theirs.items())


def test_lasso_path_takes_each_default_of_its_namesake():
    given = {
        key: default
        for key, (_, default) in parameters(linear_model.lasso_path, "enet_path").items()
        if default not in (Parameter.empty, "warn")
    }
    assert_array_equal(adapters.lasso_path(X, y, **given)[1], adapters.lasso_path(X, y)[1])


@pytest.mark.parametrize("unset", [{}, {"C": "deprecated"}])
@pytest.mark.parametrize(("alpha", "C"), [(4, 0.25), (1, 1), (0, np.inf)])
def test_alpha_is_the_inverse_of_C(alpha, C, unset):
    by_alpha = adapters.LogisticRegression(alpha=alpha, **unset).fit(X, y)
    assert by_alpha.path_.lambdas.tolist() == [alpha / len(y)]
    assert_array_equal(by_alpha.coef_, adapters.LogisticRegression(C=C).fit(X, y).coef_)


@pytest.mark.parametrize(("alphas", "Cs"), [(5, 5), ([8, 0, 2], [0.125, np.inf, 0.5])])
def test_alphas_are_the_inverses_of_Cs(alphas, Cs):
    first, second = (
        adapters.LogisticRegressionCV(scoring="neg_log_loss", **grid).fit(X, y)
        for grid in ({"alphas": alphas}, {"Cs": Cs})
    )
    assert first.alpha_ == pytest.approx(1 / second.C_)
    for attribute in "alphas_", "Cs_", "alpha_", "C_", "scores_", "coef_":
        assert_allclose(getattr(first, attribute), getattr(second, attribute), rtol=1e-6)
        assert not hasattr(clone(first), attribute)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("LogisticRegression", {"C": 0.1}),
        ("LogisticRegressionCV", {"Cs": [0.1, 3]}),
        ("PoissonRegressor", {"alpha": 0.1}),
    ],
)
def test_a_pickle_from_before_the_new_parameters(name, given):
    fitted = getattr(adapters, name)(**given).fit(X, y)
    for key in *NEW_IN_1_10[name], "alpha_", "alphas_", "solver_":
        vars(fitted).pop(key, None)
    loaded = pickle.loads(pickle.dumps(fitted))
    assert getattr(loaded, "C_", None) == vars(fitted).get("C_")
    assert_array_equal(loaded.predict(X), fitted.predict(X))
    assert_array_equal(clone(loaded).fit(X, y).coef_, fitted.coef_)
    assert_array_equal(loaded.fit(X, y).coef_, fitted.coef_)
