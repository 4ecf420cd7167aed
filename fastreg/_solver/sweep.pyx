"""Cyclic coordinate descent over the active columns."""

from libc.math cimport fabs
from libc.string cimport memcpy

from fastreg._solver.gap cimport first_lone, pull_floor, variable
from fastreg._solver.penalty cimport keep_side, penalty, pull, shrink

import numpy as np


cdef class Sweeper:
    def __init__(self, Quadratic quadratic):
        cdef idx longest = quadratic.state.shape[0] + quadratic.size
        self.quadratic = quadratic
        self.anderson = Anderson(quadratic.size, longest)
        self.active = np.empty(quadratic.size, np.intp)
        self.blend = np.empty(longest)

    cdef void choose_active(self, const Point *point) noexcept nogil:
        """Lists the columns that are in the model or pulled into it, and what a sweep costs."""
        cdef idx i, j
        self.n_active, self.cost = 0, 1
        self.choose_blocks(point)
        self.n_grouped = self.n_active
        for i in range(first_lone(point), point.size):
            j = variable(point, i)
            if point.coefs[j] != 0 or (
                fabs(pull(&point.terms[j], point.lam, 0, point.correlations[j]))
                > pull_floor(point, j)
            ):
                self.activate(j)
        self.anderson.restart(self.n_active, self.quadratic.state.shape[0] + self.n_active)

    cdef void activate(self, idx j) noexcept nogil:
        self.active[self.n_active] = j
        self.n_active += 1
        self.cost += self.quadratic.update_cost(j)

    cdef void choose_blocks(self, const Point *point) noexcept nogil:
        """Activates the members of blocks, if there are any."""

    cdef void forget_curvature(self) noexcept nogil:
        """Drops what is remembered of the quadratic's Hessian."""

    cdef double sweep(self, Point *point) noexcept nogil:
        """Minimizes over each active coefficient in turn. Returns the largest pull it met."""
        cdef double *steps = self.anderson.next_step()
        cdef double old, new, curvature, largest = 0
        cdef idx i, j
        for i in range(self.n_grouped, self.n_active):
            j = self.active[i]
            old, curvature = point.coefs[j], self.quadratic.curvature(j)
            new = shrink(
                &point.terms[j], point.lam, curvature * old + self.quadratic.correlation(j),
                curvature,
            )
            steps[i] = new - old
            if new != old:
                point.coefs[j] = new
                self.quadratic.move(j, new - old)
                curvature += point.lam * point.terms[j].l2
                largest = max(largest, fabs(new - old) * curvature)
        return largest

    cdef void accelerate(self, Point *point) noexcept nogil:
        """Moves to Anderson's blend of the last sweeps, if that lowers the objective."""
        cdef double *state = &self.quadratic.state[0]
        cdef idx length = self.quadratic.state.shape[0], i, j
        cdef double *swept = self.anderson.next_result()
        memcpy(swept, state, length * sizeof(double))
        for i in range(self.n_active):
            swept[length + i] = point.coefs[self.active[i]]
        if not self.anderson.extrapolate(&self.blend[0]):
            return

        cdef double before = self.objective(point), blended
        memcpy(state, &self.blend[0], length * sizeof(double))
        for i in range(self.n_active):
            j, blended = self.active[i], self.blend[length + i]
            point.coefs[j] = keep_side(&point.terms[j], point.coefs[j], blended)
            if point.coefs[j] != blended:
                self.quadratic.move(j, point.coefs[j] - blended)
        if not self.objective(point) <= before + point.noise * point.y_norm / point.unit:
            memcpy(state, swept, length * sizeof(double))
            for i in range(self.n_active):
                point.coefs[self.active[i]] = swept[length + i]

    cdef double objective(self, const Point *point) noexcept nogil:
        cdef double total = 0
        cdef idx i, j
        for i in range(self.n_grouped, self.n_active):
            j = self.active[i]
            total += penalty(&point.terms[j], point.lam, point.coefs[j])
        return total + self.quadratic.loss(point.coefs)
