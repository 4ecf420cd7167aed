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

    gram: Floats  # of the standardized columns that the path uses
    curvatures: Floats  # the ridge term's, over lambda

    def degrees(self, coefs: Floats, lam: float) -> float:
        """The trace of the hat matrix of ridge on the support (Zou, 2005)."""
        used = coefs.nonzero()[0]
        gram, ridge = self.gram[used[:, None], used], lam * self.curvatures[used]
        return float(np.linalg.solve(gram + np.diag(ridge + 1e-12), gram).trace())


def criterion(path: Path, rule: str, degrees: Floats, noise_var: float | None) -> Floats:
    """AIC, BIC or GCV as (lambdas, fits), up to a constant; inf where it has no meaning."""
    if np.isnan(degrees).any():
        raise ValueError(
            f"{rule!r} needs degrees of freedom, which a fit of this size leaves unknown. Use cv"
        )
    n_together = path.n_outputs // degrees.shape[1]
    n, p = path.n_rows * n_together, path.n_features
    spent = degrees + path.has_intercept * n_together
    if rule == "gcv":
        return np.where(spent < n, path.deviances / (1 - spent / n) ** 2, np.inf)
    price = 2 if rule == "aic" else np.log(path.n_rows)
    if noise_var is not None:
        return n * path.deviances / noise_var + price * spent
    fit = n * np.log(path.deviances)
    if p + path.has_intercept < path.n_rows:
        return fit + price * spent
    # A wide X can be fitted exactly, which would always win. So these are the corrected AIC
    # (Hurvich and Tsai, 1989) and the extended BIC (Chen and Chen, 2008), among small models.
    if rule == "aic":
        prices = 2 * (spent + 1) * n / (n - spent - 2)
    else:
        prices = price * spent + (path.l1_ratio > 0) * _log_choose(p, degrees / n_together)
    return np.where(spent <= max(n / 2, spent.min()), fit + prices, np.inf)


def _log_choose(total: int, chosen: Floats) -> Floats:
    from scipy.special import betaln  # slow to import

    return -np.log1p(total) - betaln(total - chosen + 1, chosen + 1)
