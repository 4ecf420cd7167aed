"""An active-set Newton method that is as accurate as doubles allow, with a gap of second order.

Let d be the Newton step on the penalty's smooth face, and W the loss's curvature. The residuals
less W Z d meet the face's dual conditions exactly, so if they are feasible for the other columns
too, the gap is their distance from the residuals: at most d'Hd, the squared Newton decrement.
Rounding errors add to that distance, so they enter the gap only as squares.
"""

from typing import NamedTuple

import numpy as np

from fastreg._solver.dense_loss import DenseLoss, Expansion, TooLarge
from fastreg._solver.dense_penalty import DensePenalty
from fastreg._solver.factorization import ROUNDING, rank_tolerance, truncated_svd, whitening
from fastreg._types import EPSILON, Flags, Floats

MOST_STEPS, LARGEST_FACE = 300, 6000
# Each round of iterative refinement gains as many digits as the condition number leaves.
REFINEMENTS = 3
# A row with less curvature than this is fitted beyond recall, and takes no part in the dual.
NO_CURVATURE = 1e-200


class Optimum(NamedTuple):
    B: Floats
    loss: float
    objective: float
    gap: float  # absolute
    dual: Floats  # as residuals
    uncertainty: float  # of the dual's product with any column of unit norm


class NewtonSystem:
    """The Hessian in the `free` coefficients, whose pseudo-inverse is T'T."""

    def __init__(
        self, loss: DenseLoss, at: Expansion, penalty: DensePenalty, B: Floats, free: Flags
    ) -> None:
        if (size := np.count_nonzero(free)) > LARGEST_FACE:
            raise TooLarge(f"{size} coefficients are too many to factor")
        self.free, self.range, penalty_root = free, None, penalty.root(B, free)
        hessian = at.curvature.hessian(loss.Z, free) + penalty_root.T @ penalty_root
        self.norms = np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1))
        T, dependent = whitening(hessian / self.norms / self.norms[:, None], loss.team)
        if len(dependent):
            loss.require_room((at.residuals.size + len(penalty_root)) * size)
            root = np.vstack([at.curvature.root(loss.Z, free), penalty_root]) / self.norms
            origin = np.append(0, loss.origin * loss.sample.moments.inverse_spread[loss.columns])
            masses = np.sqrt(at.curvature.weights @ loss.Z[0] ** 2)
            shifts = np.outer(masses, abs(origin))[free] / self.norms
            sigma, self.range = truncated_svd(root, shifts, loss.team)
            T = self.range / sigma[:, None]
            self.flatness = rank_tolerance(root.shape) * size**0.5 + EPSILON * shifts.max()
        self.T = T / self.norms

    def _expanded(self, values: Floats) -> Floats:
        full = np.zeros(self.free.shape)
        full[self.free] = values
        return full

    def solve(self, slopes: Floats) -> Floats:
        return self._expanded(self.T @ slopes[self.free] @ self.T)

    def decrement(self, slopes: Floats, errors: Floats) -> float:
        """A bound on the length of the step for slopes that are known to within `errors`."""
        lengths = abs(self.T @ slopes[self.free]) + abs(self.T) @ errors[self.free]
        return float(np.linalg.norm(lengths))

    def flat_step(self, slopes: Floats, errors: Floats, residual_norm: float) -> Floats | None:
        """A direction without curvature in which the objective falls, beyond doubt."""
        if self.range is None:
            return None
        scaled = slopes[self.free] / self.norms
        rest = scaled - self.range @ scaled @ self.range
        doubt = np.linalg.norm(errors[self.free] / self.norms) + self.flatness * residual_norm
        doubt += self.flatness * np.linalg.norm(scaled)
        return self._expanded(rest / self.norms) if np.linalg.norm(rest) > doubt else None


