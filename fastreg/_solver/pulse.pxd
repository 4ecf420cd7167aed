from cpython.exc cimport PyErr_CheckSignals

from fastreg._simd.crew cimport Crew


cdef class Pulse:
    cdef object checkpoint
    cdef Crew crew
    cdef double unchecked_work

    cdef inline int spend(self, double work) except -1 nogil:
        self.unchecked_work += work + 1000
        if self.unchecked_work > 5e7:
            self.unchecked_work = 0
            with gil:
                PyErr_CheckSignals()
                self.checkpoint()
        return 0
