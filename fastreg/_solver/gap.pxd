from libc.float cimport DBL_EPSILON

from fastreg._simd.kernels cimport idx
from fastreg._solver.penalty cimport Term
from fastreg._solver.quadratic cimport Quadratic


cdef struct Point:
    # A candidate solution on the working set.
    idx size
    const Term *terms
    double *coefs
    double *correlations  # of each column with the residual: minus the loss's gradient
    double lam, loss, pearson, y_norm, unit, steepest
    # With groups, `members` orders the variables: block g from starts[g], then the lone ones.
    idx n_blocks
    const idx *starts
    const idx *members
    double slack  # a column this near its threshold, as a fraction, may stay at zero
    # Set by `evaluate`:
    double objective, gap, shrinkage, noise, worst_pull
    idx n_nonzero, n_waiting


cdef void evaluate(Quadratic quadratic, Point *point) noexcept nogil
cdef void measure(Point *point) noexcept nogil
cdef double block_norm(const Point *point, idx block) noexcept nogil
cdef double block_entry(const Point *point, idx block) noexcept nogil


cdef inline double slope_noise(double y_norm, double unit, double size) noexcept nogil:
    """The rounding error of a slope, for coefficients whose sizes sum to `size`."""
    return 16 * DBL_EPSILON * (y_norm + unit * size)


cdef inline idx first_lone(const Point *point) noexcept nogil:
    return point.starts[point.n_blocks] if point.n_blocks else 0


cdef inline idx variable(const Point *point, idx position) noexcept nogil:
    return point.members[position] if point.n_blocks else position


cdef inline double pull_floor(const Point *point, idx j) noexcept nogil:
    return point.noise + point.slack * point.lam * point.terms[j].l1
