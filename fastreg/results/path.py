"""The fits at many lambdas."""

from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
from scipy import sparse

from fastreg._checks import number
from fastreg._types import Flags, Floats, Indices
from fastreg.results import display
from fastreg.results.linear import Linear
from fastreg.results.model import Model


@dataclass(eq=False, repr=False, kw_only=True)
class Path(Linear):
    """A model for each of `lambdas`. Every array has the lambdas along its first axis.

    `gaps` are duality gaps over the objective, and `converged` says which are within `tol`.
    `deviance_ratio` is the share of the null model's deviance that each model explains.
    `stop_reason` is None unless the path ended early.
    """

    lambdas: Floats
    intercepts: Floats
    gaps: Floats
    converged: Flags
    deviance_ratio: Floats
    stop_reason: str | None = None

    @cached_property
    def coefs(self) -> Floats:
        """All coefficients, zeros included. Prefer `sparse_coefs` when there are many columns."""
        return self._dense()

    @cached_property
    def sparse_coefs(self) -> sparse.csr_array:
        """`coefs` as a CSR matrix."""
        used = sparse.csr_array(self.values)
        parts = used.data, self.columns[used.indices], used.indptr
        return sparse.csr_array(parts, shape=(len(self), self.n_features))

    @property
    def n_nonzero(self) -> Indices:
        """How many columns each model uses."""
        return np.count_nonzero(self.values, axis=-1)

    @property
    def df(self) -> Floats:
        """The degrees of freedom of each model, without the intercept."""
        return self.n_nonzero.astype(float)

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, position: int) -> Model:
        values = self.values[index(position)]
        used = values != 0
        return Model(
            columns=self.columns[used],
            values=values[used],
            n_features=self.n_features,
            feature_names=self.feature_names,
            l1_ratio=self.l1_ratio,
            intercept=float(self.intercepts[position]),
            lam=float(self.lambdas[position]),
            gap=float(self.gaps[position]),
            converged=bool(self.converged[position]),
        )

    def at(self, lam: float) -> Model:
        """The model at one of `lambdas`. Nothing is interpolated."""
        lam = number("lam", lam)
        nearest = int(np.abs(self.lambdas - lam).argmin())
        if abs(self.lambdas[nearest] - lam) <= 1e-9 * lam:
            return self[nearest]
        calls = {0.0: "ridge(X, y, {}", 1.0: "lasso(X, y, {}"}
        call = calls.get(self.l1_ratio, f"enet(X, y, {{}}, l1_ratio={self.l1_ratio}")
        raise ValueError(
            f"lambda {lam} is not on this path; the nearest is {self.lambdas[nearest]}. To solve "
            f"it exactly, call fastreg.{call.format(lam)}, warm_start=path) with the same options"
        )

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """The predictions of every model, of shape (rows, lambdas)."""
        return self._linear_predictor(X, self.intercepts, offset)

    def to_frame(self) -> Any:
        """A pandas table with a row for each lambda."""
        return display.path_frame(self)

    def __repr__(self) -> str:
        return display.path_text(self)

    def _repr_html_(self) -> str:
        return display.path_html(self)
