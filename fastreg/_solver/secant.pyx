"""L-BFGS (Nocedal, 1980), for a family under a ridge penalty alone.

It needs only gradients, which threads can share, where a sweep is one thread's work.
"""

from libc.math cimport INFINITY

from fastreg._simd.kernels cimport aligned_rows, simd
from fastreg._solver.penalty cimport Term, pull

import numpy as np


cdef bint is_smooth(const Point *point) noexcept nogil:
    cdef const Term *term
    cdef idx j
    for j in range(point.size):
        term = &point.terms[j]
        if term.lower < term.upper and (term.l1 > 0 or min(-term.lower, term.upper) < INFINITY):
            return False
    return True


cdef class Secant:
    """Remembers the last steps and the changes of the gradient, from one lambda to the next too.

    Call `step`, evaluate the point, which may shorten the step, and call `learn`.
    """

    def __init__(self, idx size, double curvature):
        self.steps, self.changes = aligned_rows(MEMORY, size), aligned_rows(MEMORY, size)
        self.pulls, self.ridges = np.zeros((2, size))
        self.curvature = curvature

    cdef void reweigh(self, const Point *point) noexcept nogil:
        """Brings the ridge term's part in each change up to date."""
        cdef idx size = point.size, i, j
        cdef double *growth = &self.pulls[0]
        for j in range(size):
            growth[j] = point.lam * point.terms[j].l2 - self.ridges[j]
            self.ridges[j] = point.lam * point.terms[j].l2
        for i in range(min(self.count, MEMORY)):
            simd.weighted_axpy(1, &self.steps[i, 0], growth, &self.changes[i, 0], size)
            self.products[i] = simd.dot(&self.steps[i, 0], &self.changes[i, 0], size)
        self.lam = point.lam

    cdef void step(self, Point *point) noexcept nogil:
        cdef idx size = point.size, known = min(self.count, MEMORY - 1), age, i, j
        cdef double[MEMORY] shares
        cdef double share, scale = 1, squares = 0
        if point.lam != self.lam:
            self.reweigh(point)
        cdef double *direction = &self.pulls[0]
        cdef double *step = &self.steps[self.count % MEMORY, 0]
        cdef double *change = &self.changes[self.count % MEMORY, 0]
        for j in range(size):
            direction[j] = pull(&point.terms[j], point.lam, point.coefs[j], point.correlations[j])
            step[j], change[j] = point.coefs[j], direction[j]
        for age in range(known):
            i = (self.count - 1 - age) % MEMORY
            shares[i] = simd.dot(&self.steps[i, 0], direction, size) / self.products[i]
            simd.axpy(-shares[i], &self.changes[i, 0], direction, size)
        if known:
            i = (self.count - 1) % MEMORY
            for j in range(size):
                squares += self.changes[i, j]**2 / (self.curvature + self.ridges[j])
            scale = self.products[i] / squares
        for j in range(size):
            direction[j] *= scale / (self.curvature + self.ridges[j])
        for age in range(known - 1, -1, -1):
            i = (self.count - 1 - age) % MEMORY
            share = simd.dot(&self.changes[i, 0], direction, size) / self.products[i]
            simd.axpy(shares[i] - share, &self.steps[i, 0], direction, size)
        simd.axpy(1, direction, point.coefs, size)

    cdef void learn(self, const Point *point) noexcept nogil:
        cdef idx size = point.size, newest = self.count % MEMORY, j
        cdef double *step = &self.steps[newest, 0]
        cdef double *change = &self.changes[newest, 0]
        for j in range(size):
            step[j] = point.coefs[j] - step[j]
            change[j] -= pull(&point.terms[j], point.lam, point.coefs[j], point.correlations[j])
        self.products[newest] = simd.dot(step, change, size)
        cdef double bend = self.products[newest]
        bend -= simd.weighted_dot(step, &self.ridges[0], step, size)
        if bend > 0:
            self.curvature = bend / simd.dot(step, step, size)
        self.count = self.count + 1 if bend > 0 else 0
