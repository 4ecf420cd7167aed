"""The choice of SIMD kernels, and the one place that calls BLAS from compiled code."""

from scipy.linalg.cython_blas cimport dsyrk, dtrsm, ssyrk
from scipy.linalg.cython_lapack cimport dpotrf, dpotri, dsyev

import numpy as np


cdef extern from "simd.h":
    const Simd simd_baseline
    const Simd *SIMD_AVX2
    const Simd *SIMD_AVX512


cdef const Simd *table(str name):
    if name == "avx512":
        return SIMD_AVX512
    if name == "avx2":
        return SIMD_AVX2
    return &simd_baseline


def available():
    """The instruction sets that this processor runs, the best last."""
    return [name for name in ("baseline", "avx2", "avx512") if table(name) != NULL]


def use(str name):
    """Switch every kernel to one of `available()`."""
    global simd
    if name not in available():
        raise ValueError(f"this processor runs {available()}, not {name!r}")
    simd = table(name)


use(available().pop())


cpdef object aligned_rows(idx n_rows, idx length):
    """An uninitialized matrix whose rows start on cache lines, an odd number of lines apart.

    Vector loads then never straddle two lines, and a column never crowds into one cache set.
    """
    cdef idx stride = 8 * ((length + 7) // 8 | 1)
    cdef double[::1] memory = np.empty(n_rows * stride + 8)
    cdef idx offset = -<size_t>&memory[0] % 64
    return np.ndarray((n_rows, length), np.float64, memory.base, offset, (8 * stride, 8))


cdef void add_gram(
    const double *A, idx size, idx length, idx stride, bint lines_are_variables, double scale,
    double *out, idx out_stride,
) noexcept nogil:
    # The upper triangle of out += scale * A @ A.T, or A.T @ A if A's lines are observations.
    cdef int n = size, k = length, lda = stride, ldc = out_stride
    cdef double one = 1
    cdef char transpose = b"T" if lines_are_variables else b"N"
    if not simd.narrow_gram(A, stride, size, length, lines_are_variables, scale, out, out_stride):
        dsyrk("L", &transpose, &n, &k, &scale, <double *>A, &lda, &one, out, &ldc)


cdef void rough_gram(
    const float *A, idx size, idx length, idx stride, float *out, idx out_stride
) noexcept nogil:
    # The upper triangle of out = A @ A.T, in single precision.
    cdef int n = size, k = length, lda = stride, ldc = out_stride
    cdef float one = 1, zero = 0
    ssyrk("L", "T", &n, &k, &one, <float *>A, &lda, &zero, out, &ldc)


cdef void solve_forward_blocked(
    const double *R, idx stride, idx k, double *B, idx b_stride, idx count
) noexcept nogil:
    # B = B @ inv(R). BLAS first repacks R, which only many right-hand sides repay.
    cdef int m = k, n = count, lda = stride, ldb = b_stride
    cdef double one = 1
    if count < 48 or k < 64:
        simd.solve_forward(R, stride, k, B, b_stride, count)
    else:
        dtrsm("L", "L", "N", "N", &m, &n, &one, <double *>R, &lda, B, &ldb)


cdef bint diagonalize(double *A, idx size, double *values, double *work) noexcept nogil:
    # values, A.T = eigh(A), with 3 * size values of `work`. False if that fails.
    cdef int n = size, room = 3 * size, info
    dsyev("V", "L", &n, A, &n, values, work, &room, &info)
    return info == 0


cdef bint factor_in_place(double *A, idx size, idx stride, bint invert) noexcept nogil:
    # The upper triangle of A becomes R in A = R.T @ R, or that of inv(A). False if A is singular.
    cdef int n = size, lda = stride, info
    dpotrf("L", &n, A, &lda, &info)
    if invert and info == 0:
        dpotri("L", &n, A, &lda, &info)
    return info == 0
