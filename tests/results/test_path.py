"""What a caller can read from a `Path` and its models."""

import pickle
import re
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import regression

import fastreg as fr

X, y = regression()


@pytest.fixture(scope="module")
def path():
    return fr.lasso_path(X, y, n_lambdas=12)


def test_arrays_have_a_row_for_each_lambda(path):
    assert len(path) == 12
    assert path.coefs.shape == (12, 20)
    for name in ("lambdas", "intercepts", "gaps", "converged", "df", "deviance_ratio"):
        assert getattr(path, name).shape == (12,)
    assert path.sparse_coefs.format == "csr"
    assert_array_equal(path.sparse_coefs.toarray(), path.coefs)
    assert_array_equal(path.n_nonzero, np.count_nonzero(path.coefs, axis=1))


def test_predictions(path):
    expected = path.intercepts + X @ path.coefs.T
    assert_allclose(path.predict(X), expected)
    assert_allclose(path[4].predict(X), expected[:, 4])


def test_predicting_from_the_wrong_columns_is_refused(path):
    for fitted in (path, path[4]):
        with pytest.raises(ValueError, match="columns"):
            fitted.predict(X[:, 1:])


def test_deviance_ratio_is_the_share_of_variance_explained(small_or_wide):
    X, y = small_or_wide
    path = fr.lasso_path(X, y)
    mean_squared_errors = np.mean((y[:, None] - path.predict(X)) ** 2, axis=0)
    assert_allclose(path.deviance_ratio, 1 - mean_squared_errors / y.var(), atol=1e-10)


def test_models_by_position_and_by_lambda(path):
    for model in (path[9], path[-3], path.at(path.lambdas[9])):
        assert isinstance(model, fr.Model)
        assert_array_equal(model.coef, path.coefs[9])
        assert model.intercept == path.intercepts[9]
        assert (model.lam, model.gap, model.converged) == (path.lambdas[9], path.gaps[9], True)
    with pytest.raises(IndexError):
        path[12]


@pytest.mark.parametrize("scale", [1, 1e-2, 1e6])
def test_a_lambda_as_printed_finds_its_model(scale):
    path = fr.lasso_path(X, scale * y, n_lambdas=12, lambda_min_ratio=1e-3, cv=3)
    printed = [
        [line.split()[1] for line in str(path).splitlines()[2:14]],
        [re.search(r"lambda (\S+):", str(path[i]))[1] for i in range(12)],
        str(path.lambdas).strip("[]").split(),
        path.to_frame()["lambda"].to_string(index=False).split(),
    ]
    for texts in printed:
        assert [path.at(float(text)).lam for text in texts] == path.lambdas.tolist()
    shown = re.search(r"lambda_min=(.*)\)", str(path.cv))[1]
    assert path.at(float(shown)).lam == path.cv.lambda_min
    for lam in 0, 1.002 * path.lambdas[3]:
        with pytest.raises(ValueError, match="not on this path"):
            path.at(lam)


def test_a_lambda_off_the_grid_names_the_call_that_solves_it(path):
    with pytest.raises(ValueError, match=r"lasso\("):
        path.at(path.lambdas[3:5].mean())


def test_a_model_prints_the_columns_that_it_uses():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame(X[:, :3], columns=["height", "weight", "age"])
    printed = str(fr.lasso(table, table["age"], 0.1))
    assert "age" in printed
    assert "height" not in printed


def test_results_pickle(path):
    assert_array_equal(pickle.loads(pickle.dumps(path)).coefs, path.coefs)
    assert_array_equal(pickle.loads(pickle.dumps(path[5])).predict(X), path[5].predict(X))


def test_a_path_does_not_keep_x_alive():
    columns = X.copy()
    watcher = weakref.ref(columns)
    path = fr.lasso_path(columns, y)
    del columns
    assert watcher() is None
    assert len(path) == 100
