"""The sums of many responses over some rows, with no response crossed with another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastreg._design.dense import DenseDesign
from fastreg._design.moment_loops import weighted_mean
from fastreg._design.moments import Moments
from fastreg._threads import Team
from fastreg._types import Floats, Indices

BLOCK_VALUES = 2**20


@dataclass
class Crosses:
    """`total` is B' diag(weights) A, for A = [X - x_shift, 1] and B = [Y' - y_shift, 1]."""

    x_shift: Floats
    y_shift: Floats
    total: Floats
    y_squares: Floats  # the weighted sums of (Y' - y_shift)**2

    @classmethod
    def of_block(cls, X: Floats, Y: Floats, weights: Floats, intercept: bool) -> Self:
        shifts, shifted = [], []
        for block in X, Y.T:
            is_centred, width = intercept and len(block), block.shape[1]
            shifts.append(weighted_mean(block.T, weights) if is_centred else np.zeros(width))
            shifted.append(np.ones((len(block), width + 1)))
            np.subtract(block, shifts[-1], out=shifted[-1][:, :-1])
        A, B = shifted
        total = B.T @ (A * weights[:, None])
        return cls(shifts[0], shifts[1], total, weights @ np.square(B, out=B)[:, :-1])

    @property
    def weight(self) -> float:
        return float(self.total[-1, -1])

    def __add__(self, other: "Crosses") -> "Crosses":
        """Both sets of rows, about the shifts of the heavier, so that nothing cancels."""
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        x_move, y_move = light.x_shift - heavy.x_shift, light.y_shift - heavy.y_shift
        y_squares = light.y_squares + y_move * (2 * light.total[:-1, -1] + light.weight * y_move)
        moved = light.total + np.outer(light.total[:, -1], np.append(x_move, 0))
        moved[:-1] += np.outer(y_move, moved[-1])
        return replace(heavy, total=heavy.total + moved, y_squares=heavy.y_squares + y_squares)

    def completing(self, moments: Moments, intercept: bool) -> Moments:
        """The `moments` of the same rows, with these responses in place of theirs."""
        means = self.total / self.weight
        y_means = means[:-1, -1] * intercept
        covariances = means[:-1, :-1] - np.outer(y_means, means[-1, :-1])
        return replace(
            moments,
            correlations=covariances * moments.inverse_spread,
            y_center=self.y_shift + y_means,
            y_squares=np.maximum(self.y_squares / self.weight - y_means**2, 0),
        )


def crosses(
    design: DenseDesign, parts: list[Indices], Y: Floats, weights: Floats, intercept: bool,
    team: Team,
) -> list[Crosses]:  # fmt: skip
    """One pass for the sums over each set of rows."""

    def of_block(rows: Indices) -> Crosses:
        team.checkpoint()
        X = design.X[rows].astype(float, copy=False)
        return Crosses.of_block(X, Y[:, rows], weights[rows], intercept)

    def of_part(rows: Indices) -> Crosses:
        rows = rows[weights[rows] > 0]
        n_blocks = 1 + len(rows) // max(256, BLOCK_VALUES // (design.shape[1] + len(Y)))
        blocks = map(of_block, np.array_split(rows, n_blocks))
        return sum(blocks, next(blocks))

    return team.map(of_part, parts, design.n_values * len(Y))
