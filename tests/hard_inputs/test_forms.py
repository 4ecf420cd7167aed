"""Arrays of any type and storage are read as they are, and what is not a number is located."""

import numpy as np
import pandas as pd
import pytest
from hard_inputs.exact import assert_right_path
from numpy.testing import assert_array_equal
from problems import uneven_options
from scipy import sparse

import fastreg as fr

TYPES = ["?", "i1", "u1", "i2", ">i4", "i8", "u8", "f2", "f4", ">f4", ">f8", "g", "O"]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", TYPES)
def test_types(data, dtype, order):
    X, y = data
    X = (X > 0 if dtype == "?" else (30 * X + 128 * ("u" in dtype)).round()).astype(dtype, order)
    path = fr.enet_path(X, y, n_lambdas=5)
    assert_right_path(X.astype(float), y, path, l1_ratio=0.5)
    assert_array_equal(path.predict(X), path.predict(X.astype(float)))


def test_booleans_whose_bytes_are_not_zero_or_one(data):
    X, y = data
    flags = (X * 3).clip(0).astype(np.uint8).view(bool)
    assert_right_path(X * 3 >= 1, y, fr.enet_path(flags, y, n_lambdas=5), l1_ratio=0.5)


def unaligned(X, folder):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def record_field(X, folder):
    records = np.zeros(len(X), [("x", float, X.shape[1:]), ("tag", "u1")])
    records["x"] = X
    return records["x"]


def memory_mapped(X, folder):
    np.save(file := folder / f"{len(list(folder.iterdir()))}.npy", X)
    return np.load(file, mmap_mode="r")


def masked_nowhere(X, folder):
    return np.ma.array(X, mask=False)


def big_endian(X, folder):
    return X.astype(">f8")


def backwards(X, folder):
    return X[::-1].copy()[::-1]


@pytest.mark.parametrize(
    "store", [unaligned, record_field, memory_mapped, masked_nowhere, big_endian, backwards]
)
def test_every_array_argument_in_unusual_storage(data, store, tmp_path):
    X, y = data
    options = uneven_options(*X.shape)
    given = {name: store(np.array(value), tmp_path) for name, value in options.items()}
    path = fr.lasso_path(store(X, tmp_path), store(y, tmp_path), n_lambdas=5, **given)
    assert_right_path(X, y, path, **options)
    for name, value in options.items():
        assert_array_equal(given[name], value)


def test_overlapping_windows_of_a_series(data):
    X, y = data
    windows = np.lib.stride_tricks.sliding_window_view(X.ravel(), X.shape[1])[: len(y)]
    assert_right_path(windows, y, fr.lasso_path(windows, y, n_lambdas=5))


def test_vectors_as_columns(data):
    X, y = data
    options = {"sample_weight": y > -1, "offset": X[:, 0]}
    columns = {name: value[:, None] for name, value in options.items()}
    assert_right_path(X, y, fr.lasso_path(X, y[:, None], n_lambdas=5, **columns), **options)


@pytest.mark.parametrize("argument", ["X", "y", "sample_weight", "offset"])
@pytest.mark.parametrize(
    "bad", [np.nan, np.inf, None, pd.NA, 1j, "1", np.datetime64("2020")], ids=repr
)
def test_a_bad_value_in_a_list_is_located(argument, bad):
    given = {name: [1.0, 2.0, 4.0] for name in ("y", "sample_weight", "offset")}
    given["X"] = [[1.0, 2.0], [3.0, 5.0], [0.0, 1.0]]
    given[argument][2] = [0.0, bad] if argument == "X" else bad
    with pytest.raises((TypeError, ValueError), match=rf"^{argument} .*(row|index) 2"):
        fr.lasso_path(**given)


def test_a_masked_value_is_located(data):
    X, y = data
    with pytest.raises(ValueError, match=r"^X .*masked.*row 7, column 3"):
        fr.lasso_path(np.ma.masked_equal(X, X[7, 3]), y)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_is_refused_where_it_has_no_weight(data, form, value):
    X, y = data
    X[0, 3] = value
    with pytest.raises(ValueError, match="row 0, column 3"):
        fr.lasso_path(form(X), y, sample_weight=np.arange(len(y)))


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("sample_weight", [1, -1, 1], "index 1"),
        ("sample_weight", [0, 0, 0], "every row"),
        ("sample_weight", [1, 1], "3 rows"),
        ("offset", [1, 1], "3 rows"),
        ("penalty_factor", [1, -1], "index 1"),
        ("penalty_factor", [1, np.nan], "index 1"),
        ("penalty_factor", [1, 1, 1], "2 columns"),
        ("penalty_factor", {"age": 0}, "named columns"),
        ("bounds", (0.5, 1), "contain 0"),
        ("bounds", (-1, [1, -1]), "index 1"),
        ("bounds", (np.nan, 1), "nan"),
        ("bounds", 1, "pair"),
        ("standardize", "no", "True or False"),
        ("progress", "always", "auto"),
    ],
    ids=str,
)
def test_bad_options(option, value, message):
    with pytest.raises((TypeError, ValueError), match=f"^{option}.*{message}"):
        fr.lasso_path(np.eye(3, 2), [1, 2, 4], **{option: value})


def test_a_sparse_y_is_refused_by_name():
    with pytest.raises(TypeError, match=r"^y .*toarray"):
        fr.lasso_path(np.eye(3, 2), sparse.csr_array(np.ones((3, 1))))


def test_a_prediction_that_overflows_names_the_cause(data, form):
    X, y = data
    path = fr.lasso_path(X, 10 * y, n_lambdas=5)
    X[7, 3] = 1e308
    with pytest.raises(ValueError, match=r"column 3 has values of size 1e\+308"):
        path.predict(form(X))
