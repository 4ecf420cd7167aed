"""Each reported gap bounds the true excess, over random problems that are hard on rounding."""

from decimal import Decimal
from itertools import product

import numpy as np
import pytest
from hard_inputs.decimal_optimum import DecimalProblem
from scipy import sparse

import fastreg as fr

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial"]
PENALTIES = ["lasso", "enet", "ridge", "bounds", "groups", "multi_task", "none"]


def ill_scaled(X, rng):
    return X * 10 ** rng.uniform(-7, 9, X.shape[1])


def shifted(X, rng):
    return X + 10 ** rng.uniform(3, 10, X.shape[1]) * (rng.random(X.shape[1]) < 0.7)


def nearly_collinear(X, rng):
    X[:, 1:3] = X[:, :1] + X[:, 1:3] * 10 ** rng.uniform(-9, -3)
    return X * 10 ** rng.uniform(0, 9)


def outlying(X, rng):
    X[rng.integers(len(X)), rng.integers(3)] = rng.choice([-1, 1]) * 10 ** rng.uniform(3, 12)
    return X


HAZARDS = [ill_scaled, shifted, nearly_collinear, outlying]


def draw(family, penalty, hazard, seed):
    """X, y, the options that define the objective, and two lambdas."""
    rng = np.random.default_rng([seed, FAMILIES.index(family), PENALTIES.index(penalty)])
    is_wide = family == "gaussian" and penalty != "none" and rng.random() < 0.3
    n, p = (8, 10) if is_wide else (24, 3 if family == "multinomial" else 4)
    X = rng.standard_normal((n, p))
    K = 3 if family == "multinomial" else 2 if penalty == "multi_task" else 1
    eta = X[:, :3] @ rng.standard_normal((3, K)) / 2
    y = {
        "gaussian": lambda: rng.normal(eta, 10 ** rng.uniform(-3, 0)) + 10 ** rng.uniform(-3, 6),
        "binomial": lambda: 1 * (rng.logistic(eta) > 0),
        "poisson": lambda: rng.poisson(np.exp(eta + rng.uniform(0, 6))),
        "multinomial": lambda: np.append([0, 1, 2], rng.gumbel(eta[3:]).argmax(axis=1)),
    }[family]().squeeze()
    options = {
        "family": family,
        "l1_ratio": {"ridge": 0.0, "enet": 10 ** rng.uniform(-3, 0)}.get(penalty, 1.0),
        "standardize": bool(rng.random() < 0.4),
        "intercept": bool(rng.random() < 0.7),
    }
    if rng.random() < 0.3:
        options["sample_weight"] = rng.lognormal(0, 1, n)
    if rng.random() < 0.3:
        options["offset"] = rng.normal(0, 0.3, n)
    if rng.random() < 0.3:
        options["penalty_factor"] = np.where(np.arange(p) < 2, rng.choice([0, 1e-9]), 1)
    if penalty == "bounds":
        options["bounds"] = rng.choice([0, -0.5, -np.inf], p), rng.choice([0.5, np.inf], p)
    if penalty == "groups":
        options["groups"] = np.arange(p) // 2
    options["multi_task"] = penalty == "multi_task"
    lambdas = [0.0] if penalty == "none" else 10 ** rng.uniform([-2, -5], [0, -2])
    return hazard(X, rng), y, options, lambdas, sparse.csc_array if rng.random() < 0.3 else np.array


def check(family, penalty, hazard, seed):
    """Returns whether the fit at default settings converged, or None if there is no optimum."""
    X, y, options, lambdas, form = draw(family, penalty, hazard, seed)
    given = options | {"lambdas": lambdas, "on_warning": lambda warning: None}
    settings = [
        {},
        {"max_iter": 1},
        {"max_iter": 4},
        {"tol": 1e-2},
        {"solver": "cd", "max_iter": 50},
    ]
    try:
        paths = [fr.enet_path(form(X), y, **given, **own) for own in settings]
    except fr.NoFiniteOptimum:
        return None
    problem = DecimalProblem(X, y, **options)
    for i, lam in enumerate(lambdas):
        least = problem.minimum(lam)
        models = [path[i] for path in paths]
        del given["lambdas"]
        models.append(fr.enet(form(X), y, lam, **given))
        given["lambdas"] = lambdas
        for model in models:
            objective = problem.objective(model)
            assert (objective - least) / objective <= Decimal(model.gap * (1 + 1e-9) + 1e-15)
    return paths[0].converged.all()


@pytest.mark.parametrize(("family", "penalty"), list(product(FAMILIES, PENALTIES)))
def test_a_reported_gap_bounds_the_true_excess(family, penalty):
    outcomes = [check(family, penalty, hazard, seed) for seed, hazard in enumerate(HAZARDS)]
    assert True in outcomes
    assert False not in outcomes


def check_nearly_separated(family, l1_ratio, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((18, 3))
    scores = X @ rng.standard_normal((3, 3 if family == "multinomial" else 2))
    y, X = (scores - scores.mean(axis=0)).argmax(axis=1), X * 10 ** rng.uniform(0, 2, 3)
    options = {"family": family, "l1_ratio": l1_ratio, "standardize": bool(seed % 2)}
    path, problem = (
        fr.enet_path(X, y, lambdas=[1e-6, 1e-9, 1e-11], **options),
        DecimalProblem(X, y, **options),
    )
    assert path.converged.all()
    for i, lam in enumerate(path.lambdas):
        objective = problem.objective(path[i])
        assert 1 - problem.minimum(lam) / objective <= Decimal(path.gaps[i] * (1 + 1e-9) + 1e-15)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize(("l1_ratio", "seed"), [(0.0, 0), (0.0, 1), (0.5, 2), (1.0, 3)])
def test_a_slight_penalty_on_separable_classes_is_solved(family, l1_ratio, seed):
    check_nearly_separated(family, l1_ratio, seed)
