"""What a Path and a Model share: coefficients stored for the columns in use, and prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._design.read import Names, read_design, refuse_columns
from fastreg._types import Floats, Indices


@dataclass(eq=False, repr=False, kw_only=True)
class Linear:
    columns: Indices  # sorted; every other coefficient is 0
    values: Floats  # the coefficients of `columns`, along the last axis
    n_features: int
    feature_names: Names | None
    l1_ratio: float

    def _dense(self) -> Floats:
        coefs = np.zeros((*self.values.shape[:-1], self.n_features))
        coefs[..., self.columns] = self.values
        return coefs

    def _linear_predictor(self, X: Any, intercepts: Floats | float) -> Floats:
        design, names = read_design(X)
        n, p = design.shape
        if p != self.n_features:
            raise ValueError(f"X has {p} columns, but the fit had {self.n_features}")
        shape = self.values.shape[:-1]
        with np.errstate(all="ignore"):
            product = design.multiply(
                self.columns, self.values.reshape(np.prod(shape, dtype=int), -1)
            )
        if not np.isfinite(product).all():
            refuse_columns(design, names, self.columns)
        product = product.reshape(n, *shape)
        product += intercepts
        return product
