"""Poisson regression."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import linear_model as sk
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.validation import check_is_fitted, validate_data

from fastreg.sklearn._base import Adapter, iterations
from fastreg.sklearn._versions import default_of


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonRegressor(Adapter, sk.PoissonRegressor):
    """`sklearn.linear_model.PoissonRegressor`, with `standardize`, `penalty_factor` and `path_`."""

    alpha: float = 1.0
    l1_ratio: float = 0.0
    solver: str = default_of(sk.PoissonRegressor, "solver")
    max_iter: int = 100
    tol: float = 1e-4
    warm_start: bool = False
    verbose: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model at `alpha`."""
        data = self._read(X, y, sample_weight)
        path = self._fit_path(data, self.l1_ratio, lambdas=[self.alpha], family="poisson")
        self._keep_regression(data, path.coefs[0], path.intercepts[0])
        self._keep_path(path)
        self.n_iter_, self.solver_ = iterations(path).item(), self.solver
        return self

    def predict(self, X: Any) -> NDArray:
        """The expected counts."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc", "coo"), reset=False)
        return np.exp(X @ self.coef_ + self.intercept_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the deviance that the model explains."""
        return d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1)
