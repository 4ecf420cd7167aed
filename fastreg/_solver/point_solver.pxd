from fastreg._simd.kernels cimport idx
from fastreg._solver.gap cimport Point
from fastreg._solver.likelihood cimport Likelihood
from fastreg._solver.newton cimport Newton
from fastreg._solver.proximal cimport Proximal
from fastreg._solver.pulse cimport Pulse
from fastreg._solver.quadratic cimport Quadratic
from fastreg._solver.secant cimport Secant
from fastreg._solver.sweep cimport Sweeper


cdef class PointSolver:
    cdef Quadratic quadratic
    cdef Likelihood likelihood
    cdef Newton newton
    cdef Sweeper sweeper
    cdef Proximal proximal
    cdef Secant secant
    cdef str method
    cdef Point point
    cdef Pulse pulse
    cdef object blocks
    cdef double[::1] correlations, before, miss
    cdef double objective_before, regret, expected_sweeps, column_cost, cross_cost
    cdef bint may_factor, has_ridge, is_exact
    cdef idx max_iter, iterations, n_tied
    cdef readonly idx n_solved  # since `take_up`
    cdef readonly double work, swept  # since `take_up`: all of it, and that which no crew shares

    cdef int take_up(self, Quadratic quadratic, const double[:, ::1] terms, blocks) except -1
    cdef int spend(self, double work) except -1 nogil
    cdef int solve_point(
        self, double tolerance, const double *forecast, const double *start, bint is_guess
    ) except -1 nogil
    cdef void correct_aim(self) noexcept nogil
    cdef void begin_at(self, const double *start) noexcept nogil
    cdef int renew_if_due(self, double cost, bint will_factor) except -1 nogil
    cdef void mark(self) noexcept nogil
    cdef void settle(self) noexcept nogil
    cdef double take_secant_step(self) except -1 nogil
    cdef int run_proximal(self, double tolerance) except -1 nogil
    cdef void count_costs(self) noexcept nogil
    cdef double factor_cost(self, double known) noexcept nogil
    cdef double newton_cost(self, double life) noexcept nogil
    cdef double run_sweeps(self, double tolerance, double budget) except -1 nogil
