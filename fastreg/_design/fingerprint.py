"""A few numbers that tell whether a chunk has the same rows, in the same order, as before."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastreg._design.base import as_array
from fastreg._types import Floats

# Rows that move show in a few columns as well as in all of them.
MOST_COLUMNS = 8


class Fingerprint(NamedTuple):
    """Random contrasts of the rows. A hash would take Dask's varying rounding for a change."""

    shape: tuple[int, ...]
    contrasts: Floats
    tolerance: Floats

    @classmethod
    def of(cls, chunk: Any) -> "Fingerprint":
        n, p = chunk.shape
        if not n * p:
            return cls(chunk.shape, np.empty(0), np.empty(0))
        values = chunk.tocsc() if sparse.issparse(chunk) else np.asarray(chunk)
        columns = np.linspace(0, p - 1, min(p, MOST_COLUMNS), dtype=int)
        sample = as_array(values[:, columns]).astype(float, copy=False)
        with np.errstate(all="ignore"):
            mean = sample.mean(axis=0)
            sample -= mean
            contrasts = np.einsum("i,ij->j", np.random.default_rng(0).standard_normal(n), sample)
            # Swapping two rows changes a contrast by about the column's spread.
            tolerance = 1e-3 * np.abs(sample).mean(axis=0) + 1e-12 * np.abs(mean)
        return cls(chunk.shape, contrasts, tolerance)

    def differs_from(self, other: "Fingerprint") -> bool:
        """NaN and inf make no difference here: they have an error of their own."""
        if self.shape != other.shape:
            return True
        with np.errstate(all="ignore"):
            return bool((abs(self.contrasts - other.contrasts) > self.tolerance).any())


def unchanged(chunk: Any, first: Fingerprint) -> Any:
    if first.differs_from(Fingerprint.of(chunk)):
        raise ValueError(
            "X's rows or their order change each time that Dask computes it, so they cannot be "
            "paired with other values. Seed what is random in it, or persist() the data first"
        )
    return chunk
