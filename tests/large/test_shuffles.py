"""Rows stay paired after Dask has shuffled them, or the call says that they cannot."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold

import fastreg as fr
from fastreg import complexity

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::fastreg.GridWarning")

AB = ["a", "b"]
LOOKUP = pd.DataFrame({"key": range(12), "extra": 1.0})
SHUFFLES = {
    "merge": lambda t: t.merge(dd.from_pandas(LOOKUP, 3), on="key"),
    "sort_values": lambda t: t.sort_values("key"),
    "set_index": lambda t: t.set_index("key"),
    "shuffle": lambda t: t.shuffle("key"),
    "twice": lambda t: t.shuffle("fold").sort_values("key").repartition(npartitions=6),
}


def table(n=240, n_noise=0):
    rng = np.random.default_rng(0)
    t = pd.DataFrame(rng.standard_normal((n, n_noise))).add_prefix("x")
    t[["a", "b", "o"]] = rng.standard_normal((n, 3))
    t["key"], t["fold"], t["w"] = rng.integers(0, 12, n), np.arange(n) % 3, rng.uniform(1, 3, n)
    return t.assign(y=t.a + 2 * t.b, noisy=t.a + t.b + rng.standard_normal(n))


def shuffled(t):
    return dd.from_pandas(t, 4).shuffle("key")


@pytest.mark.parametrize("how", SHUFFLES)
def test_x_and_y_from_one_frame(how):
    t = SHUFFLES[how](dd.from_pandas(table(), 4))
    assert_allclose(fr.lasso(t[AB], t.y, 1e-4).coef, [1, 2], atol=1e-3)


@pytest.mark.parametrize("n, n_noise", [(240, 0), (40, 60)])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial"])
def test_every_value_of_a_row_stays_with_it(assert_same, family, n, n_noise):
    def fit(t):
        options = dict(family=family, lambdas=[0.2, 0.05], tol=1e-12, cv=t.fold)
        return fr.enet_path(t[columns], t.y, sample_weight=t.w, offset=t.o, **options)

    t = table(n, n_noise)
    t["y"] = np.digitize(t.noisy, [0] if family == "binomial" else [-0.7, 0.7])
    columns = [*t.columns[:n_noise], *AB]
    assert_same(fit(shuffled(t)), fit(t), atol=1e-5)


def test_a_streamed_family(monkeypatch, assert_same):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "1")
    t, options = table(7000, 18), dict(family="binomial", lambdas=[0.1], tol=1e-9)
    lazy, columns = shuffled(t), list(t.columns[:20])
    path = fr.lasso_path(lazy[columns], lazy.noisy > 0, **options)
    assert_same(path, fr.lasso_path(t[columns], t.noisy > 0, **options))


CALLS = {
    "groups": lambda t: (
        fr.ridge_path(t[AB], t.noisy, lambdas=[1], cv=GroupKFold(3), cv_groups=t.fold).cv.mean
    ),
    "validation": lambda t: fr.gd_path(t[AB], t.y, n_steps=5, validation=(t[AB], t.noisy)).cv.mean,
    "errors": lambda t: (
        fr.ridge_path(t[AB], t.y).errors(t, t.noisy, sample_weight=t.w, offset=t.o).test
    ),
    "predict": lambda t: np.sort(np.asarray(fr.ridge(t[AB], t.y, 1).predict(t, offset=t.o))),
    "posterior": lambda t: np.sort(
        np.prod(np.array(posterior(t).predict(t, offset=t.o), float), axis=0)
    ),
    "curve": lambda t: complexity.curve(t[AB], t.noisy, complexity.Polynomial(2), cv=t.fold).test,
    "curve of a column": lambda t: (
        complexity.curve(t.a, t.y, complexity.Polynomial(2), test=(t.a, t.noisy)).test
    ),
    "centred": lambda t: fr.ridge(t[AB] - t[AB].mean(), t.y - t.y.mean(), 1).coef,
}


def posterior(t):
    return fr.bayes.posterior(t[AB], t.noisy, sample_weight=t.w, offset=t.o)


@pytest.mark.parametrize("call", CALLS)
def test_other_calls(call):
    assert_allclose(CALLS[call](shuffled(table())), CALLS[call](table()), rtol=1e-6)


@pytest.mark.parametrize("how", ["merge", "twice"])
def test_arrays_made_from_a_frame(how):
    t = SHUFFLES[how](dd.from_pandas(table(), 4))
    both = t[[*AB, "y"]].to_dask_array(lengths=True).rechunk({0: 50})
    for X, y in [
        (both[:, :2], both[:, 2]),
        (t[AB].to_dask_array(lengths=True), t.y.to_dask_array(lengths=True)),
        (t[AB].values, t.y),
        (t[AB], t.y.values),
    ]:
        assert_allclose(fr.lasso(X, y, 1e-4).coef, [1, 2], atol=1e-3)


def test_a_sample_of_a_shuffled_frame():
    train, _ = shuffled(table()).random_split([0.7, 0.3], random_state=0)
    assert_allclose(fr.lasso(train[AB], train.y, 1e-4).coef, [1, 2], atol=1e-3)


def test_files_that_dask_joins_by_the_share_of_their_columns_in_use(tmp_path):
    dd.from_pandas(table(n_noise=6), 16).to_parquet(tmp_path)
    t = SHUFFLES["merge"](dd.read_parquet(tmp_path))
    X = t[[*AB, *(f"x{j}" for j in range(6))]]
    assert_allclose(fr.lasso(X, t.y, 1e-4).coef[:2], [1, 2], atol=1e-3)
    with pytest.raises(ValueError, match="shuffles X and y into different partitions"):
        fr.lasso(X.values, t.y.values, 1e-4)


@pytest.mark.parametrize("method", ["tasks", "disk"])
def test_arrays_that_dask_sorts_with_different_divisions(method):
    def column(name, cut):
        t = dd.from_pandas(table(), 4).set_index(
            "key", divisions=[0, cut, 11], shuffle_method=method
        )
        return t[name].repartition(npartitions=1).to_dask_array(lengths=True)

    assert_allclose(fr.lasso(column(AB, 4), column("y", 4), 1e-4).coef, [1, 2], atol=1e-3)
    with pytest.raises(ValueError, match="shuffles X and y into different partitions"):
        fr.lasso(column(AB, 4), column("y", 7), 1e-4)


def test_two_frames_that_are_sorted_by_one_key():
    t = table()
    X, y = dd.from_pandas(t, 4).set_index("w")[AB], dd.from_pandas(t, 3).set_index("w").y
    assert_allclose(fr.lasso(X, y, 1e-4).coef, [1, 2], atol=1e-3)


def test_values_in_memory_cannot_follow_an_order_that_depends_on_the_columns(tmp_path):
    dd.from_pandas(table(n_noise=6), 16).to_parquet(tmp_path)
    columns = [*AB, *(f"x{j}" for j in range(6))]
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):  # as on a cluster
        t = dd.read_parquet(tmp_path).merge(dd.from_pandas(LOOKUP, 3), on="key", broadcast=False)
        with pytest.raises(ValueError, match=r"X comes from a Dask shuffle.*paired with y"):
            fr.lasso(t[columns], t.y.compute(), 1e-4)
        t = dd.read_parquet(tmp_path).sort_values("w")  # without ties, so in one order
        assert_allclose(fr.lasso(t[columns], t.y.compute(), 1e-4).coef[:2], [1, 2], atol=1e-3)


def test_values_in_memory_cannot_follow_a_shuffle():
    t = shuffled(table())
    for X in t[AB], t[AB].to_dask_array(lengths=True):
        with pytest.raises(ValueError, match=r"X comes from a Dask shuffle.*paired with y"):
            fr.lasso(X, t.y.compute().to_numpy(), 0.1)
    with pytest.raises(ValueError, match=r"paired with sample_weight"):
        fr.lasso(t[AB], t.y, 0.1, sample_weight=t.w.compute().to_numpy())
    with pytest.raises(ValueError, match=r"y comes from a Dask shuffle.*paired with X"):
        fr.lasso(t[AB].compute().to_numpy(), t.y, 0.1)


def test_values_in_memory_follow_rows_that_stay_put():
    t = dd.from_pandas(table(), 4)
    for still in t.sort_values("a"), shuffled(table()).persist():
        assert_allclose(fr.lasso(still[AB], still.y.compute(), 1e-4).coef, [1, 2], atol=1e-3)
    with pytest.raises(ValueError, match="y has X's index in another order"):
        fr.lasso(t.sort_values("a")[AB], table().y, 0.1)


def test_rows_that_move_for_another_reason_are_refused():
    t = dd.from_pandas(table(), 4).map_partitions(lambda part: part.sample(frac=1))
    for X in t[AB], t[AB].values:
        with pytest.raises(ValueError, match="change each time"):
            fr.lasso(X, table().y.to_numpy(), 0.1)


@pytest.mark.parametrize("n, n_noise, family", [(240, 0, "binomial"), (40, 600, "gaussian")])
def test_an_array_whose_rows_move_between_passes_is_refused(n, n_noise, family):
    t, rng = table(n, n_noise), np.random.default_rng(0)
    X = dask.array.from_array(t.to_numpy(), (20, -1))
    X = X.map_blocks(lambda chunk: rng.permutation(chunk), dtype=float)
    with pytest.raises(ValueError, match="change each time"):
        fr.lasso_path(X, t.noisy.to_numpy() > 0, family=family)


def test_partitions_are_read_by_name(tmp_path):
    t = table()[[*AB, "y"]]
    t[:100].to_csv(tmp_path / "1.csv", index=False)
    t[100:][["y", "b", "a"]].to_csv(tmp_path / "2.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    for X in frame[AB], frame.drop(columns="y"):
        assert_allclose((model := fr.lasso(X, frame.y, 1e-4)).coef, [1, 2], atol=1e-3)
    assert_allclose(model.predict(frame).compute(), t.y, atol=1e-2)
    assert_allclose(fr.ridge(frame, t.a.to_numpy(), 1).coef, fr.ridge(t, t.a, 1).coef)


def test_a_frame_needs_only_the_columns_in_use():
    t = table()
    path = fr.lasso_path(t[[*AB, "o"]], t.y, lambdas=[9, 0.1])
    for model in path:
        assert_allclose(model.predict(dd.from_pandas(t[["b", "a"]], 3)).compute(), model.predict(t))


def test_query_planning_for_arrays():
    script = """
