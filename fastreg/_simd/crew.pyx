"""Shares kernels that take microseconds among threads, which wait for them by spinning."""

from fastreg._simd.kernels cimport simd, solve_forward_blocked


cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    """
    #define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define STORE(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
    #define DECREMENT(p) __atomic_sub_fetch(p, 1, __ATOMIC_ACQ_REL)
    """
    idx LOAD(idx *p)
    void STORE(idx *p, idx value)
    idx DECREMENT(idx *p)

cdef enum:
    # A part is worth sharing from this many values on.
    PART_VALUES = 30000
    MOST_PARTS = 8

cdef struct Operands:
    const double *A
    const double *v
    double *out
    idx stride, count, n, out_stride


cdef class Crew:
    """Between `summon` and `dismiss`, one thread may `run` tasks while others `serve`.

    At other times any thread may, and does all the parts itself. The parts never depend on who
    is there, so neither does the result.
    """

    def summon(self):
        STORE(&self.on_duty, True)

    def dismiss(self):
        STORE(&self.on_duty, False)

    def serve(self):
        cdef idx idle = 0
        with nogil:
            while LOAD(&self.on_duty):
                idle = 0 if self.take_part() else idle + 1
                if idle > 2000:
                    sched_yield()

    cdef bint take_part(self) noexcept nogil:
        if LOAD(&self.unclaimed) <= 0:
            return False
        cdef idx left = DECREMENT(&self.unclaimed)
        if left >= 0:
            self.task(self.job, left, self.n_parts)
            DECREMENT(&self.unfinished)
        return True

    cdef void run(self, Task task, void *job, idx n_parts) noexcept nogil:
        cdef idx part, waited = 0
        if n_parts == 1 or not LOAD(&self.on_duty):
            for part in range(n_parts):
                task(job, part, n_parts)
            return
        self.task, self.job, self.n_parts, self.unfinished = task, job, n_parts, n_parts
        STORE(&self.unclaimed, n_parts)
        while self.take_part():
            pass
        while LOAD(&self.unfinished):
            waited += 1
            if waited > 20000:
                sched_yield()

    # As the kernels of the same names.

    cdef void subtract_rows(
        self, const double *A, idx stride, const double *coefs, idx count, double *out, idx n
    ) noexcept nogil:
        cdef Operands job = Operands(A, coefs, out, stride, count, n, 0)
        self.run(subtract_part, &job, parts_for(count * n, n // 512 + 1))

    cdef void dot_rows(
        self, const double *A, idx stride, idx count, const double *v, idx n, double *out
    ) noexcept nogil:
        cdef Operands job = Operands(A, v, out, stride, count, n, 0)
        self.run(dot_part, &job, parts_for(count * n, count // 16))

    cdef void solve_forward(
        self, const double *R, idx stride, idx k, double *B, idx b_stride, idx count
    ) noexcept nogil:
        cdef Operands job = Operands(R, NULL, B, stride, count, k, b_stride)
        self.run(solve_part, &job, 2 if count >= 4 and count * k * k > 16 * PART_VALUES else 1)


cdef inline idx parts_for(idx values, idx most) noexcept nogil:
    """A power of two."""
    cdef idx parts = 1
    while parts < MOST_PARTS and parts <= most and 2 * parts * PART_VALUES <= values:
        parts *= 2
    return parts


cdef void subtract_part(void *operands, idx part, idx n_parts) noexcept nogil:
    cdef Operands *job = <Operands *>operands
    cdef idx start = edge(job.n, part, n_parts), stop = edge(job.n, part + 1, n_parts)
    simd.subtract_rows(job.A + start, job.stride, job.v, job.count, job.out + start, stop - start)


cdef void dot_part(void *operands, idx part, idx n_parts) noexcept nogil:
    cdef Operands *job = <Operands *>operands
    cdef idx start = edge(job.count, part, n_parts), stop = edge(job.count, part + 1, n_parts)
    simd.dot_rows(
        job.A + start * job.stride, job.stride, stop - start, job.v, job.n, job.out + start
    )


cdef void solve_part(void *operands, idx part, idx n_parts) noexcept nogil:
    cdef Operands *job = <Operands *>operands
    cdef idx start = job.count * part // n_parts, stop = job.count * (part + 1) // n_parts
    solve_forward_blocked(
        job.A, job.stride, job.n, job.out + start * job.out_stride, job.out_stride, stop - start
    )
