"""From whatever the caller passed as X to a Design."""

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastreg._checks import real_array
from fastreg._design.base import Design
from fastreg._design.dense import DenseDesign
from fastreg._design.lazy import (
    frame_as_array,
    is_lazy,
    is_lazy_array,
    is_lazy_frame,
    with_known_shape,
)
from fastreg._design.mapped import MappedDesign, is_mapped
from fastreg._design.sparse import SparseDesign
from fastreg._types import Flags, Indices

if TYPE_CHECKING:
    from fastreg._design.tables import Table

Names = NDArray[np.str_]


def read_design(X: Any, argument: str = "X") -> tuple[Design, Names | None]:
    """X as a Design, with its column names if it has any. Its values are checked as it is read."""
    if is_lazy_frame(X):
        return _chunked(frame_as_array(X, argument), argument), _names(_header(X, argument))
    if is_lazy_array(X):
        return _chunked(X, argument), None
    if table := _table(X, argument):
        return DenseDesign(table.to_array()), _names(table)
    if is_lazy(X):
        raise TypeError(f"{argument} must be a Dask array or DataFrame, not a {type(X).__name__}")
    if is_mapped(X) and X.dtype.kind in "biuf":
        check_shape(argument, X.shape)
        return MappedDesign(real_array(argument, X)), None
    return read_in_memory(X, argument), None


def read_in_memory(X: Any, argument: str = "X") -> Design:
    if sparse.issparse(X):
        _check_form(argument, X)
        return SparseDesign(X, argument)
    array = real_array(argument, X)
    check_shape(argument, array.shape)
    return DenseDesign(array)


def _check_form(argument: str, X: Any) -> None:
    check_shape(argument, X.shape)
    if X.dtype.kind not in "biuf":
        raise TypeError(f"{argument} must hold real numbers, not {X.dtype}")


def _chunked(X: Any, argument: str) -> Design:
    from fastreg._design.chunked import ChunkedDesign  # Dask is optional

    _check_form(argument, X := with_known_shape(X))
    return ChunkedDesign(X)


def _header(frame: Any, argument: str) -> "Table":
    """A Dask frame's columns, without its rows."""
    from fastreg._design.tables import PandasTable

    return PandasTable(frame._meta, argument)


def _names(table: "Table") -> Names | None:
    return None if (names := table.names()) is None else np.array(names, str)


def read_for_prediction(
    X: Any, fitted_names: Names | None, n_features: int, used: Indices
) -> tuple[Design, Names | None, Indices]:
    """New rows as a Design, with its names and the positions in it of the fit's `used` columns.

    Columns are matched by name if both X and the fit have names, and otherwise by position.
    """
    if fitted_names is not None and is_lazy_frame(X) and (given := _header(X, "X").names()):
        positions = _positions(fitted_names.tolist(), given)
        return _chunked(frame_as_array(X, "X", positions), "X"), fitted_names, used
    if fitted_names is not None and (table := _table(X, "X")) and (given := table.names()):
        if given != (wanted := fitted_names.tolist()):
            table.keep(_positions(wanted, given))
        return DenseDesign(table.to_array()), fitted_names, used
    design, names = read_design(X)
    if design.shape[1] != n_features:
        raise ValueError(f"X has {design.shape[1]} columns, but the fit had {n_features}")
    return design, names, used


def _table(X: Any, argument: str) -> "Table | None":
    if isinstance(X, np.ndarray | list | tuple) or sparse.issparse(X) or is_lazy(X):
        return None
    from fastreg._design.tables import as_table  # narwhals is slow to import

    if table := as_table(X, argument):
        check_shape(argument, X.shape)
    return table


def _positions(wanted: list[str], given: list[str]) -> list[int]:
    positions = {name: j for j, name in enumerate(given)}
    if missing := [name for name in wanted if name not in positions]:
        others = f", and {len(missing) - 1} more of its columns" * (len(missing) > 1)
        raise ValueError(f"X lacks the fit's column {missing[0]!r}{others}")
    return [positions[name] for name in wanted]


def check_shape(argument: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = ": use reshape(-1, 1) for one column, or (1, -1) for one row" * (len(shape) == 1)
        raise ValueError(f"{argument} must have rows and columns, but has shape {shape}{hint}")
    if 0 in shape:
        raise ValueError(f"{argument} is empty: it has shape {shape}")


def refuse_columns(
    design: Design, names: Names | None, columns: Indices, corner: tuple[int, int] = (0, 0)
) -> None:
    """Raises for the first NaN or inf in the sorted `columns`, or else for a column's size.

    `corner` is where the design starts, if it is a chunk of the caller's X.
    """
    if not len(columns):
        return

    def label(j: int) -> str:
        return f"column {corner[1] + j}" if names is None else f"column {str(names[j])!r}"

    # Half the mean of finite values cannot overflow.
    if found := _first_not_finite(design, columns, 0.5 / len(columns)):
        row, j = found
        value = design.column(j)[row]
        shown = "NaN (a missing value)" if np.isnan(value) else value
        raise ValueError(
            f"X must be finite, but holds {shown} at row {corner[0] + row}, {label(j)}"
        )
    too_large = _first_not_finite(design, columns, np.finfo(float).max ** 0.5)
    j = too_large[1] if too_large else columns[0]
    raise ValueError(
        f"X's {label(j)} has values of size {np.abs(design.column(j)).max():.0e}, whose squares "
        "do not fit in a double. Rescale it to between 1e-150 and 1e150"
    )


def _first_not_finite(design: Design, columns: Indices, factor: float) -> tuple[int, int] | None:
    """The row and the column at which a sum along a row of `factor * X` first is NaN or inf."""

    def bad_rows(count: int, rows: Indices | None = None) -> Flags:
        with np.errstate(all="ignore"):
            sums = design.multiply(columns[:count], np.full((1, count), factor), rows)
        return ~np.isfinite(sums[:, 0])

    rows = np.flatnonzero(bad_rows(len(columns)))[:1]
    if not len(rows):
        return None
    position = bisect_left(range(1, len(columns)), True, key=lambda count: bad_rows(count, rows)[0])
    return rows[0], columns[position]
