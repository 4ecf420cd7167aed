"""Data frames as arrays of numbers with column names.

narwhals reads any library's table, but spends longer on each column than a whole path does. So
pandas, Polars and Arrow tables of plain numbers go to NumPy in one call of their own library.
"""

from contextlib import suppress
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from fastreg._checks import brief, real_array
from fastreg._design.labels import as_names, is_default


class Table:
    """Any table that narwhals knows. Its arrays have NaN for each null."""

    def __init__(self, native: Any, argument: str) -> None:
        self.native, self.argument = native, argument

    @property
    def is_numbered(self) -> bool:
        """Whether the columns have pandas' default numbers in place of names."""
        return False

    def names(self) -> list[str]:
        return as_names(self.argument, self._labels())

    def keep(self, positions: list[int]) -> None:
        self.native = nw.from_native(self.native)[:, positions].to_native()

    def to_array(self) -> NDArray:
        frame = nw.from_native(self.native, eager_only=True)
        for label, dtype in frame.schema.items():
            if not (dtype.is_numeric() or dtype == nw.Boolean or frame[label].is_null().all()):
                raise self._not_numbers(label, dtype)
        array = np.empty(frame.shape, order="F")
        for j, column in enumerate(frame.iter_columns()):
            is_long = column.dtype in (nw.Int64, nw.UInt64)  # which Arrow refuses to round
            array[:, j] = (column if is_long else column.cast(nw.Float64)).to_numpy()
        return array

    def _labels(self) -> Any:
        return self.native.columns

    def _not_numbers(self, label: object, dtype: object) -> TypeError:
        return TypeError(
            f"{self.argument} must hold real numbers, but column {brief(label)} has type "
            f"{dtype!s:.60}. Drop it, or encode it as numbers"
        )


class PandasTable(Table):
    def keep(self, positions: list[int]) -> None:
        self.native = self.native.iloc[:, positions]

    def to_array(self) -> NDArray:
        frame = self.native
        dtypes = frame.dtypes.drop_duplicates()
        for label, dtype in dtypes.items():
            if dtype.kind not in "biuf" and dtype.type not in (np.object_, Decimal):
                raise self._not_numbers(label, dtype)
        if all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in dtypes):
            return frame.to_numpy(np.result_type(bool, *dtypes))
        array = np.empty(frame.shape, order="F")
        for j, (label, column) in enumerate(frame.items()):
            values = column.to_numpy(object if column.dtype.kind == "O" else float, na_value=np.nan)
            array[:, j] = real_array(f"{self.argument}'s column {brief(label)}", values)
        return array

    @property
    def is_numbered(self) -> bool:
        return is_default(self.native.columns)


class PolarsTable(Table):
    # Polars would also make numbers of dates that stand beside numbers, so the types come first.
    PLAIN = frozenset(
        ["Boolean", "Float32", "Float64"]
        + [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
    )

    def to_array(self) -> NDArray:
        types = {kind.__name__ for kind in set(map(type, self.native.dtypes))}
        if len(types) == 1 and types <= self.PLAIN:
            array = self.native.to_numpy()
            if array.dtype != object:  # as booleans with nulls are
                return array
        return super().to_array()


class ArrowTable(Table):
    def keep(self, positions: list[int]) -> None:
        self.native = self.native.select(positions)

    def to_array(self) -> NDArray:
        arrow = nw.dependencies.get_pyarrow()
        # Asking for the types takes longer than the conversion, which refuses all but numbers.
        with suppress(TypeError, NotImplementedError, arrow.ArrowInvalid):
            whole = self.native
            if not hasattr(whole, "to_tensor"):  # older versions convert only a single batch
                whole = whole.combine_chunks().to_batches()[0]
            array = np.asarray(whole.to_tensor(row_major=False))
            # Beside a signed column, uint64 wraps around.
            if array.dtype != np.int64 or arrow.uint64() not in self.native.schema.types:
                return array
        return super().to_array()

    def _labels(self) -> list[str]:
        return self.native.schema.names


def as_table(X: Any, argument: str) -> Table | None:
    """X as a Table, if it is one."""
    if nw.dependencies.is_pandas_dataframe(X):
        return PandasTable(X, argument)
    if nw.dependencies.is_polars_dataframe(X):
        return PolarsTable(X, argument)
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(X, arrow.Table | arrow.RecordBatch):
        return ArrowTable(X if isinstance(X, arrow.Table) else arrow.table(X), argument)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{argument} is a lazy frame: collect it into a table in memory first")
    return Table(X, argument) if isinstance(frame, nw.DataFrame) else None
