"""Dask's shuffles, as after `merge`, `sort_values` or `set_index`, with a fixed order of rows.

Its task and peer-to-peer shuffles keep rows in the order of the partitions that they come from.
Its shuffle on disk, the default without a cluster, has them in the order in which tasks happened
to end. Here that one notes each row's source and sorts by it, which needs no more memory.
"""

from collections.abc import Mapping
from typing import Any

from dask._task_spec import convert_legacy_task
from dask.task_spec import Task, TaskRef

# How the names of Dask's tasks begin.
WRITER, STORE, READER = "shuffle-partition-", "zpartd-", "diskshuffle-"
SHUFFLES = (READER, "taskshuffle-", "p2pshuffle-", "hashjoinp2p-", "broadcastjoin-")
SOURCE = "_fastreg_source"


def _is(key: Any, prefix: str | tuple[str, ...]) -> bool:
    return isinstance(key, tuple) and str(key[0]).startswith(prefix)


def shuffles_on_disk(tasks: Mapping) -> bool:
    return any(_is(key, READER) for key in tasks)


def outputs_of_shuffles(tasks: Mapping) -> dict[str, list[Any]]:
    """By each shuffle's name, the keys of the partitions that it deals rows into."""
    outputs: dict[str, list[Any]] = {}
    for key in sorted(key for key in tasks if _is(key, SHUFFLES)):
        outputs.setdefault(key[0], []).append(key)
    return outputs


def in_fixed_order(tasks: Mapping, backwards: bool = False) -> dict[Any, Any]:
    """`backwards` gives another of the orders that Dask alone might give."""
    fixed = dict(tasks)
    for key in [key for key in fixed if _is(key, (WRITER, READER))]:
        task = convert_legacy_task(key, fixed[key], fixed)
        if _is(key, READER):
            fixed[key] = Task(key, _sorted_by_source, task)
            continue
        (source,) = (other for other in task.dependencies if not _is(other, STORE))
        noted = Task(None, _with_source, TaskRef(source), -key[1] if backwards else key[1])
        fixed[key] = task.substitute({source: noted})
    return fixed


def _with_source(partition: Any, rank: int) -> Any:
    return partition.assign(**{SOURCE: rank})


def _sorted_by_source(partition: Any) -> Any:
    if SOURCE not in partition:  # no rows came
        return partition
    return partition.take(partition.pop(SOURCE).to_numpy().argsort(kind="stable"))
