"""A Cholesky factor of the support's Hessian that follows columns as they enter and leave."""

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy, memmove

from fastreg._simd.kernels cimport aligned_rows, row_stride, simd

import numpy as np

cdef enum:
    BATCH = 96

# This share of the diagonal is added to it, so that a singular Hessian still has a factor.
cdef double JITTER = 1e-13
# A column with a smaller share of its square outside the span of the members repeats them.
cdef double DEPENDENT = 1e-10


cdef class Cholesky:
    """R'R = H[members, members] with R upper triangular, and z = inv(R') rhs kept beside it.

    z is the first row of `scratch`. `ridge_lambda` is the lambda in H's diagonal.
    """

    def __init__(self, Pulse pulse):
        self.pulse = pulse
        self.members = np.empty(0, np.intp)
        self.factor = self.scratch = np.empty((1, 0))

    cdef int reserve(self, idx size) except -1:
        cdef idx capacity = max(64, size + size // 2), i
        cdef double[:, :] factor = aligned_rows(capacity, capacity)
        cdef idx[::1] members = np.empty(capacity, np.intp)
        for i in range(self.size):
            members[i] = self.members[i]
            memcpy(&factor[i, i], &self.factor[i, i], (self.size - i) * sizeof(double))
        self.scratch = aligned_rows(1 + min(capacity, BATCH), capacity)
        self.factor, self.members, self.capacity = factor, members, capacity
        return 0

    cdef int extend(
        self, Quadratic quadratic, const Point *point, const double *rhs, const idx *entrants,
        idx count, idx n_forced,
    ) except -1 nogil:
        """Takes a new right-hand side and the entrants; past `n_forced`, only independent ones."""
        cdef idx i, done = 0, batch
        if count and self.size + count > 32:
            quadratic.prepare_crosses()
        if self.size + count >= self.capacity:
            with gil:
                self.reserve(self.size + count)
        for i in range(self.size):
            self.scratch[0, i] = rhs[self.members[i]]
        while True:
            batch = min(count - done, BATCH)
            memcpy(&self.members[self.size], entrants + done, batch * sizeof(idx))
            self.append(quadratic, point, rhs, batch, n_forced - done, done == 0)
            done += batch
            if done == count:
                return 0
            self.pulse.spend(batch * (self.size + quadratic.cross_cost(entrants[0])) * self.size)

    cdef void append(
        self, Quadratic quadratic, const Point *point, const double *rhs, idx count, idx n_forced,
        bint solve_rhs,
    ) noexcept nogil:
        """Factors in the `count` columns that are listed just past the members."""
        cdef idx old = self.size, size = old, stride = row_stride(self.scratch), c, t, i, j
        cdef idx[BATCH] kept
        cdef double pivot, diagonal, rest
        cdef double *z = &self.scratch[0, 0]
        cdef double *column
        cdef double *earlier
        for c in range(count):
            quadratic.cross(
                self.members[old + c], &self.members[0], old + c + 1, &self.scratch[1 + c, 0]
            )
        self.pulse.crew.solve_forward(
            &self.factor[0, 0], row_stride(self.factor), old,
            z if solve_rhs else z + stride, stride, count + solve_rhs,
        )
        for c in range(count):
            column, j = &self.scratch[1 + c, 0], self.members[old + c]
            diagonal = max(column[old + c], 1e-18 * point.unit)
            pivot = diagonal * (1 + JITTER) + self.ridge_lambda * point.terms[j].l2
            for t in range(size - old):
                earlier = &self.scratch[1 + kept[t], 0]
                column[old + t] = (
                    column[old + kept[t]] - simd.dot(column, earlier, old + t)
                ) / earlier[old + t]
            pivot -= simd.dot(column, column, size)
            rest = rhs[j] - simd.dot(column, z, size)
            # Rounding error alone must not drive the coefficients along a flat direction.
            if pivot < DEPENDENT * diagonal and (c >= n_forced or fabs(rest) < point.noise / 2):
                continue
            column[size] = sqrt(max(pivot, JITTER * diagonal))
            z[size] = rest / column[size]
            kept[size - old], self.members[size] = c, j
            size += 1
        for i in range(size if size > old else 0):
            for t in range(max(i, old), size):
                self.factor[i, t] = self.scratch[1 + kept[t - old], i]
        self.size = size

    cdef void remove(self, idx position) noexcept nogil:
        """Deletes a member, and restores the triangle by Givens rotations."""
        cdef idx last = self.size - 1, tail = last - position, i
        cdef double *z = &self.scratch[0, 0]
        cdef double *spare = &self.scratch[1, 0]
        cdef double z_spare = z[position], diagonal, inverse, c, s
        self.size = last
        if tail == 0:
            return
        memmove(&self.members[position], &self.members[position + 1], tail * sizeof(idx))
        for i in range(position):
            memmove(&self.factor[i, position], &self.factor[i, position + 1], tail * sizeof(double))
        memcpy(spare + position + 1, &self.factor[position, position + 1], tail * sizeof(double))
        for i in range(position + 1, last + 1):
            diagonal = self.factor[i, i]
            inverse = 1 / sqrt(diagonal * diagonal + spare[i] * spare[i])
            c, s = diagonal * inverse, spare[i] * inverse
            simd.rotate(
                c, s, &self.factor[i, i], spare + i, &self.factor[i - 1, i - 1], last + 1 - i
            )
            z[i - 1], z_spare = c * z[i] + s * z_spare, c * z_spare - s * z[i]

    cdef void solve(self, double scale, double *out) noexcept nogil:
        """out = scale * inv(H) rhs, in the order of the members."""
        cdef const double *z = &self.scratch[0, 0]
        cdef idx i
        for i in range(self.size):
            out[i] = scale * z[i]
        simd.solve_backward(&self.factor[0, 0], row_stride(self.factor), self.size, out)
