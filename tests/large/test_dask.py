"""Dask data gives the fits of the same values in memory, on local threads."""

import numpy as np
import pytest
from problems import regression, uneven_options
from scipy import sparse

import fastreg as fr

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::fastreg.GridWarning")

SHAPES = {"tall": (400, 40), "wide": (60, 900)}
TIGHT = dict(tol=1e-12, n_lambdas=12)


def uneven(length):
    return 1, length // 3, 0, length - 1 - length // 3


def chunked(X, by="both"):
    rows, columns = map(uneven, X.shape)
    return da.from_array(X, (rows if by != "columns" else -1, columns if by != "rows" else -1))


class Counted:
    """An array whose chunks count how often they are made."""

    def __init__(self, X, chunks):
        self.sizes, self.size = [], X.size
        self.array = da.from_array(X, chunks).map_blocks(self.read, meta=X[:0, :0], name=None)

    def __dask_tokenize__(self):
        return id(self)

    def read(self, chunk):
        self.sizes.append(chunk.size)
        return chunk

    @property
    def passes(self):
        return sum(self.sizes) / self.size


@pytest.fixture(params=SHAPES)
def data(request):
    return regression(*SHAPES[request.param])


@pytest.mark.parametrize("by", ["rows", "columns", "both"])
@pytest.mark.parametrize("mean", [0, 1e8])
def test_any_chunks_and_means(data, assert_same, by, mean):
    X, y = data[0] + mean, data[1] + mean
    path = fr.lasso_path(chunked(X, by), da.from_array(y, 17), cv=3, **TIGHT)
    assert_same(path, fr.lasso_path(X, y, cv=3, **TIGHT))


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_chunks(data, assert_same, form):
    X, y = data
    X = np.where(abs(X) > 2.5, X, 0)
    X[:, 3] = data[0][:, 3] + 1e8
    lazy, options = chunked(X).map_blocks(form, dtype=float), TIGHT | dict(cv=3)
    path = fr.enet_path(lazy, y, **options)
    assert_same(path, fr.enet_path(X, y, **options))
    np.testing.assert_allclose(path.predict(lazy).compute(), path.predict(X), atol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_every_option_of_the_objective(data, assert_same, intercept):
    X, y = data
    options = uneven_options(*X.shape) | TIGHT | dict(intercept=intercept, cv=np.arange(len(y)) % 3)
    options["sample_weight"][: len(y) // 2] = 0  # whole chunks that do not count
    lazy = {name: da.from_array(options[name], 25) for name in ("sample_weight", "offset", "cv")}
    assert_same(fr.enet_path(chunked(X), y, **options | lazy), fr.enet_path(X, y, **options))


@pytest.mark.parametrize(
    "fit, options",
    [
        (fr.ridge_path, dict(cv=3)),
        (fr.ridge_path, dict(cv="loo")),
        (fr.gd_path, dict(cv=3, n_steps=30)),
        (fr.gd_path, dict(validation=0.2, n_steps=30)),
        (fr.lasso_path, dict(cv=3, metric="mae", relax=True, lambda_min_ratio=0.2, **TIGHT)),
    ],
)
def test_other_methods(data, assert_same, fit, options):
    X, y = data
    assert_same(fit(chunked(X), da.from_array(y, 30), **options), fit(X, y, **options))


def test_groups_and_many_responses(data, assert_same):
    X, y = data
    Y, groups = np.column_stack([y, X[:, 0] - y]), np.arange(X.shape[1]) // 4
    for options in TIGHT | dict(multi_task=True), TIGHT | dict(groups=groups):
        path = fr.lasso_path(chunked(X), da.from_array(Y, (30, 1)), **options)
        assert_same(path, fr.lasso_path(X, Y, **options), atol=1e-5)


def test_collinear_columns_are_factored_in_one_more_pass(assert_same):
    X, y = regression(30_000, 40)
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    counted = Counted(X, (7000, 25))
    assert_same(fr.ridge_path(counted.array, y, lambdas=[0]), fr.ridge_path(X, y, lambdas=[0]))
    assert counted.passes == 2


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
def test_families(data, assert_same, family):
    X, y = data
    y = np.digitize(y, np.quantile(y, [0.5] if family == "binomial" else [0.3, 0.7]))
    options = TIGHT | dict(family=family, cv=3, lambda_min_ratio=0.05)
    path = fr.enet_path(chunked(X), da.from_array(y, 30), **options)
    assert_same(path, fr.enet_path(X, y, **options), atol=1e-5)


@pytest.mark.parametrize("fit", [fr.lasso_path, fr.enet_path, fr.ridge_path, fr.gd_path])
@pytest.mark.parametrize("cv", [None, 5])
def test_tall_data_takes_one_pass_even_if_y_is_made_from_it(fit, cv, passes):
    X, y = regression(1500, 220)
    counted = Counted(X, (400, 150))
    fit(counted.array, counted.array[:, :5].sum(axis=1) + y, cv=cv)
    assert counted.passes == passes() == 1


def test_tall_logistic_folds_share_their_columns(passes):
    X, y = regression(1500, 50)
    counted = Counted(X, (400, -1))
    fr.lasso_path(counted.array, y > 3, family="binomial", n_lambdas=20, cv=3)
    assert counted.passes == passes() == 2


@pytest.mark.parametrize("chunks", [(-1, 1000), (30, -1), (50, 2000)])
def test_wide_data_takes_few_passes_and_logs_them_all(chunks, passes):
    counted = Counted((data := regression(100, 6000))[0], chunks)
    fr.lasso_path(counted.array, data[1])
    assert counted.passes == pytest.approx(passes())
    assert counted.passes <= 15


def test_frames(tmp_path, assert_same):
    X, y = regression(300, 6)
    table = pd.DataFrame(X, columns=list("abcdef")).assign(g=np.arange(300) % 3, y=y)
    table["g"] = table["g"].astype("Int64")
    dd.from_pandas(table, npartitions=5).to_parquet(tmp_path)
    frame, table = dd.read_parquet(tmp_path), table[table.y > 2]
    frame = frame[frame.y > 2]
    path = fr.lasso_path(frame.drop(columns="y"), frame.y, cv=3, **TIGHT)
    assert_same(path, fr.lasso_path(table.drop(columns="y"), table.y, cv=3, **TIGHT))
    assert list(path.feature_names) == list("abcdefg")
    reordered = frame[list("ygfedcba")]
    np.testing.assert_allclose(path.predict(reordered).compute(), path.predict(table))
    with pytest.raises(TypeError, match="column 'text'"):
        fr.lasso_path(frame.assign(text="a"), frame.y)


def test_chunks_of_unknown_size(assert_same):
    X, y = regression()
    lazy, keep = da.from_array(X, (30, -1)), X[:, 0] > 0
    assert_same(fr.lasso_path(lazy[lazy[:, 0] > 0], y[keep]), fr.lasso_path(X[keep], y[keep]), 1e-4)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_predictions_are_lazy(family):
    X, y = regression()
    labels = np.array(list("abc"))[np.digitize(y, [2, 4][: 1 + (family == "multinomial")])]
    path = fr.lasso_path(X, y if family == "gaussian" else labels, family=family, n_lambdas=5)
    calls = ["predict", "linear_predictor"] + ["classify"] * (family != "gaussian")
    for fit in path, path[0], path[2]:
        for call in calls:
            counted = Counted(X, (uneven(100), 7))
            lazy = getattr(fit, call)(counted.array, offset=y / 9)
            assert counted.passes == 0
            expected = getattr(fit, call)(X, offset=y / 9)
            assert lazy.shape == expected.shape
            same = np.testing.assert_equal if call == "classify" else np.testing.assert_allclose
            same(lazy.compute(), expected)


@pytest.mark.parametrize("budget", ["1", "2000"])
def test_a_bad_value_is_placed_in_the_whole_array(data, budget, monkeypatch):
    monkeypatch.setenv("FASTREG_BUDGET_MB", budget)
    X, y = data
    model = fr.ridge(X, y, 1.0)
    X[51, 30] = np.inf
    with pytest.raises(ValueError, match="inf at row 51, column 30"):
        fr.lasso_path(chunked(X), y)
    with pytest.raises(ValueError, match="inf at row 51, column 30"):
        model.predict(chunked(X)).compute()
    y[44] = np.nan
    with pytest.raises(ValueError, match="y must be finite, but holds nan at index 44"):
        fr.lasso_path(chunked(X), da.from_array(y, 9))


def test_a_chunk_that_belies_its_shape_or_type_is_refused():
    X, y = regression()
    with pytest.raises(ValueError, match=r"chunk of shape \(49, 20\)"):
        fr.lasso_path(da.from_array(X, (50, -1)).map_blocks(lambda chunk: chunk[1:]), y)
    with pytest.raises(TypeError, match="chunk of type float64 that claims int8"):
        fr.lasso_path(chunked(X).map_blocks(np.copy, dtype="i1"), y)


def test_a_masked_value_is_placed_in_the_whole_array():
    X, y = regression()
    with pytest.raises(ValueError, match="masked value at row 70, column 15"):
        fr.lasso_path(da.ma.masked_equal(chunked(X), X[70, 15]), y)


@pytest.mark.parametrize(
    "options, name",
    [
        (dict(family="multinomial"), "family='multinomial'"),
        (dict(family="binomial", cv=3, metric="auc"), "family='binomial'"),
        (dict(cv=3, cv_predictions=True), "cv_predictions"),
        (dict(cv=3, metric="mae"), "metric='mae'"),
        (dict(relax=True), "relax"),
    ],
)
def test_what_exceeds_the_budget_is_refused_by_name(monkeypatch, options, name):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "1")
    X, y = regression(10_000, 20)
    with pytest.raises(MemoryError, match=f"{name}.*FASTREG_BUDGET_MB"):
        fr.lasso_path(da.from_array(X, (2000, -1)), 1.0 * (y > 3), **options)


def test_a_small_budget_changes_no_result(monkeypatch, assert_same):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "1")
    X, y = regression(2000, 30)
    options = dict(validation=0.3, n_steps=20)
    assert_same(fr.gd_path(chunked(X), y, **options), fr.gd_path(X, y, **options))


@pytest.mark.parametrize("waiting_bytes", [0, 2**28])
def test_columns_that_were_not_kept_are_fetched(monkeypatch, assert_same, waiting_bytes):
    monkeypatch.setenv("FASTREG_BUDGET_MB", "1")  # which keeps 260 columns
    monkeypatch.setattr("fastreg._design.chunked.WAITING_BYTES", waiting_bytes)
    X, y = regression(60, 3000)
    options = TIGHT | dict(cv=3)
    assert_same(fr.lasso_path(chunked(X), y, **options), fr.lasso_path(X, y, **options))
