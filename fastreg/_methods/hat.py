"""The rank of a matrix, and the trace of the hat matrix of ridge on its columns."""

import numpy as np

from fastreg._types import Floats, Indices

# A column with less than this share of its squared norm outside the others' span depends on them.
DEPENDENT = 1e-12
# A penalty below this share of a column's squared norm is lost in the rounding of the others.
NEGLIGIBLE = 1e-10


def pivoted_cholesky(gram: Floats) -> tuple[Floats, Indices]:
    """U and an order with gram[order][:, order] = U'U. U has a row for each independent column."""
    from scipy.linalg.lapack import dpstrf  # slow to import

    norms = np.sqrt(gram.diagonal())
    if not norms.any():
        return gram[:0], np.arange(len(gram))
    units = np.where(norms, norms, 1)
    U, pivots, rank, _ = dpstrf(gram / units / units[:, None], DEPENDENT)
    return np.triu(U[:rank]) * norms[pivots - 1], pivots - 1


def hat_trace(columns: Floats, penalties: Floats) -> float:
    """The trace of A (A'A + diag(penalties))^+ A', where A has these `columns`, one to a row.

    Only the short side of A is factored.
    """
    from scipy.linalg import solve_triangular  # slow to import
    from scipy.linalg.lapack import dtrtri

    is_free = penalties <= NEGLIGIBLE * np.vecdot(columns, columns)
    rank, B = 0, columns
    if is_free.any():
        free, B = columns[is_free], columns[~is_free]
        U, order = pivoted_cholesky(free @ free.T)
        rank = len(U)
        if rank and len(B):
            basis = solve_triangular(U[:, :rank], free[order[:rank]], trans="T")
            B = B - (B @ basis.T) @ basis
    if not B.size:
        return rank
    B = B * penalties[~is_free, None] ** -0.5
    gram = B @ B.T if len(B) < B.shape[1] else B.T @ B
    gram.flat[:: len(gram) + 1] += 1
    inverse = dtrtri(np.linalg.cholesky(gram).T)[0].ravel("K")
    return float(rank + len(gram) - inverse @ inverse)
