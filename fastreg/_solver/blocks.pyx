"""Sweeps and Newton steps for blocks of coefficients, each penalized by lam * |l1 * b|_2."""

from libc.math cimport fabs, sqrt
from libc.string cimport memset

from fastreg._simd.kernels cimport diagonalize
from fastreg._solver.gap cimport block_entry, block_norm, first_lone, variable
from fastreg._solver.penalty cimport Term

import numpy as np


cdef class BlockSweeper(Sweeper):
    """Minimizes over each block exactly, along the axes of its Hessian.

    In coordinates c = b * l1 / (the first member's l1), the penalty is a plain norm and the ridge
    term a multiple of |c|**2. `is_round` says that each block's Hessian is the identity.
    """

    def __init__(self, Quadratic quadratic, starts, bint is_round):
        super().__init__(quadratic)
        sizes = np.diff(starts)
        self.is_round, self.corners = is_round, np.cumsum([0, *(sizes * (not is_round))**2])
        self.axes = np.empty(self.corners[len(sizes)] + 1)
        self.lengths = np.ones(quadratic.size)
        self.blocks, self.is_known = np.empty(len(starts), np.intp), np.zeros(len(starts), np.uint8)
        self.work = np.empty((4, sizes.max(initial=1)))

    cdef void choose_blocks(self, const Point *point) noexcept nogil:
        cdef idx block, i
        self.n_blocks = 0
        for block in range(point.n_blocks):
            if block_norm(point, block) > 0 or block_entry(point, block) > point.lam:
                self.blocks[self.n_blocks] = block
                self.n_blocks += 1
                for i in range(point.starts[block], point.starts[block + 1]):
                    self.activate(point.members[i])
                if not (self.is_round or self.is_known[block]):
                    self.find_axes(point, block)

    cdef void forget_curvature(self) noexcept nogil:
        self.is_known[:] = False

    cdef void find_axes(self, const Point *point, idx block) noexcept nogil:
        cdef idx size = point.starts[block + 1] - point.starts[block], a, b
        cdef const idx *members = point.members + point.starts[block]
        cdef double *axes = &self.axes[self.corners[block]]
        cdef double *lengths = &self.lengths[point.starts[block]]
        cdef double first = point.terms[members[0]].l1
        cdef double trace = 0
        for a in range(size):
            self.quadratic.cross(members[a], members + a, size - a, axes + a * size + a)
            for b in range(a, size):
                axes[a * size + b] *= first / point.terms[members[a]].l1
                axes[a * size + b] *= first / point.terms[members[b]].l1
            trace += axes[a * size + a]
        if not diagonalize(axes, size, lengths, &self.work[0, 0]):
            # The trace bounds every eigenvalue, so steps by it still descend.
            memset(axes, 0, size * size * sizeof(double))
            for a in range(size):
                axes[a * size + a], lengths[a] = 1, trace
        for a in range(size):
            lengths[a] = max(lengths[a], 1e-14 * lengths[size - 1], 1e-18 * point.unit)
        self.is_known[block] = True

    cdef double sweep(self, Point *point) noexcept nogil:
        cdef double *steps = self.anderson.next_step()
        cdef double largest = 0
        cdef idx i, block
        for i in range(self.n_blocks):
            block = self.blocks[i]
            largest = max(largest, self.minimize(point, block, steps))
            steps += point.starts[block + 1] - point.starts[block]
        return max(largest, Sweeper.sweep(self, point))

    cdef double minimize(self, Point *point, idx block, double *steps) noexcept nogil:
        cdef idx size = point.starts[block + 1] - point.starts[block], a, j
        cdef const idx *members = point.members + point.starts[block]
        cdef const double *axes = &self.axes[self.corners[block]]
        cdef const double *lengths = &self.lengths[point.starts[block]]
        cdef const Term *first = &point.terms[members[0]]
        cdef double *pulls = &self.work[0, 0]
        cdef double *coefs = &self.work[1, 0]
        cdef double *target = &self.work[2, 0]
        cdef double *ratios = &self.work[3, 0]
        cdef double new, along, pull, norm = 0, largest = 0, unit = 1 / first.l1
        cdef idx b
        self.quadratic.block_correlations(members, size, pulls)
        for a in range(size):
            ratios[a] = first.l1 / point.terms[members[a]].l1
            pulls[a] *= ratios[a]
            coefs[a] = point.coefs[members[a]] * point.terms[members[a]].l1 * unit
            target[a] = pulls[a] + coefs[a]
            norm += coefs[a] * coefs[a]
        for a in range(0 if self.is_round else size):
            pull = along = 0
            for b in range(size):
                pull += axes[a * size + b] * pulls[b]
                along += axes[a * size + b] * coefs[b]
            target[a] = pull + lengths[a] * along
        shrink_block(target, lengths, size, point.lam * first.l1, point.lam * first.l2, sqrt(norm))
        for a in range(size):
            j, new = members[a], target[a] if self.is_round else 0
            for b in range(0 if self.is_round else size):
                new += target[b] * axes[b * size + a]
            new *= ratios[a]
            steps[a], point.coefs[j] = new - point.coefs[j], new
            largest = max(largest, fabs(steps[a]) * self.quadratic.curvature(j))
        if largest > 0:
            self.quadratic.move_block(members, size, steps)
        return largest

    cdef double objective(self, const Point *point) noexcept nogil:
        cdef double total = 0
        cdef idx i
        for i in range(self.n_blocks):
            total += block_norm(point, self.blocks[i])
        for i in range(self.n_grouped):
            total += 0.5 * point.terms[self.active[i]].l2 * point.coefs[self.active[i]]**2
        return point.lam * total + Sweeper.objective(self, point)


