"""Any family, any number of outputs, and penalties on blocks of coefficients.

B is (1 + columns, outputs). Its first row holds the intercepts, as the coefficients of an
unpenalized column of ones in Z. With eta = Z B + offset, and weights w that sum to 1,

    P(B) = sum_i w_i loss(y_i, eta_i) + sum over blocks of (l1 |b| + l2 |b|^2 / 2).

A block b is one coefficient, unless `groups` joins columns or `multi_task` joins outputs. As in
`certificate.py`, any residuals R give a lower bound on min P:

    D(R) = sum_i w_i (A*(y_i) - A*(y_i - R_i) - R_i.offset_i) - sum over blocks of g*(Z'WR).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .families import FAMILIES, Family, response_matrix
from .problem import Problem, standard_form


def is_general(y: ArrayLike, options: dict[str, Any]) -> bool:
    """Whether the least-squares `Problem` cannot state this fit."""
    return np.size(y) > len(np.asarray(y)) or bool({"family", "groups", "multi_task"} & {*options})


@dataclass(frozen=True, eq=False)
class GeneralProblem:
    family: Family
    Z: np.ndarray
    Y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    blocks: np.ndarray  # the number of each coefficient's block; the next four broadcast to it
    l1_factor: np.ndarray
    l2_factor: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    units: Problem  # for the columns' means and scales

    def residuals(self, B: np.ndarray) -> np.ndarray:
        return self.Y - self.family.mean(self.Z @ B + self.offset)

    def pull(self, R: np.ndarray) -> np.ndarray:
        """At B's own residuals, minus the gradient of the loss."""
        return self.Z.T @ (self.weights[:, None] * R)

    def norms(self, B: np.ndarray) -> np.ndarray:
        """For each coefficient, the norm of its block."""
        return np.sqrt(np.bincount(self.blocks.ravel(), B.ravel() ** 2))[self.blocks]

    def directions(self, B: np.ndarray) -> np.ndarray:
        norms = self.norms(B)
        return np.divide(B, norms, out=np.zeros_like(B), where=norms > 0)

    def shrink(self, B: np.ndarray, threshold: np.ndarray) -> np.ndarray:
        """Soft-thresholding for blocks: each moves straight towards 0, and stops there."""
        return self.directions(B) * np.maximum(self.norms(B) - threshold, 0)

    def penalty(self, B: np.ndarray, lam: float) -> float:
        return lam * np.sum(B * (self.l1_factor * self.directions(B) + self.l2_factor * B / 2))

    def primal_value(self, B: np.ndarray, lam: float) -> float:
        eta, family = self.Z @ B + self.offset, self.family
        losses = family.cumulant(eta) - np.vecdot(self.Y, eta) + family.conjugate(self.Y)
        return float(self.weights @ losses + self.penalty(B, lam))

    def dual_value(self, B: np.ndarray, lam: float) -> float:
        """D at B's residuals, changed just enough to make every g* finite."""
        l1, l2 = lam * self.l1_factor, lam * self.l2_factor
        R, pull = self.balanced_residuals(B, unpenalized=(l1 == 0) & (l2 == 0))
        bound = np.where(pull > 0, self.upper, self.lower)
        too_strong = (l2 == 0) & np.isinf(bound) & (self.norms(pull) > l1)
        scale = np.divide(l1, self.norms(pull), out=np.ones_like(B), where=too_strong).min()
        R, pull = scale * R, scale * pull

        excess = self.shrink(pull, l1)
        best = np.where((excess != 0) & np.isfinite(bound), bound, 0.0)
        best = np.divide(excess, l2, out=best, where=l2 > 0).clip(self.lower, self.upper)
        conjugates = np.vdot(pull, best) - self.penalty(best, lam)
        rows = self.family.conjugate(self.Y) - self.family.conjugate(self.Y - R)
        return float(self.weights @ (rows - np.vecdot(R, self.offset)) - conjugates)

    def balanced_residuals(
        self, B: np.ndarray, unpenalized: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """R and its pull, after the linear effect of a Newton step in the free coefficients."""
        R = residuals = self.residuals(B)
        covariance, moved = self.family.covariance(self.Y - R), np.zeros(B.shape, bool)
        while True:
            pull = np.where(moved, 0.0, self.pull(R))
            free = unpenalized & (pull != 0) & (np.where(pull > 0, self.upper, self.lower) != B)
            if not free.any():
                return R, pull
            moved |= free
            columns, outputs = moved.nonzero()
            effects = covariance[:, :, outputs] * self.Z[:, None, columns]
            hessian = np.array([self.pull(effect)[moved] for effect in np.moveaxis(effects, 2, 0)])
            R = residuals - effects @ np.linalg.lstsq(hessian, self.pull(residuals)[moved])[0]

    def steps(self, B: np.ndarray, lam: float) -> Iterator[None]:
        """FISTA in place, as in `proximal.py`, but the curvature varies, so the step is sought."""
        start, momentum, step = B.copy(), 1.0, 1.0
        while True:
            pull = self.pull(self.residuals(start))
            shrunk = self.shrink(start + step * pull, step * lam * self.l1_factor)
            updated = (shrunk / (1 + step * lam * self.l2_factor)).clip(self.lower, self.upper)
            move = updated - start
            with np.errstate(all="ignore"):
                bend = np.vdot(pull - self.pull(self.residuals(updated)), move)
            if not step * bend <= np.vdot(move, move) / 2:
                step /= 2
                continue
            change, B[:] = updated - B, updated
            if np.vdot(move, change) < 0:
                momentum, step = 1.0, 4 * step
            earlier, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            start = B + (earlier - 1) / momentum * change
            yield

    def to_caller_units(self, B: np.ndarray) -> tuple[np.ndarray, Any]:
        """The coefficients and the intercepts."""
        coef = B[1:].T / self.units.column_scales
        intercept = B[0] - coef @ self.units.column_means
        if self.family is FAMILIES["multinomial"]:  # what all classes share changes nothing
            intercept -= intercept.mean()
        return (coef, intercept) if len(coef) > 1 else (coef[0], intercept[0])

    def from_caller_units(self, coef: np.ndarray, intercept: Any) -> np.ndarray:
        level = intercept + coef @ self.units.column_means
        return np.vstack([level, np.atleast_2d(coef * self.units.column_scales).T])


def general_form(
    X: ArrayLike, y: ArrayLike, *, family: str = "gaussian", groups: ArrayLike | None = None,
    multi_task: bool = False, offset: ArrayLike | None = None, **options: Any,
) -> GeneralProblem:  # fmt: skip
    """Build the `GeneralProblem`. The other `options` are those of `standard_form`."""
    X, Y = np.asarray(X, dtype=float), response_matrix(y, family)
    (n, p), n_outputs = X.shape, Y.shape[1]
    units = standard_form(X, np.zeros(n), **options)
    weights = np.ones(n) if options.get("sample_weight") is None else options["sample_weight"]
    weights = np.asarray(weights) / np.sum(weights)
    offset = np.zeros((n, 1)) if offset is None else np.reshape(offset, (n, -1))
    Z = np.column_stack([np.ones(n), (X - units.column_means) / units.column_scales])
    Z[:, 1:] *= units.movable

    labels = np.arange(p) if groups is None else np.asarray(groups)
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    outputs = np.zeros(n_outputs, int) if multi_task else np.arange(n_outputs)
    blocks = n_outputs * np.append(0, 1 + numbers)[:, None] + outputs
    reach, counted = np.inf if options.get("intercept", True) else 0.0, weights > 0
    return GeneralProblem(
        FAMILIES[family],
        Z[counted],
        Y[counted],
        weights[counted],
        np.broadcast_to(offset, Y.shape)[counted],
        blocks,
        l1_factor=np.append(0, units.l1_factor * np.sqrt(sizes[numbers]))[:, None],
        l2_factor=np.append(0, units.l2_factor)[:, None],
        lower=np.append(-reach, units.lower)[:, None],
        upper=np.append(reach, units.upper)[:, None],
        units=units,
    )
