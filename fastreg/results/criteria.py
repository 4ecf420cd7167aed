"""AIC, BIC and GCV."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastreg._types import Floats
from fastreg.results.migrations import RidgedSupport  # noqa: F401 (0.1.0's pickles look here)

if TYPE_CHECKING:
    from fastreg.results.path import Path

# An error in this many directions is under a quarter of its mean only once in a hundred times.
ENOUGH_DIRECTIONS = 10
# The deviance of two rows of classes, as each parameter can separate two (Cover, 1965).
TWO_BITS = 4 * np.log(2)


def gcv(path: Path, degrees: Floats) -> Floats:
    """As (lambdas, fits), by the plain formula (Craven and Wahba, 1979)."""
    n_outputs, (n_observations, weight) = _n_free_outputs(path, "gcv", degrees), _sample_size(path)
    left = 1 - (degrees / n_outputs + path.has_intercept) / n_observations
    mean = weight / n_observations * (path.deviances + path.within_deviance)
    return np.where(left > 0, mean / left**2, np.inf)


def criterion(path: Path, rule: str, degrees: Floats, noise_var: float | None) -> Floats:
    """AIC, BIC or GCV as (lambdas, fits), up to a constant; inf where it has no meaning."""
    is_coupled, is_selective = path.family == "multinomial", path.l1_ratio > 0
    n_outputs = _n_free_outputs(path, rule, degrees)
    n_observations, weight = _sample_size(path)
    n, widest = n_observations * n_outputs, (path.n_features + path.has_intercept) * n_outputs
    spent = degrees + path.has_intercept * n_outputs
    if path.family != "gaussian":
        spent = spent * _nearness_to_separation(path, rule, spent / n, noise_var)
        if rule == "gcv":
            return gcv(path, spent - path.has_intercept * n_outputs)
    is_large = (spent > n / 2) & (path.null_deviance != 0)
    doubt = np.where(is_large, _doubt(n, widest), 0)
    if rule == "gcv":
        if not is_selective:
            squareness = max(1 - abs(np.log2(widest / n)), 0)
            doubt = squareness * _doubt_in_ridge(path, degrees[:, 0] / n_outputs)
        return np.where(np.isfinite(doubt), gcv(path, degrees) * np.exp(doubt), np.inf)

    # The corrections for a wide X come in by degrees, from half as many columns as rows.
    crowding = np.clip(2 * widest / n - 1, 0, 1)
    prices = spent * (2 if rule == "aic" else np.log(n_observations))
    is_noise_known = path.family != "gaussian" or noise_var is not None
    is_extended = is_selective and (path.family != "gaussian" or noise_var is None)
    if rule == "bic" and is_extended:  # Chen and Chen, 2008
        chosen = np.minimum(degrees / n_outputs, path.n_features / 2)
        prices += crowding * _log_choose(path.n_features, chosen)
    if is_noise_known:
        return (
            weight * (1 if is_coupled else n_outputs) * path.deviances / (noise_var or 1) + prices
        )
    if rule == "aic" and crowding:  # the corrected AIC (Hurvich and Tsai, 1989)
        k = np.minimum(spent, n / 2)
        prices += crowding * (2 * (k + 1) * n / np.maximum(n - k - 2, 1) - 2 * k)
    if np.isinf(doubt).all(axis=0).any():
        raise ValueError(
            f"every model has too many degrees of freedom for {rule!r} to estimate the noise from "
            f"{path.n_rows} rows. Give noise_var, add larger lambdas, or use cv"
        )
    return np.where(np.isinf(doubt), np.inf, n * (np.log(path.deviances) + doubt) + prices)


def _n_free_outputs(path: Path, rule: str, degrees: Floats) -> int:
    """In each fit. What all of a multinomial's classes share is not free."""
    if np.isnan(degrees).any():
        raise ValueError(
            f"{rule!r} needs degrees of freedom, which are not known for this fit. Use cv"
        )
    return path.n_outputs // degrees.shape[1] - (path.family == "multinomial")


def _sample_size(path: Path) -> tuple[float, float]:
    """How many observations there are, and what turns the mean deviance into their total."""
    if path.total_weight is None:
        return path.n_rows, path.n_rows
    # A trial is an observation, but a row is one however long its exposure.
    return path.n_rows if path.family == "poisson" else path.total_weight, path.total_weight


def _nearness_to_separation(
    path: Path, rule: str, spent: Floats, noise_var: float | None
) -> Floats | float:
    """At least 1: the factor on a model that has `spent` this many parameters per observation.

    Rows that are fitted with certainty drop out of the deviance. If too few are left, the model all
    but separates them, and new rows cost it far more than its degrees of freedom say.
    """
    n_observations, weight = _sample_size(path)
    scale = weight / n_observations
    left, least = scale * (path.deviances + path.within_deviance), TWO_BITS
    if path.family == "multinomial":
        left = left / (path.n_outputs - 1)
    elif path.family == "poisson":  # GCV ignores the scale of y, which may be of tiny rates
        unit = np.minimum(scale * path.null_deviance, 1)
        least = least * unit if rule == "gcv" else noise_var or 1
    elif path.classes is None and path.total_weight is None:
        return 1  # shares of an unknown number of trials
    return np.fmax(least * spent / left, 1)


def _doubt(n: float, widest: int) -> float:
    """What is added to the log error of a model that spends over half of the n observations.

    Such a model can come near the fit of all `widest` parameters, whose error is chi-squared on
    what they leave, and so may be near 0 by luck. This is how much lower the 1 / n quantile of that
    error is than with n / 2 left.
    """
    if widest >= n:
        return np.inf
    return float(np.log(_low_quantile(n / 2, n) / _low_quantile(min(n - widest, n / 2), n)))


def _doubt_in_ridge(path: Path, degrees: Floats) -> Floats:
    """The same for ridge, whose residuals lie in very few directions if X is nearly square.

    They are counted as by Satterthwaite (1946).
    """
    if path.shrinkage is None:
        return np.zeros((len(path), 1))
    n, left = path.n_rows, 1 - path.shrinkage
    unfitted = n - path.has_intercept - np.rint(degrees + left.sum(axis=1))
    count = (unfitted + (left**2).sum(axis=1)) ** 2 / (unfitted + (left**4).sum(axis=1))
    enough = min(ENOUGH_DIRECTIONS, n / 2)
    count = np.fmin(count, enough)[:, None]
    return np.log(_low_quantile(enough, n) / enough * count / _low_quantile(count, n))


def _low_quantile(count: Floats | float, n: float) -> Floats:
    """Of chi-squared on `count` degrees of freedom, at 1 / n."""
    from scipy.special import gammaincinv  # slow to import

    return 2 * gammaincinv(count / 2, 1 / n)


def _log_choose(total: int, chosen: Floats) -> Floats:
    from scipy.special import betaln  # slow to import

    return -np.log1p(total) - betaln(total - chosen + 1, chosen + 1)