import dask.array as da, numpy as np, fastreg as fr
assert da.array_expr_enabled()
for shape in (200, 6), (30, 80):
    X = np.random.default_rng(0).standard_normal(shape)
    lazy = da.from_array(X, (20, 50)) + 0
    path = fr.lasso_path(lazy, lazy[:, 0], sample_weight=lazy[:, 1] ** 2, lambdas=[0.1])
    expected = fr.lasso_path(X, X[:, 0], sample_weight=X[:, 1] ** 2, lambdas=[0.1])
    assert np.allclose(path.predict(lazy, offset=lazy[:, 2]).compute(),
                       expected.predict(X, offset=X[:, 2]), atol=1e-4)
path = fr.lasso_path(X, np.arange(30) % 3, family="multinomial", lambdas=[0.1, 0.05])
assert (path.classify(lazy).compute() == path.classify(X)).all()
"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


@pytest.mark.parametrize("method", ["tasks", "disk"])
def test_predictions_line_up_with_a_frame_whose_order_is_fixed(method):
    t = dd.from_pandas(table(), 8).shuffle("fold", shuffle_method=method)  # with empty partitions
    t = t.persist() if method == "disk" else t
    predicted = fr.lasso(t[AB], t.y, 1e-6).predict(t)
    assert predicted.chunks[0] == tuple(t.map_partitions(len).compute())
    assert_allclose(predicted.compute(), t.y.compute(), atol=1e-4)


def test_predictions_become_a_column_of_a_frame_of_many_files(tmp_path):
    dd.from_pandas(table(), 8).to_parquet(tmp_path)
    t = dd.read_parquet(tmp_path)
    both = t.assign(predicted=fr.lasso(t[AB], t.y, 1e-6).predict(t)).compute()
    assert_allclose(both.predicted, both.y, atol=1e-4)
