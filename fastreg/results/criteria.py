"""Degrees of freedom, and the information criteria that rest on them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastreg._types import Floats

if TYPE_CHECKING:
    from fastreg.results.path import Path


@dataclass(eq=False)
class RidgedSupport:
    """What an elastic net's degrees of freedom are worked out from, when they are asked for."""

    gram: Floats | None  # of the standardized columns that the path uses; None for a lasso
    curvatures: Floats | None  # the ridge term's, over lambda
    bounds: Floats | None = None  # (2, columns)
    relax: float = 0.0

    def degrees(self, coefs: Floats, lam: float) -> float:
        """The trace of the hat matrix of ridge on the columns that are free to move (Zou, 2005)."""
        is_free = coefs != 0
        if self.bounds is not None:
            is_free &= (abs(coefs - self.bounds) > 1e-12 * abs(coefs)).all(axis=0)
        used = is_free.nonzero()[0]
        if self.gram is None or self.curvatures is None:
            return len(used)
        gram, ridge = self.gram[used[:, None], used], lam * self.curvatures[used]
        ridged = np.linalg.solve(gram + np.diag(ridge + 1e-12), gram).trace()
        return float((1 - self.relax) * ridged + self.relax * len(used))


def criterion(path: Path, rule: str, degrees: Floats, noise_var: float | None) -> Floats:
    """AIC, BIC or GCV as (lambdas, fits), up to a constant; inf where it has no meaning."""
    if np.isnan(degrees).any():
        raise ValueError(
            f"{rule!r} needs degrees of freedom, which are not known for this fit. Use cv"
        )
    n_together = path.n_outputs // degrees.shape[1]
    n, p = path.n_rows * n_together, path.n_features
    spent = degrees + path.has_intercept * n_together
    if rule == "gcv":
        return np.where(spent < n, path.deviances / (1 - spent / n) ** 2, np.inf)
    price = 2 if rule == "aic" else np.log(path.n_rows)
    is_wide = p + path.has_intercept >= path.n_rows
    searched = (path.l1_ratio > 0) * _log_choose(p, degrees / n_together) if is_wide else 0
    if path.family != "gaussian":
        rows = path.n_rows if path.family == "multinomial" else n
        return rows * path.deviances / (noise_var or 1) + price * spent + (rule == "bic") * searched
    if noise_var is not None:
        return n * path.deviances / noise_var + price * spent
    fit = n * np.log(path.deviances)
    if not is_wide:
        return fit + price * spent
    # A wide X can be fitted exactly, which would always win. So these are the corrected AIC
    # (Hurvich and Tsai, 1989) and the extended BIC (Chen and Chen, 2008), among small models.
    corrected = 2 * (spent + 1) * n / (n - spent - 2)
    prices = corrected if rule == "aic" else price * spent + searched
    is_small = (spent <= n / 2) | (path.null_deviance == 0)
    if not is_small.any(axis=0).all():
        raise ValueError(
            f"every model has too many degrees of freedom for {rule!r} to estimate the noise from "
            f"{path.n_rows} rows. Give noise_var, add larger lambdas, or use cv"
        )
    return np.where(is_small, fit + prices, np.inf)


def _log_choose(total: int, chosen: Floats) -> Floats:
    from scipy.special import betaln  # slow to import

    return -np.log1p(total) - betaln(total - chosen + 1, chosen + 1)
