from fastreg._simd.kernels cimport idx
from fastreg._solver.columns cimport DenseColumns
from fastreg._solver.pulse cimport Pulse


cdef class Table:
    cdef DenseColumns columns
    cdef Pulse pulse
    cdef bint is_rough
    cdef idx size, first_row, n_rows
    cdef idx[::1] slots, starts
    cdef double[:, :] entries, panels, rough_entries
    cdef const double[:, ::1] weights, coupling

    cdef int fill(self, const double[:, ::1] weights, const double[:, ::1] coupling) except -1
    cdef void add_rows(self, idx part, idx n_parts) noexcept nogil
    cdef void add_panel(
        self, idx part, idx first, idx last, idx row, idx height, bint is_coupling
    ) noexcept nogil
    cdef void add_rough_panel(self, idx part, idx row, idx height) noexcept nogil

    cdef inline double at(self, idx a, idx b) noexcept nogil:
        return self.entries[min(a, b), max(a, b)]
