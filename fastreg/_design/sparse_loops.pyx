"""Passes over the columns of a CSC matrix with no duplicate entries.

A column with a non-zero shift is expanded to its full length, one such column at a time.
"""

from libc.stdint cimport int32_t

from fastreg._simd.kernels cimport SparseBlock, aligned_rows, idx, row_stride, simd

import numpy as np

# With less weight than this on its stored entries, a column's mean is within two of its spreads.
cdef double MOSTLY_STORED = 0.8


cdef class CompressedColumns:
    cdef const double[::1] values
    cdef const int32_t[::1] rows
    cdef const idx[::1] starts
    cdef idx n

    def __init__(self, X):
        # A spare entry, so that even an empty matrix has an address.
        self.values = np.ascontiguousarray(X.data, float) if X.nnz else np.zeros(1)
        self.rows = np.ascontiguousarray(X.indices, np.int32) if X.nnz else np.zeros(1, np.int32)
        self.starts, self.n = np.ascontiguousarray(X.indptr, np.intp), X.shape[0]

    def pivot(self, const double[::1] weights):
        """The heaviest entry of each column that is mostly stored, and 0 for the others."""
        result = np.zeros(self.starts.shape[0] - 1)
        cdef double[::1] pivot = result
        cdef double heaviest = np.max(weights), least = MOSTLY_STORED * np.sum(weights), stored
        cdef idx j, e, best
        with nogil:
            for j in range(pivot.shape[0]):
                if (self.starts[j + 1] - self.starts[j]) * heaviest <= least:
                    continue
                stored, best = 0, self.starts[j]
                for e in range(self.starts[j], self.starts[j + 1]):
                    stored += weights[self.rows[e]]
                    if weights[self.rows[e]] > weights[self.rows[best]]:
                        best = e
                if stored > least:
                    pivot[j] = self.values[best]
        return result

    cdef void expand(self, idx j, double shift, double *out) noexcept nogil:
        cdef idx i
        for i in range(self.n):
            out[i] = -shift
        for i in range(self.starts[j], self.starts[j + 1]):
            out[self.rows[i]] = self.values[i] - shift

    def products(self, idx first, const double[::1] shift, const double[:, :] Vt, bint square):
        """Vt' (X - shift) for the columns from `first`. Vt's rows are padded to multiples of 4."""
        cdef idx count = shift.shape[0], n_vectors = Vt.shape[1], j
        result = aligned_rows(n_vectors, count)
        cdef double[:, :] out = result
        cdef SparseBlock block = SparseBlock(
            &self.values[0], &self.rows[0], &self.starts[first], count
        )
        with nogil:
            simd.sparse_products(
                &block, &Vt[0, 0], n_vectors, row_stride(Vt), square, &out[0, 0], row_stride(out)
            )
        if not np.asarray(shift).any():
            return result
        cdef double[::1] full = np.empty(self.n)
        cdef int32_t[::1] every_row = np.arange(self.n, dtype=np.int32)
        cdef idx[2] extent = [0, self.n]
        block = SparseBlock(&full[0], &every_row[0], &extent[0], 1)
        with nogil:
            for j in range(count):
                if shift[j] != 0:
                    self.expand(first + j, shift[j], &full[0])
                    simd.sparse_products(
                        &block, &Vt[0, 0], n_vectors, row_stride(Vt), square,
                        &out[0, j], row_stride(out),
                    )
        return result

    def gather(
        self, const idx[::1] columns, const double[::1] shift, const double[::1] scale,
        const double[::1] row_scale,
    ):
        """The CSR parts of ((X - shift) * scale)[:, columns].T * row_scale, without zeros."""
        cdef idx size = 1, c, j, e, i, end = 0
        for c in range(columns.shape[0]):
            j = columns[c]
            size += self.n if shift[j] != 0 else self.starts[j + 1] - self.starts[j]
        parts = np.empty(size), np.empty(size, np.int32), np.zeros(len(columns) + 1, np.intp)
        cdef double[::1] values = parts[0], full = np.empty(self.n)
        cdef int32_t[::1] rows = parts[1]
        cdef idx[::1] starts = parts[2]
        with nogil:
            for c in range(columns.shape[0]):
                j = columns[c]
                if shift[j] != 0:
                    self.expand(j, shift[j], &full[0])
                    for i in range(self.n):
                        values[end], rows[end] = full[i] * scale[j] * row_scale[i], i
                        end += values[end] != 0
                else:
                    for e in range(self.starts[j], self.starts[j + 1]):
                        i = self.rows[e]
                        values[end], rows[end] = self.values[e] * scale[j] * row_scale[i], i
                        end += values[end] != 0
                starts[c + 1] = end
        return parts[0][:end], parts[1][:end], parts[2]


def add_sparse_gram(Z, by_row, band, double[:, :] total):
    """Adds rows `band` of the upper triangle of Z Z', given Z and its transpose in sorted CSR."""
    cdef const double[::1] values = Z.data, row_values = by_row.data
    cdef const int32_t[::1] rows = np.asarray(Z.indices, np.int32)
    cdef const int32_t[::1] columns = np.asarray(by_row.indices, np.int32)
    cdef const idx[::1] starts = np.asarray(Z.indptr, np.intp)
    cdef const idx[::1] row_starts = np.asarray(by_row.indptr, np.intp)
    cdef idx first = band.start, stop = band.stop, j, e, other
    cdef double *products
    with nogil:
        for j in range(first, stop):
            products = &total[j, 0]
            for e in range(starts[j], starts[j + 1]):
                # Backwards from the row's end, as far as its entry in column j.
                other = row_starts[rows[e] + 1]
                while True:
                    other -= 1
                    products[columns[other]] += values[e] * row_values[other]
                    if columns[other] == j:
                        break
