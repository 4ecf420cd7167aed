"""Solves a run of lambdas on the working set, starting each from the trend of those before."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point, evaluate
from fastreg._solver.penalty cimport keep_side
from fastreg._solver.point_solver cimport PointSolver
from fastreg._solver.quadratic cimport Quadratic

import numpy as np

cdef enum:
    # A run of Newton steps may lose its factor when it ends, so it is not ended sooner.
    SHORTEST_RUN = 4

# The columns of the report that `Subproblem.solve` returns.
GAP, LOSS, OBJECTIVE, NOISE, N_NONZERO, ITERATIONS, SHRINKAGE = range(7)


cdef class Subproblem(PointSolver):
    cdef double *earlier  # the correlations at the solution before the last
    cdef double *forecast
    cdef double *start

    def solve(
        self, Quadratic quadratic, const double[:, ::1] terms, const double[::1] lambdas,
        const double[::1] tolerances, double[:, ::1] solutions, idx n_guesses=0,
        const idx[::1] largest_supports=None, blocks=None, double budget=INFINITY,
    ):
        """Fills `solutions` from the third row on; the first two are the path so far.

        The next `n_guesses` rows hold starting points, and `lambdas` goes with all the rows. Stops
        after a solution with more columns than its entry of `largest_supports`, or once its work
        exceeds `budget`. `blocks` is a `Blocks` in every call or in none. Returns a row of
        figures for each lambda that it solved.
        """
        cdef idx size = quadratic.size, n_lambdas = tolerances.shape[0], at
        cdef double[:, ::1] vectors = np.empty((3, size))
        result = np.empty((n_lambdas, 7))
        cdef double[:, ::1] report = result
        cdef Point *point = &self.point
        cdef double reach, room, tolerance, least_l1 = INFINITY
        cdef bint is_straight
        self.take_up(quadratic, terms, blocks)
        self.earlier, self.forecast, self.start = &vectors[0, 0], &vectors[1, 0], &vectors[2, 0]

        with nogil:
            for at in range(size):
                least_l1 = min(least_l1, point.terms[at].l1 or INFINITY)
            point.coefs, point.lam = &solutions[0, 0], lambdas[2]
            evaluate(quadratic, point)
            memcpy(self.earlier, point.correlations, size * sizeof(double))
            point.coefs = &solutions[1, 0]
            evaluate(quadratic, point)

            for at in range(n_lambdas):
                point.coefs, point.lam = &solutions[at + 2, 0], lambdas[at + 2]
                point.slack = 0.01 * min(tolerances[at], 1e-6)
                # The true gap will add what rounding may hide, so room is left for that.
                room = 8 * point.noise / (point.lam * least_l1) if point.lam > 0 else 0
                tolerance = max(tolerances[at] - room, tolerances[at] / 4)
                reach = 0
                if lambdas[at + 2] < lambdas[at + 1] < lambdas[at]:
                    reach = (lambdas[at + 2] - lambdas[at + 1]) / (lambdas[at + 1] - lambdas[at])
                is_straight = self.extrapolate(min(reach, 2), at < n_guesses) and reach > 0
                if is_straight:
                    self.iterations = 1
                    self.begin_at(self.start)
                    memcpy(self.forecast, point.correlations, size * sizeof(double))
                if not (is_straight and point.gap <= 1e-6 * tolerances[at] and not point.n_waiting):
                    self.solve_point(tolerance, self.forecast, self.start, at < n_guesses)

                report[at, 0], report[at, 1], report[at, 2] = point.gap, point.loss, point.objective
                report[at, 3], report[at, 4] = point.noise, point.n_nonzero
                report[at, 5], report[at, 6] = self.iterations, point.shrinkage
                self.n_solved += 1
                if self.likelihood is not None:
                    with gil:
                        self.likelihood.record()
                if largest_supports is not None and point.n_nonzero > largest_supports[at]:
                    break
                if self.work > budget and (
                    self.n_solved >= SHORTEST_RUN or 2 * self.swept > self.work
                ):
                    break
        at, self.n_solved = self.n_solved, 0
        return result[:at]

    cdef bint extrapolate(self, double reach, bint is_guess) noexcept nogil:
        """Sets `forecast` and `start`, and the point's row to the solution in the row before.

        Between changes of its support a lasso path is a straight line. Returns whether it seems
        to be on one, so that `start` is the solution.
        """
        cdef Point *point = &self.point
        cdef const double *last = point.coefs - point.size
        cdef const double *before = last - point.size
        cdef bint is_straight = self.is_exact and self.may_factor and not self.has_ridge
        cdef const double *correlations = point.correlations
        cdef double *forecast = self.forecast
        cdef double *earlier = self.earlier
        cdef double *start = self.start
        cdef double trend
        cdef idx size = point.size, j
        for j in range(size):
            forecast[j] = (1 + reach) * correlations[j] - reach * earlier[j]
        memcpy(earlier, correlations, size * sizeof(double))
        for j in range(size):
            trend = last[j] + reach * (last[j] - before[j])
            start[j] = point.coefs[j] if is_guess else keep_side(&point.terms[j], last[j], trend)
            is_straight = is_straight and start[j] == trend and (
                before[j] != 0 if last[j] != 0
                else fabs(forecast[j]) <= point.lam * point.terms[j].l1
            )
        memcpy(point.coefs, last, size * sizeof(double))
        return is_straight
