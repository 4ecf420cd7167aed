"""The caller's penalty and bounds, restated for the coefficients of unit-norm columns."""

from functools import cached_property

import numpy as np

from fastreg._design.moments import Moments
from fastreg._problem.problem import Problem
from fastreg._types import Floats, Indices

L1, L2, LOWER, UPPER = range(4)


class ScaledPenalty:
    """A coefficient here is the caller's times its column's spread."""

    def __init__(self, problem: Problem, moments: Moments, l1_ratio: float) -> None:
        self.l1_ratio, self.bounds, self.moments = l1_ratio, problem.bounds, moments
        p = len(moments.spread)
        self.usable = moments.spread > 0
        self.units = np.ones(p) if problem.options.standardize else moments.inverse_spread
        self.weights = self.units
        self.unpenalized: Indices = np.empty(0, np.intp)
        if problem.factors is not None:
            self.usable &= problem.factors < np.inf
            self.weights = np.where(self.usable, problem.factors, 0) * self.units
            self.unpenalized = (self.usable & (problem.factors == 0)).nonzero()[0]

    def terms(self, columns: Indices) -> Floats:
        """A row of (L1, L2, LOWER, UPPER) for each column. An unusable one is pinned at 0."""
        terms = np.empty((len(columns), 4))
        weights = self.weights[columns]
        terms[:, L1] = self.l1_ratio * weights
        terms[:, L2] = (1 - self.l1_ratio) * weights * self.units[columns]
        if self.bounds is None:
            terms[:, LOWER:] = -np.inf, np.inf
        else:
            terms[:, LOWER:] = (self.bounds[:, columns] * self.moments.spread[columns]).T
        terms[~self.usable[columns]] = 1, 0, 0, 0
        return terms

    def ridge_scales(self) -> Floats:
        """What each column is multiplied by to make its L2 weight 1; 0 if it has none."""
        is_penalized = self.usable & (self.weights > 0)
        return np.where(is_penalized, 1 / (np.sqrt(self.weights) * np.sqrt(self.units)), 0)

    def size(self, columns: Indices, values: Floats) -> float:
        """The penalty over lambda, for (outputs, columns) coefficients in the caller's units."""
        coefs, terms = values * self.moments.spread[columns], self.terms(columns)
        return float((abs(coefs) @ terms[:, L1] + coefs**2 @ terms[:, L2] / 2).sum())

    @cached_property
    def _reciprocals(self) -> Floats:
        l1 = self.l1_ratio * self.weights
        return np.divide(1, l1, out=np.zeros(len(l1)), where=self.usable & (l1 > 0))

    @cached_property
    def up(self) -> Floats:
        """Times a positive correlation, the lambda at which the column enters; else 0."""
        return (
            self._reciprocals if self.bounds is None else self._reciprocals * (self.bounds[1] > 0)
        )

    @cached_property
    def down(self) -> Floats:
        return (
            self._reciprocals if self.bounds is None else self._reciprocals * (self.bounds[0] < 0)
        )

    def from_caller_units(self, columns: Indices, values: Floats) -> Floats:
        terms = self.terms(columns)
        return (values * self.moments.spread[columns]).clip(terms[:, LOWER], terms[:, UPPER])

    def to_caller_units(self, columns: Indices, coefs: Floats) -> Floats:
        values = coefs * self.moments.inverse_spread[columns]
        if self.bounds is not None:
            # Scaling there and back must not carry a coefficient off or past its bound.
            for bound in self.bounds[:, columns]:
                np.copyto(values, bound, where=coefs == bound * self.moments.spread[columns])
            np.clip(values, *self.bounds[:, columns], out=values)
        return values
