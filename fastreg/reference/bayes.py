"""The Gaussian posterior that has ridge as its mean, by dense linear algebra."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .problem import standard_form


@dataclass(frozen=True, eq=False)
class Posterior:
    """Of the coefficients, in the units of the caller's columns."""

    mean: np.ndarray
    covariance: np.ndarray
    intercept: float
    lam: float
    log_evidence: float
    column_means: np.ndarray
    variance_at_means: float  # the noise's, and that of the fit's level

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())

    def predict(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of a new response at each row."""
        centred = np.asarray(X) - self.column_means
        variance = self.variance_at_means + np.sum(centred @ self.covariance * centred, axis=1)
        return self.intercept + np.asarray(X) @ self.mean, np.sqrt(variance)


def posterior(
    X: ArrayLike, y: ArrayLike, noise_var: float, prior_var: float, *, intercept: bool = True,
    sample_weight: ArrayLike = 1.0, **options: Any,
) -> Posterior:  # fmt: skip
    """For scaled coefficients drawn from N(0, prior_var / penalty_factor), and a flat intercept.

    A weight counts as that many copies of its row. `options` are those of `standard_form`.
    """
    problem = standard_form(
        X, y, l1_ratio=0.0, intercept=intercept, sample_weight=sample_weight, **options
    )
    n = float(np.full(np.shape(X)[0], sample_weight).sum())
    lam = noise_var / (n * prior_var)
    used = problem.movable
    Z, factors = problem.Z[:, used], problem.l2_factor[used]
    precision = n / noise_var * Z.T @ Z + np.diag(factors / prior_var)

    b, covariance = np.zeros(len(used)), np.zeros((len(used), len(used)))
    covariance[np.ix_(used, used)] = np.linalg.inv(precision)
    b[used] = np.linalg.solve(precision, n / noise_var * Z.T @ problem.target)

    # The density of y with the coefficients integrated out. Centring takes a degree of freedom.
    misfit = n / noise_var * (np.sum(problem.residual(b) ** 2) + 2 * problem.penalty(b, lam))
    narrowing = np.linalg.slogdet(precision).logabsdet - np.log(factors / prior_var).sum()
    log_evidence = -((n - intercept) * np.log(2 * np.pi * noise_var) + narrowing + misfit) / 2

    scales = problem.column_scales
    return Posterior(
        mean=b / scales,
        covariance=covariance / np.outer(scales, scales),
        intercept=problem.best_intercept(b / scales),
        lam=lam,
        log_evidence=float(log_evidence),
        column_means=problem.column_means,
        variance_at_means=noise_var * (1 + intercept / n),
    )
