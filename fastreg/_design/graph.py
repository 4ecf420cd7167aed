"""The Dask graph of one pass. All its inputs are in it, so a lost worker's tasks can be redone."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Alias, DataNode, Task, TaskRef

from fastreg._design.shuffles import in_fixed_order

FAN_IN = 4


def source_of(tasks: Any, backwards: bool = False) -> HighLevelGraph:
    """A collection's graph, ready for any number of passes. Its layers hold the annotations.

    Optimizing would rename an array's chunks, which a y that is made from them has to share.
    """
    if not isinstance(tasks, HighLevelGraph):
        tasks = HighLevelGraph.from_collections(uuid4().hex, tasks)
    layers = {
        name: MaterializedLayer(in_fixed_order(layer, backwards), layer.annotations)
        for name, layer in tasks.layers.items()
    }
    return HighLevelGraph(layers, tasks.dependencies)


class Graph:
    """Tasks go in as they are, where `dask.delayed` would search and hash their arguments."""

    def __init__(self, *sources: HighLevelGraph) -> None:
        self.name, self.source = f"fastreg-{uuid4().hex}", HighLevelGraph.merge(*sources)
        self.tasks: dict[Any, Any] = {}

    def task(self, function: Callable, *arguments: Any) -> TaskRef:
        label = getattr(function, "__name__", type(function).__name__)
        key = f"{label}-{self.name}", len(self.tasks)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def shared(self, value: Any) -> TaskRef:
        """A value that is sent once, however many tasks use it."""
        key = f"input-{self.name}", len(self.tasks)
        self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def tree(self, combine: Callable, terms: list[Any]) -> Any:
        """Its shape is fixed, so the rounding does not depend on which task ends first."""
        while len(terms) > 1:
            starts = range(0, len(terms), FAN_IN)
            terms = [self.task(combine, *terms[i : i + FAN_IN]) for i in starts]
        return terms[0]

    def _whole(self) -> HighLevelGraph:
        layers, dependencies = self.source.layers, self.source.dependencies
        return HighLevelGraph(
            {**layers, self.name: self.tasks}, {**dependencies, self.name: set(layers)}
        )

    def compute(self, items: list[TaskRef]) -> list[Any]:
        """On the current scheduler."""
        key = self.task(as_list, *items).key
        return Delayed(key, self._whole(), layer=self.name).compute()

    def stacked(self, bands: list[TaskRef], heights: tuple[int, ...], empty: np.ndarray) -> Any:
        """A Dask array of these runs of rows, which are otherwise like `empty`."""
        keys: list[Any] = [(self.name, i, *[0] * (empty.ndim - 1)) for i in range(len(bands))]
        self.tasks |= {key: Alias(key, band.key) for key, band in zip(keys, bands, strict=True)}
        chunks = heights, *((size,) for size in empty.shape[1:])
        if not da.array_expr_enabled():
            return da.Array(self._whole(), self.name, chunks, meta=empty)
        # Under query planning, Dask has no public way from a graph to an array.
        from dask.array._array_expr._collection import from_graph

        return from_graph(dict(self._whole()), empty, chunks, keys, self.name)


def inline(function: Callable, *arguments: Any) -> Task:
    """A step within the task that uses it, which costs the scheduler nothing."""
    return Task(None, function, *arguments)


def as_list(*items: Any) -> list[Any]:
    return list(items)
