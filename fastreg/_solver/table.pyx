"""A family's Hessian on some dense columns, worked out at once by BLAS."""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from fastreg._simd.crew cimport edge
from fastreg._simd.kernels cimport add_gram, aligned_rows, rough_gram, row_stride, simd

cdef enum:
    PANEL_ROWS = 256
    N_PARTS = 2

# Multiply-adds between two chances for Ctrl-C.
cdef double STEP = 2e9
# This share of the diagonal outweighs the rounding errors of single precision.
cdef double ROUGHNESS = 1e-5


cdef class Table:
    """Output k has positions starts[k] to starts[k + 1] of `slots`; a slot of -1 is its intercept.

    Each part of the rows adds to an upper triangle of its own, and the first takes the total.
    The Hessian only guides the steps, so while `is_rough` it is worked out in single precision.
    """

    def __init__(self, DenseColumns columns, Pulse pulse):
        self.columns, self.pulse = columns, pulse
        self.entries = aligned_rows(1, 1)

    cdef int fill(self, const double[:, ::1] weights, const double[:, ::1] coupling) except -1:
        cdef idx size = self.starts[weights.shape[0]], n = self.columns.n, a, part
        cdef idx n_parts = N_PARTS if <double>n * size * size > 2e6 else 1
        self.size, self.weights, self.coupling = size, weights, coupling
        if size >= self.entries.shape[1]:
            self.entries = aligned_rows(N_PARTS * (size + size // 4 + 1), size + size // 4 + 1)
            self.panels = aligned_rows(self.entries.shape[0], PANEL_ROWS)
            self.rough_entries = aligned_rows(self.entries.shape[0], self.entries.shape[1] // 2 + 1)
        with nogil:
            self.first_row = 0
            while self.first_row < n:
                self.n_rows = min(n - self.first_row, <idx>(STEP / size / size) + 2 * PANEL_ROWS)
                self.pulse.crew.run(add_part, <void *>self, n_parts)
                self.pulse.spend(<double>self.n_rows * size * size)
                self.first_row += self.n_rows
            for part in range(1, n_parts):
                for a in range(size):
                    simd.axpy(1, &self.entries[part * size + a, a], &self.entries[a, a], size - a)
            for a in range(size * self.is_rough):
                self.entries[a, a] *= 1 + ROUGHNESS
        return 0

    cdef void add_rows(self, idx part, idx n_parts) noexcept nogil:
        cdef idx row = self.first_row + edge(self.n_rows, part, n_parts), height, a, k
        cdef idx stop = self.first_row + edge(self.n_rows, part + 1, n_parts)
        for a in range(0 if self.first_row else self.size):
            memset(&self.entries[part * self.size + a, a], 0, (self.size - a) * sizeof(double))
        while row < stop and self.is_rough:
            height = min(2 * PANEL_ROWS, stop - row)
            self.add_rough_panel(part, row, height)
            row += height
        while row < stop:
            height = min(PANEL_ROWS, stop - row)
            for k in range(self.weights.shape[0]):
                self.add_panel(part, k, k + 1, row, height, False)
            if self.coupling is not None:
                self.add_panel(part, 0, self.weights.shape[0], row, height, True)
            row += height

    cdef void add_panel(
        self, idx part, idx first, idx last, idx row, idx height, bint is_coupling
    ) noexcept nogil:
        """For the outputs from `first` up to `last`."""
        cdef idx top = part * self.size, start = self.starts[first], k, a, i
        cdef double[PANEL_ROWS] roots
        cdef const double *column
        cdef double *scaled
        for k in range(first, last):
            for i in range(height):
                roots[i] = (
                    self.coupling[k, row + i] if is_coupling else sqrt(self.weights[k, row + i])
                )
            for a in range(self.starts[k], self.starts[k + 1]):
                scaled = &self.panels[top + a, 0]
                if self.slots[a] < 0:
                    memcpy(scaled, roots, height * sizeof(double))
                    continue
                column = &self.columns.matrix[self.slots[a], row]
                for i in range(height):
                    scaled[i] = column[i] * roots[i]
        add_gram(
            &self.panels[top + start, 0], self.starts[last] - start, height,
            row_stride(self.panels), True, -1 if is_coupling else 1,
            &self.entries[top + start, start], row_stride(self.entries),
        )

    cdef void add_rough_panel(self, idx part, idx row, idx height) noexcept nogil:
        """For a single output. Each double of the panel's memory holds two singles."""
        cdef idx top = part * self.size, a, i
        cdef float[2 * PANEL_ROWS] roots
        cdef const double *column
        cdef double *total
        cdef float *scaled = <float *>&self.panels[top, 0]
        for i in range(height):
            scaled[i] = roots[i] = sqrt(self.weights[0, row + i])
        for a in range(1, self.size):
            column = &self.columns.matrix[self.slots[a], row]
            scaled = <float *>&self.panels[top + a, 0]
            for i in range(height):
                scaled[i] = <float>column[i] * roots[i]
        rough_gram(
            <float *>&self.panels[top, 0], self.size, height, 2 * row_stride(self.panels),
            <float *>&self.rough_entries[top, 0], 2 * row_stride(self.rough_entries),
        )
        for a in range(self.size):
            total, scaled = &self.entries[top + a, 0], <float *>&self.rough_entries[top + a, 0]
            for i in range(a, self.size):
                total[i] += scaled[i]


cdef void add_part(void *table, idx part, idx n_parts) noexcept nogil:
    (<Table>table).add_rows(part, n_parts)
