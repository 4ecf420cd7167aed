"""The loss on some columns that are held as a plain matrix, and never squared."""

from math import fsum
from typing import NamedTuple

import numpy as np

from fastreg._design.base import as_array
from fastreg._solver.curvature import Curvature
from fastreg._solver.factorization import has_room, triangle
from fastreg._solver.sample import Sample
from fastreg._threads import Team
from fastreg._types import Floats, Indices


class TooLarge(MemoryError):
    """The columns, or a factorization of them, would not fit."""


class Expansion(NamedTuple):
    """The loss at some predictors, to second order."""

    value: float  # half the deviance
    residuals: Floats  # minus the gradient, as (outputs, rows)
    curvature: Curvature


class DenseLoss:
    """The predictors are B @ Z, for (outputs, 1 + columns) coefficients B.

    Z's first row is for the intercept, and the others are (X - origin) / spread. For least squares
    they carry the roots of the weights, and all columns of tall data are reduced to their R factor.
    """

    def __init__(self, sample: Sample, columns: Indices, team: Team) -> None:
        self.sample, self.columns, self.team = sample, columns, team
        problem, moments = sample.problem, sample.moments
        (n, p), self.origin = problem.design.shape, moments.center[columns]
        self.is_reduced = problem.is_gaussian and len(columns) == p and n > 2 * p
        self.require_room((p if self.is_reduced else n) * len(columns))
        self.rows = sample.weights.nonzero()[0]
        if problem.is_gaussian:
            self.level, self.weights = moments.y_center, np.ones(1)
            self._hold_least_squares()
            return
        self.level, self.weights = np.zeros(len(moments.y_center)), sample.weights[self.rows]
        self.Y, self.offset = sample.outcomes[:, self.rows], sample.offset[:, self.rows]
        X = as_array(problem.design.gather_raw(columns, moments, team))[:, self.rows]
        # An outlier drags the mean away, and would cost all the other rows their digits.
        self.origin = np.median(X, axis=1) * problem.options.intercept
        self.Z = np.full((1 + len(X), len(self.rows)), float(problem.options.intercept))
        self.Z[1:] = (X - self.origin[:, None]) * moments.inverse_spread[columns, None]

    def require_room(self, n_values: int) -> None:
        if not has_room(self.sample.problem.design, n_values):
            raise TooLarge(f"not enough memory to factor {len(self.columns)} columns")

    def _hold_least_squares(self) -> None:
        sample, problem, size = self.sample, self.sample.problem, 1 + len(self.columns)
        Y, roots = problem.least_squares_targets[sample.responses], sample.root_weights

        def block(rows: slice) -> Floats:
            design = problem.design.take_rows(rows) if self.is_reduced else problem.design
            Z = design.gather_dense(self.columns, sample.moments, roots[rows], self.team)
            target = (Y[:, rows] - self.level[:, None]) * roots[rows]
            return np.vstack([roots[rows] * problem.options.intercept, Z, target]).T

        if self.is_reduced:
            both = triangle(len(roots), size + len(Y), block, self.team)
        else:
            both = block(slice(None))[self.rows]
        self.Z, self.Y = np.split(both.T.copy(), [size])

    def at(self, predictors: Floats) -> Expansion:
        family = self.sample.problem.family
        if self.sample.problem.is_gaussian:
            residuals = self.Y - predictors
            value = np.vdot(residuals, residuals) / 2
            return Expansion(float(value), residuals, Curvature(np.ones_like(residuals)))
        mean, curvature, loss = family.terms((predictors + self.offset).T, self.Y.T).swapaxes(1, 2)
        value = np.sum((loss - family.least_loss(self.Y)) @ self.weights)
        curvature = Curvature(curvature * self.weights, mean if family.is_coupled else None)
        residuals = (self.Y - mean) * self.weights
        if family.is_coupled:  # they sum to 0, and the likeliest class's has the fewest digits
            residuals[mean.argmax(axis=0), np.arange(len(self.rows))] -= residuals.sum(axis=0)
        elif family.largest_mean == 1:  # nor has 1 less a probability that is nearly 1
            rests = curvature.weights / mean.clip(min=0.5)
            residuals = np.where(mean > 0.5, (self.Y - 1) * self.weights + rests, residuals)
        return Expansion(max(float(value), 0), residuals, curvature)

    def products(self, residuals: Floats) -> Floats:
        """Of all X's columns with residuals that are orthogonal to the intercept's."""
        sample, moments = self.sample, self.sample.moments
        if len(self.columns) == len(moments.spread):
            return residuals @ self.Z[1:].T * moments.spread
        V = np.zeros((len(residuals), len(sample.weights)))
        V[:, self.rows] = residuals
        V *= sample.root_weights if sample.problem.is_gaussian else 1
        return sample.problem.design.all_products(moments.shift, V, self.team)

    def levels(self, values: Floats, intercepts: Floats) -> Floats:
        """B's first column, for a model in the caller's units. It is rounded only once."""
        parts = np.hstack([a * b for a in _halves(values) for b in _halves(self.origin)])
        return np.array(list(map(fsum, np.column_stack([parts, intercepts, -self.level]))))


def _halves(x: Floats) -> tuple[Floats, Floats]:
    """Veltkamp's splitting: products of such halves are exact."""
    scaled = x * (2**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high
