"""The optimality check of a panel of columns against a block of lambdas."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._simd.kernels cimport VIOLATOR, Screen, aligned_rows, idx, row_stride, simd

import numpy as np

LEAST_VIOLATOR = VIOLATOR

cdef enum:
    N_BINS = 1024

# A column whose forecast falls further short of entering than this is not worth holding.
cdef double LEAST_PRIORITY = 0.6
# A sketch grows until it errs by less than this share of the correlation that entering takes.
cdef double SKETCH_ERROR = 0.15


def screen(
    const double[:, :] products, const double[:, ::1] mix, const double[::1] lambdas,
    const double[::1] margins, double next_lambda, const double[:, :] scales,
    const double[::1] outside, idx first, idx quota,
):
    """Returns each lambda's worst violation, the best candidates to enter, and their priorities.

    The products are at each lambda, or `mix` makes them so, for the columns from `first`. `scales`
    holds the inverse spreads, then 1 / L1 weight for each direction, or 0 if a bound forbids it.
    A violation is a larger lambda at which an outside column would enter if its correlation were
    `margins` larger; 0 means none. A priority is above 1 for a column that is forecast to enter by
    `next_lambda`, and above LEAST_VIOLATOR for a violator. All violators are among the candidates,
    and about `quota` columns in all.
    """
    cdef idx last = lambdas.shape[0] - 1, anchor = last // 2, n = products.shape[1], count, cut, j
    cdef double span = lambdas[last] - lambdas[anchor]
    numbers = np.empty(last + 1 + n)
    cdef double[::1] room = numbers
    cdef double *priority = &room[last + 1]
    cdef const double *mixture = NULL
    if mix is not None:
        mixture = &mix[0, 0]
    cdef Screen task = Screen(
        &products[0, 0], mixture, &lambdas[0], &margins[0],
        products.shape[0], last + 1, n, row_stride(products),
        anchor, min((next_lambda - lambdas[last]) / span, 4) if span < 0 else 0, next_lambda,
        &scales[0, first], &scales[1, first], &scales[2, first], &outside[first],
        &room[0], priority,
    )
    with nogil:
        simd.screen(&task)
        cut = least_kept(priority, n, quota, &count)
    columns = np.empty(count, np.intp)
    cdef idx[::1] chosen = columns
    count = 0
    for j in range(n):
        if priority[j] >= LEAST_PRIORITY and bin_of(priority[j]) >= cut:
            chosen[count], priority[count] = first + j, priority[j]
            count += 1
    return numbers[:last + 1].copy(), columns, numbers[last + 1:last + 1 + count].copy()


cdef inline idx bin_of(double priority) noexcept nogil:
    return N_BINS if priority > VIOLATOR else <idx>(N_BINS * (1 - LEAST_PRIORITY / priority))


cdef idx least_kept(const double *priority, idx n, idx quota, idx *count) noexcept nogil:
    """The highest bin that leaves `quota` candidates in it and above, and how many it leaves."""
    cdef idx[N_BINS + 1] counts
    cdef idx cut = N_BINS, j
    for j in range(N_BINS + 1):
        counts[j] = 0
    for j in range(n):
        if priority[j] >= LEAST_PRIORITY:
            counts[bin_of(priority[j])] += 1
    count[0] = counts[cut]
    while cut > 0 and count[0] < quota:
        cut -= 1
        count[0] += counts[cut]
    return cut


def sketch(
    const double[:, :] V, const double[::1] roots, const double[::1] lambdas,
    const double[:, ::1] scales, const double[::1] outside,
):
    """A few vectors, and a `mix` of them that is near V, or None if there are none.

    Also returns the norms of (V - mix @ vectors) / roots, which bound the errors of correlations.
    The residuals of a block lie near a plane, so pivoted Gram-Schmidt needs few steps.
    """
    cdef idx length = V.shape[0], n = V.shape[1], most = (length - 2) // 4 * 4, rank, at, i, pivot
    if most < 4 or lambdas[length - 1] == 0:
        return None
    vectors, parts = aligned_rows(most, n), np.empty((length, most + 1))
    cdef double[:, :] basis = vectors, rest = aligned_rows(length + 1, n)
    cdef double[:, ::1] mix = parts
    cdef double worst, error, reach = 0
    with nogil:
        # The column that enters most readily sets the scale. A sample finds one nearly as ready.
        for at in range(512):
            i = at * outside.shape[0] // 512
            reach = max(reach, max(scales[1, i], scales[2, i]) * outside[i])
        for i in range(n):
            rest[length, i] = 1 / roots[i] if roots[i] > 0 else 0
        for at in range(length):
            memcpy(&rest[at, 0], &V[at, 0], n * sizeof(double))
            multiply(&rest[at, 0], &rest[length, 0], n)
        for rank in range(most + 1):
            worst, pivot = 0, 0
            for at in range(length):
                mix[at, most] = error = sqrt(simd.dot(&rest[at, 0], &rest[at, 0], n))
                if error > worst * lambdas[at]:
                    worst, pivot = error / lambdas[at], at
            if rank == most or (rank % 4 == 0 and rank and worst * reach <= SKETCH_ERROR):
                break
            for i in range(n):
                basis[rank, i] = rest[pivot, i] / mix[pivot, most] if worst > 0 else 0
            for at in range(length):
                mix[at, rank] = simd.dot(&rest[at, 0], &basis[rank, 0], n)
                simd.axpy(-mix[at, rank], &basis[rank, 0], &rest[at, 0], n)
            multiply(&basis[rank, 0], &roots[0], n)
    if worst * reach > SKETCH_ERROR:
        return None
    return vectors[:rank], parts[:, :rank].copy(), parts[:, most]


cdef inline void multiply(double *x, const double *y, idx n) noexcept nogil:
    cdef idx i
    for i in range(n):
        x[i] *= y[i]
