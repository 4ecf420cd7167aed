"""Solves one lambda on the working set, by sweeps or Newton steps as counted work advises."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from fastreg._solver.blocks cimport BlockNewton, BlockSweeper
from fastreg._solver.gap cimport evaluate, measure
from fastreg._solver.penalty cimport Term, keep_side
from fastreg._solver.secant cimport is_smooth
from fastreg._solver.tied cimport TiedNewton

import numpy as np

cdef enum:
    LARGEST_FACTOR = 6000
    # A factor built now also serves about this many later lambdas, unless a ridge term outdates it.
    FACTOR_LIFE = 8
    # Newton rounds at one lambda after which sweeps join in.
    PATIENCE = 40
    # Rounds that even fresh curvature takes, so that stale curvature is little to blame for them.
    FRESH_ROUNDS = 3

# The least share of the gap that PATIENCE rounds must close.
cdef double SLOWEST_PROGRESS = 1e-3


cdef class PointSolver:
    """Lives for a whole path, so that the Cholesky factor outlasts changes of the working set.

    With another family or with blocks, each step solves only a model of the objective, so a line
    search follows it. The model's curvature is renewed once the `regret`, which is the work that
    stale curvature has cost, would have paid for that.
    """

    def __init__(self, str method, idx max_iter, team):
        self.pulse = Pulse(team)
        self.method, self.may_factor = method, method == "auto"
        self.max_iter = max_iter
        self.expected_sweeps = 16

    cdef int take_up(self, Quadratic quadratic, const double[:, ::1] terms, blocks) except -1:
        """Turns to a new working set. The caller keeps `terms` alive."""
        cdef Point *point = &self.point
        cdef idx size = quadratic.size, j
        cdef const idx[::1] starts, members
        self.quadratic, self.sweeper, self.secant, self.blocks = quadratic, None, None, blocks
        self.likelihood = quadratic if isinstance(quadratic, Likelihood) else None
        self.is_exact = self.likelihood is None and blocks is None
        cdef double[:, ::1] vectors = np.zeros((3, size))
        self.correlations, self.before, self.miss = vectors[0], vectors[1], vectors[2]
        point.size, point.y_norm, point.terms = size, quadratic.y_norm, <const Term *>&terms[0, 0]
        point.correlations, point.unit = &self.correlations[0], quadratic.unit
        if blocks is not None:
            starts, members = blocks.starts, blocks.members
            point.n_blocks, point.starts, point.members = len(starts) - 1, &starts[0], &members[0]
        if self.newton is None:
            self.n_tied = 1 if blocks is None else blocks.n_tied
            self.newton = (
                TiedNewton(self.pulse, self.n_tied) if self.n_tied > 1
                else (Newton if blocks is None else BlockNewton)(self.pulse)
            )
        self.newton.resize(size)
        if self.method in ("ista", "fista"):
            self.proximal = Proximal(quadratic, self.method == "fista")
        if self.likelihood is not None:
            self.regret = INFINITY
            if self.may_factor and is_smooth(point):
                self.secant = Secant(size, quadratic.unit)
        self.has_ridge, self.n_solved = False, 0
        self.work = self.swept = self.column_cost = 0
        for j in range(size):
            self.has_ridge |= point.terms[j].l2 > 0
        return 0

    def forget(self, const idx[::1] slots):
        """Drops from the factor the slots that other columns are about to take, or all of them."""
        if self.newton is None:
            return
        if slots is None:
            self.newton.forget()
            return
        cdef unsigned char[::1] leaves = np.zeros(self.point.size + 1, np.uint8)
        cdef idx i
        for i in range(slots.shape[0]):
            leaves[slots[i]] = True
        for i in range(self.newton.cholesky.size - 1, -1, -1):
            if leaves[self.newton.cholesky.members[i]]:
                self.newton.cholesky.remove(i)

    cdef int spend(self, double work) except -1 nogil:
        self.iterations += 1
        self.work += work
        return self.pulse.spend(work)

    cdef int solve_point(
        self, double tolerance, const double *forecast, const double *start, bint is_guess
    ) except -1 nogil:
        cdef Point *point = &self.point
        cdef idx rounds = 0, j
        cdef bint is_forecast, was_aimed = False
        cdef double budget, sweeps, spent = 0, objective = INFINITY, least_pull = INFINITY
        cdef bint is_evaluated = (
            self.blocks is not None or self.proximal is not None or (is_guess and not self.is_exact)
        )
        self.iterations = 0
        if not self.is_exact:
            measure(point)
        if is_evaluated:
            self.begin_at(start)
            forecast = point.correlations
        if self.proximal is not None:
            return self.run_proximal(tolerance)
        # Costs change slowly along a path.
        if point.size > 200 or self.n_solved % 4 == 0 or not self.column_cost:
            self.count_costs()
        cdef double life = 1 if self.has_ridge else FACTOR_LIFE if self.is_exact else 3
        if self.newton_cost(life) > self.expected_sweeps * self.column_cost:
            if not is_evaluated:
                self.begin_at(start)
            # Sweep until that has cost as much as Newton would: never worse than twice the best.
            while point.gap > tolerance and self.iterations < self.max_iter:
                budget = self.newton_cost(1) - spent
                if budget <= 0:
                    break
                if self.secant is not None:
                    spent += self.take_secant_step()
                else:
                    self.renew_if_due(0, False)
                    spent += self.run_sweeps(tolerance, budget)
                    rounds += 1
                self.regret += spent
                self.count_costs()
            # Each look at the gap costs a sweep or so, and new curvature as much again.
            sweeps = spent / self.column_cost + rounds * (0 if self.is_exact else 3)
            self.expected_sweeps = max(sweeps, 4) * (1 if point.gap <= tolerance else 4)
            if point.gap <= tolerance:
                return 0
            forecast, rounds = point.correlations, 0

        while self.iterations < self.max_iter:
            if not self.is_exact:
                if point.gap <= tolerance and point.n_waiting == 0:
                    break
                self.renew_if_due(self.factor_cost(0), True)
                if self.blocks is not None:
                    # Which blocks are in should be settled before they are factored.
                    budget = self.factor_cost(0) / 4 if self.regret == 0 else 0
                    self.run_sweeps(tolerance, max(budget, self.column_cost))
            self.mark()
            is_forecast = not self.is_exact and forecast != point.correlations
            if is_forecast:
                # The gradient follows its trend as the coefficients do, which saves evaluating it.
                memcpy(point.coefs, start, point.size * sizeof(double))
                memcpy(point.correlations, forecast, point.size * sizeof(double))
            spent = self.newton.step(self.quadratic, point, forecast) + self.column_cost
            self.spend(spent)
            self.swept += spent * (self.n_tied > 1)
            if is_forecast:
                self.correct_aim()
                was_aimed = True
            self.settle()
            forecast = point.correlations
            rounds += 1
            self.regret += spent * (1 if rounds > FRESH_ROUNDS else 0.15)
            if rounds == PATIENCE // 4 and self.likelihood is not None:
                self.likelihood.fit.needs_care, self.regret = True, INFINITY
            # Finding the exact support takes only a round or two more than the gap asks for.
            if point.gap <= tolerance and (point.n_waiting == 0 or rounds >= PATIENCE):
                break
            if rounds % PATIENCE == 0:
                # Rounding has stalled it. An exact method takes over: see certificate.py.
                if not (
                    objective - point.objective > SLOWEST_PROGRESS * point.gap * point.objective
                    or point.worst_pull < least_pull / 2
                ):
                    break
                objective, least_pull = point.objective, min(least_pull, point.worst_pull)
            if rounds >= PATIENCE and self.iterations < self.max_iter:
                self.run_sweeps(tolerance, 4 * self.column_cost)
        for j in range(point.size * was_aimed):
            self.miss[j] += point.coefs[j]
        return 0

    cdef void correct_aim(self) noexcept nogil:
        """A first step misses by much what the last lambda's did. Leaves `miss` to be added to."""
        cdef Point *point = &self.point
        cdef double coef
        cdef idx j
        for j in range(point.size):
            coef = point.coefs[j]
            point.coefs[j] = keep_side(&point.terms[j], coef, coef + self.miss[j])
            self.miss[j] = -coef

    cdef void begin_at(self, const double *start) noexcept nogil:
        self.mark()
        memcpy(self.point.coefs, start, self.point.size * sizeof(double))
        self.settle()

    cdef int renew_if_due(self, double cost, bint will_factor) except -1 nogil:
        cdef double missed = 0 if self.likelihood is None else self.likelihood.missed_work
        if self.is_exact or self.regret + missed < cost:
            return 0
        self.regret = 0
        self.newton.forget()
        if self.likelihood is not None:
            self.likelihood.refresh(&self.point, will_factor, self.pulse)
            if self.sweeper is not None:
                self.sweeper.forget_curvature()
        return 0

    cdef void mark(self) noexcept nogil:
        """Remembers the evaluated point, for `settle` to fall back on."""
        if not self.is_exact:
            memcpy(&self.before[0], self.point.coefs, self.point.size * sizeof(double))
            self.objective_before = self.point.objective
        if self.likelihood is not None:
            self.likelihood.fit.mark()

    cdef void settle(self) noexcept nogil:
        """Evaluates the point after a step, shortened until the objective does not rise."""
        cdef Point *point = &self.point
        cdef double ceiling = self.objective_before + 64 * point.noise * point.y_norm / point.unit
        cdef double share = 0.5
        cdef idx j
        evaluate(self.quadratic, point)
        while not (self.is_exact or point.objective <= ceiling or share == 0):
            self.regret, share = INFINITY, share if share > 1e-3 else 0
            for j in range(point.size):
                point.coefs[j] = self.before[j] + (
                    share * (point.coefs[j] - self.before[j]) if share else 0  # it may be NaN
                )
            if self.likelihood is not None:
                self.likelihood.fit.fall_back()
            evaluate(self.quadratic, point)
            share *= 0.6

    cdef double take_secant_step(self) except -1 nogil:
        self.mark()
        self.secant.step(&self.point)
        self.settle()
        self.secant.learn(&self.point)
        self.spend(self.column_cost / 2)
        return self.column_cost / 2

    cdef int run_proximal(self, double tolerance) except -1 nogil:
        cdef Point *point = &self.point
        self.proximal.restart(point)
        while point.gap > tolerance and self.iterations < self.max_iter:
            self.proximal.step(self.quadratic, point)
            self.spend(point.size * self.quadratic.update_cost(0))
        return 0

    cdef void count_costs(self) noexcept nogil:
        """What it costs to update each column of the support once, and to cross one with all."""
        cdef Point *point = &self.point
        cdef double growth = (1.0 + point.n_nonzero + point.n_waiting) / (1 + point.n_nonzero)
        cdef double updates = self.quadratic.update_cost(0), crosses = self.quadratic.cross_cost(0)
        cdef idx j
        for j in range(1, point.size):
            if point.coefs[j] != 0:
                updates += self.quadratic.update_cost(j)
                crosses += self.quadratic.cross_cost(j)
        self.column_cost, self.cross_cost = growth * updates, growth * crosses

    cdef double factor_cost(self, double known) noexcept nogil:
        """The work of growing the factor from `known` columns to the support."""
        cdef double size = (self.point.n_nonzero + self.point.n_waiting) / self.n_tied
        return (
            (size * size * size - known * known * known) / (12 if self.n_tied == 1 else 3)
            + (size - known) * self.cross_cost / self.n_tied * (size + known) / (2 * size + 1)
        )

    cdef double newton_cost(self, double life) noexcept nogil:
        """The work of finishing this lambda by Newton, with the factor's spread over `life`."""
        cdef double size = (self.point.n_nonzero + self.point.n_waiting) / self.n_tied
        if not self.may_factor or size > LARGEST_FACTOR:
            return INFINITY
        cdef double known = 0 if self.has_ridge or not self.is_exact else self.newton.cholesky.size
        # A factor that outgrows the cache is slower to go through.
        cdef double solving = size * size * self.n_tied * (1 + size / 1000)
        cdef double rounds = 2.5 if self.blocks is None else 8, changes = size / 32
        return (
            self.factor_cost(min(known, size)) / life + rounds * (solving + self.column_cost)
            + changes * (solving / 4 + self.cross_cost) * (self.n_tied == 1)
        )

    cdef double run_sweeps(self, double tolerance, double budget) except -1 nogil:
        """Sweeps the active columns until the gap is worth measuring again. Returns its work."""
        cdef Point *point = &self.point
        if self.sweeper is None:
            with gil:
                self.sweeper = Sweeper(self.quadratic) if self.blocks is None else BlockSweeper(
                    self.quadratic, self.blocks.starts, self.n_tied > 1
                )
        self.mark()
        self.sweeper.choose_active(point)
        # The gap falls in step with the pull. Look up on the way, for columns that want to join.
        cdef double target = point.worst_pull * max(tolerance / point.gap, 1e-3)
        cdef double spent = 0, largest
        cdef idx limit = min(self.max_iter, self.iterations + 200)
        while True:
            largest = self.sweeper.sweep(point)
            spent += self.sweeper.cost
            self.spend(self.sweeper.cost)
            if largest <= target or spent >= budget or self.iterations >= limit:
                break
            self.sweeper.accelerate(point)
        self.settle()
        self.swept += spent
        return spent
