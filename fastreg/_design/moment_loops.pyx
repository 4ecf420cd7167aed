"""From weighted sums to the figures that standardize the columns."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from fastreg._simd.kernels cimport idx

import numpy as np

cdef double SMALLEST_SQUARE = 1e-306
# Of its mean. A column that varies less is a constant, such as a sum of shares, that was rounded.
cdef double LEAST_SPREAD = 64 * DBL_EPSILON


def weighted_mean(const double[:, :] Y, const double[:] weights):
    """The mean of each row of Y, exact for one that is constant where it has weight."""
    result = np.zeros(Y.shape[0])
    cdef double[::1] means = result
    cdef idx heaviest = 0, band, k, i
    cdef double total = 0
    with nogil:
        for i in range(weights.shape[0]):
            total += weights[i]
            heaviest = i if weights[i] > weights[heaviest] else heaviest
        for band in range(0, Y.shape[0], 8):
            for i in range(weights.shape[0]):
                for k in range(band, min(band + 8, Y.shape[0])):
                    means[k] += (Y[k, i] - Y[k, heaviest]) * weights[i]
        for k in range(Y.shape[0]):
            means[k] = Y[k, heaviest] + (means[k] / total if total > 0 else 0)
    return result


def standardize(const double[:] shift, const double[:, :] sums, bint intercept):
    """The centres, spreads, their inverses, which columns are unusable, and the correlations."""
    cdef idx p = sums.shape[1], j, k
    numbers, flags = np.empty((sums.shape[0] + 1, p)), np.empty(p, np.uint8)
    cdef double[:, ::1] out = numbers
    cdef unsigned char[::1] unusable = flags
    cdef double square, mean, spread
    with nogil:
        for j in range(p):
            square, mean = sums[0, j], sums[1, j] if intercept else 0
            out[0, j], spread = shift[j] + mean, sqrt(max(square - mean * mean, 0))
            out[1, j] = spread = spread if spread > LEAST_SPREAD * fabs(out[0, j]) else 0
            out[2, j] = 1 / spread if spread > 0 else 0
            unusable[j] = not square < INFINITY or (square < SMALLEST_SQUARE and sums[1, j] != 0)
        for k in range(2, sums.shape[0]):
            for j in range(p):
                out[k + 1, j] = sums[k, j] * out[2, j]
    return numbers[0], numbers[1], numbers[2], flags.view(bool), numbers[3:]


def are_squares_in_range(const double[:] y_squares, const double[:, :] correlations):
    """Those that underflow show as a response with no size that columns correlate with."""
    cdef idx k
    for k in range(y_squares.shape[0]):
        if not y_squares[k] < INFINITY:
            return False
        if y_squares[k] < SMALLEST_SQUARE and np.any(correlations[k]):
            return False
    return True


def sums_of_scatter(const double[:, :] total, const double[:] shift, idx p, bint intercept):
    """The sums that `standardize` takes, then the responses' centres and mean squares."""
    cdef idx last = shift.shape[0], j, k
    result = np.empty((last - p + 2, p)), np.empty(last - p), np.empty(last - p)
    cdef double[:, ::1] sums = result[0]
    cdef double[::1] y_center = result[1], y_squares = result[2]
    cdef double weight = total[last, last], mean
    for j in range(p):
        sums[0, j], sums[1, j] = total[j, j] / weight, total[j, last] / weight
    for k in range(last - p):
        mean = total[p + k, last] / weight if intercept else 0
        y_center[k] = shift[p + k] + mean
        y_squares[k] = total[p + k, p + k] / weight - mean * mean
        y_squares[k] = 0 if y_squares[k] < 0 else y_squares[k]
        for j in range(p):
            sums[2 + k, j] = total[j, p + k] / weight - mean * sums[1, j]
    return result


def standardize_gram(double[:, :] total, const double[::1] scales, bint intercept):
    """Turns the corner of a Scatter's upper triangle into the whole standardized Gram matrix."""
    cdef idx p = scales.shape[0], last = total.shape[0] - 1, i, j, band
    cdef double inverse = 1 / total[last, last], mean
    with nogil:
        for band in range(0, p, 8):
            for j in range(band, p):
                mean = total[j, last] * inverse if intercept else 0
                for i in range(band, min(band + 8, j + 1)):
                    total[j, i] = total[i, j] = (
                        (total[i, j] - total[i, last] * mean) * inverse * scales[i] * scales[j]
                    )
