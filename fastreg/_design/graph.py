"""The Dask graph of one pass. All its inputs are in it, so a lost worker's tasks can be redone."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed
from dask.task_spec import DataNode, Task, TaskRef

FAN_IN = 4


class Graph:
    """Tasks go in as they are, where `dask.delayed` would search and hash their arguments."""

    def __init__(self, *sources: Mapping) -> None:
        self.name = f"fastreg-{uuid4().hex}"
        self.tasks: dict[Any, Any] = {}
        for source in sources:
            self.tasks.update(source)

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

    def compute(self, items: list[TaskRef]) -> list[Any]:
        """On the current scheduler."""
        key = self.task(as_list, *items).key
        return Delayed(key, self.tasks).compute()


def inline(function: Callable, *arguments: Any) -> Task:
    """A step within the task that uses it, which costs the scheduler nothing."""
    return Task(None, function, *arguments)


def as_list(*items: Any) -> list[Any]:
    return list(items)
