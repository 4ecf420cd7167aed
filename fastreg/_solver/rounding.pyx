"""What rounding may add to the gaps of one fit's models.

Let e bound each slope's error, G be the gap that ignores it, and x the true excess, so that
x <= G + e |b - b*|_1. An L1 weight t pays for e if the dual point shrinks by e / t. A curvature m,
of the ridge term or of the loss, gives |b - b*| <= sqrt(2 x / m), and so adds e sqrt(2 / m) to
sqrt(x). The rounding of the coefficients and intercepts themselves adds to sqrt(x) too.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, fmin, sqrt

from fastreg._simd.kernels cimport idx, simd
from fastreg._solver.gap cimport slope_noise

import numpy as np


cdef class Rounding:
    cdef readonly object noise
    cdef object penalty, trace
    cdef const double[:] lambdas, forgiving_gaps, objectives
    cdef double[:, ::1] figures  # for each model: the noise, the loss, and the error of the fit
    cdef double unit, share, made, resolution
    cdef bint is_quadratic

    def __init__(self, sample, penalty, lambdas, trace, objectives, noise=None):
        """The solver's own `noise` may be less than the sizes of the coefficients suggest."""
        cdef const double[:, :, ::1] values = np.ascontiguousarray(trace.values)
        cdef const double[:, :] intercepts = trace.intercepts, deviances = trace.deviances
        cdef const double[:] spread = sample.moments.spread, center = sample.moments.center
        cdef const idx[:] columns = trace.columns
        cdef double y_norm = sample.y_norm, deviance_share = sample.deviance_share, size, shift
        cdef idx width = columns.shape[0], at, k, j
        cdef double[:, ::1] factors = np.empty((3, width + 1))
        cdef double *sizes = &factors[2, 0]
        cdef const double *row
        self.penalty, self.lambdas, self.objectives = penalty, lambdas, objectives
        self.forgiving_gaps, self.is_quadratic = trace.gaps, sample.problem.is_gaussian
        self.unit = 1 if self.is_quadratic else y_norm
        self.trace, self.resolution = trace, sample.resolution
        # An error is forgiven, and may also be made. A family's is mostly that of its predictors.
        self.share = (1 + self.is_quadratic) * sqrt(values.shape[1])
        self.made = 0 if self.is_quadratic else self.share * slope_noise(y_norm, 0, 0)
        figures = np.empty((3, values.shape[0]))
        self.figures, self.noise = figures, figures[0]
        for j in range(width):
            factors[0, j], factors[1, j] = spread[columns[j]], fabs(center[columns[j]])
        for at in range(values.shape[0]):
            size = shift = 0
            for k in range(values.shape[1] if width else 0):
                row = &values[at, k, 0]
                for j in range(width):
                    sizes[j] = fabs(row[j])
                size += simd.dot(&factors[0, 0], sizes, width)
                shift += simd.dot(&factors[1, 0], sizes, width)
            for k in range(values.shape[1] if size else 0):
                shift += fabs(intercepts[at, k])
            self.figures[0, at] = slope_noise(y_norm, self.unit, size)
            self.figures[1, at] = deviances[at, 0] / deviance_share
            self.figures[2, at] = DBL_EPSILON * (4 * size + shift) * sqrt(self.unit)
        if noise is not None:
            np.minimum(self.noise, noise, out=self.noise)

    def is_weak(self, positions, double cost):
        """The columns whose error may add more than `cost` to a gap at one of these positions."""
        penalty, errors = self.penalty, self.share * self.noise[positions] + self.made
        lambdas = np.asarray(self.lambdas)[positions]
        by_ridge = len(penalty.l1) * errors**2 / lambdas / np.asarray(self.objectives)[positions]
        return (penalty.l1 * cost <= (errors / lambdas).max()) & (
            (1 - penalty.l1_ratio) * penalty.weights * penalty.units * cost <= by_ridge.max()
        )

    def gaps(self, is_held, const idx[:] positions=None, amplification=None):
        """With the penalty holding back the columns `is_held`.

        The Hessian holds any others, at these `positions` and with this `Amplification`.
        """
        cdef const unsigned char[::1] held = is_held.view(np.uint8)
        cdef const double[::1] l1 = self.penalty.l1, weights = self.penalty.weights
        cdef const double[::1] units = self.penalty.units
        cdef const double[:] lengths, leaks, drifts
        cdef double l2_share = 1 - self.penalty.l1_ratio, least_l1 = INFINITY, softness = 0
        cdef idx i, j
        for j in range(held.shape[0]):
            if held[j]:
                least_l1 = min(least_l1, l1[j])
                softness += 1 / (l2_share * weights[j] * units[j]) if l2_share else INFINITY
        result = np.zeros(len(self.lambdas) if positions is None else len(positions))
        cdef double[::1] out = result
        if positions is None:
            for i in range(out.shape[0]):
                out[i] = self.gap(i, least_l1, softness, 0, 0, 0)
            return result
        lengths, leaks, loose = amplification
        drifts = self.drifts(loose, np.asarray(positions)) if len(loose) else result.copy()
        for i in range(out.shape[0]):
            out[i] = self.gap(positions[i], least_l1, softness, lengths[i], leaks[i], drifts[i])
        return result

    cdef drifts(self, loose, positions):
        """What the penalty of `loose` columns may fall by, unseen, while the fit stays the same."""
        penalty, trace = self.penalty, self.trace
        is_loose = np.isin(trace.columns, loose)
        columns, sizes = trace.columns[is_loose], abs(trace.values[positions][..., is_loose])
        sizes *= penalty.moments.spread[columns]
        l1, l2 = penalty.terms(columns).T[:2]
        slopes = np.asarray(self.lambdas)[positions, None, None] * (l1 + l2 * sizes)
        return 2 * (slopes.clip(max=2 * self.noise[positions, None, None]) * sizes).sum(axis=(1, 2))

    cdef double gap(
        self, idx at, double least_l1, double softness, double length, double leak, double drift
    ) noexcept:
        cdef double noise = self.figures[0, at], loss = self.figures[1, at], lam = self.lambdas[at]
        cdef double objective = self.objectives[at]
        cdef double error = (self.share * noise + self.made) * (1 + leak)
        cdef double gap = self.forgiving_gaps[at] * objective + drift, shrinkage, least
        cdef double by_l1 = sqrt(gap), by_l2 = sqrt(gap)
        if noise == 0:  # y is constant
            return 0
        if least_l1 < INFINITY:
            shrinkage = error / (lam * least_l1)
            gap += shrinkage * (
                2 * sqrt(gap * loss) + shrinkage * loss if self.is_quadratic else loss
            )
            by_l1 = sqrt(gap + 2 * shrinkage * max(objective - loss, 0))
            by_l2 += error * sqrt(2 * softness / lam)
        gap = (fmin(by_l1, by_l2) + self.figures[2, at] + 2 * sqrt(2) * noise * length)**2
        # The loss itself may come from a difference of squares.
        least = max(objective - noise * noise / slope_noise(self.unit, 0, 0), self.resolution)
        gap = gap / least if least > 0 else 1
        return 0 if gap <= DBL_EPSILON else fmin(gap, 1)
