"""What a Path and a Model share: coefficients stored for the columns in use, and prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from math import prod
from os import PathLike
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import memory_for, per_row_and_output
from fastreg._design.lazy import is_lazy
from fastreg._design.read import Names, read_for_prediction, refuse_columns
from fastreg._families.losses import FAMILIES
from fastreg._types import Floats, Indices
from fastreg.results import archive
from fastreg.results.factored import Factored, products_of


@dataclass(eq=False, repr=False, kw_only=True)
class Linear(ABC):
    """The base of `fastreg.Path` and `fastreg.Model`."""

    columns: Indices  # sorted; every other coefficient is 0
    values: Any  # the coefficients of `columns`, along the last axis: an array, or Factored
    n_features: int
    feature_names: Names | None
    l1_ratio: float
    family: str = "gaussian"
    classes: NDArray | None = None  # sorted; a binomial model gives the chance of the second
    has_offset: bool = False

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """How many responses or classes have coefficients of their own."""

    @abstractmethod
    def linear_predictor(self, X: Any, *, offset: Any = None) -> Floats:
        """intercept + X @ coef + offset, shaped like the predictions."""

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """The expected response, or the probabilities of classes. Named columns match by name.

        The axes are the rows, then a path's lambdas, then the outputs if there are several.
        `offset` is 0 unless given, even if the fit had one.
        For Dask data the result is a Dask array, which is not yet computed.
        """
        predictors: Any = self.linear_predictor(X, offset=offset)
        mean = partial(_mean, self.family, self.n_outputs)
        return predictors.map_blocks(mean, dtype=float) if is_lazy(predictors) else mean(predictors)

    def classify(self, X: Any, *, offset: Any = None) -> NDArray:
        """The likeliest class, as a label of the kind that y held."""
        if self.family not in ("binomial", "multinomial"):
            raise ValueError(f"classify needs a model of classes, but this one is {self.family}")
        predictors: Any = self.linear_predictor(X, offset=offset)
        is_binomial = self.family == "binomial"
        positions = (predictors > 0).astype(int) if is_binomial else predictors.argmax(axis=-1)
        if self.classes is not None and is_lazy(positions):
            return positions.map_blocks(self.classes.take, dtype=self.classes.dtype)
        return positions if self.classes is None else self.classes[positions]

    def save(self, file: str | PathLike | IO[bytes]) -> None:
        """Writes one `.npz` file for `fastreg.load`. A failed write leaves the old file whole."""
        archive.write(self, file)

    def _dense(self) -> Floats:
        with memory_for("all coefficients as a dense array; sparse_coefs needs less"):
            coefs = np.zeros((*self.values.shape[:-1], self.n_features))
        coefs[..., self.columns] = self.values
        return coefs

    def _linear_predictor(self, X: Any, intercepts: Floats | float, offset: Any) -> Floats:
        design, names, columns = read_for_prediction(
            X, self.feature_names, self.n_features, self.columns
        )
        n, shape = design.shape[0], self.values.shape[:-1]
        if hasattr(design, "lazy_product"):
            coefs = np.asarray(self.values).reshape(prod(shape), len(columns))
            lazy = design.lazy_product(columns, coefs, names).reshape(n, *shape) + intercepts
            return lazy if offset is None else _with_lazy_offset(lazy, offset, self.n_outputs)
        values = self.values
        if not isinstance(values, Factored):
            values = values.reshape(prod(shape), 1, len(columns))
        with np.errstate(all="ignore"):
            parts = [part for _, part in products_of(values, partial(design.multiply, columns))]
        product = (parts[0] if len(parts) == 1 else np.hstack(parts)).reshape(n, *shape)
        if not np.isfinite(product).all():
            refuse_columns(design, names, columns)
        product += intercepts
        if offset is not None:
            by_output = product.reshape(n, -1, self.n_outputs)
            by_output += per_row_and_output("offset", offset, n, self.n_outputs).T[:, None]
        return product


def _mean(family: str, n_outputs: int, predictors: Floats) -> Floats:
    return FAMILIES[family].mean(predictors.reshape(-1, n_outputs)).reshape(predictors.shape)


def _with_lazy_offset(predictors: Any, offset: Any, n_outputs: int) -> Any:
    """The offset itself is computed and checked now: it is only as long as a column."""
    n = len(predictors)
    offset = per_row_and_output("offset", offset, n, n_outputs).T
    shape = (n, *[1] * (predictors.ndim - 2), -1)[: predictors.ndim]
    return predictors + offset.reshape(shape)
