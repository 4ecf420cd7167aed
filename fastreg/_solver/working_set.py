"""The columns that the inner solver sees, each in a slot that it keeps while it stays."""

from abc import ABC, abstractmethod

import numpy as np

from fastreg._checks import memory_for
from fastreg._solver.columns import as_columns
from fastreg._solver.quadratic import GramQuadratic, Quadratic, ResidualQuadratic
from fastreg._solver.sample import Sample
from fastreg._solver.store import Store
from fastreg._threads import Team
from fastreg._types import Floats, Indices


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
    """Some columns, copied out of X in standardized form."""

    def __init__(self, sample: Sample, team: Team) -> None:
        self.sample, self.design = sample, sample.problem.design
        self.columns = np.empty(0, np.intp)
        self.root_weights = np.sqrt(sample.weights)
        self.store = Store(sample, self.root_weights, team, with_gram=True)
        self.target = self._centred(
            (sample.Y - sample.moments.y_center[:, None]) * self.root_weights
        )

    def _centred(self, vectors: Floats) -> Floats:
        if self.sample.problem.options.intercept:
            vectors -= (vectors @ self.root_weights)[:, None] * self.root_weights
        return vectors

    def admit(self, newcomers: Indices, vacant: Indices) -> None:
        """Puts the newcomers in the `vacant` slots, and in new slots when those run out."""
        old = len(self.columns)
        self.columns = np.concatenate([self.columns, newcomers[len(vacant) :]])
        self.columns[vacant] = newcomers[: len(vacant)]
        with memory_for(f"a working set of {len(self.columns)} columns"):
            self.store.refill(
                self.columns, np.concatenate([vacant, np.arange(old, len(self.columns))])
            )

    def quadratic(self) -> Quadratic:
        moments, columns = self.sample.moments, self.columns
        if (gram := self.store.gram) is not None:
            return GramQuadratic(gram, moments.correlations[0, columns], moments.y_squares[0])
        uncentred = moments.center[columns] - self.design.origin(moments)[columns]
        means = uncentred * moments.inverse_spread[columns]
        return ResidualQuadratic(as_columns(self.store.Z), means, self.target[0])

    def residuals(self, solutions: Floats) -> Floats:
        """The vectors whose products with X are the correlations at each solution."""
        return self._centred(self.target - self.store.combine(solutions)) * self.root_weights
