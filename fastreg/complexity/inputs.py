"""X as the dense array that features are made from, if there is room for it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from fastreg._checks import real_array
from fastreg._design.base import Design
from fastreg._design.read import Names, read_design, read_for_prediction, refuse_columns
from fastreg._types import Floats


@dataclass(eq=False)
class Columns:
    """What later rows must match: by name if both sides have names, and otherwise by position."""

    names: Names | None
    count: int

    def read(self, X: Any) -> Floats:
        design, names, _ = read_for_prediction(
            _with_columns(X), self.names, self.count, np.arange(self.count)
        )
        return _dense(design, names)


def read_inputs(X: Any) -> tuple[Floats, Columns]:
    design, names = read_design(_with_columns(X))
    return _dense(design, names), Columns(names, design.shape[1])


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


def _with_columns(X: Any) -> Any:
    """A vector is one input, as the x of a polynomial usually is."""
    if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
        X = real_array("X", X)
        return X[:, None] if X.ndim == 1 else X
    return X


def _dense(design: Design, names: Names | None) -> Floats:
    n, p = design.shape
    require_memory(n * p, f"X as a dense {n} x {p} array")
    array = np.empty((n, p), order="F")
    for j in range(p):
        array[:, j] = design.column(j)
    if len(bad := np.flatnonzero(~(np.abs(array).max(axis=0) < 1e154))):
        refuse_columns(design, names, bad)
    return array
