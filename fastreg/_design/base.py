"""The interface between X and the solvers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fastreg._design.moment_loops import weighted_mean
from fastreg._design.moments import Moments, Scatter
from fastreg._simd.kernels import aligned_rows
from fastreg._threads import Team, split
from fastreg._types import Floats, Indices

Result = TypeVar("Result")

# A panel's products stay in cache, and one panel is over soon enough for Ctrl-C.
PANEL_PRODUCTS = 2**17
PANEL_VALUES = 2**24
# Reading one value from memory takes about as long as this many vectorized multiply-adds.
READ_COST = 12


class Design(ABC):
    """X as the solvers see it. It is read in place, and never written to.

    Y is always (responses, n), and V holds a vector of length n in each row.
    """

    shape: tuple[int, int]
    n_values: int
    is_sparse = False
    gathers_cheaply = False  # whether a few columns, made dense, cost little against a pass
    is_streamed = False  # whether X is outside memory, so that a pass is dear
    value_cost = 1

    @property
    def room(self) -> int:
        """How many doubles a fit may fairly hold besides X."""
        return max(2**25, self.n_values)

    def require_room(self, n_values: int, purpose: str) -> None:  # noqa: B027
        """Refuses to go beyond the `room`, if that is a promise to the caller."""

    @property
    def affords_gram(self) -> bool:
        """Whether X'X is no harder to hold and to read than X is."""
        return self.shape[1] ** 2 <= self.value_cost * self.n_values

    @property
    def prefers_gram(self) -> bool:
        """Whether X'X is worth forming even for a short path."""
        return False

    @property
    def pass_cost(self) -> float:
        """The work of checking a block of lambdas, in vectorized multiply-adds."""
        return 2e6 + READ_COST * (self.value_cost * self.n_values + 20 * self.shape[1])

    def pivot(self, weights: Floats) -> Floats:
        """For each column, a value so near its mean that sums about it do not cancel."""
        raise NotImplementedError("a design has either this or its own `_sums`")

    def origin(self, moments: Moments) -> Floats:
        """What `gather` subtracts from the columns."""
        return moments.center

    def _arrange(self, V: Floats) -> Floats:
        """V in the layout that `_products` reads best."""
        return V

    def _products(self, panel: slice, shift: Floats, V: Floats, square: bool) -> Floats:
        """V @ (X - shift)[:, panel]. With `square`, the first row meets the squares."""
        raise NotImplementedError("a design has either this or its own `scan`")

    @abstractmethod
    def scatters(
        self, parts: list[Indices] | None, Y: Floats, weights: Floats, intercept: bool, team: Team
    ) -> list[Scatter]:
        """One pass for the cross-products of each sorted set of rows, or of all rows together."""

    @abstractmethod
    def gather(self, columns: Indices, moments: Moments, row_scale: Floats, team: Team) -> Any:
        """((X - origin) / spread)[:, columns].T * row_scale in double, as an array or in CSR."""

    @abstractmethod
    def take_rows(self, rows: slice) -> "Design":
        """A run of rows."""

    def values_in(self, columns: Indices) -> int:
        """How many stored values that many average columns have."""
        return self.n_values * len(columns) // self.shape[1]

    def leftover_means(self, columns: Indices, moments: Moments) -> Floats:
        """The means that `gather` leaves in the columns."""
        return (moments.center[columns] - self.origin(moments)[columns]) * moments.inverse_spread[
            columns
        ]

    def gather_dense(
        self, columns: Indices, moments: Moments, row_scale: Floats, team: Team
    ) -> Floats:
        """Like `gather`, but always an array, and always centred."""
        Z = self.gather(columns, moments, row_scale, team)
        if isinstance(Z, np.ndarray):
            return Z
        return Z.toarray() - self.leftover_means(columns, moments)[:, None] * row_scale

    def gather_raw(self, columns: Indices, moments: Moments, team: Team) -> Any:
        """X[:, columns].T in double, as an array or in CSR."""
        zeros, ones = np.zeros(self.shape[1]), np.ones(self.shape[1])
        plain = replace(moments, shift=zeros, center=zeros, inverse_spread=ones)
        return self.gather(columns, plain, np.ones(self.shape[0]), team)

    def gram(self, columns: Indices, moments: Moments, root_weights: Floats, team: Team) -> Floats:
        """The cross-products of some standardized columns."""
        Z, means = (
            self.gather(columns, moments, root_weights, team),
            self.leftover_means(columns, moments),
        )
        return as_array(Z @ Z.T) - np.outer(means, means)

    @abstractmethod
    def multiply(self, columns: Indices, coefs: Floats, rows: Indices | None = None) -> Floats:
        """X[rows][:, columns] @ coefs.T"""

    @abstractmethod
    def column(self, j: int) -> Floats:
        """One column as the caller gave it, for error messages."""

    def scan(
        self, shift: Floats, V: Floats, digest: Callable[[slice, Floats], Result], team: Team,
        square: bool = False,
    ) -> list[Result]:  # fmt: skip
        """One pass over X: `digest(panel, products)` for each panel of columns, in order."""
        V = self._arrange(V)
        work = (READ_COST + len(V)) * self.value_cost * max(self.n_values, self.shape[1])
        n_threads = team.threads_for(work)
        n_panels = max(
            self.shape[1] * min(len(V), 32) / PANEL_PRODUCTS, work / READ_COST / PANEL_VALUES
        )
        panels = split(self.shape[1], n_threads * int(1 + n_panels / n_threads), multiple=16)
        return team.map(
            lambda panel: digest(panel, self._products(panel, shift, V, square)), panels, work
        )

    def all_products(self, shift: Floats, V: Floats, team: Team, square: bool = False) -> Floats:
        panels = self.scan(shift, V, keep_products, team, square)
        return panels[0] if len(panels) == 1 else np.hstack(panels)

    def moments(self, Y: Floats, weights: Floats, intercept: bool, team: Team) -> Moments:
        """One pass for the column statistics, under weights that sum to 1."""
        y_center = weighted_mean(Y, weights) if intercept else np.zeros(len(Y))
        centred = Y - y_center[:, None]
        if intercept:
            centred -= (centred @ weights)[:, None]  # what rounding left of a large mean
        V = aligned_rows(2 + len(Y), len(weights))
        V[:2] = weights
        np.multiply(centred, weights, out=V[2:])
        shift, sums = self._sums(weights, V, intercept, team)
        return Moments.from_sums(shift, sums, y_center, np.vecdot(V[2:], centred), intercept)

    def _sums(
        self, weights: Floats, V: Floats, intercept: bool, team: Team
    ) -> tuple[Floats, Floats]:
        shift = self.pivot(weights) if intercept else np.zeros(self.shape[1])
        return shift, self.all_products(shift, V, team, square=True)


def as_array(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def with_row_on_top(row: Floats, matrix: Any) -> Any:
    if isinstance(matrix, np.ndarray):
        return np.vstack([row, matrix])
    return sparse.vstack([sparse.csr_array(row[None]), matrix], format="csr")


def keep_products(panel: slice, products: Floats) -> Floats:
    return products
