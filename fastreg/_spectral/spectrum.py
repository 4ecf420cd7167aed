"""The singular value decomposition that a whole ridge path is read from."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from fastreg._checks import memory_for
from fastreg._design.moments import Moments
from fastreg._solver.factorization import BLOCK_VALUES, ROUNDING, rank_tolerance
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._threads import Team, split
from fastreg._types import EPSILON, Floats
from fastreg.results.factored import Factored

# A Gram matrix loses digits in step with its condition number. Past this one, QR takes over.
WORST_CONDITION = 1e6
# Eigenvalues of a Gram matrix below this share of the largest may be rounding error alone.
RESOLUTION = 1e-12
# Columns whose scales differ by more than this are graded: the large ones can hide the small.
GRADED = 1e4


class Spectrum(ABC):
    """Of A: the standardized columns, rescaled so that the penalty is lambda |u|**2 / 2.

    The intercept and any unpenalized columns are fitted first, and projected out of A and y.
    A fit is a `gain` for each eigenvalue e of A'A; ridge's is 1 / (e + lambda).
    """

    eigenvalues: Floats  # decreasing
    projections: Floats  # (responses, rank): y along the left singular vectors
    free_projections: Floats  # (responses, q): y along an orthonormal basis of the unpenalized
    rest: Floats  # what least squares leaves of each response's squared norm

    def __init__(self, sample: Sample, team: Team) -> None:
        self.sample, self.team, self.design = sample, team, sample.problem.design
        penalty = ScaledPenalty(sample.problem, sample.moments, 0.0)
        self.columns, self.free = penalty.usable.nonzero()[0], penalty.unpenalized
        self.penalized = (penalty.usable & (penalty.weights > 0)).nonzero()[0]
        # A's column j is the standardized one times scales[j], or 0 if it is not penalized.
        self.scales = penalty.ridge_scales()
        self.scaled = replace(
            sample.moments, inverse_spread=sample.moments.inverse_spread * self.scales
        )
        self.is_decomposed = self.is_exact = False

    def resolve(self, smallest_lambda: float = np.inf) -> None:
        """Decomposes A, accurately enough for every lambda from `smallest_lambda` up."""
        if not self.is_decomposed:
            self._from_gram()
            self.is_decomposed = True
        e = self.eigenvalues
        if not self.is_exact and len(e) and e[0] >= WORST_CONDITION * (e[-1] + smallest_lambda):
            self.make_exact()

    def make_exact(self) -> None:
        self._from_qr()
        self.is_decomposed = self.is_exact = True

    @property
    def rank(self) -> int:
        floor = 0 if self.is_exact else RESOLUTION * self.eigenvalues.max(initial=0)
        return int(np.count_nonzero(self.eigenvalues > floor))

    @abstractmethod
    def _from_gram(self) -> None:
        """Decomposes by the Gram matrix of the short side, or calls `make_exact`."""

    @abstractmethod
    def _from_qr(self) -> None:
        """Decomposes without squaring the condition number, and drops the null space."""

    @abstractmethod
    def by_cholesky(self, lam: float) -> Floats | None:
        """Ridge at one lambda as (responses, p), or None if that would not be accurate."""

    @abstractmethod
    def coefs(self, loadings: Floats, free_loadings: Floats, gains: Floats | None = None) -> Floats:
        """The coefficients in the caller's units for u = loadings @ diag(sigma) @ V'.

        With `gains`, which made the loadings, they are refined if A is ill-conditioned.
        """

    @abstractmethod
    def left_vectors(self, rows: slice) -> Floats:
        """Some rows of the left singular vectors, followed by the basis of the unpenalized."""

    def right_vectors(self) -> Floats:
        """The right singular vectors as rows, with zeros for the columns that are not penalized."""
        e, units = self.eigenvalues, self.scaled.inverse_spread
        if not len(e):
            return np.empty((0, len(units)))
        no_free = np.zeros((len(e), self.free_projections.shape[1]))
        with memory_for(f"{len(e)} singular vectors of length {len(units)}"):
            vectors = self.coefs(np.diag(e**-0.5), no_free, 1 / e)
        vectors /= np.where(units > 0, units, np.inf)
        return vectors

    def ridge(self, lambdas: Floats) -> Trace:
        self.resolve(lambdas[-1])
        gains = 1 / (self.eigenvalues + lambdas[:, None])
        trace = self.trace(gains, lambdas[:, None] * gains)
        trace.gaps = self._gaps(lambdas[:, None], gains, trace)
        if self.is_exact or trace.gaps.max() <= self.sample.problem.options.tol:
            return trace
        self.make_exact()
        return self.ridge(lambdas)

    def _gaps(self, lambdas: Floats, gains: Floats, trace: Trace) -> Floats:
        """A closed form errs by rounding alone, which adds its square to the objective."""
        e, moments = self.eigenvalues, self.sample.moments
        lengths = np.sqrt((gains * e * gains) @ (self.projections**2).T)  # of u
        errors = self._error(lambdas, gains, lengths, np.sqrt(trace.deviances))
        if not self.is_exact:
            errors = (
                errors + e.max(initial=0) * lengths * np.sqrt(gains.max(axis=1, initial=0))[:, None]
            )
        errors = (ROUNDING * (errors + rounded_sizes(trace, moments))) ** 2
        doubt = 16 * EPSILON * moments.y_squares * (not self.is_exact and moments.gram is not None)
        objectives = (trace.deviances + lambdas * lengths**2) / 2
        is_perfect = (objectives + doubt <= errors) & (errors <= EPSILON * moments.y_squares)
        gaps = np.where(objectives > doubt, errors / (objectives - doubt), 1).clip(max=1)
        return (gaps * ((gaps > EPSILON) & ~is_perfect)).max(axis=1)

    @abstractmethod
    def _error(self, lambdas: Floats, gains: Floats, lengths: Floats, residuals: Floats) -> Floats:
        """Of the fits, in units of rounding, given the lengths of u and of the residuals."""

    def trace(self, gains: Floats, unfitted: Floats) -> Trace:
        """The path for each row of `gains`. `unfitted` is 1 - gains * eigenvalues."""
        (n_fits, rank), (n_responses, n_free) = gains.shape, self.free_projections.shape
        moments, size, columns = self.sample.moments, rank + n_free, self.columns
        center = moments.center[columns]
        values: Floats | Factored
        if n_responses > 1 and n_fits * n_responses > size > 0 and self.may_factor:
            values = Factored(
                np.hstack([gains, np.ones((n_fits, n_free))]),
                np.hstack([self.projections, self.free_projections]),
                self._coefs_in_use(np.eye(size, rank), np.eye(size, n_free, -rank)),
            )
            shifts = (values.gains * (values.basis @ center)) @ values.projections.T
        else:
            loadings = (gains[:, None] * self.projections).reshape(n_fits * n_responses, rank)
            free_loadings = np.tile(self.free_projections, (n_fits, 1))
            coefs = self._coefs_in_use(loadings, free_loadings, gains.repeat(n_responses, axis=0))
            values = coefs.reshape(n_fits, n_responses, len(columns))
            shifts = values @ center
        deviances = self.rest + unfitted**2 @ (self.projections**2).T
        intercepts = moments.y_center - shifts
        return Trace(columns, values, intercepts, np.zeros(n_fits), deviances, moments.y_squares)

    def _coefs_in_use(self, *parts: Floats) -> Floats:
        """`coefs(*parts)` for `columns` alone, as most of a sparse X's may be empty."""
        n_models = len(parts[0])
        batches = self.few_at_a_time(n_models) if self.design.is_sparse else [slice(None)]
        if len(self.columns) == self.design.shape[1] and len(batches) == 1:
            return self.coefs(*parts)
        with memory_for(f"{n_models} models of {len(self.columns)} coefficients"):
            values = np.empty((n_models, len(self.columns)))
        for run in batches:
            values[run] = self.coefs(*(part[run] for part in parts)).take(self.columns, axis=1)
        return values

    def few_at_a_time(self, n_models: int) -> list[slice]:
        """Runs of models for which a vector each, as long as X's long side, takes little room."""
        return split(n_models, -(-n_models // max(4, 4 * BLOCK_VALUES // max(self.design.shape))))

    @property
    def may_factor(self) -> bool:
        return True

    def _eigh(self, gram: Floats) -> tuple[Floats, Floats]:
        """The eigenvalues in decreasing order, all positive, and the vectors as rows."""
        with self.team.blas(len(gram) ** 3):
            values, vectors = np.linalg.eigh(gram)
        floor = EPSILON * values.max(initial=0)
        return np.maximum(values[::-1], floor), np.ascontiguousarray(vectors.T[::-1])

    def _svd(self, matrix: Floats, size: float = 0) -> tuple[Floats, Floats, Floats]:
        """The SVD, less the rounding error of `matrix` or of the numbers of `size` behind it."""
        with self.team.blas(matrix.size * len(matrix)):
            U, sigma, Vt = np.linalg.svd(matrix, full_matrices=False)
        rank = np.count_nonzero(sigma > rank_tolerance(self.design.shape) * sigma.max(initial=size))
        return U[:, :rank], sigma[:rank], Vt[:rank]


def rounded_sizes(trace: Trace, moments: Moments) -> Floats:
    """For each lambda and output, the total size of the terms that a prediction adds up."""
    sizes, values = (moments.spread + abs(moments.center) / 2)[trace.columns], trace.values
    if isinstance(values, Factored):
        return (abs(values.gains) * (abs(values.basis) @ sizes)) @ abs(values.projections).T
    return (
        np.array([abs(own) @ sizes for own in values])
        if values.size > BLOCK_VALUES
        else abs(values) @ sizes
    )


def solve_if_well_conditioned(H: Floats, B: Floats, team: Team) -> Floats | None:
    """B @ inv(H) by Cholesky, which overwrites the symmetric H."""
    if not (len(H) and H.diagonal().min() > 0):
        return None
    roots = H.diagonal() ** -0.5
    H *= roots
    H *= roots[:, None]
    # Two steps each of power and inverse iteration estimate the extreme eigenvalues.
    probe = np.sin(np.arange(1.0, len(H) + 1) ** 2)
    first = H @ probe
    second = H @ first
    with team.blas(len(H) ** 3 / 6):
        factor, failed = lapack.dpotrf(H.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        return None
    solved = lapack.dpotrs(factor, np.vstack([B * roots, probe]).T, lower=True)[0].T
    again = lapack.dpotrs(factor, solved[-1], lower=True)[0]
    condition = (
        second @ second / (first @ first) * (again @ again) / (solved[-1] @ solved[-1])
    ) ** 0.5
    return solved[:-1] * roots if condition < WORST_CONDITION else None
