"""The columns that the inner solver sees, each in a slot that it keeps while it stays."""

from abc import ABC, abstractmethod

import numpy as np

from fastreg._simd.kernels import aligned_rows
from fastreg._solver.quadratic import DenseQuadratic, GramQuadratic, Quadratic
from fastreg._solver.sample import Sample
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

# A Gram matrix is kept while it is at most this many times the size of the columns themselves.
WIDEST_GRAM = 4


class WorkingSet(ABC):
    columns: Indices

    @abstractmethod
    def quadratic(self) -> Quadratic:
        """The loss as a function of the coefficients in the slots."""


class WholeGram(WorkingSet):
    """Every column, known through X'X alone. Nothing is outside, so X is not read again."""

    def __init__(self, sample: Sample) -> None:
        self.moments = sample.moments
        self.columns = np.arange(len(sample.moments.spread))

    def quadratic(self) -> Quadratic:
        moments = self.moments
        assert moments.gram is not None
        return GramQuadratic(moments.gram, moments.correlations[0], moments.y_squares[0])


class GatheredSet(WorkingSet):
    """Some columns, copied out of X in standardized form, with their Gram matrix."""

    def __init__(self, sample: Sample, team: Team) -> None:
        self.sample, self.team = sample, team
        self.columns = np.empty(0, np.intp)
        self.root_weights = np.sqrt(sample.weights)
        self.target = (sample.Y - sample.moments.y_center[:, None]) * self.root_weights
        if sample.problem.options.intercept:
            self.target -= np.outer(self.target @ self.root_weights, self.root_weights)
        self._rows = np.empty((0, len(sample.weights)))
        self._gram: Floats | None = np.empty((0, 0))

    @property
    def Z(self) -> Floats:
        return self._rows[: len(self.columns)]

    def admit(self, newcomers: Indices, vacant: Indices) -> None:
        """Puts the newcomers in the `vacant` slots, and in new slots when those run out."""
        vacant, old = vacant[: len(newcomers)], len(self.columns)
        self.columns = np.concatenate([self.columns, newcomers[len(vacant) :]])
        self.columns[vacant] = newcomers[: len(vacant)]
        slots = np.concatenate([vacant, np.arange(old, len(self.columns))])
        self._reserve(old)
        design, moments = self.sample.problem.design, self.sample.moments
        fresh = design.gather(newcomers, moments, self.root_weights, self.team)
        self._rows[slots] = fresh
        if self._gram is not None:
            self._cross(fresh, slots, self._gram)

    def _reserve(self, old: int) -> None:
        size, n = len(self.columns), len(self.root_weights)
        if size > max(WIDEST_GRAM * n, 256):
            self._gram = None
        if size <= len(self._rows):
            return
        capacity = min(2 * size, self.sample.problem.design.shape[1])
        rows, self._rows = self._rows, aligned_rows(capacity, n)
        self._rows[:old] = rows[:old]
        if self._gram is not None:
            gram, self._gram = self._gram, aligned_rows(capacity, capacity)
            self._gram[:old, :old] = gram[:old, :old]

    def _cross(self, fresh: Floats, slots: Indices, gram: Floats) -> None:
        Z = self.Z

        def fill(band: slice) -> None:
            products = Z[band] @ fresh.T
            gram[band, slots] = products
            gram[slots, band] = products.T

        work = Z.size * len(fresh)
        self.team.map(fill, split(len(Z), self.team.threads_for(work) + int(work / 2e9)), work)

    def quadratic(self) -> Quadratic:
        if self._gram is None:
            return DenseQuadratic(self.Z, self.target[0])
        size, moments = len(self.columns), self.sample.moments
        correlations = moments.correlations[0, self.columns]
        return GramQuadratic(self._gram[:size, :size], correlations, moments.y_squares[0])

    def residuals(self, solutions: Floats) -> Floats:
        """The vectors whose products with X are the correlations at each solution."""
        residuals = self.target - solutions @ self.Z
        if self.sample.problem.options.intercept:
            residuals -= np.outer(residuals @ self.root_weights, self.root_weights)
        return residuals * self.root_weights
