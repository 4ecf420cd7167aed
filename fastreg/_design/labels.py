"""Pairs rows and columns by their labels, wherever both sides have some."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import brief, per_row_and_output
from fastreg._design.lazy import is_lazy

Names = NDArray[np.str_]


def has_rows(value: object) -> bool:
    """Unlike a scalar offset, a number of folds or a splitter."""
    return is_lazy(value) or (np.iterable(value) and not isinstance(value, str))


def index_of(value: Any) -> Any:
    """The index of a pandas Series or DataFrame, or else None."""
    pandas = sys.modules.get("pandas")
    return value.index if pandas and isinstance(value, (pandas.Series, pandas.DataFrame)) else None


def refuse_other_orders(arguments: dict[str, Any]) -> None:
    """Rows pair by position. If labels would pair them otherwise, either might be meant."""
    if "pandas" not in sys.modules:
        return
    indexes = [(name, own) for name, v in arguments.items() if (own := index_of(v)) is not None]
    for i, (name, index) in enumerate(indexes):
        for first, other in indexes[:i]:
            levels = _order_of(list(other.names), list(index.names))
            if _is_reordering(index.reorder_levels(levels) if levels else index, other):
                aligned = f"{name}.reorder_levels({first}.index.names)" if levels else name
                raise ValueError(
                    f"{name} has {first}'s index in another order. To pair their rows by label, "
                    f"pass {aligned}.loc[{first}.index]; to pair them by position, "
                    f"{name}.to_numpy()"
                )


def _order_of(wanted: list[Any], given: list[Any]) -> list[int] | None:
    """Where each wanted label is, if `given` has the same distinct labels in another order."""
    positions = {label: j for j, label in enumerate(given)}
    if wanted == given or not len(wanted) == len(given) == len(positions):
        return None
    return [positions[label] for label in wanted] if positions.keys() == set(wanted) else None


def _is_reordering(index: Any, other: Any) -> bool:
    if (len(index), index.nlevels) != (len(other), other.nlevels) or index.equals(other):
        return False
    # `equals` also tells some types apart, such as one instant in two time zones.
    labels = index.append(other).factorize()[0].reshape(2, -1)
    return not np.array_equal(*labels) and np.array_equal(*np.sort(labels))


def is_default(labels: Any) -> bool:
    """Whether a pandas index is the numbering that pandas gives when there are no labels."""
    is_range = isinstance(labels, sys.modules["pandas"].RangeIndex)
    return is_range and (labels.start, labels.step) == (0, 1)


def numbers(count: int) -> Names:
    """That numbering, as names."""
    return np.arange(count).astype(str)


def as_names(argument: str, labels: Any) -> list[str]:
    """Labels of any type as text, which is how results keep them."""
    names = _as_text(labels)
    if len(set(names)) < len(names):
        ((repeated, _),) = Counter(names).most_common(1)
        raise ValueError(f"{argument} has more than one column named {brief(repeated)}")
    return names


def _as_text(labels: Any) -> list[str]:
    return [
        label if type(label) is str else str(_plain(label))
        for label in (labels.tolist() if hasattr(labels, "tolist") else labels)
    ]


def _plain(label: Any) -> Any:
    """A tuple's text shows its items' types."""
    if not isinstance(label, tuple):
        return label
    return tuple(item.item() if isinstance(item, np.generic) else item for item in label)


def match_by_name(fitted: list[str], given: list[str]) -> bool:
    """Columns that are merely numbered say nothing about names that are no such numbers."""
    if not set(fitted).isdisjoint(given):
        return True
    return not any(all(name == str(j) for j, name in enumerate(own)) for own in (fitted, given))


def positions_of(wanted: list[str], given: list[str]) -> list[int]:
    positions = {name: j for j, name in enumerate(given)}
    if missing := [name for name in wanted if name not in positions]:
        others = f", and {len(missing) - 1} more of its columns" * (len(missing) > 1)
        raise ValueError(f"X lacks the fit's column {brief(missing[0])}{others}")
    return [positions[name] for name in wanted]


def by_position(argument: str, values: Any, names: Names | None) -> dict[int, Any] | None:
    """If `values` is a mapping from columns' labels, or a Series that they index."""
    is_mapping = isinstance(values, Mapping)
    if names is None and is_mapping:
        raise ValueError(f"{argument} can be given by name only if X has named columns")
    if names is None or not (is_mapping or (index_of(values) is not None and values.ndim == 1)):
        return None
    positions = {name: j for j, name in enumerate(names.tolist())}
    if not is_mapping and positions.keys().isdisjoint(map(str, map(_plain, values.index))):
        is_numbered = np.array_equal(names, numbers(len(names)))
        if is_numbered or not isinstance(next(iter(values.index), 0), str | tuple):
            return None  # the index is a table's own, and not meant as X's columns
    keys = as_names(argument, values.keys())
    if unknown := [key for key in keys if key not in positions]:
        hint = ". To go by position, pass its to_numpy()" * (not is_mapping)
        raise ValueError(f"{argument} names {brief(unknown[0])}, which is not a column of X{hint}")
    return {positions[key]: value for key, (_, value) in zip(keys, values.items(), strict=True)}


def column_labels(values: Any) -> Names | None:
    """Of a y or an offset, if it is a table."""
    labels = getattr(values, "column_names", None) or getattr(values, "columns", None)
    return None if labels is None else np.array(_as_text(labels), str)


def by_output(array: NDArray, table: Any, outputs: NDArray | None) -> NDArray:
    """`array` has a row for each column of `table`. They go by label if those are the `outputs`."""
    if outputs is None or (given := column_labels(table)) is None:
        return array
    order = _order_of(_as_text(outputs), given.tolist())
    return array if order is None else array[order]


def read_offset(offset: Any, n: int, n_outputs: int, outputs: NDArray | None) -> NDArray:
    """As (1 or n_outputs, n). `outputs` are the classes or the responses' names."""
    return by_output(per_row_and_output("offset", offset, n, n_outputs), offset, outputs)
