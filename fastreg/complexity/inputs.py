"""X as the dense array that features are made from, if there is room for it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from fastreg._checks import real_array
from fastreg._design.base import as_array
from fastreg._design.labels import Names, index_of
from fastreg._design.lazy import is_lazy, is_lazy_array
from fastreg._design.read import Data, labels_of, read_data, read_for_prediction, refuse_columns
from fastreg._types import Floats


@dataclass(eq=False)
class Columns:
    """What later rows must match: by name if both sides have names, and otherwise by position."""

    names: Names | None
    count: int

    def read(self, X: Any) -> Floats:
        return self.read_with(X, {})[0]

    def read_with(self, X: Any, per_row: dict[str, Any]) -> tuple[Floats, dict[str, Any]]:
        """X, and the arguments that have a value for each of its rows."""
        names = self.names
        if _is_vector(X) and (self.count == 1 or index_of(X) is None):  # or else a Series is a row
            X, names = _as_column(X), None
        data, _ = read_for_prediction(X, names, self.count, np.arange(self.count), per_row)
        return _dense(data), data.per_row


def read_inputs(X: Any, **per_row: Any) -> tuple[Floats, Columns, dict[str, Any]]:
    is_vector = _is_vector(X)
    data = read_data(_as_column(X) if is_vector else X, per_row)
    names = None if is_vector else labels_of(X, data.names)
    return _dense(data), Columns(names, data.design.shape[1]), data.per_row


def require_memory(n_values: int, purpose: str) -> None:
    """The system may grant more than it has and then end the process, so this asks beforehand."""
    limits = [2**47]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if 8 * n_values > min(limits):
        raise MemoryError(
            f"not enough memory for {purpose}: that takes {Decimal(8 * n_values) / 2**30:.3g} GiB, "
            f"and there are {min(limits) / 2**30:.3g}"
        )


def _is_vector(X: Any) -> bool:
    """A vector is one input, as the x of a polynomial usually is."""
    if isinstance(X, list | tuple):
        return real_array("X", X).ndim == 1
    return (X.ndim if hasattr(X, "ndim") else len(getattr(X, "shape", ()))) == 1


def _as_column(X: Any) -> Any:
    if index_of(X) is not None or (is_lazy(X) and not is_lazy_array(X)):
        return X.to_frame()  # which keeps its rows' labels
    return (X if is_lazy(X) else real_array("X", X))[:, None]


def _dense(data: Data) -> Floats:
    design: Any = data.design
    n, p = design.shape
    require_memory(n * p, f"X as a dense {n} x {p} array")
    values = design.columns(np.arange(p)).T if design.is_streamed else as_array(design.X)
    array = np.array(values, float, order="F")
    if len(bad := np.flatnonzero(~(np.abs(array).max(axis=0) < 1e154))):
        refuse_columns(design, data.names, bad)
    return array
