"""Reduce the caller's problem to a standard form with no weights, offset, intercept or units.

With weights w that sum to 1, the caller asks for the minimum over (intercept, beta) of

    sum_i w_i (y_i - offset_i - intercept - x_i.beta)^2 / 2
      + lambda sum_j f_j (r |s_j beta_j| + (1 - r) (s_j beta_j)^2 / 2).

Centring removes the intercept, multiplying row i by sqrt(w_i) removes the weights, and writing
b_j = s_j beta_j removes the scales. What is left is

    |target - Z b|^2 / 2 + sum_j (l1_j |b_j| + l2_j b_j^2 / 2),    lower <= b <= upper.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def soft_threshold(value: ArrayLike, threshold: ArrayLike) -> Any:
    """Move `value` towards 0 by `threshold`, and stop at 0.

    This is the b that minimizes (b - value)^2 / 2 + threshold |b|.
    """
    return np.sign(value) * np.maximum(np.abs(value) - threshold, 0.0)


@dataclass(frozen=True, eq=False)
class Problem:
    """The standard form, and what it takes to return to the caller's units."""

    Z: np.ndarray
    target: np.ndarray
    l1_factor: np.ndarray
    l2_factor: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    column_means: np.ndarray
    column_scales: np.ndarray
    response_mean: float

    def penalties(self, lam: float) -> tuple[np.ndarray, np.ndarray]:
        """The vectors l1 and l2 of the standard form."""
        return lam * self.l1_factor, lam * self.l2_factor

    def penalty(self, b: np.ndarray, lam: float) -> float:
        l1, l2 = self.penalties(lam)
        return float(l1 @ np.abs(b) + l2 @ b**2 / 2)

    @property
    def movable(self) -> np.ndarray:
        """Which coefficients are not pinned at 0."""
        return self.lower < self.upper

    def residual(self, b: np.ndarray) -> np.ndarray:
        return self.target - self.Z @ b

    def best_intercept(self, coef: np.ndarray) -> float:
        """The intercept that gives the residuals a weighted mean of 0."""
        return float(self.response_mean - self.column_means @ coef)


def standard_form(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 1.0,
    intercept: bool = True,
    standardize: bool = True,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> Problem:
    """Build the `Problem`. The options mean what they mean in `fastreg.enet_path`."""
    columns = np.asarray(X, dtype=float)
    n_rows, n_columns = columns.shape
    response = np.asarray(y, dtype=float).reshape(n_rows) - _vector(offset, n_rows, default=0.0)
    weights = _vector(sample_weight, n_rows, default=1.0)
    factors = _vector(penalty_factor, n_columns, default=1.0)
    lower, upper = (None, None) if bounds is None else bounds

    counted = weights > 0
    columns, response = columns[counted], response[counted]
    weights = weights[counted] / weights.sum()

    column_means, response_mean = np.zeros(n_columns), 0.0
    if intercept:
        columns, column_means = _centre(columns, weights)
        response, response_mean = _centre(response, weights)
    columns = np.sqrt(weights)[:, None] * columns
    spreads = np.linalg.norm(columns, axis=0)

    # A column that is constant, or infinitely penalized, is pinned between bounds of 0 and 0.
    usable = (spreads > 0) & np.isfinite(factors)
    factors = np.where(usable, factors, 0.0)
    scales = np.where(usable & standardize, spreads, 1.0)
    return Problem(
        Z=np.asfortranarray(columns / scales),
        target=np.sqrt(weights) * response,
        l1_factor=l1_ratio * factors,
        l2_factor=(1 - l1_ratio) * factors,
        lower=np.where(usable, scales * _vector(lower, n_columns, default=-np.inf), 0.0),
        upper=np.where(usable, scales * _vector(upper, n_columns, default=np.inf), 0.0),
        column_means=column_means,
        column_scales=scales,
        response_mean=response_mean,
    )


def data_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a fit's `options` that shape its objective, not how it is solved."""
    return {name: options[name] for name in options.keys() - {"tol", "max_iter", "solver"}}


def _vector(values: ArrayLike | None, length: int, *, default: float) -> np.ndarray:
    return np.broadcast_to(np.asarray(default if values is None else values, dtype=float), length)


def _centre(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Any]:
    # Measured from one row, so that a large mean costs no digits and a constant becomes exactly 0.
    origin = values[weights.argmax()]
    rest = weights @ (values - origin)
    return values - origin - rest, origin + rest
