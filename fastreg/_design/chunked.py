"""A Dask array as a Design. Each pass is one graph, whose tasks run where the chunks are."""

from collections.abc import Callable
from itertools import accumulate, product
from operator import call
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from fastreg._design import chunk_tasks as tasks
from fastreg._design.base import Design, Result, as_array, keep_products
from fastreg._design.dense import DenseDesign
from fastreg._design.fingerprint import Fingerprint
from fastreg._design.graph import Graph, as_list, inline, source_of
from fastreg._design.moments import Scatter
from fastreg._design.read import Names
from fastreg._design.streamed import StreamedDesign, log_pass
from fastreg._design.survey import Chunks
from fastreg._threads import Team
from fastreg._types import Floats, Indices

# The chunks of a panel wait for its candidates to be known only if they are this small together.
WAITING_BYTES = 2**28
# Scheduling a chunk's tasks takes about as long as this many vectorized multiply-adds.
CHUNK_COST = 1e7
# Of the budget. A column that was not kept costs all of its chunks.
KEPT_SHARE = 1 / 8


class Summed(NamedTuple):
    """Cross-products that were worked out before they were asked for, and what they are of."""

    labels: NDArray | None
    Y: Floats
    weights: Floats
    scatters: list[Scatter]


def _runs(sizes: tuple[int, ...]) -> dict[int, slice]:
    """The chunks along one axis that are not empty, by number."""
    ends = zip(accumulate(sizes), sizes, strict=True)
    return {i: slice(end - size, end) for i, (end, size) in enumerate(ends) if size}


def _within(runs: dict[int, slice], indices: Indices) -> dict[int, Indices]:
    """For each run that holds some of `indices`, where those are among them."""
    order = indices.argsort(kind="stable")
    cuts = indices[order].searchsorted([run.stop for run in runs.values()])
    return {i: own for i, own in zip(runs, np.split(order, cuts), strict=False) if len(own)}


def _compact(weights: Floats) -> Floats | float:
    return float(weights[0]) if weights.min() == weights.max() else weights


