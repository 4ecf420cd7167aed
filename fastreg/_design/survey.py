"""A first look at Dask data: the sizes of X's chunks, and y and its like in X's order of rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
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
from fastreg._design.shuffles import shuffle_sizes, shuffles_on_disk
from fastreg._design.streamed import log_pass


class Plan(NamedTuple):
    """How Dask computes one argument."""

    tasks: Any
    keys: list[Any]
    finish: tuple[Callable, tuple]


@dataclass
class Chunks:
    """X as a grid of tasks."""

    source: HighLevelGraph
    grid: list[list[Any]]  # a reference or an inline task for each chunk
    sizes: tuple[tuple[int, ...], ...]  # along each axis
    dtype: np.dtype


def _plans(lazy: dict[str, Any]) -> dict[str, Plan]:
    """Frames are optimized together. Apart, each may get partitions and a shuffle of its own."""
    frames = {name: value for name, value in lazy.items() if hasattr(value, "divisions")}
    plans = {}
    if frames:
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
        self._refuse_other_shuffles()

    @property
    def is_needed(self) -> bool:
        """Or else X is an array of known sizes, and nothing can come in another order."""
        return not is_lazy_array(self.X) or bool(self.on_disk) or np.isnan(self.X.shape).any()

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
        if self.on_disk and (fixed := [name for name in self.paired if name not in self.on_disk]):
            self._refuse_moving_rows(grid, prints, values, fixed[0])
        refuse_other_orders({"X": index if self.is_frame else self.X} | values)
        if not grid:
            return None, values
        sizes = tuple(row[0].shape[0] for row in prints), tuple(own.shape[1] for own in prints[0])
        if len(self.paired) > 1:
            grid = [
                [inline(unchanged, *pair) for pair in zip(*rows, strict=True)]
                for rows in zip(grid, prints, strict=True)
            ]
        dtype = np.dtype(float) if self.is_frame else self.X.dtype
        return Chunks(source_of(self.plans["X"].tasks), grid, sizes, dtype), values

    def _grid(self) -> list[list[Any]]:
        keys = self.plans["X"].keys if "X" in self.plans else []
        if self.is_frame:
            return [[inline(_as_array, TaskRef(key), self.X.columns)] for key in keys]
        return [list(map(TaskRef, row)) for row in keys]

    def _compute(
        self, grid: list[list[Any]], names: Collection[str], backwards: bool = False
    ) -> tuple[list[list[Fingerprint]], dict[str, Any], Any]:
        """In one graph: the chunks' fingerprints, the named arguments, and a frame X's index."""
        graph = Graph(*(source_of(self.plans[name].tasks, backwards) for name in names))
        if grid:
            log_pass("the sizes of its chunks, and the order of its rows")
        prints = [inline(as_list, *(graph.task(Fingerprint.of, c) for c in row)) for row in grid]
        plans = {name: self.plans[name] for name in names if name != "X"}
        has_index = self.is_frame and any(hasattr(own, "loc") for own in self.per_row.values())
        keys = self.plans["X"].keys if has_index else []
        indexes = [graph.task(index_of, TaskRef(key)) for key in keys]
        found, indexes, *pieces = graph.compute(
            [inline(as_list, *prints), inline(as_list, *indexes)]
            + [_nested(plan.keys) for plan in plans.values()]
        )
        values = dict(self.per_row)
        for (name, plan), own in zip(plans.items(), pieces, strict=True):
            values[name] = plan.finish[0](own, *plan.finish[1])
        return found, values, indexes[0].append(indexes[1:]).to_series() if indexes else None

    def _refuse_other_shuffles(self) -> None:
        """Arrays were optimized as they were made, so it is too late to share one shuffle."""
        sizes = {
            name: own for name, plan in self.plans.items() if (own := shuffle_sizes(plan.tasks))
        }
        for name, own in sizes.items():
            if not own & sizes.get("X", own):
                raise ValueError(
                    f"Dask shuffles X and {name} into different partitions, so their rows do not "
                    "pair up. Pass the frame and its columns themselves, or slices of one array"
                )

    def _refuse_moving_rows(
        self, grid: list[list[Any]], prints: list[Any], values: dict[str, Any], fixed: str
    ) -> None:
        """Dask's own order of rows is known only if every order of its shuffle leads to it."""
        other_prints, other_values, _ = self._compute(grid, self.plans, backwards=True)
        X_moves = any(map(Fingerprint.differs_from, chain(*prints), chain(*other_prints)))
        for name in self.on_disk:
            if X_moves if name == "X" else _differ(values[name], other_values[name]):
                raise ValueError(
                    f"{name} comes from a Dask shuffle, as after merge, sort_values or set_index, "
                    f"which orders its rows anew each time, so they cannot be paired with {fixed}. "
                    "Take both from one Dask frame, or persist() that frame first"
                )


def _differ(*values: Any) -> bool:
    first, second = (np.asarray(own).reshape(len(own), -1) for own in values)
    if first.dtype.kind == "f":
        return Fingerprint.of(first).differs_from(Fingerprint.of(second))
    return not np.array_equal(first.astype(str), second.astype(str))
