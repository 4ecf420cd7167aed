"""The degrees of freedom of a path from the working-set solver.

They are the trace of the hat matrix on the coefficients that are free to move, under the
curvatures of the loss and the penalty at the fit (Zou, 2005; Vaiter et al., 2017). For a lasso that
is the rank of the support (Tibshirani and Taylor, 2012). They can cost more than the fit, and few
callers want them, so a fit only sets aside what they need.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from fastreg._design.base import as_array, with_row_on_top
from fastreg._families.losses import FAMILIES
from fastreg._methods.hat import trace_by_gram, trace_by_kernel
from fastreg._methods.support import Support, support_of
from fastreg._solver.curvature import Curvature
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, L2, ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import EPSILON, Flags, Floats, Indices

# The most values in a matrix that a trace is taken from.
LARGEST_MATRIX = 2**25
# Traces of more multiply-adds than this are taken only at lambdas up to KNOT_RATIO apart.
DEAR, KNOT_RATIO = 2**28, 3
# Ridge uses every column at each lambda, so with traces this dear it would hold up each pickle.
TOO_DEAR_TO_SAVE = 2**32


@dataclass
class Penalty:
    """Over lambda, for the coefficients times `scales`, in which it is isotropic."""

    scales: Floats
    units: Floats  # `scales` over the columns' spreads
    ridge: Floats
    norm_weights: Floats
    groups: Indices | None  # None if no coefficients share a norm
    ties_outputs: bool

    def blocks(self, values: Floats, free: Flags) -> tuple[Indices, Floats, Floats]:
        """Each free coefficient's block, its share of that block's direction, and its curvature.

        A norm bends only across its direction, and the more so the smaller it is.
        """
        assert self.groups is not None
        outputs, columns = free.nonzero()
        keys = self.groups[columns] * len(values) + outputs * (not self.ties_outputs)
        blocks, coefs = np.unique(keys, return_inverse=True)[1], (values * self.scales)[free]
        coefs = coefs / (largest := abs(coefs).max())  # so that no square overflows
        norms = np.sqrt(np.bincount(blocks, coefs**2))[blocks]
        is_shared = np.bincount(blocks)[blocks] > 1
        return blocks, coefs / norms, is_shared * self.norm_weights[columns] / (norms * largest)

    def as_ridge(self, values: Floats, free: Flags) -> tuple[Floats, Any]:
        """Ridge weights with the same hat matrix, on the free columns and then on sums of them.

        Each sum runs along a block's direction, and gives back what the norm does not take there.
        """
        used = free.nonzero()[1]
        ridge, units = self.ridge[used], self.units[used]
        if self.groups is None:
            return ridge * units**2, None
        blocks, directions, bends = self.blocks(values, free)
        bent = bends.nonzero()[0]
        _, firsts, numbers = np.unique(blocks[bent], return_index=True, return_inverse=True)
        entries = (directions / units)[bent], (numbers, bent)
        own, bend = ridge[bent[firsts]], bends[bent[firsts]]
        weights = np.append((ridge + bends) * units**2, own * (own + bend) / bend)
        return weights, sparse.csr_array(entries, shape=(len(firsts), len(used)))

    def df_if_uncorrelated(self, values: Floats, free: Flags, loss_over_lam: float) -> float:
        """For a loss of that curvature (Yuan and Lin, 2006). It errs on the high side."""
        used = free.nonzero()[1]
        loss, ridge = loss_over_lam / self.units[used] ** 2, self.ridge[used]
        shares = loss / (loss + ridge)
        if self.groups is not None:
            _, directions, bends = self.blocks(values, free)
            across = loss / (loss + ridge + bends)
            shares = across + directions**2 * (shares - across)
        return shares.sum()


@dataclass
class Degrees:
    """Called, it gives the degrees of freedom as (lambdas, fits). It has no reference to X."""

    family: str
    has_intercept: bool
    n_rows: int
    n_threads: int
    trace: Trace
    support: Support
    bounds: Floats | None
    penalty: Penalty | None  # None for a lasso
    needs_correlations: bool  # whether it would be far off to take the columns as uncorrelated
    # Set with the Path: its lambdas, and its values, which are `relax` of the way to the refits.
    lambdas: Floats | None = None
    blend: Floats | None = None
    relax: float = 0

    def __call__(self) -> Floats:
        assert self.lambdas is not None
        n_fits = self.trace.deviances.shape[1]
        size, degrees = self.trace.values.shape[1] // n_fits, np.empty(self.trace.deviances.shape)
        with Team(self.n_threads) as team:
            for k in range(n_fits):
                outputs = slice(k * size, (k + 1) * size)
                degrees[:, k] = _Fit(self, outputs, self.lambdas, team).degrees()
        return degrees

    @property
    def is_worth_saving(self) -> bool:
        if self.penalty is None or self.penalty.norm_weights.any():
            return True
        _, n_outputs, n_columns = self.trace.values.shape
        every = np.ones((n_outputs // self.trace.deviances.shape[1], n_columns), bool)
        return _work(self.support, every) <= TOO_DEAR_TO_SAVE

    def are_inside_bounds(self, values: Floats) -> Flags | np.bool_:
        if self.bounds is None:
            return np.True_
        rounding = 1e-12 * abs(self.trace.values).max(axis=(0, 1))
        return (abs(values - self.bounds[0]) > rounding) & (abs(values - self.bounds[1]) > rounding)


class _Fit:
    """The path of the `outputs` that are fitted together. `free` marks (outputs, columns)."""

    def __init__(self, kept: Degrees, outputs: slice, lambdas: Floats, team: Team) -> None:
        self.kept, self.outputs, self.lambdas, self.team = kept, outputs, lambdas, team
        self.support, self.family = kept.support, FAMILIES[kept.family]
        self.values = kept.trace.values[:, outputs]
        self.n_outputs = self.values.shape[1]
        self.free = (self.values != 0) & kept.are_inside_bounds(self.values)

    def degrees(self) -> Floats:
        kept, degrees = self.kept, np.zeros(len(self.values))
        is_curved = (self.lambdas > 0) & self.free.any(axis=(1, 2)) & (kept.penalty is not None)
        degrees[~is_curved] = self._ranks(self.free[~is_curved])
        if len(curved := is_curved.nonzero()[0]):
            curved = curved[self.lambdas[curved].argsort()]
            degrees[curved] = self._effective(curved)
        if kept.relax and kept.blend is not None:
            refits = self.values + (kept.blend[:, self.outputs] - self.values) / kept.relax
            ranks = self._ranks((self.values != 0) & kept.are_inside_bounds(refits))
            degrees += kept.relax * (np.array(ranks) - degrees)
        return degrees

    def _ranks(self, frees: Flags) -> list[int]:
        """Of several models. One test clears them all if their columns are independent together."""
        if len(frees) == 1 and self._tells_rank(frees[0]):
            return [self._rank(frees[0], self._flat)]
        used = np.asarray(frees.any(axis=(0, 1)))[None]
        if len(frees) <= 1 or self.support.share < 1 or self._are_independent(used):
            return [self._count(free) for free in frees]
        return self._ranks(frees[: len(frees) // 2]) + self._ranks(frees[len(frees) // 2 :])

    def _rank(self, free: Flags, curvature: Curvature) -> int:
        return round(self._trace(free, curvature, np.zeros(free.sum()), None)) if free.any() else 0

    def _tells_rank(self, free: Flags) -> bool:
        return self.support.share == 1 and _work(self.support, free) < np.inf

    def _count(self, free: Flags) -> int:
        """What is added to all classes changes nothing."""
        distinct, is_coupled = self.support.without_twins(free), self.family.is_coupled
        most = (self.kept.n_rows - self.kept.has_intercept) * (len(free) - is_coupled)
        return min(distinct.sum() - is_coupled * distinct.all(axis=0).sum(), most)

    def _are_independent(self, used: Flags) -> bool:
        is_possible = used.sum() <= self.kept.n_rows and self._tells_rank(used)
        return is_possible and self._rank(used, Curvature(self._flat.weights[:1])) == used.sum()

    @cached_property
    def _flat(self) -> Curvature:
        """At predictors of 0, where rounding hides no row."""
        n_rows = len(self.support.rows.weights) if self.support.rows else 0
        return self._curvature(np.zeros((self.n_outputs, n_rows)))

    def _curvature(self, predictors: Floats) -> Curvature:
        weights = self.support.rows.weights if self.support.rows else 1  # a Gram matrix has them
        if self.kept.family == "gaussian":
            return Curvature(np.ones_like(predictors) * weights)
        means, curvatures, _ = self.family.terms(predictors.T)
        return Curvature(curvatures.T * weights, means.T if self.family.is_coupled else None)

    def _effective(self, positions: Indices) -> Floats:
        """At rising lambdas. A trace's ratio to that of uncorrelated columns changes slowly."""
        penalty, lambdas = self.kept.penalty, self.lambdas[positions]
        assert penalty is not None
        losses = self.support.null_curvature / lambdas
        rough = np.array([
            penalty.df_if_uncorrelated(self.values[i], self.free[i], loss)
            for i, loss in zip(positions, losses, strict=True)
        ])  # fmt: skip
        knots = _knots(lambdas, np.array([_work(self.support, self.free[i]) for i in positions]))
        if not knots and self.kept.needs_correlations:
            return np.full(len(positions), np.nan)
        exact = np.array([self._exact(positions[j], penalty) for j in knots])
        if 0 < len(knots) < len(positions):
            rough *= _interpolated(np.log(lambdas), knots, exact / rough[knots])
        rough[knots] = exact
        return np.minimum(rough, [self._count(self.free[i]) for i in positions])

    def _exact(self, i: int, penalty: Penalty) -> float:
        values, free, rows = self.values[i], self.free[i], self.support.rows
        intercepts, curvature = self.kept.trace.intercepts[i, self.outputs], self._flat
        if rows and self.kept.family != "gaussian":
            curvature = self._curvature(rows.predictors(values, intercepts, self.outputs))
        weights, sums = penalty.as_ridge(values, free)
        trace = self._trace(free, curvature, self.lambdas[i] * weights, sums)
        if rows and self.support.share < 1:
            # Sampling rows acts as a further ridge term, which is taken off here.
            less = 1 - (1 - self.support.share) * trace / curvature.weights.size
            trace = self._trace(free, curvature, less * self.lambdas[i] * weights, sums)
        return trace

    def _trace(self, free: Flags, curvature: Curvature, penalties: Floats, sums: Any) -> float:
        """On the free columns and then their `sums`, without the intercepts."""
        outputs, columns = free.nonzero()
        if (gram := self.support.gram) is not None:
            hessian = gram[columns[:, None], columns] * (outputs[:, None] == outputs)
            return self._by_hessian(hessian, penalties, sums)
        assert self.support.rows is not None
        used = np.unique(columns)
        Z, free, n_intercepts = self.support.rows.Z[used], free[:, used], 0
        is_centred = self.kept.family == "gaussian" and not sparse.issparse(Z)
        if self.kept.has_intercept and not is_centred:
            Z, free = with_row_on_top(np.ones(Z.shape[1]), Z), np.insert(free, 0, True, axis=1)
            n_intercepts = len(free) - (curvature.shares is not None)
            starts = outputs.searchsorted(np.arange(len(free)))
            penalties = np.insert(penalties, starts, 0)
            if sums is not None:
                slots = free.nonzero()[1].nonzero()[0]
                sums = sums @ sparse.eye_array(free.sum(), format="csr")[slots]
        if len(columns) <= curvature.weights.size:
            with self.team.blas(_work(self.support, free)):
                hessian = curvature.hessian(Z, free)
            trace = self._by_hessian(hessian, penalties, sums)
        else:
            is_single = len(free) == 1
            A = Z * np.sqrt(curvature.weights) if is_single else curvature.root(as_array(Z), free).T
            A = sparse.csr_array(A) if sparse.issparse(A) else A
            trace = trace_by_kernel(_with_sums(sums, A), penalties, self.team)
        return max(trace - n_intercepts, 0)

    def _by_hessian(self, hessian: Floats, penalties: Floats, sums: Any) -> float:
        return trace_by_gram(_with_sums(sums, _with_sums(sums, hessian).T), penalties, self.team)


