"""From whatever the caller passed as X to a Design."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastreg._checks import real_array
from fastreg._design.base import Design
from fastreg._design.dense import DenseDesign
from fastreg._design.sparse import SparseDesign
from fastreg._types import Indices

Names = NDArray[np.str_]


def read_design(X: Any, argument: str = "X") -> tuple[Design, Names | None]:
    """X as a Design, with its column names if it has any. Its values are checked as it is read."""
    if sparse.issparse(X):
        check_shape(argument, X.shape)
        if X.dtype.kind not in "biuf":
            raise TypeError(f"{argument} must hold real numbers, not {X.dtype}")
        return SparseDesign(X, argument), None
    names = np.array(X.columns, str) if hasattr(X, "columns") else None
    array = real_array(argument, X)
    check_shape(argument, array.shape)
    return DenseDesign(array), names


def read_for_prediction(
    X: Any, fitted_names: Names | None, n_features: int, used: Indices
) -> tuple[Design, Names | None, Indices]:
    """New rows as a Design, with its names and the positions in it of the fit's `used` columns."""
    design, names = read_design(X)
    if design.shape[1] != n_features:
        raise ValueError(f"X has {design.shape[1]} columns, but the fit had {n_features}")
    return design, names, used


def check_shape(argument: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = ": use reshape(-1, 1) for one column, or (1, -1) for one row" * (len(shape) == 1)
        raise ValueError(f"{argument} must have rows and columns, but has shape {shape}{hint}")
    if 0 in shape:
        raise ValueError(f"{argument} is empty: it has shape {shape}")


def refuse_columns(design: Design, names: Names | None, columns: Indices) -> None:
    """Raises for the first NaN or inf in `columns`, or else for the magnitude of the first."""

    def label(j: int) -> str:
        return f"column {j}" if names is None else f"column {str(names[j])!r}"

    for j in columns:
        values = design.column(j)
        if not np.isfinite(values).all():
            row = np.isfinite(values).argmin()
            found = "NaN (a missing value)" if np.isnan(values[row]) else values[row]
            raise ValueError(f"X must be finite, but holds {found} at row {row}, {label(j)}")
    if len(columns):
        largest = np.abs(design.column(columns[0])).max()
        raise ValueError(
            f"X's {label(columns[0])} has values of size {largest:.0e}, whose squares do not fit "
            "in a double. Rescale it to between 1e-150 and 1e150"
        )
