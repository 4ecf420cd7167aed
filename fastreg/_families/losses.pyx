"""Each family's negative log-likelihood under its canonical link."""

from libc.math cimport fabs
from libc.string cimport memcpy

from fastreg._simd.kernels cimport simd

import numpy as np

TRACE = 1e-9


cdef class Family:
    """A loss in the linear predictors eta, whose gradient is mean - y.

    Its Hessian in one row's outputs is diag(curvature), less outer(mean, mean) if `is_coupled`.
    Its dual enters only through Pearson's statistic, which bounds it (see gap.pyx).
    Arrays that Python passes have the outputs along their last axis.
    """

    largest_mean = np.inf

    cdef void evaluate(self, const Rows *rows) noexcept nogil:
        """Sets the mean, the curvature and the loss."""

    def terms(self, eta, Y=0.0):
        """The mean, the curvature and the loss, each shaped like `eta`."""
        shape = np.shape(eta)
        arrays = np.empty((5, shape[len(shape) - 1], *shape[:len(shape) - 1]))
        by_row = np.moveaxis(arrays, 1, -1)
        by_row[0], by_row[1] = eta, Y
        cdef double[:, ::1] flat = arrays.reshape(5, -1)
        cdef idx n_outputs = arrays.shape[1]
        cdef Rows rows = Rows(
            n_outputs, flat.shape[1] // n_outputs,
            &flat[0, 0], &flat[1, 0], &flat[2, 0], &flat[3, 0], &flat[4, 0],
        )
        with nogil:
            self.evaluate(&rows)
        return by_row[2:]

    def mean(self, eta):
        return np.ascontiguousarray(self.terms(eta)[0])

    def deviances(self, eta, Y):
        """Twice the loss over the least that any eta gives, for each output."""
        return 2 * (self.terms(eta, Y)[2] - self.least_loss(Y))

    def reachable(self, Y, weights):
        """Y, but with a trace of each outcome that never occurs, to keep its intercept finite."""
        return Y + TRACE * (Y @ weights == 0)[:, None]


cdef class Gaussian(Family):
    """Least squares is its own quadratic model, so the solver never calls `evaluate` on it."""

    name = "gaussian"

    def mean(self, eta):
        return eta

    def deviances(self, eta, Y):
        errors = eta - Y
        return np.square(errors, out=errors)

    def largest_curvature(self, Y):
        return 1.0


cdef class Binomial(Family):
    """log(1 + exp(eta)) - y eta"""

    name = "binomial"
    largest_mean = 1.0

    cdef void evaluate(self, const Rows *rows) noexcept nogil:
        cdef idx size = rows.n_outputs * rows.n, i
        cdef const double *eta = rows.eta
        cdef const double *y = rows.y
        cdef double *mean = rows.mean
        cdef double *curvature = rows.curvature
        cdef double *loss = rows.loss
        cdef double odds, likelier
        for i in range(size):
            mean[i] = -fabs(eta[i])
        simd.exponentials(mean, size)
        for i in range(size):
            odds = mean[i]
            loss[i] = likelier = 1 / (1 + odds)
            curvature[i] = odds * likelier * likelier
            mean[i] = (1 if eta[i] > 0 else odds) * likelier
        simd.logarithms(loss, size)
        for i in range(size):
            loss[i] = ((1.0 if eta[i] > 0 else 0.0) - y[i]) * eta[i] - loss[i]

    def link(self, mean):
        return np.log(mean / (1 - mean))

    def least_loss(self, Y):
        return entropy(Y) + entropy(1 - Y)

    def largest_curvature(self, Y):
        return 0.25

    def reachable(self, Y, weights):
        return Family.reachable(self, Y, weights) - TRACE * ((1 - Y) @ weights == 0)[:, None]


cdef class Poisson(Family):
    """exp(eta) - y eta"""

    name = "poisson"

    cdef void evaluate(self, const Rows *rows) noexcept nogil:
        cdef idx size = rows.n_outputs * rows.n, i
        memcpy(rows.mean, rows.eta, size * sizeof(double))
        simd.exponentials(rows.mean, size)
        memcpy(rows.curvature, rows.mean, size * sizeof(double))
        for i in range(size):
            rows.loss[i] = rows.mean[i] - rows.y[i] * rows.eta[i]

    def link(self, mean):
        return np.log(mean)

    def least_loss(self, Y):
        return Y + entropy(Y)

    def largest_curvature(self, Y):
        """There is no bound, but a fit that descends has little reason to exceed the data."""
        return float(Y.max()) or 1.0


cdef class Multinomial(Family):
    """-sum(y log(softmax(eta)))"""

    name = "multinomial"

    def __init__(self):
        self.is_coupled = True

    cdef void evaluate(self, const Rows *rows) noexcept nogil:
        cdef idx n = rows.n, size = rows.n_outputs * n, i, k
        cdef const double *eta = rows.eta
        cdef double *mean = rows.mean
        cdef double *loss = rows.loss
        # Until the end, the curvature's first row holds a value for each row of the data.
        cdef double *shared = rows.curvature
        memcpy(shared, eta, n * sizeof(double))
        for k in range(1, rows.n_outputs):
            for i in range(n):
                shared[i] = max(shared[i], eta[k * n + i])
        for k in range(rows.n_outputs):
            for i in range(n):
                loss[k * n + i] = mean[k * n + i] = eta[k * n + i] - shared[i]
        simd.exponentials(mean, size)
        memcpy(shared, mean, n * sizeof(double))
        for k in range(1, rows.n_outputs):
            simd.axpy(1, mean + k * n, shared, n)
        for k in range(rows.n_outputs):
            for i in range(n):
                mean[k * n + i] /= shared[i]
        simd.logarithms(shared, n)
        for k in range(rows.n_outputs):
            for i in range(n):
                loss[k * n + i] = rows.y[k * n + i] * (shared[i] - loss[k * n + i])
        memcpy(rows.curvature, mean, size * sizeof(double))

    def link(self, mean):
        return np.log(mean)

    def least_loss(self, Y):
        return entropy(Y)

    def largest_curvature(self, Y):
        return 0.5

    def reachable(self, Y, weights):
        Y = Family.reachable(self, Y, weights)
        return Y / Y.sum(axis=0)


def entropy(x):
    return -x * np.log(np.where(x > 0, x, 1))


FAMILIES = {kind.name: kind() for kind in (Gaussian, Binomial, Poisson, Multinomial)}
