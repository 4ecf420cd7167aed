"""Memory maps give the fits of the same values in memory, in few passes and little memory."""

import tracemalloc

import numpy as np
import pytest
from problems import regression, uneven_options

import fastreg as fr
from fastreg._design import mapped


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "BLOCK_BYTES", 2**17)  # so that small files have many blocks

    def save(X):
        np.save(tmp_path / "X.npy", X)
        return np.load(tmp_path / "X.npy", mmap_mode="r")

    return save


def genotypes(n, p):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(n, p), dtype=np.int8)
    return X, X[:, :: p // 10] @ rng.standard_normal(10) + rng.standard_normal(n)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "i2", ">f8", "f2", "?"])
@pytest.mark.parametrize("shape", [(60, 9000), (3000, 40)], ids=["wide", "tall"])
def test_every_type_and_order(on_disk, assert_same, shape, dtype, order):
    X, y = genotypes(*shape)
    X, options = X.astype(dtype, order), dict(tol=1e-12, n_lambdas=15, l1_ratio=0.9)
    path = fr.enet_path(file := on_disk(X), y, **options)
    assert_same(path, fr.enet_path(X.astype(float), y, **options))
    np.testing.assert_allclose(path.predict(file), path.predict(X))


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize("fit", [fr.lasso_path, fr.ridge_path])
def test_options_folds_and_large_means(on_disk, assert_same, fit):
    X, y = regression(60, 1500)
    options = uneven_options(60, 1500) | dict(cv=3, tol=1e-12, lambdas=[3, 1, 0.3, 0.1])
    del options["bounds"]
    assert_same(fit(on_disk(X + 1e8), y, **options), fit(X + 1e8, y, **options))


def test_a_row_major_file_gives_its_columns_during_the_checks(on_disk, passes, monkeypatch):
    X, y = genotypes(200, 40_000)
    monkeypatch.setattr(mapped.MappedDesign, "_read_columns", None)
    path = fr.lasso_path(on_disk(X), y)
    assert passes() <= 15
    assert fr.reference.duality_gap(X, y, path[-1]) <= 1e-6


def test_tall_cross_validation_takes_one_pass(on_disk, passes):
    X, y = genotypes(3000, 300)
    fr.lasso_path(on_disk(X), y, cv=5, lambda_min_ratio=1e-3)
    assert passes() == 1


@pytest.mark.parametrize("order", "CF")
def test_the_file_is_never_held_whole(on_disk, order, monkeypatch):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "40")
    X, y = genotypes(1000, 30_000)
    file = on_disk(np.asarray(X, order=order))
    tracemalloc.start()
    fr.lasso_path(file, y, lambda_min_ratio=0.2, n_lambdas=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_a_bad_value_is_named(on_disk):
    X, y = regression(50, 2000)
    X[41, 1777] = np.nan
    with pytest.raises(ValueError, match="row 41, column 1777"):
        fr.lasso_path(on_disk(X), y)
