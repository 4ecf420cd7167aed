"""A double-descent curve against solving afresh at each size."""

import numpy as np

import fastreg as fr
from bench.jobs.job import Contest, Job, regression

N_INPUTS, N_SIZES = 20, 100


def lstsq_errors(
    train: np.ndarray, y: np.ndarray, test: np.ndarray, y_test: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return the test error of the minimum-norm fit to each number of leading columns."""
    means = train.mean(axis=0)
    train, test, y, y_test = train - means, test - means, y - y.mean(), y_test - y.mean()
    fits = (test[:, :size] @ np.linalg.lstsq(train[:, :size], y)[0] for size in sizes)
    return np.array([np.mean((y_test - fit) ** 2) for fit in fits])


def double_descent(n: int, p: int) -> Contest:
    """Test errors must agree at every size. They span decades, so each is its own yardstick."""
    X, y = regression(2 * n, N_INPUTS)
    X, X_test, y, y_test = X[:n], X[n:], y[:n], y[n:]
    features = fr.complexity.RandomFeatures(p)
    sizes = np.unique(np.linspace(0, p, N_SIZES + 1).astype(int))[1:]
    return Contest(
        lambda: fr.complexity.curve(X, y, features, test=(X_test, y_test), sizes=sizes).test,
        lambda: lstsq_errors(features(X, p), y, features(X_test, p), y_test, sizes),
        lambda ours, theirs: np.abs(ours / theirs - 1).max(),
    )


JOBS = [
    Job("double_descent", double_descent, (500, 2_000), "lstsq loop", speedup=10, tolerance=1e-4)
]
