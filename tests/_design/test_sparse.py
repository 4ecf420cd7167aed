"""Every sparse format gives the fit of its dense values, and a malformed one is refused."""

import pickle

import numpy as np
import pytest
from hard_inputs.exact import assert_right_path
from numpy.testing import assert_allclose
from scipy import sparse

import fastreg as fr

FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]


@pytest.fixture(params=[(60, 12, 0.4), (20, 60, 0.2), (300, 8, 0.06)], ids=str)
def data(request):
    """Whole numbers, for each route: dense cross-products, a working set, sparse cross-products."""
    n, p, density = request.param
    rng = np.random.default_rng(0)
    X = rng.integers(1, 120, (n, p)) * (rng.random((n, p)) < density)
    return X, X[:, :5].sum(axis=1) / 50 + rng.standard_normal(n)


def check(given, X, y):
    before = pickle.dumps(list(arrays_of(given)))
    path = fr.enet_path(given, y, n_lambdas=5)
    assert_right_path(X, y, path, l1_ratio=0.5)
    assert_allclose(path.predict(given), path.intercepts + X @ path.coefs.T, atol=1e-10)
    assert pickle.dumps(list(arrays_of(given))) == before


def arrays_of(X):
    for name in "data", "indices", "indptr", "row", "col", "offsets":
        if hasattr(X, name):
            yield getattr(X, name)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", FORMATS)
def test_formats(data, format, kind):
    X, y = data[0][:80], data[1][:80]
    check(getattr(sparse, f"{format}_{kind}")(X), X, y)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.longdouble])
def test_types(data, dtype):
    X, y = data[0].astype(dtype), data[1]
    check(sparse.csr_array(X), X.astype(float), y)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("format", ["csc", "csr", "coo"])
def test_duplicates_stored_zeros_and_unsorted_indices(data, format, index_type):
    X, y = data
    tidy = sparse.coo_array(X.T if format == "csc" else X)
    major, minor = np.tile(tidy.coords, 3).astype(index_type)
    minor[: tidy.nnz] = 0
    values = np.concatenate([0 * tidy.data, tidy.data + 0.5, np.full(tidy.nnz, -0.5)])
    order = np.lexsort([np.random.default_rng(0).random(len(major)), major])
    values, major, minor = values[order], major[order], minor[order]
    starts = major.searchsorted(np.arange(tidy.shape[0] + 1)).astype(index_type)
    parts = (values, (major, minor)) if format == "coo" else (values, minor, starts)
    given = getattr(sparse, f"{format}_array")(parts, shape=X.shape)
    for array in arrays_of(given):
        array.flags.writeable = False
    check(given, X, y)


@pytest.mark.parametrize("format", ["csc", "csr"])
def test_a_stale_claim_to_be_sorted_is_not_believed(data, format):
    X, y = data
    given = sparse.coo_array(X).asformat(format)
    assert given.has_canonical_format
    given.indices[:] = given.indices // 2
    check(given, given.toarray(), y)


@pytest.mark.parametrize("format", FORMATS)
def test_no_stored_entries(data, format):
    X, y = data
    path = fr.lasso_path(sparse.coo_array(X.shape).asformat(format), y)
    assert not path.coefs.any()
    assert_allclose(path.intercepts, y.mean())


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("format", ["csc", "csr", "coo"])
def test_a_non_finite_entry_is_located_even_in_a_row_without_weight(data, format, value):
    X, y = data[0].astype(float), data[1]
    X[13, 6] = value
    with pytest.raises(ValueError, match="row 13, column 6"):
        fr.lasso_path(
            sparse.coo_array(X).asformat(format), y, sample_weight=np.arange(len(y)) != 13
        )


def overwrite(name, position, value):
    return lambda X: getattr(X, name).__setitem__(position, value)


def shorten(name):
    return lambda X: setattr(X, name, getattr(X, name)[:-1])


COMPRESSED = {
    "index too large": overwrite("indices", 3, 10**9),
    "index just too large": overwrite("indices", 3, 12),
    "negative index": overwrite("indices", 3, -1),
    "pointer too large": overwrite("indptr", 2, 10**9),
    "last pointer too large": overwrite("indptr", -1, 10**9),
    "last pointer zero": overwrite("indptr", -1, 0),
    "last pointer negative": overwrite("indptr", -1, -1),
    "negative pointer": overwrite("indptr", 2, -5),
    "first pointer not zero": overwrite("indptr", 0, 1),
    "too few values": shorten("data"),
    "too few indices": shorten("indices"),
    "too few pointers": shorten("indptr"),
}
DAMAGE = {
    **{f"{f}: {name}": harm for f in ("csc", "csr", "bsr") for name, harm in COMPRESSED.items()},
    "coo: row too large": overwrite("row", 3, 12),
    "coo: negative column": overwrite("col", 3, -1),
    "coo: too few values": shorten("data"),
    "dia: too few offsets": shorten("offsets"),
    "dia: too few diagonals": shorten("data"),
    "lil: column too large": lambda X: X.rows[3].__setitem__(0, 10**9),
    "lil: too few values": lambda X: X.data[3].clear(),
    "lil: too many values": lambda X: X.data[3].extend([1.0] * 1000),
    "lil: too few rows": shorten("rows"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_malformed_matrices_are_refused(damage):
    X = np.random.default_rng(0).standard_normal((12, 12))
    model, given = fr.lasso(X, X[0], 0.01), sparse.csr_array(X).asformat(damage[:3])
    DAMAGE[damage](given)
    for call in lambda: fr.lasso_path(given, X[0]), lambda: model.predict(given):
        with pytest.raises(ValueError, match="X is a malformed sparse matrix"):
            call()


@pytest.mark.parametrize("values", [np.eye(3) * 1j, np.ones(3), np.ones((3, 0))], ids=str)
def test_other_types_and_shapes_are_refused(values):
    with pytest.raises((TypeError, ValueError), match=r"^X "):
        fr.lasso_path(sparse.coo_array(values), np.ones(3))
