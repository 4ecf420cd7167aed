"""Ridge against the reference, scikit-learn and published results."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import centre_and_scale
from problems import regression, uneven_options
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeCV

import fastreg as fr
from fastreg import reference

LAMBDAS = [0.1, 30, 0, 1e-3, 0.1]
each_shape = pytest.mark.parametrize("shape", [(60, 12), (25, 25), (25, 60)], ids=str)
each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
each_scaling = pytest.mark.parametrize("standardize", [True, False])
quiet_grid = pytest.mark.filterwarnings("ignore::fastreg.GridWarning")


def unbounded_options(shape, **more):
    return uneven_options(*shape) | {"bounds": None} | more


def responses(X, count):
    """The later ones are noisier, and so want larger lambdas."""
    rng = np.random.default_rng(2)
    noise = rng.standard_normal((len(X), count)) * np.geomspace(0.3, 30, count)
    return X @ rng.standard_normal((X.shape[1], count)) + noise


@each_shape
def test_agrees_with_scikit_learn(library, shape):
    X, y = regression(*shape)
    model, expected = library.ridge(X, y, 0.3, standardize=False), Ridge(0.3 * len(y)).fit(X, y)
    assert_allclose([model.intercept, *model.coef], [expected.intercept_, *expected.coef_])


@each_shape
@each_form
@each_scaling
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("is_uneven", [True, False])
def test_paths_and_single_fits_match_the_reference(shape, form, standardize, intercept, is_uneven):
    X, y = regression(*shape)
    options = unbounded_options(shape) if is_uneven else {}
    options |= {"standardize": standardize, "intercept": intercept}
    path = fr.ridge_path(form(X), y, lambdas=LAMBDAS, **options)
    expected = reference.ridge_path(X, y, lambdas=LAMBDAS, **options)
    assert_allclose(path.coefs, expected.coefs, atol=1e-9)
    assert_allclose(path.intercepts, expected.intercepts, atol=1e-9)
    for lam, coef in zip(LAMBDAS, expected.coefs, strict=True):
        assert_allclose(fr.ridge(form(X), y, lam, **options).coef, coef, atol=1e-9)
    assert reference.duality_gap(X, y, path[0], l1_ratio=0, **options) < 1e-12


@each_shape
def test_bounds(shape):
    (X, y), options = regression(*shape), uneven_options(*shape)
    path = fr.ridge_path(X, y, lambdas=[3, 0.1], **options)
    expected = reference.ridge_path(X, y, lambdas=[3, 0.1], tol=1e-14, **options)
    assert_allclose(path.coefs, expected.coefs, atol=1e-5)


@each_shape
def test_the_grid_and_the_summaries_follow_the_singular_values(shape):
    X, y = regression(*shape)
    path, n = fr.ridge_path(X, y), len(y)
    sigma = np.linalg.svd(centre_and_scale(X, y)[0], compute_uv=False)[: n - 1]
    assert_allclose(path.lambdas, reference.ridge_path(X, y).lambdas)
    assert_allclose(path.singular_values, sigma)
    assert_allclose(path.shrinkage, sigma**2 / (sigma**2 + n * path.lambdas[:, None]))
    assert_allclose(path.df, path.shrinkage.sum(axis=1))
    errors = np.mean((path.predict(X) - y[:, None]) ** 2, axis=0)
    assert_allclose(path.gcv, errors / (1 - (path.df + 1) / n) ** 2, rtol=1e-6)
    assert_array_equal(fr.enet_path(X, y, l1_ratio=0).coefs, path.coefs)


@quiet_grid
@each_shape
@each_form
@each_scaling
@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_equals_refits(shape, form, standardize, intercept):
    X, y = regression(*shape)
    options = unbounded_options(shape, standardize=standardize, intercept=intercept)
    path = fr.ridge_path(form(X), y, lambdas=LAMBDAS, cv="loo", **options)
    errors = (reference.leave_one_out(X, y, LAMBDAS, **options) - y[:, None]) ** 2
    assert_allclose(path.cv.mean, np.average(errors, 0, options["sample_weight"]))


@quiet_grid
@each_shape
@pytest.mark.parametrize("count", [3, 40])
def test_each_response_gets_its_own_fit_and_lambda(shape, count):
    X = regression(*shape)[0]
    Y, lambdas = responses(X, count), np.geomspace(100, 0.01, 15)
    path = fr.ridge_path(X, Y, lambdas=lambdas, cv="loo", standardize=False)
    theirs = RidgeCV(len(X) * lambdas, alpha_per_target=True).fit(X, Y)
    best = path.best()
    assert len(set(best.lam)) > 1
    assert_allclose(best.lam * len(X), theirs.alpha_)
    assert_allclose(best.coef, theirs.coef_, atol=1e-8)
    assert_allclose(best.predict(X), theirs.predict(X))
    assert_allclose(path.predict(X)[:, 4], Ridge(len(X) * lambdas[4]).fit(X, Y).predict(X))


@quiet_grid
@each_shape
@pytest.mark.parametrize("count", [2, 40])
def test_folds_of_many_responses_equal_a_loop(shape, count):
    X = regression(*shape)[0]
    Y, folds = responses(X, count), np.arange(len(X)) % 3
    options = {"lambdas": LAMBDAS, "penalty_factor": uneven_options(*shape)["penalty_factor"]}
    path, errors = fr.ridge_path(X, Y, cv=folds, **options), 0
    for fold in range(3):
        own = reference.ridge_path(X[folds != fold], Y[folds != fold, -1], **options)
        errors += np.sum((own.predict(X[folds == fold]) - Y[folds == fold, -1:]) ** 2, axis=0)
    assert_allclose(path.cv.mean[:, -1], errors / len(X))
    assert_allclose(path.coefs[:, -1], reference.ridge_path(X, Y[:, -1], **options).coefs)


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("fit", [fr.ridge_path, fr.gd_path])
def test_saving_and_pickling(fit, count, tmp_path):
    X = regression(60, 12)[0]
    path = fit(X, responses(X, count))
    path.save(tmp_path / "path.npz")
    for copy in fr.load(tmp_path / "path.npz"), pickle.loads(pickle.dumps(path)):
        for name in "coefs", "df", "gaps", "singular_values", "shrinkage", "steps", "step":
            assert_array_equal(getattr(copy, name), getattr(path, name))
        assert_array_equal(copy.best("gcv").predict(X), path.best("gcv").predict(X))
        assert repr(copy) == repr(path)


@pytest.fixture
def never_factor(monkeypatch):
    monkeypatch.setattr("fastreg._methods.ridge.SMALL_ENOUGH", 0)


def sparse_regression(shape):
    rng = np.random.default_rng(0)
    X = sparse.random_array(shape, density=0.08, random_state=rng).toarray()
    X[:, 5] += 1e4
    return X, X @ rng.standard_normal(shape[1]) + rng.standard_normal(shape[0])


@pytest.mark.parametrize("shape", [(200, 60), (60, 200)], ids=str)
@each_scaling
@pytest.mark.parametrize("is_uneven", [True, False])
def test_the_iterative_route_is_certified(never_factor, shape, standardize, is_uneven):
    X, y = sparse_regression(shape)
    options = (unbounded_options(shape) if is_uneven else {}) | {"standardize": standardize}
    Y = np.column_stack([y[::-1], y])
    path = fr.ridge_path(sparse.csr_array(X), Y, lambdas=[*LAMBDAS, 1e-12, 1e9], **options)
    expected = reference.ridge_path(X, y, lambdas=path.lambdas, **options)
    assert path.singular_values is None
    assert path.converged.all()
    assert_allclose(path.coefs[:, 1], expected.coefs, atol=1e-4)
    assert_allclose(path.predict(X, offset=0)[..., 1], expected.predict(X), atol=1e-4)


def test_the_iterative_route_fits_wide_data_that_cannot_be_interpolated(never_factor):
    X, y = sparse_regression((60, 200))
    X[1], lambdas = X[0], [1, 1e-6, 1e-9, 1e-14, 0]
    path = fr.ridge_path(sparse.csr_array(X), y, lambdas=lambdas)
    assert_allclose(path.coefs, reference.ridge_path(X, y, lambdas=lambdas).coefs, atol=1e-4)


@pytest.mark.parametrize("shape", [(200, 60), (60, 200)], ids=str)
def test_the_iterative_route_owns_up_to_an_early_end(never_factor, shape):
    X, y = sparse_regression(shape)
    with pytest.warns(fr.ConvergenceWarning):
        path = fr.ridge_path(sparse.csr_array(X), y, n_lambdas=8, max_iter=3)
    assert not path.converged[-1]
    for i, best in enumerate(reference.ridge_path(X, y, lambdas=path.lambdas)):
        ours, least = (reference.objective(X, y, model, l1_ratio=0) for model in (path[i], best))
        assert ours - least <= (path.gaps[i] + 1e-12) * ours


NIST = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
NIST += [f"Wampler{i}" for i in range(1, 6)]


@each_scaling
@pytest.mark.parametrize("name", NIST)
def test_certified_least_squares_of_nist(data_folder, name, standardize):
    case = json.loads((data_folder / "nist_strd_linear.json").read_text())[name]
    x, y = np.array(case["x"], float), np.array(case["y"], float)
    X = np.hstack([x**power for power in range(1, case["degree"] + 1)])
    options = {"intercept": case["intercept"], "standardize": standardize}
    digits = {"Filip": 6, "Wampler5": 5}.get(name, 7)
    for model in fr.ridge(X, y, 0, **options), fr.ridge_path(X, y, lambdas=[1, 0], **options)[1]:
        found = [model.intercept] * case["intercept"] + [*model.coef]
        assert_allclose(found, np.array(case["certified_coef"], float), rtol=10.0**-digits)


@pytest.mark.parametrize(("method", "lam", "error"), [("ls", 0, 5e-4), ("ridge", 24 / 67, 2.5e-3)])
def test_table_3_3_of_the_elements_of_statistical_learning(
    library, data_folder, load_data, method, lam, error
):
    published = json.loads((data_folder / "esl_table_3_3.json").read_text())[method]
    prostate = load_data("prostate")
    X, y, train = prostate["X"], prostate["y"], prostate["train"]
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    model = library.ridge(X[train], y[train], lam, standardize=False)
    # The book's ridge is matched only roughly, and its intercept is the mean of y.
    intercept = y[train].mean() if lam else model.intercept
    assert_allclose([intercept, *model.coef], np.array(published["coef"], float), atol=error)


def test_unpenalized_columns_that_interpolate_leave_nothing_to_the_others(library):
    for seed in range(20):
        X, y = regression(5, 12, correlation=0.99, seed=seed)
        model = library.ridge(X, y, 0, penalty_factor=np.arange(12) >= 4)
        assert_allclose(model.coef[4:], 0, atol=1e-9)
        assert_allclose(model.predict(X), y)
