"""A bounded store of X's columns, in X's own type."""

import numpy as np
from numpy.typing import NDArray

from fastreg._types import Flags, Indices


class KeptColumns:
    """When it is full, the columns that were used longest ago make way."""

    def __init__(self, shape: tuple[int, int], dtype: np.dtype, n_bytes: int) -> None:
        n, p = shape
        self.capacity = min(p, n_bytes // (n * dtype.itemsize))
        self._values = np.empty((self.capacity, n), dtype)  # takes memory only as it fills
        self._slots = np.full(p, -1)
        self._owners, self._last_used = np.full(self.capacity, -1), np.zeros(self.capacity)
        self._clock = self._n_filled = 0

    def has(self, columns: Indices | slice) -> Flags:
        return self._slots[columns] >= 0

    def touch(self, columns: Indices) -> Indices:
        """Notes that these are in use, and returns the slots of those that are here."""
        slots = self._slots[columns]
        self._clock += 1
        self._last_used[slots := slots[slots >= 0]] = self._clock
        return slots

    def get(self, columns: Indices) -> NDArray:
        return self._values[self.touch(columns)]

    def put(self, columns: Indices, values: NDArray) -> None:
        """As many as fit of some columns that are not here. `values` has one in each row."""
        count = min(len(columns), self.capacity)
        if not count:
            return
        if self._n_filled + count <= self.capacity:
            slots = np.arange(self._n_filled, self._n_filled + count)
        else:
            slots = self._last_used.argpartition(count - 1)[:count]
        self._n_filled += count
        leaving = self._owners[slots]
        self._slots[leaving[leaving >= 0]] = -1
        self._owners[slots], self._slots[columns[:count]] = columns[:count], slots
        self._values[slots] = values[:count]
        self.touch(columns[:count])
