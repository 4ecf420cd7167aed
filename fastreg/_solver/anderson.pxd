from fastreg._simd.kernels cimport idx

cdef enum:
    DEPTH = 8


cdef class Anderson:
    cdef double[:, :] steps, results
    cdef double[DEPTH][DEPTH] overlaps
    cdef idx count, step_size, result_size

    cdef void restart(self, idx step_size, idx result_size) noexcept nogil
    cdef double *next_step(self) noexcept nogil
    cdef double *next_result(self) noexcept nogil
    cdef bint extrapolate(self, double *out) noexcept nogil
