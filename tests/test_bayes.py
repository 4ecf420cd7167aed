"""The Gaussian posterior against dense linear algebra and scikit-learn."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import regression, uneven_options
from scipy import linalg, sparse, stats
from sklearn.linear_model import BayesianRidge

import fastreg as fr

tall_and_wide = pytest.mark.parametrize("shape", [(100, 20), (30, 70)], ids=str)


def test_the_lambdas_of_priors_give_the_posterior_mode():
    # For one constant column, the mode shrinks the mean of y by a textbook amount.
    X, y = np.ones((8, 1)), np.arange(8.0)
    gaussian = fr.ridge(X, y, fr.bayes.gaussian_lambda(2, 0.5, 8), intercept=False)
    assert_allclose(gaussian.coef, 3.5 * 0.5 / (0.5 + 2 / 8))
    laplace = fr.lasso(X, y, fr.bayes.laplace_lambda(2, 0.5, 8), intercept=False)
    assert_allclose(laplace.coef, 3.5 - 2 / 8 / 0.5)


@tall_and_wide
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
def test_agrees_with_the_reference_and_with_ridge(shape, form, standardize, intercept):
    X, y = regression(*shape)
    options = uneven_options(*shape) | {"standardize": standardize, "intercept": intercept}
    del options["bounds"]
    options["penalty_factor"][:3] = 0.1
    ours = fr.bayes.posterior(form(X), y, 1.3, 0.4, **options)
    expected = fr.reference.posterior(X, y, 1.3, 0.4, **options)
    for name in "mean", "intercept", "sd", "covariance", "lam", "log_evidence":
        assert_allclose(getattr(ours, name), getattr(expected, name), atol=1e-10, err_msg=name)
    new = regression(9, shape[1], seed=1)[0]
    assert_allclose(ours.predict(form(new), return_sd=True, offset=0), expected.predict(new))
    assert_allclose(ours.mean, fr.ridge(X, y, ours.lam, **options).coef, atol=1e-10)


@tall_and_wide
def test_is_the_joint_gaussian_with_a_flat_intercept(shape):
    X, y = regression(*shape)
    X[:, 2] = 0.1  # the data say nothing of this column, so it keeps its prior
    new = regression(9, shape[1], seed=1)[0]
    ours = fr.bayes.posterior(X, y, 1.3, 0.4, standardize=False)
    A, B = (np.column_stack([np.ones(len(rows)), rows]) for rows in (X, new))
    covariance = np.linalg.inv(A.T @ A / 1.3 + np.diag([0, *[1 / 0.4] * shape[1]]))
    assert_allclose(ours.covariance, covariance[1:, 1:], atol=1e-10)
    mean, sd = ours.predict(new, return_sd=True)
    assert_allclose(mean, B @ covariance @ A.T @ y / 1.3)
    assert_allclose(sd**2, 1.3 + np.diag(B @ covariance @ B.T))
    contrasts = linalg.helmert(len(y))
    marginal = contrasts @ (1.3 * np.eye(len(y)) + 0.4 * X @ X.T) @ contrasts.T
    assert_allclose(
        ours.log_evidence, stats.multivariate_normal(cov=marginal).logpdf(contrasts @ y)
    )


@pytest.mark.parametrize("shape", [(100, 20), (60, 70)], ids=str)
def test_evidence_maximization_agrees_with_scikit_learn(shape):
    X, y = regression(*shape, noise=2)
    # Its intercept costs no degree of freedom, so it is given the contrasts of the rows.
    contrasts = linalg.helmert(len(y))
    theirs = BayesianRidge(
        fit_intercept=False, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, tol=1e-13,
        max_iter=5000, compute_score=True,
    ).fit(contrasts @ X, contrasts @ y)  # fmt: skip
    ours = fr.bayes.posterior(X, y, standardize=False)
    assert_allclose([ours.noise_var, ours.prior_var], [1 / theirs.alpha_, 1 / theirs.lambda_], 1e-5)
    assert_allclose(ours.mean, theirs.coef_, atol=1e-6)
    assert_allclose(ours.covariance, theirs.sigma_, atol=1e-6)
    assert_allclose(ours.log_evidence, theirs.scores_[-1])


@tall_and_wide
@pytest.mark.parametrize("given", [{"noise_var": 0.5}, {"noise_var": 1e-20}, {"prior_var": 1e-25}])
def test_one_variance_is_kept_and_the_other_maximizes(shape, given):
    X, y = regression(*shape)
    if given.get("noise_var", 1) < 1e-9:
        y = X @ np.ones(shape[1])
    ours = fr.bayes.posterior(X, y, **given)
    found = {"noise_var": ours.noise_var, "prior_var": ours.prior_var}
    assert found | given == found
    for factor in 0.99, 1.01:
        nearby = {name: factor * value for name, value in found.items()} | given
        assert fr.bayes.posterior(X, y, **nearby).log_evidence < ours.log_evidence


def test_integer_weights_are_repeated_rows():
    X, y = regression()
    counts = np.random.default_rng(0).integers(4, size=len(y))
    weighted = fr.bayes.posterior(X, y, sample_weight=counts)
    repeated = fr.bayes.posterior(X.repeat(counts, axis=0), y.repeat(counts))
    for name in "mean", "sd", "noise_var", "log_evidence":
        assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-5)


@pytest.mark.parametrize(("x_unit", "y_unit", "shift"), [(1e-100, 1e10, 0), (1, 1e-10, 1e8)])
def test_units_and_offsets_do_not_matter(x_unit, y_unit, shift):
    X, y = regression()
    plain, moved = fr.bayes.posterior(X, y), fr.bayes.posterior(X * x_unit + shift, y * y_unit)
    assert_allclose(moved.sd * x_unit / y_unit, plain.sd, rtol=1e-5)
    assert_allclose(moved.predict(X * x_unit + shift)[1] / y_unit, plain.predict(X)[1], rtol=1e-5)


def test_a_vague_prior_gives_the_standard_errors_of_least_squares():
    X, y = regression()
    centred = X - X.mean(axis=0)
    expected = np.linalg.inv(centred.T @ centred)
    ours = fr.bayes.posterior(np.column_stack([X, X[:, 0]]), y, 1.0, 1e18)
    assert_allclose(ours.sd[1:-1] ** 2, expected.diagonal()[1:])
    assert_allclose(ours.covariance[1:-1, 1:-1], expected[1:, 1:], atol=1e-12)


def test_tiny_noise_is_measured():
    X, y = regression(noise=1e-9)
    assert 0.7e-9 < fr.bayes.posterior(X, y).noise_var ** 0.5 < 1.3e-9


@pytest.mark.parametrize("p", [2, 200])
def test_with_nothing_to_learn_the_prediction_is_the_mean_of_y(p):
    y = regression()[1]
    mean, sd = fr.bayes.posterior(np.ones((100, p)), y).predict(np.ones((1, p)))
    assert_allclose([mean[0], sd[0] ** 2], [y.mean(), y.var(ddof=1) * 1.01])


def test_tables_are_matched_by_name_and_the_result_pickles():
    X, y = regression(50, 3)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    ours = pickle.loads(pickle.dumps(fr.bayes.posterior(table, y)))
    assert_allclose(ours.predict(table[["c", "a", "b"]]), fr.bayes.posterior(X, y).predict(X))
    assert_allclose(ours.predict(table, return_sd=False), ours.intercept + X @ ours.mean)
    assert "noise_var" in repr(ours)


def test_wide_data_needs_nothing_square():
    X, y = regression(20, 20_000, correlation=0)
    tracemalloc.start()
    ours = fr.bayes.posterior(X, y, 1.0, 1e-3, standardize=False)
    sd, _ = ours.sd, ours.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes
    A = X - X.mean(axis=0)
    explained = np.sum(A * np.linalg.solve(A @ A.T + 1e3 * np.eye(20), A), axis=0)
    assert_allclose(sd**2, 1e-3 * (1 - explained))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise_var": 0}, "noise_var"),
        ({"prior_var": -1}, "prior_var"),
        ({"y": np.ones(100)}, "give noise_var"),
        ({"y": np.ones((100, 2))}, "one response"),
        ({"penalty_factor": np.arange(20)}, "no factor may be 0"),
    ],
)
def test_refusals(change, message):
    X, y = regression()
    with pytest.raises(ValueError, match=message):
        fr.bayes.posterior(**{"X": X, "y": y} | change)
