"""A table gives the fit that its numbers give as an array."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import regression
from scipy import sparse

import fastreg as fr
from fastreg._design.read import read_design

X, y = regression(30, 4, n_effects=4)
COLUMNS = dict(zip("abcd", X.T, strict=True))


def in_two_chunks(columns):
    table = pa.table(columns)
    return pa.concat_tables([table[:1], table[1:]])


def arrow_backed_pandas(columns):
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


def nullable_pandas(columns):
    return pd.DataFrame(columns).convert_dtypes()


PLAIN = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, in_two_chunks]


@pytest.fixture(params=[*PLAIN, arrow_backed_pandas, nullable_pandas])
def make(request):
    return request.param


def test_fit_and_names(make):
    path = fr.lasso_path(make(COLUMNS), y)
    assert path.feature_names.tolist() == list("abcd")
    assert_allclose(path.coefs, fr.lasso_path(X, y).coefs, atol=1e-9)


@pytest.mark.parametrize("make", PLAIN)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_a_shared_type_is_kept(make, dtype):
    design, _ = read_design(make({name: x.astype(dtype) for name, x in COLUMNS.items()}))
    assert_array_equal(design.X, X.astype(dtype), strict=True)


def test_pandas_is_read_in_place():
    assert np.shares_memory(read_design(pd.DataFrame(X, copy=False))[0].X, X)


@pytest.mark.parametrize(
    "columns",
    [
        [np.array([True, False]), np.array([0.1, 2]), np.int8([-3, 4])],
        [np.array([True, False]), np.array([False, False])],
        [np.float32([0.5, 2]), np.int32([2**24 + 1, 1])],
        [np.float32([0.5, 2]), np.int64([2**40 + 1, 1])],
        [np.uint8([255, 2]), np.int8([-1, 1])],
        [np.uint64([2**63, 2]), np.int8([-1, 1])],
        [[Decimal("1.5"), Decimal("2.5")], [1, 2]],
    ],
)
def test_mixed_types_lose_nothing(make, columns):
    design, _ = read_design(make(dict(zip("abc", columns, strict=False))))
    assert_array_equal(design.X, np.array(columns, float).T)


@pytest.mark.parametrize("value", ["1", datetime.date(2020, 1, 1), datetime.timedelta(1), [1.0]])
def test_other_types_are_refused_by_name(make, value):
    with pytest.raises(TypeError, match="column 'odd'"):
        fr.lasso(make({**COLUMNS, "odd": [value] * 30}), y, 0.1)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"odd": pd.Categorical([1, 2])}),
        pd.DataFrame({"odd": [1j, 2]}),
        pl.DataFrame({"odd": ["1", "2"]}, schema={"odd": pl.Categorical}),
        pa.table({"odd": pa.array([1, 2]).dictionary_encode()}),
    ],
)
def test_categories_and_complex_numbers_are_refused(table):
    with pytest.raises(TypeError, match="column 'odd'"):
        fr.lasso(table, [1, 2], 0.1)


@pytest.mark.parametrize("value", [1.5, 1, True])
def test_a_null_is_located(make, value):
    with pytest.raises(ValueError, match=r"missing.*row 2, column 'b'"):
        fr.lasso(make({"a": [value] * 3, "b": [value, value, None]}), y[:3], 0.1)


def test_pandas_labels():
    def names(labels):
        return fr.lasso(pd.DataFrame(X, columns=labels), y, 0.1).feature_names

    assert names(None) is None
    assert names([7, 5, 3, 1]).tolist() == list("7531")
    assert names(pd.MultiIndex.from_product([["a", "b"], [1, 2]]))[1] == "('a', 2)"
    with pytest.raises(ValueError, match="more than one column named '1'"):
        names(["a", 1, "1", "b"])


def test_lazy_and_empty_tables_are_refused(make):
    with pytest.raises(TypeError, match="lazy"):
        fr.lasso(pl.LazyFrame(COLUMNS), y, 0.1)
    with pytest.raises(ValueError, match="empty"):
        fr.lasso(make({"a": np.zeros(0)}), [], 0.1)


def test_prediction_by_name(make):
    model = fr.lasso(pd.DataFrame(COLUMNS), y, 0.01)
    expected = X @ model.coef + model.intercept
    shuffled = {name: COLUMNS[name] for name in "cadb"}
    for new in make(shuffled), make({"id": ["text"] * 30, **shuffled}), X, pd.DataFrame(X):
        assert_allclose(model.predict(new), expected)
    with pytest.raises(ValueError, match="row 0, column 'd'"):
        model.predict(make({**shuffled, "d": [None] + [1.0] * 29}))
    with pytest.raises(ValueError, match="lacks the fit's column 'b'"):
        model.predict(make({name: COLUMNS[name] for name in "acd"}))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.csc_array])
def test_the_first_bad_value_among_many_bad_columns(form):
    wide = np.full((5, 3000), 1e308)
    wide[4], wide[2, 1234], wide[2, 2000:] = np.nan, -np.inf, np.inf
    with pytest.raises(ValueError, match="-inf at row 2, column 1234"):
        fr.lasso(form(wide), y[:5], 0.1)


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset"])
@pytest.mark.parametrize(
    "series", [pd.Series, pd.array, pl.Series, pa.array, lambda x: pa.chunked_array([x])]
)
def test_series(argument, series):
    def fit(values):
        return fr.lasso(X, **{"y": y, argument: values}, lam=0.01).coef

    for values in np.abs(y).tolist(), list(range(30)), (y > 3).tolist():
        assert_array_equal(fit(series(values)), fit(values))
        with pytest.raises((ValueError, TypeError), match=f"{argument} must.* 29"):
            fit(series([*values[:-1], None]))


def test_arrays_do_not_import_narwhals():
    script = (
        "import sys, numpy, fastreg; X = numpy.eye(3); fastreg.lasso(X, X[0], 0.1).predict(X);"
        "assert 'narwhals' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
