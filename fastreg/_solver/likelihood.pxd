from fastreg._simd.kernels cimport idx
from fastreg._solver.columns cimport Columns
from fastreg._solver.gap cimport Point
from fastreg._solver.predictions cimport Predictions
from fastreg._solver.pulse cimport Pulse
from fastreg._solver.quadratic cimport Quadratic
from fastreg._solver.table cimport Table


cdef class Likelihood(Quadratic):
    cdef Columns columns
    cdef Predictions fit
    cdef Table table
    cdef double missed_work  # of crosses that the table lacked
    cdef readonly list intercepts, residuals
    cdef idx n, width, n_outputs
    cdef bint is_coupled, has_moved, keeps_residuals
    cdef double[:, ::1] weights, coupling, factor, means
    cdef double[::1] gradient, diagonal, products
    cdef idx[::1] positions, missing
    cdef double *mixed
    cdef double *tail

    cdef int refresh(self, const Point *point, bint will_factor, Pulse pulse) except -1 nogil
    cdef int tabulate(self, const Point *point, Pulse pulse) except -1
    cdef void prepare(self, idx v) noexcept nogil
    cdef int record(self) except -1
