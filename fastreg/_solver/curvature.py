"""A loss's Hessian in the linear predictors, and through some columns."""

from typing import Any, NamedTuple

import numpy as np

from fastreg._design.base import as_array
from fastreg._types import Flags, Floats


class Curvature(NamedTuple):
    """Row i's Hessian is diag(weights[:, i]) - outer(weights[:, i], shares[:, i]).

    Arrays are (outputs, rows). `shares` are a multinomial's probabilities, and otherwise None.
    Z has a column of X in each row, and `free` marks (outputs, columns) variables.
    """

    weights: Floats
    shares: Floats | None = None

    def relative(self, changes: Floats) -> Floats:
        """What matters of some changes in the predictors."""
        if self.shares is None:
            return changes
        changes = changes - np.take_along_axis(changes, self.shares.argmax(axis=0)[None], 0)
        return changes - (self.shares * changes).sum(axis=0)

    def hessian(self, Z: Any, free: Flags) -> Floats:
        """Z may be sparse."""
        parts = [Z if own.all() else Z[own.nonzero()[0]] for own in free]
        ends = np.append(0, free.sum(axis=1).cumsum())
        hessian = np.zeros((ends[-1], ends[-1]))
        for k, own in enumerate(parts):
            weights = self.weights[k] * self._transfers(k)
            for other in range(k, k + 1 if self.shares is None else len(free)):
                block = as_array((own * weights[other]) @ parts[other].T)
                hessian[ends[k] : ends[k + 1], ends[other] : ends[other + 1]] = block
                hessian[ends[other] : ends[other + 1], ends[k] : ends[k + 1]] = block.T
        return hessian

    def root(self, Z: Floats, free: Flags) -> Floats:
        """A tall A for which A'A is the `hessian`."""
        outputs, columns = free.nonzero()
        roots = (np.sqrt(own) * self._transfers(k) for k, own in enumerate(self.weights))
        return np.vstack([(Z[columns] * own[outputs]).T for own in roots])

    def _transfers(self, k: int) -> Floats:
        """The derivatives of output k's `relative` change."""
        is_own = (np.arange(len(self.weights)) == k)[:, None]
        if self.shares is None:
            return 1.0 * is_own
        # 1 less a share that is nearly 1 would have no digits.
        return np.where(is_own, self.shares.sum(axis=0, where=~is_own), -self.shares)
