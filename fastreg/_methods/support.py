"""What a path keeps of the columns that it uses, until its degrees of freedom are asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from math import isqrt

import numpy as np

from fastreg._methods.hat import pivoted_cholesky
from fastreg._solver.sample import Sample
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Flags, Floats, Indices

# The side of the largest square that is kept, and that is factored for each lambda.
LARGEST_SIDE = 1500
# Less is kept where little rests on it: a lasso's count is nearly always its rank, and a single
# lambda leaves nothing to choose.
LITTLE_ROOM = 2**18
# The most values that the columns expand to, with a copy for each pair of outputs.
EXPANDED_VALUES = 2**24
# A sample of rows needs this many for each column to tell their correlations.
ROWS_PER_COLUMN = 4


@dataclass
class Support:
    """Standardized columns as their Gram matrix, or on all or some rows, or not at all."""

    gram: Floats | None = None
    Z: Floats | None = None  # (columns, rows), without the weights
    root_weights: Floats = field(default_factory=lambda: np.empty(0))
    center: Floats | None = None
    spread: Floats | None = None
    offset: Floats | None = None  # (outputs, rows)
    is_whole: bool = False  # whether it tells the rank of any of the columns
    twins: Indices | None = None  # otherwise, for each column, the first that is the same
    null_curvature: float = 1

    @property
    def is_empty(self) -> bool:
        return self.gram is None and self.Z is None

    @cached_property
    def weighted(self) -> Floats:
        """A row for each column, whose cross-products are the Gram matrix."""
        if self.gram is None:
            assert self.Z is not None
            return self.Z * self.root_weights
        U, order = pivoted_cholesky(self.gram)
        return U.T[order.argsort()]

    def predictors(self, values: Floats, intercepts: Floats, outputs: slice) -> Floats:
        """As (outputs, rows)."""
        assert self.Z is not None and self.center is not None and self.spread is not None
        predictors = (values * self.spread) @ self.Z + (intercepts + values @ self.center)[:, None]
        return predictors if self.offset is None else predictors + self.offset[outputs]

    def without_twins(self, free: Flags) -> Flags:
        """Of (outputs, columns) flags, one for each set of columns that are the same."""
        if self.twins is None:
            return free
        distinct, (outputs, columns) = np.zeros_like(free), free.nonzero()
        distinct[outputs, self.twins[columns]] = True
        return distinct


def support_of(sample: Sample, trace: Trace, l1_ratio: float, team: Team) -> Support:
    """As much as there is room for, of what costs little against the fit."""
    problem, moments, columns = sample.problem, sample.moments, trace.columns
    design, n, k = problem.design, problem.design.shape[0], len(columns)
    is_lasso = l1_ratio == 1 and problem.groups is None and not problem.ties_outputs
    is_worth_more = not is_lasso and (len(trace) > 1 or problem.is_gaussian)
    room = LARGEST_SIDE**2 if is_worth_more else LITTLE_ROOM
    most = min(room // k, _most_rows(k, len(problem.Y) // problem.n_fits))
    if problem.is_gaussian and k <= most:
        if (gram := moments.gram) is not None:
            return Support(gram if k == len(gram) else gram[columns][:, columns], is_whole=True)
        if l1_ratio < 1 and (k <= n or design.is_streamed):
            return Support(design.gram(columns, moments, sample.root_weights, team), is_whole=True)
    may_sample = not is_lasso and most >= ROWS_PER_COLUMN * k
    if not design.is_streamed and (n <= most or may_sample):
        rows = slice(None, None, -(-n // most))
        if (weights := sample.weights[rows]).any():
            return _on_rows(sample, columns, rows, weights / weights.sum(), team)
    curvature = 1.0
    if not (is_lasso or problem.is_gaussian):
        means = problem.family.reachable(problem.Y, sample.weights) @ sample.weights
        curvature = problem.family.terms(problem.family.link(means))[1].mean()
    twins = None if design.is_streamed or not l1_ratio else _twins(sample, columns, team)
    return Support(twins=twins, null_curvature=curvature)


def _most_rows(n_columns: int, n_outputs: int) -> int:
    """With more, one lambda would take longer than the largest square does."""
    size, work = n_columns * n_outputs, LARGEST_SIDE**3
    return min(max(work // size**2, isqrt(work // size)), EXPANDED_VALUES // size) // n_outputs


def _on_rows(sample: Sample, columns: Indices, rows: slice, weights: Floats, team: Team) -> Support:
    problem, moments, is_whole = sample.problem, sample.moments, rows.step == 1
    design, offset = problem.design if is_whole else problem.design.take_rows(rows), problem.offset
    return Support(
        Z=design.gather_dense(columns, moments, np.sign(weights), team),
        root_weights=np.sqrt(weights),
        center=moments.center[columns],
        spread=moments.spread[columns],
        offset=None if offset is None else np.broadcast_to(offset, problem.Y.shape)[:, rows].copy(),
        is_whole=is_whole,
    )


def _twins(sample: Sample, columns: Indices, team: Team) -> Indices | None:
    """Only columns that correlate equally with y are read, and told apart by a random vector."""
    design, moments = sample.problem.design, sample.moments
    firsts = _first_equal(abs(moments.correlations[0, columns]))
    tied = (np.bincount(firsts)[firsts] > 1).nonzero()[0]
    if not len(tied):
        return None
    probe = sample.centred(np.random.default_rng(0).standard_normal(design.shape[0]))
    Z = design.gather(columns[tied], moments, sample.root_weights, team)
    twins = np.arange(len(columns))
    twins[tied] = tied[_first_equal(abs(Z @ probe))]
    return twins


def _first_equal(values: Floats) -> Indices:
    """For each value, the position of one that stands for all that equal it up to rounding."""
    order = values.argsort()
    is_first = np.diff(values[order], prepend=-np.inf) > 1e-12 * values[order[-1]]
    firsts = np.empty_like(order)
    firsts[order] = order[is_first][is_first.cumsum() - 1]
    return firsts
