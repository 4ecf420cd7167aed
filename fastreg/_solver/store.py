"""Memory for the working set's columns and their Gram matrix, which grow as columns join."""

from typing import Any

import numpy as np

from fastreg._problem.problem import Problem
from fastreg._simd.kernels import aligned_rows
from fastreg._solver.columns import Columns, as_columns, place_symmetrically
from fastreg._solver.sample import Sample
from fastreg._solver.schedule import BLOCK_LENGTH, WALKS_AT_ONCE
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

# A Gram matrix is kept while it is at most this many times the size of the columns themselves.
WIDEST_GRAM = 2.5


def values_held(problem: Problem, n_columns: int) -> int:
    """Roughly, by working sets of this size and their residuals, for all paths that run at once."""
    n_paths = problem.n_fits * (1 if problem.folds is None else 1 + len(problem.folds.tests))
    n_vectors = BLOCK_LENGTH * len(problem.Y) // problem.n_fits
    return min(n_paths, WALKS_AT_ONCE) * (n_columns + n_vectors) * problem.design.shape[0]


class Store:
    """`Z` has a standardized column in each row. `gram` is Z Z', or None if that does not pay."""

    def __init__(self, sample: Sample, row_scale: Floats, team: Team, with_gram: bool) -> None:
        self.design, self.moments = sample.problem.design, sample.moments
        self.problem, self.row_scale, self.team = sample.problem, row_scale, team
        self.Z: Any = np.empty((0, len(row_scale)))
        self._rows, self._gram = self.Z, np.empty((0, 0))
        self.gram: Floats | None = self._gram if with_gram and not self.design.is_sparse else None

    def refill(self, columns: Indices, changed: Indices) -> None:
        """Makes Z hold `columns`, which differ from the last ones in the `changed` slots only."""
        if self.design.is_sparse:
            self.Z = self.design.gather(columns, self.moments, self.row_scale, self.team)
            return
        if self.design.is_streamed:
            self._require_room(len(columns))
        fresh = self.design.gather(columns[changed], self.moments, self.row_scale, self.team)
        if not len(self.Z) and self.gram is None:
            self.Z = self._rows = fresh  # it may be all of X, so it is not copied again
            return
        self._reserve(len(columns))
        self.Z = self._rows[: len(columns)]
        self.Z[changed] = fresh
        if self.gram is not None:
            self.gram = self._gram[: len(columns), : len(columns)]
            self._cross(fresh, changed)

    def _require_room(self, size: int) -> None:
        problem, causes = self.problem, [f"family={self.problem.options.family!r}"]
        if self.design.prefers_gram and not problem.is_gaussian:
            causes += problem.bars_to_streaming()
        purpose = f"a working set of {size} columns with {' and '.join(causes)}"
        self.design.require_room(values_held(problem, size), purpose)

    def _reserve(self, size: int) -> None:
        (old, n), p = self.Z.shape, self.design.shape[1]
        if size > max(WIDEST_GRAM * n, 256):
            self.gram, self._gram = None, np.empty((0, 0))
        if size <= len(self._rows):
            return
        capacity = max(size, min(size + size // (4 if self.design.is_streamed else 1), p))
        self._rows = aligned_rows(capacity, n)
        self._rows[:old] = self.Z
        if self.gram is not None:
            self._gram = aligned_rows(capacity, capacity)
            self._gram[:old, :old] = self.gram

    def _cross(self, fresh: Floats, slots: Indices) -> None:
        work = self.Z.size * len(fresh)
        bands = split(len(self.Z), self.team.threads_for(work) + int(work / 2e9))
        parts = self.team.map(lambda band: fresh @ self.Z[band].T, bands, work)
        # One thread writes: two bands each hold some products, and may round them differently.
        for band, products in zip(bands, parts, strict=True):
            place_symmetrically(self._gram, slots, band.start, products)

    def as_columns(self) -> Columns:
        return as_columns(self.Z, self.team.crew)
