"""A loss's Hessian in the linear predictors, and through some columns."""

from typing import Any, NamedTuple

import numpy as np

from fastreg._design.base import as_array
from fastreg._types import Flags, Floats, Indices


class Curvature(NamedTuple):
    """Row i's Hessian is diag(weights[:, i]) - outer(weights[:, i], shares[:, i]).

    Arrays are (outputs, rows). `shares` are a multinomial's probabilities, and otherwise None.
    Z has a column of X in each row, and `free` marks (outputs, columns) variables.
    """

    weights: Floats
    shares: Floats | None = None

    def relative(self, changes: Floats) -> Floats:
        """What matters of some changes in the predictors."""
        return changes if self.shares is None else changes - (self.shares * changes).sum(axis=0)

    def hessian(self, Z: Any, free: Flags) -> Floats:
        """Z may be sparse."""
        parts = [Z if own.all() else Z[own.nonzero()[0]] for own in free]
        ends = np.append(0, free.sum(axis=1).cumsum())
        hessian = np.zeros((ends[-1], ends[-1]))
        for k, other in zip(*np.triu_indices(len(free)), strict=True):
            if k != other and self.shares is None:
                continue
            weights = self.weights[k] * ((k == other) - self._share(other))
            block = as_array((parts[k] * weights) @ parts[other].T)
            hessian[ends[k] : ends[k + 1], ends[other] : ends[other + 1]] = block
            hessian[ends[other] : ends[other + 1], ends[k] : ends[k + 1]] = block.T
        return hessian

    def root(self, Z: Floats, free: Flags) -> Floats:
        """A tall A for which A'A is the `hessian`."""
        outputs, columns = free.nonzero()
        return np.vstack([
            (Z[columns] * ((outputs == k)[:, None] - self._share(outputs)) * np.sqrt(weights)).T
            for k, weights in enumerate(self.weights)
        ])  # fmt: skip

    def _share(self, outputs: Indices | int) -> Floats | float:
        return 0.0 if self.shares is None else self.shares[outputs]
