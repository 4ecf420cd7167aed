"""The solutions that a path has accepted, on whatever working sets they were found."""

from fastreg._simd.kernels cimport idx

import numpy as np

from fastreg._solver.subproblem import ITERATIONS


cdef class Ledger:
    """`wanted` tells the caller's lambdas from waypoints, and `limit` is on columns in use."""

    cdef const unsigned char[::1] wanted
    cdef list blocks
    cdef idx limit, n_kept
    cdef readonly idx position
    cdef readonly bint is_finished

    def __init__(self, wanted, limit):
        self.wanted, self.blocks = wanted.view(np.uint8), []
        self.limit = -1 if limit is None else limit

    def keep(self, columns, const double[:, :, ::1] solutions, levels, report, idx count):
        """Takes the first `count` of a block, or those before one with too many columns."""
        cdef idx i
        for i in range(count):
            if self.wanted[self.position + i]:
                if self.limit >= 0 and n_used(solutions[i]) > self.limit:
                    count, self.is_finished = i, True
                    break
                self.n_kept += 1
        self.blocks.append((columns, solutions[:count], levels, report))
        self.position += count
        self.is_finished |= self.position == self.wanted.shape[0]

    def collect(self, idx n_columns):
        """The sorted columns in use, and their coefficients, the levels and the reports by lambda.

        A lambda's iterations include those of the waypoints before it.
        """
        cdef const idx[::1] columns
        cdef const double[:, :, ::1] solutions
        cdef const double[:, :] levels, report
        cdef idx position = 0, row = 0, iterations = ITERATIONS, count, i, k, j
        cdef double carried = 0
        marks = np.zeros(n_columns, np.intp)
        cdef idx[::1] places = marks
        for block in self.blocks:
            columns, solutions, levels, report = block
            for j in range(solutions.shape[2]):
                i = solutions.shape[0] - 1  # the last is the likeliest to use it
                while i >= 0 and not places[columns[j]]:
                    for k in range(solutions.shape[1] * self.wanted[position + i]):
                        places[columns[j]] |= solutions[i, k, j] != 0
                    i -= 1
            position += solutions.shape[0]
        columns = used = marks.nonzero()[0]
        for j in range(columns.shape[0]):
            places[columns[j]] = j + 1
        result = (
            used, np.zeros((self.n_kept, levels.shape[1], len(used))),
            np.empty((self.n_kept, levels.shape[1])), np.empty((self.n_kept, report.shape[1])),
        )
        cdef double[:, :, ::1] coefs = result[1]
        cdef double[:, ::1] all_levels = result[2], reports = result[3]
        position = 0
        cdef idx[:, ::1] moves = np.empty((2, len(used) + 1), np.intp)  # from slots to places
        for columns, solutions, levels, report in self.blocks:
            count = 0
            for j in range(columns.shape[0]):
                moves[0, count], moves[1, count] = j, places[columns[j]] - 1
                count += places[columns[j]] > 0
            for i in range(solutions.shape[0]):
                carried += report[i, iterations]
                if not self.wanted[position + i]:
                    continue
                for k in range(solutions.shape[1]):
                    all_levels[row, k] = levels[i, k]
                    for j in range(count):
                        coefs[row, k, moves[1, j]] = solutions[i, k, moves[0, j]] + 0.0  # not -0
                for j in range(report.shape[1]):
                    reports[row, j] = report[i, j]
                reports[row, iterations], carried = carried, 0
                row += 1
            position += solutions.shape[0]
        return result


cpdef idx n_used(const double[:, ::1] coefs):
    """How many columns of (outputs, columns) coefficients are in use."""
    cdef idx count = 0, k, j
    for j in range(coefs.shape[1]):
        for k in range(coefs.shape[0]):
            if coefs[k, j] != 0:
                count += 1
                break
    return count
