"""Turns a caller's values into numbers, or says which one is not."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastreg._types import Flags, Floats, Indices


def brief(value: object) -> str:
    """A value as a message shows it, however large it is."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def position(index: Collection[int]) -> str:
    words = zip(("row", "column"), index, strict=False)
    return ", ".join(f"{word} {number}" for word, number in words) or "its only position"


def refuse(name: str, values: NDArray, bad: Flags, rule: str) -> None:
    """Raises if any of `values` is `bad`, and names the first."""
    if np.count_nonzero(bad):
        index = tuple(np.argwhere(bad)[0])
        where = f" at {position(index)}" if values.ndim > 1 else f" at index {index[0]}"
        raise ValueError(f"{name} must be {rule}, but holds {values[index]!s:.80}{where}")


def unmasked(name: str, values: Any) -> NDArray:
    """`values` as an array, without a copy if it is one."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has a masked value at {position(np.argwhere(values.mask)[0])}")
    if sparse.issparse(values):
        raise TypeError(f"{name} cannot be sparse: convert it with toarray()")
    if type(values).__module__.startswith("pyarrow"):
        return _from_arrow(values)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _from_arrow(values: Any) -> NDArray:
    """Arrow's own conversion gives a dictionary's nulls one of its values."""
    if hasattr(values, "columns"):
        return np.column_stack([_from_arrow(column) for column in values.columns])
    if getattr(values, "null_count", 0) and hasattr(values.type, "value_type"):
        return np.fromiter(values.to_pylist(), object)
    return np.asarray(values)


def real_array(name: str, values: Any) -> NDArray:
    """An array of booleans, integers or floats, without a copy if `values` is one."""
    array = unmasked(name, values)
    if array.dtype.kind in "biuf":
        return array
    if isinstance(values, list | tuple):
        array = np.array(values, object)  # or one string would make strings of its neighbours
    if array.dtype == object:
        bad = ~np.asarray(np.frompyfunc(_is_number, 1, 1)(array), bool)
    elif array.dtype.kind == "c" and array.imag.any():
        bad = array.imag != 0
    else:
        bad = np.broadcast_to(True, array.shape)
    if not bad.any():
        return array.real.astype(float)
    index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
    raise TypeError(
        f"{name} must hold real numbers, but has {brief(array[index])} at {position(index)}"
    )


def _is_number(value: object) -> bool:
    if isinstance(value, np.generic):  # all of which have __float__, dates and text too
        return value.dtype.kind in "biuf"
    return hasattr(value, "__float__")


def finite_floats(name: str, values: Any) -> Floats:
    array = np.array(real_array(name, values), float, copy=None, ndmin=1)
    refuse(name, array, ~np.isfinite(array), "finite")
    return array


def per_row(name: str, values: Any, n: int) -> Floats:
    array = finite_floats(name, values)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} must have one value for each of X's {n} rows, not {array.shape}")
    return array.reshape(n)


def per_row_and_output(name: str, values: Any, n: int, n_outputs: int | None = None) -> Floats:
    """From one column or several, as (columns, n). With `n_outputs`, there are that many or one."""
    array = finite_floats(name, values)
    if array.ndim > 2 or len(array) != n or not array.size:
        raise ValueError(f"{name} must have one value for each of X's {n} rows, not {array.shape}")
    array = np.ascontiguousarray(array.reshape(n, -1).T)
    if n_outputs is not None and len(array) not in (1, n_outputs):
        raise ValueError(f"{name} has {len(array)} columns, but the model has {n_outputs} outputs")
    return array


def read_labels(name: str, values: Any, length: int, per: str) -> tuple[NDArray, Indices]:
    """The distinct labels in sorted order, and where each of `values` is among them."""
    labels = unmasked(name, values)
    if labels.shape not in ((length,), (length, 1)):
        raise ValueError(
            f"{name} must have a label for each of X's {length} {per}s, not {labels.shape}"
        )
    labels = labels.reshape(length)
    if labels.dtype.kind in "SU" and isinstance(values, list | tuple):
        _refuse_missing(name, np.array(values, object).reshape(length))  # NaN became "nan"
    if labels.dtype.kind in "OT":
        _refuse_missing(name, labels)
        if len({isinstance(label, str) for label in labels}) > 1:
            raise TypeError(f"{name} mixes text with labels of other types")
        plain = np.array(labels.tolist())
        labels = plain if plain.shape == labels.shape else labels
    refuse(name, labels, labels != labels, "free of missing values")
    return np.unique(labels, return_inverse=True)


def _refuse_missing(name: str, labels: NDArray) -> None:
    # Only a missing value is unequal to itself; pandas' NA is not even that.
    missing = [label is None or str(label == label) != "True" for label in labels]
    refuse(name, labels, np.array(missing), "free of missing values")


def read_weights(values: Any, n: int) -> Floats:
    """`sample_weight`, scaled to sum to 1."""
    if values is None:
        return np.full(n, 1 / n)
    weights = per_row("sample_weight", values, n)
    refuse("sample_weight", weights, weights < 0, "at least 0")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    weights = weights / weights.max()  # so that the sum cannot overflow
    return weights / weights.sum()


def number(
    name: str, value: Any, low: float = 0, high: float = np.inf, strict: bool = False
) -> float:
    """A finite real from `low` to `high`, and not `low` itself if `strict`."""
    if type(value) is not float:
        value = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"{name} must be a number, not {brief(value)}")
    if not (low <= value <= high and abs(value) < np.inf) or (strict and value == low):
        rule = f"above {low}" if strict else f"at least {low}"
        rule += f" and at most {high}" if high < np.inf else " and finite"
        raise ValueError(f"{name} must be {rule}, not {value}")
    return float(value)


def integer(name: str, value: Any, low: int) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {brief(value)}")
    if value < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, allowed))}, not {brief(value)}"
        )
    return value


class memory_for:
    """A context that makes a MemoryError say what needed the memory."""

    def __init__(self, purpose: str) -> None:
        self.purpose = purpose

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, MemoryError) and not str(error).startswith("not enough memory"):
            raise MemoryError(f"not enough memory for {self.purpose}. {error}") from None
