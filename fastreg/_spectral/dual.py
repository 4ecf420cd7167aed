"""The decomposition of a wide X, by its rows."""

from functools import cached_property

import numpy as np

from fastreg._design.base import READ_COST, as_array
from fastreg._simd.kernels import aligned_rows
from fastreg._solver.factorization import ROUNDING, runs, triangle
from fastreg._spectral.spectrum import GRADED, Spectrum, solve_if_well_conditioned
from fastreg._threads import split
from fastreg._types import Floats


class DualSpectrum(Spectrum):
    """Keeps `left`, the left singular vectors as rows. Coefficients take one more pass over X."""

    @cached_property
    def _free_svd(self) -> tuple[Floats, Floats, Floats]:
        sample = self.sample
        if not len(self.free):
            return np.empty((0, 0)), np.empty(0), np.empty((0, self.design.shape[0]))
        columns = self.design.gather_dense(
            self.free, sample.moments, sample.root_weights, self.team
        )
        return self._svd(sample.centred(columns))

    @cached_property
    def fixed(self) -> Floats:
        """Orthonormal rows that span the unpenalized columns, then the intercept's."""
        ones = self.sample.root_weights[None][: self.sample.problem.options.intercept]
        return np.vstack([self._free_svd[2], ones])

    @property
    def free_projections(self) -> Floats:  # type: ignore[override]
        return self.sample.target @ self._free_svd[2].T

    def project(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.fixed.T) @ self.fixed

    def _deflated_kernel(self) -> Floats:
        """A A' on the rows that count, with the fixed directions as its largest eigenvectors."""
        n, roots, team = self.design.shape[0], self.sample.root_weights, self.team
        self.design.require_room(4 * n * n, f"ridge on wide data, with its {n} x {n} kernel")

        def add_up(share: slice) -> Floats:
            total = np.zeros((n, n))
            for run in runs(share, n):
                team.checkpoint()
                A = self.design.gather(self.penalized[run], self.scaled, roots, team)
                total += as_array(A.T @ A)
            return total

        n_parts = team.threads_for(self.design.n_values * (n / 2 + READ_COST))
        parts = team.map(add_up, split(len(self.penalized), n_parts)) or [np.zeros((n, n))]
        kernel, fixed, counted = sum(parts[1:], parts[0]), self.fixed, roots.nonzero()[0]
        if len(counted) < n:
            kernel, fixed = kernel[counted[:, None], counted], fixed[:, counted]
        size = 2 * np.linalg.norm(kernel / (kernel.max() or 1)) * kernel.max() or 1
        # (I - F'F) K (I - F'F) + size F'F, as one update of low rank.
        crossed = fixed @ kernel
        half = (crossed @ fixed.T + size * np.eye(len(fixed))) @ fixed / 2 - crossed
        kernel += np.vstack([fixed, half]).T @ np.vstack([half, fixed])
        return kernel

    def _on_all_rows(self, vectors: Floats) -> Floats:
        full = np.zeros((len(vectors), self.design.shape[0]))
        full[:, self.sample.root_weights > 0] = vectors
        return full

    def by_cholesky(self, lam: float) -> Floats | None:
        if len(self.free):  # projecting those out may cost digits
            return None
        H = self._deflated_kernel()
        H.flat[:: len(H) + 1] += lam
        target = self.project(self.sample.target)[:, self.sample.root_weights > 0]
        duals = solve_if_well_conditioned(H, target, self.team)
        if duals is None:
            return None
        return self.to_caller_units(self._primal(self._on_all_rows(duals)), self.free_projections)

    def _from_gram(self) -> None:
        values, vectors = self._eigh(self._deflated_kernel())
        n_fixed = len(self.fixed)
        self._set_left(values[n_fixed:], self._on_all_rows(vectors[n_fixed:]))
        if len(values) > n_fixed and values[0] > 1e3 * values[n_fixed]:
            self.make_exact()  # most of A lay in the fixed directions, and took digits with it

    def _from_qr(self) -> None:
        counted = self.sample.root_weights > 0
        complement = np.linalg.qr(self.fixed[:, counted].T, mode="complete").Q[:, len(self.fixed) :]
        if not len(self.penalized):
            return self._set_left(np.empty(0), np.empty((0, len(counted))))
        R = triangle(
            len(self.penalized),
            len(complement),
            lambda run: self._columns(run)[:, counted],
            self.team,
        )
        _, sigma, Vt = self._svd(R @ complement, np.abs(R).max())
        self._set_left(sigma**2, self._on_all_rows(Vt @ complement.T))

    def _columns(self, run: slice) -> Floats:
        roots = self.sample.root_weights
        return self.design.gather_dense(self.penalized[run], self.scaled, roots, self.team)

    def _set_left(self, eigenvalues: Floats, left: Floats) -> None:
        target = self.project(self.sample.target)
        self.eigenvalues, self.left, self.projections = eigenvalues, left, target @ left.T
        self.rest = ((target - self.projections @ left) ** 2).sum(axis=1)

    @property
    def may_factor(self) -> bool:
        e = self.eigenvalues
        return not (self.is_exact and len(e) and e[0] > 1e8 * e[-1])

    @property
    def least_eigenvalue(self) -> float:
        """Or 0, if large columns may have hidden a direction that only small ones span."""
        e, scales = self.eigenvalues, self.scales[self.penalized]
        is_whole = len(e) + len(self.fixed) >= np.count_nonzero(self.sample.weights)
        return e[-1] if is_whole or scales.max() <= GRADED * scales.min() else 0.0

    def _error(self, lambdas: Floats, gains: Floats, lengths: Floats, residuals: Floats) -> Floats:
        """Every column errs in proportion to the largest."""
        if not len(e := self.eigenvalues):
            return 0 * lengths
        softness = 1 / (lambdas + self.least_eigenvalue)
        of_duals = e[0] * np.sqrt(gains**2 @ (self.projections**2).T)
        if not self.may_factor:  # `coefs` refines them once
            of_duals *= np.minimum(ROUNDING * e[0] * softness, 1)
        return np.sqrt(e[0]) * (lengths + residuals * np.sqrt(softness)) + of_duals

    def _primal(self, duals: Floats) -> Floats:
        """A' duals"""
        V = aligned_rows(*duals.shape)
        np.multiply(self.project(duals), self.sample.root_weights, out=V)
        products = self.design.all_products(self.scaled.shift, V, self.team)
        products *= self.scaled.inverse_spread
        return products

    def coefs(self, loadings: Floats, free_loadings: Floats, gains: Floats | None = None) -> Floats:
        u = self._primal(loadings @ self.left)
        if gains is not None and not self.may_factor:
            # Rounding in the duals is magnified by A's largest columns. Measure that, and undo it.
            whole = runs(slice(0, len(self.penalized)), self.design.shape[0])
            fitted = sum(u[:, self.penalized[run]] @ self._columns(run) for run in whole)
            error = fitted @ self.left.T - loadings * self.eigenvalues
            u -= self._primal((gains * error) @ self.left)
        return self.to_caller_units(u, free_loadings)

    def to_caller_units(self, u: Floats, free_loadings: Floats) -> Floats:
        """Rescales u in place, and fills in the unpenalized coefficients that go with it."""
        moments = self.sample.moments
        u *= self.scaled.inverse_spread
        if len(self.free):
            U, sigma, Q = self._free_svd
            overlaps = self.design.all_products(
                moments.shift, Q * self.sample.root_weights, self.team
            )
            unexplained = free_loadings - u @ overlaps.T
            u[:, self.free] = (unexplained / sigma) @ U.T * moments.inverse_spread[self.free]
        return u

    def left_vectors(self, rows: slice) -> Floats:
        return np.vstack([self.left[:, rows], self._free_svd[2][:, rows]]).T
