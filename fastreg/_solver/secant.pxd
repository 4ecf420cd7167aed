from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point

cdef enum:
    MEMORY = 12


cdef class Secant:
    cdef double[:, :] steps, changes
    cdef double[::1] pulls, ridges
    cdef double[MEMORY] products
    cdef double lam, curvature
    cdef idx count

    cdef void reweigh(self, const Point *point) noexcept nogil
    cdef void step(self, Point *point) noexcept nogil
    cdef void learn(self, const Point *point) noexcept nogil


cdef bint is_smooth(const Point *point) noexcept nogil
