"""The working set's columns Z, dense or sparse, behind the operations that the losses need."""

from libc.string cimport memset

from fastreg._simd.kernels cimport aligned_rows, row_stride, simd

import numpy as np


def as_columns(Z, Crew crew):
    """From a matrix with a column in each row: an array, or a CSR matrix."""
    return (DenseColumns if isinstance(Z, np.ndarray) else SparseColumns)(Z, crew)


def place_symmetrically(
    double[:, :] gram, const idx[::1] slots, idx first, const double[:, ::1] products
):
    """Writes the products of some slots with a run of slots from `first`, and their mirror."""
    cdef idx start, i, j
    with nogil:
        for start in range(0, products.shape[1], 16):
            for i in range(slots.shape[0]):
                for j in range(start, min(start + 16, products.shape[1])):
                    gram[slots[i], first + j] = gram[first + j, slots[i]] = products[i, j]


def weighted_residuals(
    const double[:, :] targets, const double[:, :] fitted, const double[::1] roots, bint is_centred
):
    """(targets - fitted) * roots, with the targets repeated in turn, and centred along `roots`."""
    cdef idx n = roots.shape[0], start, row, k, i
    result = aligned_rows(fitted.shape[0], n)
    cdef double[:, :] out = result
    cdef double mean
    cdef double *residual
    with nogil:
        for start in range(0, n, 128):  # `fitted` may be transposed
            for row in range(out.shape[0]):
                k = row % targets.shape[0]
                for i in range(start, min(start + 128, n)):
                    out[row, i] = targets[k, i] - fitted[row, i]
        for row in range(out.shape[0]):
            residual = &out[row, 0]
            mean = simd.dot(residual, &roots[0], n) if is_centred else 0
            for i in range(n):
                residual[i] = (residual[i] - mean * roots[i]) * roots[i]
    return result


cdef class Columns:
    cdef double dot(self, idx j, const double *v) noexcept nogil:
        """Z[:, j] @ v"""

    cdef double dot_weighted(self, idx j, const double *weights, const double *v) noexcept nogil:
        """Z[:, j] @ (weights * v)"""

    cdef void add(self, idx j, double scale, double *v) noexcept nogil:
        """v += scale * Z[:, j]"""

    cdef void add_weighted(
        self, idx j, double scale, const double *weights, double *v
    ) noexcept nogil:
        """v += scale * weights * Z[:, j]"""

    cdef void cross(
        self, idx j, Weighting weighting, const idx *others, idx count, double *out
    ) noexcept nogil:
        """out += Z[:, others].T @ (weights * Z[:, j]), except where `others` is not a column."""

    cdef int prepare_crosses(self) except -1 nogil:
        """Gets ready for many long calls of `cross`."""

    cdef void subtract_all(self, const double *coefs, double *v) noexcept nogil:
        """v -= Z @ coefs"""
        cdef idx j
        for j in range(self.size):
            if coefs[j] != 0:
                self.add(j, -coefs[j], v)

    cdef void dots(self, const double *v, double *out) noexcept nogil:
        """out = Z.T @ v"""
        cdef idx j
        for j in range(self.size):
            out[j] = self.dot(j, v)

    cdef void dot_listed(
        self, const idx *listed, idx count, const double *v, double *out
    ) noexcept nogil:
        """out = Z[:, listed].T @ v"""
        cdef idx i
        for i in range(count):
            out[i] = self.dot(listed[i], v)

    cdef void subtract_listed(
        self, const idx *listed, idx count, const double *coefs, double *v
    ) noexcept nogil:
        """v -= Z[:, listed] @ coefs"""
        cdef idx i
        for i in range(count):
            self.add(listed[i], -coefs[i], v)

    cdef double cost(self, idx j) noexcept nogil:
        """The work of one `dot`, in vectorized multiply-adds."""

    cdef double cross_cost(self, idx j) noexcept nogil:
        """The work that column j adds to a `cross`."""
        return self.cost(j)


