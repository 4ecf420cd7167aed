"""A memory map as a Design. It is read a block at a time, in the order of the file."""

import mmap
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._design.base import Design, Result
from fastreg._design.dense import DenseDesign
from fastreg._design.moments import Scatter
from fastreg._design.streamed import StreamedDesign, log_pass, sum_by_runs
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

# The system's cache has to hold one block, while the threads share it.
BLOCK_BYTES = 2**27
# A panel's products take this many values at most, unless that would split the pages of a row.
PRODUCT_VALUES = 2**21
# Of the budget. A column that was not kept costs only its own pages.
KEPT_SHARE = 1 / 32


def is_mapped(array: object) -> bool:
    """Whether a file is behind the array. A copy of a `memmap` keeps the class, but has none."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


class MappedDesign(StreamedDesign):
    def __init__(self, X: NDArray) -> None:
        self.X, self.by_row = X, abs(X.strides[0]) > abs(X.strides[1])
        super().__init__((X.shape[0], X.shape[1]), X.dtype, KEPT_SHARE * self.by_row)

    def _whole(self) -> DenseDesign:
        return DenseDesign(self.X, may_read=False)

    def pivot(self, weights: Floats) -> Floats:
        return self._whole().pivot(weights)

    def _panels(self, n_vectors: int) -> list[slice]:
        n, p = self.shape
        width = min(BLOCK_BYTES // (n * self.X.itemsize), PRODUCT_VALUES // n_vectors)
        least = mmap.PAGESIZE // self.X.itemsize if self.by_row else 16
        return split(p, max(1, p // max(width, least)), multiple=16)

    def scan(
        self, shift: Floats, V: Floats, digest: Callable[[slice, Floats], Result], team: Team,
        square: bool = False,
    ) -> list[Result]:  # fmt: skip
        """A row-major file is read in wide stripes: only whole columns can be judged and kept."""
        log_pass("column statistics" if square else "products")
        results = []
        for panel in self._panels(len(V)):
            stripe = self.X[:, panel]
            parts = (
                DenseDesign(stripe[rows]).all_products(shift[panel], V[:, rows], team, square)
                for rows in split(len(stripe), max(1, stripe.nbytes // BLOCK_BYTES), multiple=16)
            )
            with self._lock:
                found = self._shortlister(digest, panel, square)(sum(parts, next(parts)))
                self.kept.touch(found.old)
                if stripe.nbytes <= self.budget:  # or else its first rows may have left the cache
                    self.kept.put(found.fresh, self.X[:, found.fresh].T)
            results.append(found.result)
        return results

    def _share_of(self, columns: Indices) -> float:
        """How much of the file it takes to read these columns."""
        per_page = max(1, mmap.PAGESIZE // abs(self.X.strides[1] or 1)) if self.by_row else 1
        return min(1.0, len(np.unique(columns // per_page)) * per_page / self.shape[1])

    def _read_columns(self, columns: Indices) -> NDArray:
        log_pass(f"{len(columns)} columns", self._share_of(columns))
        if not self.by_row:
            return self.X.T[columns]
        values = np.empty((len(columns), self.shape[0]), self.dtype)
        for rows in split(self.shape[0], 1 + self.X.nbytes // BLOCK_BYTES):
            values[:, rows] = self.X[rows, columns].T
        return values

    def scatters(
        self, parts: list[Indices] | None, Y: Floats, weights: Floats, intercept: bool, team: Team
    ) -> list[Scatter]:
        self.require_room(self.shape[1] ** 2, f"the cross-products of {self.shape[1]} columns")
        log_pass("cross-products")
        return self._whole().scatters(parts, Y, weights, intercept, team)

    def sum_over_rows(self, task: Callable, per_row: Floats, team: Team) -> Any:
        log_pass("gradients and Hessians")
        total: Any = 0
        for block in split(self.shape[0], 1 + self.X.nbytes // BLOCK_BYTES):
            X, own = self.X[block], per_row[:, block]
            shares = [(task, X[rows], own[:, rows]) for rows in split(len(X), team.size)]
            total += sum(team.map(lambda share: sum_by_runs(*share), shares))
        return total

    def take_rows(self, rows: slice) -> Design:
        log_pass("a run of rows", len(self.X[rows]) / self.shape[0])
        return DenseDesign(self.X[rows], may_read=False)

    def multiply(self, columns: Indices, coefs: Floats, rows: Indices | None = None) -> Floats:
        of_rows = len(rows) / self.shape[0] if rows is not None and self.by_row else 1
        log_pass("predictions", of_rows * self._share_of(columns))
        return self._whole().multiply(columns, coefs, rows)
