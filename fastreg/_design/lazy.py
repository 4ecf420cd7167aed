"""Dask's arrays and frames as arguments. Dask is imported only by a caller who has one."""

import sys
from typing import Any


def is_lazy_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def is_lazy_frame(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def is_lazy(value: object) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(value)


def lazy_among(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if is_lazy(value)}


def computed(value: Any) -> Any:
    """In memory. Dask's optimization would drop annotations, such as retries."""
    return value.compute(optimize_graph=False) if is_lazy(value) else value
