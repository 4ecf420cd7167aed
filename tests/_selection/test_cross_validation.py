"""Cross-validation equals a plain loop of fits."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from loops import assert_same_scores, looped, splits_of
from numpy.testing import assert_allclose, assert_array_equal
from problems import regression, uneven_options
from scipy import sparse
from sklearn import model_selection
from sklearn.metrics import mean_absolute_error

import fastreg as fr
from fastreg import _progress
from fastreg._design import crosses
from fastreg._selection import held_out


def responses(X, y, count):
    rng = np.random.default_rng(2)
    noise = rng.standard_normal((len(y), count)) * rng.lognormal(size=count)
    return y[:, None] * rng.standard_normal(count) + X[:, :1] + noise


def uneven(fit, X, *names):
    options = uneven_options(*X.shape)
    if fit is fr.gd_path:
        options["penalty_factor"][:3] = 1
    return {name: options[name] for name in names or options}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "case", ["plain", "raw", "sample_weight", "offset", "penalty_factor", "bounds", "all"]
)
def test_options(fit, data, short, case, form):
    X, y = data
    cases = {"plain": {}, "raw": {"intercept": False, "standardize": False}, "all": uneven(fit, X)}
    options = short | (cases[case] if case in cases else uneven(fit, X, case))
    path = fit(form(X), y, cv=4, **options)
    expected = looped(fit, X, y, path, splits_of(path.cv.folds), **options)
    assert_same_scores(path.cv, expected)
    assert_allclose(path.cv.fold_losses, expected.fold_losses, rtol=1e-6)
    again = fit(form(X), y, cv=4, cv_predictions=True, **options)
    assert_same_scores(again.cv, expected)
    assert_allclose(again.cv.predictions, expected.predictions, atol=1e-5)
    plain = fit(form(X), y, **options)
    assert_allclose(path.lambdas[: len(plain)], plain.lambdas, rtol=1e-6)
    assert_allclose(path.coefs[: len(plain)], plain.coefs, atol=1e-5)


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(3, shuffle=True, random_state=0),
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(4, test_size=0.3, train_size=0.5, random_state=0),
        model_selection.TimeSeriesSplit(3, gap=2, max_train_size=25),
        model_selection.GroupKFold(3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_splitters(fit, data, short, splitter):
    X, y = data
    groups = np.arange(len(y)) // 6 if isinstance(splitter, model_selection.GroupKFold) else None
    options = short | uneven(fit, X, "sample_weight")
    options |= {"step": 0.02} if fit is fr.gd_path else {}
    path = fit(X, y, cv=splitter, cv_groups=groups, **options)
    expected = looped(fit, X, y, path, splitter.split(X, y, groups), **options)
    assert_same_scores(path.cv, expected)
    again = fit(X, y, cv=splitter.split(X, y, groups), cv_predictions=True, **options)
    assert_allclose(again.cv.predictions, expected.predictions, atol=1e-5)


def test_bootstrap_samples_repeat_and_shuffle_rows(fit, data, short):
    X, y = data
    draws = np.random.default_rng(0).integers(len(y), size=(3, len(y)))
    splits = [(train, np.setdiff1d(np.arange(len(y)), train)[::-1]) for train in draws]
    path = fit(X, y, cv=splits, **short)
    assert_same_scores(path.cv, looped(fit, X, y, path, splits, **short))


@pytest.mark.parametrize("call", [fr.lasso_path, fr.enet_path])
def test_leave_one_out(call, data):
    X, y = data
    options = {"n_lambdas": 5, "tol": 1e-11} | uneven(call, X, "sample_weight")
    path = call(X, y, cv="loo", **options)
    assert_same_scores(path.cv, looped(call, X, y, path, splits_of(range(len(y))), **options))


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize("bounds", [None, (-100, 100)])
@pytest.mark.parametrize(("metric", "loss"), [("mse", np.square), ("mae", np.abs)])
def test_ridge_leaves_one_out(data, metric, loss, bounds):
    X, y = data
    n, options = len(y), {"standardize": False, "bounds": bounds, "tol": 1e-11}
    path = fr.ridge_path(
        X, y, lambdas=[9, 0.1, 1], cv="loo", metric=metric, cv_predictions=True, **options
    )
    # The closed form keeps the total penalty. With bounds there is none, so each fold is refitted.
    lambdas = path.lambdas * (1 if bounds else n / (n - 1))
    rescaled = fr.ridge_path(X, y, lambdas=lambdas, **options)
    expected = looped(fr.ridge_path, X, y, rescaled, splits_of(range(n)), loss, **options)
    assert_same_scores(path.cv, expected)
    assert_allclose(path.cv.predictions, expected.predictions, atol=1e-5)


@pytest.mark.parametrize("metric", ["mae", mean_absolute_error])
def test_metrics(fit, data, short, metric):
    X, y = data
    options = short | uneven(fit, X, "sample_weight", "offset")
    path = fit(X, y, cv=3, metric=metric, **options)
    expected = looped(fit, X, y, path, splits_of(path.cv.folds), np.abs, **options)
    assert_same_scores(path.cv, expected)


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("case", ["plain", "raw", "uneven", "sparse", "shifted"])
def test_each_response_gets_its_own_lambda(fit, data, short, count, case):
    X, y = data
    Y, options = responses(X, y, count), dict(short)
    if count > 3 and fit in (fr.lasso_path, fr.enet_path):
        options["lambdas"] = [3, 1]  # each response takes a walk of its own
    if case == "raw":
        options |= {"intercept": False}
    elif case == "shifted":
        X, Y = X + 1e5, Y - 1e5
    elif case != "plain":
        options |= uneven(fit, X, "sample_weight", "offset", "penalty_factor")
    path = fit(sparse.csc_array(X) if case == "sparse" else X, Y, cv=3, **options)
    expected = looped(fit, X, Y, path, splits_of(path.cv.folds), **options)
    assert_same_scores(path.cv, expected)
    best = path.cv.mean.argmin(axis=0)
    assert_array_equal(path.best().lam, path.lambdas[best])
    assert_allclose(path.best().coef, path.coefs[best, np.arange(count)], atol=1e-10)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize("shape", [(400, 40), (90, 60), (60, 100)])
@pytest.mark.parametrize("spread", [1, 1e3])
def test_a_long_ridge_path_of_many_responses_loses_no_digits(shape, spread):
    X, y = regression(*shape)
    X, Y = X * np.geomspace(1, spread, shape[1]), responses(X, y, 5)
    path = fr.ridge_path(X, Y, cv=3, standardize=False)
    expected = looped(fr.ridge_path, X, Y, path, splits_of(path.cv.folds), standardize=False)
    assert_same_scores(path.cv, expected, 1e-9)


def test_predictions_may_come_a_few_lambdas_at_a_time(fit, data, short, monkeypatch):
    monkeypatch.setattr(held_out, "PREDICTED_VALUES", 50)
    path = fit(*data, cv=3, cv_predictions=True, **short)
    expected = looped(fit, *data, path, splits_of(path.cv.folds), **short)
    assert_same_scores(path.cv, expected)
    assert_allclose(path.cv.predictions, expected.predictions, atol=1e-5)


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("call", [fr.lasso_path, fr.ridge_path])
@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
def test_nearly_perfect_fits_keep_their_digits(call, count):
    X, _ = regression(200, 8)
    rng = np.random.default_rng(0)
    Y = (X @ rng.standard_normal((8, count)) + 1e-7 * rng.standard_normal((200, count))).squeeze()
    path = call(X, Y, cv=4, lambdas=[1, 1e-4, 1e-8, 0])
    assert_same_scores(path.cv, looped(call, X, Y, path, splits_of(path.cv.folds)), 1e-4)


def test_a_list_of_l1_ratios_gives_the_winners_path(data):
    ratios = [0, 0.1, 1, 0.6]
    each = [fr.enet_path(*data, l1_ratio=ratio, cv=4, n_lambdas=20) for ratio in ratios]
    winner = min(each, key=lambda path: path.cv.mean.min())
    path = fr.enet_path(*data, l1_ratio=ratios, cv=4, n_lambdas=20)
    assert path.l1_ratio == winner.l1_ratio
    assert_array_equal(path.cv.mean, winner.cv.mean)
    assert_array_equal(path.coefs, winner.coefs)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
def test_lambdas_keep_the_callers_order(data):
    X, y = data
    options = {"lambdas": [0.1, 3, 0.02, 0.1, 0.5], "tol": 1e-11}
    path = fr.enet_path(X, y, cv=4, cv_predictions=True, **options)
    expected = looped(fr.enet_path, X, y, path, splits_of(path.cv.folds), **options)
    assert_array_equal(path.cv.lambdas, options["lambdas"])
    assert_same_scores(path.cv, expected)
    assert_allclose(path.cv.predictions, expected.predictions, atol=1e-5)
    assert path.best().lam == path.lambdas[expected.mean.argmin()]


def test_max_features_ends_the_curve_where_it_ends_the_path(data):
    X, y = data
    path = fr.lasso_path(X, y, cv=4, max_features=3, tol=1e-11)
    assert len(path) == len(fr.lasso_path(X, y, max_features=3)) < 100
    expected = looped(fr.lasso_path, X, y, path, splits_of(path.cv.folds), tol=1e-11)
    assert_same_scores(path.cv, expected)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
def test_relaxing_blends_in_least_squares_and_cv_picks_the_share(data):
    X, y = data
    weights = uneven_options(*X.shape)["sample_weight"]
    options = {"lambdas": [9, 1, 0.6, 0.3], "tol": 1e-11, "sample_weight": weights}
    plain, half = (fr.lasso_path(X, y, relax=share, **options) for share in (False, 0.5))
    for coef, blend in zip(plain.coefs, half.coefs, strict=True):
        A = np.column_stack([np.ones(len(y)), X[:, coef != 0]]) * weights[:, None] ** 0.5
        refit = np.linalg.lstsq(A, y * weights**0.5)[0][1:]
        assert_allclose(blend[coef != 0], (coef[coef != 0] + refit) / 2, atol=1e-7)
    assert_allclose(half.errors(X, y, sample_weight=weights).gap, 0, atol=1e-9)

    path = fr.lasso_path(X, y, relax=True, cv=4, **options)
    curves = {
        share: looped(fr.lasso_path, X, y, path, splits_of(path.cv.folds), relax=share, **options)
        for share in (0.0, 0.25, 0.5, 0.75, 1.0)
    }
    assert path.cv.relax == min(curves, key=lambda share: curves[share].mean.min())
    assert_same_scores(path.cv, curves[path.cv.relax])
    assert_allclose(path.coefs, fr.lasso_path(X, y, relax=path.cv.relax, **options).coefs)


def test_the_automatic_grid_goes_on_while_the_loss_falls():
    X, y = regression(60, 100, noise=0.01)
    path, plain = fr.lasso_path(X, y, cv=5, tol=1e-11), fr.lasso_path(X, y)
    assert_allclose(path.lambdas[:100], plain.lambdas)
    assert plain.lambdas[-1] > path.cv.lambda_min > path.lambdas[-1]
    expected = looped(fr.lasso_path, X, y, path, splits_of(path.cv.folds), tol=1e-11)
    assert_same_scores(path.cv, expected, 1e-5)
    with pytest.warns(fr.GridWarning, match="smaller lambdas"):
        assert len(fr.lasso_path(X, y, cv=5, lambdas=plain.lambdas[::-1])) == 100
    with pytest.warns(fr.GridWarning, match="n_steps"):
        fr.gd_path(X, y, cv=5, n_steps=3)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize("n_lambdas", [1, 2])
def test_the_shortest_grids(data, n_lambdas):
    path = fr.lasso_path(*data, cv=3, n_lambdas=n_lambdas, tol=1e-11)
    expected = looped(fr.lasso_path, *data, path, splits_of(path.cv.folds), tol=1e-11)
    assert_same_scores(path.cv, expected)


def test_a_wide_table_with_free_covariates_is_one_call():
    X, y = regression(50, 300)
    table = pd.DataFrame(X).add_prefix("gene").rename(columns={"gene0": "age", "gene1": "sex"})
    path = fr.lasso_path(table, y, penalty_factor={"age": 0, "sex": 0}, cv=5, tol=1e-11)
    options = {"penalty_factor": np.arange(300) > 1, "tol": 1e-11}
    expected = looped(fr.lasso_path, X, y, path, splits_of(path.cv.folds), **options)
    best, model = expected.mean.argmin(), path.best("1se")
    lam = path.lambdas[expected.mean <= expected.mean[best] + expected.se[best]].max()
    assert model.lam == lam > path.best().lam
    assert_allclose(model.coef, fr.lasso(X, y, lam, **options).coef, atol=1e-6)
    assert "age" in str(model)


@pytest.mark.parametrize("count", [1, 3])
def test_scores_survive_saving_and_pickling(fit, data, short, count):
    X, Y = data[0], responses(*data, count)
    labels = pd.Series(np.resize(["a", "b", "c"], len(X)))
    path = fit(X, Y, cv=labels, cv_predictions=True, metric=mean_absolute_error, **short)
    path.save(file := io.BytesIO())
    file.seek(0)
    for copy in fr.load(file), pickle.loads(pickle.dumps(path)):
        np.testing.assert_equal(vars(copy.cv), vars(path.cv))
        assert_array_equal(copy.best("1se").coef, path.best("1se").coef)
        assert_array_equal(copy.df, path.df)


@pytest.mark.filterwarnings("ignore::fastreg.GridWarning")
@pytest.mark.parametrize("l1_ratio", [0, 1, [0.5, 1]])
def test_the_progress_bar_counts_the_whole_job(data, l1_ratio, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "REFRESH", 0)
    X, Y = data[0], responses(*data, 3)
    fr.enet_path(X, Y, l1_ratio=l1_ratio, lambdas=[2, 1, 0.5], cv=20, progress=True)
    shown = [int(percent) for percent in re.findall(r"(\d+)%", capsys.readouterr().err)]
    assert shown == sorted(shown) and len(set(shown)) > 10
    assert shown[0] == 0 and shown[-1] >= 90


def test_many_responses_are_summed_a_block_of_rows_at_a_time(monkeypatch):
    monkeypatch.setattr(crosses, "BLOCK_VALUES", 1)
    X, y = regression(1500, 6)
    X, Y = (X * 10).astype(np.int16), responses(X, y, 40) + np.arange(1500)[:, None] / 100
    splitter = model_selection.TimeSeriesSplit(2)
    path = fr.ridge_path(X, Y, cv=splitter, lambdas=[1, 0])
    assert_same_scores(path.cv, looped(fr.ridge_path, X, Y, path, splitter.split(X)), 1e-10)


def test_a_fold_that_is_more_curved_than_the_whole_splits_each_automatic_step():
    X, y = regression(41, 230)
    path = fr.gd_path(X, y, n_steps=8, cv=[(np.arange(10), np.arange(10, 41))])
    largest = np.linalg.eigvalsh(np.corrcoef(X[:10].T)).max()
    count = 1 + int(path.step * largest / 2)
    fold = fr.gd_path(X[:10], y[:10], step=path.step / count, n_steps=8 * count)
    assert count > 1
    assert_allclose(path.cv.mean, fold.errors(X[10:], y[10:]).test[count - 1 :: count])
