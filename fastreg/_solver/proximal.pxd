from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point
from fastreg._solver.quadratic cimport Quadratic


cdef class Proximal:
    cdef bint is_accelerated, is_exact
    cdef double curvature, momentum
    cdef double[:, ::1] vectors

    cdef void restart(self, const Point *point) noexcept nogil
    cdef void step(self, Quadratic quadratic, Point *point) noexcept nogil
