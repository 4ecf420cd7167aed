"""Warnings that point at the caller's line."""

import sys
import warnings
from types import FrameType


class ConvergenceWarning(UserWarning):
    """A fit ended before its duality gap was within `tol`."""


class GridWarning(UserWarning):
    """The held-out loss is still falling where the lambdas end."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("fastreg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
