# One coefficient's penalty: lam * (l1 * |b| + l2 * b**2 / 2), for b in [lower, upper].

from libc.math cimport fabs


cdef struct Term:
    double l1, l2, lower, upper


cdef inline double penalty(const Term *term, double lam, double coef) noexcept nogil:
    return lam * term.l1 * fabs(coef) + 0.5 * lam * term.l2 * coef * coef


cdef inline double clip(double value, double lower, double upper) noexcept nogil:
    return min(max(value, lower), upper)


cdef inline double shrink(
    const Term *term, double lam, double target, double curvature
) noexcept nogil:
    """The b that minimizes curvature * b**2 / 2 - target * b + penalty(b): soft-thresholding."""
    cdef double threshold = lam * term.l1
    cdef double shrunk = target - clip(target, -threshold, threshold)
    return clip(shrunk / (curvature + lam * term.l2), term.lower, term.upper)


cdef inline double keep_side(
    const Term *term, double coef, double proposal
) noexcept nogil:
    """`proposal`, held to the stretch around `coef` on which the penalty is smooth."""
    if not is_free(term, coef):
        return coef
    return clip(
        proposal,
        0 if coef > 0 and term.l1 > 0 else term.lower,
        0 if coef < 0 and term.l1 > 0 else term.upper,
    )


cdef inline bint is_free(const Term *term, double coef) noexcept nogil:
    return coef != 0 and term.lower < coef < term.upper


cdef inline double pull(
    const Term *term, double lam, double coef, double correlation
) noexcept nogil:
    """The steepest feasible rate of descent, signed by its direction; 0 at the optimum."""
    cdef double slope = correlation - lam * term.l2 * coef, threshold = lam * term.l1
    cdef double upwards = slope - (threshold if coef >= 0 else -threshold)
    cdef double downwards = slope + (threshold if coef <= 0 else -threshold)
    if upwards > 0 and coef < term.upper:
        return upwards
    if downwards < 0 and coef > term.lower:
        return downwards
    return 0
