"""Passes over a block of a dense X, read in place."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport sqrt

from fastreg._simd.kernels cimport (
    FLOAT32, FLOAT64, INT8, UINT8, Block, add_gram, aligned_rows, idx, row_stride, simd,
)

import numpy as np

cdef dict KINDS = {
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.int8): INT8,
    np.dtype(np.uint8): UINT8,
}


def is_readable(X):
    """Whether the kernels take X as it is: a type they know, with contiguous rows or columns."""
    return X.dtype in KINDS and X.flags.aligned and X.itemsize in X.strides


cdef Block describe(X) except *:
    cdef Py_buffer view
    PyObject_GetBuffer(X, &view, PyBUF_STRIDES)
    cdef bint by_column = view.strides[0] == view.itemsize and (
        view.strides[1] != view.itemsize or view.shape[1] == 1
    )
    cdef Block block = Block(
        <const char *>view.buf, view.shape[0], view.shape[1], view.strides[by_column],
        KINDS[X.dtype], by_column,
    )
    PyBuffer_Release(&view)
    return block


def products(X, const double[::1] shift, const double[:, :] V, bint square):
    """V @ (X - shift). With `square`, the first row is V[0] @ (X - shift)**2."""
    cdef Block block = describe(X)
    result = aligned_rows(V.shape[0], block.n_columns)
    cdef double[:, :] out = result
    with nogil:
        simd.products(
            &block, &shift[0], &V[0, 0], V.shape[0], row_stride(V), square,
            &out[0, 0], row_stride(out),
        )
    return result


def gather(
    X, const idx[::1] columns, const double[::1] center, const double[::1] scale,
    const double[::1] row_scale, double[:, :] out,
):
    """out = ((X - center) * scale)[:, columns].T * row_scale"""
    cdef Block block = describe(X)
    with nogil:
        simd.gather(
            &block, &columns[0], columns.shape[0], &center[0], &scale[0], &row_scale[0],
            &out[0, 0], row_stride(out),
        )


def add_cross_products(
    X, const idx[::1] rows, const double[:, :] Y, const double[::1] weights,
    const double[::1] shift, double[:, :] total,
):
    """Adds A' diag(weights) A to the upper triangle of `total`, for A = [[X, Y'] - shift, 1].

    Only the listed `rows` count, or all of them if that is None.
    """
    cdef Block panel = describe(X)
    cdef const char *first_row = panel.data
    cdef idx n = panel.n_rows if rows is None else rows.shape[0]
    cdef idx p = panel.n_columns, size = total.shape[0], start = 0, row, i, k
    cdef idx row_bytes = X.itemsize if panel.by_column else panel.stride
    # Centre a cache-sized panel of rows, keeping X's order, and hand that to BLAS.
    cdef idx height = min(n, 128 if size <= 64 else 256)
    cdef double[:, :] A = (
        aligned_rows(size, height).T if panel.by_column else aligned_rows(height, size)
    )
    cdef idx stride = A.strides[panel.by_column] // sizeof(double)
    cdef double[256] roots
    cdef double weight = 0, root = 0
    with nogil:
        while start < n:
            panel.n_rows = min(height, n - start)
            for i in range(panel.n_rows):
                row = start + i if rows is None else rows[start + i]
                if weights[row] != weight:
                    weight, root = weights[row], sqrt(weights[row])
                A[i, size - 1] = roots[i] = root
                for k in range(p, size - 1):
                    A[i, k] = root * (Y[k - p, row] - shift[k])
            if rows is None:
                panel.data = first_row + start * row_bytes
                simd.centre(&panel, NULL, &shift[0], roots, &A[0, 0], stride)
            else:
                simd.centre(&panel, &rows[start], &shift[0], roots, &A[0, 0], stride)
            add_gram(
                &A[0, 0], size, panel.n_rows, stride, panel.by_column, 1,
                &total[0, 0], row_stride(total),
            )
            start += panel.n_rows
