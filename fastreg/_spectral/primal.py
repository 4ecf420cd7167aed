"""The decomposition of a tall X, by its columns."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from fastreg._solver.factorization import check_lapack, runs, triangle
from fastreg._spectral.spectrum import GRADED, WORST_CONDITION, Spectrum, solve_if_well_conditioned
from fastreg._types import Floats, Indices


class PrimalSpectrum(Spectrum):
    """Keeps `basis`: standardized coefficients whose fits are the left vectors, one to a row."""

    def _gram(self, rows: Indices, columns: Indices) -> Floats:
        gram = self.sample.moments.gram
        assert gram is not None
        is_whole = len(rows) == len(columns) == len(gram)
        return gram.copy() if is_whole else gram[rows[:, None], columns]

    def by_cholesky(self, lam: float) -> Floats | None:
        moments, used = self.sample.moments, self.columns
        H, scales = self._gram(used, used), self.scales[used]
        H.flat[:: len(H) + 1] += np.where(scales > 0, lam / scales / scales, 0)
        solved = solve_if_well_conditioned(H, moments.correlations[:, used], self.team)
        if solved is None:
            return None
        coefs = np.zeros_like(moments.correlations)
        coefs[:, used] = solved
        return coefs * moments.inverse_spread

    def _from_gram(self) -> None:
        moments, scales = self.sample.moments, self.scales[self.penalized]
        gram = self._gram(self.penalized, self.penalized)
        free_basis, overlaps = np.empty((0, 0)), np.empty((0, len(gram)))
        if len(self.free):
            values, vectors = self._eigh(self._gram(self.free, self.free))
            free_basis = vectors / np.sqrt(values)[:, None]
            overlaps = free_basis @ self._gram(self.free, self.penalized)
            gram -= overlaps.T @ overlaps
            # What the unpenalized columns leave of the others must stand out from rounding error.
            left = gram.diagonal().min(initial=1)
            if values[0] > WORST_CONDITION * values[-1] * left:
                return self.make_exact()
        gram *= scales
        gram *= scales[:, None]
        self.eigenvalues, vectors = self._eigh(gram)
        self._set_basis(vectors, free_basis, overlaps)
        projections = moments.correlations @ self.basis.T
        self.projections, self.free_projections = np.hsplit(projections, [len(vectors)])
        self.rest = np.maximum(moments.y_squares - (projections**2).sum(axis=1), 0)

    def _set_basis(self, right: Floats, free_basis: Floats, overlaps: Floats) -> None:
        rank = len(right)
        penalized = right * self.scales[self.penalized] / np.sqrt(self.eigenvalues)[:, None]
        self.basis = np.zeros((rank + len(free_basis), len(self.scales)))
        self.basis[:rank, self.penalized] = penalized
        self.basis[:rank, self.free] = -(penalized @ overlaps.T) @ free_basis
        self.basis[rank:, self.free] = free_basis

    def _standardized(self, rows: slice, columns: Indices) -> Floats:
        return self.design.take_rows(rows).gather_dense(
            columns, self.sample.moments, self.sample.root_weights[rows], self.team
        )

    def _from_qr(self) -> None:
        sample, n_free = self.sample, len(self.free)
        columns, lead = (
            np.concatenate([self.free, self.penalized]),
            int(sample.problem.options.intercept),
        )

        def block(rows: slice) -> Floats:
            # The intercept's column takes out what rounding left of the means.
            ones = sample.root_weights[None, rows][:lead]
            return np.vstack([ones, self._standardized(rows, columns), sample.target[:, rows]]).T

        width = lead + len(columns) + len(sample.target)
        R = triangle(self.design.shape[0], width, block, self.team)[lead:, lead:]
        Z, Y = R[:, n_free : len(columns)], R[:, len(columns) :].T
        Q, sigma, Vt = self._svd(R[:, :n_free])
        overlaps, self.free_projections = Q.T @ Z, Y @ Q
        # The rank is judged on unit-norm columns, so that it does not depend on their units.
        U, strengths, right = self._svd(Z - Q @ overlaps, 1.0)
        scales = self.scales[self.penalized]
        if len(strengths) and scales.max() > scales.min():
            turn, strengths, right = _graded_svd(strengths[:, None] * right, scales)
            U = U @ turn
        else:
            strengths = strengths * scales[:1]
        self.eigenvalues, self.projections = strengths**2, Y @ U
        self._set_basis(right, Vt / sigma[:, None], overlaps)
        self.rest = ((Y - self.projections @ U.T - self.free_projections @ Q.T) ** 2).sum(axis=1)

    def coefs(self, loadings: Floats, free_loadings: Floats, gains: Floats | None = None) -> Floats:
        fitted = np.hstack([loadings * self.eigenvalues, free_loadings])
        return fitted @ self.basis * self.sample.moments.inverse_spread

    def _error(self, lambdas: Floats, gains: Floats, lengths: Floats, residuals: Floats) -> Floats:
        """Each column errs in proportion to its own size, and so does its slope."""
        reaches, rank = abs(self.basis).sum(axis=1) ** 2, len(self.eigenvalues)
        squares = (gains * self.eigenvalues) @ reaches[:rank] + reaches[rank:].sum()
        slopes = residuals if self.is_exact else np.sqrt(self.sample.moments.y_squares)
        return np.sqrt(squares)[:, None] * slopes

    @cached_property
    def _leftover_means(self) -> Floats:
        """What rounding left of the standardized columns' means."""
        (n, p), roots = self.design.shape, self.sample.root_weights
        blocks = (
            self._standardized(run, np.arange(p)) @ roots[run] for run in runs(slice(0, n), p)
        )
        return sum(blocks, np.zeros(p))

    def left_vectors(self, rows: slice) -> Floats:
        sample, Z = self.sample, self._standardized(rows, np.arange(len(self.scales)))
        # A row with most of the weight is so near the means that their rounding matters to it.
        if sample.problem.options.intercept and self._has_dominant_row:
            Z -= self._leftover_means[:, None] * sample.root_weights[rows]
        return Z.T @ self.basis.T

    @cached_property
    def _has_dominant_row(self) -> bool:
        return self.sample.weights.max() > 0.5


def _graded_svd(matrix: Floats, scales: Floats) -> tuple[Floats, Floats, Floats]:
    """The SVD of matrix * scales, which has full row rank."""
    if scales.max() < GRADED * scales.min():
        return np.linalg.svd(matrix * scales, full_matrices=False)
    # Jacobi's method, with row pivoting and no truncation, is accurate whatever the scales.
    sigma, V, U, work, _, info = lapack.dgejsv((matrix * scales).T, joba=2, jobr=0, jobt=0, jobp=1)
    check_lapack("dgejsv", info)
    return U, sigma * (work[0] / work[1]), V.T
