"""Fits on two worker processes, which these tests start on the loopback interface."""

import os

import numpy as np
import pytest
from problems import regression

import fastreg as fr

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
TIGHT = dict(tol=1e-12, n_lambdas=10)


@pytest.fixture(scope="module")
def client():
    settings = dict(host="127.0.0.1", dashboard_address=None, silence_logs=50)
    settings["scheduler_kwargs"] = dict(dashboard=False, dashboard_address="127.0.0.1:0")
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def watched(X, chunks, folder, fatal_read=None):
    """Each chunk notes which process made it. One of the reads may end its worker, once."""

    def read(chunk):
        with open(folder / "reads", "a") as log:
            print(os.getpid(), chunk.size, file=log)
        if fatal_read and len((folder / "reads").read_text().splitlines()) >= fatal_read:
            try:
                (folder / "lost").touch(exist_ok=False)
            except FileExistsError:
                return chunk
            assert distributed.get_worker()
            os._exit(1)
        return chunk

    return da.from_array(X, chunks).map_blocks(read, meta=X[:0, :0])


def test_tall_cross_validation_is_one_pass_on_the_workers(client, tmp_path, assert_same):
    X, y = regression(900, 30)
    X += 1e8
    lazy = watched(X, ((1, 300, 0, 599), (10, 20)), tmp_path)
    path = fr.lasso_path(lazy, lazy[:, 0] + y, cv=4, **TIGHT)
    assert_same(path, fr.lasso_path(X, X[:, 0] + y, cv=4, **TIGHT))
    processes, sizes = np.loadtxt(tmp_path / "reads", int).T
    assert sizes.sum() == X.size
    assert os.getpid() not in processes
    np.testing.assert_allclose(path.predict(lazy).compute(), path.predict(X))


def test_persisted_wide_data_with_groups_and_a_family(client, assert_same):
    X, y = regression(60, 600)
    lazy = da.from_array(X, (40, 250)).persist()
    options = TIGHT | dict(family="binomial", groups=np.arange(600) // 3, lambda_min_ratio=0.2)
    assert_same(fr.lasso_path(lazy, y > 3, **options), fr.lasso_path(X, y > 3, **options), 1e-5)


def test_a_family_is_streamed_on_the_workers(client, monkeypatch, assert_same):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "1")
    X, y = regression(6000, 20)
    options = dict(family="binomial", lambdas=[0.1, 0.01], tol=1e-9)
    path = fr.lasso_path(da.from_array(X, (3000, -1)), y > 3, **options)
    assert_same(path, fr.lasso_path(X, y > 3, **options))


@pytest.mark.parametrize("shape, fatal_read", [((900, 30), 5), ((60, 900), 14)])
def test_a_fit_survives_the_loss_of_a_worker(client, tmp_path, assert_same, shape, fatal_read):
    client.wait_for_workers(2)
    X, y = regression(*shape)
    lazy = watched(X, (shape[0] // 3, shape[1] // 2), tmp_path, fatal_read)
    assert_same(fr.lasso_path(lazy, y, **TIGHT), fr.lasso_path(X, y, **TIGHT))
    assert (tmp_path / "lost").exists()


def test_retries_are_honoured(client, tmp_path, assert_same):
    def fail_every_other_time(chunk):
        if (marker := tmp_path / "failed").exists():
            marker.unlink()
            return chunk
        marker.touch()
        raise OSError("a passing fault")

    X, y = regression()
    with dask.annotate(retries=3):
        lazy = da.from_array(X, -1).map_blocks(fail_every_other_time, meta=X[:0, :0])
    assert_same(path := fr.lasso_path(lazy, y, **TIGHT), fr.lasso_path(X, y, **TIGHT))
    np.testing.assert_allclose(path.errors(lazy, y).test, path.errors(X, y).test)
    assert_same(fr.lasso_path(X, lazy[:, 0], **TIGHT), fr.lasso_path(X, X[:, 0], **TIGHT))


@pytest.mark.parametrize("method", ["p2p", "disk"])
def test_a_shuffled_frame(client, method):
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    table = pd.DataFrame(regression(200, 2, n_effects=2)[0], columns=["a", "b"])
    table = table.assign(key=np.arange(200) % 9, y=table.a + 2 * table.b)
    with dask.config.set({"dataframe.shuffle.method": method}):
        t = dd.from_pandas(table, 4).merge(dd.from_pandas(table[["key"]][:9], 3), on="key")
        for X, y in (t[["a", "b"]], t.y), (t[["a", "b"]].values, t.y.values):
            np.testing.assert_allclose(fr.lasso(X, y, 1e-4).coef, [1, 2], atol=1e-3)
