"""What a job declares, and the pieces that several topics build theirs from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bench.workloads import correlated, standardize


class Contest(NamedTuple):
    """Two calls to time, and a function of their answers that is near 0 if both are right."""

    ours: Callable[[], Any]
    rival: Callable[[], Any]
    error: Callable[[Any, Any], float]


class SelfTimed(NamedTuple):
    """What a call returns if it keeps its own time, to leave out another language's start-up."""

    seconds: float
    answer: Any


class MissingPeerError(Exception):
    """A job's rival is not installed."""


@dataclass(frozen=True)
class Job:
    """A contest on data of some shape. Its target is a least `speedup` or a greatest `cost`."""

    name: str
    prepare: Callable[[int, int], Contest]
    shape: tuple[int, int]
    rival: str
    speedup: float | None = None
    cost: float | None = None
    extra_mb: float | None = None
    passes: float | None = None  # the most that fastreg may log
    tolerance: float = 1e-6  # for the contest's error


def regression(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw the race's kind of data, scaled so that libraries which do not standardize agree."""
    X, y = correlated(n, p, min(p, 50), "gaussian", ar=0.5)
    return standardize(X)[0], y


def difference(ours: ArrayLike, theirs: ArrayLike) -> float:
    """Return the largest difference, relative to the largest of their values."""
    return float(np.abs(np.subtract(ours, theirs)).max() / np.abs(theirs).max())


def path_difference(ours: Any, theirs: Any) -> float:
    """Compare the coefficients at the end of two paths."""
    return difference(ours[-1].coef, theirs[-1].coef)
