"""The models that a curve compares: a feature map or a callable, at some sizes."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

import numpy as np

from fastreg._checks import brief, finite_floats, refuse, unmasked
from fastreg._types import Floats, Indices
from fastreg.complexity.features import FeatureMap
from fastreg.complexity.inputs import require_memory

Expansion = Callable[[Floats, int], Any]
# Features of the training rows and of other rows, and the widths to fit within them.
Nest = tuple[Floats, Floats, Indices]
WORKING_COPIES = 6


class MapFamily:
    """A feature map, whose largest size holds all the others."""

    def __init__(self, features: FeatureMap, n_inputs: int) -> None:
        self.features, self.n_inputs, self.size_name = features, n_inputs, features.size_name

    def check_memory(self, n_rows: int, size: int) -> None:
        _require_room(n_rows, self.features.width(self.n_inputs, size), self.size_name, size)

    def threshold(self, n_rows: int, sizes: Indices, widths: Indices) -> int | None:
        size = self.first_to_interpolate(n_rows)
        return size if sizes[0] <= size <= sizes[-1] else None

    def first_to_interpolate(self, n_rows: int) -> int:
        width = self.features.width
        return bisect_left(range(n_rows), n_rows - 1, key=lambda size: width(self.n_inputs, size))

    def fitted(self, train: Floats) -> Expansion:
        return copy(self.features).fit(train)

    def nests(self, train: Floats, other: Floats, sizes: Indices) -> Iterator[Nest]:
        expand, largest = self.fitted(train), int(sizes[-1])
        widths = np.array([self.features.width(self.n_inputs, size) for size in sizes.tolist()])
        features = expand(train, largest)
        yield features, expand(other, largest) if len(other) else features[:0], widths


class CallableFamily:
    """Any function of X and a size. Sizes whose columns turn out to be nested share their work."""

    size_name = "size"

    def __init__(self, function: Expansion) -> None:
        self.function = function

    def threshold(self, n_rows: int, sizes: Indices, widths: Indices) -> int | None:
        reached = np.flatnonzero(widths >= n_rows - 1)
        return int(sizes[reached[0]]) if len(reached) and widths.min() < n_rows else None

    def fitted(self, train: Floats) -> Expansion:
        return self.expand

    def expand(self, inputs: Floats, size: int) -> Floats:
        name = f"features(X, {size})"
        matrix = finite_floats(name, self.function(inputs.copy(), size))
        if matrix.ndim != 2 or len(matrix) != len(inputs):
            raise ValueError(f"{name} must be a matrix with {len(inputs)} rows, not {matrix.shape}")
        return matrix

    def nests(self, train: Floats, other: Floats, sizes: Indices) -> Iterator[Nest]:
        widths: list[int] = []
        last = train[:, :0], other[:, :0]
        for size in sizes.tolist():
            features = self.expand(train, size)
            pair = features, self.expand(other, size) if len(other) else features[:0]
            if (width := features.shape[1]) != pair[1].shape[1]:
                raise ValueError(f"features(X, {size}) must have the same columns for any rows")
            _require_room(len(train) + len(other), width, self.size_name, size)
            if not all(map(_starts_with, pair, last)):
                yield *last, np.array(widths)
                widths = []
            last = pair
            widths.append(width)
        yield *last, np.array(widths)


Family = MapFamily | CallableFamily


def read_family(
    features: Any, sizes: Any, n_inputs: int, training_rows: list[int], all_rows: int
) -> tuple[Family, Indices]:
    """With its sizes. Those left to a feature map are dense around each of `training_rows`."""
    is_class = isinstance(features, type) and issubclass(features, FeatureMap)
    if not callable(features):
        raise TypeError(
            "features must be a Polynomial, a RandomFeatures or a function of X and a size, "
            f"not {brief(features)}"
        )
    if sizes is None and not isinstance(features, FeatureMap):
        raise TypeError("give sizes, or features with a size of their own, such as Polynomial(10)")
    if sizes is not None:
        sizes = _read_sizes(sizes, getattr(features, "smallest_size", 0))
    if is_class:
        features = features(int(sizes.max()))
    if not isinstance(features, FeatureMap):
        return CallableFamily(features), sizes
    family = MapFamily(features, n_inputs)
    family.check_memory(all_rows, features.size if sizes is None else int(sizes.max()))
    if sizes is None:
        sizes = features.default_sizes([family.first_to_interpolate(n) for n in training_rows])
    return family, sizes


def _read_sizes(values: Any, smallest: int) -> Indices:
    sizes = unmasked("sizes", values)
    if sizes.ndim != 1 or not sizes.size:
        raise ValueError(f"sizes must be a non-empty list, not of shape {sizes.shape}")
    if sizes.dtype.kind not in "iu":
        raise TypeError(f"sizes must be integers, not {sizes.dtype}")
    sizes = sizes.astype(np.intp)
    refuse("sizes", sizes, sizes < smallest, f"at least {smallest}")
    return sizes


def _require_room(n_rows: int, width: int, size_name: str, size: int) -> None:
    require_memory(
        WORKING_COPIES * n_rows * width, f"a curve to {size_name} {size} on {n_rows} rows"
    )


def _starts_with(matrix: Floats, leading: Floats) -> bool:
    """To rounding, as a matrix product's last digits depend on its shape."""
    if matrix.shape[1] < leading.shape[1]:
        return False
    errors = np.abs(matrix[:, : leading.shape[1]] - leading).max(axis=0, initial=0)
    return bool((errors <= 1e-14 * np.abs(leading).max(axis=0, initial=0)).all())
