from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point
from fastreg._solver.newton cimport Newton
from fastreg._solver.quadratic cimport Quadratic
from fastreg._solver.sweep cimport Sweeper


cdef class BlockSweeper(Sweeper):
    cdef idx[::1] blocks, corners
    cdef idx n_blocks
    cdef bint is_round
    cdef unsigned char[::1] is_known
    cdef double[::1] axes, lengths
    cdef double[:, ::1] work

    cdef void find_axes(self, const Point *point, idx block) noexcept nogil
    cdef double minimize(self, Point *point, idx block, double *steps) noexcept nogil


cdef class Curved(Quadratic):
    cdef Quadratic loss_part
    cdef const Point *point
    cdef idx[::1] block_of
    cdef double[::1] norms


cdef class BlockNewton(Newton):
    cdef Curved curved
