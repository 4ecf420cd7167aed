"""Newton steps for multi-task least squares, at the price of one response's.

With B the coefficients by column, U its rows scaled to length 1 and d = lam * l1 / |B|, the Hessian
is kron(M, I) for M = Z'Z + diag(d + lam * l2), less a term of rank one for each column. Woodbury's
identity inverts that with two matrices that have a row for each column.
"""

import numpy as np
from scipy.linalg import lapack

from fastreg._types import Floats, Indices

JITTER = 1e-11


class TiedFactor:
    """Arrays have a row for each of the working set's `slots`. `gram` is overwritten."""

    def __init__(self, slots: Indices, gram: Floats, coefs: Floats, l1: Floats, l2: Floats) -> None:
        norms = np.linalg.norm(coefs, axis=1)
        self.slots, self.radials = slots, coefs * (np.sqrt(l1 / norms) / norms)[:, None]
        gram.flat[:: len(gram) + 1] += l1 / norms + l2 + JITTER
        factor = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)[0]
        half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        self.inverse = half + np.tril(half, -1).T
        half *= (-self.radials @ self.radials.T).T
        half[np.diag_indices_from(half)] += 1 + JITTER
        self.correction = lapack.dpotrf(half, lower=True, clean=False, overwrite_a=True)[0]

    def solve(self, pulls: Floats) -> Floats:
        plain = pulls.T @ self.inverse
        along = lapack.dpotrs(self.correction, np.vecdot(self.radials, plain.T), lower=True)[0]
        return (plain + (self.radials.T * along) @ self.inverse).T

    def step(self, coefs: Floats, correlations: Floats, l1: Floats, l2: Floats) -> Floats:
        """The next coefficients. A column that is zero, or would pass through zero, ends there."""
        norms = np.linalg.norm(coefs, axis=1)
        pulls = correlations - (l2 + l1 / norms)[:, None] * coefs
        pulls[norms == 0] = 0
        moved = coefs + self.solve(pulls)
        return np.where(((np.vecdot(moved, coefs) > 0) | (l1 == 0))[:, None], moved, 0)
