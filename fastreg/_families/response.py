"""Between the caller's y and the numbers that a family models."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import brief, per_row_and_output, read_labels, refuse, unmasked
from fastreg._families.losses import FAMILIES
from fastreg._types import Floats, Indices


def read_response(
    family: str, y: Any, n: int, fitted: tuple[int, NDArray | None] | None = None, name: str = "y"
) -> tuple[Floats, NDArray | None]:
    """y as (outputs, n), and its classes if it holds labels.

    `fitted` is the number of outputs and the classes of an earlier fit, which y must match.
    """
    n_outputs, classes = fitted or (None, None)
    if family == "multinomial" or (
        family == "binomial" and (classes is not None if fitted else _holds_labels(y))
    ):
        classes, codes = _encode(name, y, n, classes, family)
        modelled = np.arange(family == "binomial", len(classes))
        return (codes == modelled[:, None]).astype(float), classes
    Y = per_row_and_output(name, y, n)
    if n_outputs not in (None, len(Y)):
        raise ValueError(f"{name} has {len(Y)} columns, but the fit has {n_outputs}")
    shown = Y.T if len(Y) > 1 else Y[0]
    if family == "binomial":
        refuse(name, shown, (shown < 0) | (shown > 1), "two classes, or shares from 0 to 1")
    if family == "poisson":
        refuse(name, shown, shown < 0, "counts, at least 0")
    return Y, None


def _holds_labels(y: Any) -> bool:
    """Rather than shares of successes, or several columns of 0 and 1."""
    y = unmasked("y", y)
    if y.ndim > 1 and y.shape[1] > 1:
        return False
    if y.dtype == object and all(isinstance(value, Real | Decimal) for value in y.flat):
        y = y.astype(float)
    are_shares = y.dtype.kind == "f" and y.size and y.min() >= 0 and y.max() <= 1
    return not (are_shares and ((y > 0) & (y < 1)).any())


def _encode(
    name: str, y: Any, n: int, classes: NDArray | None, family: str
) -> tuple[NDArray, Indices]:
    found, codes = read_labels(name, y, n, "row")
    if classes is not None:
        positions = {label: k for k, label in enumerate(classes.tolist())}
        if unknown := [label for label in found.tolist() if label not in positions]:
            raise ValueError(
                f"{name} holds the class {brief(unknown[0])}, which the fit has not seen"
            )
        return classes, np.array([positions[label] for label in found.tolist()])[codes]
    if found.dtype.kind in "fc":
        refuse(name, found[codes], ~np.isfinite(found)[codes], "finite")
    if len(found) < 2:
        raise ValueError(
            f"{name} holds only one class, {brief(found.tolist()[0])}: it needs at least 2"
        )
    if family == "binomial" and len(found) > 2:
        raise ValueError(f"{name} holds {len(found)} classes: use family='multinomial'")
    if found.dtype.kind == "f" and len(found) > max(20, n / 2) and (found % 1).any():
        raise ValueError(f"{name} holds {len(found)} different fractions, which are hardly classes")
    if len(found) > max(100, n / 2):
        raise ValueError(
            f"{name} holds {len(found)} different values in {n} rows, which are hardly classes. "
            "For numbers, use family='gaussian' or 'poisson'"
        )
    return found, codes


def by_fit(family: str, losses: Floats, n_fits: int) -> Floats:
    """From a loss for each output along the last axis, one for each separate fit."""
    if losses.shape[-1] == n_fits:
        return losses
    return (np.sum if FAMILIES[family].is_coupled else np.mean)(losses, axis=-1, keepdims=True)
