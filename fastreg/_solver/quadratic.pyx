"""The loss |y - Z b|**2 / 2 on the working set's unit-norm columns Z, in each of its forms."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._simd.kernels cimport aligned_rows, row_stride, simd


cdef class Quadratic:
    """Tracks one b through a `state` that is affine in b, so states can be blended as b's are."""

    cdef void reset(self, const double *coefs) noexcept nogil:
        """Computes the state afresh."""

    cdef void move(self, idx j, double step) noexcept nogil:
        """Follows b[j] += step."""

    cdef double correlation(self, idx j) noexcept nogil:
        """Z[:, j] @ (y - Z b)"""

    cdef void correlations(self, double *out) noexcept nogil:
        cdef idx j
        for j in range(self.size):
            out[j] = self.correlation(j)

    cdef double loss(self, const double *coefs) noexcept nogil:
        """The loss at the tracked b, which is `coefs`."""

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        """out = Z[:, others].T @ Z[:, j]"""

    cdef double update_cost(self, idx j) noexcept nogil:
        """The work of one `correlation` and one `move`, in vectorized multiply-adds."""

    cdef double cross_cost(self, idx j) noexcept nogil:
        """The work that column j adds to a `cross`."""


cdef class GramQuadratic(Quadratic):
    """Held as Z'Z and Z'y. The state is the correlations."""

    cdef const double[:, :] gram
    cdef const double[::1] zy

    def __init__(self, const double[:, :] gram, const double[::1] zy, double yy):
        self.gram, self.zy, self.size, self.y_norm = gram, zy, zy.shape[0], sqrt(yy)
        self.state = aligned_rows(1, self.size)[0]

    cdef void reset(self, const double *coefs) noexcept nogil:
        memcpy(&self.state[0], &self.zy[0], self.size * sizeof(double))
        simd.subtract_rows(
            &self.gram[0, 0], row_stride(self.gram), coefs, self.size, &self.state[0], self.size
        )

    cdef void move(self, idx j, double step) noexcept nogil:
        simd.axpy(-step, &self.gram[j, 0], &self.state[0], self.size)

    cdef double correlation(self, idx j) noexcept nogil:
        return self.state[j]

    cdef void correlations(self, double *out) noexcept nogil:
        memcpy(out, &self.state[0], self.size * sizeof(double))

    cdef double loss(self, const double *coefs) noexcept nogil:
        cdef double explained = (
            simd.dot(coefs, &self.zy[0], self.size) + simd.dot(coefs, &self.state[0], self.size)
        )
        return 0.5 * max(self.y_norm * self.y_norm - explained, 0)

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        cdef const double *row = &self.gram[j, 0]
        cdef idx i
        for i in range(count):
            out[i] = row[others[i]]

    cdef double update_cost(self, idx j) noexcept nogil:
        return self.size + 100

    cdef double cross_cost(self, idx j) noexcept nogil:
        return 4


cdef class DenseQuadratic(Quadratic):
    """Held as the rows of Z', for working sets far wider than n. The state is the residual."""

    cdef const double[:, :] columns
    cdef const double[::1] y
    cdef idx n

    def __init__(self, const double[:, :] columns, const double[::1] y):
        self.columns, self.y, self.size, self.n = columns, y, columns.shape[0], y.shape[0]
        self.y_norm = sqrt(simd.dot(&y[0], &y[0], self.n))
        self.state = aligned_rows(1, self.n)[0]

    cdef void reset(self, const double *coefs) noexcept nogil:
        memcpy(&self.state[0], &self.y[0], self.n * sizeof(double))
        simd.subtract_rows(
            &self.columns[0, 0], row_stride(self.columns), coefs, self.size, &self.state[0], self.n
        )

    cdef void move(self, idx j, double step) noexcept nogil:
        simd.axpy(-step, &self.columns[j, 0], &self.state[0], self.n)

    cdef double correlation(self, idx j) noexcept nogil:
        return simd.dot(&self.columns[j, 0], &self.state[0], self.n)

    cdef double loss(self, const double *coefs) noexcept nogil:
        return 0.5 * simd.dot(&self.state[0], &self.state[0], self.n)

    cdef void cross(self, idx j, const idx *others, idx count, double *out) noexcept nogil:
        cdef idx i
        for i in range(count):
            out[i] = simd.dot(&self.columns[others[i], 0], &self.columns[j, 0], self.n)

    cdef double update_cost(self, idx j) noexcept nogil:
        return 1.5 * self.n + 100

    cdef double cross_cost(self, idx j) noexcept nogil:
        return self.n + 20