def _work(support: Support, free: Flags) -> float:
    """The multiply-adds of a trace, or inf if it cannot be taken."""
    size, rows = int(free.sum()), support.rows
    if not support.share:
        return np.inf
    short, long = sorted([size, len(free) * len(rows.weights) if rows else size])
    is_expanded = len(free) > 1 and short < size
    if short * (long if is_expanded else short) > LARGEST_MATRIX:
        return np.inf
    return short**2 * (short if rows and sparse.issparse(rows.Z) else long / len(free))


def _with_sums(sums: Any, rows: Any) -> Any:
    if sums is None:
        return rows
    stack = partial(sparse.vstack, format="csr") if sparse.issparse(rows) else np.vstack
    return stack([rows, sums @ rows])


def _interpolated(xs: Floats, knots: list[int], ratios: Floats) -> Floats:
    """In logs, and level beyond the knots."""
    from scipy.interpolate import PchipInterpolator  # slow to import

    known, firsts = np.unique(xs[knots], return_index=True)
    if len(known) == 1:
        return ratios[:1]
    curve = PchipInterpolator(known, np.log(np.maximum(ratios[firsts], EPSILON)))
    return np.exp(curve(xs.clip(known[0], known[-1])))


def _knots(lambdas: Floats, work: Floats) -> list[int]:
    """Which of some rising lambdas get a trace of their own."""
    knots: list[int] = []
    possible = (work < np.inf).nonzero()[0].tolist()
    for j, following in zip(possible, [*possible[1:], None], strict=False):
        is_end = not knots or following is None
        if is_end or work[j] <= DEAR or lambdas[following] > KNOT_RATIO * lambdas[knots[-1]]:
            knots.append(j)
    return knots


