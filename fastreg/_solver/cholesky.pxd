from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point
from fastreg._solver.pulse cimport Pulse
from fastreg._solver.quadratic cimport Quadratic


cdef class Cholesky:
    cdef idx size, capacity
    cdef idx[::1] members
    cdef double[:, :] factor, scratch
    cdef double ridge_lambda
    cdef Pulse pulse

    cdef int reserve(self, idx size) except -1
    cdef int extend(
        self, Quadratic quadratic, const Point *point, const double *rhs, const idx *entrants,
        idx count, idx n_forced,
    ) except -1 nogil
    cdef void append(
        self, Quadratic quadratic, const Point *point, const double *rhs, idx count, idx n_forced,
        bint solve_rhs,
    ) noexcept nogil
    cdef void remove(self, idx position) noexcept nogil
    cdef void solve(self, double scale, double *out) noexcept nogil
