"""Dask's arrays and frames as arguments. Dask is imported only by a caller who has one."""

import sys
from typing import Any

import numpy as np

from fastreg._design.streamed import log_pass


def is_lazy_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def is_lazy_frame(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def is_lazy(value: object) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(value)


def computed(values: dict[str, Any], X: Any = None) -> dict[str, Any]:
    """With everything lazy computed at once, which is a pass if any of it is made from X."""
    lazy = {name: value for name, value in values.items() if is_lazy(value)}
    if not lazy:
        return values
    if is_lazy_array(X) and any(
        is_lazy_array(v) and X.name in v.dask.layers for v in lazy.values()
    ):
        log_pass(" and ".join(lazy))
    return values | dict(zip(lazy, sys.modules["dask"].compute(*lazy.values()), strict=True))


def with_known_shape(X: Any) -> Any:
    if not np.isnan(X.shape).any():
        return X
    log_pass("the sizes of its chunks")
    return X.copy().compute_chunk_sizes()


def frame_as_array(frame: Any, argument: str, positions: list[int] | None = None) -> Any:
    """A chunk for each partition, with the columns at these positions."""
    import dask.array as da
    from dask import compute, delayed

    frame = frame if positions is None else frame.iloc[:, positions]
    empty = _as_array(frame._meta, argument)  # refuses a column's type before any is read
    partitions = frame.to_delayed()
    log_pass("the lengths of its partitions")
    lengths = compute(*map(delayed(len), partitions))
    chunks = [
        da.from_delayed(delayed(_as_array)(part, argument), (n, empty.shape[1]), meta=empty)
        for part, n in zip(partitions, lengths, strict=True)
    ]
    return da.concatenate(chunks)


def _as_array(partition: Any, argument: str) -> Any:
    from fastreg._design.tables import PandasTable

    # Always double: one partition's integers may be another's floats, whatever the frame says.
    return PandasTable(partition, argument).to_array().astype(float, copy=False)
