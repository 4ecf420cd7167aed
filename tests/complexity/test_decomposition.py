"""Bias and variance against the ridge paths of many simulated responses."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import fastreg as fr

LAMBDAS = [0.1, 0, 3]


@pytest.mark.parametrize("new_rows", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("p", [5, 30])
def test_it_matches_simulation(p, intercept, standardize, new_rows):
    rng = np.random.default_rng(0)
    X, X_test = 1 + rng.normal(size=(2, 20, p)) * rng.uniform(0.2, 3, p)
    X[:, 0] = 2
    coef, rows = rng.normal(size=p), X_test if new_rows else X
    options = {"standardize": standardize, "intercept": intercept}
    exact = fr.complexity.bias_variance(
        X, coef, 4, LAMBDAS, X_test=X_test if new_rows else None, **options
    )
    noise = rng.normal(0, 2, (20, 3000))
    Y = (X @ coef)[:, None] + np.hstack([noise, -noise])  # so that the mean fit is exact
    errors = fr.ridge_path(X, Y, lambdas=LAMBDAS, **options).predict(rows)
    errors -= (rows @ coef)[:, None, None]
    assert_allclose(exact.bias2, np.mean(errors.mean(axis=2) ** 2, axis=0), 1e-7, 1e-12)
    assert_allclose(exact.variance, errors.var(axis=2).mean(axis=0), 0.05)
    assert_allclose(exact.risk, np.mean(errors**2, axis=(0, 2)), 0.05)


def test_least_squares_has_the_textbook_variance_and_the_plot_shows_it():
    X = np.random.default_rng(0).normal(size=(20, 4))
    exact = fr.complexity.bias_variance(X, np.ones(4), 3, LAMBDAS)
    assert exact.risk[1] == pytest.approx(3 * 5 / 20)
    drawn = exact.plot(Figure().add_subplot()).lines[1]
    assert_array_equal(drawn.get_ydata(), exact.variance[[2, 0, 1]])


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="coef must have a value for each of 3"):
        fr.complexity.bias_variance(np.eye(3), [1, 2], 1, [1])
    with pytest.raises(ValueError, match="lambdas must be at least 0"):
        fr.complexity.bias_variance(np.eye(3), [1, 2, 3], 1, [-1])
