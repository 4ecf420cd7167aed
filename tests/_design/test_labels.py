"""Rows and columns that have labels are never paired against them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import regression
from sklearn.model_selection import GroupKFold

import fastreg as fr
from fastreg import complexity
from fastreg.sklearn import Lasso

X, y = regression(30, 3, n_effects=3)
TABLE, Y = pd.DataFrame(X, columns=list("abc")), pd.Series(y)
PATH, MOVED = fr.lasso_path(TABLE, Y), Y.sort_values()
FOLDS, LINE = pd.Series(np.arange(30) % 3)[::-1], complexity.Polynomial(1)
TUPLES = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])


@pytest.mark.parametrize(
    "name, call",
    [
        ("y", lambda: fr.lasso(TABLE, MOVED, 0.1)),
        ("y", lambda: fr.ridge(TABLE, MOVED.to_frame(), 0.1)),
        ("sample_weight", lambda: fr.lasso(TABLE, y, 0.1, sample_weight=MOVED.abs())),
        ("offset", lambda: fr.lasso(X, Y, 0.1, offset=MOVED)),
        ("cv", lambda: fr.lasso_path(TABLE, y, cv=FOLDS)),
        ("mask", lambda: fr.lasso_path(TABLE, y, cv=[(FOLDS > 0, FOLDS == 0)])),
        ("cv_groups", lambda: fr.lasso_path(TABLE, y, cv=GroupKFold(3), cv_groups=FOLDS)),
        ("y_val", lambda: fr.gd_path(TABLE, y, validation=(TABLE, MOVED))),
        ("offset", lambda: PATH.predict(TABLE, offset=MOVED)),
        ("offset", lambda: PATH.predict(TABLE[list("cba")], offset=MOVED)),
        ("y", lambda: PATH.errors(TABLE, MOVED)),
        ("y", lambda: fr.bayes.posterior(TABLE, MOVED)),
        ("offset", lambda: fr.bayes.posterior(TABLE, y).predict(TABLE, offset=MOVED)),
        ("y", lambda: complexity.curve(TABLE.a, MOVED, LINE)),
        ("y", lambda: complexity.curve(TABLE, y, LINE, test=(TABLE, MOVED))),
    ],
)
def test_an_index_in_another_order_is_refused(name, call):
    with pytest.raises(ValueError, match=rf"{name} has .*another order.*\.loc\[.*to_numpy"):
        call()


def test_other_indexes_pair_by_position():
    expected = fr.lasso(X, y, 0.1).coef
    repeated = np.arange(30) // 2
    for rows, own in (range(30), range(100, 130)), (repeated, repeated.astype(float)):
        assert_allclose(fr.lasso(TABLE.set_axis(rows), Y.set_axis(own), 0.1).coef, expected)
    assert_allclose(Lasso().fit(TABLE, MOVED).coef_, Lasso().fit(X, MOVED.to_numpy()).coef_)


@pytest.mark.parametrize("labels", [None, [5, 3, 9], TUPLES])
def test_columns_match_by_any_label(labels, tmp_path):
    table = pd.DataFrame(X, columns=labels)
    moved = table.iloc[:, [2, 0, 1]]
    for fitted, new in (table, moved), (moved, table):
        path = fr.lasso_path(fitted, y, lambdas=[0.01])
        path.save(tmp_path / "path.npz")
        posterior = fr.bayes.posterior(fitted, y)
        for fit in path, path[0], fr.load(tmp_path / "path.npz"), posterior:
            assert_allclose(fit.predict(new), fit.predict(fitted.to_numpy()))
        assert_allclose(path.predict(new.iloc[4]), path.predict(fitted)[[4]])
        assert_allclose(LINE.fit(fitted)(new), LINE(fitted))
        stopped = [fr.gd_path(fitted, y, validation=(own, y)).cv.mean for own in (new, fitted)]
        assert_allclose(*stopped)


def test_numbered_and_named_columns_match_by_position():
    numbered = pd.DataFrame(X)
    assert_allclose(fr.lasso_path(numbered, y).predict(TABLE), PATH.predict(numbered))
    assert_allclose(
        fr.lasso_path(X, y).predict(numbered.set_axis([2, 0, 1], axis=1)), PATH.predict(X)
    )


@pytest.mark.parametrize("labels", [None, [5, 3, 9], TUPLES, list("abc")])
@pytest.mark.parametrize("move_table", [True, False])
def test_a_series_for_the_columns_goes_by_label(labels, move_table):
    table, order = pd.DataFrame(X, columns=labels), [2, 0, 1]

    def fit(table, form):
        def series(*values):
            return form(pd.Series(values, pd.DataFrame(X, columns=labels).columns))

        options = dict(penalty_factor=series(3, 3, 0.1), tol=1e-12)
        others = dict(groups=series(0, 0, 1)), dict(bounds=(-9, series(9, 0.1, 9)))
        return np.transpose([fr.lasso(table, y, 0.1, **options, **own).coef for own in others])

    expected = fit(X, np.array)
    if move_table:
        assert_allclose(fit(table.iloc[:, order], pd.Series), expected[order], atol=1e-6)
    else:
        assert_allclose(fit(table, lambda own: own.iloc[order]), expected, atol=1e-6)


def test_true_coefficients_go_by_label():
    coef = pd.Series([1.0, 0, 5], list("abc"))
    risks = [complexity.bias_variance(TABLE, own, 1, [1]).risk for own in (coef, coef[::-1])]
    assert_allclose(*risks)


def test_a_warm_start_goes_by_label():
    moved, options = TABLE[list("cab")], dict(lambdas=[0.01], solver="ista")
    start = fr.lasso(TABLE, y, 0.01, tol=1e-12)
    warm = fr.lasso_path(moved, y, warm_start=start, **options)
    assert warm.n_iter == fr.lasso_path(TABLE, y, warm_start=start, **options).n_iter
    assert warm.n_iter < fr.lasso_path(moved, y, **options).n_iter


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_only_the_columns_in_use_are_needed(make):
    path = fr.lasso_path(TABLE, X[:, 1], lambdas=[9, 0.1])
    for fit in path, path[0], path[1]:
        assert_allclose(fit.predict(make({"b": X[:, 1]})), fit.predict(X))
    with pytest.raises(ValueError, match="lacks the fit's column 'b'"):
        path.predict(make({"a": X[:, 0]}))


def test_one_row():
    row = {"id": "text", **TABLE.iloc[3, ::-1]}
    for form in row, pd.Series(row):
        assert_allclose(PATH.predict(form), PATH.predict(X[[3]]))
    with pytest.raises(ValueError, match=r"NaN.*column 'b'"):
        PATH.predict(row | {"b": np.nan})
    with pytest.raises(ValueError, match="column 'b' must be one number"):
        PATH.predict(row | {"b": [1, 2]})


@pytest.mark.parametrize(
    "call",
    [
        lambda big: fr.lasso(X, y, 0.1).predict(big),
        lambda big: PATH.predict(big),
        lambda big: fr.lasso(big, y, 0.1),
        lambda big: fr.lasso(X, big, 0.1),
        lambda big: fr.lasso(X, y, big),
        lambda big: fr.lasso(X, y, 0.1, family=big),
        lambda big: fr.lasso_path(X, y, cv=str(big)),
        lambda big: fr.lasso(TABLE, y, 0.1, penalty_factor={str(big): 1}),
    ],
)
def test_messages_stay_short(call):
    with pytest.raises((TypeError, ValueError)) as caught:
        call({f"word{j}": 1.0 for j in range(1000)})
    assert len(str(caught.value)) < 250


def test_a_forgotten_offset_is_refused(tmp_path):
    path = fr.lasso_path(X, y > y.mean(), family="binomial", offset=X[:, 0], lambdas=[0.1])
    path.save(tmp_path / "path.npz")
    posterior = fr.bayes.posterior(X, y, offset=X[:, 0])
    calls = [path.predict, path.classify, path[0].linear_predictor, posterior.predict]
    calls += [fr.load(tmp_path / "path.npz").predict, pickle.loads(pickle.dumps(path[0])).predict]
    for call in [*calls, lambda X, **offset: path.errors(X, y > y.mean(), **offset).test]:
        with pytest.raises(ValueError, match=r"had an offset.*offset=0"):
            call(X)
        assert_array_equal(call(X, offset=0), call(X, offset=np.zeros(30)))


def test_an_index_whose_levels_are_in_another_order():
    index = pd.MultiIndex.from_product([range(6), range(5)], names=["firm", "year"])
    table, swapped = TABLE.set_axis(index), Y.set_axis(index).swaplevel()
    assert_allclose(fr.lasso_path(table, swapped).coefs, PATH.coefs)
    with pytest.raises(ValueError, match=r"y.reorder_levels\(X.index.names\).loc\[X.index\]"):
        fr.lasso_path(table, swapped.sort_index())


RESPONSES = pd.DataFrame({"u": y, "v": 10 * X[:, 0], "w": X[:, 1] + 5})
TABLES = pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])


@TABLES
@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
def test_offsets_and_validation_match_responses_by_label(form):
    def rolled(table):
        return form(table[["v", "w", "u"]])

    expected = fr.lasso(X, RESPONSES / 2, 0.1).coef
    assert_allclose(fr.lasso(X, form(RESPONSES), 0.1, offset=rolled(RESPONSES / 2)).coef, expected)
    path = fr.gd_path(X, form(RESPONSES), n_steps=5, validation=(X, rolled(RESPONSES)))
    assert_allclose(path.cv.mean, path.deviances)


@TABLES
def test_offsets_match_classes_by_label(form):
    classes, offset = np.array(list("uvw") * 10), form(RESPONSES[["v", "w", "u"]] / 10)
    in_order = RESPONSES.to_numpy() / 10
    model = fr.lasso(X, classes, 0.1, family="multinomial", offset=offset)
    expected = fr.lasso(X, classes, 0.1, family="multinomial", offset=in_order)
    assert_allclose(model.predict(X, offset=offset), expected.predict(X, offset=in_order))


@TABLES
def test_a_saved_path_matches_responses_by_label(form, tmp_path):
    fr.lasso_path(X, form(RESPONSES), lambdas=[0.1], offset=RESPONSES / 2).save(tmp_path / "p.npz")
    path, rolled = fr.load(tmp_path / "p.npz"), RESPONSES[["v", "w", "u"]]
    offset = form(rolled / 2)
    assert_allclose(path.errors(X, form(rolled), offset=offset).test, path.deviances)
    assert_allclose(path[0].predict(X, offset=offset), path[0].predict(X, offset=RESPONSES / 2))
