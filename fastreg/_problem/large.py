"""What is different about a problem whose X is not in memory."""

from typing import Any

from fastreg._design.base import Design
from fastreg._design.lazy import is_lazy_array
from fastreg._problem.folds import Folds
from fastreg._problem.options import Options
from fastreg._types import Floats

# More responses than this stay out of a Scatter, which would cross them with each other.
FEW_RESPONSES = 32


def may_share_pass(y: Any, offset: Any, options: Options, design: Design) -> bool:
    """Whether a lazy y can wait for the pass that sums the cross-products."""
    if not (is_lazy_array(y) and design.prefers_gram):
        return False
    is_plain = y.ndim in (1, 2) and y.shape[0] == design.shape[0] and y.dtype.kind in "biuf"
    needs_y_first = offset is not None or hasattr(options.cv, "split")  # "loo" has a split too
    is_few = is_plain and 0 < y.size <= FEW_RESPONSES * design.shape[0]
    return options.family == "gaussian" and is_few and not needs_y_first


def shared_parts(design: Design, folds: Folds, n_responses: int) -> Any:
    """The folds' `atoms`, if there is room for the cross-products of each."""
    p, n_crossed = design.shape[1], n_responses if n_responses <= FEW_RESPONSES else 1
    room = design.room // ((p + n_responses) * (p + n_crossed))
    return folds.atoms(min(room // 2, 4 * len(folds.tests)))


def compute_in_pass(
    design: Any, y: Any, folds: Folds | None, weights: Floats, options: Options
) -> Any:
    atoms = folds and shared_parts(design, folds, y.size // len(y))
    return design.compute_with_scatters(y, atoms[0] if atoms else None, weights, options.intercept)


def refuse_what_cannot_stream(design: Design, options: Options, n_outputs: int) -> None:
    """Before the first pass. What depends on the path's size is refused when that is known."""
    n, p = design.shape
    if options.cv_predictions:
        design.require_room(n * options.path_length * n_outputs, "cv_predictions")
    if options.family != "gaussian" or not design.prefers_gram:
        return
    # These predict the rows a few lambdas at a time, which is a pass each unless X is small.
    if options.cv is not None and options.metric not in ("deviance", "mse"):
        design.require_room(n * p, f"metric={options.metric!r}, which unlike 'mse' needs the rows")
    if options.relax:
        design.require_room(n * p, "relax, whose deviances need the rows")
