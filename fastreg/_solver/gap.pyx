"""The duality gap, which is the only stopping rule.

With the ridge term counted as part of the loss L, the primal is L(b) + sum_j t_j |b_j| within the
bounds. Let g be minus the gradient of L. The residual scaled by s is dual feasible once
s |g_j| <= t_j in every direction in which b_j may still move, and the gap there is

    (1 - s)**2 L + sum_j max(t_j |b_j| - s g_j b_j, 0).

For another family, L is half the deviance, and the first term is a Kullback-Leibler divergence:
at most (1 - s)**2 times Pearson's statistic, and by convexity at most (1 - s) L. For a block of
coefficients, |t b| and |g / t| are Euclidean norms.

Without any L1 term the residual itself is dual feasible, and the gap is at most the sum of each
squared pull over twice its ridge weight.

Each g_j is forgiven its rounding error, so an unpenalized column must be solved to that level.
certificate.py then adds what those errors may hide.
"""

from libc.math cimport INFINITY, fabs, sqrt

from fastreg._simd.kernels cimport simd
from fastreg._solver.penalty cimport is_free, pull


cdef void evaluate(Quadratic quadratic, Point *point) noexcept nogil:
    """Brings all that `point` knows up to date with its coefficients."""
    quadratic.reset(point.coefs)
    quadratic.correlations(point.correlations)
    point.loss = quadratic.loss(point.coefs)
    point.pearson = quadratic.pearson(point.loss)
    point.steepest = quadratic.steepest()
    measure(point)


cdef double block_norm(const Point *point, idx block) noexcept nogil:
    """The block's L1 term, over lambda."""
    cdef double squares = 0
    cdef idx i
    for i in range(point.starts[block], point.starts[block + 1]):
        squares += (point.terms[point.members[i]].l1 * point.coefs[point.members[i]])**2
    return sqrt(squares)


cdef double block_entry(const Point *point, idx block) noexcept nogil:
    """The least lambda at which the block's slopes are dual feasible."""
    cdef double squares = 0, slope
    cdef idx i, j
    for i in range(point.starts[block], point.starts[block + 1]):
        j = point.members[i]
        slope = point.correlations[j] - point.lam * point.terms[j].l2 * point.coefs[j]
        squares += (max(fabs(slope) - point.noise, 0) / point.terms[j].l1)**2
    return sqrt(squares)


cdef void measure(Point *point) noexcept nogil:
    cdef const Term *term
    cdef double lam = point.lam, coef, slope, threshold, force
    cdef double l1_part = 0, ridge_part = 0, mismatch = 0, shrinkage = 0, worst = 0, ridge_gap = 0
    cdef double norm, entry, aligned
    cdef idx i, j, block, n_nonzero = 0, n_waiting = 0
    cdef double size = simd.l1_norm(point.coefs, point.size)
    cdef double noise = slope_noise(point.y_norm, point.steepest, size)
    point.noise = noise

    for block in range(point.n_blocks):
        norm, entry, aligned = block_norm(point, block), block_entry(point, block), 0
        if entry > lam:
            shrinkage = max(shrinkage, 1 - lam / entry)
        elif norm == 0:
            continue
        for i in range(point.starts[block], point.starts[block + 1]):
            j = point.members[i]
            term, coef = &point.terms[j], point.coefs[j]
            slope = point.correlations[j] - lam * term.l2 * coef
            if norm > 0:
                n_nonzero += 1
                ridge_part += 0.5 * lam * term.l2 * coef * coef
                aligned += slope * coef + noise * fabs(coef)
                force = slope - lam * term.l1 * (term.l1 * coef / norm)
            else:
                n_waiting += entry > lam * (1 + point.slack)
                force = slope * (1 - lam / entry)
            worst = max(worst, fabs(force))
        l1_part += lam * norm
        mismatch += max(lam * norm - aligned, 0)
        ridge_gap = INFINITY

    for i in range(first_lone(point), point.size):
        j = variable(point, i)
        term, coef = &point.terms[j], point.coefs[j]
        threshold = lam * term.l1
        slope = point.correlations[j]
        if coef != 0:
            n_nonzero += 1
            slope -= lam * term.l2 * coef
            l1_part += threshold * fabs(coef)
            ridge_part += 0.5 * lam * term.l2 * coef * coef
            mismatch += max((threshold - noise) * fabs(coef) - slope * coef, 0)
        elif fabs(slope) <= threshold:
            continue
        force = pull(term, lam, coef, point.correlations[j])
        if fabs(force) <= noise:
            continue
        worst = max(worst, fabs(force))
        ridge_gap += force * force / (2 * lam * term.l2) if threshold == 0 else INFINITY
        n_waiting += not is_free(term, coef) and fabs(force) > pull_floor(point, j)
        if force * slope > 0 and fabs(slope) - noise > threshold:
            shrinkage = max(shrinkage, 1 - threshold / (fabs(slope) - noise))

    cdef double smooth = point.loss + ridge_part
    cdef double divergence = min(shrinkage * point.pearson, point.loss) + shrinkage * ridge_part
    cdef double gap = shrinkage * (divergence + l1_part) + mismatch
    if l1_part == 0 and ridge_part > 0:
        gap = min(gap, ridge_gap)
    point.objective, point.shrinkage = smooth + l1_part, shrinkage
    # Only a perfect fit needs a floor: any other gap is made of slopes, which have their own.
    cdef double floor = noise * point.y_norm / point.unit if lam == 0 else 0
    point.gap = 0 if gap <= floor else min(gap / point.objective, 1)
    if not point.objective < INFINITY:
        point.gap = 1
    point.worst_pull, point.n_nonzero, point.n_waiting = worst, n_nonzero, n_waiting
