"""Anderson acceleration of a fixed-point iteration."""

from libc.math cimport sqrt
from libc.string cimport memset

from fastreg._simd.kernels cimport aligned_rows, row_stride, simd


cdef class Anderson:
    """Blends the last few results, with the weights that make the same blend of steps smallest.

    After each iteration, fill `next_step()` and `next_result()`, then call `extrapolate`.
    """

    def __init__(self, idx largest_step, idx largest_result):
        self.steps = aligned_rows(DEPTH, largest_step)
        self.results = aligned_rows(DEPTH, largest_result)

    cdef void restart(self, idx step_size, idx result_size) noexcept nogil:
        self.count, self.step_size, self.result_size = 0, step_size, result_size

    cdef double *next_step(self) noexcept nogil:
        return &self.steps[self.count % DEPTH, 0]

    cdef double *next_result(self) noexcept nogil:
        return &self.results[self.count % DEPTH, 0]

    cdef bint extrapolate(self, double *out) noexcept nogil:
        """Writes the blend to `out`, or returns false if there is none yet."""
        cdef idx newest = self.count % DEPTH, depth = min(self.count + 1, DEPTH), i, j, k
        cdef double[DEPTH][DEPTH] R
        cdef double[DEPTH] weights
        cdef double rest, total = 0
        self.count += 1
        for i in range(depth):
            self.overlaps[i][newest] = self.overlaps[newest][i] = simd.dot(
                &self.steps[i, 0], &self.steps[newest, 0], self.step_size
            )
        if depth < 2:
            return False

        # weights = solve(overlaps, ones), by Cholesky.
        for j in range(depth):
            weights[j] = 1
            for i in range(j + 1):
                rest = self.overlaps[i][j] * (1 + 1e-12 if i == j else 1)
                for k in range(i):
                    rest -= R[k][i] * R[k][j]
                if i == j and not rest > 0:
                    return False
                R[i][j] = sqrt(rest) if i == j else rest / R[i][i]
        simd.solve_forward(&R[0][0], DEPTH, depth, weights, DEPTH, 1)
        simd.solve_backward(&R[0][0], DEPTH, depth, weights)
        for i in range(depth):
            total += weights[i]
        for i in range(depth):
            weights[i] /= -total
        memset(out, 0, self.result_size * sizeof(double))
        simd.subtract_rows(
            &self.results[0, 0], row_stride(self.results), weights, depth, out, self.result_size
        )
        return True
