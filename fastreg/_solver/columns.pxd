from libc.stdint cimport int32_t

from fastreg._simd.crew cimport Crew
from fastreg._simd.kernels cimport idx


cdef struct Weighting:
    # Row i weighs scale * first[i] * second[i], where a null vector is all ones.
    double scale
    const double *first
    const double *second


cdef inline double weight_of(Weighting weighting, idx i) noexcept nogil:
    return (
        weighting.scale * (1 if weighting.first == NULL else weighting.first[i])
        * (1 if weighting.second == NULL else weighting.second[i])
    )


cdef class Columns:
    cdef readonly idx size, n
    cdef Crew crew
    cdef double[::1] scratch

    cdef double dot(self, idx j, const double *v) noexcept nogil
    cdef double dot_weighted(self, idx j, const double *weights, const double *v) noexcept nogil
    cdef void add(self, idx j, double scale, double *v) noexcept nogil
    cdef void add_weighted(
        self, idx j, double scale, const double *weights, double *v
    ) noexcept nogil
    cdef void cross(
        self, idx j, Weighting weighting, const idx *others, idx count, double *out
    ) noexcept nogil
    cdef int prepare_crosses(self) except -1 nogil
    cdef void subtract_all(self, const double *coefs, double *v) noexcept nogil
    cdef void dots(self, const double *v, double *out) noexcept nogil
    cdef void dot_listed(
        self, const idx *listed, idx count, const double *v, double *out
    ) noexcept nogil
    cdef void subtract_listed(
        self, const idx *listed, idx count, const double *coefs, double *v
    ) noexcept nogil
    cdef double cost(self, idx j) noexcept nogil
    cdef double cross_cost(self, idx j) noexcept nogil


cdef class DenseColumns(Columns):
    cdef const double[:, :] matrix


cdef class SparseColumns(Columns):
    cdef object arrays
    cdef const double *values
    cdef const int32_t *rows
    cdef const idx *starts
    cdef SparseColumns by_row

    cdef double pair(self, idx j, idx other, Weighting weighting) noexcept nogil
