from fastreg._simd.kernels cimport idx
from fastreg._solver.penalty cimport Term
from fastreg._solver.quadratic cimport Quadratic


cdef struct Point:
    # A candidate solution on the working set.
    idx size
    const Term *terms
    double *coefs
    double *correlations  # of each column with the residual: minus the loss's gradient
    double lam, loss, y_norm
    double slack  # a column this near its threshold, as a fraction, may stay at zero
    # Set by `evaluate`:
    double objective, gap, noise, worst_pull
    idx n_nonzero, n_waiting


cdef void evaluate(Quadratic quadratic, Point *point) noexcept nogil


cdef inline double pull_floor(const Point *point, idx j) noexcept nogil:
    return point.noise + point.slack * point.lam * point.terms[j].l1
