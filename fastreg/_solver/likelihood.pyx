"""A family's loss on the working set, as the quadratic model that proximal Newton solves."""

from libc.float cimport DBL_MIN
from libc.math cimport fabs
from libc.string cimport memcpy, memset

from fastreg._simd.kernels cimport aligned_rows, simd
from fastreg._solver.columns cimport DenseColumns, Weighting

import numpy as np

# Below this many multiply-adds, BLAS does not repay its setting up.
cdef double WORTH_TABULATING = 1e5
# A column with this share of the correlation that it needs may well enter before a refresh.
cdef double NEARLY_IN = 0.85
# Above this share of the null model's loss, some row is sure enough to have kept its curvature.
cdef double NEARLY_PERFECT = 0.01


cdef class Likelihood(Quadratic):
    """`reset` moves the model to the true loss and gradient; only `refresh` renews its curvature.

    Variable k * width + j is output k's coefficient of column j. The state is the change u in the
    linear predictors since `reset`, then `mixed`, the sum of coupling * u over the outputs, then
    `tail`, the part of u that the intercepts take up.
    """

    def __init__(self, Columns columns, Predictions fit, bint keeps_residuals):
        self.columns, self.fit = columns, fit
        self.n, self.width, self.n_outputs = fit.n, columns.size, fit.n_outputs
        self.size, self.is_coupled = self.width * self.n_outputs, fit.family.is_coupled
        self.y_norm = self.unit = fit.y_norm
        self.intercepts, self.residuals, self.keeps_residuals = [], [], keeps_residuals
        cdef idx length = (self.n_outputs + self.is_coupled) * self.n
        self.state, self.has_moved = aligned_rows(1, length + self.n_outputs)[0], True
        self.mixed, self.tail = &self.state[self.n_outputs * self.n], &self.state[length]
        self.weights, self.coupling = np.empty((2, self.n_outputs, self.n))
        self.factor = np.empty((self.n_outputs,) * 2)
        self.means = np.zeros((self.size, self.n_outputs))
        self.gradient, self.diagonal, self.products = np.empty((3, self.size))
        self.positions, self.missing = np.empty((2, self.size), np.intp)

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

    cdef int refresh(self, const Point *point, bint will_factor, Pulse pulse) except -1 nogil:
        """Takes the curvature at the last `reset`."""
        cdef idx length = self.n_outputs * self.n * sizeof(double)
        memcpy(&self.weights[0, 0], &self.fit.curvature[0, 0], length)
        memcpy(&self.coupling[0, 0], &self.fit.coupling[0, 0], length * self.is_coupled)
        memcpy(&self.factor[0, 0], &self.fit.factor[0, 0], self.n_outputs**2 * sizeof(double))
        self.missed_work = 0
        self.diagonal[:] = -1
        self.positions[:] = -1
        cdef double count = point.n_nonzero + point.n_waiting
        if will_factor and self.n * count**2 > WORTH_TABULATING:
            with gil:
                if isinstance(self.columns, DenseColumns):
                    self.tabulate(point, pulse)
        return 0

    cdef int tabulate(self, const Point *point, Pulse pulse) except -1:
        cdef idx count = 0, k, j, v
        # Crossing an entrant later reads all the columns, which is slow if they outgrow the cache.
        cdef bint takes_all = self.n > 4 * self.width and 3 * point.n_nonzero > self.size
        if self.table is None:
            self.table = Table(self.columns, pulse)
            self.table.slots = np.empty(self.size + self.n_outputs, np.intp)
            self.table.starts = np.zeros(self.n_outputs + 1, np.intp)
        for k in range(self.n_outputs):
            self.table.slots[count] = -1
            count += 1
            for j in range(self.width):
                v = k * self.width + j
                if takes_all or point.coefs[v] != 0 or (
                    fabs(point.correlations[v]) > NEARLY_IN * point.lam * point.terms[v].l1
                ):
                    self.positions[v], self.table.slots[count] = count, j
                    count += 1
            self.table.starts[k + 1] = count
        self.table.is_rough = self.n_outputs == 1 and count > 40 and not self.fit.needs_care
        return self.table.fill(self.weights, self.coupling if self.is_coupled else None)

    cdef void prepare(self, idx v) noexcept nogil:
        """Works out how the intercepts follow variable v, and its curvature net of that."""
        if self.diagonal[v] >= 0:
            return
        cdef idx k = v // self.width, j = v % self.width, other
        cdef double *means = &self.means[v, 0]
        cdef double curvature
        if self.fit.has_intercept:
            for other in range(self.n_outputs):
                if self.positions[v] >= 0:
                    means[other] = self.table.at(self.positions[v], self.table.starts[other])
                    continue
                means[other] = self.columns.dot(j, &self.weights[k, 0]) if other == k else 0
                if self.is_coupled:
                    means[other] -= self.columns.dot_weighted(
                        j, &self.coupling[k, 0], &self.coupling[other, 0]
                    )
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

    cdef double steepest(self) noexcept nogil:
        if not self.fit.loss < NEARLY_PERFECT * self.fit.null_loss:
            return self.unit
        cdef double largest = 0, own
        cdef idx k, i
        for k in range(self.n_outputs):
            for i in range(self.n):
                own = self.fit.curvature[k, i] / (self.fit.weights[i] + DBL_MIN)
                largest = max(largest, own * (1 - own) if self.is_coupled else own)
        return min(4 * largest, self.unit)

    cdef void cross(self, idx v, const idx *others, idx count, double *out) noexcept nogil:
        cdef idx k = v // self.width, j = v % self.width, n_missing = 0, i, other, output
        cdef idx *missing = &self.missing[0]
        cdef double *products = &self.products[0]
        cdef Weighting weighting
        self.prepare(v)
        for i in range(count):
            self.prepare(others[i])
        for i in range(count):
            if self.positions[v] < 0 or self.positions[others[i]] < 0:
                missing[n_missing], products[n_missing] = others[i], 0
                n_missing += 1
        self.missed_work += 2.0 * n_missing * self.columns.cross_cost(j) * (self.table is not None)
        for output in range(self.n_outputs if n_missing else 0):
            if output == k:
                weighting = Weighting(1, &self.weights[k, 0], NULL)
                self.columns.cross(j, weighting, missing, n_missing, products)
            if self.is_coupled:
                weighting = Weighting(-1, &self.coupling[k, 0], &self.coupling[output, 0])
                self.columns.cross(j, weighting, missing, n_missing, products)
            for i in range(n_missing):
                missing[i] -= self.width  # so that the next output's variables are columns
        for i in range(count):
            other = others[i]
            if self.positions[v] < 0 or self.positions[other] < 0:
                out[i] = products[0]
                products += 1
            else:
                out[i] = self.table.at(self.positions[v], self.positions[other])
            for output in range(self.n_outputs):
                out[i] -= self.means[v, output] * self.means[other, output]

    cdef int prepare_crosses(self) except -1 nogil:
        return self.columns.prepare_crosses()

    cdef double update_cost(self, idx v) noexcept nogil:
        return (2.5 + 2.5 * self.is_coupled) * self.columns.cost(v % self.width)

    cdef double cross_cost(self, idx v) noexcept nogil:
        return 8 * self.n_outputs + self.columns.cross_cost(v % self.width) / 3

    cdef int record(self) except -1:
        """Keeps the intercepts and residuals of the last `reset`."""
        self.intercepts.append(np.array(self.fit.intercepts))
        if not self.keeps_residuals:
            self.residuals.clear()
        self.residuals.append(np.array(self.fit.residuals))
        return 0
