"""From whatever the caller passed as X to a Design."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from fastreg._checks import brief, real_array
from fastreg._design.base import Design
from fastreg._design.dense import DenseDesign
from fastreg._design.labels import (
    Names,
    as_names,
    index_of,
    is_default,
    match_by_name,
    numbers,
    positions_of,
    refuse_other_orders,
)
from fastreg._design.lazy import is_lazy, is_lazy_array, is_lazy_frame, lazy_among
from fastreg._design.mapped import MappedDesign, is_mapped
from fastreg._design.sparse import SparseDesign
from fastreg._types import Flags, Indices

if TYPE_CHECKING:
    from fastreg._design.tables import Table


class Data(NamedTuple):
    design: Design
    names: Names | None
    per_row: dict[str, Any]  # y, weights and their like: in memory, and in the order of X's rows


def read_data(
    X: Any, per_row: dict[str, Any], y_may_wait: Callable[[Design], bool] = lambda design: False
) -> Data:
    """X with the arguments that have a value for each of its rows.

    A y in Dask stays there if `y_may_wait`, and X is an array that needs no pass beforehand.
    """
    if not is_lazy(X):
        return Data(*read_design(X), _paired(X, per_row))
    names = None
    if is_lazy_frame(X):
        (header := _header(X)).to_array()  # refuses a column's type before any is read
        names = _names(header)
    elif is_lazy_array(X):
        _check_form(X)
    else:
        raise TypeError(f"X must be a Dask array or DataFrame, not a {type(X).__name__}")
    from fastreg._design.chunked import ChunkedDesign  # Dask is optional
    from fastreg._design.survey import Survey

    if (survey := Survey(X, per_row)).is_needed:
        chunks, per_row = survey.run()
        assert chunks is not None
        check_shape(tuple(map(sum, chunks.sizes)))
        return Data(ChunkedDesign(chunks), names, per_row)
    design = ChunkedDesign(survey.chunks())
    waiting = {"y": per_row["y"]} if y_may_wait(design) else {}
    return Data(design, names, survey.others(waiting))


def _paired(X: Any, per_row: dict[str, Any]) -> dict[str, Any]:
    """For an X that is not in Dask."""
    if lazy_among(per_row):
        from fastreg._design.survey import Survey

        return Survey(X, per_row).run()[1]
    refuse_other_orders({"X": X} | per_row)
    return per_row


def read_design(X: Any) -> tuple[Design, Names | None]:
    """An X that is not in Dask, with its column names. Its values are checked as it is read."""
    if table := _table(X):
        return DenseDesign(table.to_array()), _names(table)
    if is_mapped(X) and X.dtype.kind in "biuf":
        check_shape(X.shape)
        return MappedDesign(real_array("X", X)), None
    return read_in_memory(X), None


def read_in_memory(X: Any) -> Design:
    if sparse.issparse(X):
        _check_form(X)
        return SparseDesign(X, "X")
    array = real_array("X", X)
    check_shape(array.shape)
    return DenseDesign(array)


def _check_form(X: Any) -> None:
    check_shape(X.shape)
    if X.dtype.kind not in "biuf":
        raise TypeError(f"X must hold real numbers, not {X.dtype}")


def _header(frame: Any) -> "Table":
    """A Dask frame's columns, without its rows."""
    from fastreg._design.tables import PandasTable

    return PandasTable(frame._meta, "X")


def _names(table: "Table") -> Names | None:
    return None if table.is_numbered else np.array(table.names(), str)


def labels_of(X: Any, names: Names | None) -> Names | None:
    """What columns are matched by: X's `names`, or the numbers that pandas has in their place."""
    is_pandas = names is None and (index_of(X) is not None or is_lazy_frame(X))
    return numbers(len(X.columns)) if is_pandas else names


