"""Ridge or least-norm fits to the leading columns of one matrix, from two triangular factors.

With fewer columns than rows, the leading blocks of one QR factor serve every width. With more, the
factor of the rows takes in the new columns of each width. Neither forms a Gram matrix, whose
squared condition number would spoil the fits near the interpolation threshold.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from fastreg._types import EPSILON, Floats, Indices
from fastreg.complexity.features import varies

# A factor whose reciprocal condition number is lower may be singular, which only an SVD can tell.
SURELY_REGULAR = 1e-12
BLOCK = 32


def nested_fits(
    features: Floats, y: Floats, widths: Indices, lam: float, standardize: bool
) -> Iterator[tuple[Floats, float, float]]:
    """For each of the rising `widths`: the coefficients, the intercept, and the penalized norm."""
    used = np.flatnonzero(varies(features))
    means, A = features.mean(axis=0), features[:, used]
    A -= means[used]
    scales = A.std(axis=0) if standardize else np.ones(len(used))
    A /= scales
    A, target = _without_intercept(A), _without_intercept(y - y.mean())
    counts, root = np.searchsorted(used, widths), np.sqrt(len(y)) * np.sqrt(lam)
    is_tall = counts <= len(A)
    solutions = _tall(A, target, counts[is_tall], root) + _wide(A, target, counts[~is_tall], root)
    for width, count, solution in zip(widths, counts, solutions, strict=True):
        coef = np.zeros(width)
        coef[used[:count]] = solution / scales[:count]
        yield coef, y.mean() - means[:width] @ coef, float(np.linalg.norm(solution))


def _without_intercept(centered: Floats) -> Floats:
    """Centred rows are dependent. This reflects the constant vector onto row 0, and drops it."""
    n = len(centered)
    shift = (centered.sum(axis=0) + np.sqrt(n) * centered[0]) / (n + np.sqrt(n))
    return np.subtract(centered[1:], shift, order="F")


def _tall(A: Floats, y: Floats, widths: Indices, root: float) -> list[Floats]:
    last = widths.max(initial=0)
    R = _absorb(root * np.eye(last + 1, order="F"), np.column_stack([A[:, :last], y]))
    # QR is as accurate as if its columns had equal norms, so that is the condition that counts.
    balanced = R / np.linalg.norm(R, axis=0)
    solutions: list[Floats] = []
    is_regular = False
    for width in widths[::-1]:  # a block of a regular factor is regular
        block, target = R[:width, :width], R[:width, last]
        is_regular = is_regular or _is_regular(balanced[:width, :width])
        if not width:
            solutions.append(target)
        elif is_regular:
            solutions.append(linalg.solve_triangular(block, target, check_finite=False))
        else:
            solutions.append(_least_norm(block, target, len(A)))
    return solutions[::-1]


def _wide(A: Floats, y: Floats, widths: Indices, root: float) -> list[Floats]:
    if not len(widths):
        return []
    R, solutions = root * np.eye(len(A), order="F"), []
    for start, width in zip([0, *widths], widths, strict=False):
        R, leading = _absorb(R, A[:, start:width].T), A[:, :width]
        if not _is_regular(R):
            padded = np.hstack([leading, root * np.eye(len(A))]) if root else leading
            solutions.append(_least_norm(padded, y, width)[:width])
            continue
        dual, coef = np.zeros(len(A)), np.zeros(width)
        for _ in range(3):  # the later rounds bring the residual down to rounding
            residual = y - leading @ coef - root * (root * dual)
            step = linalg.cho_solve((R, False), residual, check_finite=False)
            dual += step
            coef += step @ leading
        solutions.append(coef)
    return solutions


def _absorb(R: Floats, rows: Floats) -> Floats:
    """The triangular factor of R with `rows` beneath it, in place of R."""
    return lapack.dtpqrt(0, min(BLOCK, len(R)), R, rows, overwrite_a=True)[0] if len(rows) else R


def _is_regular(R: Floats) -> bool:
    # A triangular matrix is its own LU factorization.
    return not len(R) or lapack.dgecon(R, lapack.dlange("1", R))[0] > SURELY_REGULAR


def _least_norm(A: Floats, y: Floats, long_side: int) -> Floats:
    return linalg.lstsq(A, y, EPSILON * long_side, check_finite=False)[0]