cdef class DenseColumns(Columns):
    def __init__(self, const double[:, :] matrix, Crew crew):
        self.crew, self.scratch = crew, np.empty(matrix.shape[1])
        self.matrix, self.size, self.n = matrix, matrix.shape[0], matrix.shape[1]

    cdef double dot(self, idx j, const double *v) noexcept nogil:
        return simd.dot(&self.matrix[j, 0], v, self.n)

    cdef double dot_weighted(self, idx j, const double *weights, const double *v) noexcept nogil:
        return simd.weighted_dot(&self.matrix[j, 0], weights, v, self.n)

    cdef void dots(self, const double *v, double *out) noexcept nogil:
        self.crew.dot_rows(&self.matrix[0, 0], row_stride(self.matrix), self.size, v, self.n, out)

    cdef void add(self, idx j, double scale, double *v) noexcept nogil:
        simd.axpy(scale, &self.matrix[j, 0], v, self.n)

    cdef void add_weighted(
        self, idx j, double scale, const double *weights, double *v
    ) noexcept nogil:
        simd.weighted_axpy(scale, &self.matrix[j, 0], weights, v, self.n)

    cdef void cross(
        self, idx j, Weighting weighting, const idx *others, idx count, double *out
    ) noexcept nogil:
        cdef const double *column = &self.matrix[j, 0]
        cdef double *weighted = &self.scratch[0]
        cdef idx i
        if weighting.first != NULL:
            for i in range(self.n):
                weighted[i] = column[i] * weighting.first[i]
            for i in range(0 if weighting.second == NULL else self.n):
                weighted[i] *= weighting.second[i]
            column = weighted
        for i in range(count):
            if 0 <= others[i] < self.size:
                out[i] += weighting.scale * self.dot(others[i], column)

    cdef void subtract_all(self, const double *coefs, double *v) noexcept nogil:
        self.crew.subtract_rows(
            &self.matrix[0, 0], row_stride(self.matrix), coefs, self.size, v, self.n
        )

    cdef void dot_listed(
        self, const idx *listed, idx count, const double *v, double *out
    ) noexcept nogil:
        simd.dot_listed(&self.matrix[0, 0], row_stride(self.matrix), listed, count, v, self.n, out)

    cdef void subtract_listed(
        self, const idx *listed, idx count, const double *coefs, double *v
    ) noexcept nogil:
        simd.subtract_listed(
            &self.matrix[0, 0], row_stride(self.matrix), listed, count, coefs, v, self.n
        )

    cdef double cost(self, idx j) noexcept nogil:
        return self.n + 40


cdef class SparseColumns(Columns):
    def __init__(self, Z, Crew crew):
        cdef const double[::1] values = Z.data if Z.nnz else np.zeros(1)
        cdef const int32_t[::1] rows = np.asarray(Z.indices if Z.nnz else [0], np.int32)
        cdef const idx[::1] starts = np.asarray(Z.indptr, np.intp)
        self.arrays, self.crew = (Z, values, rows, starts), crew
        self.values, self.rows, self.starts = &values[0], &rows[0], &starts[0]
        self.size, self.n = Z.shape

    cdef double dot(self, idx j, const double *v) noexcept nogil:
        cdef idx e = self.starts[j], end = self.starts[j + 1]
        cdef double even = 0, odd = 0
        while e + 1 < end:
            even += self.values[e] * v[self.rows[e]]
            odd += self.values[e + 1] * v[self.rows[e + 1]]
            e += 2
        if e < end:
            even += self.values[e] * v[self.rows[e]]
        return even + odd

    cdef double dot_weighted(self, idx j, const double *weights, const double *v) noexcept nogil:
        cdef double total = 0
        cdef idx e
        for e in range(self.starts[j], self.starts[j + 1]):
            total += self.values[e] * weights[self.rows[e]] * v[self.rows[e]]
        return total

    cdef void add(self, idx j, double scale, double *v) noexcept nogil:
        cdef const double *values = self.values
        cdef const int32_t *rows = self.rows
        cdef idx e
        for e in range(self.starts[j], self.starts[j + 1]):
            v[rows[e]] += scale * values[e]

    cdef void add_weighted(
        self, idx j, double scale, const double *weights, double *v
    ) noexcept nogil:
        cdef const double *values = self.values
        cdef const int32_t *rows = self.rows
        cdef idx e
        for e in range(self.starts[j], self.starts[j + 1]):
            v[rows[e]] += scale * values[e] * weights[rows[e]]

    cdef int prepare_crosses(self) except -1 nogil:
        if self.by_row is None:
            with gil:
                self.scratch = np.zeros(self.size)
                self.by_row = SparseColumns(self.arrays[0].T.tocsr(), self.crew)
        return 0

    cdef void cross(
        self, idx j, Weighting weighting, const idx *others, idx count, double *out
    ) noexcept nogil:
        cdef idx e, i
        if self.by_row is None or count < 8:
            for i in range(count):
                if 0 <= others[i] < self.size:
                    out[i] += self.pair(j, others[i], weighting)
            return
        # Going by the rows in which column j has entries meets no pair that gives a zero.
        cdef double *products = &self.scratch[0]
        for e in range(self.starts[j], self.starts[j + 1]):
            i = self.rows[e]
            self.by_row.add(i, self.values[e] * weight_of(weighting, i), products)
        for i in range(count):
            if 0 <= others[i] < self.size:
                out[i] += products[others[i]]
        memset(products, 0, self.size * sizeof(double))

    cdef double pair(self, idx j, idx other, Weighting weighting) noexcept nogil:
        """One product, by merging the two columns' sorted rows."""
        cdef idx a = self.starts[j], b = self.starts[other], row, other_row
        cdef double total = 0
        while a < self.starts[j + 1] and b < self.starts[other + 1]:
            row, other_row = self.rows[a], self.rows[b]
            if row == other_row:
                total += self.values[a] * self.values[b] * weight_of(weighting, row)
            a, b = a + (row <= other_row), b + (other_row <= row)
        return total

    cdef double cost(self, idx j) noexcept nogil:
        return 6 * (self.starts[j + 1] - self.starts[j]) + 60

    cdef double cross_cost(self, idx j) noexcept nogil:
        cdef double density = <double>self.starts[self.size] / self.size / self.n
        return 16 + 4 * density * self.cost(j)
