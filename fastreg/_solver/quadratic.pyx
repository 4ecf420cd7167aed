"""The loss |y - Z b|**2 / 2 on the working set's unit-norm columns Z, in each of its forms."""

from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport hypot, sqrt
from libc.string cimport memcpy

from fastreg._simd.crew cimport Crew
from fastreg._simd.kernels cimport aligned_rows, row_stride, simd
from fastreg._solver.columns cimport Columns, Weighting

import numpy as np


cdef class Quadratic:
    """Tracks one b through a `state` that is affine in b, so states can be blended as b's are."""

    def __cinit__(self):
        self.unit = 1

    cdef void reset(self, const double *coefs) noexcept nogil:
        """Computes the state afresh."""

    cdef void move(self, idx j, double step) noexcept nogil:
        """Follows b[j] += step."""

    cdef double correlation(self, idx j) noexcept nogil:
        """Z[:, j] @ (y - Z b)"""

    cdef void correlations(self, double *out) noexcept nogil:
        cdef idx j
        for j in range(self.size):
            out[j] = self.correlation(j)

    cdef void block_correlations(self, const idx *block, idx size, double *out) noexcept nogil:
        cdef idx i
        for i in range(size):
            out[i] = self.correlation(block[i])

    cdef void move_block(self, const idx *block, idx size, const double *steps) noexcept nogil:
        cdef idx i
        for i in range(size):
            self.move(block[i], steps[i])

    cdef double loss(self, const double *coefs) noexcept nogil:
        """The loss at the tracked b, which is `coefs`."""

    cdef double steepest(self) noexcept nogil:
        """`unit`, or less if the loss has all but lost its curvature in every row."""
        return self.unit

    cdef double pearson(self, double loss) noexcept nogil:
        """What the duality gap gains, over t**2, if the residual is shrunk by the share t."""
        return loss

    cdef double curvature(self, idx j) noexcept nogil:
        """Z[:, j] @ Z[:, j]"""
        return 1

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        """out = Z[:, others].T @ Z[:, j]"""

    cdef int prepare_crosses(self) except -1 nogil:
        """Gets ready for many long calls of `cross`."""

    cdef double update_cost(self, idx j) noexcept nogil:
        """The work of one `correlation` and one `move`, in vectorized multiply-adds."""

    cdef double cross_cost(self, idx j) noexcept nogil:
        """The work that column j adds to a `cross`."""


cdef class GramQuadratic(Quadratic):
    """Held as Z'Z and Z'y. The state is the correlations."""

    cdef const double[:, :] gram
    cdef const double[::1] zy
    cdef Crew crew

    def __init__(self, const double[:, :] gram, const double[::1] zy, double yy, Crew crew):
        self.gram, self.zy, self.size, self.y_norm = gram, zy, zy.shape[0], sqrt(yy)
        self.state, self.crew = aligned_rows(1, self.size)[0], crew

    cdef void reset(self, const double *coefs) noexcept nogil:
        memcpy(&self.state[0], &self.zy[0], self.size * sizeof(double))
        self.crew.subtract_rows(
            &self.gram[0, 0], row_stride(self.gram), coefs, self.size, &self.state[0], self.size
        )

    cdef void move(self, idx j, double step) noexcept nogil:
        simd.axpy(-step, &self.gram[j, 0], &self.state[0], self.size)

    cdef void move_block(self, const idx *block, idx size, const double *steps) noexcept nogil:
        simd.subtract_listed(
            &self.gram[0, 0], row_stride(self.gram), block, size, steps, &self.state[0], self.size
        )

    cdef double correlation(self, idx j) noexcept nogil:
        return self.state[j]

    cdef void correlations(self, double *out) noexcept nogil:
        memcpy(out, &self.state[0], self.size * sizeof(double))

    cdef double loss(self, const double *coefs) noexcept nogil:
        cdef double explained = (
            simd.dot(coefs, &self.zy[0], self.size) + simd.dot(coefs, &self.state[0], self.size)
        )
        return 0.5 * max(self.y_norm * self.y_norm - explained, 0)

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        cdef const double *row = &self.gram[j, 0]
        cdef idx i
        for i in range(count):
            out[i] = row[others[i]]

    cdef double update_cost(self, idx j) noexcept nogil:
        return self.size * (1 + self.size / 1000.0) + 100  # a large matrix is slow to go through

    cdef double cross_cost(self, idx j) noexcept nogil:
        return 4


cdef class ModelQuadratic(GramQuadratic):
    """Stands for a family's loss near a point at which Pearson's `statistic` is known."""

    cdef public double statistic

    cdef double pearson(self, double loss) noexcept nogil:
        return self.statistic


