"""Degrees of freedom, information criteria and errors, against their formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import outcomes, regression
from scipy.special import comb

import fastreg as fr


def mean_squares(path, X, y):
    return ((path.predict(X) - y[:, None]) ** 2).mean(axis=0)


@pytest.mark.parametrize("shape", [(25, 8), (20, 210)])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.4, 1])
def test_df_is_how_far_the_fitted_values_follow_y(shape, standardize, l1_ratio):
    X, y = regression(*shape)
    options = {"l1_ratio": l1_ratio, "lambdas": [0.2, 50, 0.7], "standardize": standardize}
    options |= {"tol": 1e-14, "penalty_factor": np.arange(shape[1]) % 150 / shape[1] * 2}
    options["sample_weight"] = np.linspace(0.5, 2, len(y))
    path = fr.enet_path(X, y, **options)
    nudged = fr.enet_path(X, y[:, None] + 1e-5 * np.eye(len(y)), **options)
    slopes = (np.einsum("ili->il", nudged.predict(X)) - path.predict(X)) / 1e-5
    assert_allclose(path.df + 1, slopes.sum(axis=0), atol=1e-3)


def test_a_coefficient_at_its_bound_is_not_free():
    X, y = regression(25, 8)
    path = fr.lasso_path(X, y, bounds=(-0.3, 0.3), lambdas=[0.3, 0.01])
    assert_allclose(path.df, ((path.coefs != 0) & (abs(path.coefs) < 0.3 - 1e-9)).sum(axis=1))


def test_a_relaxed_model_has_the_df_of_its_blend():
    X, y = regression(25, 8)
    plain, relaxed = (fr.enet_path(X, y, lambdas=[1, 0.1], relax=share) for share in (False, 0.25))
    assert_allclose(relaxed.df, 0.75 * plain.df + 0.25 * plain.n_nonzero)


@pytest.mark.parametrize("call", [fr.lasso_path, fr.enet_path, fr.ridge_path, fr.gd_path])
def test_criteria_on_tall_data(call):
    X, y = regression(100, 20)
    path = call(X, y)
    mse, spent = mean_squares(path, X, y), path.df + 1
    expected = {
        "aic": 100 * np.log(mse) + 2 * spent,
        "bic": 100 * np.log(mse) + np.log(100) * spent,
        "gcv": mse / (1 - spent / 100) ** 2,
    }
    for rule, values in expected.items():
        assert_allclose(path.criterion(rule), values)
        assert path.best(rule).lam == path.lambdas[values.argmin()]
    assert_allclose(path.criterion("aic", noise_var=2), 100 * mse / 2 + 2 * spent)


def test_criteria_on_wide_data_do_not_pick_an_exact_fit():
    X, y = regression(80, 300, noise=0.5)
    path = fr.lasso_path(X, y, lambda_min_ratio=1e-4)
    fit, k = 80 * np.log(mean_squares(path, X, y)), path.df + 1
    aic = fit + 2 * (k + 1) * 80 / np.maximum(80 - k - 2, 1)
    bic = fit + np.log(80) * k + np.log(comb(300, path.df))
    assert_allclose(path.criterion("aic"), np.where(k <= 40, aic, np.inf))
    assert_allclose(path.criterion("bic"), np.where(k <= 40, bic, np.inf))
    assert 5 <= np.count_nonzero(path.best("bic").coef) <= 15


def nearly_square(p, seed, effects=(2, -1.5, 1)):
    rng = np.random.default_rng(seed)
    X, coef = rng.standard_normal((100, p)), np.pad(effects, (0, p - len(effects)))
    return X, X @ coef + rng.standard_normal(100), coef


@pytest.mark.parametrize("p", [90, 97, 98, 99, 100, 110])
def test_no_rule_picks_a_nearly_exact_fit_when_p_is_near_n(p):
    for seed in range(20):
        X, y, coef = nearly_square(p, seed)
        path = fr.lasso_path(X, y)
        assert 3 <= np.count_nonzero(path.best("bic").coef) <= 10
        for rule in "aic", "gcv":
            assert 3 <= np.count_nonzero(path.best(rule).coef) <= 50
        ridge = fr.ridge_path(X, y).best("gcv")
        assert np.sum((ridge.coef - coef) ** 2) < 1.5 * coef @ coef


@pytest.mark.parametrize("rule", ["aic", "bic", "gcv"])
@pytest.mark.parametrize("p", [60, 80])
def test_a_large_model_still_wins_where_it_is_true(p, rule):
    X, y, _ = nearly_square(p, 0, np.full(p, 3))
    assert fr.lasso_path(X, y).best(rule).coef.all()


def assert_same_choices(path, other):
    for rule in "aic", "bic", "gcv":
        scores, others = path.criterion(rule), other.criterion(rule)
        assert_allclose(scores - scores[0], others - others[0], rtol=1e-5, atol=1e-5)
        assert path.best(rule).lam == other.best(rule).lam


each_call = pytest.mark.parametrize("call", [fr.lasso_path, fr.enet_path, fr.ridge_path])
LAMBDAS = {"lambdas": np.geomspace(2, 1e-3, 15), "tol": 1e-12}


@each_call
@pytest.mark.parametrize("p", [6, 60])
def test_shares_with_trials_are_judged_as_their_rows_of_0_and_1(call, p):
    rng = np.random.default_rng(0)
    X, trials = rng.standard_normal((40, p)), rng.integers(20, 60, 40)
    successes = rng.binomial(trials, 1 / (1 + np.exp(-0.5 * X[:, 0])))
    rows = np.concatenate([np.arange(n) < k for n, k in zip(trials, successes, strict=True)])
    assert_same_choices(
        call(X, successes / trials, sample_weight=trials, family="binomial", **LAMBDAS),
        call(X.repeat(trials, axis=0), rows, family="binomial", **LAMBDAS),
    )


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_classes_with_frequencies_are_judged_as_their_repeated_rows(family):
    (X, y), counts = outcomes(family), np.arange(80) % 4 * 2
    assert_same_choices(
        fr.lasso_path(X, y, sample_weight=counts, family=family, **LAMBDAS),
        fr.lasso_path(X.repeat(counts, axis=0), y.repeat(counts), family=family, **LAMBDAS),
    )
    assert_same_choices(
        fr.lasso_path(X, y, sample_weight=np.full(80, 1 / 80), family=family, **LAMBDAS),
        fr.lasso_path(X, y, family=family, **LAMBDAS),
    )


@each_call
@pytest.mark.parametrize("longest", [0.5, 300])
def test_rates_with_exposures_are_judged_as_counts_with_an_offset(call, longest):
    rng = np.random.default_rng(0)
    X, exposure = rng.standard_normal((40, 6)), rng.uniform(0.2, 1, 40) * longest
    counts = rng.poisson(exposure * np.exp(0.4 * X[:, 0]) * 20 / longest)
    options = {"family": "poisson", "standardize": False, "tol": 1e-12}
    lambdas = np.geomspace(9, 1e-2, 15)
    rates = call(
        X, counts / exposure, sample_weight=exposure, lambdas=lambdas / exposure.mean(), **options
    )
    path = call(X, counts, offset=np.log(exposure), lambdas=lambdas, **options)
    for rule in "aic", "bic", "gcv":
        assert_allclose(rates.criterion(rule), path.criterion(rule), rtol=1e-5)
        assert rates.best(rule).coef[0] > 0.2


def test_a_multinomial_of_two_classes_is_judged_as_a_binomial():
    X, y = outcomes("binomial")
    two, one = (fr.lasso_path(X, y, family=f, lambdas=[9, 0]) for f in ("multinomial", "binomial"))
    for rule in "aic", "bic", "gcv":
        assert_allclose(two.criterion(rule), one.criterion(rule), rtol=1e-5)


@pytest.mark.parametrize("rule", ["aic", "bic", "gcv"])
@pytest.mark.parametrize("call", [fr.lasso_path, fr.enet_path, fr.ridge_path])
def test_separate_responses_are_judged_separately(call, rule):
    X, y = regression()
    Y, lambdas = np.column_stack([y, np.sin(y * 99)]), np.geomspace(5, 0.01, 20)
    model = call(X, Y, lambdas=lambdas).best(rule)
    assert model.lam.tolist() == [call(X, own, lambdas=lambdas).best(rule).lam for own in Y.T]


def test_a_rule_without_meaning_says_why():
    X, y = regression(20, 50)
    with pytest.raises(ValueError, match="cv"):
        fr.lasso_path(X, y).best()
    with pytest.raises(ValueError, match="too many degrees of freedom"):
        fr.ridge_path(X, y, lambdas=[1e-3, 0]).best("aic")


@pytest.mark.parametrize("call", [fr.lasso_path, fr.ridge_path, fr.gd_path])
def test_errors(call, small_or_wide):
    X, y = small_or_wide
    path = call(X[:60], y[:60])
    errors = path.errors(X[60:], y[60:])
    assert_allclose(errors.train, mean_squares(path, X[:60], y[:60]), atol=1e-10)
    assert_allclose(errors.test, mean_squares(path, X[60:], y[60:]))
    assert_allclose(errors.gap, errors.test - errors.train)


@pytest.mark.parametrize("call", [fr.lasso_path, fr.ridge_path])
@pytest.mark.parametrize("p", [30, 70])
@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson"])
def test_no_rule_picks_a_model_that_all_but_separates(family, p, call):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2100, p))
    signal = X[:, :3] @ [2, -1.5, 1]
    y = {
        "binomial": signal + rng.logistic(size=len(X)) > 0,
        "multinomial": (2 * X[:, :3] + rng.gumbel(size=(len(X), 3))).argmax(axis=1),
        "poisson": rng.poisson(np.exp(0.4 * signal - 2)),
    }[family]
    path = call(X[:100], y[:100], family=family, n_lambdas=20)
    errors = path.errors(X[100:], y[100:]).test
    for rule in "aic", "bic", "gcv":
        assert errors[path.criterion(rule).argmin()] < 1.5 * errors.min()


def test_a_poisson_gcv_makes_the_same_choice_for_tiny_rates():
    X, y = outcomes("poisson")
    counts, rates = (fr.lasso_path(X, y * scale, family="poisson") for scale in (1, 1e-4))
    assert rates.criterion("gcv").argmin() == counts.criterion("gcv").argmin() > 0
