from fastreg._families.losses cimport Family
from fastreg._simd.crew cimport Crew
from fastreg._simd.kernels cimport idx

cdef enum:
    N_PARTS = 4
    SHARED_ROWS = 2048


cdef class Predictions:
    cdef Family family
    cdef Crew crew
    cdef double[N_PARTS] part_losses
    cdef readonly idx n, n_outputs
    cdef readonly double y_norm, null_loss
    cdef bint has_intercept
    cdef bint needs_care  # whether Newton steps have proved slow, so that every digit may matter
    cdef const double[:, ::1] Y, offset
    cdef const double[::1] weights, roots
    cdef double[::1] intercepts, shift, last_shift, marked, ones
    cdef double[:, ::1] linear, eta, residuals, curvature, coupling, losses, factor
    cdef double loss, least_loss

    cdef void fit(self, const double *minus_linear) noexcept nogil
    cdef void mark(self) noexcept nogil
    cdef void fall_back(self) noexcept nogil
    cdef void evaluate(self) noexcept nogil
    cdef void evaluate_rows(self, idx part, idx n_parts) noexcept nogil
    cdef void factor_intercepts(self) noexcept nogil
    cdef void absorb_shift(self) noexcept nogil
    cdef double pearson(self) noexcept nogil
