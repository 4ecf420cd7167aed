"""A family's loss on the working set, as the quadratic model that proximal Newton solves."""

from libc.math cimport fabs
from libc.string cimport memcpy, memset

from fastreg._simd.kernels cimport aligned_rows, simd

import numpy as np

# Below this many multiply-adds, BLAS does not repay the call through Python.
cdef double WORTH_TABULATING = 3e5
# A column with this share of the correlation that it needs may well enter before a refresh.
cdef double NEARLY_IN = 0.85


cdef class Likelihood(Quadratic):
    """`reset` moves the model to the true loss and gradient; only `refresh` renews its curvature.

    Variable k * width + j is output k's coefficient of column j. The state is the change u in the
    linear predictors since `reset`, then `mixed`, the sum of coupling * u over the outputs, then
    `tail`, the part of u that the intercepts take up. `hessian_of(variables, weights, coupling)`
    gives their Hessian at fixed intercepts, and may be None.
    """

    def __init__(self, Columns columns, Predictions fit, hessian_of, bint keeps_residuals):
        self.columns, self.fit, self.hessian_of = columns, fit, hessian_of
        self.n, self.width, self.n_outputs = fit.n, columns.size, fit.n_outputs
        self.size, self.is_coupled = self.width * self.n_outputs, fit.family.is_coupled
        self.y_norm = self.unit = fit.y_norm
        self.intercepts, self.residuals, self.keeps_residuals = [], [], keeps_residuals
        cdef idx length = (self.n_outputs + self.is_coupled) * self.n
        self.state, self.has_moved = aligned_rows(1, length + self.n_outputs)[0], True
        self.mixed, self.tail = &self.state[self.n_outputs * self.n], &self.state[length]
        self.weights, self.coupling = np.empty((2, self.n_outputs, self.n))
        self.factor, self.scratch = np.empty((self.n_outputs,) * 2), np.zeros((2, self.n))
        self.means = np.zeros((self.size, self.n_outputs))
        self.gradient, self.diagonal = np.empty((2, self.size))
        self.positions = np.empty(self.size, np.intp)

    cdef void reset(self, const double *coefs) noexcept nogil:
        cdef idx k
        memset(&self.state[0], 0, self.n_outputs * self.n * sizeof(double))
        for k in range(self.n_outputs):
            self.columns.subtract_all(coefs + k * self.width, &self.state[k * self.n])
        self.fit.fit(&self.state[0])
        memset(&self.state[0], 0, self.state.shape[0] * sizeof(double))
        self.has_moved = False
        for k in range(self.n_outputs):
            self.columns.dots(&self.fit.residuals[k, 0], &self.gradient[k * self.width])

    cdef int refresh(self, const Point *point, bint will_factor) except -1 nogil:
        """Takes the curvature at the last `reset`."""
        cdef idx length = self.n_outputs * self.n * sizeof(double)
        memcpy(&self.weights[0, 0], &self.fit.curvature[0, 0], length)
        memcpy(&self.coupling[0, 0], &self.fit.coupling[0, 0], length * self.is_coupled)
        memcpy(&self.factor[0, 0], &self.fit.factor[0, 0], self.n_outputs**2 * sizeof(double))
        self.diagonal[:] = -1
        self.positions[:] = -1
        cdef double count = point.n_nonzero + point.n_waiting
        if will_factor and self.hessian_of is not None and self.n * count**2 > WORTH_TABULATING:
            with gil:
                self.tabulate(point)
        return 0

    cdef int tabulate(self, const Point *point) except -1:
        cdef idx count = 0, v
        cdef double threshold
        for v in range(self.size):
            threshold = NEARLY_IN * point.lam * point.terms[v].l1
            if point.coefs[v] != 0 or fabs(point.correlations[v]) > threshold:
                self.positions[v] = count
                count += 1
        self.hessian = self.hessian_of(
            (np.asarray(self.positions) >= 0).nonzero()[0], np.asarray(self.weights),
            np.asarray(self.coupling) if self.is_coupled else None,
        )
        return 0

    cdef void prepare(self, idx v) noexcept nogil:
        """Works out how the intercepts follow variable v, and its curvature net of that."""
        if self.diagonal[v] >= 0:
            return
        cdef idx k = v // self.width, j = v % self.width, other
        cdef double *means = &self.means[v, 0]
        cdef double curvature
        if self.fit.has_intercept:
            for other in range(self.n_outputs):
                means[other] = 0 if not self.is_coupled else -self.columns.dot_weighted(
                    j, &self.coupling[k, 0], &self.coupling[other, 0]
                )
            means[k] += self.columns.dot(j, &self.weights[k, 0])
            simd.solve_forward(&self.factor[0, 0], self.n_outputs, self.n_outputs, means, 1, 1)
        self.diagonal[v] = 0
        self.cross(v, &v, 1, &curvature)
        self.diagonal[v] = max(curvature, 1e-18 * self.unit)

    cdef double curvature(self, idx v) noexcept nogil:
        self.prepare(v)
        return self.diagonal[v]

    cdef void move(self, idx v, double step) noexcept nogil:
        cdef idx k = v // self.width, j = v % self.width, other
        self.prepare(v)
        self.has_moved = True
        self.columns.add(j, step, &self.state[k * self.n])
        if self.is_coupled:
            self.columns.add_weighted(j, step, &self.coupling[k, 0], self.mixed)
        for other in range(self.n_outputs):
            self.tail[other] += step * self.means[v, other]

    cdef double correlation(self, idx v) noexcept nogil:
        cdef idx k = v // self.width, j = v % self.width, other
        self.prepare(v)
        cdef double total = self.gradient[v]
        total -= self.columns.dot_weighted(j, &self.weights[k, 0], &self.state[k * self.n])
        if self.is_coupled:
            total += self.columns.dot_weighted(j, &self.coupling[k, 0], self.mixed)
        for other in range(self.n_outputs):
            total += self.means[v, other] * self.tail[other]
        return total

    cdef void correlations(self, double *out) noexcept nogil:
        """As at the last `reset`."""
        memcpy(out, &self.gradient[0], self.size * sizeof(double))

    cdef double loss(self, const double *coefs) noexcept nogil:
        if not self.has_moved:
            return self.fit.loss
        cdef idx length = self.n_outputs * self.n
        cdef const double *u = &self.state[0]
        cdef double bend = simd.weighted_dot(u, &self.weights[0, 0], u, length)
        bend -= simd.dot(self.mixed, self.mixed, self.state.shape[0] - length)
        return self.fit.loss - simd.dot(u, &self.fit.residuals[0, 0], length) + bend / 2

    cdef double pearson(self, double loss) noexcept nogil:
        return self.fit.pearson()

    cdef void cross(self, idx v, const idx *others, idx count, double *out) noexcept nogil:
        cdef idx k = v // self.width, j = v % self.width, i, other, output, slot
        cdef double *weighted = &self.scratch[0, 0]
        cdef double *coupled = &self.scratch[1, 0]
        cdef bint is_spread = False
        self.prepare(v)
        for i in range(count):
            self.prepare(others[i])
        for i in range(count):
            other, out[i] = others[i], 0
            for output in range(self.n_outputs):
                out[i] -= self.means[v, output] * self.means[other, output]
            if self.positions[v] >= 0 and self.positions[other] >= 0:
                out[i] += self.hessian[self.positions[v], self.positions[other]]
                continue
            if not is_spread:
                is_spread = True
                self.columns.add_weighted(j, 1, &self.weights[k, 0], weighted)
                if self.is_coupled:
                    self.columns.add_weighted(j, 1, &self.coupling[k, 0], coupled)
            output, slot = other // self.width, other % self.width
            if output == k:
                out[i] += self.columns.dot(slot, weighted)
            if self.is_coupled:
                out[i] -= self.columns.dot_weighted(slot, &self.coupling[output, 0], coupled)
        if is_spread:
            self.columns.clear(j, weighted)
            if self.is_coupled:
                self.columns.clear(j, coupled)

    cdef double update_cost(self, idx v) noexcept nogil:
        return (2.5 + 2.5 * self.is_coupled) * self.columns.cost(v % self.width)

    cdef double cross_cost(self, idx v) noexcept nogil:
        return self.columns.cost(v % self.width) / (1 if self.hessian_of is None else 3)

    cdef int record(self) except -1:
        """Keeps the intercepts and residuals of the last `reset`."""
        self.intercepts.append(np.array(self.fit.intercepts))
        if not self.keeps_residuals:
            self.residuals.clear()
        self.residuals.append(np.array(self.fit.residuals))
        return 0
