"""Loops over the penalty's weights for each column."""

from libc.math cimport INFINITY, fabs, sqrt

from fastreg._simd.kernels cimport idx

import numpy as np


def terms_of(
    const idx[:] columns, const double[::1] l1, const double[::1] weights, const double[::1] units,
    double l2_share, usable,
):
    """A row for each of `columns` in the layout of `Term`, without bounds. Unusable ones are 0."""
    result = np.empty((columns.shape[0], 4))
    cdef double[:, ::1] terms = result
    cdef const unsigned char[::1] is_usable = usable.view(np.uint8)
    cdef idx i, j
    for i in range(columns.shape[0]):
        j = columns[i]
        terms[i, 0] = l1[j] if is_usable[j] else 1
        terms[i, 1] = l2_share * weights[j] * units[j] if is_usable[j] else 0
        terms[i, 3] = INFINITY if is_usable[j] else 0
        terms[i, 2] = 0 - terms[i, 3]
    return result


def scales_of(const double[::1] inverse_spread, const double[::1] l1, usable):
    """`ScaledPenalty.scales`, without bounds."""
    result = np.empty((3, l1.shape[0]))
    cdef double[:, ::1] scales = result
    cdef const unsigned char[::1] is_usable = usable.view(np.uint8)
    cdef idx j
    for j in range(l1.shape[0]):
        scales[0, j] = inverse_spread[j]
        scales[1, j] = scales[2, j] = 1 / l1[j] if is_usable[j] and l1[j] > 0 else 0
    return result


def entries_of(
    const double[:, :, :] products, const double[::1] noise, const double[:, :] scales,
    bint are_tied, bint has_groups,
):
    """From (lambdas, outputs, columns), the lambda at which each variable enters on its own.

    Tied outputs are reduced to their norm, and others to the largest unless groups will pool them.
    """
    cdef bint keeps_outputs = has_groups and not are_tied
    cdef idx n_outputs = products.shape[1], at, k, j
    result = np.zeros((products.shape[0], n_outputs if keeps_outputs else 1, products.shape[2]))
    cdef double[:, :, ::1] entries = result
    cdef double correlation, entry
    cdef double *out
    with nogil:
        for at in range(products.shape[0]):
            for k in range(n_outputs):
                out = &entries[at, k * keeps_outputs, 0]
                for j in range(products.shape[2]):
                    correlation = products[at, k, j] * scales[0, j]
                    entry = max(correlation * scales[1, j], -correlation * scales[2, j])
                    entry *= fabs(correlation) > noise[at]
                    out[j] = out[j] + entry * entry if are_tied else max(out[j], entry)
            for j in range(products.shape[2] * are_tied):
                out[j] = sqrt(out[j])
    return result


def pooled_by_group(const double[:, :, ::1] entries, const idx[::1] groups):
    """For each lambda and column, the largest over the outputs of the norm in its group."""
    result = np.zeros((entries.shape[0], entries.shape[2]))
    cdef double[:, ::1] pooled = result
    cdef double[::1] squares = np.empty(entries.shape[2])
    cdef idx at, k, j
    with nogil:
        for at in range(entries.shape[0]):
            for k in range(entries.shape[1]):
                squares[:] = 0
                for j in range(groups.shape[0]):
                    squares[groups[j]] += entries[at, k, j] * entries[at, k, j]
                for j in range(groups.shape[0]):
                    pooled[at, j] = max(pooled[at, j], sqrt(squares[groups[j]]))
    return result
