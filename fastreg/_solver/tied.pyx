"""Newton steps for multi-task least squares, at the price of one response's.

With B the coefficients by column, U its rows scaled to length 1 and d = lam * l1 / |B|, the Hessian
is kron(M, I) for M = Z'Z + diag(d + lam * l2), less a term of rank one for each column. Woodbury's
identity inverts that with two matrices that have a row for each column.
"""

from libc.math cimport sqrt

from fastreg._simd.kernels cimport aligned_rows, factor_in_place, row_stride, simd
from fastreg._solver.penalty cimport Term

cdef double JITTER = 1e-11


cdef class TiedNewton(Newton):
    """Steps on the `size` columns that were in when it last factored. Sweeps bring others in.

    `inverse` is inv(M), `radials` is sqrt(d) * U', and `correction` is the Cholesky factor of
    I - inverse * (radials' radials). `entrants` lists the columns' slots.
    """

    def __init__(self, pulse, idx n_outputs):
        super().__init__(pulse)
        self.n_outputs, self.inverse = n_outputs, aligned_rows(0, 0)

    cdef int resize(self, idx size) except -1:
        self.size = 0
        self.radials = aligned_rows(self.n_outputs, size // self.n_outputs)
        self.pulls = aligned_rows(self.n_outputs, size // self.n_outputs)
        self.moves = aligned_rows(self.n_outputs, size // self.n_outputs)
        return Newton.resize(self, size)

    cdef void forget(self) noexcept nogil:
        self.size = 0

    cdef double norm(self, const Point *point, idx j) noexcept nogil:
        cdef idx width = point.size // self.n_outputs, k
        cdef double squares = 0
        for k in range(self.n_outputs):
            squares += point.coefs[k * width + j]**2
        return sqrt(squares)

    cdef int factor(self, Quadratic quadratic, const Point *point) except -1 nogil:
        cdef idx width = point.size // self.n_outputs, size = 0, a, b, j, k
        cdef idx *slots = &self.entrants[0]
        cdef double norm, bend
        cdef double *row
        for j in range(width):
            slots[size] = j
            size += self.norm(point, j) > 0
        if size == 0:
            return 0
        if size > self.inverse.shape[0]:
            with gil:
                self.inverse = aligned_rows(size + size // 4, size + size // 4)
                self.correction = aligned_rows(size + size // 4, size + size // 4)
        quadratic.prepare_crosses()
        for a in range(size):
            j, norm = slots[a], self.norm(point, slots[a])
            bend = point.lam * point.terms[j].l1 / norm
            quadratic.cross(j, slots + a, size - a, &self.inverse[a, a])
            self.inverse[a, a] += bend + point.lam * point.terms[j].l2 + JITTER
            for k in range(self.n_outputs):
                self.radials[k, a] = point.coefs[k * width + j] / norm * sqrt(bend)
        if not factor_in_place(&self.inverse[0, 0], size, row_stride(self.inverse), True):
            return 0
        for a in range(size):
            row = &self.correction[a, 0]
            for b in range(a, size):
                row[b] = 0
            for k in range(self.n_outputs):
                simd.axpy(-self.radials[k, a], &self.radials[k, a], row + a, size - a)
            for b in range(a, size):
                row[b] *= self.inverse[a, b]
            row[a] += 1 + JITTER
        if factor_in_place(&self.correction[0, 0], size, row_stride(self.correction), False):
            self.size = size
        return self.cholesky.pulse.spend(<double>size * size * size)

    cdef void apply_inverse(self) noexcept nogil:
        """moves += pulls @ inverse, from its upper triangle."""
        cdef idx size = self.size, a, k
        cdef const double *row
        for a in range(size):
            row = &self.inverse[a, a]
            for k in range(self.n_outputs):
                self.moves[k, a] += simd.dot(row, &self.pulls[k, a], size - a)
                simd.axpy(self.pulls[k, a], row + 1, &self.moves[k, a] + 1, size - a - 1)

    cdef double step(
        self, Quadratic quadratic, Point *point, const double *forecast
    ) except -1 nogil:
        if self.size == 0:
            self.factor(quadratic, point)
        cdef idx width = point.size // self.n_outputs, size = self.size, a, j, k
        cdef idx stride = row_stride(self.correction) if size else 0
        cdef double *along = &self.direction[0]
        cdef const Term *term
        cdef double norm, aligned
        if size == 0:
            return 0
        for a in range(size):
            j = self.entrants[a]
            term, norm = &point.terms[j], self.norm(point, j)
            for k in range(self.n_outputs):
                self.moves[k, a] = 0
                self.pulls[k, a] = 0 if norm == 0 else point.correlations[k * width + j] - (
                    point.lam * (term.l2 + term.l1 / norm) * point.coefs[k * width + j]
                )
        self.apply_inverse()
        for a in range(size):
            along[a] = 0
            for k in range(self.n_outputs):
                along[a] += self.radials[k, a] * self.moves[k, a]
        simd.solve_forward(&self.correction[0, 0], stride, size, along, 1, 1)
        simd.solve_backward(&self.correction[0, 0], stride, size, along)
        for k in range(self.n_outputs):
            for a in range(size):
                self.pulls[k, a] = self.radials[k, a] * along[a]
        self.apply_inverse()

        # A column that is zero, or would pass through zero, ends there.
        for a in range(size):
            j, aligned = self.entrants[a], 0
            for k in range(self.n_outputs):
                self.moves[k, a] += point.coefs[k * width + j]
                aligned += self.moves[k, a] * point.coefs[k * width + j]
            for k in range(self.n_outputs):
                point.coefs[k * width + j] = self.moves[k, a] * (
                    aligned > 0 or point.terms[j].l1 == 0
                )
        return 4.0 * self.n_outputs * size * size
