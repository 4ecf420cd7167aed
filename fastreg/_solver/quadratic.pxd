from fastreg._simd.kernels cimport idx


cdef class Quadratic:
    cdef readonly idx size
    cdef readonly double y_norm
    cdef double unit  # the gradient's change for a step of 1, roughly: it scales rounding errors
    cdef double[::1] state

    cdef void reset(self, const double *coefs) noexcept nogil
    cdef void move(self, idx j, double step) noexcept nogil
    cdef double correlation(self, idx j) noexcept nogil
    cdef void correlations(self, double *out) noexcept nogil
    cdef void block_correlations(self, const idx *block, idx size, double *out) noexcept nogil
    cdef void move_block(self, const idx *block, idx size, const double *steps) noexcept nogil
    cdef double loss(self, const double *coefs) noexcept nogil
    cdef double pearson(self, double loss) noexcept nogil
    cdef double steepest(self) noexcept nogil
    cdef double curvature(self, idx j) noexcept nogil
    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil
    cdef int prepare_crosses(self) except -1 nogil
    cdef double update_cost(self, idx j) noexcept nogil
    cdef double cross_cost(self, idx j) noexcept nogil
