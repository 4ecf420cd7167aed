"""Feature maps whose smaller sizes are the leading columns of their larger ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import comb
from typing import Any, Self

import numpy as np

from fastreg._checks import choice, integer, number
from fastreg._types import EPSILON, Floats, Indices
from fastreg.complexity.inputs import Columns, read_inputs, require_memory

MOST_DEGREES = 100
N_SPREAD_SIZES, N_SIZES_PER_SIDE = 40, 12


class FeatureMap(ABC):
    """Called with X, and perhaps another size than its own, it gives a matrix of features.

    The inputs' scaling comes from the rows given to `fit`, or else from those of the first call.
    """

    size_name = "size"
    smallest_size = 1
    size: int
    _columns: Columns | None = None

    def fit(self, X: Any) -> Self:
        """Takes the scaling of the inputs from these rows."""
        inputs, self._columns, _ = read_inputs(X)
        self._center, scale = self._center_and_scale(inputs)
        self._scale = np.where(varies(inputs), scale, np.inf)  # so a constant input is always 0
        return self

    def __call__(self, X: Any, size: int | None = None) -> Floats:
        size = self.size if size is None else integer(self.size_name, size, self.smallest_size)
        if self._columns is None:
            self.fit(X)
        assert self._columns is not None
        inputs = self._columns.read(X)
        require_memory(
            2 * sum(inputs.shape) * self.width(inputs.shape[1], size),
            f"the features of {self.size_name} {size} on {len(inputs)} x {inputs.shape[1]} inputs",
        )
        return self._expand((inputs - self._center) / self._scale, size)

    @abstractmethod
    def width(self, n_inputs: int, size: int) -> int:
        """How many features there are."""

    def default_sizes(self, thresholds: list[int]) -> Indices:
        """Sizes up to its own: spread over the whole range, and dense around `thresholds`."""
        sizes = [spread(1, self.size, N_SPREAD_SIZES) for spread in (np.linspace, np.geomspace)]
        for threshold in thresholds:
            distances = np.r_[0, np.geomspace(1, max(1, threshold / 2), N_SIZES_PER_SIDE)]
            sizes += [threshold - distances, threshold + distances]
        whole = np.unique(np.concatenate(sizes).round().astype(np.intp))
        return whole[(whole >= self.smallest_size) & (whole <= self.size)]

    @abstractmethod
    def _center_and_scale(self, inputs: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _expand(self, scaled: Floats, size: int) -> Floats: ...


@dataclass(eq=False)
class Polynomial(FeatureMap):
    """Every product of the inputs' Legendre polynomials with a total degree from 1 to `degree`.

    Each input's range is mapped to [-1, 1]. The constant is left to the model's intercept.
    """

    degree: int
    size_name = "degree"
    smallest_size = 0

    def __post_init__(self) -> None:
        self.size = self.degree = integer("degree", self.degree, 0)

    def width(self, n_inputs: int, size: int) -> int:
        return comb(n_inputs + size, size) - 1

    def default_sizes(self, thresholds: list[int]) -> Indices:
        if self.degree <= MOST_DEGREES:
            return np.arange(self.degree + 1)
        return np.union1d(np.arange(MOST_DEGREES // 4), super().default_sizes(thresholds))

    def _center_and_scale(self, inputs: Floats) -> tuple[Floats, Floats]:
        low, high = inputs.min(axis=0), inputs.max(axis=0)
        return (high + low) / 2, (high - low) / 2

    def _expand(self, scaled: Floats, size: int) -> Floats:
        n, n_inputs = scaled.shape
        legendre = np.polynomial.legendre.legvander(scaled, size)
        terms = np.ones((n, 1 + self.width(n_inputs, size)), order="F")
        # Each degree's terms are sorted by their last input, so those without j come first.
        starts, end = [0], 1
        for degree in range(1, size + 1):
            starts.append(end)
            for j in range(n_inputs):
                for rest in range(degree if j else 1):
                    count = comb(j + rest - 1, rest) if rest else 1
                    earlier = terms[:, starts[rest] : starts[rest] + count]
                    terms[:, end : end + count] = earlier * legendre[:, j, degree - rest, None]
                    end += count
        return terms[:, 1:]


@dataclass(eq=False)
class RandomFeatures(FeatureMap):
    """Random projections of the standardized inputs, through a ReLU or a cosine.

    With `kind="fourier"`, the mean product of two rows' features tends to the Gaussian kernel
    exp(-d / (2 * bandwidth**2)), where d is the mean squared difference of their inputs.
    """

    size: int
    kind: str = "relu"
    seed: int = 0
    bandwidth: float = 1.0

    def __post_init__(self) -> None:
        self.size = integer("size", self.size, 1)
        choice("kind", self.kind, ("relu", "fourier"))
        self.seed = integer("seed", self.seed, 0)
        self.bandwidth = number("bandwidth", self.bandwidth, strict=True)

    def width(self, n_inputs: int, size: int) -> int:
        return size

    def _center_and_scale(self, inputs: Floats) -> tuple[Floats, Floats]:
        return inputs.mean(axis=0), inputs.std(axis=0)

    def _expand(self, scaled: Floats, size: int) -> Floats:
        n_inputs = scaled.shape[1]
        # Drawn feature by feature, so that each is the same at every size.
        draws = np.random.default_rng(self.seed).standard_normal((size, n_inputs + 2))
        features = (draws[:, 2:] @ scaled.T).T
        features /= self.bandwidth * np.sqrt(n_inputs)
        if self.kind == "relu":
            features += draws[:, 0] / np.sqrt(n_inputs)
            return np.maximum(features, 0, out=features)
        features += np.arctan2(draws[:, 0], draws[:, 1])  # a uniform phase
        return np.sqrt(2) * np.cos(features, out=features)


def varies(matrix: Floats) -> Any:
    """Which columns differ by more than rounding."""
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    return high - low > 4 * EPSILON * np.maximum(high, -low)
