"""The samples of a cross-validation: all the rows, and each fold's training rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastreg._design.moments import Scatter
from fastreg._problem.problem import Problem
from fastreg._solver.sample import FEW_RESPONSES, Sample, checked, summarize
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Flags, Floats

# The cross-products of all parts may take as much room as X, or this many values.
SCATTER_VALUES = 2**25
# A squared error below this share of y's variance has too few digits left in cross-products.
RESOLVED = 1e-7


class PartialSums:
    """Sums of some of the `scatters`. Nothing is subtracted, so nothing cancels or leaks."""

    def __init__(self, scatters: list[Scatter]) -> None:
        self.runs = {(i, i + 1): scatter for i, scatter in enumerate(scatters)}

    def of(self, chosen: Flags, start: int = 0) -> Scatter:
        """Whole halves are remembered, so a fold costs a few additions however many there are."""
        run, half = (start, start + len(chosen)), len(chosen) // 2
        if chosen.all() and run in self.runs:
            return self.runs[run]
        halves = (chosen[:half], start), (chosen[half:], start + half)
        first, *rest = (self.of(*part) for part in halves if part[0].any())
        total = first + rest[0] if rest else first
        if chosen.all():
            self.runs[run] = total
        return total


class Resamples:
    """If the method works from X'X, one pass over X serves every fold."""

    def __init__(self, problem: Problem, gram: bool, team: Team) -> None:
        assert problem.folds is not None
        self.problem, self.folds, self.gram, self.team = problem, problem.folds, gram, team
        design, Y, weights = problem.design, problem.least_squares_targets, problem.weights
        self.sums: PartialSums | None = None
        room = max(SCATTER_VALUES, design.n_values) // (design.shape[1] + len(Y)) ** 2
        shares = gram and len(Y) <= FEW_RESPONSES and not problem.options.leaves_one_out
        if shares and (atoms := self.folds.atoms(min(room // 2, 4 * len(self.folds.tests)))):
            parts, self.trains, self.tests = atoms
            self.sums = PartialSums(
                design.scatters(parts, Y, weights, problem.options.intercept, team)
            )
            self.whole = self._summed(np.ones(len(parts), bool), weights.view)
        else:
            self.whole = summarize(problem, weights, gram, team)

    def _summed(self, chosen: Flags, weigh: Callable[[], Floats]) -> Sample:
        assert self.sums is not None
        problem, scatter = self.problem, self.sums.of(chosen).copy()
        moments = scatter.into_moments(problem.design.shape[1], problem.options.intercept)
        return Sample(problem, checked(problem, moments), weigh, slice(None))

    def training(self, fold: int) -> Sample:
        weigh = partial(self.folds.training_weights, fold, self.problem.weights)
        if self.sums is None:
            return summarize(self.problem, weigh(), self.gram, self.team)
        return self._summed(self.trains[fold], weigh)

    def squared_errors(self, fold: int, trace: Trace) -> Floats | None:
        """The fold's held-out errors, if its cross-products give them without reading X."""
        if self.sums is None or not (scatter := self.sums.of(self.tests[fold])).weight:
            return None
        values = np.asarray(trace.values)
        errors = scatter.mean_squared_errors(trace.columns, values, trace.intercepts)
        sizes = ((values * self.whole.moments.spread[trace.columns]) ** 2).sum(axis=2)
        return (
            errors if (errors > RESOLVED * (sizes + self.whole.moments.y_squares)).all() else None
        )
