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
# A coefficient that keeps entering and leaving is driven by rounding error.
MOST_ADMISSIONS = 8
# Of the step that a slope would call for: how far a block enters, and below what it counts as 0.
SEED, SPECK = 1e-2, 1e-8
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
        if (size := int(np.count_nonzero(free))) > LARGEST_FACE:
            raise TooLarge(f"{size} coefficients are too many to factor")
        self.free, self.range, penalty_root = free, None, penalty.root(B, free)
        hessian = at.curvature.hessian(loss.Z, free) + penalty_root.T @ penalty_root
        hessian[np.diag_indices(size)] += penalty.l2[free]
        self.norms = np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1))
        T, dependent = whitening(hessian / self.norms / self.norms[:, None], loss.team)
        if len(dependent):
            loss.require_room((at.residuals.size + 2 * size) * size)
            ridge_root = np.diag(np.sqrt(penalty.l2[free]))[penalty.l2[free] > 0]
            root = (
                np.vstack([at.curvature.root(loss.Z, free), penalty_root, ridge_root]) / self.norms
            )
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

    def solve(self, slopes: Floats, errors: Floats) -> Floats:
        """The Newton step, without the parts that the slopes' `errors` alone could make."""
        whitened = self.T @ slopes[self.free]
        is_real = abs(whitened) > abs(self.T) @ errors[self.free] / 4
        return self._expanded(whitened * is_real @ self.T)

    def decrement(self, slopes: Floats, errors: Floats) -> float:
        """A bound on the length of the step for slopes that are known to within `errors`."""
        lengths = abs(self.T @ slopes[self.free]) + abs(self.T) @ errors[self.free]
        return float(np.linalg.norm(lengths))

    def unreachable(self, slopes: Floats) -> Floats:
        """The part of the slopes that lies along directions without curvature."""
        if self.range is None:
            return np.zeros(self.free.shape)
        scaled = slopes[self.free] / self.norms
        return self._expanded((scaled - self.range @ scaled @ self.range) * self.norms)

    def flat_step(self, slopes: Floats, errors: Floats, residual_norm: float) -> Floats | None:
        """A direction without curvature in which the objective falls, beyond doubt."""
        if self.range is None:
            return None
        scaled, rest, errors = (
            each[self.free] / self.norms for each in (slopes, self.unreachable(slopes), errors)
        )
        doubt = np.linalg.norm(errors) + self.flatness * (residual_norm + np.linalg.norm(scaled))
        return self._expanded(rest / self.norms) if np.linalg.norm(rest) > doubt else None


class ActiveSetSolver:
    def __init__(self, loss: DenseLoss, penalty: DensePenalty, tol: float) -> None:
        self.loss, self.penalty, self.tol = loss, penalty, tol
        self.unit = 1 if loss.sample.problem.is_gaussian else loss.sample.y_norm  # of curvature
        self.is_quadratic, self.sizes = loss.sample.problem.is_gaussian, abs(loss.Z)

    def predictor_error(self, B: Floats, at: Expansion) -> float:
        """The rounding error of the predictors, in the curvature's norm."""
        sizes = abs(B) @ self.sizes + abs(self.loss.Y if self.is_quadratic else self.loss.offset)
        return ROUNDING * float(np.linalg.norm(np.sqrt(at.curvature.weights) * sizes))

    def solve(self, B: Floats) -> Optimum:
        loss, penalty = self.loss, self.penalty
        B = self._without_specks(B)
        free, admissions = penalty.face(B), np.zeros(B.shape)
        for _ in range(MOST_STEPS):
            loss.team.checkpoint()
            at = loss.at(B @ loss.Z)
            objective = max(at.value + penalty.value(B), loss.sample.resolution)
            error = self.predictor_error(B, at)
            if self.is_quadratic and objective <= min(
                error**2, EPSILON * loss.sample.moments.y_squares.sum()
            ):
                return Optimum(B, at.value, objective, 0, 0 * at.residuals, 0)  # a perfect fit
            system = NewtonSystem(loss, at, penalty, B, free)
            dual = Dual(self, at, B, free)
            dual.project(system)
            step = dual.flat_step
            # The coefficients are wanted to many digits too, which a step or two more give.
            enough = 4 * (dual.noise + error) + np.sqrt(min(self.tol, 1e-12) * objective) / 10
            is_near = dual.distance + dual.remainder <= enough and dual.is_in_domain
            if step is None and not (is_near and penalty.reach(B, dual.step)[0].min() > 1):
                step = dual.step
            if step is not None:
                B, free = self._line_search(B, step, free)
            elif (entering := dual.entering(admissions < MOST_ADMISSIONS)).any():
                admissions += entering != 0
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
        lengths = penalty.norms(
            np.where(penalty.is_lone, violations, penalty.l1 * penalty.radials(directions))
        )
        step = directions * lengths / np.where(violations, penalty.norms(directions), 1)
        return (B + (B == 0) * step * SEED / self.unit).clip(penalty.lower, penalty.upper)

    def _without_specks(self, B: Floats) -> Floats:
        """A norm bends so sharply near 0 that it would drown the loss's curvature."""
        penalty = self.penalty
        sizes = penalty.norms(penalty.l1 * penalty.radials(B)) / self.unit
        return np.where(penalty.is_lone | (penalty.norms(B) > SPECK * sizes), B, 0)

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
        moved = (B + size * step).clip(penalty.lower, penalty.upper)
        ended = np.where(limits <= size, ends, moved)
        # A block may pass 0 at a distance, and is pulled in only if that undoes little.
        if (ended != moved)[~penalty.is_lone].any():
            before, after = (loss.at(each @ loss.Z) for each in (moved, ended))
            rise = penalty.value(ended) - penalty.value(moved)
            rise -= np.vdot(before.residuals + after.residuals, (ended - moved) @ loss.Z) / 2
            if not rise <= 64 * EPSILON * before.value - first * size / 4:
                ended = np.where(penalty.is_lone, ended, moved)
        B = self._without_specks(ended)
        return B, penalty.face(B) | (free & penalty.is_lone & (limits > size))


