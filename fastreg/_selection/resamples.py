"""The samples of a cross-validation: all the rows, and each fold's training rows."""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from fastreg._design.crosses import Crosses, crosses
from fastreg._design.dense import DenseDesign
from fastreg._design.moments import Scatter
from fastreg._problem.large import FEW_RESPONSES, shared_parts
from fastreg._problem.problem import Problem
from fastreg._solver.sample import Sample, checked, summarize
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Flags, Floats

# A squared error below this share of y's variance has too few digits left in cross-products.
RESOLVED = 1e-7


Sums = TypeVar("Sums", Scatter, Crosses)


class PartialSums(Generic[Sums]):
    """Sums of some of the `parts`. Nothing is subtracted, so nothing cancels or leaks."""

    def __init__(self, parts: list[Sums]) -> None:
        self.runs: dict[tuple[int, int], Sums] = {(i, i + 1): own for i, own in enumerate(parts)}

    def of(self, chosen: Flags, start: int = 0) -> Sums:
        """Whole halves are remembered, so a fold costs a few additions however many there are."""
        run, half = (start, start + len(chosen)), len(chosen) // 2
        if chosen.all() and run in self.runs:
            return self.runs[run]
        halves = (chosen[:half], start), (chosen[half:], start + half)
        sums: list[Sums] = [self.of(*part) for part in halves if part[0].any()]
        total = sums[0] + sums[1] if len(sums) > 1 else sums[0]
        if chosen.all():
            self.runs[run] = total
        return total


class Resamples:
    """If the method works from X'X, one pass over X serves every fold."""

    def __init__(self, problem: Problem, gram: bool, team: Team) -> None:
        assert problem.folds is not None
        self.problem, self.folds, self.gram, self.team = problem, problem.folds, gram, team
        design, Y, weights = problem.design, problem.least_squares_targets, problem.weights
        self.sums: PartialSums[Scatter] | None = None
        self.crosses: PartialSums[Crosses] | None = None  # only with many responses
        few, intercept = Y if len(Y) <= FEW_RESPONSES else Y[:1], problem.options.intercept
        is_summable = few is Y or isinstance(design, DenseDesign)
        is_worth_it = gram or design.prefers_gram  # if only for the folds' column statistics
        shares = is_worth_it and is_summable and not problem.options.leaves_one_out
        if shares and (atoms := shared_parts(design, self.folds, len(Y))):
            parts, self.trains, self.tests = atoms
            self.sums = PartialSums(design.scatters(parts, few, weights, intercept, team))
            if few is not Y:
                assert isinstance(design, DenseDesign)
                self.crosses = PartialSums(crosses(design, parts, Y, weights, intercept, team))
            self.whole = self._summed(np.ones(len(parts), bool), weights.view)
        else:
            self.whole = summarize(problem, weights, gram, team)

    def _summed(self, chosen: Flags, weigh: Callable[[], Floats]) -> Sample:
        assert self.sums is not None
        problem, scatter = self.problem, self.sums.of(chosen).copy()
        moments = scatter.into_moments(problem.design.shape[1], problem.options.intercept)
        moments.gram = moments.gram if self.gram else None
        if self.crosses is not None:
            moments = self.crosses.of(chosen).completing(moments, problem.options.intercept)
        return Sample(problem, checked(problem, moments), weigh, slice(None))

    def training(self, fold: int) -> Sample:
        weigh = partial(self.folds.training_weights, fold, self.problem.weights)
        if self.sums is None:
            sample = summarize(self.problem, weigh(), self.gram, self.team)
        else:
            sample = self._summed(self.trains[fold], weigh)
        sample.separations = []
        return sample

    def squared_errors(self, fold: int, trace: Trace) -> Floats | None:
        """The fold's held-out errors, if its cross-products give them without reading X."""
        if self.sums is None or self.crosses is not None:
            return None
        if not (scatter := self.sums.of(self.tests[fold])).weight:
            return None
        values = np.asarray(trace.values)
        errors = scatter.mean_squared_errors(trace.columns, values, trace.intercepts)
        sizes = ((values * self.whole.moments.spread[trace.columns]) ** 2).sum(axis=2)
        is_resolved = errors > RESOLVED * (sizes + self.whole.moments.y_squares)
        return errors if is_resolved.all() else None