class ActiveSetSolver:
    def __init__(self, loss: DenseLoss, penalty: DensePenalty, tol: float) -> None:
        self.loss, self.penalty, self.tol = loss, penalty, tol
        self.is_quadratic, self.sizes = loss.sample.problem.is_gaussian, abs(loss.Z)

    def predictor_error(self, B: Floats, at: Expansion) -> float:
        """The rounding error of the predictors, in the curvature's norm."""
        sizes = abs(B) @ self.sizes + abs(self.loss.Y if self.is_quadratic else self.loss.offset)
        return ROUNDING * float(np.linalg.norm(np.sqrt(at.curvature.weights) * sizes))

    def solve(self, B: Floats) -> Optimum:
        loss, penalty = self.loss, self.penalty
        free = penalty.face(B)
        for _ in range(MOST_STEPS):
            loss.team.checkpoint()
            at = loss.at(B @ loss.Z)
            objective, error = at.value + penalty.value(B), self.predictor_error(B, at)
            if objective <= min(error**2, EPSILON * loss.sample.moments.y_squares.sum()):
                return Optimum(B, at.value, objective, 0, 0 * at.residuals, 0)  # a perfect fit
            system = NewtonSystem(loss, at, penalty, B, free)
            dual = Dual(self, at, B, free)
            dual.project(system)
            step = dual.flat_step
            # The coefficients are wanted to many digits too, which a step or two more give.
            enough = 2 * (dual.remainder + error) + np.sqrt(min(self.tol, 1e-12) * objective) / 10
            if step is None and not (dual.distance <= enough and dual.is_in_domain):
                step = dual.step
            if step is not None:
                B, free = self._line_search(B, step, free)
            elif (entering := dual.entering()).any():
                B, free = self._admit(B, entering), free | (entering != 0)
            else:
                while (doubtful := dual.doubtful() & ~system.free).any():
                    system = NewtonSystem(loss, at, penalty, B, system.free | doubtful)
                    dual.project(system)
                gap = dual.gap(error, objective)
                return Optimum(B, at.value, objective, gap, dual.residuals, dual.uncertainty)
        at = loss.at(B @ loss.Z)
        return Optimum(B, at.value, at.value + penalty.value(B), np.inf, at.residuals, 0)

    def _admit(self, B: Floats, violations: Floats) -> Floats:
        """A short step for each block that is 0, which tells the face which way it points."""
        penalty = self.penalty
        directions = violations / np.where(penalty.is_lone, 1, penalty.l1) ** 2
        lengths = penalty.norms(violations) / np.where(violations, penalty.norms(directions), 1)
        unit = 1 if self.is_quadratic else self.loss.sample.y_norm
        return (B + (B == 0) * directions * lengths * 1e-3 / unit).clip(
            penalty.lower, penalty.upper
        )

    def _line_search(self, B: Floats, step: Floats, free: Flags) -> tuple[Floats, Flags]:
        """By the slope alone, since rounding hides small changes of the objective itself."""
        loss, penalty = self.loss, self.penalty
        predictors, changes = B @ loss.Z, step @ loss.Z
        limits, ends = penalty.reach(B, step)

        def slope(size: float) -> float:
            gradient = penalty.gradient(B + size * (1 - 1e-9) * step)  # short of any kink
            falling = np.vdot(loss.at(predictors + size * changes).residuals, changes)
            return float(np.vdot(gradient, step) - falling)

        first, limit, low, high = slope(0), limits.min(), 0.0, np.inf
        size = min(1, limit, np.inf if self.is_quadratic else 30 / abs(changes).max())
        for _ in range(200):
            now = slope(size)
            if (size == 1 and abs(now) <= 0.1 * abs(first)) or not first < 0:
                break
            low, high = (size, high) if now < 0 else (low, size)
            if low == limit or high - low <= 0.1 * low:
                size = low
                break
            size = min(4 * size, limit) if high == np.inf else (low + high) / 2
        is_blocked = limits <= size
        moved = np.where(is_blocked, ends, B + size * step).clip(penalty.lower, penalty.upper)
        return moved, free & ~is_blocked


class Dual:
    """Residuals that `project` moves until they meet the conditions of a system's coefficients."""

    def __init__(self, solver: ActiveSetSolver, at: Expansion, B: Floats, free: Flags) -> None:
        self.solver, self.loss, self.penalty = solver, solver.loss, solver.penalty
        self.at, self.B, self.free = at, B, free
        self.residuals, self.step, self.changes = at.residuals, 0 * B, 0 * at.residuals

    def _measure(self) -> None:
        penalty, B = self.penalty, self.B
        self.slopes = self.residuals @ self.loss.Z.T - penalty.l2 * (B + self.step)
        balanced = penalty.l1 * (penalty.radials(B) + penalty.turn(B, self.step))
        off_face = penalty.violations(B, self.slopes)
        self.violations = np.where(self.free, self.slopes - balanced, off_face)
        sizes = abs(self.residuals) @ self.solver.sizes.T + abs(penalty.gradient(B))
        self.errors = ROUNDING * sizes

    def project(self, system: NewtonSystem) -> None:
        curvature, Z, penalty = self.at.curvature, self.loss.Z, self.penalty
        for _ in range(REFINEMENTS):
            self._measure()
            step = system.solve(self.violations)
            changes = curvature.relative(step @ Z)
            self.step, self.changes = self.step + step, self.changes + changes
            self.residuals = self.residuals - curvature.weights * changes
        self._measure()
        # What is left to do is only bounded.
        self.remainder = system.decrement(self.violations, self.errors)
        turn = penalty.turn(self.B, self.step)
        squares = np.vdot(curvature.weights * self.changes, self.changes)
        squares += np.vdot(self.step, penalty.l2 * self.step + penalty.l1 * turn)
        self.distance, self.overshoot = np.sqrt(max(squares, 0)), penalty.norms(turn).max() ** 2
        unit = 1 if self.solver.is_quadratic else self.loss.sample.y_norm
        norm = np.sqrt(np.sum(self.residuals**2 / self.loss.weights))
        self.flat_step = system.flat_step(self.violations, self.errors, norm / unit**0.5)
        self.margins = self.errors + self.remainder * np.sqrt(curvature.weights @ Z.T**2)
        steepest = np.sqrt((curvature.weights / self.loss.weights).max())
        self.uncertainty = 4 * ROUNDING * norm + steepest * self.remainder

    @property
    def is_in_domain(self) -> bool:
        """Whether the means that go with these residuals are still possible ones."""
        is_counted = self.at.curvature.weights > NO_CURVATURE
        return self.solver.is_quadratic or abs(self.changes[is_counted]).max(initial=0) <= 0.5

    def entering(self) -> Floats:
        """The strongest violations that are beyond doubt, and 0 elsewhere."""
        penalty = self.penalty
        strengths = penalty.norms(self.violations) * ~self.free
        strengths *= strengths > 2 * penalty.norms(self.errors) + penalty.norms(self.margins)
        count = min(strengths.size, max(4, np.count_nonzero(self.free) // 4))
        weakest = np.partition(strengths, -count, axis=None)[-count]
        return self.violations * ((strengths >= weakest) & (strengths > 0))

    def doubtful(self) -> Flags:
        return self.penalty.may_violate(self.B, self.slopes, self.margins)

    def gap(self, predictor_error: float, objective: float) -> float:
        if self.flat_step is not None or not self.is_in_domain:
            return np.inf
        distance = self.distance + self.remainder + predictor_error
        return float(distance**2 + self.overshoot * objective)
