"""What the designs that are not in memory share: a budget, a log of passes, and kept columns."""

import logging
import os
import threading
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastreg._design import dense_loops
from fastreg._design.base import Design, as_array
from fastreg._design.kept import KeptColumns
from fastreg._design.moments import Moments
from fastreg._simd.kernels import aligned_rows
from fastreg._threads import Team, split
from fastreg._types import Flags, Floats, Indices

BUDGET_VARIABLE, DEFAULT_BUDGET_MB = "FASTREG_BUDGET_MB", 2000
# Up to here, X'X in the first pass costs less than the further passes that it saves.
WIDEST_GRAM = 4000
# Candidates are not spread evenly, so a panel keeps this many times its share of them.
SLACK = 2
# How many columns the first pass keeps, of those that correlate best with y.
FIRST_QUOTA = 256
RUN_ROWS = 1024


def log_pass(purpose: str, share: float = 1.0) -> None:
    message = "%.3g passes over X for %s"
    logging.getLogger("fastreg.passes").info(message, share, purpose, extra={"share": share})


def _budget() -> int:
    text = os.environ.get(BUDGET_VARIABLE, str(DEFAULT_BUDGET_MB))
    if not text.isdecimal() or not int(text):
        raise ValueError(f"{BUDGET_VARIABLE} must be a positive whole number, not {text!r}")
    return int(text) * 10**6


def sum_by_runs(task: Callable, X: Any, per_row: Floats) -> Any:
    runs = split(X.shape[0], 1 + X.shape[0] // RUN_ROWS)
    with np.errstate(all="ignore"):
        return sum(task(as_array(X[run]), per_row[:, run]) for run in runs)


class StreamedDesign(Design):
    """Fetching a few columns may cost a whole pass, so each pass keeps those likely to be wanted.

    For that, a digest may have `narrowed(panel)`: a small digest for that panel alone, with a
    `quota` and with `candidates(result)`, which gives columns, their priorities, and how many
    of them violate their conditions.
    """

    is_streamed = True

    def __init__(self, shape: tuple[int, int], dtype: np.dtype, kept_share: float) -> None:
        """`kept_share` of the budget is for columns. None is needed if they are cheap to read."""
        self.shape, self.n_values, self.dtype = shape, shape[0] * shape[1], dtype
        self.budget = _budget()
        self.kept = KeptColumns(shape, dtype, int(kept_share * self.budget))
        self._lock = threading.RLock()
        # What a sketch cannot clear is among the candidates, which are kept if there is room.
        self.gathers_cheaply = not kept_share or self.kept.capacity >= shape[1] / 4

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
    def sum_over_rows(self, task: Callable, per_row: Floats, team: Team) -> Any:
        """One pass for the sum of `task(X[run], per_row[:, run])` over short, dense runs."""

    @abstractmethod
    def _read_columns(self, columns: Indices) -> NDArray:
        """X[:, columns].T for sorted columns."""

    def _shortlister(self, digest: Any, panel: slice, square: bool) -> "Shortlister":
        digest = digest.narrowed(panel) if hasattr(digest, "narrowed") else digest
        quota = FIRST_QUOTA if square else getattr(digest, "quota", 0)
        share = (panel.stop - panel.start) / self.shape[1]
        count = min(quota, int(SLACK * quota * share) + 8)
        most = int(self.kept.capacity / 2 * share) if quota else 0
        return Shortlister(digest, panel, square, count, most, self.kept.has(panel))

    def columns(self, columns: Indices) -> NDArray:
        """X[:, columns].T, reading only what was not kept."""
        with self._lock:
            is_kept = self.kept.has(columns)
            if is_kept.all():
                return self.kept.get(columns)
            values = np.empty((len(columns), self.shape[0]), self.dtype)
            values[is_kept] = self.kept.get(columns[is_kept])
            wanted = self._with_read_ahead(np.unique(columns[~is_kept]))
            fresh = self._read_columns(wanted := wanted[~self.kept.has(wanted)])
            for i in np.flatnonzero(~is_kept).tolist():  # one at a time, to make no third copy
                values[i] = fresh[wanted.searchsorted(columns[i])]
            self.kept.put(wanted, fresh)
        return values

    def _with_read_ahead(self, columns: Indices) -> Indices:
        return columns

    def gather(self, columns: Indices, moments: Moments, row_scale: Floats, team: Team) -> Floats:
        self.require_room(len(columns) * self.shape[0], f"{len(columns)} columns of X")
        values, Z = self.columns(columns), aligned_rows(len(columns), self.shape[0])
        center, scale = moments.center[columns], moments.inverse_spread[columns]
        for run in split(len(columns), 1 + Z.size // 2**22):
            block = values[run].T
            block = block if dense_loops.is_readable(block) else block.astype(float)
            every = np.arange(block.shape[1])
            dense_loops.gather(block, every, center[run], scale[run], row_scale, Z[run])
        return Z

    def column(self, j: int) -> Floats:
        return self.columns(np.array([j]))[0].astype(float)


class Shortlist(NamedTuple):
    result: Any  # of the digest
    fresh: Indices  # the columns to fetch
    old: Indices  # and those to go on keeping


@dataclass
class Shortlister:
    """Digests a panel's products, and names its columns that are worth keeping."""

    digest: Any
    panel: slice
    square: bool
    count: int  # how many to name, unless more violate their conditions
    most: int
    is_kept: Flags

    def __call__(self, products: Floats) -> Shortlist:
        with np.errstate(all="ignore"):
            result, count = self.digest(self.panel, products), self.count
            if not self.most:
                return Shortlist(result, np.empty(0, np.intp), np.empty(0, np.intp))
            if self.square:  # the sums of `Design.moments`
                columns = np.arange(self.panel.start, self.panel.stop)
                priorities = abs(products[2:]).max(axis=0) / np.sqrt(products[0] - products[1] ** 2)
            else:
                columns, priorities, n_violators = self.digest.candidates(result)
                count = max(count, n_violators)
        ranked = columns[(-priorities).argsort()[: 16 * count]]
        firsts = np.unique(ranked, return_index=True)[1]  # several paths may name one column
        chosen = np.sort(ranked[np.sort(firsts)[: min(count, self.most)]])
        is_old = self.is_kept[chosen - self.panel.start]
        return Shortlist(result, chosen[~is_old], chosen[is_old])
