"""The package's own error, and its warnings, which point at the caller's line."""

import sys
import warnings
from types import FrameType
from typing import Any


class ConvergenceWarning(UserWarning):
    """A fit ended before its duality gap was within `tol`."""


class SeparationWarning(ConvergenceWarning):
    """A fold, or a relaxed refit, has no finite optimum."""


class NoFiniteOptimum(ValueError):
    """Some unpenalized columns separate the classes, or zero counts from the rest.

    `columns` holds their positions, the foremost first.
    """

    columns: Any
    separation: Any


class GridWarning(UserWarning):
    """The held-out loss is still falling where the lambdas end."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("fastreg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
