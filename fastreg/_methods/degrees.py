"""The degrees of freedom of a path from the working-set solver.

They are the trace of the hat matrix on the coefficients that are free to move, under the
curvatures of the loss and the penalty at the fit (Zou, 2005; Vaiter et al., 2017). For a lasso that
is the rank of the support (Tibshirani and Taylor, 2012). They can cost more than the fit, and few
callers want them, so a fit only sets aside what they need.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fastreg._families.losses import FAMILIES
from fastreg._methods.hat import hat_trace, pivoted_cholesky
from fastreg._methods.support import Support, support_of
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, L2, ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Flags, Floats, Indices


@dataclass
class Curvature:
    """Of a penalty over lambda, for the coefficients times `scales`, in which it is isotropic."""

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
        return blocks, coefs / norms, self.norm_weights[columns] / (norms * largest)


@dataclass
class Degrees:
    """Called, it gives the degrees of freedom as (lambdas, fits). It has no reference to X."""

    family: str
    has_intercept: bool
    n_rows: int
    trace: Trace
    support: Support
    bounds: Floats | None
    curvature: Curvature | None  # None for a lasso
    # Set with the Path: its lambdas, and its values, which are `relax` of the way to the refits.
    lambdas: Floats | None = None
    blend: Floats | None = None
    relax: float = 0

    def __call__(self) -> Floats:
        with Team(1):
            return np.array([list(self._by_fit(i)) for i in range(len(self.trace))], float)

    def _by_fit(self, i: int) -> Iterator[float]:
        assert self.lambdas is not None and self.blend is not None
        values, lam, relax = self.trace.values[i], self.lambdas[i], self.relax
        size = len(values) // self.trace.deviances.shape[1]
        for outputs in (slice(k, k + size) for k in range(0, len(values), size)):
            own = values[outputs]
            free = (own != 0) & self._inside_bounds(own)
            is_curved = self.curvature is not None and lam > 0 and free.any()
            degrees = self._effective(i, outputs, free, lam) if is_curved else self._rank(free)
            if relax:
                refit = (self.blend[i, outputs] - (1 - relax) * own) / relax
                degrees += relax * (self._rank((own != 0) & self._inside_bounds(refit)) - degrees)
            yield degrees

    def _inside_bounds(self, values: Floats) -> Flags | np.bool_:
        if self.bounds is None:
            return np.True_
        return (abs(values - self.bounds[:, None]) > self._rounding).all(axis=0)

    @cached_property
    def _rounding(self) -> Floats:
        return 1e-12 * abs(self.trace.values).max(axis=(0, 1))

    @property
    def _is_coupled(self) -> bool:
        return FAMILIES[self.family].is_coupled

    @cached_property
    def _are_independent(self) -> bool:
        Z = self.support.weighted
        return len(Z) <= Z.shape[1] and len(pivoted_cholesky(Z @ Z.T)[0]) == len(Z)

    def _rank(self, free: Flags) -> float:
        """Of (outputs, columns) coefficients. What is added to all classes changes nothing."""
        if self.support.is_whole and not self._are_independent:
            root = np.eye(len(free))[..., None] - self._is_coupled / len(free)
            columns = _expanded(self.support.weighted, root, free)
            return hat_trace(columns, np.zeros(len(columns)))
        distinct = self.support.without_twins(free)
        return min(distinct.sum() - self._is_coupled * distinct.all(0).sum(), self._most(free))

    def _most(self, free: Flags) -> int:
        return (self.n_rows - self.has_intercept) * (len(free) - self._is_coupled)

    def _effective(self, i: int, outputs: slice, free: Flags, lam: float) -> float:
        curvature, support, values = self.curvature, self.support, self.trace.values[i, outputs]
        assert curvature is not None
        used = free.nonzero()[1]
        units, ridge = curvature.units[used], lam * curvature.ridge[used]
        if support.is_empty:
            return self._if_uncorrelated(i, outputs, free, lam)
        root = self._root(i, outputs)
        columns, penalties = _expanded(support.weighted, root, free), ridge * units**2
        if curvature.groups is not None:
            # Each block is a column along its direction, and its own columns across that.
            blocks, directions, bends = curvature.blocks(values, free)
            columns /= units[:, None]
            along = sparse.csr_array((directions, (blocks, np.arange(len(blocks))))) @ columns
            own = np.empty(len(along))
            own[blocks] = ridge
            is_shared = np.bincount(blocks)[blocks] > 1
            across = (columns - directions[:, None] * along[blocks])[is_shared]
            columns = np.vstack([along, across])
            penalties = np.append(own, (ridge + lam * bends)[is_shared])
        if self.family == "gaussian" or not self.has_intercept:  # those columns are centred
            return hat_trace(columns, penalties)
        levels = _expanded(support.root_weights[None], root, np.ones((len(free), 1), bool))
        columns, penalties = np.vstack([columns, levels]), np.append(penalties, np.zeros(len(free)))
        return max(hat_trace(columns, penalties) - len(free) + self._is_coupled, 0)

    def _root(self, i: int, outputs: slice) -> Floats:
        """R, as (outputs, outputs, rows), such that R R' is the Hessian of each row's loss."""
        values = self.trace.values[i, outputs]
        identity = np.eye(len(values))[..., None]
        if self.family == "gaussian":
            return identity
        predictors = self.support.predictors(values, self.trace.intercepts[i, outputs], outputs)
        means, curvatures, _ = FAMILIES[self.family].terms(predictors.T)
        return (identity - self._is_coupled * means.T[:, None]) * np.sqrt(curvatures.T)

    def _if_uncorrelated(self, i: int, outputs: slice, free: Flags, lam: float) -> float:
        """For a support too large to keep (Yuan and Lin, 2006). It errs on the high side."""
        curvature, used = self.curvature, free.nonzero()[1]
        assert curvature is not None
        loss = self.support.null_curvature / curvature.units[used] ** 2
        ridge = lam * curvature.ridge[used]
        shares = loss / (loss + ridge)
        if curvature.groups is not None:
            _, directions, bends = curvature.blocks(self.trace.values[i, outputs], free)
            across = loss / (loss + ridge + lam * bends)
            shares = across + directions**2 * (shares - across)
        return min(shares.sum(), self._rank(free))


def _expanded(Z: Floats, root: Floats, free: Flags) -> Floats:
    """A row for each free coefficient, whose cross-products are the loss's Hessian."""
    outputs, columns = free.nonzero()
    if root.size == 1:
        return Z[columns]
    return (root[outputs] * Z[columns, None]).reshape(len(columns), len(free) * Z.shape[1])


