"""Weighted first and second moments of the columns, and the standardization they define."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastreg._checks import memory_for
from fastreg._design.moment_loops import standardize, standardize_gram, sums_of_scatter
from fastreg._simd.kernels import aligned_rows
from fastreg._types import Flags, Floats, Indices


@dataclass
class Moments:
    """Describes the standardized matrix Z = sqrt(weights) * (X - center) / spread.

    The weights sum to 1. Z's columns have unit norm, except that a constant one is all zeros.
    """

    shift: Floats  # near enough to `center` that products with X - shift do not cancel
    center: Floats
    spread: Floats
    inverse_spread: Floats  # 0 for a constant column
    unusable: Flags  # columns that hold NaN or inf, or whose squares leave the range of a double
    correlations: Floats  # (responses, p): Z' sqrt(weights) (y - y_center)
    y_center: Floats
    y_squares: Floats  # the weighted mean of (y - y_center)**2
    gram: Floats | None = None  # Z'Z, where it was asked for

    @classmethod
    def from_sums(
        cls, shift: Floats, sums: Floats, y_center: Floats, y_squares: Floats, intercept: bool
    ) -> Self:
        """From the weighted means of (X - shift)**2, of X - shift, and of its products with y."""
        return cls(shift, *standardize(shift, sums, intercept), y_center, y_squares)

    def for_responses(self, responses: slice) -> Self:
        return replace(
            self,
            correlations=self.correlations[responses],
            y_center=self.y_center[responses],
            y_squares=self.y_squares[responses],
        )


@dataclass
class Scatter:
    """All that least squares needs to know of some rows.

    `total` is the upper triangle of A' diag(weights) A, for A = [[X, Y'] - shift, 1].
    """

    shift: Floats
    total: Floats

    @classmethod
    def of_no_rows(cls, shift: Floats) -> Self:
        with memory_for(f"the cross-products of {len(shift)} columns"):
            total = aligned_rows(len(shift) + 1, len(shift) + 1)
        total.fill(0)
        return cls(shift, total)

    @property
    def weight(self) -> float:
        return float(self.total[-1, -1])

    def __add__(self, other: "Scatter") -> "Scatter":
        """Both sets of rows, about the shift of the heavier, so that nothing cancels."""
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        total = np.add(heavy.total, light.total, out=aligned_rows(*heavy.total.shape))
        move = np.append(light.shift - heavy.shift, 0)
        if move.any():
            halfway = light.total[:, -1] + light.weight / 2 * move
            total += np.array([move, halfway]).T @ np.array([halfway, move])
        return Scatter(heavy.shift, total)

    def copy(self) -> "Scatter":
        copy = Scatter.of_no_rows(self.shift)
        copy.total[:] = self.total
        return copy

    def mean_squared_errors(self, columns: Indices, values: Floats, intercepts: Floats) -> Floats:
        """Of models with `values` (lambdas, responses, columns), as (lambdas, responses)."""
        n_lambdas, n_responses, _ = values.shape
        p = len(self.shift) - n_responses
        used = np.concatenate([columns, np.arange(p, len(self.total))])
        total = np.triu(self.total[used[:, None], used])
        total.flat[:: len(used) + 1] /= 2
        levels = self.shift[p:] - intercepts - values @ self.shift[columns]
        picks = np.broadcast_to(np.eye(n_responses), (n_lambdas, n_responses, n_responses))
        mixes = np.concatenate([-values, picks, levels[..., None]], axis=2).reshape(-1, len(used))
        squares = 2 * np.vecdot(mixes @ total, mixes)
        return squares.reshape(n_lambdas, n_responses) / self.weight

    def into_moments(self, p: int, intercept: bool) -> Moments:
        """The moments of the first `p` columns, whose Gram matrix takes over `total`'s memory."""
        sums, y_center, y_squares = sums_of_scatter(self.total, self.shift, p, intercept)
        moments = Moments.from_sums(self.shift[:p], sums, y_center, y_squares, intercept)
        standardize_gram(self.total, moments.inverse_spread, intercept)
        moments.gram = self.total[:p, :p]
        return moments
