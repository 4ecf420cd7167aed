"""Seeded regression problems."""

import numpy as np

SHAPES = {"small": (100, 20), "tall": (3001, 37), "square": (150, 150), "wide": (83, 3001)}


def regression(n_rows=100, n_columns=20, *, correlation=0.5, n_effects=5, noise=1.0, seed=0):
    """Neighbouring columns are correlated, and each has its own mean and spread."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    for j in range(1, n_columns):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    support = rng.permutation(n_columns)[:n_effects]
    effects = rng.choice([-1, 1], len(support)) * rng.uniform(0.5, 2, len(support))
    y = 3 + X[:, support] @ effects + noise * rng.standard_normal(n_rows)
    return X * rng.uniform(0.5, 2, n_columns) + rng.uniform(-1, 1, n_columns), y


def orthogonal(n_rows=64, n_columns=12):
    """Centred columns with X'X = nI."""
    X, y = regression(n_rows, n_columns)
    return np.sqrt(n_rows) * np.linalg.qr(X - X.mean(axis=0)).Q, y


def uneven_options(n_rows, n_columns):
    """A value for every option that changes the objective, with the edge values among them."""
    rng = np.random.default_rng(1)
    weights = rng.uniform(0.2, 3, n_rows)
    weights[::7] = 0
    factors = rng.uniform(0.5, 2, n_columns)
    factors[:4] = 0, 0, 0, np.inf
    lower = np.resize([-np.inf, 0, -0.05, -np.inf, 0], n_columns)
    upper = np.resize([np.inf, np.inf, 0.05, 0.3], n_columns)
    return {
        "sample_weight": weights,
        "offset": rng.standard_normal(n_rows),
        "penalty_factor": factors,
        "bounds": (lower, upper),
    }


def outcomes(family, n_rows=80, n_columns=10, *, n_outputs=1, seed=0):
    """X and a response of this family. A multinomial has three classes."""
    X, _ = regression(n_rows, n_columns, seed=seed)
    rng = np.random.default_rng(seed + 1)
    eta = 0.4 * X[:, :4] @ rng.standard_normal((4, 3 if family == "multinomial" else n_outputs))
    draw = {
        "gaussian": lambda: rng.normal(eta),
        "binomial": lambda: 1 * (rng.logistic(eta) > 0),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "multinomial": lambda: rng.gumbel(eta).argmax(axis=1),
    }
    return X, draw[family]().squeeze()
