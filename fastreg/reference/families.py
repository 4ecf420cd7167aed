"""Exponential families. Arrays are (rows, outputs), and eta holds the linear predictors.

One row's loss is A(eta) - y.eta + A*(y), where A is the cumulant and A* its convex conjugate. The
last term is a constant that makes the loss half the deviance: 0 for a perfect fit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Function = Callable[[np.ndarray], np.ndarray]


class Family(NamedTuple):
    cumulant: Function  # summed over the outputs, as is the conjugate
    conjugate: Function
    mean: Function  # the cumulant's gradient
    covariance: Function  # its Hessian, given the mean, as (rows, outputs, outputs)


def _x_log_x(x: np.ndarray) -> np.ndarray:
    """Infinite below 0, where no mean can lie, unless by a rounding error."""
    return np.where(x < -1e-15, np.inf, x * np.log(np.where(x > 0, x, 1)))


def _diagonal(variances: np.ndarray) -> np.ndarray:
    return variances[:, :, None] * np.eye(variances.shape[1])


FAMILIES = {
    "gaussian": Family(
        cumulant=lambda eta: (eta**2 / 2).sum(axis=1),
        conjugate=lambda mean: (mean**2 / 2).sum(axis=1),
        mean=lambda eta: eta,
        covariance=lambda mean: _diagonal(np.ones_like(mean)),
    ),
    "binomial": Family(
        cumulant=lambda eta: np.logaddexp(0, eta).sum(axis=1),
        conjugate=lambda mean: (_x_log_x(mean) + _x_log_x(1 - mean)).sum(axis=1),
        mean=lambda eta: np.exp(-np.logaddexp(0, -eta)),
        covariance=lambda mean: _diagonal(mean * (1 - mean)),
    ),
    "poisson": Family(
        cumulant=lambda eta: np.exp(eta).sum(axis=1),
        conjugate=lambda mean: (_x_log_x(mean) - mean).sum(axis=1),
        mean=np.exp,
        covariance=_diagonal,
    ),
    "multinomial": Family(
        cumulant=lambda eta: np.logaddexp.reduce(eta, axis=1),
        conjugate=lambda mean: _x_log_x(mean).sum(axis=1),
        mean=lambda eta: np.exp(eta - np.logaddexp.reduce(eta, axis=-1, keepdims=True)),
        covariance=lambda mean: _diagonal(mean) - mean[:, :, None] * mean[:, None],
    ),
}


def response_matrix(y: ArrayLike, family: str) -> np.ndarray:
    """Labels become an indicator of each class in sorted order, or for two, of the second."""
    y = np.asarray(y)
    are_shares = y.dtype.kind in "biuf" and y.min() >= 0 and y.max() <= 1
    if family == "multinomial":
        y = y.reshape(-1, 1) == np.unique(y)
    elif family == "binomial" and not are_shares:
        y = y == np.unique(y)[1]
    return y.reshape(len(y), -1).astype(float)
