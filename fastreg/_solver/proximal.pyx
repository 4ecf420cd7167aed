"""Methods that move all coefficients at once along the gradient: ISTA, FISTA, and plain descent."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._solver.gap cimport evaluate
from fastreg._solver.likelihood cimport Likelihood
from fastreg._solver.penalty cimport Term, shrink
from fastreg._solver.pulse cimport Pulse

import numpy as np


cdef class Proximal:
    """Beck and Teboulle's iteration (2009), restarted as in O'Donoghue and Candes (2015).

    `curvature`, which is 1 / step, grows by backtracking until it bounds the loss's own.
    """

    def __init__(self, Quadratic quadratic, bint is_accelerated):
        self.is_accelerated, self.is_exact = is_accelerated, not isinstance(quadratic, Likelihood)
        self.curvature = (1e-3 if self.is_exact else 0.1) * quadratic.unit
        self.vectors = np.empty((3, quadratic.size))

    cdef void restart(self, const Point *point) noexcept nogil:
        self.momentum = 1
        self.curvature /= 2
        memcpy(&self.vectors[0, 0], point.coefs, point.size * sizeof(double))

    cdef void step(self, Quadratic quadratic, Point *point) noexcept nogil:
        """One iteration from the evaluated `point`, which is left evaluated."""
        cdef double *earlier = &self.vectors[0, 0]
        cdef double *start = &self.vectors[1, 0]
        cdef double *pulls = &self.vectors[2, 0]
        cdef double momentum = (1 + sqrt(1 + 4 * self.momentum * self.momentum)) / 2
        cdef double reach = (self.momentum - 1) / momentum, move, bend, length, uphill = 0
        cdef double ceiling = 4 * point.objective + point.noise
        cdef idx j
        for j in range(point.size):
            start[j] = point.coefs[j] + reach * (point.coefs[j] - earlier[j])
            earlier[j], pulls[j] = point.coefs[j], point.correlations[j]
        if reach > 0:
            quadratic.reset(start)
            quadratic.correlations(pulls)
            if not (self.is_exact or quadratic.loss(start) <= 2 * point.objective):
                self.momentum = 1  # it has led far up an exponential
                self.step(quadratic, point)
                return
        for _ in range(1000):
            for j in range(point.size):
                point.coefs[j] = shrink(
                    &point.terms[j], point.lam, self.curvature * start[j] + pulls[j], self.curvature
                )
            evaluate(quadratic, point)
            bend = length = 0
            for j in range(point.size):
                move = point.coefs[j] - start[j]
                bend += move * (pulls[j] - point.correlations[j])
                length += move * move
            # Only a quadratic bends evenly along the step; any other loss may do it all at once.
            bend *= 1 if self.is_exact else 2
            if not (self.is_exact or point.objective <= ceiling):
                self.curvature *= 4
                continue
            if bend <= self.curvature * length + point.noise * sqrt(length):
                break
            self.curvature = min(max(1.5 * self.curvature, bend / length), 10 * self.curvature)
        for j in range(point.size):
            uphill += (start[j] - point.coefs[j]) * (point.coefs[j] - earlier[j])
        self.momentum = momentum if self.is_accelerated and uphill <= 0 else 1


def descend(
    Quadratic quadratic, const double[:, ::1] terms, const double[::1] curvatures,
    double[::1] coefs, idx n_steps, team,
):
    """Takes steps coefs -= gradient / curvatures, within the bounds. Returns the last loss."""
    cdef Pulse pulse = Pulse(team)
    cdef double[::1] pulls = np.empty(quadratic.size)
    cdef double work = 0, target
    cdef idx j
    with nogil:
        for j in range(quadratic.size):
            work += quadratic.update_cost(j)
        quadratic.reset(&coefs[0])
        for _ in range(n_steps):
            quadratic.correlations(&pulls[0])
            for j in range(quadratic.size):
                target = curvatures[j] * coefs[j] + pulls[j]
                coefs[j] = shrink(<const Term *>&terms[j, 0], 0, target, curvatures[j])
            quadratic.reset(&coefs[0])
            pulse.spend(work)
    team.checkpoint()
    if isinstance(quadratic, Likelihood):
        (<Likelihood>quadratic).record()
    return quadratic.loss(&coefs[0])