cdef class ResidualQuadratic(Quadratic):
    """Held as columns A with Z = A - outer(u, means), for sparse or very wide working sets.

    u is the unit vector along which columns are centred. The state is r = y - A b, then u'r, so a
    step costs only the column's stored entries.
    """

    cdef Columns columns
    cdef const double[::1] y, means
    cdef idx n

    def __init__(self, Columns columns, const double[::1] means, const double[::1] y):
        self.columns, self.means, self.y = columns, means, y
        self.size, self.n = columns.size, columns.n
        self.y_norm = sqrt(simd.dot(&y[0], &y[0], self.n))
        self.state = aligned_rows(1, self.n + 1)[0]

    cdef void reset(self, const double *coefs) noexcept nogil:
        memcpy(&self.state[0], &self.y[0], self.n * sizeof(double))
        self.columns.subtract_all(coefs, &self.state[0])
        self.state[self.n] = -simd.dot(coefs, &self.means[0], self.size)

    cdef void move(self, idx j, double step) noexcept nogil:
        self.columns.add(j, -step, &self.state[0])
        self.state[self.n] -= step * self.means[j]

    cdef double correlation(self, idx j) noexcept nogil:
        return self.columns.dot(j, &self.state[0]) - self.means[j] * self.state[self.n]

    cdef void correlations(self, double *out) noexcept nogil:
        self.columns.dots(&self.state[0], out)
        simd.axpy(-self.state[self.n], &self.means[0], out, self.size)

    cdef void block_correlations(self, const idx *block, idx size, double *out) noexcept nogil:
        cdef idx i
        self.columns.dot_listed(block, size, &self.state[0], out)
        for i in range(size):
            out[i] -= self.means[block[i]] * self.state[self.n]

    cdef void move_block(self, const idx *block, idx size, const double *steps) noexcept nogil:
        cdef idx i
        self.columns.subtract_listed(block, size, steps, &self.state[0])
        for i in range(size):
            self.state[self.n] -= steps[i] * self.means[block[i]]

    cdef double loss(self, const double *coefs) noexcept nogil:
        cdef double squares = simd.dot(&self.state[0], &self.state[0], self.n)
        return 0.5 * max(squares - self.state[self.n] * self.state[self.n], 0)

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        cdef idx i
        for i in range(count):
            out[i] = -self.means[j] * self.means[others[i]]
        self.columns.cross(j, Weighting(1, NULL, NULL), others, count, out)

    cdef int prepare_crosses(self) except -1 nogil:
        return self.columns.prepare_crosses()

    cdef double update_cost(self, idx j) noexcept nogil:
        return 2 * self.columns.cost(j)

    cdef double cross_cost(self, idx j) noexcept nogil:
        return self.columns.cross_cost(j)


cdef class StackedQuadratic(Quadratic):
    """The sum of several responses' losses. Response k has the k-th run of the coefficients."""

    cdef list owned
    cdef PyObject **parts
    cdef idx[::1] slots
    cdef idx width, n_parts

    def __init__(self, list parts):
        cdef Quadratic part = parts[0]
        cdef idx length = (part.state.shape[0] + 7) // 8 * 8, k
        self.owned, self.parts, self.n_parts = parts, PySequence_Fast_ITEMS(parts), len(parts)
        self.width, self.size = part.size, part.size * len(parts)
        self.state = aligned_rows(1, length * len(parts))[0]
        self.state[:] = 0
        self.slots = np.empty(self.width, np.intp)
        for k, part in enumerate(parts):
            part.state = self.state[k * length:(k + 1) * length]
            self.y_norm = hypot(self.y_norm, part.y_norm)

    cdef void reset(self, const double *coefs) noexcept nogil:
        cdef idx k
        for k in range(self.n_parts):
            (<Quadratic>self.parts[k]).reset(coefs + k * self.width)

    cdef void move(self, idx j, double step) noexcept nogil:
        (<Quadratic>self.parts[j // self.width]).move(j % self.width, step)

    cdef double correlation(self, idx j) noexcept nogil:
        return (<Quadratic>self.parts[j // self.width]).correlation(j % self.width)

    cdef double loss(self, const double *coefs) noexcept nogil:
        cdef double total = 0
        cdef idx k
        for k in range(self.n_parts):
            total += (<Quadratic>self.parts[k]).loss(coefs + k * self.width)
        return total

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        cdef idx first = j - j % self.width, n_own = 0, i
        for i in range(count):
            if 0 <= others[i] - first < self.width:
                self.slots[n_own] = others[i] - first
                n_own += 1
        (<Quadratic>self.parts[0]).cross(j - first, &self.slots[0], n_own, out)
        for i in range(count - 1, -1, -1):
            if 0 <= others[i] - first < self.width:
                n_own -= 1
                out[i] = out[n_own]
            else:
                out[i] = 0

    cdef int prepare_crosses(self) except -1 nogil:
        return (<Quadratic>self.parts[0]).prepare_crosses()

    cdef double update_cost(self, idx j) noexcept nogil:
        return (<Quadratic>self.parts[0]).update_cost(j % self.width)

    cdef double cross_cost(self, idx j) noexcept nogil:
        return 8 + (<Quadratic>self.parts[0]).cross_cost(j % self.width) / self.n_parts
