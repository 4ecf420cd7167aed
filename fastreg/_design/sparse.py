"""A SciPy sparse matrix as a Design. It is centred implicitly, so it stays sparse."""

from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from scipy import sparse

from fastreg._design.base import Design
from fastreg._design.dense import DenseDesign
from fastreg._design.moment_loops import weighted_mean
from fastreg._design.moments import Moments, Scatter
from fastreg._design.sparse_loops import CompressedColumns, add_sparse_gram
from fastreg._simd.kernels import aligned_rows
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

# Above this density, BLAS on a few rows made dense beats a sparse product.
DENSE_ENOUGH = 0.08
STEP_VALUES = 2**20


class SparseDesign(Design):
    is_sparse = True
    # A stored entry costs a sweep about as much as this many dense values do.
    value_cost = 8

    def __init__(self, X: Any, argument: str = "X") -> None:
        try:
            self.X = _compressed(X)
        except ValueError as error:
            raise ValueError(f"{argument} is a malformed sparse matrix: {error}") from None
        self.shape = (int(X.shape[0]), int(X.shape[1]))
        self.n_values = int(self.X.nnz)
        if self.shape[0] >= 2**31:
            raise ValueError(f"a sparse {argument} may have at most {2**31 - 1} rows")

    @cached_property
    def _columns(self) -> CompressedColumns:
        return CompressedColumns(self.X.tocsc())

    def pivot(self, weights: Floats) -> Floats:
        return self._columns.pivot(weights)

    def origin(self, moments: Moments) -> Floats:
        return moments.shift

    def _arrange(self, V: Floats) -> Floats:
        self._columns  # noqa: B018 (built here, before the threads that share it start)
        padded = -(-len(V) // 4) * 4
        interleaved = aligned_rows(1, padded * self.shape[0]).reshape(-1, padded)
        interleaved[:, : len(V)], interleaved[:, len(V) :] = V.T, 0
        return interleaved[:, : len(V)].T

    def _products(self, panel: slice, shift: Floats, V: Floats, square: bool) -> Floats:
        return self._columns.products(panel.start, shift[panel], V.T, square)

    def gather(self, columns: Indices, moments: Moments, row_scale: Floats, team: Team) -> Any:
        return self._gather(columns, moments.shift, moments.inverse_spread, row_scale)

    def _gather(self, columns: Indices, shift: Floats, scale: Floats, row_scale: Floats) -> Any:
        values, rows, starts = self._columns.gather(columns, shift, scale, row_scale)
        starts = starts.astype(np.int32) if len(values) < 2**31 else starts
        return sparse.csr_array((values, rows, starts), shape=(len(columns), self.shape[0]))

    def scatters(
        self, parts: list[Indices] | None, Y: Floats, weights: Floats, intercept: bool, team: Team
    ) -> list[Scatter]:
        n, p = self.shape
        if self.n_values > DENSE_ENOUGH * n * p:
            return [
                _scatter_densely(self._by_row, rows, Y, weights, intercept, team)
                for rows in parts or [np.arange(n)]
            ]

        def scatter_of(rows: Indices | slice) -> Scatter:
            own = np.zeros(n)
            own[rows] = weights[rows]
            shift, roots = np.zeros(p + len(Y)), np.sqrt(own)
            if intercept and own.any():
                shift[:p], shift[p:] = self.pivot(own), weighted_mean(Y, own)
            Z = self._gather(np.arange(p), shift, np.ones(p), roots)
            rest = np.vstack([(Y - shift[p:, None]) * roots, roots])
            scatter, by_row = Scatter.of_no_rows(shift), Z.T.tocsr()
            scatter.total[:p, p:], scatter.total[p:, p:] = Z @ rest.T, rest @ rest.T
            work = self.value_cost * Z.nnz * (1 + Z.nnz / n)
            bands = split(p, 4 * team.threads_for(work) + int(work / 1e9))
            team.map(partial(add_sparse_gram, Z, by_row, total=scatter.total), bands, work)
            return scatter

        return [scatter_of(rows) for rows in parts] if parts else [scatter_of(slice(None))]

    @cached_property
    def _by_row(self) -> Any:
        return self.X.tocsr()

    def take_rows(self, rows: slice) -> "SparseDesign":
        return SparseDesign(self._by_row[rows])

    def multiply(self, columns: Indices, coefs: Floats, rows: Indices | None = None) -> Floats:
        used = self.X if len(columns) == self.shape[1] else self.X[:, columns]
        return (used if rows is None else used[rows]) @ coefs.T

    def column(self, j: int) -> Floats:
        return self.X[:, [j]].toarray()[:, 0].astype(float)


def _scatter_densely(
    X: Any, rows: Indices, Y: Floats, weights: Floats, intercept: bool, team: Team
) -> Scatter:
    runs = np.array_split(rows, 1 + len(rows) // max(STEP_VALUES // X.shape[1], X.shape[1] // 4))
    scatters = (
        DenseDesign(X[run].toarray()).scatters(None, Y[:, run], weights[run], intercept, team)[0]
        for run in runs
    )
    return reduce(Scatter.__add__, scatters)


def _compressed(X: Any) -> Any:
    """X in CSC or CSR, sorted and without duplicates. The caller's arrays are only read.

    SciPy's conversions trust the indices, so each format's are checked before it is converted.
    """
    if X.format == "coo":
        X = sparse.coo_array((X.data, X.coords), shape=X.shape).tocsc()
    elif X.format in ("csc", "csr", "bsr"):
        X = getattr(sparse, f"{X.format}_array")((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
        if np.any(X.indptr[1:] < X.indptr[:-1]):  # SciPy skips this check if the last one is 0
            raise ValueError("indptr must not decrease")
        X = X.tocsr() if X.format == "bsr" else X
    elif X.format == "dia":
        return _compressed(sparse.dia_array((X.data, X.offsets), shape=X.shape).tocsr())
    else:
        if X.format == "lil":
            lengths = list(map(len, X.rows))
            if len(lengths) != X.shape[0] or lengths != list(map(len, X.data)):
                raise ValueError("rows and data must hold lists of equal length for each row")
        return _compressed(X.tocsr())
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
