from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point
from fastreg._solver.newton cimport Newton
from fastreg._solver.quadratic cimport Quadratic


cdef class TiedNewton(Newton):
    cdef idx n_outputs, size
    cdef double[:, :] inverse, correction, radials, pulls, moves

    cdef int factor(self, Quadratic quadratic, const Point *point) except -1 nogil
    cdef double norm(self, const Point *point, idx j) noexcept nogil
    cdef void apply_inverse(self) noexcept nogil