def degrees_of_freedom(
    sample: Sample, l1_ratio: float, trace: Trace, team: Team
) -> Floats | Degrees:
    problem, columns = sample.problem, trace.columns
    if not len(columns):
        return np.zeros(len(trace))
    curvature, has_norms = None, problem.groups is not None or problem.ties_outputs
    if l1_ratio < 1 or has_norms:
        curvature = _curvature(ScaledPenalty(problem, sample.moments, l1_ratio), columns)
    support = support_of(sample, trace, l1_ratio, team)
    if support.is_empty and (
        l1_ratio == 0 or (l1_ratio < 1 and problem.is_gaussian and not has_norms)
    ):
        return np.full(len(trace), np.nan)  # these rest on the correlations alone
    bounds = None if problem.bounds is None else problem.bounds[:, columns]
    options = problem.options
    return Degrees(
        options.family, options.intercept, problem.n_rows, trace, support, bounds, curvature
    )


def _curvature(penalty: ScaledPenalty, columns: Indices) -> Curvature:
    terms, units = penalty.terms(columns), penalty.units[columns]
    groups = columns if penalty.groups is None else penalty.groups[columns]
    return Curvature(
        scales=units * penalty.moments.spread[columns],
        units=units,
        ridge=terms[:, L2] / units**2,
        norm_weights=terms[:, L1] / units,
        groups=groups if penalty.has_blocks else None,
        ties_outputs=penalty.problem.ties_outputs,
    )
