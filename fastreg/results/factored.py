"""Coefficients of many responses at many lambdas, held as the factors that they are made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._threads import split
from fastreg._types import Floats
from fastreg.results.schema import Record

CHUNK_VALUES = 2**21


@dataclass(eq=False)
class Factored(Record):
    """Stands for the array values[l, k] = (gains[l] * projections[k]) @ basis."""

    gains: Floats  # (lambdas, rank)
    projections: Floats  # (responses, rank)
    basis: Floats  # (rank, columns)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.gains), len(self.projections), self.basis.shape[1]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        loadings = self.gains[:, None] * self.projections
        return (loadings.reshape(-1, len(self.basis)) @ self.basis).reshape(self.shape)

    def at(self, positions: Any) -> Floats:
        """(responses, columns), at one lambda or at one for each response."""
        return (self.gains[positions] * self.projections) @ self.basis


def products_of(values: Floats | Factored, multiply: Any) -> Iterator[tuple[slice, Floats]]:
    """X @ values as (rows, lambdas, outputs), in chunks. `multiply(coefs)` gives X @ coefs.T."""
    if not isinstance(values, Factored):
        n_lambdas, n_outputs, size = values.shape
        product = multiply(values.reshape(n_lambdas * n_outputs, size))
        yield slice(0, n_lambdas), product.reshape(len(product), n_lambdas, n_outputs)
        return
    features = multiply(values.basis)
    n_lambdas, n_outputs, _ = values.shape
    for chunk in split(n_lambdas, 1 + n_lambdas * n_outputs * max(features.shape) // CHUNK_VALUES):
        loadings = values.gains[chunk, None] * values.projections
        product = features @ np.concatenate(loadings).T
        yield chunk, product.reshape(len(features), *loadings.shape[:2])
