"""A NumPy array of any real type and any strides as a Design."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from fastreg._design import dense_loops
from fastreg._design.base import READ_COST, Design
from fastreg._design.moment_loops import weighted_mean
from fastreg._design.moments import Moments, Scatter
from fastreg._simd.kernels import aligned_rows
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

# What has to be converted is converted this many values at a time.
CONVERTED_VALUES = 2**17
# With more vectors than this, BLAS repays the copy that centring needs.
MANY_VECTORS = 64
# Multiply-adds between two chances for Ctrl-C.
GRAM_STEP = 2e9


class DenseDesign(Design):
    gathers_cheaply = True

    def __init__(self, X: NDArray, may_read: bool = True) -> None:
        # True is any non-zero byte: it is 255 in a mask that comes from an image.
        is_binary = X.dtype == bool and may_read and X.view(np.uint8).max() <= 1
        self.X = X.view(np.uint8) if is_binary else X
        self.shape = (X.shape[0], X.shape[1])
        self.n_values = X.size
        self._in_place = dense_loops.is_readable(self.X)

    def _row_runs(self, rows: slice, width: int, longest: int) -> list[slice]:
        """Splits `rows` into runs that `_block` can take."""
        if not self._in_place:
            longest = min(longest, max(32, CONVERTED_VALUES // width))
        starts = range(rows.start, rows.stop, longest)
        return [slice(start, min(start + longest, rows.stop)) for start in starts]

    def _block(self, rows: slice, columns: slice = slice(None)) -> NDArray:
        block = self.X[rows, columns]
        return block if self._in_place else block.astype(float)

    def pivot(self, weights: Floats) -> Floats:
        return self.X[weights.argmax()].astype(float)

    def _products(self, panel: slice, shift: Floats, V: Floats, square: bool) -> Floats:
        n = self.shape[0]
        if len(V) > MANY_VECTORS:
            return self._products_by_blas(panel, shift[panel], V, square)
        if self._in_place:
            return dense_loops.products(self.X[:, panel], shift[panel], V, square)
        parts = (
            dense_loops.products(self._block(rows, panel), shift[panel], V[:, rows], square)
            for rows in self._row_runs(slice(0, n), panel.stop - panel.start, n)
        )
        return sum(parts, next(parts))

    def _products_by_blas(self, panel: slice, shift: Floats, V: Floats, square: bool) -> Floats:
        n, out = self.shape[0], aligned_rows(len(V), len(shift))
        for band in split(len(shift), 1 + len(shift) // 512):
            for rows in split(n, 1 + n // 1024):
                centred = self.X[rows, panel][:, band] - shift[band]
                products = np.matmul(V[:, rows], centred, out=None if rows.start else out[:, band])
                if square:
                    products[0] = V[0, rows] @ np.square(centred, out=centred)
                if rows.start:
                    out[:, band] += products
        return out

    def _rough_mean(self, rows: Indices | None, Y: Floats, weights: Floats) -> Floats:
        """The mean of [X, Y'] over a few of `rows`, the heaviest among them."""
        weights = weights if rows is None else weights[rows]
        step = 1 + len(weights) // 16
        few = slice(weights.argmax() % step, None, step)
        chosen = few if rows is None else rows[few]
        sample = np.concatenate([self.X[chosen].T, Y[:, chosen]], dtype=float)
        return weighted_mean(sample, weights[few])

    def scatters(
        self, parts: list[Indices] | None, Y: Floats, weights: Floats, intercept: bool, team: Team
    ) -> list[Scatter]:
        n, p = self.shape
        size = p + len(Y)
        work = n * size * (size / 2 + READ_COST)
        longest = max(256, int(GRAM_STEP / size**2))

        def shift_of(rows: Indices | None) -> Floats:
            return self._rough_mean(rows, Y, weights) if intercept else np.zeros(size)

        def add(scatter: Scatter, run: slice, block: NDArray, rows: Indices | None) -> None:
            team.checkpoint()
            dense_loops.add_cross_products(
                block, rows, Y[:, run], weights[run], scatter.shift, scatter.total
            )

        def scatter_of_stretch(start: int, stop: int, shift: Floats) -> Scatter:
            def scatter_of(share: slice) -> Scatter:
                scatter = Scatter.of_no_rows(shift)
                for run in self._row_runs(
                    slice(start + share.start, start + share.stop), p, longest
                ):
                    add(scatter, run, self._block(run), None)
                return scatter

            shares = split(stop - start, team.threads_for(work * (stop - start) / n))
            return reduce(Scatter.__add__, team.map(scatter_of, shares))

        if parts is None:
            return [scatter_of_stretch(0, n, shift_of(None))]
        if all(len(rows) and rows[-1] - rows[0] == len(rows) - 1 for rows in parts):  # unshuffled
            return [scatter_of_stretch(rows[0], rows[-1] + 1, shift_of(rows)) for rows in parts]

        # Every part takes its rows from a run while that is in cache.
        scatters = [Scatter.of_no_rows(shift_of(rows)) for rows in parts]
        for run in self._row_runs(slice(0, n), p, len(parts) * min(longest, max(512, 2**18 // p))):
            block = self._block(run)

            def add_part(part: int, run: slice = run, block: NDArray = block) -> None:
                first, last = parts[part].searchsorted([run.start, run.stop])
                add(scatters[part], run, block, parts[part][first:last] - run.start)

            team.map(add_part, range(len(parts)), work * (run.stop - run.start) / n)
        return scatters

    def gather(self, columns: Indices, moments: Moments, row_scale: Floats, team: Team) -> Floats:
        Z = aligned_rows(len(columns), self.shape[0])

        def fill(share: slice) -> None:
            X, chosen = self.X, columns[share]
            center, scale = moments.center, moments.inverse_spread
            if not self._in_place:
                X, center, scale = X[:, chosen].astype(float), center[chosen], scale[chosen]
                chosen = np.arange(len(chosen))
            dense_loops.gather(X, chosen, center, scale, row_scale, Z[share])

        work = 4 * READ_COST * Z.size
        team.map(fill, split(len(columns), team.threads_for(work) + Z.size // 2**23))
        return Z

    def take_rows(self, rows: slice) -> "DenseDesign":
        return DenseDesign(self.X[rows])

    def multiply(self, columns: Indices, coefs: Floats, rows: Indices | None = None) -> Floats:
        n = self.shape[0] if rows is None else len(rows)
        chosen = slice(None) if len(columns) == self.shape[1] else columns
        product = np.empty((n, len(coefs)))
        for run in split(n, 1 + n * len(columns) // (4 * CONVERTED_VALUES)):
            if rows is None:
                block = self.X[run, chosen]
            else:
                block = self.X[rows[run] if isinstance(chosen, slice) else rows[run, None], chosen]
            np.matmul(block.astype(float, copy=False), coefs.T, out=product[run])
        return product

    def column(self, j: int) -> Floats:
        return self.X[:, j].astype(float)
