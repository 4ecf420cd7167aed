"""What a Path and a Model share: coefficients stored for the columns in use, and prediction."""

from dataclasses import dataclass
from math import prod
from os import PathLike
from typing import IO, Any

import numpy as np

from fastreg._checks import memory_for, per_row
from fastreg._design.read import Names, read_for_prediction, refuse_columns
from fastreg._types import Floats, Indices
from fastreg.results import archive


@dataclass(eq=False, repr=False, kw_only=True)
class Linear:
    columns: Indices  # sorted; every other coefficient is 0
    values: Floats  # the coefficients of `columns`, along the last axis
    n_features: int
    feature_names: Names | None
    l1_ratio: float

    def save(self, file: str | PathLike | IO[bytes]) -> None:
        """Writes one `.npz` file for `fastreg.load`. A failed write leaves the old file whole."""
        archive.write(self, file)

    def _dense(self) -> Floats:
        with memory_for("all coefficients as a dense array; sparse_coefs needs less"):
            coefs = np.zeros((*self.values.shape[:-1], self.n_features))
        coefs[..., self.columns] = self.values
        return coefs

    def _linear_predictor(self, X: Any, intercepts: Floats | float, offset: Any) -> Floats:
        design, names, columns = read_for_prediction(
            X, self.feature_names, self.n_features, self.columns
        )
        n, shape = design.shape[0], self.values.shape[:-1]
        with np.errstate(all="ignore"):
            product = design.multiply(columns, self.values.reshape(prod(shape), len(columns)))
        if not np.isfinite(product).all():
            refuse_columns(design, names, columns)
        product = product.reshape(n, *shape)
        product += intercepts
        if offset is not None:
            product += per_row("offset", offset, n).reshape(n, *[1] * len(shape))
        return product