def read_for_prediction(
    X: Any, labels: Names | None, n_features: int, used: Indices, per_row: dict[str, Any]
) -> tuple[Data, Indices]:
    """New rows, and the positions in them of the fit's `used` columns.

    Columns are matched by label if both X and the fit have labels, and otherwise by position.
    """
    if _is_row(X, labels):
        return _read_record(X, labels, used, per_row), np.arange(len(used))
    table = None if labels is None else _header(X) if is_lazy_frame(X) else _table(X)
    if table and labels is not None:
        fitted, given = labels.tolist(), table.names()
        if given != fitted and match_by_name(fitted, given):
            positions = positions_of(labels[used].tolist(), given)
            return _read_columns(X, table, positions, per_row), np.arange(len(used))
        if not is_lazy(X):  # in one piece, which may need no copy
            _check_width(len(given), n_features)
            names = None if table.is_numbered else np.array(given, str)
            return Data(DenseDesign(table.to_array()), names, _paired(X, per_row)), used
    data = read_data(X, per_row)
    _check_width(data.design.shape[1], n_features)
    return data, used


def _check_width(count: int, n_features: int) -> None:
    if count != n_features:
        raise ValueError(f"X has {count} columns, but the fit had {n_features}")


def _read_columns(X: Any, table: "Table", positions: list[int], per_row: dict[str, Any]) -> Data:
    """Of a table. If no column is wanted, one of zeros carries the number of rows."""
    if is_lazy(X):
        return read_data(X.iloc[:, positions] if positions else X[[]].assign(zero=0), per_row)
    if not positions:
        return Data(DenseDesign(np.zeros((X.shape[0], 1))), None, _paired(X, per_row))
    table.keep(positions)
    return Data(DenseDesign(table.to_array()), _names(table), _paired(X, per_row))


def _is_row(X: Any, labels: Names | None) -> bool:
    """Whether X is a dict, or a Series with a value for each column rather than for each row."""
    index = index_of(X)
    if index is None or X.ndim > 1 or labels is None:
        return isinstance(X, Mapping) and not sparse.issparse(X)
    if not is_default(index):
        return True
    return len(index) == len(labels) and set(labels) == set(numbers(len(index)))


def _read_record(X: Any, labels: Names | None, used: Indices, per_row: dict[str, Any]) -> Data:
    """From a dict or a Series, which has one row's value for each label."""
    if labels is None:
        raise TypeError("X can be a dict only if the fit had named columns")
    names, values = labels[used], [value for _, value in X.items()]
    row = np.zeros((1, max(1, len(used))))
    for j, position in enumerate(positions_of(names.tolist(), as_names("X", X.keys()))):
        argument = f"X's column {brief(str(names[j]))}"
        if (value := real_array(argument, values[position])).ndim:
            raise ValueError(f"{argument} must be one number, as a dict or Series is one row")
        row[0, j] = value
    return Data(DenseDesign(row), names, _paired(row, per_row))


def _table(X: Any) -> "Table | None":
    if isinstance(X, np.ndarray | list | tuple) or sparse.issparse(X) or is_lazy(X):
        return None
    from fastreg._design.tables import as_table  # narwhals is slow to import

    if table := as_table(X, "X"):
        check_shape(X.shape)
    return table


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = ": use reshape(-1, 1) for one column, or (1, -1) for one row" * (len(shape) == 1)
        raise ValueError(f"X must have rows and columns, but has shape {shape}{hint}")
    if 0 in shape:
        raise ValueError(f"X is empty: it has shape {shape}")


def refuse_columns(
    design: Design, names: Names | None, columns: Indices, corner: tuple[int, int] = (0, 0)
) -> None:
    """Raises for the first NaN or inf in the sorted `columns`, or else for a column's size.

    `corner` is where the design starts, if it is a chunk of the caller's X.
    """
    if not len(columns):
        return

    def label(j: int) -> str:
        return f"column {corner[1] + j}" if names is None else f"column {brief(str(names[j]))}"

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
