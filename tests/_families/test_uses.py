"""Awkward responses, invariances, and the options and results that go with a family."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_gaps_hold, assert_same_fit
from problems import outcomes
from sklearn import metrics

import fastreg as fr

each_family = pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
SHORT = {"n_lambdas": 5, "lambda_min_ratio": 0.02, "tol": 1e-10}


@each_family
def test_separation_needs_a_penalty(family):
    X, y = outcomes(family)
    X[:, 0] = y == 0
    path = fr.lasso_path(X, y, family=family, n_lambdas=10)
    assert_gaps_hold(X, y, path, family=family)
    with pytest.raises(ValueError, match="no finite optimum exists at lambda 0"):
        fr.lasso(X, y, 0, family=family)
    with pytest.raises(ValueError, match="penalty_factor of 0"):
        fr.lasso(X, y, 0.1, family=family, penalty_factor=np.arange(10))


@each_family
def test_an_outcome_that_one_row_has_and_one_fold_lacks(family):
    X, y = outcomes(family)
    y = y % 2 * (family == "multinomial")
    y[0] = y.max() + 1
    path = fr.lasso_path(X, y, family=family, cv=4, n_lambdas=5, lambda_min_ratio=0.01)
    assert_gaps_hold(X, y, path, family=family)
    assert np.isfinite(path.cv.mean).all()


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [2.5, 7], list("abc")])
def test_labels_come_back_as_given(labels):
    family = "binomial" if len(labels) == 2 else "multinomial"
    (X, y), labels = outcomes(family), np.array(labels)
    model, coded = (fr.lasso(X, own, 0.02, family=family) for own in (labels[y], y))
    assert_array_equal(model.classify(X), labels[coded.classify(X)], strict=True)


def test_huge_counts_and_offsets():
    X, y = outcomes("poisson")
    plain = fr.lasso_path(X, y, family="poisson", **SHORT)
    huge = fr.lasso_path(X, 1e12 * y, family="poisson", offset=np.full(80, 800.0), **SHORT)
    assert_allclose(huge.coefs, plain.coefs, atol=1e-6)
    assert_allclose(huge.intercepts, plain.intercepts + np.log(1e12) - 800, atol=1e-6)


@each_family
@pytest.mark.parametrize(("scale", "shift"), [(1e-150, 0), (1e150, 0), (1, 1e8)])
def test_units_and_a_constant_column(family, scale, shift):
    X, y = outcomes(family)
    moved = np.column_stack([scale * X + shift, np.full(80, 0.1)])
    plain, path = (fr.lasso_path(own, y, family=family, **SHORT) for own in (X, moved))
    assert_allclose(scale * path.coefs[..., :-1], plain.coefs, atol=1e-5)
    assert not path.coefs[..., -1].any()


@each_family
def test_weights_equal_repeated_and_dropped_rows(family):
    (X, y), counts = outcomes(family), np.arange(80) % 3
    X[0] = 1e6
    weighted = fr.lasso_path(X, y, family=family, sample_weight=counts, **SHORT)
    repeated = fr.lasso_path(X.repeat(counts, 0), y.repeat(counts), family=family, **SHORT)
    assert_same_fit(weighted, repeated, accuracy=1e-5)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize(
    ("family", "metric", "score"),
    [
        ("binomial", "auc", metrics.roc_auc_score),
        ("binomial", "misclassification", lambda y, p: np.mean(y != (p > 0.5))),
        ("binomial", "mse", metrics.mean_squared_error),
        ("poisson", "deviance", metrics.mean_poisson_deviance),
        ("poisson", "mae", metrics.mean_absolute_error),
        ("multinomial", "deviance", lambda y, p: 2 * metrics.log_loss(y, p)),
        ("multinomial", "misclassification", lambda y, p: np.mean(y != p.argmax(axis=1))),
        ("multinomial", metrics.log_loss, metrics.log_loss),
    ],
)
def test_cv_equals_a_loop(family, metric, score):
    (X, y), folds = outcomes(family), np.arange(80) % 2
    options = {"family": family, "lambdas": [0.05, 0.02], "tol": 1e-10}
    cv = fr.lasso_path(X, y, cv=folds, metric=metric, cv_predictions=True, **options).cv
    for fold, held in enumerate([folds == 0, folds == 1]):
        predicted = fr.lasso_path(X[~held], y[~held], **options).predict(X[held])
        assert_allclose(cv.predictions[held], predicted, rtol=1e-5)
        expected = [score(y[held], own) for own in predicted.swapaxes(0, 1)]
        assert_allclose(cv.fold_losses[fold], expected, rtol=1e-5)


@each_family
def test_other_ways_to_the_same_model(family):
    X, y = outcomes(family)
    options = {"family": family, "tol": 1e-10}
    path = fr.lasso_path(X, y, **(SHORT | options))
    model = path[2]
    assert_allclose(fr.lasso(X, y, model.lam, warm_start=path[4], **options).coef, model.coef, 1e-5)
    norm = abs(model.coef * X.std(axis=0)).sum()
    assert fr.lasso(X, y, max_norm=norm, **options).lam == pytest.approx(model.lam, rel=1e-5)
    short = fr.lasso_path(X, y, max_features=5, **(SHORT | options))
    assert len(short) == (path.n_nonzero > 5).argmax()
    exact = fr.lasso(X, y, 0, **options).predict(X)
    assert_allclose(fr.lasso(X, y, 1e-7, relax=True, **options).predict(X), exact, rtol=1e-4)
    assert_allclose(fr.gd_path(X, y, n_steps=5000, family=family)[-1].predict(X), exact, rtol=1e-3)


@each_family
def test_results_of_a_table(family, tmp_path):
    X, y = outcomes(family)
    X = pd.DataFrame(X).add_prefix("gene")
    path = fr.lasso_path(X, y, family=family, cv=3, n_lambdas=8)
    assert_allclose(path.errors(X, y).gap, 0, atol=1e-9)
    assert "gene" in str(path[-1])
    assert (
        path.best("aic").lam == path.lambdas[(80 * path.errors(X, y).test + 2 * path.df).argmin()]
    )
    plt.switch_backend("agg")
    assert path.plot().has_data()
    plt.close("all")
    path.save(tmp_path / "path.npz")
    loaded = fr.load(tmp_path / "path.npz")
    assert_allclose(loaded.best().predict(X.iloc[:, ::-1]), path.best().predict(X))


@pytest.mark.parametrize("options", [{"bounds": (0, 1)}, {"solver": "fista"}])
def test_what_groups_refuse(options):
    with pytest.raises(ValueError, match="cannot be combined with groups"):
        fr.lasso_path(*outcomes("gaussian"), groups=np.arange(10) // 2, **options)


@each_family
def test_a_wild_warm_start_does_no_harm(family):
    X, y = outcomes(family)
    cold = fr.lasso(X, y, 0.02, family=family, tol=1e-10)
    wild = fr.ridge(X, 1e5 * X[:, : cold.n_outputs], 0.01)
    warm = fr.lasso(X, y, 0.02, family=family, tol=1e-10, warm_start=wild, max_iter=300)
    assert_allclose(warm.coef, cold.coef, atol=1e-6)


@pytest.mark.parametrize(("fit", "order", "bound"), [(fr.lasso, 1, 80), (fr.ridge, 2, 7)])
def test_a_norm_bound_holds_back_separated_classes(fit, order, bound):
    X, y = outcomes("binomial", 40, 200)
    model = fit(X, y, max_norm=bound, family="binomial")
    assert np.linalg.norm(model.coef * X.std(axis=0), order) == pytest.approx(bound, rel=1e-4)


def test_relaxed_multinomial_intercepts_sum_to_zero():
    path = fr.lasso_path(*outcomes("multinomial"), family="multinomial", relax=True, **SHORT)
    assert_allclose(path.intercepts.sum(axis=1), 0, atol=1e-12)


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_groups_by_name(kind):
    (X, y), groups = outcomes("gaussian"), [0, 0, 0, 1, 2, 2, 3, 4, 4, 4][::-1]
    table = pd.DataFrame(X).add_prefix("gene")
    named = kind(dict(sorted(zip(table, groups, strict=True), key=lambda pair: pair[1])))
    expected = fr.lasso(X, y, 0.1, groups=groups).coef
    assert_allclose(fr.lasso(table, y, 0.1, groups=named).coef, expected, atol=1e-5)
    del named["gene3"]
    with pytest.raises(ValueError, match="groups must have a label for each of X's 10 columns"):
        fr.lasso(table, y, 0.1, groups=named)
