"""The order in which a path visits lambdas, and how many it solves between passes over X."""

from libc.math cimport ceil, log, pow

from fastreg._simd.kernels cimport idx

import numpy as np

# A longer jump than this is made in steps, which keep the support small and the start good.
cdef double LONGEST_JUMP = 0.6
# Below this share of the first lambda, steps no longer help.
cdef double DEEPEST_WAYPOINT = 1e-6
# A block's last lambda over the one before its first: the usual ratio, and the least.
cdef double BLOCK_SPAN = 0.6, WIDEST_BLOCK = 0.3

WALKS_AT_ONCE = 16
BLOCK_LENGTH, LONGEST_BLOCK = 12, 40


def with_waypoints(const double[:] lambdas, double start):
    """The decreasing `lambdas` with steps put into their long jumps, and which are the caller's."""
    cdef idx most = lambdas.shape[0] + <idx>(2 * log(DEEPEST_WAYPOINT) / log(LONGEST_JUMP)) + 2
    visited, flags = np.empty(most), np.zeros(most, np.uint8)
    cdef double[::1] visits = visited
    cdef unsigned char[::1] wanted = flags
    cdef double before = start, after
    cdef idx count = 0, i, step, n_steps
    for i in range(lambdas.shape[0]):
        after = max(lambdas[i], DEEPEST_WAYPOINT * start)
        if 0 < after < LONGEST_JUMP * before:
            n_steps = <idx>ceil(log(after / before) / log(LONGEST_JUMP))
            for step in range(1, n_steps):
                visits[count] = before * pow(after / before, <double>step / n_steps)
                count += 1
        visits[count], wanted[count], before = lambdas[i], True, min(lambdas[i], start)
        count += 1
    return visited[:count], flags[:count].view(bool)


def block_end(const double[::1] lambdas, idx position, double previous, idx longest):
    """Where the block that starts at `position`, coming from `previous`, ends."""
    cdef idx left = lambdas.shape[0] - position, usual = BLOCK_LENGTH, length = 1
    while length < min(left, longest) and (
        lambdas[position + length] >= (WIDEST_BLOCK if length < usual else BLOCK_SPAN) * previous
    ):
        length += 1
    # A short tail is not worth a pass of its own.
    return position + (left if left <= 1.4 * length else length)


def ridge_tolerance(double tol):
    """Ridge's gap is the square of the coefficients' error, where the lasso's is that error."""
    return min(tol * tol, tol)
