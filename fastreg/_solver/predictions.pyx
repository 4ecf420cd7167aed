"""A family's loss at given linear predictors, with the intercepts fitted to them.

The dual needs residuals that sum to zero, so the intercepts are always at their optimum, and the
solver sees a loss in the slopes alone.
"""

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy

from fastreg._families.losses cimport Rows
from fastreg._simd.crew cimport edge
from fastreg._simd.kernels cimport simd

import numpy as np

# A shift of the intercepts this small is linearized: that errs by its fourth power in the gap.
cdef double SMALL_SHIFT = 1e-4


cdef class Predictions:
    """Arrays are (outputs, n), and `residuals`, `curvature` and `coupling` include the weights.

    One row's Hessian is diag(curvature) - outer(coupling, coupling). `factor` is R in the
    intercepts' Hessian R'R, and `loss` is half the mean deviance.
    """

    def __init__(self, Family family, Y, weights, offset, bint has_intercept, Crew crew):
        self.family, self.has_intercept, self.crew = family, has_intercept, crew
        self.Y, self.weights, self.roots, self.offset = Y, weights, np.sqrt(weights), offset
        self.n_outputs, self.n = Y.shape
        self.y_norm = np.sqrt(np.max(Y**2 @ weights)) or 1
        self.least_loss = np.sum(family.least_loss(Y) @ weights)
        self.linear, self.eta, self.residuals, self.curvature, self.coupling, self.losses = (
            np.zeros((6, *Y.shape))
        )
        self.intercepts, self.shift, self.last_shift = np.zeros((3, len(Y)))
        self.factor, self.ones = np.eye(len(Y)), np.ones(self.n)
        if has_intercept:
            self.intercepts = family.link(Y @ weights) - offset @ weights
        self.marked = np.array(self.intercepts)
        self.fit(&self.linear[0, 0])
        self.null_loss = self.loss

    cdef void fit(self, const double *minus_linear) noexcept nogil:
        """Moves to the slopes' new contribution, and then the intercepts by damped Newton steps."""
        cdef idx n = self.n, k, i
        cdef double size, total, radius = 2, taken = 0, imbalance, ceiling = INFINITY
        cdef double *shift = &self.shift[0]
        cdef double *linear
        for k in range(self.n_outputs):
            linear, total = &self.linear[k, 0], simd.dot(&self.curvature[k, 0], &self.ones[0], n)
            if self.has_intercept and total > 0:
                simd.axpy(1, minus_linear + k * n, linear, n)
                self.intercepts[k] += simd.dot(&self.curvature[k, 0], linear, n) / total
            for i in range(n):
                linear[i] = -minus_linear[k * n + i]
        for _ in range(200):
            self.evaluate()
            if not self.has_intercept:
                return
            if not self.loss < ceiling:
                if taken == 0:
                    break
                radius = taken = taken / 4
                for k in range(self.n_outputs):
                    self.last_shift[k] /= 4
                    self.intercepts[k] -= 3 * self.last_shift[k]
                continue
            self.factor_intercepts()
            size = imbalance = 0
            for k in range(self.n_outputs):
                shift[k] = simd.dot(&self.residuals[k, 0], &self.ones[0], n)
                imbalance = max(imbalance, fabs(shift[k]))
            if imbalance <= 8 * DBL_EPSILON * self.y_norm:
                return
            simd.solve_forward(&self.factor[0, 0], self.n_outputs, self.n_outputs, shift, 1, 1)
            total = simd.dot(shift, shift, self.n_outputs)
            simd.solve_backward(&self.factor[0, 0], self.n_outputs, self.n_outputs, shift)
            for k in range(self.n_outputs):
                size = max(size, fabs(shift[k]))
            if size <= SMALL_SHIFT:
                self.loss = max(self.loss - total / 2, 0)
                self.absorb_shift()
                return
            ceiling = self.loss + 1e-10 * (self.loss + self.y_norm)
            taken, radius = min(radius, size), 2 * radius
            for k in range(self.n_outputs):
                self.last_shift[k] = shift[k] * (taken / size)
                self.intercepts[k] += self.last_shift[k]
        self.fall_back()
        self.loss = INFINITY

    cdef void mark(self) noexcept nogil:
        memcpy(&self.marked[0], &self.intercepts[0], self.n_outputs * sizeof(double))

    cdef void fall_back(self) noexcept nogil:
        """Returns to the marked intercepts, so that a wild step does not mislead the next guess."""
        memcpy(&self.intercepts[0], &self.marked[0], self.n_outputs * sizeof(double))
        self.curvature[:, :] = 0

    cdef void evaluate(self) noexcept nogil:
        # The family sees the outputs' rows end to end, so only a single output's can be divided.
        cdef idx n_parts = N_PARTS if self.n_outputs == 1 and self.n >= SHARED_ROWS else 1, part
        self.crew.run(evaluate_part, <void *>self, n_parts)
        self.loss = -self.least_loss
        for part in range(n_parts):
            self.loss += self.part_losses[part]
        self.loss = max(self.loss, 0)

    cdef void evaluate_rows(self, idx part, idx n_parts) noexcept nogil:
        cdef idx start = edge(self.n, part, n_parts), n = edge(self.n, part + 1, n_parts) - start
        cdef idx k, i
        cdef const double *weights = &self.weights[start]
        cdef double *eta
        cdef double *residuals
        cdef double *curvature
        cdef double intercept, loss = 0
        for k in range(self.n_outputs):
            eta, intercept = &self.eta[k, start], self.intercepts[k]
            for i in range(n):
                eta[i] = self.linear[k, start + i] + self.offset[k, start + i] + intercept
        cdef Rows rows = Rows(
            self.n_outputs, n, &self.eta[0, start], &self.Y[0, start], &self.residuals[0, start],
            &self.curvature[0, start], &self.losses[0, start],
        )
        self.family.evaluate(&rows)
        for k in range(self.n_outputs):
            residuals, curvature = &self.residuals[k, start], &self.curvature[k, start]
            loss += simd.dot(&self.losses[k, start], weights, n)
            for i in range(n if self.family.is_coupled else 0):
                self.coupling[k, i] = self.roots[i] * residuals[i]
            for i in range(n):
                residuals[i] = weights[i] * (self.Y[k, start + i] - residuals[i])
                curvature[i] *= weights[i]
        self.part_losses[part] = loss

    cdef void factor_intercepts(self) noexcept nogil:
        cdef idx size = self.n_outputs, heaviest = 0, i, j, k
        cdef double rest
        for j in range(size):
            self.shift[j] = simd.dot(&self.curvature[j, 0], &self.ones[0], self.n)
            self.factor[j, j] = sqrt(max(self.shift[j], DBL_MIN))
            heaviest = j if self.shift[j] > self.shift[heaviest] else heaviest
        if not self.family.is_coupled:
            return
        # Moving all the intercepts together changes nothing, so one is held in place.
        self.shift[heaviest] *= 2
        for j in range(size):
            for i in range(j + 1):
                rest = -simd.dot(&self.coupling[i, 0], &self.coupling[j, 0], self.n)
                for k in range(i):
                    rest -= self.factor[k, i] * self.factor[k, j]
                if i < j:
                    self.factor[i, j] = rest / self.factor[i, i]
            self.factor[j, j] = sqrt(max(self.shift[j] + rest, 1e-15 * self.shift[j], DBL_MIN))

    cdef void absorb_shift(self) noexcept nogil:
        """Adds `shift` to the intercepts, and its first-order effect to the residuals."""
        cdef idx n = self.n, k
        cdef double *mixed = &self.losses[0, 0]
        for k in range(self.n_outputs):
            self.intercepts[k] += self.shift[k]
            simd.axpy(-self.shift[k], &self.curvature[k, 0], &self.residuals[k, 0], n)
        if self.family.is_coupled:
            self.losses[0, :] = 0
            simd.subtract_rows(&self.coupling[0, 0], n, &self.shift[0], self.n_outputs, mixed, n)
            for k in range(self.n_outputs):
                simd.weighted_axpy(-1, mixed, &self.coupling[k, 0], &self.residuals[k, 0], n)

    cdef double pearson(self) noexcept nogil:
        cdef idx size = self.n_outputs * self.n, i
        cdef const double *residuals = &self.residuals[0, 0]
        cdef const double *curvature = &self.curvature[0, 0]
        cdef double *ratios = &self.losses[0, 0]
        for i in range(size):
            ratios[i] = residuals[i] / (curvature[i] + 1e-200)
        return simd.dot(ratios, residuals, size)


cdef void evaluate_part(void *predictions, idx part, idx n_parts) noexcept nogil:
    (<Predictions>predictions).evaluate_rows(part, n_parts)
