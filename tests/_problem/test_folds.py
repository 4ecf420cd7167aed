"""The forms of `cv`, and what is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import regression
from sklearn.model_selection import GroupKFold, KFold

import fastreg as fr

X, y = regression(30, 4)
CODES, ROWS = np.arange(30) % 3, np.arange(30)
NAMES = np.array(["a", "b", "c"])[CODES]


def scores(cv, **options):
    return fr.lasso_path(X, y, cv=cv, n_lambdas=10, **options).cv


@pytest.mark.parametrize(
    "labels",
    [
        CODES - 4,
        CODES / 2,
        CODES[:, None],
        NAMES.tolist(),
        NAMES.astype(bytes),
        CODES.astype("datetime64[D]"),
        pd.Series(NAMES, index=ROWS[::-1]),
        pd.Categorical(NAMES),
        pd.DataFrame({"site": NAMES}),
        pl.Series(NAMES),
        pl.DataFrame({"site": NAMES}),
        pa.array(NAMES),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_labels_of_any_type(labels):
    masks = [(k != CODES, k == CODES) for k in range(3)]
    assert_allclose(scores(labels).fold_losses, scores(masks).fold_losses)
    assert_array_equal(scores(labels).folds, np.asarray(labels).ravel())


def test_a_number_deals_even_folds_by_the_seed_alone():
    first, again, other = (scores(np.int8(4), seed=seed).folds for seed in (0, 0, 1))
    assert sorted(np.bincount(first)) == [7, 7, 8, 8]
    assert (first == again).all() and (first != other).any()


def test_one_split_has_a_best_model_but_no_standard_error():
    cv = scores([(ROWS[:20], ROWS[20:])])
    path = fr.lasso_path(X[:20], y[:20], lambdas=cv.lambdas)
    assert_allclose(cv.mean, path.errors(X[20:], y[20:]).test, rtol=1e-5)
    assert_array_equal(cv.folds, np.where(ROWS < 20, -1, 0))
    with pytest.raises(ValueError, match="2 folds"):
        cv.position("1se")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must"),
        ({"cv": True}, "cv must"),
        ({"cv": 2.5}, "cv must"),
        ({"cv": np.array(2.5)}, "cv must"),
        ({"cv": 31}, "only 30"),
        ({"cv": "kfold"}, "cv must"),
        ({"cv": b"loo"}, "cv must"),
        ({"cv": KFold}, "cv must"),
        ({"cv": []}, "cv .*empty"),
        ({"cv": iter([])}, "cv .*empty"),
        ({"cv": CODES[1:]}, "30 rows"),
        ({"cv": np.zeros(30)}, "2 folds"),
        ({"cv": np.where(ROWS == 4, np.nan, CODES)}, "cv .* index 4"),
        ({"cv": (ROWS[:20], ROWS[20:])}, "item 0 is not a pair"),
        ({"cv": [(ROWS[:20], ROWS[20:]), 3]}, "item 1 is not a pair"),
        ({"cv": [(ROWS[:20], [])]}, "fold 0"),
        ({"cv": [(ROWS[:20], ROWS < 0), (ROWS[:20], ROWS[20:])]}, "fold 0"),
        ({"cv": [(ROWS[:20], [30])]}, "0 to 29"),
        ({"cv": [(ROWS[:20], [1.5])]}, "fold 0"),
        ({"cv": [(ROWS[:20], ROWS[20:])], "sample_weight": ROWS >= 20}, "no row that has weight"),
        ({"cv": [(ROWS[:20], ROWS[20:])], "sample_weight": ROWS < 20}, "no row that has weight"),
        ({"cv": GroupKFold(3)}, "cv_groups"),
        ({"cv": GroupKFold(3), "cv_groups": CODES[1:]}, "cv_groups"),
        ({"cv": 3, "cv_groups": CODES}, "cv_groups"),
        ({"cv_groups": CODES}, "cv_groups"),
        ({"cv_predictions": True}, "needs cv"),
        ({"cv": 3, "metric": "r2"}, "metric"),
        ({"cv": 3, "metric": "auc"}, "metric"),
        ({"cv": 3, "metric": lambda y, predicted: np.nan}, "metric"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fr.lasso_path(X, y, **options)


@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("tests", [[range(10, 20), range(25, 30)], [range(5, 20)]])
def test_the_label_minus_one_is_never_held_out(tests, kind):
    pairs = [(np.setdiff1d(np.arange(len(y)), test), np.array(test)) for test in tests]
    expected = scores(pairs)
    again = scores(expected.folds.astype(kind))
    assert_allclose(again.fold_losses, expected.fold_losses)
    assert (again.folds == expected.folds).all()
