"""The fit at one lambda."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastreg._types import Floats
from fastreg.results import display
from fastreg.results.linear import Linear
from fastreg.results.schema import Record


@dataclass(eq=False, repr=False, kw_only=True)
class Model(Linear, Record):
    """A linear model in the units of the caller's columns.

    `gap` is the duality gap over the objective, and `converged` says that it is within `tol`.
    """

    intercept: Any
    lam: Any
    gap: float
    converged: bool

    @property
    def n_outputs(self) -> int:
        return len(self.values) if self.values.ndim > 1 else 1

    @cached_property
    def coef(self) -> Floats:
        """One coefficient for each column."""
        return self._dense()

    def linear_predictor(self, X: Any, *, offset: Any = None) -> Floats:
        return self._linear_predictor(X, self.intercept, offset)

    def to_frame(self) -> Any:
        """A pandas table of the intercept and the non-zero coefficients."""
        return display.model_frame(self)

    def __repr__(self) -> str:
        return display.model_text(self)

    def _repr_html_(self) -> str:
        return display.model_html(self)
