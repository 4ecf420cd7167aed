"""The working set's columns Z, dense or sparse, behind the operations that the losses need."""

from libc.string cimport memset

from fastreg._simd.kernels cimport row_stride, simd

import numpy as np


def as_columns(Z):
    """From a matrix with a column in each row: an array, or a CSR matrix."""
    return DenseColumns(Z) if isinstance(Z, np.ndarray) else SparseColumns(Z)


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

    cdef void clear(self, idx j, double *v) noexcept nogil:
        """Zeroes v wherever column j could have changed it."""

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

    cdef double cost(self, idx j) noexcept nogil:
        """The work of one `dot`, in vectorized multiply-adds."""


cdef class DenseColumns(Columns):
    def __init__(self, const double[:, :] matrix):
        self.matrix, self.size, self.n = matrix, matrix.shape[0], matrix.shape[1]

    cdef double dot(self, idx j, const double *v) noexcept nogil:
        return simd.dot(&self.matrix[j, 0], v, self.n)

    cdef double dot_weighted(self, idx j, const double *weights, const double *v) noexcept nogil:
        return simd.weighted_dot(&self.matrix[j, 0], weights, v, self.n)

    cdef void dots(self, const double *v, double *out) noexcept nogil:
        simd.dot_rows(&self.matrix[0, 0], row_stride(self.matrix), self.size, v, self.n, out)

    cdef void add(self, idx j, double scale, double *v) noexcept nogil:
        simd.axpy(scale, &self.matrix[j, 0], v, self.n)

    cdef void add_weighted(
        self, idx j, double scale, const double *weights, double *v
    ) noexcept nogil:
        simd.weighted_axpy(scale, &self.matrix[j, 0], weights, v, self.n)

    cdef void clear(self, idx j, double *v) noexcept nogil:
        memset(v, 0, self.n * sizeof(double))

    cdef void subtract_all(self, const double *coefs, double *v) noexcept nogil:
        simd.subtract_rows(&self.matrix[0, 0], row_stride(self.matrix), coefs, self.size, v, self.n)

    cdef double cost(self, idx j) noexcept nogil:
        return self.n + 40


cdef class SparseColumns(Columns):
    def __init__(self, Z):
        cdef const double[::1] values = Z.data if Z.nnz else np.zeros(1)
        cdef const int32_t[::1] rows = np.asarray(Z.indices if Z.nnz else [0], np.int32)
        cdef const idx[::1] starts = np.asarray(Z.indptr, np.intp)
        self.arrays = values, rows, starts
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

    cdef void clear(self, idx j, double *v) noexcept nogil:
        cdef idx e
        for e in range(self.starts[j], self.starts[j + 1]):
            v[self.rows[e]] = 0

    cdef double cost(self, idx j) noexcept nogil:
        return 6 * (self.starts[j + 1] - self.starts[j]) + 60