class ChunkedDesign(StreamedDesign):
    """To the solvers it is dense: gathered columns are, even if the chunks are sparse."""

    def __init__(self, X: Chunks) -> None:
        super().__init__((int(sum(X.sizes[0])), int(sum(X.sizes[1]))), X.dtype, KEPT_SHARE)
        self.X, self._source = X, X.source
        self.bands, self.panels = map(_runs, X.sizes)
        self._summed: Summed | None = None
        self._recent_bands: dict[int, Any] = {}

    @property
    def pass_cost(self) -> float:
        return super().pass_cost + CHUNK_COST * len(self.bands) * len(self.panels)

    def _chunk(self, i: int, j: int) -> Task:
        shape = self.X.sizes[0][i], self.X.sizes[1][j]
        corner = self.bands[i].start, self.panels[j].start
        return inline(tasks.checked, self.X.chunk(i, j), shape, self.dtype, corner)

    def _band(self, i: int) -> Task:
        if len(self.panels) > 1:
            self.require_room(self.X.sizes[0][i] * self.shape[1], "joining a row of X's chunks")
        return inline(tasks.side_by_side, *(self._chunk(i, j) for j in self.panels))

    def _log(self, purpose: str, bands: Any, panels: Any) -> None:
        heights, widths = self.X.sizes
        n_values = sum(heights[i] for i in bands) * sum(widths[j] for j in panels)
        log_pass(purpose, n_values / self.n_values)

    def _compute(self, graph: Graph, items: list[TaskRef]) -> list[Any]:
        with self._lock:  # one pass at a time has all the workers, and bounds their memory
            return graph.compute(items)

    def _sums(
        self, weights: Floats, V: Floats, intercept: bool, team: Team
    ) -> tuple[Floats, Floats]:
        if not intercept:
            return super()._sums(weights, V, intercept, team)
        graph = Graph(self._source)  # the pivots come from the same pass
        (i,) = _within(self.bands, np.array([weights.argmax()]))
        own = graph.shared(weights[self.bands[i]])
        shifts = [graph.task(tasks.pivot, self._chunk(i, j), own) for j in self.panels]
        sums, pivots = self._scan(graph, shifts, V, keep_products, True, shifts)
        return np.concatenate(pivots), np.hstack(sums)

    def scan(
        self, shift: Floats, V: Floats, digest: Callable[[slice, Floats], Result], team: Team,
        square: bool = False,
    ) -> list[Result]:  # fmt: skip
        team.checkpoint()
        graph = Graph(self._source)
        send = graph.shared if len(self.bands) > 1 else np.asarray
        shifts = [send(shift[panel]) for panel in self.panels.values()]
        return self._scan(graph, shifts, V, digest, square, [])[0]

    def _scan(
        self, graph: Graph, shifts: list[Any], V: Floats, digest: Callable, square: bool,
        extras: list[TaskRef],
    ) -> tuple[list[Any], list[Any]]:  # fmt: skip
        """Each panel's digest, and the values of `extras`."""
        log_pass("column statistics" if square else "products")
        vectors = [graph.shared(V[:, rows]) for rows in self.bands.values()]
        outputs = []
        for (j, panel), shift in zip(self.panels.items(), shifts, strict=True):
            chunks = [self._chunk(i, j) for i in self.bands]
            shortlister = self._shortlister(digest, panel, square)
            if len(chunks) == 1:
                task = graph.task(tasks.scan_panel, chunks[0], shift, vectors[0], shortlister)
                outputs.append(task)
                continue
            terms = [
                graph.task(tasks.products, chunk, shift, own, square)
                for chunk, own in zip(chunks, vectors, strict=True)
            ]
            if self.shape[0] * self.X.sizes[1][j] * self.dtype.itemsize > WAITING_BYTES:
                shortlister.most = 0
            digested = graph.task(shortlister, graph.tree(tasks.total, terms))
            waiting = chunks if shortlister.most else []
            pieces = [graph.task(tasks.shortlisted, own, digested, panel.start) for own in waiting]
            outputs.append(graph.task(as_list, digested, *pieces))
        # Later passes must find the same rows. Watching every chunk would slow each by a quarter.
        corners = {(end(self.bands), end(self.panels)) for end in (min, max)}
        places = [] if self.X.prints else sorted(corners)
        looks = [graph.task(Fingerprint.of, self._chunk(*place)) for place in places]
        computed = self._compute(graph, outputs + extras + looks)
        self.X.prints |= {place: computed.pop() for place in reversed(places)}
        by_panel = computed[: len(outputs)]
        with self._lock:
            self.kept.touch(np.concatenate([found.old for found, *_ in by_panel]))
            for found, *pieces in by_panel:
                # Another thread's pass may have brought some of them meanwhile.
                if (is_new := ~self.kept.has(found.fresh)).any():
                    self.kept.put(found.fresh[is_new], np.hstack(pieces)[is_new])
        return [found.result for found, *_ in by_panel], computed[len(outputs) :]

    def _with_read_ahead(self, columns: Indices) -> Indices:
        """A run of neighbours is part of a sweep, which would make its chunks again and again."""
        first, last = columns[0], columns[-1]
        if len(columns) < 64 or last - first > 2 * len(columns):
            return columns
        stop = min(first + self.kept.capacity // 2, self.shape[1])
        return np.union1d(columns, np.arange(first, stop))

    def _read_columns(self, columns: Indices) -> NDArray:
        graph, held = Graph(self._source), _within(self.panels, columns)
        self._log(f"{len(columns)} columns", self.bands, held)
        local = {j: columns[own] - self.panels[j].start for j, own in held.items()}
        places = list(product(self.bands, held))
        pieces = [graph.task(tasks.columns_of, self._chunk(i, j), local[j]) for i, j in places]
        values = np.empty((len(columns), self.shape[0]), self.dtype)
        for (i, j), piece in zip(places, self._compute(graph, pieces), strict=True):
            values[held[j], self.bands[i]] = piece
        return values

    def _labels(self, parts: list[Indices] | None) -> NDArray | None:
        if parts is None:
            return None
        labels = np.full(self.shape[0], -1, np.min_scalar_type(-len(parts)))
        for part, rows in enumerate(parts):
            labels[rows] = part
        return labels

    def _scatters(
        self, graph: Graph, labels: NDArray | None, Ys: list[Any], weights: Floats, intercept: bool
    ) -> TaskRef:
        self.require_room(self.shape[1] ** 2, f"the cross-products of {self.shape[1]} columns")
        log_pass("cross-products")
        terms = [
            graph.task(
                tasks.scatters, self._band(i), None if labels is None else labels[rows], Y,
                _compact(weights[rows]), intercept,
            )
            for (i, rows), Y in zip(self.bands.items(), Ys, strict=True)
        ]  # fmt: skip
        return graph.tree(tasks.merged, terms)

    def _in_order(self, found: dict[int, Scatter], parts: list[Indices] | None) -> list[Scatter]:
        """Copies, since what comes from a worker may be read-only."""
        nothing = np.zeros_like(next(iter(found.values())).shift)
        return [
            found[part].copy() if part in found else Scatter.of_no_rows(nothing)
            for part in range(1 if parts is None else len(parts))
        ]

    def scatters(
        self, parts: list[Indices] | None, Y: Floats, weights: Floats, intercept: bool, team: Team
    ) -> list[Scatter]:
        labels, (summed, self._summed) = self._labels(parts), (self._summed, None)
        if summed and all(map(np.array_equal, summed, (labels, Y, weights))):  # type: ignore[arg-type]
            return summed.scatters
        team.checkpoint()
        graph, Ys = Graph(self._source), [Y[:, rows] for rows in self.bands.values()]
        (found,) = self._compute(graph, [self._scatters(graph, labels, Ys, weights, intercept)])
        return self._in_order(found, parts)

    def compute_with_scatters(
        self, y: da.Array, parts: list[Indices] | None, weights: Floats, intercept: bool
    ) -> Floats:
        """Computes y, which may be made from X, in the pass for the next call of `scatters`."""
        if y.chunks != (chunks := (self.X.sizes[0], *((size,) for size in y.shape[1:]))):
            y = y.rechunk(chunks)
        graph, labels = Graph(self._source, source_of(y.__dask_graph__())), self._labels(parts)
        keys, Ys = list(flatten(y.__dask_keys__())), []
        for i, rows in self.bands.items():
            key, corner = keys[i], (rows.start, 0)[: y.ndim]
            shape = y.chunks[0][i], *y.shape[1:]
            chunk = inline(tasks.checked, TaskRef(key), shape, y.dtype, corner, "y")
            Ys.append(graph.task(tasks.as_responses, chunk))
        summing = self._scatters(graph, labels, Ys, weights, intercept)
        with Team(1):  # which keeps BLAS from crowding Dask's threads
            found, *pieces = self._compute(graph, [summing, *Ys])
        Y = np.concatenate(pieces, axis=1, dtype=float)
        self._summed = Summed(labels, Y, weights, self._in_order(found, parts))
        return Y.T.reshape(y.shape)

    def sum_over_rows(self, task: Callable, per_row: Floats, team: Team) -> Any:
        log_pass("gradients and Hessians")
        graph = Graph(self._source)
        shared = graph.shared(task)
        terms = [
            graph.task(tasks.sum_over_rows, shared, self._band(i), per_row[:, rows])
            for i, rows in self.bands.items()
        ]
        return self._compute(graph, [graph.tree(tasks.total, terms)])[0]

    def take_rows(self, rows: slice) -> Design:
        """In memory. A sweep in short runs makes each chunk once, as recent ones are kept."""
        pieces = [
            as_array(self._rows_of(i)[max(rows.start - band.start, 0) : rows.stop - band.start])
            for i, band in self.bands.items()
            if band.start < rows.stop and rows.start < band.stop
        ]
        return DenseDesign(np.vstack(pieces))

    def _rows_of(self, i: int) -> Any:
        with self._lock:
            recent = self._recent_bands
            if i not in recent:
                size = max(self.X.sizes[0]) * self.shape[1]
                self.require_room(size, "a row of X's chunks")
                self._log("a run of rows", [i], self.panels)
                graph = Graph(self._source)
                (recent[i],) = graph.compute([graph.task(tasks.by_row, self._band(i))])
                if len(recent) > max(2, self.room // (2 * size)):
                    del recent[next(iter(recent))]
            return recent[i]

    def _multiplied(
        self, graph: Graph, columns: Indices, coefs: Floats, task: Callable[..., TaskRef],
        bands: Any,
    ) -> list[TaskRef]:  # fmt: skip
        """For each band, the sum of `task(i, j, chunk, its columns, their coefs)` along it."""
        held = _within(self.panels, columns) or {next(iter(self.panels)): columns}
        inputs = {
            j: (graph.shared(columns[own] - self.panels[j].start), graph.shared(coefs[:, own]))
            for j, own in held.items()
        }
        rows = ([task(i, j, self._chunk(i, j), *inputs[j]) for j in held] for i in bands)
        return [graph.tree(tasks.total, terms) for terms in rows]

    def multiply(self, columns: Indices, coefs: Floats, rows: Indices | None = None) -> Floats:
        if len(columns) <= self.kept.capacity:  # the folds of a path all want much the same columns
            kept = DenseDesign(self.columns(columns).T, may_read=False)
            return kept.multiply(np.arange(len(columns)), coefs, rows)
        rows = np.arange(self.shape[0]) if rows is None else rows
        self.require_room(len(rows) * len(coefs), f"{len(coefs)} predictions for {len(rows)} rows")
        graph, held = Graph(self._source), _within(self.bands, rows)
        self._log("predictions", held, _within(self.panels, columns))

        def task(i: int, j: int, *arguments: TaskRef) -> TaskRef:
            return graph.task(tasks.multiply, *arguments, rows[held[i]] - self.bands[i].start)

        pieces = self._compute(graph, self._multiplied(graph, columns, coefs, task, held))
        result = np.empty((len(rows), len(coefs)))
        for own, piece in zip(held.values(), pieces, strict=True):
            result[own] = piece
        return result

    def lazy_product(
        self, columns: Indices, coefs: Floats, names: Names | None, finish: Callable,
        offset: Floats | None,
    ) -> da.Array:  # fmt: skip
        """`finish(X[:, columns] @ coefs.T, offset)` by runs of rows. It refuses NaN and inf."""
        graph = Graph(self._source)

        def task(i: int, j: int, *arguments: TaskRef) -> TaskRef:
            corner = self.bands[i].start, self.panels[j].start
            own = None if names is None else names[self.panels[j]]
            return graph.task(tasks.predict, *arguments, own, corner)

        products = self._multiplied(graph, columns, coefs, task, self.bands)
        shared, empty = graph.shared(finish), finish(np.zeros((1, len(coefs))), None)[:0]
        pieces = {
            i: graph.task(call, shared, own, None if offset is None else offset[rows])
            for own, (i, rows) in zip(products, self.bands.items(), strict=True)
        }
        # Empty chunks stay, so that the result lines up with a frame's partitions.
        heights, nothing = self.X.sizes[0], graph.shared(empty)
        return graph.stacked([pieces.get(i, nothing) for i in range(len(heights))], heights, empty)