cdef void shrink_block(
    double *target, const double *lengths, idx size, double threshold, double ridge, double norm
) noexcept nogil:
    """Turns `target` into the c that minimizes c'Ac / 2 - target'c + threshold |c|.

    A is diag(lengths + ridge). Newton's method finds |c| from `norm`, as for a trust region.
    """
    cdef double squares = 0, slope, share, step
    cdef idx a
    for a in range(size):
        squares += target[a] * target[a]
    if squares <= threshold * threshold:
        memset(target, 0, size * sizeof(double))
        return
    for _ in range(60 if threshold > 0 else 0):
        squares = slope = 0
        for a in range(size):
            share = 1 / ((lengths[a] + ridge) * norm + threshold)
            squares += (target[a] * share)**2
            slope += (target[a] * share)**2 * share * (lengths[a] + ridge)
        step = squares * (sqrt(squares) - 1) / slope
        norm = max(norm + step, 0)
        if fabs(step) <= 1e-5 * norm:
            break
    ridge += threshold / norm if threshold > 0 else 0
    for a in range(size):
        target[a] /= lengths[a] + ridge


cdef class Curved(Quadratic):
    """The Hessian of the loss, plus that of the norms of the blocks that are not zero."""

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        cdef const Point *point = self.point
        cdef idx block = self.block_of[j], i
        self.loss_part.cross(j, others, count, out)
        if block < 0:
            return
        cdef double norm = self.norms[block], l1 = point.terms[j].l1, other
        cdef double along = l1 * point.coefs[j] / norm
        for i in range(count):
            if self.block_of[others[i]] == block:
                other = point.terms[others[i]].l1 / norm
                out[i] += point.lam * l1 * other * (
                    (others[i] == j) - along * other * point.coefs[others[i]]
                )

    cdef int prepare_crosses(self) except -1 nogil:
        return self.loss_part.prepare_crosses()

    cdef double cross_cost(self, idx j) noexcept nogil:
        return self.loss_part.cross_cost(j)


cdef class BlockNewton(Newton):
    """Steps on the blocks that are in, by a factor that may be stale. Sweeps bring others in."""

    cdef int resize(self, idx size) except -1:
        self.curved = Curved()
        self.curved.block_of, self.curved.norms = np.empty(size, np.intp), np.empty(size)
        return Newton.resize(self, size)

    cdef double step(
        self, Quadratic quadratic, Point *point, const double *forecast
    ) except -1 nogil:
        cdef const Term *term
        cdef idx block, i, j, count = 0
        cdef double norm, coef
        if self.curved.loss_part is None:
            with gil:
                self.curved.loss_part, self.curved.point = quadratic, point

        # `is_member` marks those that should be, until they are found among the members.
        for block in range(point.n_blocks):
            self.curved.norms[block] = norm = block_norm(point, block)
            for i in range(point.starts[block], point.starts[block + 1]):
                j = point.members[i]
                term, coef = &point.terms[j], point.coefs[j]
                self.curved.block_of[j], self.is_member[j] = block, norm > 0
                self.rhs[j] = point.correlations[j] - point.lam * (
                    term.l2 * coef + term.l1 * (term.l1 * coef / norm)
                )
        for i in range(first_lone(point), point.size):
            j = variable(point, i)
            self.curved.block_of[j], self.is_member[j] = -1, point.coefs[j] != 0
            self.open_interval(point, j, point.coefs[j])
        for i in range(self.cholesky.size - 1, -1, -1):
            j = self.cholesky.members[i]
            if not self.is_member[j]:
                self.cholesky.remove(i)
            self.is_member[j] = False
        for i in range(point.size):
            self.entrants[count] = variable(point, i)
            count += self.is_member[variable(point, i)]
        self.cholesky.ridge_lambda = point.lam
        self.cholesky.extend(self.curved, point, &self.rhs[0], &self.entrants[0], count, count)
        return self.descend(point) + self.cholesky.size**2 * (1 + count / 8.0)

    cdef double descend(self, Point *point) except -1 nogil:
        """Steps towards the model's optimum, dropping each block or variable that reaches zero."""
        cdef double *direction = &self.direction[0]
        cdef double *inward = &self.ceiling[0]  # for each block: minus its radial rate, times |c|
        cdef double *norms = &self.curved.norms[0]
        cdef double remaining = 1, work = 0, step, rate
        cdef idx block, i, j, blocker
        while True:
            self.cholesky.solve(remaining, direction)
            memset(inward, 0, point.n_blocks * sizeof(double))
            for i in range(self.cholesky.size):
                j = self.cholesky.members[i]
                if self.curved.block_of[j] >= 0:
                    inward[self.curved.block_of[j]] -= (
                        point.terms[j].l1 * point.coefs[j] * point.terms[j].l1 * direction[i]
                    )
            step, blocker = 1, -1
            for i in range(self.cholesky.size):
                j = self.cholesky.members[i]
                block = self.curved.block_of[j]
                rate = (
                    -direction[i] / point.coefs[j] if block < 0 else inward[block] / norms[block]**2
                )
                if rate * step > 1 and point.lam * point.terms[j].l1 > 0:
                    step, blocker = 1 / rate, j
            for i in range(self.cholesky.size):
                point.coefs[self.cholesky.members[i]] += step * direction[i]
            if blocker < 0:
                return work
            block = self.curved.block_of[blocker]
            for i in range(self.cholesky.size - 1, -1, -1):
                j = self.cholesky.members[i]
                if j == blocker or 0 <= block == self.curved.block_of[j]:
                    point.coefs[j] = 0
                    self.cholesky.remove(i)
                    work += <double>self.cholesky.size * self.cholesky.size
            for block in range(point.n_blocks):
                norms[block] = block_norm(point, block)
            remaining *= 1 - step
            self.cholesky.pulse.spend(<double>self.cholesky.size * self.cholesky.size)
