from fastreg._simd.kernels cimport idx

ctypedef void (*Task)(void *job, idx part, idx n_parts) noexcept nogil


cdef class Crew:
    cdef Task task
    cdef void *job
    cdef idx n_parts, unclaimed, unfinished, on_duty

    cdef void run(self, Task task, void *job, idx n_parts) noexcept nogil
    cdef bint take_part(self) noexcept nogil
    cdef void subtract_rows(
        self, const double *A, idx stride, const double *coefs, idx count, double *out, idx n
    ) noexcept nogil
    cdef void dot_rows(
        self, const double *A, idx stride, idx count, const double *v, idx n, double *out
    ) noexcept nogil
    cdef void solve_forward(
        self, const double *R, idx stride, idx k, double *B, idx b_stride, idx count
    ) noexcept nogil


cdef inline idx edge(idx length, idx part, idx n_parts) noexcept nogil:
    """Where a part of `length` starts: on a cache line, so that no two threads write to one."""
    return length if part == n_parts else length * part // n_parts // 8 * 8
