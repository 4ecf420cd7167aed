from fastreg._families.losses cimport Family, Rows
from fastreg._simd.kernels cimport idx


cdef class Predictions:
    cdef Family family
    cdef Rows rows
    cdef readonly idx n, n_outputs
    cdef readonly double y_norm, null_loss
    cdef bint has_intercept
    cdef const double[:, ::1] Y, offset
    cdef const double[::1] weights, roots
    cdef double[::1] intercepts, shift, last_shift, marked, ones
    cdef double[:, ::1] linear, eta, residuals, curvature, coupling, losses, factor
    cdef double loss, least_loss

    cdef void fit(self, const double *minus_linear) noexcept nogil
    cdef void mark(self) noexcept nogil
    cdef void fall_back(self) noexcept nogil
    cdef void evaluate(self) noexcept nogil
    cdef void factor_intercepts(self) noexcept nogil
    cdef void absorb_shift(self) noexcept nogil
    cdef double pearson(self) noexcept nogil
