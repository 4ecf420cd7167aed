from libc.stdint cimport int32_t

from fastreg._simd.kernels cimport idx


cdef class Columns:
    cdef readonly idx size, n

    cdef double dot(self, idx j, const double *v) noexcept nogil
    cdef double dot_weighted(self, idx j, const double *weights, const double *v) noexcept nogil
    cdef void add(self, idx j, double scale, double *v) noexcept nogil
    cdef void add_weighted(
        self, idx j, double scale, const double *weights, double *v
    ) noexcept nogil
    cdef void clear(self, idx j, double *v) noexcept nogil
    cdef void subtract_all(self, const double *coefs, double *v) noexcept nogil
    cdef void dots(self, const double *v, double *out) noexcept nogil
    cdef double cost(self, idx j) noexcept nogil


cdef class DenseColumns(Columns):
    cdef const double[:, :] matrix


cdef class SparseColumns(Columns):
    cdef object arrays
    cdef const double *values
    cdef const int32_t *rows
    cdef const idx *starts
