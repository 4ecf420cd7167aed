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
    def quadratic(self, k: int = 0) -> Quadratic:
        """Response k's loss as a function of the coefficients in the slots."""


class WholeGram(WorkingSet):
    """Every column, known through X'X alone. Nothing is outside, so X is not read again."""

    def __init__(self, sample: Sample) -> None:
        self.moments = sample.moments
        self.columns = np.arange(len(sample.moments.spread))

    def quadratic(self, k: int = 0) -> Quadratic:
        moments = self.moments
        assert moments.gram is not None
        return GramQuadratic(moments.gram, moments.correlations[k], moments.y_squares[k])


class GatheredSet(WorkingSet):
    """Some columns, copied out of X in standardized form."""

    def __init__(self, sample: Sample, team: Team, with_gram: bool = True) -> None:
        self.sample, self.design = sample, sample.problem.design
        self.columns = np.empty(0, np.intp)
        self.store = Store(sample, sample.root_weights, team, with_gram)

    def admit(self, newcomers: Indices, vacant: Indices) -> None:
        """Puts the newcomers in the `vacant` slots, and in new slots when those run out."""
        old = len(self.columns)
        self.columns = np.concatenate([self.columns, newcomers[len(vacant) :]])
        self.columns[vacant] = newcomers[: len(vacant)]
        with memory_for(f"a working set of {len(self.columns)} columns"):
            self.store.refill(
                self.columns, np.concatenate([vacant, np.arange(old, len(self.columns))])
            )

    def quadratic(self, k: int = 0) -> Quadratic:
        moments, columns = self.sample.moments, self.columns
        if (gram := self.store.gram) is not None:
            return GramQuadratic(gram, moments.correlations[k, columns], moments.y_squares[k])
        means = self.design.leftover_means(columns, moments)
        return ResidualQuadratic(as_columns(self.store.Z), means, self.sample.target[k])

    def residuals(self, solutions: Floats) -> Floats:
        """The vectors whose products with X are the correlations at each solution."""
        sample = self.sample
        return sample.centred(sample.target - self.store.combine(solutions)) * sample.root_weights


def holding(sample: Sample, columns: Indices, team: Team, with_gram: bool = True) -> WorkingSet:
    """A working set that has at least the sorted `columns`, in order."""
    if sample.moments.gram is not None:
        return WholeGram(sample)
    gathered = GatheredSet(sample, team, with_gram)
    gathered.admit(columns, np.empty(0, np.intp))
    return gathered
