"""The fit at one lambda."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastreg._types import Floats
from fastreg.results.linear import Linear


@dataclass(eq=False, repr=False, kw_only=True)
class Model(Linear):
    """A linear model in the units of the caller's columns.

    `gap` is the duality gap over the objective, and `converged` says that it is within `tol`.
    """

    intercept: Any
    lam: Any
    gap: float
    converged: bool

    @cached_property
    def coef(self) -> Floats:
        """One coefficient for each column."""
        return self._dense()

    def predict(self, X: Any) -> Floats:
        """The prediction for each row of X."""
        return self._linear_predictor(X, self.intercept)

    def __repr__(self) -> str:
        names = self.columns if self.feature_names is None else self.feature_names[self.columns]
        rows = [("(intercept)", self.intercept), *zip(names, self.values, strict=True)]
        return "\n".join(f"{name!s:<16}{value:>12.5g}" for name, value in rows)
