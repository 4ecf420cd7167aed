"""Sequences of lambdas."""

import numpy as np

from fastreg._types import Floats, Indices


def geometric_grid(largest: float, ratio: float, length: int) -> Floats:
    return largest * ratio ** (np.arange(length) / max(length - 1, 1))


def extended(grid: Floats, ratio: float) -> Floats:
    """A geometric grid carried on to `ratio` times its last lambda, at most doubled in length."""
    spacing = np.log(grid[-1] / grid[-2])
    count = min(int(np.ceil(np.log(ratio) / spacing)), len(grid))
    return np.concatenate([grid, geometric_grid(grid[-1], ratio, count + 1)[1:]])


def decreasing(lambdas: Floats) -> tuple[Floats, Indices]:
    """The distinct lambdas from the largest down, and where each of `lambdas` is among them."""
    if not np.count_nonzero(lambdas[1:] >= lambdas[:-1]):
        return lambdas, np.arange(len(lambdas))
    if (lambdas[1:] > lambdas[:-1]).all():
        return lambdas[::-1].copy(), np.arange(len(lambdas))[::-1]
    negated, order = np.unique(-lambdas, return_inverse=True)
    return 0.0 - negated, order
