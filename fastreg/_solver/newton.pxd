from fastreg._simd.kernels cimport idx
from fastreg._solver.cholesky cimport Cholesky
from fastreg._solver.gap cimport Point
from fastreg._solver.quadratic cimport Quadratic


cdef struct Candidate:
    double force
    idx slot


cdef class Newton:
    cdef Cholesky cholesky
    cdef idx intake
    cdef double[::1] rhs, floor, ceiling, direction
    cdef idx[::1] entrants
    cdef unsigned char[::1] is_member, candidate_bytes

    cdef int resize(self, idx size) except -1
    cdef void forget(self) noexcept nogil
    cdef double release(self, const Point *point) noexcept nogil
    cdef void open_interval(self, const Point *point, idx j, double side) noexcept nogil
    cdef double step(
        self, Quadratic quadratic, Point *point, const double *forecast
    ) except -1 nogil
    cdef double descend(self, Point *point) except -1 nogil
