from fastreg._simd.kernels cimport idx


cdef struct Rows:
    # Each array is (n_outputs, n). A family reads the first two, and fills the others.
    idx n_outputs, n
    const double *eta
    const double *y
    double *mean
    double *curvature
    double *loss


cdef class Family:
    cdef readonly bint is_coupled

    cdef void evaluate(self, const Rows *rows) noexcept nogil
