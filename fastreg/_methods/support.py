"""What a path keeps of the columns that it uses, until its degrees of freedom are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._solver.sample import Sample
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Flags, Floats, Indices

# The most values that are kept. Less is kept where less rests on it, and the fit is quicker: one
# lambda leaves nothing to choose, and a lasso's count is nearly always its rank.
ROOM, ROOM_FOR_ONE_LAMBDA, ROOM_FOR_A_LASSO = 2**23, 2**20, 2**18
# For each column, the rows that a sample needs to tell their correlations, and that tell them well.
FEWEST_ROWS, AMPLE_ROWS = 4, 40


@dataclass
class Rows:
    """All rows or evenly spaced ones, as `Design.gather` gives their columns."""

    Z: Any  # (columns, rows), which may be sparse
    weights: Floats
    origin: Floats
    spread: Floats
    offset: Floats | None  # (outputs, rows)

    def predictors(self, values: Floats, intercepts: Floats, outputs: slice) -> Floats:
        """As (outputs, rows)."""
        predictors = (values * self.spread) @ self.Z + (intercepts + values @ self.origin)[:, None]
        return predictors if self.offset is None else predictors + self.offset[outputs]


@dataclass
class Support:
    """Standardized columns as their Gram matrix, or on some rows, or not at all."""

    gram: Floats | None = None
    rows: Rows | None = None
    share: float = 1  # of the rows, that it stands for
    twins: Indices | None = None  # failing all rows: for each column, the first that is the same
    null_curvature: float = 1  # of the loss, failing any rows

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
    design, (n, p), k = problem.design, problem.design.shape, len(columns)
    is_lasso = l1_ratio == 1 and problem.groups is None and not problem.ties_outputs
    room = ROOM if len(trace) > 1 or problem.is_gaussian else ROOM_FOR_ONE_LAMBDA
    room = ROOM_FOR_A_LASSO if is_lasso else room
    has_gram = problem.is_gaussian and k * k <= room
    if has_gram and (gram := moments.gram) is not None:
        return Support(gram if k == len(gram) else sample.gram(columns, team))
    if not design.is_streamed:
        # Beyond a quarter of the room, a copy is cheap only against a fit to many columns.
        most = room // k if is_lasso else min(room // k, max(room // 4 // k, AMPLE_ROWS * k))
        if n <= most or (design.is_sparse and max(n, design.n_values * k / p) <= room):
            rows = _rows(sample, columns, 1, team)
            if rows.Z.size <= room:  # of a sparse matrix, the values stored
                return Support(rows=rows)
    if has_gram and l1_ratio < 1:
        return Support(sample.gram(columns, team))
    if not (design.is_streamed or is_lasso) and n > most >= FEWEST_ROWS * k:
        step = -(-n // most)
        if sample.weights[::step].any():
            return Support(rows=_rows(sample, columns, step, team), share=1 / step)
    curvature = 1.0
    if not (is_lasso or problem.is_gaussian):
        means = problem.family.reachable(problem.Y, sample.weights) @ sample.weights
        curvature = problem.family.terms(problem.family.link(means))[1].mean()
    twins = None if design.is_streamed or not l1_ratio else _twins(sample, columns, team)
    return Support(share=0, twins=twins, null_curvature=curvature)


def _rows(sample: Sample, columns: Indices, step: int, team: Team) -> Rows:
    problem, moments, weights = sample.problem, sample.moments, sample.weights[::step]
    design = problem.design.take_rows(slice(None, None, step)) if step > 1 else problem.design
    return Rows(
        Z=design.gather(columns, moments, np.sign(weights), team),
        weights=weights / weights.sum(),
        origin=design.origin(moments)[columns],
        spread=moments.spread[columns],
        offset=None if problem.offset is None else sample.offset[:, ::step].copy(),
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
