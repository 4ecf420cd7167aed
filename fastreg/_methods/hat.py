"""The trace of the hat matrix A (A'A + diag(penalties))^+ A', from either side of A."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from fastreg._design.base import as_array
from fastreg._solver.factorization import LEAST_PIVOT, check_lapack, whitening
from fastreg._threads import Team
from fastreg._types import Floats


def trace_by_gram(gram: Floats, penalties: Floats | float, team: Team) -> float:
    """From A'A. Without penalties, it is the rank."""
    T = _whitening(gram, penalties, team)
    return len(T) - float((penalties * np.einsum("ij,ij->j", T, T)).sum())


def trace_by_kernel(columns: Any, penalties: Floats, team: Team) -> float:
    """For a wide A with these `columns`, one to a row, which may be sparse."""
    is_sparse, n = sparse.issparse(columns), columns.shape[1]
    squares = columns.power(2).sum(axis=1) if is_sparse else np.vecdot(columns, columns)
    is_free = penalties <= LEAST_PIVOT * squares
    scaled = columns * np.where(is_free, np.inf, penalties)[:, None] ** -0.5
    with team.blas(n**3):
        kernel, rank = as_array(scaled.T @ scaled), 0
        if is_free.any():  # these fit their own span exactly, and leave the rest to the others
            basis = _basis(as_array(columns[is_free.nonzero()[0]]), team)
            kernel -= basis.T @ (basis @ kernel)
            kernel -= (kernel @ basis.T) @ basis
            rank = len(basis)
        kernel.flat[:: n + 1] += 1
        inverse, info = lapack.dtrtri(np.linalg.cholesky(kernel).T, overwrite_c=True)
    check_lapack("dtrtri", info)
    return rank + n - float(np.einsum("ij,ij->", inverse, inverse))


def _basis(vectors: Floats, team: Team) -> Floats:
    """Orthonormal rows with the same span."""
    if len(vectors) > vectors.shape[1]:
        gram = vectors.T @ vectors  # the same span from fewer vectors
        return np.linalg.qr(gram @ _whitening(gram, 0, team).T)[0].T
    return _whitening(vectors @ vectors.T, 0, team) @ vectors


def _whitening(gram: Floats, penalties: Floats | float, team: Team) -> Floats:
    """Of gram + diag(penalties), whatever its diagonal."""
    norms = np.sqrt(gram.diagonal() + penalties)
    scales = np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 0)
    scaled = gram * scales
    scaled *= scales[:, None]
    np.fill_diagonal(scaled, norms > 0)
    T = whitening(scaled, team)[0]
    T *= scales
    return T
