"""Factorizations of nearly collinear columns, and the rule for when they count as collinear."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fastreg._design.base import Design
from fastreg._threads import Team, split
from fastreg._types import EPSILON, Floats, Indices

BLOCK_VALUES = 2**19
# The error of a sum, over the sum of its terms' sizes.
ROUNDING = 4 * EPSILON
# In a Gram matrix with a unit diagonal, a smaller pivot has too few digits to rely on.
LEAST_PIVOT = 1e-10
# The doubles that a certificate may take in one array, if X is in memory and smaller than that.
LEAST_ROOM = 2**27


def has_room(design: Design, n_values: int) -> bool:
    return n_values <= max(design.room, 0 if design.is_streamed else LEAST_ROOM)


def rank_tolerance(shape: tuple[int, ...]) -> float:
    """What a factorization's own rounding leaves of a zero singular value, over the largest."""
    return EPSILON * (min(shape) + 8 * max(shape) ** 0.5)


def null_lengths(directions: Floats, shifts: Floats, shape: tuple[int, ...]) -> Floats:
    """How long the image of each direction may be through rounding alone.

    The columns have unit norm. One that lay `shifts` norms from zero was rounded that coarsely.
    """
    computed = rank_tolerance(shape) * np.linalg.norm(directions, axis=1)
    return computed + EPSILON * np.linalg.norm(directions * shifts, axis=1)


def runs(whole: slice, width: int) -> Iterator[slice]:
    """Splits the rows of a matrix into blocks that are small, yet taller than they are wide."""
    height = max(BLOCK_VALUES // width, 2 * width)
    return (slice(i, min(i + height, whole.stop)) for i in range(whole.start, whole.stop, height))


def triangle(length: int, width: int, block: Callable[[slice], Floats], team: Team) -> Floats:
    """R of the QR factorization of a (length, width) matrix, read a block at a time."""

    def reduce(share: slice) -> Floats:
        R: Any = np.empty((0, width))
        for run in runs(share, width):
            team.checkpoint()
            R = np.linalg.qr(np.vstack([R, block(run)]), mode="r")
        return R

    parts = team.map(reduce, split(length, team.threads_for(length * width**2)))
    R = parts[0] if len(parts) == 1 else np.linalg.qr(np.vstack(parts), mode="r")
    return np.vstack([R, np.zeros((width - len(R), width))])


def whitening(gram: Floats, team: Team, least_pivot: float = LEAST_PIVOT) -> tuple[Floats, Indices]:
    """T with T @ gram @ T.T = I, by Cholesky with pivoting, and the columns that it leaves out.

    The diagonal is at most about 1. A column is left out if the others all but span it.
    """
    if not gram.diagonal().max(initial=0) > least_pivot:
        return np.empty((0, len(gram))), np.arange(len(gram))
    with team.blas(len(gram) ** 3 / 3):
        L, is_singular = lapack.dpotrf(gram, lower=True)  # far quicker without pivoting
        if not is_singular and abs(T := _inverse(L)).max() ** 2 * least_pivot < 1:
            return T, np.empty(0, np.intp)
        L, pivots, rank, _ = lapack.dpstrf(gram, least_pivot, lower=True)  # info repeats the rank
        T = np.zeros((rank, len(gram)))
        T[:, pivots[:rank] - 1] = _inverse(np.tril(L[:rank, :rank]))
    return T, pivots[rank:] - 1


def _inverse(L: Floats) -> Floats:
    inverse, info = lapack.dtrtri(L, lower=True, overwrite_c=True)
    check_lapack("dtrtri", info)
    return inverse


def truncated_svd(matrix: Floats, shifts: Floats, team: Team) -> tuple[Floats, Floats]:
    """The singular values that are not rounding error, and their right vectors as rows."""
    shape = matrix.shape
    if shape[0] > 2 * shape[1]:
        matrix = triangle(len(matrix), shape[1], matrix.__getitem__, team)
    with team.blas(matrix.size * min(shape)):
        _, sigma, Vt = np.linalg.svd(matrix, full_matrices=False)
    is_real = sigma > null_lengths(Vt, shifts / (sigma[0] or 1), shape) * sigma[0]
    return sigma[is_real], Vt[is_real]


def check_lapack(routine: str, info: int) -> None:
    if info:
        raise np.linalg.LinAlgError(f"LAPACK's {routine} failed, with info={info}")
