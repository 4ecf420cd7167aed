"""The Newton finish: an active-set method that solves the sign-fixed system exactly."""

from libc.math cimport fabs
from libc.stdlib cimport qsort
from libc.string cimport memset

from fastreg._solver.gap cimport pull_floor
from fastreg._solver.penalty cimport Term, clip, is_free, pull
from fastreg._solver.pulse cimport Pulse

import numpy as np

cdef enum:
    LEAST_INTAKE = 4
    # Past this many removals it is cheaper to factor the tail again.
    MOST_REMOVALS = 48


cdef int strongest_first(const void *a, const void *b) noexcept nogil:
    cdef const Candidate *first = <const Candidate *>a
    cdef const Candidate *second = <const Candidate *>b
    if fabs(first.force) == fabs(second.force):
        return 1 if first.slot > second.slot else -1
    return 1 if fabs(first.force) < fabs(second.force) else -1


cdef class Newton:
    """Each member of the factor moves within [floor, ceiling], where its penalty is smooth."""

    def __init__(self, Pulse pulse):
        self.cholesky = Cholesky(pulse)
        self.intake = 4 * LEAST_INTAKE

    cdef int resize(self, idx size) except -1:
        cdef double[:, ::1] vectors = np.empty((4, size))
        self.rhs, self.floor, self.ceiling = vectors[0], vectors[1], vectors[2]
        self.direction = vectors[3]
        self.entrants = np.empty(size, np.intp)
        self.is_member = np.empty(size, np.uint8)
        self.candidate_bytes = np.empty(size * sizeof(Candidate), np.uint8)
        return 0

    cdef void forget(self) noexcept nogil:
        self.cholesky.size = 0

    cdef double release(self, const Point *point) noexcept nogil:
        """Removes the members that are no longer free, and all if their ridge is out of date."""
        cdef idx i, j, first = -1, count = 0, size = self.cholesky.size
        for i in range(size):
            j = self.cholesky.members[i]
            if point.terms[j].l2 > 0 and point.lam != self.cholesky.ridge_lambda:
                size = i
                break
            if not is_free(&point.terms[j], point.coefs[j]):
                first, count = i if count == 0 else first, count + 1
        self.cholesky.ridge_lambda = point.lam
        self.cholesky.size = first if count > MOST_REMOVALS else size
        for i in range(self.cholesky.size - 1 if count else -1, -1, -1):
            j = self.cholesky.members[i]
            if not is_free(&point.terms[j], point.coefs[j]):
                self.cholesky.remove(i)
        return <double>count * size * size / 4

    cdef inline void open_interval(self, const Point *point, idx j, double side) noexcept nogil:
        """Lets coefficient j move on the side of zero that `side` is on."""
        cdef const Term *term = &point.terms[j]
        cdef double threshold = point.lam * term.l1
        self.floor[j] = 0 if side > 0 and threshold > 0 else term.lower
        self.ceiling[j] = 0 if side < 0 and threshold > 0 else term.upper
        self.rhs[j] = (
            point.correlations[j] - point.lam * term.l2 * point.coefs[j]
            - (threshold if side > 0 else -threshold)
        )

    cdef double step(
        self, Quadratic quadratic, Point *point, const double *forecast
    ) except -1 nogil:
        """Admits the columns that `forecast` correlations pull in, and descends. Returns work."""
        cdef Candidate *candidates = <Candidate *>&self.candidate_bytes[0]
        cdef idx i, j, n_free = 0, n_candidates = 0
        cdef double coef, force, work = self.release(point)
        memset(&self.is_member[0], 0, point.size)
        for i in range(self.cholesky.size):
            j = self.cholesky.members[i]
            self.is_member[j] = True
            self.open_interval(point, j, point.coefs[j])

        for j in range(point.size):
            coef = point.coefs[j]
            if self.is_member[j]:
                continue
            if coef == 0 and fabs(forecast[j]) <= point.lam * point.terms[j].l1:
                continue
            if is_free(&point.terms[j], coef):
                self.open_interval(point, j, coef)
                self.entrants[n_free] = j
                n_free += 1
                continue
            force = pull(&point.terms[j], point.lam, coef, forecast[j])
            if fabs(force) > pull_floor(point, j):
                self.open_interval(point, j, coef if coef != 0 else force)
                candidates[n_candidates] = Candidate(force, j)
                n_candidates += 1

        # Correlated columns are pulled together though few stay, so take only the strongest.
        qsort(candidates, n_candidates, sizeof(Candidate), strongest_first)
        cdef idx taken = min(n_candidates, self.intake), settled = self.cholesky.size + n_free
        for i in range(taken):
            self.entrants[n_free + i] = candidates[i].slot
        # The strongest enters even if it depends on the members: it then replaces one of them.
        self.cholesky.extend(
            quadratic, point, &self.rhs[0], &self.entrants[0], n_free + taken, n_free + 1
        )
        cdef idx offered = self.cholesky.size - settled
        work += <double>self.cholesky.size * self.cholesky.size * (1 + (n_free + taken) / 8.0)
        work += self.descend(point)

        cdef idx stayed = 0
        for i in range(taken):
            stayed += point.coefs[candidates[i].slot] != 0
        if taken < n_candidates and 2 * stayed >= offered:
            self.intake *= 2
        elif 3 * stayed < offered:
            self.intake = max(LEAST_INTAKE, (self.intake + offered) // 3)
        return work

    cdef double descend(self, Point *point) except -1 nogil:
        """Steps towards the members' optimum, dropping each that reaches its interval's end."""
        cdef double *direction = &self.direction[0]
        cdef double remaining = 1, step, room, end, work = 0
        cdef idx i, j, blocker
        while True:
            self.cholesky.solve(remaining, direction)
            step, blocker = 1, -1
            for i in range(self.cholesky.size):
                j = self.cholesky.members[i]
                end = point.coefs[j] + step * direction[i]
                if end < self.floor[j] or end > self.ceiling[j]:
                    room = clip(end, self.floor[j], self.ceiling[j]) - point.coefs[j]
                    step, blocker = room / direction[i], i
            for i in range(self.cholesky.size - 1, -1, -1):
                j = self.cholesky.members[i]
                point.coefs[j] = clip(
                    point.coefs[j] + step * direction[i], self.floor[j], self.ceiling[j]
                )
                if blocker < 0:
                    continue
                end = self.ceiling[j] if direction[i] > 0 else self.floor[j]
                if i == blocker or point.coefs[j] == end:
                    point.coefs[j] = end
                    self.cholesky.remove(i)
            if blocker < 0:
                return work
            remaining *= 1 - step
            work += <double>self.cholesky.size * self.cholesky.size
            self.cholesky.pulse.spend(<double>self.cholesky.size * self.cholesky.size)
