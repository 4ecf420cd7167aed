"""What rounding may add to the gaps of one fit's models.

Let e bound each slope's error, G be the gap that ignores it, and x the true excess, so that
x <= G + e |b - b*|_1. An L1 weight t pays for e if the dual point shrinks by e / t. A curvature m,
of the ridge term or of the loss, gives |b - b*| <= sqrt(2 x / m), and so adds e sqrt(2 / m) to
sqrt(x). The rounding of the coefficients and intercepts themselves adds to sqrt(x) too.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, fmin, sqrt

from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport slope_noise

import numpy as np


cdef class Rounding:
    cdef readonly object noise
    cdef object penalty
    cdef const double[:] lambdas, forgiving_gaps, objectives
    cdef double[:, ::1] figures  # for each model: the noise, the loss, and the error of the fit
    cdef double unit, share
    cdef bint is_quadratic

    def __init__(self, sample, penalty, lambdas, trace, objectives):
        cdef const double[:, :, :] values = trace.values
        cdef const double[:, :] intercepts = trace.intercepts, deviances = trace.deviances
        cdef const double[:] spread = sample.moments.spread, center = sample.moments.center
        cdef const idx[:] columns = trace.columns
        cdef double y_norm = sample.y_norm, deviance_share = sample.deviance_share, size, shift
        cdef idx at, k, j
        self.penalty, self.lambdas, self.objectives = penalty, lambdas, objectives
        self.forgiving_gaps, self.is_quadratic = trace.gaps, sample.problem.is_gaussian
        self.unit = 1 if self.is_quadratic else y_norm
        self.share = 2 * sqrt(values.shape[1])  # an error is forgiven, and may also be made
        figures = np.empty((3, values.shape[0]))
        self.figures, self.noise = figures, figures[0]
        for at in range(values.shape[0]):
            size = shift = 0
            for k in range(values.shape[1]):
                for j in range(values.shape[2]):
                    size += fabs(values[at, k, j]) * spread[columns[j]]
                    shift += fabs(values[at, k, j] * center[columns[j]])
            for k in range(values.shape[1] if size else 0):
                shift += fabs(intercepts[at, k])
            self.figures[0, at] = slope_noise(y_norm, self.unit, size)
            self.figures[1, at] = deviances[at, 0] / deviance_share
            self.figures[2, at] = 4 * DBL_EPSILON * (size + shift) * sqrt(self.unit)

    def is_weak(self, positions, double cost):
        """The columns whose error may add more than `cost` to a gap at one of these positions."""
        penalty, errors = self.penalty, self.share * self.noise[positions]
        lambdas = np.asarray(self.lambdas)[positions]
        by_ridge = len(penalty.l1) * errors**2 / lambdas / np.asarray(self.objectives)[positions]
        return (penalty.l1 * cost <= (errors / lambdas).max()) & (
            (1 - penalty.l1_ratio) * penalty.weights * penalty.units * cost <= by_ridge.max()
        )

    def gaps(self, is_held, const double[:] lengths=None, const double[:] leaks=None):
        """With the penalty holding back the columns `is_held`, and the Hessian the others.

        For those, `lengths` and `leaks` are the two arrays of `amplifications`.
        """
        cdef const unsigned char[::1] held = is_held.view(np.uint8)
        cdef const double[::1] l1 = self.penalty.l1, weights = self.penalty.weights
        cdef const double[::1] units = self.penalty.units
        cdef double l2_share = 1 - self.penalty.l1_ratio, least_l1 = INFINITY, softness = 0
        cdef double gap, loss, objective, noise, error, radius, shrinkage, by_l1, by_l2, least
        cdef idx at, j
        for j in range(held.shape[0]):
            if held[j]:
                least_l1 = min(least_l1, l1[j])
                softness += 1 / (l2_share * weights[j] * units[j]) if l2_share else INFINITY
        result = np.empty(self.lambdas.shape[0])
        cdef double[::1] out = result
        for at in range(out.shape[0]):
            noise, loss, radius = self.figures[0, at], self.figures[1, at], self.figures[2, at]
            objective, error = self.objectives[at], self.share * noise
            gap = self.forgiving_gaps[at] * objective
            if lengths is not None:
                radius, error = radius + 2 * noise * lengths[at], error * (1 + leaks[at])
            by_l1 = by_l2 = sqrt(gap)
            if least_l1 < INFINITY:
                shrinkage = error / (self.lambdas[at] * least_l1)
                by_l1 = (by_l1 + shrinkage * sqrt(loss))**2 if self.is_quadratic else (
                    gap + shrinkage * loss
                )
                by_l1 = sqrt(by_l1 + 2 * shrinkage * max(objective - loss, 0))
                by_l2 += error * sqrt(2 * softness / self.lambdas[at])
            gap = (fmin(by_l1, by_l2) + sqrt(2) * radius)**2
            # The loss itself may come from a difference of squares.
            least = objective - noise * noise / slope_noise(self.unit, 0, 0)
            gap = 0 if noise == 0 else gap / least if least > 0 else 1
            out[at] = 0 if gap <= DBL_EPSILON else fmin(gap, 1)
        return result
