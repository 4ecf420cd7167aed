from fastreg._simd.kernels cimport idx
from fastreg._solver.anderson cimport Anderson
from fastreg._solver.gap cimport Point
from fastreg._solver.quadratic cimport Quadratic


cdef class Sweeper:
    cdef Quadratic quadratic
    cdef Anderson anderson
    cdef idx[::1] active
    cdef idx n_active, n_grouped  # the first `n_grouped` of the active are swept in blocks
    cdef double cost
    cdef double[::1] blend

    cdef void choose_active(self, const Point *point) noexcept nogil
    cdef void activate(self, idx j) noexcept nogil
    cdef void choose_blocks(self, const Point *point) noexcept nogil
    cdef void forget_curvature(self) noexcept nogil
    cdef double sweep(self, Point *point) noexcept nogil
    cdef void accelerate(self, Point *point) noexcept nogil
    cdef double objective(self, const Point *point) noexcept nogil
