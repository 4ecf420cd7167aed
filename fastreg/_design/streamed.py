"""What the designs that are not in memory share: a budget, a log of passes, and kept columns."""

import logging
import os
import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._design import dense_loops
from fastreg._design.base import Design
from fastreg._design.moments import Moments
from fastreg._simd.kernels import aligned_rows
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

BUDGET_VARIABLE, DEFAULT_BUDGET_MB = "FASTREG_BUDGET_MB", 2000
# Up to here, X'X in the first pass costs less than the further passes that it saves.
WIDEST_GRAM = 4000
# Candidates are not spread evenly, so a panel keeps this many times its share of them.
SLACK = 4
# How many columns the first pass keeps, of those that correlate best with y.
FIRST_QUOTA = 256


def log_pass(purpose: str, share: float = 1.0) -> None:
    message = "%.3g passes over X for %s"
    logging.getLogger("fastreg.passes").info(message, share, purpose, extra={"share": share})


def _budget() -> int:
    text = os.environ.get(BUDGET_VARIABLE, str(DEFAULT_BUDGET_MB))
    if not text.isdecimal() or not int(text):
        raise ValueError(f"{BUDGET_VARIABLE} must be a positive whole number, not {text!r}")
    return int(text) * 10**6


class StreamedDesign(Design):
    """Fetching a few columns may cost a whole pass, so each pass keeps those likely to be wanted.

    For that, a digest may have `narrowed(panel)`: a small digest for that panel alone, with a
    `quota` and with `candidates(result)`, which gives columns and their priorities.
    """

    is_streamed = True

    def __init__(self, shape: tuple[int, int], dtype: np.dtype) -> None:
        self.shape, self.n_values, self.dtype = shape, shape[0] * shape[1], dtype
        self.budget = _budget()
        self.capacity = self.budget // 8 // (shape[0] * dtype.itemsize + 200)
        self._kept: dict[int, NDArray] = {}  # the least recently used comes first
        self._lock = threading.RLock()

    @property
    def room(self) -> int:
        return self.budget // 8

    @property
    def affords_gram(self) -> bool:
        return self.shape[1] ** 2 <= min(self.n_values, self.room // 4)

    @property
    def prefers_gram(self) -> bool:
        return self.affords_gram and self.shape[1] <= WIDEST_GRAM

    def require_room(self, n_values: int, purpose: str) -> None:
        if n_values > self.room:
            raise MemoryError(
                f"not enough memory for {purpose}: that takes {8e-6 * n_values:,.0f} MB, and a fit "
                f"to a memory map or to Dask data may hold {self.budget / 1e6:,.0f} MB. The "
                f"environment variable {BUDGET_VARIABLE} sets that budget"
            )

    @abstractmethod
    def _read_columns(self, columns: Indices) -> NDArray:
        """X[:, columns].T for sorted columns."""

    def _keep(self, columns: Indices, values: NDArray) -> None:
        with self._lock:
            for j, column in zip(columns[: self.capacity].tolist(), values, strict=False):
                self._kept.pop(j, None)
                self._kept[j] = column.copy()
            for j in list(self._kept)[: max(0, len(self._kept) - self.capacity)]:
                del self._kept[j]

    def _shortlister(self, digest: Any, panel: slice, square: bool) -> "Shortlister":
        digest = digest.narrowed(panel) if hasattr(digest, "narrowed") else digest
        quota = FIRST_QUOTA if square else getattr(digest, "quota", 0)
        share = (panel.stop - panel.start) / self.shape[1]
        count = min(quota, int(SLACK * quota * share) + 8, int(self.capacity / 2 * share))
        return Shortlister(digest, panel, count, square)

    def _columns(self, columns: Indices) -> NDArray:
        """X[:, columns].T, reading only what was not kept."""
        values = np.empty((len(columns), self.shape[0]), self.dtype)
        with self._lock:
            is_missing = np.ones(len(columns), bool)
            for i, j in enumerate(columns.tolist()):
                if j in self._kept:
                    values[i] = self._kept[j] = self._kept.pop(j)
                    is_missing[i] = False
            if is_missing.any():
                wanted = self._with_read_ahead(np.unique(columns[is_missing]))
                fresh = self._read_columns(wanted)
                for i in np.flatnonzero(is_missing).tolist():
                    values[i] = fresh[wanted.searchsorted(columns[i])]
                self._keep(wanted, fresh)
        return values

    def _with_read_ahead(self, columns: Indices) -> Indices:
        return columns

    def gather(self, columns: Indices, moments: Moments, row_scale: Floats, team: Team) -> Floats:
        self.require_room(len(columns) * self.shape[0], f"{len(columns)} columns of X")
        values, Z = self._columns(columns), aligned_rows(len(columns), self.shape[0])
        center, scale = moments.center[columns], moments.inverse_spread[columns]
        for run in split(len(columns), 1 + Z.size // 2**22):
            block = values[run].T
            block = block if dense_loops.is_readable(block) else block.astype(float)
            every = np.arange(block.shape[1])
            dense_loops.gather(block, every, center[run], scale[run], row_scale, Z[run])
        return Z

    def column(self, j: int) -> Floats:
        return self._columns(np.array([j]))[0].astype(float)


class Shortlister:
    """Digests a panel's products, and names up to `count` of its columns as worth keeping."""

    def __init__(self, digest: Callable, panel: slice, count: int, square: bool) -> None:
        self.digest: Any = digest
        self.panel, self.count, self.square = panel, count, square

    def __call__(self, products: Floats) -> tuple[Any, Indices]:
        with np.errstate(all="ignore"):
            result = self.digest(self.panel, products)
            if not self.count:
                return result, np.empty(0, np.intp)
            if self.square:  # the sums of `Design.moments`
                columns = np.arange(self.panel.start, self.panel.stop)
                priorities = abs(products[2:]).max(axis=0) / np.sqrt(products[0] - products[1] ** 2)
            else:
                columns, priorities = self.digest.candidates(result)
        ranked = columns[(-priorities).argsort()]
        firsts = np.unique(ranked, return_index=True)[1]  # several paths may name one column
        return result, np.sort(ranked[np.sort(firsts)[: self.count]])
