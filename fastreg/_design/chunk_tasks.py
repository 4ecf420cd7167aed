"""What runs where a chunk is. Each task hands its chunk to the design for data in memory."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastreg._checks import position
from fastreg._design.base import as_array
from fastreg._design.moments import Scatter
from fastreg._design.read import Names, read_in_memory, refuse_columns
from fastreg._design.streamed import Shortlist, Shortlister, sum_by_runs
from fastreg._simd.kernels import aligned_rows
from fastreg._threads import Team
from fastreg._types import Floats, Indices


def checked(
    chunk: Any, shape: tuple[int, ...], dtype: np.dtype, corner: tuple[int, ...], name: str = "X"
) -> Any:
    """Dask takes a chunk's shape and type on trust, which the kernels must not."""
    if np.shape(chunk) != shape:
        raise ValueError(f"{name} has a chunk of shape {np.shape(chunk)} that claims {shape}")
    if not np.can_cast(chunk.dtype, dtype):
        raise TypeError(f"{name} has a chunk of type {chunk.dtype} that claims {dtype}")
    if np.ma.is_masked(chunk):
        place = position(np.argwhere(chunk.mask)[0] + corner)
        raise ValueError(f"{name} has a masked value at {place}")
    return chunk


def side_by_side(*chunks: Any) -> Any:
    if len(chunks) == 1:
        return chunks[0]
    if any(map(sparse.issparse, chunks)):
        return sparse.hstack([sparse.csc_array(chunk) for chunk in chunks], format="csc")
    return np.hstack([_values(chunk) for chunk in chunks])


def _values(chunk: Any) -> Any:
    design: Any = read_in_memory(chunk)
    return design.X


def by_row(chunk: Any) -> Any:
    values = _values(chunk)
    return values.tocsr() if sparse.issparse(values) else values


def total(*terms: Any) -> Any:
    with np.errstate(all="ignore"):
        return reduce(add, terms)


def pivot(chunk: Any, weights: Floats) -> Floats:
    return read_in_memory(chunk).pivot(np.array(weights))


def products(chunk: Any, shift: Floats, V: Floats, square: bool) -> Floats:
    aligned = aligned_rows(*V.shape)
    aligned[:] = V
    with np.errstate(all="ignore"):
        return read_in_memory(chunk).all_products(shift, aligned, Team(1), square)


def columns_of(chunk: Any, columns: Indices) -> NDArray:
    values = _values(chunk)
    if sparse.issparse(values) or not values.flags.c_contiguous:
        return as_array(values[:, columns]).T
    return values.take(columns, axis=1).T  # row by row, which indexing does not do


def shortlisted(chunk: Any, found: Shortlist, first: int) -> NDArray:
    return columns_of(chunk, found.fresh - first)


def scan_panel(chunk: Any, shift: Floats, V: Floats, shortlister: Shortlister) -> list[Any]:
    """All the steps for a chunk that has whole columns."""
    found = shortlister(products(chunk, shift, V, shortlister.square))
    return [found, shortlisted(chunk, found, shortlister.panel.start)]


def sum_over_rows(task: Callable, chunk: Any, per_row: Floats) -> Any:
    return sum_by_runs(task, by_row(chunk), per_row)


def scatters(
    chunk: Any, labels: NDArray | None, Y: Floats, weights: Floats | float, intercept: bool
) -> dict[int, Scatter]:
    """For each part that has rows here. `labels` gives each row's part, or -1."""
    design = read_in_memory(chunk)
    present = [0] if labels is None else np.unique(labels[labels >= 0]).tolist()
    if not present:
        return {}
    parts = None if labels is None else [(labels == part).nonzero()[0] for part in present]
    weights = np.full(design.shape[0], weights)
    with np.errstate(all="ignore"):
        found = design.scatters(parts, np.asarray(Y, float), weights, intercept, Team(1))
    return dict(zip(present, found, strict=True))


def merged(*groups: dict[int, Scatter]) -> dict[int, Scatter]:
    parts = set().union(*groups)
    return {part: total(*(group[part] for group in groups if part in group)) for part in parts}


def as_responses(y: Any) -> NDArray:
    return np.asarray(y).reshape(len(y), -1).T


def multiply(chunk: Any, columns: Indices, coefs: Floats, rows: Indices | None) -> Floats:
    with np.errstate(all="ignore"):
        return read_in_memory(chunk).multiply(columns, coefs, rows)


def predict(
    chunk: Any, columns: Indices, coefs: Floats, names: Names | None, corner: tuple[int, int]
) -> Floats:
    product = multiply(chunk, columns, coefs, None)
    if not np.isfinite(product).all():
        refuse_columns(read_in_memory(chunk), names, columns, corner)
    return product