def degrees_of_freedom(
    sample: Sample, l1_ratio: float, trace: Trace, team: Team
) -> Floats | Degrees:
    problem, columns = sample.problem, trace.columns
    if not len(columns):
        return np.zeros(len(trace))
    penalty, has_norms = None, problem.groups is not None or problem.ties_outputs
    if l1_ratio < 1 or has_norms:
        penalty = _penalty(ScaledPenalty(problem, sample.moments, l1_ratio), columns)
    support, options = support_of(sample, trace, l1_ratio, team), problem.options
    bounds = None if problem.bounds is None else problem.bounds[:, columns]
    needs_correlations = l1_ratio == 0 or (problem.is_gaussian and not has_norms)
    return Degrees(
        options.family, options.intercept, problem.n_rows, options.n_threads, trace, support,
        bounds, penalty, needs_correlations,
    )  # fmt: skip


def _penalty(penalty: ScaledPenalty, columns: Indices) -> Penalty:
    terms, units = penalty.terms(columns), penalty.units[columns]
    groups = columns if penalty.groups is None else penalty.groups[columns]
    return Penalty(
        scales=units * penalty.moments.spread[columns],
        units=units,
        ridge=terms[:, L2] / units**2,
        norm_weights=terms[:, L1] / units,
        groups=groups if penalty.has_blocks else None,
        ties_outputs=penalty.problem.ties_outputs,
    )
