"""A first look at Dask data: the sizes of X's chunks, and y and its like in X's order of rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from dask.base import collections_to_expr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef

from fastreg._checks import brief
from fastreg._design.fingerprint import Fingerprint, unchanged
from fastreg._design.graph import Graph, as_list, inline, source_of
from fastreg._design.labels import has_rows, index_of, refuse_other_orders
from fastreg._design.lazy import is_lazy, is_lazy_array, lazy_among
from fastreg._design.shuffles import outputs_of_shuffles, shuffles_on_disk
from fastreg._design.streamed import log_pass


class Plan(NamedTuple):
    """How Dask computes one argument."""

    tasks: Any
    keys: list[Any]
    finish: tuple[Callable, tuple]

    @property
    def shuffles(self) -> dict[str, list[Any]]:
        return outputs_of_shuffles(self.tasks)


@dataclass
class Chunks:
    """X as a grid of tasks."""

    source: HighLevelGraph
    grid: list[list[Any]]  # a reference or an inline task for each chunk
    sizes: tuple[tuple[int, ...], ...]  # along each axis
    dtype: np.dtype
    # By a chunk's place in the grid. Every later pass must match them.
    prints: dict[tuple[int, int], Fingerprint] = field(default_factory=dict)

    def chunk(self, i: int, j: int) -> Any:
        chunk = self.grid[i][j]
        return inline(unchanged, chunk, self.prints[i, j]) if (i, j) in self.prints else chunk


def _plans(lazy: dict[str, Any]) -> dict[str, Plan]:
    """Frames are optimized together. Apart, each may get partitions and a shuffle of its own."""
    frames = {name: value for name, value in lazy.items() if hasattr(value, "divisions")}
    plans = {}
    if len(frames) == 1:  # in a sequence, its files would be joined into fewer partitions
        plans = {name: frame.optimize() for name, frame in frames.items()}
    elif frames:
        together = collections_to_expr(list(frames.values())).optimize()
        plans = dict(zip(frames, together.operands, strict=True))
    return {
        name: Plan(own.__dask_graph__(), own.__dask_keys__(), value.__dask_postcompute__())
        for name, value in lazy.items()
        for own in [plans.get(name, value)]
    }


def _nested(keys: Any) -> Any:
    return inline(as_list, *map(_nested, keys)) if isinstance(keys, list) else TaskRef(keys)


def _as_array(partition: Any, labels: Any) -> Any:
    from fastreg._design.tables import PandasTable

    if not partition.columns.equals(labels):
        if len(missing := labels.difference(partition.columns, sort=False)):
            raise ValueError(f"a partition of X lacks the column {brief(missing[0])}")
        partition = partition[labels]
    # Always double: one partition's integers may be another's floats, whatever the frame says.
    return PandasTable(partition, "X").to_array().astype(float, copy=False)


class Survey:
    """X and the `per_row` arguments, of which any may be in Dask."""

    def __init__(self, X: Any, per_row: dict[str, Any]) -> None:
        self.X, self.per_row = X, per_row
        self.is_frame = is_lazy(X) and not is_lazy_array(X)
        self.plans = _plans(lazy_among({"X": X} | per_row))
        self.paired = ["X", *(name for name, value in per_row.items() if has_rows(value))]
        self.on_disk = [name for name, plan in self.plans.items() if shuffles_on_disk(plan.tasks)]
        # Arrays were optimized as they were made, so it is too late for them to share a shuffle.
        shuffles = {name: own for name, plan in self.plans.items() if (own := plan.shuffles)}
        first = shuffles.get("X")
        self.apart = [
            name for name, own in shuffles.items() if first and own.keys() != first.keys()
        ]

    @property
    def is_needed(self) -> bool:
        """Or else X is an array of known sizes, and nothing can come in another order."""
        is_known = is_lazy_array(self.X) and not np.isnan(self.X.shape).any()
        return not is_known or bool(self.on_disk or self.apart)

    def chunks(self) -> Chunks:
        """Of an X that needs no survey."""
        return Chunks(source_of(self.plans["X"].tasks), self._grid(), self.X.chunks, self.X.dtype)

    def others(self, waiting: Collection[str]) -> dict[str, Any]:
        """`per_row` in memory, apart from what is `waiting`, for an X that needs no survey."""
        lazy = {name: own for name, own in lazy_among(self.per_row).items() if name not in waiting}
        first = self.plans["X"].keys[0][0]
        if made_from_X := [name for name in lazy if first in self.plans[name].tasks]:
            log_pass(" and ".join(made_from_X))
        values = self._compute([], lazy)[1] if lazy else self.per_row
        refuse_other_orders(values)
        return values

    def run(self) -> tuple[Chunks | None, dict[str, Any]]:
        """X's chunks if it is in Dask, and `per_row` in memory."""
        grid = self._grid()
        prints, values, index = self._compute(grid, self.plans)
        if self.is_frame and (in_memory := [own for own in self.paired if own not in self.plans]):
            self._refuse_order_by_columns(in_memory[0])
        if self.on_disk and (fixed := [name for name in self.paired if name not in self.on_disk]):
            self._refuse_moving_rows(grid, prints, values, fixed[0])
        refuse_other_orders({"X": index if self.is_frame else self.X} | values)
        if not grid:
            return None, values
        sizes = tuple(row[0].shape[0] for row in prints), tuple(own.shape[1] for own in prints[0])
        dtype = np.dtype(float) if self.is_frame else self.X.dtype
        chunks = Chunks(source_of(self.plans["X"].tasks), grid, sizes, dtype)
        if len(self.paired) > 1:
            chunks.prints = {(i, j): p for i, row in enumerate(prints) for j, p in enumerate(row)}
        return chunks, values

    def _grid(self) -> list[list[Any]]:
        keys = self.plans["X"].keys if "X" in self.plans else []
        if self.is_frame:
            return [[inline(_as_array, TaskRef(key), self.X.columns)] for key in keys]
        return [list(map(TaskRef, row)) for row in keys]

    def _compute(
        self, grid: list[list[Any]], names: Collection[str], backwards: bool = False
    ) -> tuple[list[list[Fingerprint]], dict[str, Any], Any]:
        """In one graph: the chunks' fingerprints, the named arguments, and a frame X's index.

        It refuses an argument that was shuffled apart from X, into other partitions.
        """
        graph = Graph(*(source_of(self.plans[name].tasks, backwards) for name in names))
        if grid:
            log_pass("the sizes of its chunks, and the order of its rows")
        prints = [[graph.task(Fingerprint.of, chunk).key for chunk in row] for row in grid]
        plans = {name: self.plans[name] for name in names if name != "X"}
        has_index = self.is_frame and any(hasattr(own, "loc") for own in self.per_row.values())
        keys = self.plans["X"].keys if has_index else []
        indexes = [graph.task(index_of, TaskRef(key)) for key in keys]
        compared = ["X", *self.apart] if self.apart else []
        heights = [
            [[graph.task(len, TaskRef(key)).key for key in keys] for keys in shuffles.values()]
            for shuffles in (self.plans[name].shuffles for name in compared)
        ]
        found, indexes, heights, *pieces = graph.compute(
            [_nested(prints), inline(as_list, *indexes), _nested(heights)]
            + [_nested(plan.keys) for plan in plans.values()]
        )
        values = dict(self.per_row)
        for (name, plan), own in zip(plans.items(), pieces, strict=True):
            values[name] = plan.finish[0](own, *plan.finish[1])
        index = indexes[0].append(indexes[1:]) if indexes else None
        for name, own in zip(self.apart, heights[1:], strict=True):
            if index is None or not index.equals(index_of(values[name])):
                _refuse_other_partitions(name, own, heights[0])
        return found, values, None if index is None else index.to_series()

    def _refuse_order_by_columns(self, in_memory: str) -> None:
        """The fewer columns are read, the more files Dask joins, which changes its shuffles."""
        whole = self.plans["X"]
        if not whole.shuffles:
            return
        first = self.X.columns[:1]
        narrow = _plans({"X": self.X[list(first)]})["X"]
        if sorted(map(len, whole.shuffles.values())) == sorted(map(len, narrow.shuffles.values())):
            return
        log_pass("the order of its rows")
        graph = Graph(source_of(whole.tasks), source_of(narrow.tasks))
        columns = [
            [graph.task(_as_array, TaskRef(key), first).key for key in plan.keys]
            for plan in (whole, narrow)
        ]
        if _differ(*map(np.vstack, graph.compute(list(map(_nested, columns))))):
            raise _unpaired("X", in_memory)

    def _refuse_moving_rows(
        self, grid: list[list[Any]], prints: list[Any], values: dict[str, Any], fixed: str
    ) -> None:
        """Dask's own order of rows is known only if every order of its shuffle leads to it."""
        other_prints, other_values, _ = self._compute(grid, self.plans, backwards=True)
        X_moves = any(map(Fingerprint.differs_from, chain(*prints), chain(*other_prints)))
        for name in self.on_disk:
            if X_moves if name == "X" else _differ(values[name], other_values[name]):
                raise _unpaired(name, fixed)


def _unpaired(shuffled: str, fixed: str) -> ValueError:
    return ValueError(
        f"{shuffled} comes from a Dask shuffle, as after merge, sort_values or set_index, "
        f"which gives its rows no one order, so they cannot be paired with {fixed}. "
        "Take both from one Dask frame, or persist() that frame first"
    )


def _refuse_other_partitions(name: str, *heights: list[list[int]]) -> None:
    """For that argument and for X, how many rows each shuffle deals into each partition."""
    fewer, more = sorted(heights, key=len)
    if not all(shuffle in more for shuffle in fewer):
        raise ValueError(
            f"Dask shuffles X and {name} into different partitions, so their rows do not "
            "pair up. Pass the frame and its columns themselves, or slices of one array"
        )


def _differ(*values: Any) -> bool:
    first, second = (np.asarray(own).reshape(len(own), -1) for own in values)
    if first.dtype.kind == "f":
        return Fingerprint.of(first).differs_from(Fingerprint.of(second))
    return not np.array_equal(first.astype(str), second.astype(str))