class Dual:
    """Residuals that `project` moves until they meet the conditions of a system's coefficients."""

    def __init__(self, solver: ActiveSetSolver, at: Expansion, B: Floats, free: Flags) -> None:
        self.solver, self.loss, self.penalty = solver, solver.loss, solver.penalty
        self.at, self.B, self.free = at, B, free
        self.residuals, self.step, self.changes = at.residuals, 0 * B, 0 * at.residuals
        self.targets, self.is_aimed = 0 * B, free

    def _measure(self) -> None:
        penalty, B = self.penalty, self.B
        self.slopes = self.residuals @ self.loss.Z.T - penalty.l2 * (B + self.step)
        balanced = penalty.l1 * (penalty.radials(B) + penalty.turn(B, self.step))
        off_face = penalty.violations(B, self.slopes)
        # A coefficient off the face keeps the first target that it gets: a moving one adds noise.
        self.targets = np.where(self.is_aimed, self.targets, self.slopes - off_face)
        self.violations = self.slopes - np.where(self.free, balanced, self.targets)
        sizes = abs(self.residuals) @ self.solver.sizes.T + abs(penalty.gradient(B))
        self.errors = ROUNDING * sizes

    def project(self, system: NewtonSystem) -> None:
        curvature, Z, penalty = self.at.curvature, self.loss.Z, self.penalty
        self._measure()
        self.is_aimed = system.free
        for _ in range(REFINEMENTS):
            step = system.solve(self.violations, self.errors)
            changes = curvature.relative(step @ Z)
            self.step, self.changes = self.step + step, self.changes + changes
            self.residuals = self.residuals - curvature.weights * changes
            self._measure()
        # What is left to do is only bounded.
        self.remainder = system.decrement(self.violations, self.errors)
        self.noise = system.decrement(0 * self.B, self.errors)
        turn = penalty.turn(self.B, self.step)
        squares = np.vdot(curvature.weights * self.changes, self.changes)
        squares += np.vdot(self.step, penalty.l2 * self.step + penalty.l1 * turn)
        self.distance, self.overshoot = np.sqrt(max(squares, 0)), penalty.norms(turn).max() ** 2
        norm = np.sqrt(np.sum(self.residuals**2 / self.loss.weights))
        self.flat_step = system.flat_step(
            self.violations, self.errors, norm / self.solver.unit**0.5
        )
        self.unbalanced = 2 * np.vdot(abs(system.unreachable(self.violations)), abs(self.B))
        self.margins = self.errors + self.remainder * np.sqrt(curvature.weights @ Z.T**2)
        steepest = np.sqrt((curvature.weights / self.loss.weights).max())
        self.uncertainty = 4 * ROUNDING * norm + steepest * self.remainder

    @property
    def is_in_domain(self) -> bool:
        """Whether the means that go with these residuals are still possible ones."""
        is_counted = self.at.curvature.weights > NO_CURVATURE
        return self.solver.is_quadratic or abs(self.changes[is_counted]).max(initial=0) <= 0.5

    def entering(self, is_allowed: Flags) -> Floats:
        """The strongest violations that are beyond doubt, and 0 elsewhere."""
        strengths = self.penalty.norms(self.violations) * (is_allowed & ~self.free)
        strengths *= strengths > 2 * self.penalty.norms(self.errors)
        count = min(strengths.size, max(4, int(self.free.sum()) // 4))
        weakest = np.partition(strengths, -count, axis=None)[-count]
        return self.violations * ((strengths >= weakest) & (strengths > 0))

    def doubtful(self) -> Flags:
        return self.penalty.may_violate(self.B, self.slopes, self.margins)

    def gap(self, predictor_error: float, objective: float) -> float:
        if self.flat_step is not None or not self.is_in_domain:
            return np.inf
        distance = self.distance + self.remainder + predictor_error
        return float(distance**2 + self.overshoot * objective + self.unbalanced)
