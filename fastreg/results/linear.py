"""What a Path and a Model share: coefficients stored for the columns in use, and prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from math import prod
from os import PathLike
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import memory_for
from fastreg._design.labels import Names, numbers, read_offset
from fastreg._design.lazy import is_lazy
from fastreg._design.read import Data, read_for_prediction, refuse_columns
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
    has_numbered_columns: bool = False  # whether X was a pandas table without column names
    response_names: Names | None = None  # if y was a table of several responses

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """How many responses or classes have coefficients of their own."""

    @property
    def _labels(self) -> Names | None:
        """What a table's columns are matched with."""
        is_numbered = self.feature_names is None and self.has_numbered_columns
        return numbers(self.n_features) if is_numbered else self.feature_names

    @abstractmethod
    def linear_predictor(self, X: Any, *, offset: Any = None) -> Floats:
        """intercept + X @ coef + offset, shaped like the predictions."""

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """The expected response, or the probabilities of classes.

        A table's columns match by label, and a dict or a Series is one row. The axes are the rows,
        then a path's lambdas, then the outputs if there are several. A fit with an offset needs
        `offset`: a value for each row, or one number for all.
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
        likeliest = partial(_likeliest, self.family, self.classes)
        if not is_lazy(predictors):
            return likeliest(predictors)
        outputs = [predictors.ndim - 1] if self.family == "multinomial" else []
        dtype = int if self.classes is None else self.classes.dtype
        return predictors.map_blocks(likeliest, dtype=dtype, drop_axis=outputs)

    def save(self, file: str | PathLike | IO[bytes]) -> None:
        """Writes one `.npz` file for `fastreg.load`. A failed write leaves the old file whole."""
        archive.write(self, file)

    def _dense(self) -> Floats:
        with memory_for("all coefficients as a dense array; sparse_coefs needs less"):
            coefs = np.zeros((*self.values.shape[:-1], self.n_features))
        coefs[..., self.columns] = self.values
        return coefs

    def _linear_predictor(self, X: Any, intercepts: Floats | float, offset: Any) -> Floats:
        return self._apply(*self._read(X, offset), intercepts)

    def _read(
        self, X: Any, offset: Any, used: Indices | None = None, **per_row: Any
    ) -> tuple[Data, Indices]:
        """New rows, and the positions in them of the `used` columns: by default, the model's."""
        if offset is None and self.has_offset:
            raise ValueError(
                "the fit had an offset, so these rows need theirs: pass offset=..., "
                "or offset=0 to leave it out"
            )
        used = self.columns if used is None else used
        per_row["offset"] = offset
        return read_for_prediction(X, self._labels, self.n_features, used, per_row)

    def _apply(self, data: Data, columns: Indices, intercepts: Floats | float) -> Floats:
        """The linear predictors. The model's own columns are at `columns` in `data`."""
        design, values, shape = data.design, self.values, self.values.shape[:-1]
        n, offset = design.shape[0], data.per_row["offset"]
        if offset is not None:
            offset = np.broadcast_to(offset, n) if np.ndim(offset) == 0 else offset
            outputs = self.response_names if self.classes is None else self.classes
            offset = read_offset(offset, n, self.n_outputs, outputs).T
        finish = partial(_finish, shape, intercepts, self.n_outputs)
        if hasattr(design, "lazy_product"):
            coefs = np.asarray(values).reshape(prod(shape), len(columns))
            return design.lazy_product(columns, coefs, data.names, finish, offset)
        if not isinstance(values, Factored):
            values = values.reshape(prod(shape), 1, len(columns))
        with np.errstate(all="ignore"):
            parts = [part for _, part in products_of(values, partial(design.multiply, columns))]
        product = parts[0] if len(parts) == 1 else np.hstack(parts)
        if not np.isfinite(product).all():
            refuse_columns(design, data.names, columns)
        return finish(product, offset, product.reshape(n, *shape))


def _finish(
    shape: tuple[int, ...], intercepts: Floats | float, n_outputs: int,
    product: Floats, offset: Floats | None, out: Floats | None = None,
) -> Floats:  # fmt: skip
    """From X @ coefs.T, for some rows. A Dask task's input is not its own to serve as `out`."""
    predictors = np.add(product.reshape(len(product), *shape), intercepts, out=out)
    if offset is not None:
        by_output = predictors.reshape(len(product), -1, n_outputs)
        by_output += offset[:, None]
        return by_output.reshape(predictors.shape)
    return predictors


def _mean(family: str, n_outputs: int, predictors: Floats) -> Floats:
    return FAMILIES[family].mean(predictors.reshape(-1, n_outputs)).reshape(predictors.shape)


def _likeliest(family: str, classes: NDArray | None, predictors: Floats) -> NDArray:
    positions = (predictors > 0).astype(int) if family == "binomial" else predictors.argmax(axis=-1)
    return positions if classes is None else classes[positions]
